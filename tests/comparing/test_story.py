"""Joint domains, cautions and sets of sites."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal, stats
from tadloom.comparing.tadloom.candidates import crossing
from tadloom.comparing.tadloom.coverage import COPY, CoverageRatio, best_runs
from tadloom.comparing.tadloom.joint import GainOrLoss, Skeleton, presence

import tadloom
from tadloom.calling.tadloom import TadloomCaller
from tadloom.comparing.design import Contrast
from tadloom.comparing.sets import set_test
from tadloom.genome import Region
from tadloom.simulation.changes import rearranged

TURNED = ["split", "merge", "shifted", "complex"]


def assert_one_story(result):
    drawn = {name: rows.assign(id=rows.id.str.partition("@")[0]) for name, rows in result.domains.groupby("condition")}
    for pair, rows in result.changes.groupby(["reference", "condition"]):
        ends = [{(row.chrom, end) for row in drawn[name].itertuples() for end in (row.start, row.end)} for name in pair]
        turned = rows[rows.change.isin(TURNED)]
        for own, other, sign in ((*ends, -1), (*ends[::-1], 1)):
            assert own - other == {*turned[turned.log2_change * sign > 0][["chrom", "position"]].itertuples(False)}
        listed = result.domain_changes.set_index(["reference", "condition"]).loc[[pair]]
        for role, name in zip(("reference", "condition"), pair, strict=True):
            assert set(rows[f"domains_{role}"].dropna().str.split(";").explode()) <= set(drawn[name].id)
            own = listed[["chrom", "start", "end", f"level_{role}"]].dropna()
            assert own.to_numpy().tolist() == drawn[name][["chrom", "start", "end", "level"]].to_numpy().tolist()


def test_tables_and_domains_agree(compared):
    assert compared.changes.change.isin(TURNED).sum() > 20
    assert_one_story(compared)
    assert set(compared.own_domains.condition) == {"wt", "ko"}


def test_they_agree_for_real_cell_types(real):
    result = tadloom.compare(*(real(f"{name}.chr2-8-48Mb.40kb") for name in ("GM12878", "IMR90")), nproc=1)
    assert result.summary.split[0] >= 8
    assert_one_story(result)


def test_sox2_is_split_in_a_course_and_in_its_first_and_last_map(shared):
    folder = shared / "data" / "studies"
    course = tadloom.timecourse(samples=folder / "sox2.tsv", nproc=1)
    assert_one_story(course)
    pair = tadloom.compare(folder / "sox2-B.cool", folder / "sox2-PSC.cool", nproc=1).changes
    for changes in (course.changes.query("condition == 'PSC'"), pair):
        inside = changes[changes.position.between(34_670_000, 34_780_000) & (changes.qvalue < 0.05)]
        assert inside.change.tolist() == ["split"]
        assert inside.position.item() == pytest.approx(34_770_000, abs=10_000)
        assert inside.caution.isna().all()


@given(st.lists(st.tuples(*3 * [st.booleans()]), max_size=12), st.randoms())
def test_domains_end_at_the_same_places_unless_a_boundary_turns(inner, random):
    present = np.array([(True,) * 3, *inner, (True,) * 3])
    called = np.zeros((0, 2), dtype=int)
    for _ in range(6):
        span = sorted(random.sample(range(len(present)), 2))
        called = called if crossing(*called.T, *span).any() else np.vstack([called, span])
    spans, drawn = Skeleton(present).domains(called, np.eye(3, dtype=bool)[[random.randrange(3) for _ in called]])
    for has, own in zip(present.T, drawn.T, strict=True):
        assert set(spans[own].ravel()) == {end for end in spans.ravel() if has[end]}
        assert set(np.flatnonzero(has & ~present.all(axis=1))) <= set(spans[own].ravel())
        assert not any(crossing(*spans[own].T, *span).any() for span in spans[own])


def test_a_condition_without_a_change_follows_its_reference():
    contrasts = [Contrast("b", 0, 1), Contrast("c", 0, 2)]
    gone = np.array([True, True, False, True])
    shown = [GainOrLoss(np.array([1, -1, 1, 0]), gone), GainOrLoss(np.array([0, 0, 0, 0]), gone)]
    assert presence(contrasts, shown, 3).astype(int).tolist() == [[0, 1, 0], [1, 0, 1], [1, 1, 1], [1, 1, 1]]


def test_a_boundary_in_both_lists_is_never_split_or_merged(experiment, compared):
    union = compared.domains.query("chrom == 'chr2'")[["chrom", "start", "end"]].drop_duplicates()
    one, both = (
        tadloom.compare(samples=experiment.sheet, domains=lists, region="chr2", nproc=1).summary.iloc[0]
        for lists in (union, [union, union])
    )
    assert one.split + one.merge > 5
    assert both.strength == both.changed == one.changed


def test_a_course_says_which_unresolved_boundaries_change(real, run):
    outcome = run("timecourse", *(real(f"HCT116-recovery-{minutes:03}min.chr22.50kb") for minutes in (20, 40, 60, 180)))
    table = tadloom.load(run.output).boundaries
    assert (table.verdict == "no change shown").tolist() == (~(table.qvalue < 0.05)).tolist()
    for verdict, count in table.verdict[table.pattern == "unresolved"].value_counts().items():
        assert f'{count} are "{verdict}"' in outcome.stderr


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


def test_a_deletion_ends_where_its_bins_do_though_its_neighbours_lose_coverage():
    ratio = np.repeat([0, -0.5, -5, -0.6, 0], [200, 10, 80, 30, 180])
    found = CoverageRatio({Region("chr1", 0, 500 * 25_000): ratio}, 25_000, COPY).stretches()
    assert found[["start", "end", "change"]].to_numpy().tolist() == [[210 * 25_000, 290 * 25_000, "lost"]]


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
    row = tadloom.compare(panel / "maps" / "worm.chrX.10kb.cool", mutant, sets=sites, nproc=1).sets.iloc[0]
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


def test_two_control_libraries_have_no_trend(real):
    for pair in ((1, 4), (2, 6), (3, 7)):
        maps = (real(f"HCT116-HIC00{number}.chr22.100kb") for number in pair)
        assert tadloom.compare(*maps, nproc=1).summary.trend[0] == "none"


def test_a_loop_anchor_that_insulates_a_little_is_not_gained(shared):
    foxp1 = tadloom.compare(*(shared / f"data/studies/foxp1-{name}.cool" for name in ("GM12878", "IMR90")), nproc=1)
    assert foxp1.changes.set_index("position").change[71_585_000] == "strength"


@pytest.mark.parametrize(("across", "change"), [(1.1, "split"), (0.9, "strength")])
def test_a_called_edge_is_kept_only_where_it_insulates_at_all(monkeypatch, arrays, across, change):
    def two_domains(caller, band):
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
