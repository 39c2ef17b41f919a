"""False discovery rates."""

import numpy as np
from numpy.typing import ArrayLike


def qvalues(pvalues: ArrayLike, tests: int | None = None) -> np.ndarray:
    """Benjamini-Hochberg q-values; NaN stays NaN and is no test.

    `tests` is the size of the whole family where only some p-values are given; the others count as 1.
    scipy.stats has the plain procedure too, but importing it takes longer than calling a chromosome.
    """
    pvalues = np.asarray(pvalues, dtype=np.float64)
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    scaled = pvalues[order] * max(tests or 0, len(order)) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return adjusted
