"""Choosing domains: the nested set with the highest total gain."""

import numpy as np

from tadloom.compiled import kernel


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
