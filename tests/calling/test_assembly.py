from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadloom.calling.hierarchy import boundary_levels, hierarchy, uncovered
from tadloom.calling.tadloom.assembly import CROSSING_CHANCE, assemble, best_nested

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


@given(st.sets(st.integers(0, 40), min_size=2, max_size=9), st.integers(0, 99))
def test_every_boundary_gets_a_domain_and_only_likely_ones_cross(edges, seed):
    spans = np.array(list(combinations(sorted(edges), 2)))
    chances = np.random.default_rng(seed).random(len(spans)) ** 4
    chosen = assemble(spans, chances, chances, 0)
    assert set(spans[chosen].ravel()) == edges
    assert not any(cross(*pair) for pair in combinations(spans[chosen & (chances < CROSSING_CHANCE)], 2))
