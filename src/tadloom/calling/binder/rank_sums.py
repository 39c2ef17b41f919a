"""The Wilcoxon rank-sum test at every edge, without ranking every window.

At edge `b` the test sets the square of cells that cross the edge against the two triangles beside it. Its statistic
follows from the *balance*: over all pairs of a square cell and a triangle cell, wins minus losses. From one edge to
the next only about 6w of the 2w^2 cells change sides, so the balance is kept up to date, in a tree of counts by rank.
"""

from collections.abc import Sequence

import numpy as np

from tadloom.compiled import kernel

CHUNK = 1000
"""Edges that share one ranking of their cells; it bounds the size of the tree."""

# One integer holds both counts: cells of the square in the high half, cells of the triangles in the low half.
_HALF = 16
_SQUARE, _TRIANGLE = 1 << _HALF, 1


def rank_sum_scores(cells: np.ndarray, windows: Sequence[int]) -> np.ndarray:
    """The z of `scipy.stats.ranksums(square, triangles)` for each edge and window; 0 where either is empty.

    Windows are clipped at the ends of the band array, and may be up to 180 bins.
    """
    n, reach = len(cells), max(windows)
    scores = np.zeros((n + 1, len(windows)))
    for first in range(0, n + 1, CHUNK):
        start = max(first - reach, 0)
        near = cells[start : first + CHUNK + reach, : 2 * reach]
        values, ranks = np.unique(near, return_inverse=True)
        ranks = ranks.reshape(near.shape).astype(np.uint32)
        for column, window in enumerate(windows):
            scores[first : first + CHUNK, column] = _slide(ranks, len(values), window)[first - start :][:CHUNK]
    return scores


@kernel
def _slide(ranks: np.ndarray, n_ranks: int, window: int) -> np.ndarray:
    """The z at every edge of a band array of ranks."""
    n, leaves = len(ranks), 2
    while leaves < n_ranks:
        leaves *= 2
    tree, scores = np.zeros(2 * leaves, np.int32), np.zeros(n + 1)
    balance = 0
    for edge in range(1 - window, n + 1):
        # The bin `leaving` drops out of the window, `crossing` goes from its right half to its left, `entering` joins.
        leaving, crossing, entering = edge - 1 - window, edge - 1, edge - 1 + window
        first, end = max(leaving + 1, 0), min(entering, n)
        if leaving >= 0:
            for j in range(leaving + 1, end):
                balance += _update(tree, ranks[leaving, j - leaving], -_TRIANGLE if j < crossing else -_SQUARE)
        if crossing >= 0:
            for i in range(first, crossing):
                balance += _update(tree, ranks[i, crossing - i], _TRIANGLE - _SQUARE)
            for j in range(crossing + 1, end):
                balance += _update(tree, ranks[crossing, j - crossing], _SQUARE - _TRIANGLE)
        if entering < n:
            for i in range(first, entering):
                balance += _update(tree, ranks[i, entering - i], _SQUARE if i < edge else _TRIANGLE)
        in_square, in_triangles = tree[0] >> _HALF, tree[0] & (_SQUARE - 1)
        if edge >= 0 and in_square and in_triangles:
            scores[edge] = balance / np.sqrt(in_square * in_triangles * (in_square + in_triangles + 1) / 3)
    return scores


@kernel
def _update(tree: np.ndarray, rank: int, change: int) -> int:
    """Change the counts at one rank, and return the change in the balance.

    `tree[0]` counts all cells, a leaf those of its rank, and an inner node those under its left child.
    """
    one = np.uint64(1)
    node = np.uint64(len(tree) // 2 + rank)
    everything, equal, below = tree[0], tree[node], 0
    tree[0] += change
    tree[node] += change
    while node > one:
        is_right = np.int64(node & one)
        node >>= one
        below += tree[node] * is_right
        tree[node] += change * (1 - is_right)
    above = everything - equal - below
    squares_beaten = (below >> _HALF) - (above >> _HALF)
    triangles_beaten = (below & (_SQUARE - 1)) - (above & (_SQUARE - 1))
    square_change = (change + _SQUARE // 2) >> _HALF
    return square_change * triangles_beaten - (change - square_change * _SQUARE) * squares_beaten
