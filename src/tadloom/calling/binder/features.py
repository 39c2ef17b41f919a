"""BINDER's 220 features of an edge, and the form in which the network reads them."""

import numpy as np

from tadloom.calling.binder.rank_sums import rank_sum_scores
from tadloom.compiled import kernel
from tadloom.signal.directionality import directionality_index

WINDOWS = (5, 10, 20, 30, 50, 60, 70, 80, 90, 100)
"""In bins, at any resolution."""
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
