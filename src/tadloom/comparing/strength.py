"""The strength of boundaries and the internal contact of domains in one map, in log2 and with counting variances."""

from typing import NamedTuple

import numpy as np

from tadloom.comparing.library import Library
from tadloom.compiled import kernel
from tadloom.signal.background import FIRST_DIAGONAL

MIN_FLANK = 2
"""Edges closer than this are one boundary seen twice, and do not limit each other's flanks."""
PRESENT = 0.25
"""The least strength of a boundary that insulates: contact across it is about a sixth below that beside it."""
SURE = 1.645
"""Standard errors for one-sided 95% confidence."""
_BIAS_SHARE = 0.85
"""Neighbouring biases are fitted to the same cells, so together they absorb less noise than each would alone."""


class Measured(NamedTuple):
    """NaN where there are no cells to measure."""

    value: np.ndarray
    variance: np.ndarray


def default_window(resolution: int) -> int:
    """The longest flank in bins: 250 kb, but from 12 to 40 bins."""
    return int(np.clip(250_000 // resolution, 12, 40))


def strengths(library: Library, edges: np.ndarray, walls: np.ndarray, window: int) -> Measured:
    """Contact within the two flanks of each edge over contact between them, at equal distances.

    A flank ends at the next of the sorted `walls`, so that a change at one boundary does not show at its
    neighbours. Every edge must have a wall at least `MIN_FLANK` bins away on either side.
    """
    before = walls[np.searchsorted(walls, edges - MIN_FLANK, side="right") - 1]
    after = walls[np.searchsorted(walls, edges + MIN_FLANK)]
    no_cells = (edges - before == MIN_FLANK) & (after - edges == MIN_FLANK)  # A flank of 2 holds no fitted diagonal.
    starts = np.maximum(before - no_cells, np.maximum(edges - window, 0))
    ends = np.minimum(after + no_cells, np.minimum(edges + window, len(library.coverage)))
    return _in_log2(*_strengths(*library.cells(), library.coverage, starts, edges.astype(np.int64), ends))


def contacts(library: Library, starts: np.ndarray, ends: np.ndarray) -> Measured:
    """Observed over expected contact inside each domain."""
    return _in_log2(*_contacts(*library.cells(), starts.astype(np.int64), ends.astype(np.int64)))


def is_present(strength: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Whether the data show a boundary."""
    return (strength >= PRESENT) & (strength > SURE * error)


def is_gone(strength: np.ndarray, error: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    """Whether a boundary of strength `elsewhere` in another condition is absent here, and not merely unsure."""
    return (strength < PRESENT) | (~is_present(strength, error) & (strength < elsewhere / 3))


def _in_log2(value: np.ndarray, variance: np.ndarray) -> Measured:
    return Measured(value / np.log(2), variance / np.log(2) ** 2)


@kernel
def _log_rate(rate: float, one_read: float) -> tuple[float, float]:
    """The log of a rate and its variance. Half a read is added: that removes the log's bias and copes with none."""
    return np.log(rate + one_read / 2), one_read / (rate + one_read / 2)


@kernel
def _strengths(
    observed: np.ndarray,
    expected: np.ndarray,
    coverage: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of a diagonal depends only on its numbers of cells, so every map estimates the same quantity."""
    value, variance = np.full(len(edges), np.nan), np.full(len(edges), np.nan)
    sums, rate, one_read = np.zeros((3, 2)), np.zeros(2), np.zeros(2)  # Index 0 is within, 1 is across.
    for k in range(len(edges)):
        start, edge, end = starts[k], edges[k], ends[k]
        leverage = np.zeros(end - start)
        rate[:] = one_read[:] = total = 0.0
        for d in range(FIRST_DIAGONAL, max(edge - start, end - edge)):
            sums[:] = 0
            for i in range(start, end - d):
                side = int(i < edge <= i + d)
                sums[0, side] += expected[i, d] > 0
                sums[1, side] += observed[i, d]
                sums[2, side] += expected[i, d]
            if sums[0, 0] == 0 or sums[0, 1] == 0:
                continue
            weight = sums[0, 0] * sums[0, 1] / (sums[0, 0] + sums[0, 1]) / np.sqrt(d)
            total += weight
            for side in range(2):
                rate[side] += weight * sums[1, side] / sums[2, side]
                one_read[side] += weight**2 / sums[2, side]
            across, within = -weight / sums[2, 1], weight / sums[2, 0]
            for i in range(start, end - d):
                share = expected[i, d] * (across if i < edge <= i + d else within)
                leverage[i - start] += share
                leverage[i + d - start] += share
        if total > 0:
            inside, inside_variance = _log_rate(rate[0] / total, one_read[0] / total**2)
            between, between_variance = _log_rate(rate[1] / total, one_read[1] / total**2)
            counting, absorbed = inside_variance + between_variance, 0.0
            for i in range(start, end):  # The bin biases were fitted to these reads, and took up some of their noise.
                if coverage[i] > 0:
                    absorbed += _BIAS_SHARE * (leverage[i - start] / total) ** 2 / coverage[i]
            value[k], variance[k] = inside - between, max(counting - absorbed, counting / 2)
    return value, variance


@kernel
def _contacts(
    observed: np.ndarray, expected: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    value, variance = np.full(len(starts), np.nan), np.full(len(starts), np.nan)
    for k in range(len(starts)):
        rate = one_read = total = 0.0
        for d in range(FIRST_DIAGONAL, min(ends[k] - starts[k], observed.shape[1])):
            cells = seen = due = 0.0
            for i in range(starts[k], ends[k] - d):
                cells += expected[i, d] > 0
                seen += observed[i, d]
                due += expected[i, d]
            if cells:
                weight = cells / np.sqrt(d)
                total += weight
                rate += weight * seen / due
                one_read += weight**2 / due
        if total > 0:
            value[k], variance[k] = _log_rate(rate / total, one_read / total**2)
    return value, variance
