"""The directionality index of Dixon et al. 2012."""

import numpy as np

from tadloom.compiled import kernel
from tadloom.signal.background import FIRST_DIAGONAL, Background, ratio
from tadloom.signal.balanced import balanced
from tadloom.signal.insulation import LEAST_MEASURED


def directionality_index(upstream: np.ndarray, downstream: np.ndarray) -> np.ndarray:
    """The chi-square of a bin's contacts to either side against their mean; positive if more go downstream."""
    excess = downstream - upstream
    return ratio(excess * np.abs(excess), downstream + upstream)


def directionality(background: Background, window: int) -> np.ndarray:
    """Per edge: the mean index of its two bins, from their balanced contacts up to `window` bins away.

    It rises through 0 at a boundary. A distance counts only if it is measured on both sides, or gaps would steer it.
    """
    upstream, downstream, distances = _either_side(balanced(background, window + 1))
    known = distances >= LEAST_MEASURED * (window + 1 - FIRST_DIAGONAL)
    bins = np.concatenate([[np.nan], np.where(known, directionality_index(upstream, downstream), np.nan), [np.nan]])
    return (bins[:-1] + bins[1:]) / 2


@kernel
def _either_side(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per bin, its contacts upstream and downstream at the distances that both have, and the number of those."""
    n, width = values.shape
    upstream, downstream, distances = np.zeros(n), np.zeros(n), np.zeros(n)
    for i in range(n):
        for d in range(FIRST_DIAGONAL, min(width, i + 1)):
            if np.isfinite(values[i - d, d]) and np.isfinite(values[i, d]):
                upstream[i] += values[i - d, d]
                downstream[i] += values[i, d]
                distances[i] += 1
    return upstream, downstream, distances
