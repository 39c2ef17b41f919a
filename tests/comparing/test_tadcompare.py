"""The published method, against the R package's tables and a direct computation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tadloom
from tadloom.comparing.tadcompare.gaps import tiles

LIBRARIES = ["GM12878-primary.chr22.50kb", "GM12878-replicate.chr22.50kb"]
CELL_LINES = ["GM12878.chr2-8-48Mb.40kb", "IMR90.chr2-8-48Mb.40kb"]
RECOVERY = [f"HCT116-recovery-{minutes:03}min.chr22.50kb" for minutes in (20, 40, 60, 180)]
FROM_R = {
    "Non-Differential": "unchanged",
    "Non-Overlap": "non-overlap",
    "Strength Change": "strength",
    "Shifted": "shifted",
    "Complex": "complex",
    "Split": "merge",
    "Merge": "split",
}
PUBLISHED = {"method": "tadcompare", "nproc": 1}


@pytest.fixture
def reference(shared):
    return lambda name: pd.read_table(shared / "reference" / "tadcompare" / f"{name}.tsv")


def assert_types_equal(changes, theirs):
    assert changes.position.tolist() == theirs.Boundary.tolist()
    typed = theirs.Type.notna().to_numpy()
    assert changes.change[typed].tolist() == theirs.Type[typed].map(FROM_R).tolist()
    assert changes.change.notna().all()


@pytest.mark.parametrize(("maps", "name"), [(LIBRARIES, "primary-vs-replicate"), (CELL_LINES, "GM12878-vs-IMR90")])
def test_pairs_equal_r(real, reference, maps, name):
    result, scores = tadloom.compare(*map(real, maps), **PUBLISHED), reference(f"{name}.scores")
    ours = result.scores[["position", "score_1", "score_2", "differential_score"]]
    np.testing.assert_allclose(ours, scores, rtol=0, atol=1e-9)
    assert_types_equal(result.changes, reference(f"{name}.boundaries"))


def test_given_domains_equal_r(shared, real, reference):
    lists = [shared / "reference" / "tadcompare" / f"{name}.given-domains.bed" for name in ("GM12878", "IMR90")]
    changes = tadloom.compare(*map(real, CELL_LINES), domains=lists, **PUBLISHED).changes
    assert_types_equal(changes[changes.change != "untested"], reference("GM12878-vs-IMR90.given-domains.boundaries"))
    written = pd.concat(pd.read_table(path, header=None) for path in lists)
    assert changes.position.tolist() == sorted({*written[1], *written[2]})
    assert changes.reason.notna().tolist() == (changes.change == "untested").tolist()


@pytest.mark.parametrize("union", [False, True])
def test_consensus_equals_r(real, reference, union):
    result = tadloom.consensus(*map(real, LIBRARIES), union=union, **PUBLISHED)
    theirs = reference("consensus-primary-replicate.scores")
    each = theirs.filter(like="Sample")
    np.testing.assert_allclose(result.sample_scores.score, each.to_numpy().ravel(), rtol=0, atol=1e-9)
    np.testing.assert_allclose(result.scores.score, theirs.Consensus_Score, rtol=0, atol=1e-9)
    kept = (each.max(axis=1) if union else theirs.Consensus_Score) >= 3
    assert result.boundaries.position.tolist() == theirs.Coordinate[kept].tolist()


def test_time_course_has_rs_scores_and_the_papers_patterns(real, reference):
    result = tadloom.timecourse([real(name) for name in RECOVERY], **PUBLISHED)
    theirs = reference("recovery.scores").filter(like="Sample")
    np.testing.assert_allclose(result.scores.score, theirs.to_numpy().ravel(), rtol=0, atol=1e-9)
    patterns = result.boundaries.set_index("position").pattern
    assert patterns.index.tolist() == reference("recovery.boundaries").Coordinate.tolist()
    assert patterns[[17_350_000, 18_850_000, 39_900_000]].tolist() == ["dynamic"] * 3  # 1010, 0101 and 0010
    assert patterns[27_100_000] == "early appearing"


def direct_gaps(matrices, window, threshold):
    filled = np.flatnonzero(np.all([matrix.sum(axis=0) > 0 for matrix in matrices], axis=0))
    gaps, first, last = {}, 0, window - 1
    while first < len(filled) - 1:
        last = last if len(filled) - 1 - last >= window else len(filled) - 1
        bins = filled[first : last + 1]
        bins = bins[np.all([(matrix[np.ix_(bins, bins)] != 0).mean(axis=0) > threshold for matrix in matrices], axis=0)]
        for matrix in matrices:
            block = matrix[np.ix_(bins, bins)]
            values, vectors = np.linalg.eigh(block / np.sqrt(np.outer(block.sum(axis=0), block.sum(axis=0))))
            points = vectors[:, np.argsort(-np.abs(values))[:2]]
            points /= np.linalg.norm(points, axis=1)[:, None]
            for edge, step in zip(bins[1:], np.diff(points, axis=0), strict=True):
                gaps.setdefault(edge, []).append(np.linalg.norm(step))
        first, last = last, last + window
    return pd.DataFrame(gaps).T


@pytest.mark.parametrize(("window", "threshold", "log_gaps"), [(15, 0.2, None), (8, 0.2, True), (21, 0.7, None)])
def test_scores_equal_a_direct_computation(chromosome, draw, arrays, window, threshold, log_gaps):
    maps = [draw(chromosome, 20), draw(chromosome, 40)]
    options = {"window": window, "gap_threshold": threshold, "log_gaps": log_gaps}
    scores = tadloom.compare(*maps, method="tadcompare", **options, **arrays).scores
    gaps = direct_gaps(maps, window, threshold)
    gaps = np.log(gaps) if log_gaps else gaps
    assert (scores.position // arrays["resolution"]).tolist() == gaps.index.tolist()
    np.testing.assert_allclose(scores.score_1, stats.zscore(gaps[0], ddof=1), atol=1e-6)
    np.testing.assert_allclose(scores.differential_score, stats.zscore(gaps[0] - gaps[1], ddof=1), atol=1e-6)


@given(st.integers(2, 200), st.integers(3, 30))
def test_tiles_score_every_edge_once(n_bins, window):
    assert [edge for tile in tiles(n_bins, window) for edge in tile[1:]] == list(range(1, n_bins))


def test_groups_are_compared_through_consensus_scores(experiment):
    scores = tadloom.compare(samples=experiment.sheet, region="chr2", **PUBLISHED).scores
    each = tadloom.consensus(samples=experiment.sheet, region="chr2", **PUBLISHED).sample_scores
    wild, knocked = each.score.to_numpy().reshape(-1, 2, 2).mean(axis=2).T
    np.testing.assert_allclose(scores.score_2, knocked)
    np.testing.assert_allclose(scores.differential_score, stats.zscore(wild - knocked, ddof=1), atol=1e-9)


def test_cutoffs_and_shift_take_effect(experiment):
    def changes(**options):
        return tadloom.compare(experiment.wt1, experiment.ko1, **options, **PUBLISHED).changes

    usual = changes()
    assert "shifted" in set(usual.change) - set(changes(shift=0).change)
    assert set(changes(differential_cutoff=50).change) == {"unchanged"}
    highest = usual[["strength_reference", "strength_condition"]].max(axis=1)
    assert changes(boundary_cutoff=3).position.tolist() == usual.position[highest > 3].tolist()
