"""Contacts with the bins' biases divided out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.signal.background import Background

MIN_WIDTH = 100
"""Biases fitted on a narrower band would absorb the domains."""


def balanced(background: Background, width: int | None = None) -> np.ndarray:
    """A band array on the scale of the counts: NaN for missing cells, unmeasurable bins and past the last bin."""
    band = background.band.narrowed(width or background.band.width)
    bias = np.pad(np.where(background.measurable, background.bias, np.nan), (0, band.width), constant_values=np.nan)
    partners = sliding_window_view(bias.astype(np.float32), band.width)[: band.n_bins]
    values = band.counts / partners
    values /= partners[:, :1]
    if band.missing is not None:
        values[band.missing] = np.nan
    return values
