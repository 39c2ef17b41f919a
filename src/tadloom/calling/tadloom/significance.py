"""Tests against the no-domain null, in which contacts follow bin biases and distance alone.

Given the contacts in two sets of cells, the number in the first is then binomial, with the share that is expected.
"""

import numpy as np
from scipy.special import betainc

from tadloom.signal.background import ratio
from tadloom.signal.blocks import BlockSums

WINDOWS = (3, 8, 24, 72)
"""In bins on either side of an edge. Those that the band cannot hold are not tried."""


def edge_tests(sums: BlockSums, edges: np.ndarray) -> np.ndarray:
    """P-values for fewer contacts across each edge than on its sides: the best window's, corrected for trying all."""
    windows = [window for window in WINDOWS if 2 * window <= sums.width]
    cuts = (edges[:, None] + np.multiply.outer(windows, [[-1, 0, 1]])).reshape(-1, 3)
    observed, expected = (each.astype(np.float64) for each in sums.grid(cuts, cuts))
    share = ratio(expected[:, 0, 1], expected.sum(axis=(1, 2)))
    pvalues = _at_most(observed[:, 0, 1], observed.sum(axis=(1, 2)), share).reshape(len(windows), len(edges))
    return (len(windows) * pvalues).min(axis=0, initial=1)


def span_tests(sums: BlockSums, spans: np.ndarray) -> np.ndarray:
    """P-values for fewer contacts between each span and its flanks than within it.

    A flank is half as long as the span, as far as the band allows.
    """
    size = spans[:, 1] - spans[:, 0]
    flank = np.minimum(np.maximum(size // 2, 2), sums.width - size)
    cuts = np.column_stack([spans[:, 0] - flank, spans, spans[:, 1] + flank])
    observed, expected = (each.astype(np.float64) for each in sums.grid(cuts, cuts))
    leaving, due = (each[:, 0, 1] + each[:, 1, 2] for each in (observed, expected))
    return _at_most(leaving, leaving + observed[:, 1, 1], ratio(due, due + expected[:, 1, 1]))


def _at_most(count: np.ndarray, total: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The binomial distribution function, for counts that need not be whole."""
    rest = total - count
    return np.where(rest > 0, betainc(np.maximum(rest, 1e-9), count + 1, np.clip(1 - share, 0, 1)), 1.0)
