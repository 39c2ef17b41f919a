from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks, peak_prominences

from tadloom.calling.tadloom.assembly import best_nested
from tadloom.calling.tadloom.spans import prominences
from tadloom.domains import best_flat, boundary_levels, hierarchy, uncovered

span_sets = st.sets(st.tuples(st.integers(0, 12), st.integers(1, 8)).map(lambda s: (s[0], sum(s))), max_size=12)


def cross(one, other):
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


def arrays(spans):
    return np.array(spans, dtype=np.int64).reshape(-1, 2).T


@given(span_sets)
def test_hierarchy_follows_its_definition(spans):
    spans = list(spans)

    def containers(span):
        return [other for other in spans if other != span and other[0] <= span[0] and span[1] <= other[1]]

    def level(span):
        return 1 + max(map(level, containers(span)), default=0)

    for span, found, parent, overlaps in zip(spans, *hierarchy(*arrays(spans)), strict=True):
        assert found == level(span)
        assert overlaps == any(cross(span, other) for other in spans)
        deepest = min(containers(span), key=lambda each: (-level(each), each[1] - each[0], each[0]), default=None)
        assert (spans[parent] if parent >= 0 else None) == deepest


@given(span_sets)
def test_boundary_levels_and_gaps_follow_their_definitions(spans):
    starts, ends = arrays(list(spans))
    edges, levels = boundary_levels(starts, ends)
    assert edges.tolist() == sorted({*starts, *ends})
    assert levels.tolist() == [max((starts == edge).sum(), (ends == edge).sum()) for edge in edges]
    assert uncovered(starts, ends, 20).tolist() == [not any(a <= i < b for a, b in spans) for i in range(20)]


@pytest.mark.parametrize("seed", range(12))
def test_dynamic_programme_equals_exhaustive_search(seed):
    gains = np.random.default_rng(seed).normal(size=(7, 4))
    spans = [(i, i + k) for i in range(7) for k in range(1, 4) if i + k < 7 and gains[i, k] > 0]
    subsets = (subset for size in range(len(spans) + 1) for subset in combinations(spans, size))
    nested = (subset for subset in subsets if not any(cross(*pair) for pair in combinations(subset, 2)))
    chosen = best_nested(gains)
    assert gains[chosen].sum() == pytest.approx(max(sum(gains[a, b - a] for a, b in subset) for subset in nested))
    assert not any(cross(*pair) for pair in combinations([(i, i + k) for i, k in np.argwhere(chosen)], 2))


@given(span_sets, st.integers(0, 99))
def test_the_flat_set_equals_exhaustive_search(spans, seed):
    spans = list(spans)[:8]
    gains = dict(zip(spans, np.random.default_rng(seed).normal(0.5, 1, len(spans)), strict=True))
    subsets = (subset for size in range(len(spans) + 1) for subset in combinations(sorted(spans), size))
    flat = [subset for subset in subsets if all(one[1] <= other[0] for one, other in pairwise(subset))]
    chosen = best_flat(*arrays(spans), np.array(list(gains.values())))
    best = max(flat, key=lambda subset: sum(gains[span] for span in subset))
    assert sorted(span for span, kept in zip(spans, chosen, strict=True) if kept) == list(best)


@pytest.mark.parametrize("seed", range(5))
def test_prominences_equal_scipy(seed):
    values = np.pad(np.random.default_rng(seed).normal(size=200).cumsum(), 1, constant_values=-1e3)
    peaks, found = np.setdiff1d(find_peaks(values)[0], values.argmax()), prominences(values)
    np.testing.assert_allclose(found[peaks], peak_prominences(values, peaks)[0])
    assert np.flatnonzero(found).tolist() == sorted([*peaks, values.argmax()])
