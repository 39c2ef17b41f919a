"""Tests against the no-domain null, in which contacts follow bin biases and distance alone.

Given the contacts in two sets of cells, the number in the first is then binomial, with the share that is expected.
"""

import numpy as np
from scipy.special import betainc

from tadloom.calling.tadloom.patches import flank_size
from tadloom.signal.background import ratio
from tadloom.signal.blocks import BlockSums

WINDOWS = (3, 6, 12)


def edge_tests(sums: BlockSums, edges: np.ndarray, scale: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether fewer contacts cross each edge than stay on its sides.

    Returns the p-value of the best window, corrected for trying them all, and the z-score of the widest.
    """
    pvalues = []
    for window in WINDOWS:
        cuts = edges[:, None] + np.array([-1, 0, 1]) * window * scale
        observed, expected = (each.astype(np.float64) for each in sums.grid(cuts, cuts))
        crossing, total = observed[:, 0, 1], observed.sum(axis=(1, 2))
        share = ratio(expected[:, 0, 1], expected.sum(axis=(1, 2)))
        pvalues.append(_at_most(crossing, total, share))
    zscores = ratio(total * share - crossing, np.sqrt(total * share * (1 - share)))
    return np.minimum(np.min(pvalues, axis=0) * len(WINDOWS), 1), zscores


def span_tests(sums: BlockSums, spans: np.ndarray, scale: int) -> np.ndarray:
    """P-values for fewer contacts between each span and its flanks than within it."""
    flank = flank_size(spans, sums.width, scale)
    cuts = np.column_stack([spans[:, 0] - flank, spans, spans[:, 1] + flank])
    observed, expected = (each.astype(np.float64) for each in sums.grid(cuts, cuts))
    leaving, due = (each[:, 0, 1] + each[:, 1, 2] for each in (observed, expected))
    return _at_most(leaving, leaving + observed[:, 1, 1], ratio(due, due + expected[:, 1, 1]))


def _at_most(count: np.ndarray, total: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The binomial distribution function, for counts that need not be whole."""
    rest = total - count
    return np.where(rest > 0, betainc(np.maximum(rest, 1e-9), count + 1, np.clip(1 - share, 0, 1)), 1.0)
