"""The insulation score of Crane et al. 2015, as cooltools computes it but at edges, and the directionality index."""

from dataclasses import replace

import numpy as np

from tadloom.compiled import kernel
from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.signal.background import FIRST_DIAGONAL, Background, balanced, ratio
from tadloom.signal.normalization import band_product, toward_equal_sums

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
    weights = toward_equal_sums(counts, ratio(usable, background.bias), FIRST_DIAGONAL, _ROUNDS)
    return replace(background, bias=ratio(weights > 0, weights))


def insulation(background: Background, window: int) -> np.ndarray:
    """Per edge: log2 of the mean balanced contact between the `window` bins on either side, over the median of those.

    It is low at a boundary. Only the biases of `background` are used, and its band must be of `balancing_width`.
    """
    total, cells = _diamond_sums(balanced(equalised(background), 2 * window), window)
    means = ratio(total, cells)
    known = (cells >= LEAST_MEASURED * (window**2 - 1)) & (means > 1e-9 * means.max())
    return np.log2(np.where(known, means, np.nan) / (np.median(means[known]) if known.any() else 1))


@kernel
def _diamond_sums(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Per edge, the sum and the number of the measured cells between the `window` bins on either side."""
    n, width = values.shape
    total, cells = np.zeros(n + 1), np.zeros(n + 1)
    running, measured = np.zeros(n + 1), np.zeros(n + 1)
    for d in range(FIRST_DIAGONAL, width):
        for i in range(n):
            known = np.isfinite(values[i, d])
            running[i + 1], measured[i + 1] = running[i] + (values[i, d] if known else 0.0), measured[i] + known
        for edge in range(n + 1):
            first, last = max(edge - min(d, window), 0), max(edge - max(d - window, 0), 0)
            total[edge] += running[last] - running[first]
            cells[edge] += measured[last] - measured[first]
    return total, cells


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
