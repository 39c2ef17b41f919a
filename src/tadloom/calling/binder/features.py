"""BINDER's 220 features of an edge, and the form in which the network reads them.

At edge `b` the test sets the square of cells that cross the edge against the two triangles beside it. Its statistic
follows from the *balance*: over all pairs of a square cell and a triangle cell, wins minus losses. From one edge to
the next only about 6w of the 2w^2 cells change sides, so the balance is kept up to date, in a tree of counts by rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tadloom.band import Band
from tadloom.compiled import kernel
from tadloom.signal.background import Background, fit_background, segments
from tadloom.signal.insulation import directionality_index
from tadloom.signal.normalization import normalize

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


WINDOWS = (5, 10, 20, 30, 50, 60, 70, 80, 90, 100)
"""The paper's widths, in bins at any resolution."""
REACH = 5
"""An edge's features include those of the edges and bins this far on either side."""
_DENSITIES, _INDICES = len(WINDOWS) * (2 * REACH + 1), len(WINDOWS) * 2 * REACH
N_FEATURES = _DENSITIES + _INDICES + len(WINDOWS)
BAND_WIDTH = 2 * max(WINDOWS)
DENSITY_FLOOR = 0.05
"""Added to a density, as a share of the mean, so that an empty square has a logarithm."""


def edge_features(cells: np.ndarray) -> np.ndarray:
    """The features of the inner edges, 1 to n - 1, of a normalised band array.

    A row holds 11 densities for each window, 10 directionality indices for each window, and each window's rank-sum
    test as its z, since the p-value underflows. Windows are clipped at the ends, and values beyond them repeat.
    """
    n, windows = len(cells), np.array(WINDOWS)
    edges = np.arange(1, n)[:, None]
    squares, upstream, downstream = window_sums(cells, windows)
    density = squares[1:n] / (np.minimum(edges, windows) * np.minimum(n - edges, windows))
    directionality = directionality_index(upstream, downstream)

    def around(track: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return track.astype(np.float32)[rows.clip(0, len(track) - 1)].transpose(0, 2, 1).reshape(n - 1, -1)

    near = edges + np.arange(-REACH, REACH + 1)
    parts = around(density, near - 1), around(directionality, near[:, :-1]), rank_sum_scores(cells, WINDOWS)[1:n]
    return np.hstack(parts, dtype=np.float32)


def network_inputs(features: np.ndarray) -> np.ndarray:
    """The features of all edges of one region, on scales that do not depend on depth or resolution.

    A window's densities become the log density at the edge and the 10 steps between neighbours, and its directionality
    indices their signed roots. Each kind is then divided by its mean size in the region.
    """
    n = len(features)
    density, directionality, rank_sum = np.split(features, np.cumsum([_DENSITIES, _INDICES]), axis=1)
    density, directionality = (part.reshape(n, len(WINDOWS), -1) for part in (density, directionality))
    log_density = np.log(_to_unit_size(density) + DENSITY_FLOOR)
    kinds = (
        log_density[:, :, REACH, None] - _mean(log_density[:, :, REACH, None]),
        np.diff(log_density),
        np.sign(directionality) * np.sqrt(np.abs(directionality)),
        rank_sum[:, :, None] - _mean(rank_sum[:, :, None]),
    )
    return np.hstack([_to_unit_size(kind).reshape(n, -1) for kind in kinds])


def _mean(values: np.ndarray) -> np.ndarray:
    """Per window, of an array of edges x windows x offsets."""
    return values.mean(axis=(0, 2), keepdims=True, dtype=np.float64).astype(np.float32)


def _to_unit_size(values: np.ndarray) -> np.ndarray:
    return values / (_mean(np.abs(values)) + 1e-9)


@kernel
def window_sums(cells: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each window: the sum of each edge's square, and each bin's contacts upstream and downstream."""
    n, width = cells.shape
    squares = np.zeros((n + 1, len(windows)))
    upstream, downstream = np.zeros((n, len(windows))), np.zeros((n, len(windows)))
    running = np.zeros(width)  # Of row i, over the diagonals 1 to d.
    for i in range(n):
        for d in range(1, width):
            running[d] = running[d - 1] + (cells[i, d] if i + d < n else 0.0)
        for column in range(len(windows)):
            window = windows[column]
            downstream[i, column] = running[window]
            for d in range(1, min(window, n - 1 - i) + 1):
                upstream[i + d, column] += cells[i, d]
                squares[i + d, column] += running[d - 1 + window] - running[d - 1]
    return squares, upstream, downstream


MIN_STRETCH = 8
"""A stretch between gaps is left out if it has fewer bins."""


@dataclass(frozen=True, eq=False)
class Normalized:
    cells: np.ndarray
    measurable: np.ndarray
    stretches: list[tuple[int, int]]
    """The bins between centromeres and other long gaps. Each is treated as a chromosome of its own."""

    @classmethod
    def of(cls, band: Band, normalization: str, background: Background | None = None) -> "Normalized":
        measurable = (background or fit_background(band)).measurable
        stretches = [(start, end) for start, end in segments(measurable, band.resolution) if end - start >= MIN_STRETCH]
        return cls(normalize(band.counts, measurable, normalization), measurable, stretches)

    def inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges inside the stretches that touch a measurable bin, and the network's inputs for each."""
        if not self.stretches:
            return np.zeros(0, np.int64), np.zeros((0, N_FEATURES), np.float32)
        edges = np.concatenate([np.arange(start + 1, end) for start, end in self.stretches])
        features = np.vstack([edge_features(self.cells[start:end]) for start, end in self.stretches])
        usable = self.measurable[edges - 1] | self.measurable[edges]
        return edges[usable], network_inputs(features[usable])
