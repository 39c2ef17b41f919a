"""Each measure against its definition, written out slowly."""

import importlib.util

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tadloom
from tadloom.band import from_square
from tadloom.evaluation.measures import (
    adjusted_r2,
    agreement,
    concordance,
    count_matches,
    domain_spans,
    sums_of_squares,
    weighted_similarity,
)
from tadloom.results.call_set import load_calls

spans = st.sets(st.tuples(st.integers(0, 30), st.integers(1, 9)), min_size=1, max_size=12).map(
    lambda pairs: sorted((start, start + length) for start, length in pairs)
)


def calls(pairs):
    return load_calls(pd.DataFrame(pairs, columns=["start", "end"]).assign(chrom="chr1"), "domains")


def similarity(a, b):
    return len(set(range(*a)) & set(range(*b))) / np.sqrt((a[1] - a[0]) * (b[1] - b[0]))


@given(spans, spans, st.integers(0, 3))
def test_matching_takes_nearest_pairs_first(ours, theirs, tolerance):
    pairs = sorted((max(abs(a[0] - b[0]), abs(a[1] - b[1])), a, b) for a in ours for b in theirs)
    matched = {}
    for distance, a, b in pairs:
        if distance <= tolerance and a not in matched and b not in matched.values():
            matched[a] = b
    assert count_matches(domain_spans(calls(ours)), domain_spans(calls(theirs)), tolerance) == len(matched)


@given(spans, spans)
def test_weighted_similarity(query, reference):
    best = [max(similarity(q, p) for p in reference) for q in query]
    expected = np.average(best, weights=[end - start for start, end in query])
    assert weighted_similarity(domain_spans(calls(query)), domain_spans(calls(reference))) == pytest.approx(expected)


@given(spans)
def test_any_set_agrees_fully_with_itself(pairs):
    (row,) = agreement(calls(pairs), calls(pairs), [0], with_domains=True)
    assert [row[name] for name in ("boundary_f1", "domain_jaccard", "weighted_similarity", "moc")] == pytest.approx(
        [1] * 4
    )


def test_concordance_of_flat_partitions():
    first, second = [(0, 4), (4, 10), (10, 12)], [(0, 6), (6, 12)]
    expected = (sum(similarity(p, q) ** 2 for p in first for q in second) - 1) / (np.sqrt(6) - 1)
    assert concordance(domain_spans(calls(first)), domain_spans(calls(second))) == pytest.approx(expected)


def test_adjusted_r2_is_that_of_a_regression_on_the_innermost_domain():
    domains = [(0, 30), (0, 12), (12, 30), (35, 60), (40, 50)]
    matrix = np.random.default_rng(0).normal(size=(60, 60))
    for start, end in domains:
        matrix[start:end, start:end] += 1
    cells = from_square(matrix, 10)
    cells[np.add.outer(np.arange(60), np.arange(10)) >= 60] = np.nan
    table = adjusted_r2(sums_of_squares(cells, *np.array(domains).T), 1000).set_index("distance")
    for d in (1, 5, 9):
        holders = [[each for each in domains if each[0] <= i and i + d < each[1]] for i in range(60 - d)]
        design = pd.get_dummies([str(min(each, key=np.ptp, default=None)) for each in holders]).to_numpy(float)
        values = np.diagonal(matrix, d)
        residual = np.linalg.lstsq(design, values)[1][0]
        expected = 1 - residual / (len(values) - design.shape[1]) / values.var(ddof=1)
        assert table.adjusted_r2[1000 * d] == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def scorer(shared):
    spec = importlib.util.spec_from_file_location("score_calls", shared / "tools/score_calls.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("tool", ["binder", "ontad", "topdom"])
def test_precision_and_lift_equal_the_outside_scorer(shared, scorer, tool):
    path = shared / f"reference/calls/GM12878.chr20.25kb.{tool}.bed"
    expected = scorer.score_real(scorer.read_intervals(path), "GM12878", 25_000)
    row = tadloom.evaluate(path, peaks=shared / "data/annotations/peaks/GM12878.CTCF.narrowPeak.gz").peaks.iloc[0]
    assert [row.boundaries, row.matched, row.precision, row.lift] == pytest.approx(
        [expected[name] for name in ("boundaries", "ctcf_matched", "ctcf", "ctcf_lift")]
    )


@pytest.mark.parametrize("tool", ["binder", "ontad", "topdom"])
def test_f1_equals_the_outside_scorer(shared, scorer, tool):
    (path,), (truth,) = shared.glob(f"reference/calls/nested*.{tool}.bed"), shared.glob("data/simulated/nested*.bed")
    expected = scorer.score_truth(scorer.read_intervals(path), scorer.read_intervals(truth), 40_000)
    table = tadloom.evaluate(path, against=truth).agreement
    assert table.tolerance.tolist() == [0, 40_000]
    assert table.boundary_f1.tolist() == pytest.approx([expected["boundary_f1"], expected["boundary_f1_1bin"]])
    assert table.domain_f1.tolist() == pytest.approx([expected["domain_f1"], expected["domain_f1_1bin"]])
