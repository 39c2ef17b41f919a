"""That the tables tell one story, each condition's own domains, cautions, and sets of sites."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal, stats

import tadloom
from tadloom.calling.tadloom import TadloomCaller
from tadloom.comparing.sets import set_test
from tadloom.comparing.tadloom.cautions import best_runs
from tadloom.simulation.changes import rearranged

TURNED = ["split", "merge", "shifted", "complex"]


def assert_one_story(result):
    drawn = {name: rows.assign(id=rows.id.str.partition("@")[0]) for name, rows in result.domains.groupby("condition")}
    presence = result.presence.set_index(["condition", "chrom", "position"]).presence
    for name, rows in drawn.items():
        for end in ("start", "end"):
            assert "absent" not in set(presence[name].reindex(pd.MultiIndex.from_frame(rows[["chrom", end]])))
    for pair, rows in result.changes.groupby(["reference", "condition"]):
        turned = rows[rows.change.isin(TURNED)]
        expected = np.where(turned.log2_change > 0, "absent present", "present absent")
        assert (turned.presence_reference + " " + turned.presence_condition == expected).all()
        listed = result.domain_changes.set_index(["reference", "condition"]).loc[[pair]]
        for role, name in zip(("reference", "condition"), pair, strict=True):
            assert rows[f"presence_{role}"].tolist() == presence[name].tolist()
            assert set(rows[f"domains_{role}"].dropna().str.split(";").explode()) <= set(drawn[name].id)
            own = listed[["chrom", "start", "end", f"level_{role}"]].dropna()
            assert own.to_numpy().tolist() == drawn[name][["chrom", "start", "end", "level"]].to_numpy().tolist()


def share_kept(result, name, contact_map):
    """Of the domains that `call` gives, within two bins."""
    pairs = tadloom.call(contact_map, nproc=1).domains.merge(result.domains.query("condition == @name"), on="chrom")
    apart = np.maximum((pairs.start_x - pairs.start_y).abs(), (pairs.end_x - pairs.end_y).abs())
    return (apart.groupby(pairs.id_x).min() <= 2 * result.run["resolution"]).mean()


def test_tables_and_domains_agree(compared):
    assert compared.changes.change.isin(TURNED).sum() > 20
    assert_one_story(compared)
    assert set(compared.own_domains.condition) == {"wt", "ko"}


def test_real_cell_types_keep_their_own_domains(real):
    maps = {name: real(f"{name}.chr2-8-48Mb.40kb") for name in ("GM12878", "IMR90")}
    result = tadloom.compare(maps, nproc=1)
    assert result.summary.split[0] >= 5
    assert_one_story(result)
    assert all(share_kept(result, *each) >= 0.9 for each in maps.items())


def test_a_map_without_cohesin_is_not_given_the_domains_of_one_with_it(real):
    maps = {minutes: real(f"HCT116-recovery-{minutes}min.chr22.50kb") for minutes in ("020", "180")}
    result = tadloom.compare(maps, nproc=1)
    drawn, own = (table.condition.value_counts() for table in (result.domains, result.own_domains))
    assert drawn["020"] <= own["020"] + result.summary.split[0] + 2 * result.summary["merge"][0] < drawn["180"] / 3


def test_the_boundaries_of_a_deletion_are_lost_with_their_sequence(shared):
    maps = {name: shared / f"data/studies/epha4-{name}.cool" for name in ("wildtype", "deletion")}
    result = tadloom.compare(maps, nproc=1)
    assert result.changes.query("verdict == 'changed'").change.tolist() == ["deleted"] * 3
    assert "3 lost with their sequence" in result.run["findings"][0]
    assert share_kept(result, "wildtype", maps["wildtype"]) == 1


def test_sox2_is_split_in_a_course_and_in_its_first_and_last_map(shared):
    folder = shared / "data" / "studies"
    course = tadloom.timecourse(samples=folder / "sox2.tsv", nproc=1)
    assert_one_story(course)
    turn = course.boundaries.query("34_755_000 < position < 34_780_000").iloc[0]
    assert (turn.verdict, turn.changes_after, turn.changes_by) == ("changed", "D4", "D6")
    pair = tadloom.compare(folder / "sox2-B.cool", folder / "sox2-PSC.cool", nproc=1).changes
    for changes in (course.changes.query("condition == 'PSC'"), pair):
        inside = changes[changes.position.between(34_670_000, 34_780_000) & (changes.qvalue < 0.05)]
        assert inside.change.tolist() == ["split"]
        assert inside.position.item() == pytest.approx(34_770_000, abs=10_000)
        assert inside.caution.isna().all()


def test_a_boundary_in_both_lists_is_never_split_or_merged(experiment, compared):
    union = compared.domains.query("chrom == 'chr2'")[["chrom", "start", "end"]].drop_duplicates()
    one, both = (
        tadloom.compare(samples=experiment.sheet, domains=lists, region="chr2", nproc=1).summary.iloc[0]
        for lists in (union, [union, union])
    )
    assert one.split + one.merge > 5
    assert both.strength == both.changed == one.changed


def test_what_changes_in_a_contrast_has_changed_in_the_course(real):
    course = tadloom.timecourse(*(real(f"HCT116-recovery-{n:03}min.chr22.50kb") for n in (20, 40, 60, 180)), nproc=1)
    changed = course.changes.position[course.changes.verdict == "changed"]
    assert len(changed) > 10 and (course.boundaries.set_index("position").verdict[changed] == "changed").all()
    assert_one_story(course)


@pytest.mark.parametrize(
    ("kind", "share", "caution", "stretches"),
    [
        ("inversion", 0.5, "breakpoint", []),
        ("translocation", 1, "breakpoint", None),
        ("duplication", 1, "coverage step", ["gained"]),
        ("deletion", 1, None, ["lost"]),
    ],
)
def test_rearrangements_are_cautioned(chromosome, draw, arrays, kind, share, caution, stretches):
    reference, other = (np.triu(draw(chromosome))[:140, :140] for _ in range(2))
    result = tadloom.compare(reference, rearranged(other, kind, 60, 90, share, np.random.default_rng(0)), **arrays)
    near = np.abs(result.changes.position.to_numpy()[:, None] - [3_000_000, 4_500_000]).min(axis=1)
    if caution:
        assert result.changes.caution[near <= 50_000].notna().all()
        assert stretches is None or set(result.changes.caution[near <= 50_000]) == {caution}
        assert (near <= 50_000).any()
    assert result.changes.caution[near > 250_000].isna().all()
    if stretches is not None:
        assert result.stretches.change.tolist() == stretches
    if stretches:
        assert result.stretches[["start", "end"]].iloc[0].tolist() == pytest.approx([3e6, 4.5e6], abs=100_000)
        assert any(f"is {stretches[0]} in" in warning for warning in result.run["warnings"])


def test_stretches_do_not_depend_on_the_other_chromosomes(shared):
    maps = [shared / f"data/panel/training/{name}.chr16-19.25kb.cool" for name in ("K562", "IMR90")]
    alone, together = (tadloom.compare(*maps, region=each, nproc=1) for each in ("chr19", ["chr18", "chr19"]))
    assert len(alone.stretches)
    assert alone.stretches.to_numpy().tolist() == together.stretches.query("chrom == 'chr19'").to_numpy().tolist()


def test_normal_genomes_get_few_cautions_and_no_stretches(real):
    result = tadloom.compare(real("GM12878.100kb"), real("IMR90.100kb"), region=["chr9", "chr17", "chr22"], nproc=1)
    assert result.changes.query("verdict == 'changed'").caution.notna().mean() < 0.05
    assert result.stretches.empty


def test_planted_changes_of_folding_are_not(compared):
    assert compared.changes.caution[compared.changes.qvalue < 0.05].notna().mean() <= 0.05
    assert compared.stretches.empty


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=8))
def test_best_runs_beat_every_other_choice(evidence):
    def worth(marks):
        return np.dot(marks, evidence) - 2.5 * (np.diff([0, *marks]) == 1).sum()

    found = best_runs(np.array(evidence, dtype=float), 2.5).astype(int)
    assert worth(found) == max(map(worth, product((0, 1), repeat=len(evidence))))


def test_sets_are_calibrated_where_neighbours_are_alike():
    rng, pvalues, naive = np.random.default_rng(0), [], []
    for _ in range(300):
        positions = np.cumsum(rng.integers(5, 20, 200)) * 1000
        change = signal.lfilter([1], [1, -0.8], rng.normal(size=200))
        members = np.isin(np.arange(200) // 5, rng.choice(40, 6))
        tested = pd.DataFrame({"chrom": "1", "position": positions, "log2_change": change})
        sites = {"1": np.array([positions[members] + 1500, positions[members] + 1600])}
        pvalues.append(set_test(tested, sites, 2000)["pvalue"])
        naive.append(stats.ttest_ind(change[members], change[~members]).pvalue)
    assert np.mean(np.less(pvalues, 0.05)) < 0.1 < 0.2 < np.mean(np.less(naive, 0.05))
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_sites_off_the_edge_find_their_boundaries(experiment, run, tmp_path):
    truth = experiment.truth.query("chrom == 'chr2' and direction < 0")
    (tmp_path / "weaker.bed").write_text("".join(f"2\t{at + 60_000}\t{at + 60_500}\n" for at in truth.position))
    options = "--region", "chr2", "--sets", tmp_path / "weaker.bed", "--set-distance", "70kb"
    outcome = run("compare", experiment.wt1, experiment.ko1, *options)
    assert outcome.exit_code == 0, outcome.output
    table = pd.read_table(run.output / "sets.tsv")
    assert list(table)[:6] == ["set", "boundaries", "log2_change", "log2_change_others", "pvalue", "qvalue"]
    assert (table.set[0], table.boundaries[0]) == ("weaker", pytest.approx(len(truth), abs=2))
    assert table.log2_change[0] < -0.5 < 0 < table.log2_change_others[0]
    assert table.pvalue[0] < 0.02


def test_the_worm_mutant_weakens_boundaries_at_rex_sites(shared):
    panel, mutant = shared / "data" / "panel", shared / "data" / "studies" / "worm-sdc2.chrX.10kb.cool"
    sites = panel / "sites" / "worm.rex.ce10.bed.gz"
    result = tadloom.compare(panel / "maps" / "worm.chrX.10kb.cool", mutant, sets=sites, nproc=1)
    row, losses = result.sets.iloc[0], result.changes.nsmallest(5, "log2_change").position
    assert all((losses - rex).abs().min() <= 30_000 for rex in (8_040_000, 13_700_000))
    assert row.log2_change < 0 < row.log2_change_others
    assert row.pvalue < 0.01


@pytest.mark.parametrize(
    ("spoil", "word"),
    [(np.log1p, "logarithms"), (lambda counts: ndimage.gaussian_filter(counts, 1.5), "smoothed")],
    ids=["logarithms", "smoothed"],
)
def test_values_that_are_not_counts_are_not_tested(chromosome, draw, arrays, spoil, word):
    result = tadloom.compare(draw(chromosome)[:200, :200], spoil(draw(chromosome)[:200, :200]), **arrays)
    assert set(result.changes.change) == {"untested"}
    assert result.changes.reason.str.contains(word).mean() > 0.9
    assert any(word in warning for warning in result.run["warnings"])
    assert result.summary.trend.isna().all()
    assert set(result.domain_changes.change) == {"unchanged"}


def test_two_control_libraries_differ_by_no_more_than_quality(real):
    for pair in ((1, 4), (2, 6), (3, 7)):
        maps = (real(f"HCT116-HIC00{number}.chr22.100kb") for number in pair)
        summary = tadloom.compare(*maps, nproc=1).summary.iloc[0]
        assert (summary.changed, summary.beyond_quality) == (0, False)


def test_a_loop_anchor_that_insulates_a_little_is_not_gained(shared):
    foxp1 = tadloom.compare(*(shared / f"data/studies/foxp1-{name}.cool" for name in ("GM12878", "IMR90")), nproc=1)
    assert foxp1.changes.set_index("position").change[71_590_000] == "strength"
    outer = foxp1.domain_changes.query("end - start > 1e6")
    assert outer.level_reference.notna().any() and not outer.change.isin(["gained", "lost"]).any()


@pytest.mark.parametrize(("across", "change"), [(1.1, "split"), (0.9, "strength")])
def test_a_called_edge_is_kept_only_where_it_insulates_at_all(monkeypatch, arrays, across, change):
    def two_domains(caller, band, background=None):
        starts, ends = np.array([20, 60]), np.array([60, 100])
        return replace(call(caller, band), starts=starts, ends=ends, domain_scores=np.ones(2), domain_pvalues=None)

    def drawn(kept):
        rows, columns = np.indices((120, 120))
        mean = 5000 / (1 + abs(rows - columns)) * np.where((rows < 60) & (columns >= 60), kept, 1)
        return np.triu(np.random.default_rng(0).poisson(mean))

    call = TadloomCaller.__call__
    monkeypatch.setattr(TadloomCaller, "__call__", two_domains)
    changes = tadloom.compare(drawn(across), drawn(0.4), **arrays).changes
    assert changes.set_index("position").change[3_000_000] == change
