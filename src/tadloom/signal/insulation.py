"""The insulation score of Crane et al. 2015, as cooltools computes it but at edges, and the directionality index."""

from dataclasses import replace

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.signal.background import FIRST_DIAGONAL, Background, balanced, ratio
from tadloom.signal.normalization import band_product

DEFAULT_WINDOW, WINDOWS = 10, range(2, 1501)
"""The default window and the permitted ones, in bins."""
LEAST_MEASURED = 0.5
"""An edge has no score if less than this share of its diamond can be measured."""
_DEVIATIONS, _ALWAYS_KEPT = 5, 0.3
"""A bin is masked if its log coverage is below the median by so many median deviations, and by more than the second."""
_ROUNDS, _CHEAP_CELLS = 10, 4_000_000


def window_in_bins(size: int | str | None, resolution: int) -> int:
    """The nearest whole number of bins."""
    bins = DEFAULT_WINDOW if size is None else round(parse_size(size) / resolution)
    if bins not in WINDOWS:
        least, most = (format_size(each * resolution) for each in (WINDOWS[0], WINDOWS[-1]))
        raise InputError(f"--window is {size}; with bins of {format_size(resolution)}, give {least} to {most}.")
    return bins


def balancing_width(n_bins: int, window: int) -> int:
    """The diagonals to read. Balancing is meant for whole chromosomes, so it gets as many as cost little."""
    return max(min(n_bins, _CHEAP_CELLS // n_bins), 2 * window)


def equalised(background: Background) -> Background:
    """With biases as `cooler balance` finds them: those that give equal row sums, after its filter on coverage.

    Unlike the fitted ones, they make up for the contacts that a bin lacks beside a gap or in a sparse compartment.
    """
    counts, usable = background.band.counts, background.measurable
    if not usable.any():
        return background
    coverage = np.log(band_product(counts, usable * 1.0, FIRST_DIAGONAL) + 1e-30)
    coverage -= np.median(coverage[usable])
    usable = usable & (coverage >= -max(_DEVIATIONS * np.median(np.abs(coverage[usable])), _ALWAYS_KEPT))
    weights = ratio(usable, background.bias)
    for _ in range(_ROUNDS):
        weights = np.sqrt(ratio(weights, band_product(counts, weights, FIRST_DIAGONAL)))
    return replace(background, bias=ratio(weights > 0, weights))


def insulation(background: Background, window: int) -> np.ndarray:
    """Per edge: log2 of the mean balanced contact between the `window` bins on either side, over the median of those.

    It is low at a boundary. Only the biases of `background` are used, and its band must be of `balancing_width`.
    """
    total, cells = _diamond_sums(balanced(equalised(background), 2 * window), window)
    means = ratio(total, cells)
    known = (cells >= LEAST_MEASURED * (window**2 - 1)) & (means > 1e-9 * means.max())
    return np.log2(np.where(known, means, np.nan) / (np.median(means[known]) if known.any() else 1))


def _diamond_sums(values: np.ndarray, window: int) -> np.ndarray:
    """Per edge, the sum and the number of the measured cells between the `window` bins on either side."""
    sums, running = np.zeros((2, len(values) + 1)), np.zeros((2, len(values) + 1 + window))
    for d in range(FIRST_DIAGONAL, values.shape[1]):
        known = np.isfinite(values[:, d])
        np.cumsum([np.where(known, values[:, d], 0), known], axis=1, dtype=np.float64, out=running[:, window + 1 :])
        first, last = window - min(d, window), window - max(d - window, 0)
        sums += running[:, last : last + sums.shape[1]] - running[:, first : first + sums.shape[1]]
    return sums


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


def _either_side(values: np.ndarray) -> np.ndarray:
    """Per bin, its contacts upstream and downstream at the distances that both have, and the number of those."""
    sums = np.zeros((3, len(values)))
    for d in range(FIRST_DIAGONAL, values.shape[1]):
        upstream, downstream = values[:-d, d], values[d:, d]
        known = np.isfinite(upstream + downstream)
        sums[:, d:] += np.where(known, [upstream, downstream, known], 0)
    return sums
