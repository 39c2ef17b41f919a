"""The directionality index of Dixon et al. 2012."""

import numpy as np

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
    values = balanced(background, window + 1)
    upstream, downstream, distances = np.zeros((3, len(values)))
    for d in range(FIRST_DIAGONAL, min(values.shape[1], len(values))):
        before, after = np.append(np.full(d, np.nan), values[:-d, d]), values[:, d]
        both = np.isfinite(before + after)
        upstream[both] += before[both]
        downstream[both] += after[both]
        distances += both
    known = distances >= LEAST_MEASURED * (window + 1 - FIRST_DIAGONAL)
    bins = np.pad(np.where(known, directionality_index(upstream, downstream), np.nan), 1, constant_values=np.nan)
    return (bins[:-1] + bins[1:]) / 2
