"""Choosing domains: the nested set with the highest total gain."""

import numpy as np

from tadloom.calling.hierarchy import uncovered
from tadloom.compiled import kernel

LEAST_CHANCE, LEAST_PLAIN_CHANCE = 0.15, 0.4
"""A span gains its chance minus this. The bar is lower where loops decide, as many true domains have none."""
CROSSING_CHANCE = 0.6
"""A span this likely is a domain even if it crosses another."""
FILLING_PVALUE = 1e-6
"""A stretch between neighbouring boundaries that is in no domain becomes one if it is this clearly enriched."""


def assemble(spans: np.ndarray, chances: np.ndarray, pvalues: np.ndarray, plainness: float) -> np.ndarray:
    """Which spans become domains: the best nested set, what that leaves loose or bare, and the sure ones that cross."""
    if not len(spans):
        return np.zeros(0, dtype=bool)
    edges = np.unique(spans)
    ends = np.searchsorted(edges, spans)
    first, skip = ends[:, 0], ends[:, 1] - ends[:, 0]
    gains = np.zeros((len(edges), skip.max() + 1))
    gains[first, skip] = chances - np.interp(plainness, [0, 1], [LEAST_CHANCE, LEAST_PLAIN_CHANCE])
    chosen = best_nested(gains)[first, skip]
    _attach_loose_boundaries(ends, chances, chosen)
    chosen |= chances >= CROSSING_CHANCE
    bare = uncovered(ends[chosen, 0], ends[chosen, 1], len(edges))
    return chosen | ((skip == 1) & bare[first] & (pvalues < FILLING_PVALUE))


def _attach_loose_boundaries(ends: np.ndarray, chances: np.ndarray, chosen: np.ndarray) -> None:
    """Give each boundary that no domain uses its likeliest span that crosses none, by marking it in `chosen`."""
    used = np.zeros(ends.max() + 1, dtype=bool)
    farthest_left, farthest_right = np.arange(len(used)), np.arange(len(used))

    def take(span: int) -> None:
        start, end = ends[span]
        chosen[span] = used[start] = used[end] = True
        farthest_left[end], farthest_right[start] = min(farthest_left[end], start), max(farthest_right[start], end)

    for span in np.flatnonzero(chosen).tolist():
        take(span)
    loose = np.flatnonzero(~used[ends].all(axis=1))
    for span in loose[np.argsort(-chances[loose], kind="stable")]:
        start, end = ends[span]
        if not (used[start] and used[end]):
            inner = slice(start + 1, end)
            if (farthest_left[inner] >= start).all() and (farthest_right[inner] <= end).all():
                take(span)


@kernel
def best_nested(gains: np.ndarray) -> np.ndarray:
    """Mark the spans, no two crossing, whose gains have the highest sum.

    `gains[i, k]` belongs to the span from boundary `i` to boundary `i + k`. Exact, by dynamic programming.
    """
    n, reach = gains.shape
    best = np.zeros((n, reach))
    cut = np.zeros((n, reach), dtype=np.int64)
    for i in range(n - 1, -1, -1):
        for k in range(1, min(reach, n - i)):
            for left in range(1, k):
                total = best[i, left] + best[i + left, k - left]
                if total > best[i, k]:
                    best[i, k], cut[i, k] = total, left
            best[i, k] += max(gains[i, k], 0.0)

    upto = np.zeros(n)
    last = np.ones(n, dtype=np.int64)
    for j in range(1, n):
        for k in range(1, min(reach, j + 1)):
            if upto[j - k] + best[j - k, k] > upto[j]:
                upto[j], last[j] = upto[j - k] + best[j - k, k], k

    # Trace back. A span's parts are shorter than it is, so going from long to short meets each one in time.
    visited = np.zeros((n, reach), dtype=np.bool_)
    chosen = np.zeros((n, reach), dtype=np.bool_)
    j = n - 1
    while j > 0:
        visited[j - last[j], last[j]] = True
        j -= last[j]
    for k in range(reach - 1, 0, -1):
        for i in range(n - k):
            if visited[i, k]:
                chosen[i, k] = gains[i, k] > 0
                if cut[i, k]:
                    visited[i, cut[i, k]] = visited[i + cut[i, k], k - cut[i, k]] = True
    return chosen
