"""Contacts with the bins' biases divided out."""

import numpy as np

from tadloom.compiled import kernel
from tadloom.signal.background import Background

MIN_WIDTH = 100
"""Biases fitted on a narrower band would absorb the domains."""


def balanced(background: Background, width: int | None = None) -> np.ndarray:
    """A band array on the scale of the counts: NaN for missing cells, unmeasurable bins and past the last bin."""
    band = background.band.narrowed(width or background.band.width)
    values = _divided(band.counts, np.where(background.measurable, background.bias, np.nan).astype(np.float32))
    if band.missing is not None:
        values[band.missing] = np.nan
    return values


@kernel
def _divided(counts: np.ndarray, bias: np.ndarray) -> np.ndarray:
    values = np.full(counts.shape, np.nan, dtype=np.float32)
    for i in range(len(counts)):
        own, partners, row, cells = bias[i], bias[i : i + counts.shape[1]], values[i], counts[i]
        for d in range(len(partners)):
            row[d] = cells[d] / partners[d] / own
    return values
