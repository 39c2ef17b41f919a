"""`compare` as people use it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tadloom
from tadloom.comparing.change_types import CHANGES
from tadloom.simulation.changes import plant_changes, replicate

LEADING = (
    "chrom start end position reference condition change log2_change pvalue qvalue strength_reference "
    "strength_condition domains_reference domains_condition reason"
)
MIRROR = {"split": "merge", "merge": "split", "gained": "lost", "lost": "gained"}


def changed(result):
    return result.changes[result.changes.change.isin(CHANGES)]


def against(truth, changes):
    """Each planted boundary with the row within a bin of it."""
    ordered = (table.astype({"chrom": object}).sort_values("position") for table in (truth, changes))
    return pd.merge_asof(
        *ordered, on="position", by="chrom", tolerance=50_000, direction="nearest", suffixes=("", "_found")
    )


def test_replicates_find_and_type_the_planted_changes(experiment, compared):
    planted = against(experiment.truth[experiment.truth.change != "unchanged"], compared.changes)
    assert set(planted.change) == set(CHANGES)
    assert (planted.change == planted.change_found).mean() >= 0.9
    assert len(changed(compared)) <= planted.change_found.isin(CHANGES).sum() + 1
    found = planted[planted.change_found.isin(CHANGES)]
    assert (np.sign(found.log2_change) == found.direction).all()
    assert compared.run["noise"]["model"] == "replicates"
    assert compared.changes.chrom.unique().tolist() == ["chr2", "chr10"]


def test_the_test_uses_the_variance_between_replicates(chromosome, draw, arrays):
    def typical_error(dispersion):
        rng = np.random.default_rng(0)
        a, b = ([draw(replicate(chromosome, rng, dispersion)) for _ in range(2)] for _ in range(2))
        result = tadloom.compare(a, b, **arrays)
        assert len(changed(result)) <= 1
        return result.changes.standard_error.median()

    assert typical_error(0.2) > 3 * typical_error(0)


def test_split_and_merge_name_their_domains_and_are_absent_on_one_side(compared):
    domains = compared.domain_changes.assign(id=lambda d: d.chrom + ":" + d.start.astype(str) + "-" + d.end.astype(str))
    fate = domains.set_index("id").change
    rows = compared.changes[compared.changes.change.isin(["split", "merge"])]
    assert len(rows) >= 8
    assert compared.changes.domains_reference.count() == len(rows)
    for row in rows.itertuples():
        whole, parts = (row.domains_reference, row.domains_condition)[:: 1 if row.change == "split" else -1]
        left, right = parts.split(";")
        assert whole == f"{left.removesuffix(f'-{row.position}')}-{right.split(f':{row.position}-')[1]}"
        assert {fate[left], fate[right]} <= {"gained" if row.change == "split" else "lost", "unchanged", "contact"}
        assert whole in fate
        assert min(row.strength_reference, row.strength_condition) < 0.3


def test_domain_changes_are_supported_and_levels_agree(compared):
    table = compared.domain_changes
    assert (table.qvalue[table.change.isin(["gained", "lost", "contact"])] < 0.05).all()
    gained, lost = (table[table.change == change] for change in ("gained", "lost"))
    assert len(gained) > 5 and gained.level_reference.isna().all() and (gained.log2_change > 0).all()
    assert len(lost) > 5 and lost.level_condition.isna().all() and (lost.log2_change < 0).all()


def with_domains(chromosome, *spans):
    domains = pd.DataFrame(spans, columns=["start", "end", "strength"]).assign(peak=0.0, stripe=0.0)
    return replace(chromosome, domains=domains, bias=np.ones(200), compartment=np.zeros(200))


def test_a_domain_changes_by_its_own_contact_and_not_by_its_level(chromosome, draw, arrays, tmp_path):
    steady = [(start, start + 10, 0.7) for start in range(0, 200, 10) if start != 120]
    reference = with_domains(chromosome, *steady, (120, 130, 0.7))
    condition = with_domains(chromosome, *steady, (120, 130, 1.9), (44, 66, 0.7))
    lists = [each.truth() for each in (reference, condition)]
    table = tadloom.compare(draw(reference), draw(condition), domains=lists, **arrays).domain_changes
    fate = table.set_index([table.start // 50_000, table.end // 50_000])
    assert fate.change[[(10, 20), (44, 66), (50, 60), (120, 130)]].tolist() == [
        "unchanged",
        "gained",
        "unchanged",
        "contact",
    ]
    assert (fate.level_reference[50, 60], fate.level_condition[50, 60]) == (1, 2)
    assert fate.log2_change[120, 130] > 0.2


@pytest.mark.parametrize("method", ["tadloom", "tadcompare"])
def test_swapping_mirrors_the_result(experiment, method):
    maps = experiment.wt1, experiment.ko1
    forth, back = (tadloom.compare(*order, method=method, region="chr2", nproc=1) for order in (maps, maps[::-1]))
    assert len(changed(forth)) > 5
    assert forth.changes.position.tolist() == back.changes.position.tolist()
    assert forth.changes.change.replace(MIRROR).tolist() == back.changes.change.tolist()
    assert forth.changes.domains_reference.equals(back.changes.domains_condition)
    np.testing.assert_allclose(forth.changes.log2_change, -back.changes.log2_change, atol=1e-9)
    np.testing.assert_allclose(forth.changes.qvalue, back.changes.qvalue, rtol=1e-6)
    if method == "tadloom":
        assert forth.domain_changes.change.replace(MIRROR).tolist() == back.domain_changes.change.tolist()


@pytest.mark.parametrize("method", ["tadloom", "tadcompare"])
def test_a_map_against_itself_has_no_change_and_no_nan(experiment, method):
    result = tadloom.compare(experiment.wt1, experiment.wt1, method=method, region="chr2", nproc=1)
    assert set(result.changes.change) == {"unchanged"}
    assert result.scores.notna().all(axis=None)
    numbers = ["log2_change", "pvalue", "qvalue"] if method == "tadloom" else ["differential_score"]
    assert result.changes[numbers].notna().all(axis=None)


def test_cropping_keeps_interior_calls(experiment, compared):
    cropped = tadloom.compare(samples=experiment.sheet, region=["chr2:350kb-25Mb", "chr10"], nproc=1)
    interior = changed(compared).query("chrom == 'chr2' and position > 3e6")[["chrom", "position", "change"]]
    assert len(interior.merge(cropped.changes)) >= 0.95 * len(interior) > 5


def test_depth_alone_changes_nothing_and_pvalues_are_uniform(chromosome, draw, arrays):
    pairs = [(draw(chromosome, 1000), draw(chromosome, 100)) for _ in range(5)]
    pvalues = pd.concat(tadloom.compare(*pair, min_change=0, **arrays).changes.pvalue for pair in pairs)
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01
    result = tadloom.compare(*pairs[0], **arrays)
    assert changed(result).empty
    assert set(result.domain_changes.change) == {"unchanged"}
    assert result.summary.trend[0] == "none"


def test_a_boundary_of_the_shallow_map_alone_is_found(chromosome, draw, arrays):
    reference, condition, truth = plant_changes(chromosome, np.random.default_rng(4), share=1)
    result = tadloom.compare(draw(reference, 20_000), draw(condition, 1000), **arrays)
    gained = against(truth[truth.change == "split"], result.changes)
    assert len(gained) >= 4
    assert (gained.change_found == "split").mean() >= 0.8


def test_a_weakening_of_all_boundaries_is_summarised(chromosome, draw, arrays):
    weakened = replace(chromosome, domains=chromosome.domains.assign(strength=chromosome.domains.strength / 2))
    result = tadloom.compare(draw(chromosome), draw(weakened), **arrays)
    summary = result.summary.iloc[0]
    assert (summary.trend, summary.stronger) == ("weaker", 0)
    assert summary.weaker > summary.tested / 2
    assert summary.strength_condition == pytest.approx(summary.strength_reference / 2, rel=0.25)
    assert summary.ratio == pytest.approx(0.5, abs=0.1) and summary.beyond_quality
    assert (result.changes.relative_qvalue < 0.05).mean() < 0.05
    still_there = result.changes[result.changes.strength_condition > 0.3]
    assert set(still_there.change) <= {"strength", "unchanged"}


def test_three_conditions_give_one_table_with_an_overall_test(experiment):
    samples = experiment.samples.iloc[[0, 1, 2]].assign(condition=["wt", "mock", "ko"])
    result = tadloom.compare(samples=samples, region="chr2", nproc=1)
    assert result.changes.condition.tolist() == ["mock", "ko"] * len(result.boundaries)
    assert result.summary.changed[0] <= 1 < 10 < result.summary.changed[1]
    assert (changed(result).overall_qvalue < 0.05).mean() > 0.85
    assert (result.changes.groupby("position").overall_pvalue.nunique() == 1).all()


def test_a_batch_column_recovers_changes_that_batches_hide(chromosome, draw, arrays):
    rng = np.random.default_rng(5)
    conditions = plant_changes(chromosome, rng)[:2]
    shifts = [rng.normal(0, 0.4, chromosome.n_bins + 1) for _ in range(2)]
    maps = [
        draw(replace(each, domains=each.domains.assign(strength=each.domains.strength + shift[each.domains.start])))
        for each in conditions
        for shift in shifts
    ]
    samples = pd.DataFrame({"sample": list("wxyz"), "condition": list("aabb"), "path": maps, "batch": list("1212")})
    blocked, plain = (tadloom.compare(samples=sheet, **arrays) for sheet in (samples, samples.drop(columns="batch")))
    assert len(changed(blocked)) > 1.5 * len(changed(plain))


def test_normalised_maps_get_a_stated_fallback(chromosome, draw, arrays):
    reference, condition, truth = plant_changes(chromosome, np.random.default_rng(6))
    maps = [draw(each) for each in (reference, condition)]
    balanced = [each / np.outer(*[each.sum(axis=0).clip(1)] * 2) ** 0.5 for each in maps]
    balanced[1][200, :] *= 1e4
    balanced[1][:, 200] *= 1e4
    balanced[0][100, :] = balanced[0][:, 100] = np.nan
    result = tadloom.compare(*balanced, **arrays)
    assert len(result.run["normalised"]) == 2
    assert any("No raw counts" in warning for warning in result.run["warnings"])
    planted = against(truth[truth.change != "unchanged"], result.changes)
    assert len(changed(result)) - 1 <= planted.change_found.isin(CHANGES).sum() >= 0.8 * len(planted)


@pytest.mark.parametrize("method", ["tadloom", "tadcompare"])
def test_given_domains_get_one_row_for_each_boundary(experiment, compared, run, tmp_path, method):
    split = int(compared.changes.query("change == 'split' and chrom == 'chr2'").position.iloc[1])
    gap = compared.gaps.query("reason == 'unmeasurable' and chrom == 'chr2'").iloc[0]
    rows = [("2", split - 400_000, split + 9_000), ("2", gap.start + 300_000, gap.start + 600_000), ("Y", 0, 900_000)]
    (tmp_path / "own.bed").write_text("".join(f"{chrom}\t{start}\t{end}\n" for chrom, start, end in rows))
    outcome = run("compare", "--samples", experiment.sheet, "--method", method, "--domains", tmp_path / "own.bed")
    assert outcome.exit_code == 0, outcome.output
    changes = pd.read_table(run.output / "changes.tsv").set_index("given")
    assert sorted(changes.index) == sorted(position for row in rows for position in row[1:])
    assert changes.position[split + 9_000] == split
    assert changes.change[split + 9_000] != "untested"
    assert "outside" in changes.reason[900_000]
    assert changes.change[gap.start + 600_000] == "untested"
    assert changes.reason.notna().tolist() == (changes.change == "untested").tolist()


def test_the_command_ends_with_the_answer_and_names_the_genes(experiment, run, tmp_path):
    (tmp_path / "genes.bed").write_text("".join(f"2\t{n}00000\t{n}20000\tG{n}\t0\t+\n" for n in range(1, 250)))
    options = "--names", "wt", "ko", "--genes", tmp_path / "genes.bed", "--region", "chr2"
    lines = run("compare", experiment.wt1, experiment.ko1, *options).stdout.strip().splitlines()
    changes = pd.read_table(run.output / "changes.tsv", dtype={"log2_change": str})
    best, counts = changes.sort_values("rank").iloc[0], changes.verdict.value_counts()
    assert lines[0].startswith(f"wt to ko: {counts['changed']} of {len(changes)} boundaries change")
    assert lines[0].endswith(f"{counts['stable']} stable, {counts['inconclusive']} inconclusive.")
    assert lines[1].startswith("Overall") and lines[-1].startswith("Open") and "changes.tsv" in lines[-1]
    assert f"chr2:{best.position:,}" in lines[-11] and best.genes.split(",")[0] in lines[-11]
    assert abs(int(best.genes.split(",")[0][1:]) * 100_000 - best.position) <= 70_000
    assert sorted(changes["rank"]) == list(range(1, len(changes) + 1))
    assert changes.log2_change.str.replace(r"e.*|\D", "", regex=True).str.lstrip("0").str.len().max() == 6


def test_a_dictionary_names_the_conditions(experiment):
    maps = {"wt": [experiment.wt1, experiment.wt2], "ko": experiment.ko1}
    result = tadloom.compare(maps, region="chr2", nproc=1)
    assert result.run["members"] == {"wt": ["wt1", "wt2"], "ko": ["ko1"]}


def test_a_verdict_means_the_same_in_every_table(compared):
    changes, limit = compared.changes, compared.run["parameters"]["min_change"]
    assert set(changes.verdict) == {"changed", "stable", "inconclusive"}
    assert (changes.verdict == "changed").tolist() == (changes.qvalue < 0.05).tolist()
    assert (changes.log2_change.abs() + 1.645 * changes.standard_error)[changes.verdict == "stable"].max() < limit
    assert changes.verdict.tolist() == compared.boundaries.verdict.tolist()


def test_the_command_writes_the_tables_and_says_that_replicates_are_lacking(experiment, run):
    outcome = run("compare", experiment.wt1, experiment.ko1, "--fdr", "0.01", "--min-change", "0.5")
    assert outcome.exit_code == 0, outcome.output
    assert "No replicates" in outcome.stdout and "warning" not in outcome.stderr
    result, record = tadloom.load(run.output), json.loads((run.output / "run.json").read_text())
    assert " ".join(result.changes.columns).startswith(LEADING)
    assert record["conditions"] == [entry["condition"] for entry in record["inputs"]] == ["wt1", "ko1"]
    assert (changed(result).qvalue < 0.01).all()
    assert changed(result).log2_change.abs().min() > 0.5
    assert len(result.strengths) == 2 * len(result.changes)


@pytest.mark.parametrize("function", [tadloom.compare, tadloom.consensus, tadloom.timecourse])
@pytest.mark.parametrize("method", ["tadloom", "tadcompare"])
def test_maps_without_domains_give_valid_tables(chromosome, draw, arrays, tmp_path, function, method):
    flat = with_domains(chromosome, (0, 200, 0.0))
    result = function(draw(flat)[:40, :40], draw(flat)[:40, :40], method=method, **arrays)
    written = tadloom.load(result.write(tmp_path / "out"))
    assert list(written.boundaries.columns[:4]) == ["chrom", "start", "end", "position"]
    assert method == "tadcompare" or len(written.boundaries) <= 2


def test_real_libraries_agree_and_cohesin_recovery_gains(real):
    libraries = (real(f"GM12878-{name}.chr22.50kb") for name in ("primary", "replicate"))
    null = tadloom.compare(*libraries, nproc=1).summary.iloc[0]
    assert null.changed <= 0.02 * null.tested
    times = (real(f"HCT116-recovery-{minutes}min.chr22.50kb") for minutes in ("020", "180"))
    recovery = tadloom.compare(*times, nproc=1).summary.iloc[0]
    assert recovery.stronger >= max(10, 0.85 * recovery.changed)
    assert (recovery.trend, recovery.beyond_quality) == ("stronger", True)


def test_too_few_reads_get_a_warning_with_a_resolution(chromosome, draw, arrays):
    result = tadloom.compare(draw(chromosome), draw(chromosome, 3), **arrays)
    assert any("is shallow at 50 kb" in warning and "use -r" in warning for warning in result.run["warnings"])
    assert changed(result).empty
