"""The insulation score of Crane et al. 2015, as cooltools computes it, but at edges."""

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.signal.background import FIRST_DIAGONAL, Background, ratio
from tadloom.signal.balanced import balanced

DEFAULT_WINDOW, WINDOWS = 10, range(2, 1501)
"""In bins."""
LEAST_MEASURED = 0.5
"""An edge has no score if less than this share of its diamond can be measured."""


def window_in_bins(size: int | str | None, resolution: int) -> int:
    """The nearest whole number of bins."""
    bins = DEFAULT_WINDOW if size is None else round(parse_size(size) / resolution)
    if bins not in WINDOWS:
        least, most = (format_size(each * resolution) for each in (WINDOWS[0], WINDOWS[-1]))
        raise InputError(f"--window is {size}; with bins of {format_size(resolution)}, give {least} to {most}.")
    return bins


def insulation(background: Background, window: int) -> np.ndarray:
    """Per edge: log2 of the mean balanced contact between the `window` bins on either side, over the median of those.

    It is low at a boundary. The band must have `2 * window` diagonals.
    """
    values = balanced(background, 2 * window)
    edges = np.arange(len(values) + 1)
    total, cells = np.zeros((2, len(edges)))
    for d in range(FIRST_DIAGONAL, values.shape[1]):
        measured = np.isfinite(values[:, d])
        first, last = (edges - min(d, window)).clip(0), (edges - max(d - window, 0)).clip(0)
        for sums, column in ((total, np.where(measured, values[:, d], 0)), (cells, measured)):
            running = np.append(0, np.cumsum(column, dtype=np.float64))
            sums += running[last] - running[first]
    means = ratio(total, cells)
    known = (cells >= LEAST_MEASURED * (window**2 - 1)) & (means > 1e-9 * means.max())
    return np.log2(np.where(known, means, np.nan) / (np.median(means[known]) if known.any() else 1))
