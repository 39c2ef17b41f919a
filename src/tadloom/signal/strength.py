"""The strength of boundaries and the internal contact of domains in one map, in log2 and with counting variances."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.band import Band, row_sums
from tadloom.compiled import kernel
from tadloom.signal.background import FIRST_DIAGONAL, Background, fit_background, ratio, segments
from tadloom.signal.noise import count_unit
from tadloom.signal.normalization import band_product

KEPT_DIAGONALS = 40
"""The reach of a domain's internal contact. Only these diagonals of each map stay in memory."""
SCALED_COUNTS = 10
"""Whole numbers with this many times the variance of counts are normalised values that were rounded."""
INFLATED = 4
"""Times the median bin. In a normalised map such a bin is a few reads divided by a tiny weight."""
WELL_FILLED = 0.9
"""Times the median bin's share of filled cells. The least value of a fuller bin may be many reads."""


@dataclass(frozen=True, eq=False)
class Library:
    """One sequencing library, or a sum of them, ready for measuring strengths."""

    background: Background
    """On the kept diagonals only."""
    coverage: np.ndarray
    """Per bin: the counts to which its bias was fitted."""
    unit: float
    """The value in the file that is worth one read: 1 for raw counts."""

    @classmethod
    def of(cls, band: Band, window: int) -> "Library":
        return cls.fitted(fit_background(band), window)

    @classmethod
    def fitted(cls, whole: Background, window: int, unit: float | None = None) -> "Library":
        """From a band whose background is known already, and perhaps its unit."""
        band, width = whole.band, max(window, KEPT_DIAGONALS)
        missing = None if band.missing is None else band.missing[:, :width].copy()
        near = Background(
            replace(band, counts=band.counts[:, :width], missing=missing), whole.bias, whole.decay[:width]
        )
        if unit is None:
            unit = count_unit(whole)
            unit = 1.0 if band.is_raw and unit < SCALED_COUNTS else unit
        reads = replace(near.band, counts=near.band.counts / np.float32(unit))
        coverage = band_product(band.counts, np.ones(band.n_bins), FIRST_DIAGONAL)
        return cls(Background(reads, near.bias, near.decay / unit), coverage / unit, unit)

    def restricted(self, measurable: np.ndarray, first_diagonal: bool) -> "Library":
        """On some bins, with or without the first diagonal, so that all maps are measured on the same cells."""
        background = self.background if first_diagonal else self.background.without_first_diagonal()
        return replace(self, background=replace(background, bias=background.bias * measurable))

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected reads."""
        return self.background.cells(0, self.background.band.n_bins)


def without_inflated_bins(band: Band) -> Band:
    """Empty the bins of a normalised map that would swamp the estimate of its noise. Raw counts stay as they are.

    In such a bin one read is worth too much: it has fewer filled cells than its neighbours and no small value, or too
    great a sum. The first kind goes first, since its cells also swell the sums of sound bins.
    """
    if band.is_raw or not (filled := row_sums((band.counts > 0).astype(np.float32), 0)).any():
        return band
    least = np.full(band.n_bins + band.width, np.inf)
    for diagonal, values in enumerate(np.where(band.counts > 0, band.counts, np.inf).T):
        for side in (least[: band.n_bins], least[diagonal : diagonal + band.n_bins]):
            np.minimum(side, values, out=side)
    least = np.nan_to_num(least[: band.n_bins], posinf=0)
    share = ratio(filled, np.convolve(filled, np.ones(2 * band.width - 1))[band.width - 1 :][: band.n_bins])
    band = _without_outliers(band, least, exempt=share >= WELL_FILLED * np.median(share[filled > 0]))
    return _without_outliers(band, row_sums(band.counts[:, :KEPT_DIAGONALS], FIRST_DIAGONAL))


def _without_outliers(band: Band, per_bin: np.ndarray, exempt: np.ndarray | bool = False) -> Band:
    if not per_bin.any():
        return band
    sound = exempt | (per_bin <= INFLATED * np.median(per_bin[per_bin > 0]))
    partners = sliding_window_view(np.pad(sound, (0, band.width - 1)), band.width)
    return replace(band, counts=band.counts * (sound[:, None] & partners))


MIN_FLANK = 2
"""Edges closer than this are one boundary seen twice, and do not limit each other's flanks."""
PRESENT = 0.25
"""The least strength of a boundary that insulates: contact across it is about a sixth below that beside it."""
SURE = 1.645
"""Standard errors for one-sided 95% confidence."""
_BIAS_SHARE = 0.7
"""Neighbouring biases are fitted to the same cells, so together they absorb less noise than each would alone."""
_FIRST_DIAGONAL_WEIGHT = 0.5
"""Diagonal d weighs 1/sqrt(d), but the first holds ligation artefacts and little contrast."""
_LEFT, _ACROSS, _RIGHT = 0, 1, 2
_TERM_BLOCKS = (_LEFT, _ACROSS, _RIGHT, _LEFT, _RIGHT)


class Measured(NamedTuple):
    """NaN where there are no cells to measure."""

    value: np.ndarray
    variance: np.ndarray


def default_window(resolution: int) -> int:
    """The longest flank in bins: 500 kb, but from 12 to 50 bins."""
    return min(max(500_000 // resolution, 12), 50)


def strengths(library: Library, edges: np.ndarray, limits: np.ndarray, window: int) -> Measured:
    """Contact within the two flanks of each edge over contact between them, at equal distances.

    `limits` are the sorted edges at which a flank stops: the other boundaries and the edges of gaps. So a change at one
    boundary does not show at its neighbours. Every edge needs a limit at least `MIN_FLANK` bins away on either side.
    """
    before = limits[np.searchsorted(limits, edges - MIN_FLANK, side="right") - 1]
    after = limits[np.searchsorted(limits, edges + MIN_FLANK)]
    starts, ends = np.maximum(before, edges - window), np.minimum(after, edges + window)
    return _in_log2(*_strengths(*library.cells(), library.coverage, starts, edges.astype(np.int64), ends))


def own_strengths(library: Library, edges: np.ndarray, window: int) -> Measured:
    """The strengths of one map's sorted boundaries. A flank ends at a gap, or at the next of them that insulates."""
    stretches = np.array(segments(library.background.measurable, library.background.band.resolution), dtype=np.int64)
    inside = have_flanks(edges, stretches)
    measured, limits = np.full((2, len(edges)), np.nan), edges[inside]
    for _ in range(2):
        measured[:, inside] = strengths(library, edges[inside], np.union1d(limits, stretches), window)
        limits, assumed = edges[is_present(measured[0], np.sqrt(measured[1]))], limits
        if len(limits) == len(assumed):  # All insulate, so the flanks stay as they are.
            break
    return Measured(*measured)


def have_flanks(edges: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Which edges lie at least `MIN_FLANK` bins inside one of the stretches, which are rows of start and end."""
    place = np.searchsorted(stretches.ravel(), edges - MIN_FLANK, side="right")
    return (place % 2 == 1) & (place == np.searchsorted(stretches.ravel(), edges + MIN_FLANK))


def contacts(library: Library, starts: np.ndarray, ends: np.ndarray) -> Measured:
    """Observed over expected contact inside each domain, over the square of that with its surroundings.

    Balancing takes much of a gain inside a domain for bias of its bins. That enters the first rate twice and the
    second once, and so cancels.
    """
    totals = _running_totals(library)
    inside, leaving = _inside(totals, starts, ends), _leaving(totals, starts, ends)
    own, other = (_log_rate(sums, sums[0]) for sums in (inside, leaving))
    return _in_log2(own.value - 2 * other.value, own.variance + 4 * other.variance)


def separations(library: Library, starts: np.ndarray, ends: np.ndarray) -> Measured:
    """Contact within each domain and within its two flanks, over that between them, at equal distances.

    A flank is as long as the domain. Like a boundary's strength, and unlike `contacts`, this follows neither the biases
    of the bins nor the compaction of the region, so it can be compared between libraries.
    """
    totals, sizes = _running_totals(library), ends - starts
    inside, leaving = _inside(totals, starts, ends), _leaving(totals, starts, ends)
    flanks = _inside(totals, starts - sizes, starts) + _inside(totals, ends, ends + sizes)
    cells = ratio(inside[0] * leaving[0] * (flanks[0] > 0), inside[0] + leaving[0])
    own, beside, between = (_log_rate(sums, cells) for sums in (inside, flanks, leaving))
    value = (own.value + beside.value) / 2 - between.value
    return _in_log2(value, (own.variance + beside.variance) / 4 + between.variance)


def _running_totals(library: Library) -> np.ndarray:
    """Edges x (cells, observed reads, expected reads) x diagonals: the sums over all earlier rows of the band."""
    observed, expected = library.cells()
    totals = np.zeros((len(observed) + 1, 3, observed.shape[1]))
    totals[1:, 0], totals[1:, 1], totals[1:, 2] = expected > 0, observed, expected
    return np.cumsum(totals, axis=0, out=totals)


def _rows(totals: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The three sums x domains x diagonals, over rows that may differ by diagonal."""
    d, first = np.arange(FIRST_DIAGONAL, totals.shape[2]), starts.clip(0, len(totals) - 1)
    return np.moveaxis(totals[ends.clip(first, len(totals) - 1), :, d] - totals[first, :, d], -1, 0)


def _inside(totals: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return _rows(totals, starts[:, None], ends[:, None] - np.arange(FIRST_DIAGONAL, totals.shape[2]))


def _leaving(totals: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    starts, ends, d = starts[:, None], ends[:, None], np.arange(FIRST_DIAGONAL, totals.shape[2])
    return _rows(totals, starts - d, np.minimum(starts, ends - d)) + _rows(totals, np.maximum(starts, ends - d), ends)


def _log_rate(sums: np.ndarray, cells: np.ndarray) -> Measured:
    """The log of `_rate` for each domain, with its counting variance. Diagonal d weighs its `cells` over sqrt(d)."""
    weights = cells / np.sqrt(np.arange(cells.shape[1]) + FIRST_DIAGONAL)
    weights /= np.where(weights.any(axis=1), weights.sum(axis=1), np.nan)[:, None]
    per_read = weights / np.maximum(sums[2], 1e-30)
    rate = (per_read * (sums[1] + weights / 2)).sum(axis=1)
    return Measured(np.log(rate), (per_read * weights).sum(axis=1) / rate)


def is_present(strength: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Whether the data show a boundary."""
    return (strength >= PRESENT) & (strength > SURE * error)


def _in_log2(value: np.ndarray, variance: np.ndarray) -> Measured:
    return Measured(value / np.log(2), variance / np.log(2) ** 2)


@kernel
def _rate(weights: np.ndarray, seen: np.ndarray, usual: np.ndarray) -> float:
    """The weighted mean of observed over expected. Half a read is added: it unbiases the log, and copes with none."""
    total = 0.0
    for d in range(len(weights)):
        total += weights[d] * (seen[d] + weights[d] / 2) / max(usual[d], 1e-30)
    return total


@kernel
def _strengths(
    observed: np.ndarray,
    expected: np.ndarray,
    coverage: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    value, variance = np.full(len(edges), np.nan), np.full(len(edges), np.nan)
    for k in range(len(edges)):
        start, edge, end = starts[k], edges[k], ends[k]
        sums = _block_sums(observed, expected, start, edge, end)
        seen, usual = sums[1], sums[2]
        weights, factors = _terms(sums[0])
        if factors[_ACROSS] == 0:
            continue
        # How one read of a block and diagonal moves the strength: in units of its noise, and of its expectation.
        pull, share = np.zeros(usual.shape), np.zeros(usual.shape)
        value[k] = counting = 0.0
        for term, block in enumerate(_TERM_BLOCKS):
            if factors[term] != 0:
                rate = _rate(weights[term], seen[block], usual[block])
                value[k], noise = value[k] + factors[term] * np.log(rate), 1 / np.sqrt(rate)
                for d in range(usual.shape[1]):
                    per_read = factors[term] * weights[term, d] / max(usual[block, d], 1e-30)
                    pull[block, d] += per_read * noise
                    share[block, d] += per_read
        for block in range(3):
            for d in range(usual.shape[1]):
                counting += pull[block, d] ** 2 * usual[block, d]
        variance[k] = max(counting - _absorbed(expected, coverage, share, start, edge, end), counting / 2)
    return value, variance


@kernel
def _block_sums(observed: np.ndarray, expected: np.ndarray, start: int, edge: int, end: int) -> np.ndarray:
    """The number of cells, observed and expected reads, each by block (left, across, right) and diagonal."""
    sums = np.zeros((3, 3, min(max(edge - start, end - edge), observed.shape[1])))
    for i in range(start, end):
        for block, near, far in _runs_of_row(i, edge, min(end - i, sums.shape[2])):
            for d in range(near, far):
                sums[0, block, d] += expected[i, d] > 0
                sums[1, block, d] += observed[i, d]
                sums[2, block, d] += expected[i, d]
    return sums


@kernel
def _runs_of_row(row: int, edge: int, stop: int) -> tuple[tuple[int, Any, Any], tuple[int, Any, Any]]:
    """The block and the diagonals of a row's cells before the edge, and of those after it.

    The diagonals are unsigned, which lets the compiler turn loops over them into vector instructions.
    """
    first, cut, last = np.uint64(1), np.uint64(max(min(edge - row, stop), 1)), np.uint64(stop)
    return (_LEFT, first, cut), (_ACROSS if row < edge else _RIGHT, cut, last)


@kernel
def _terms(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strength is a sum of five log rates: these are their weights of diagonals, and their factors.

    The first three compare both flanks with the contacts across, at the same distances. The longer flank then counts
    for more, so an error in either flank's bin biases would pass for strength; the last two terms, left against right
    at the distances that both have, even that out. Only numbers of cells enter, so all maps estimate one quantity.
    """
    left, across, right = cells[_LEFT], cells[_ACROSS], cells[_RIGHT]
    weights = np.zeros((5, len(left)))
    for d in range(1, len(left)):
        within = left[d] + right[d]
        if within and across[d]:
            matched = across[d] / (within + across[d]) * (1 / np.sqrt(d) if d > 1 else _FIRST_DIAGONAL_WEIGHT)
            weights[0, d], weights[1, d], weights[2, d] = matched * left[d], matched * within, matched * right[d]
        if left[d] and right[d]:
            weights[3, d] = weights[4, d] = left[d] * right[d] / within / d
    totals, factors = np.zeros(5), np.zeros(5)
    for term in range(5):
        for d in range(len(left)):
            totals[term] += weights[term, d]
        for d in range(len(left)):
            weights[term, d] /= max(totals[term], 1e-30)
    if totals[1] > 0:
        lean = (0.5 - totals[0] / totals[1]) * (totals[3] > 0)
        factors[0], factors[1], factors[2] = totals[0] / totals[1], -1, totals[2] / totals[1]
        factors[3], factors[4] = lean, -lean
    return weights, factors


@kernel
def _absorbed(expected: np.ndarray, coverage: np.ndarray, share: np.ndarray, start: int, edge: int, end: int) -> float:
    """The variance that the bin biases took up, as they were fitted to the same reads."""
    leverage, unfitted, total = np.zeros(end - start), np.zeros(end - start), 0.0
    for i in range(start, end):
        stop, partners, own = min(end - i, share.shape[1]), leverage[i - start :], 0.0
        for block, near, far in _runs_of_row(i, edge, stop):
            for d in range(near, far):
                part = expected[i, d] * share[block, d]
                partners[d] += part
                own += part
        for diagonal in range(1, min(FIRST_DIAGONAL, stop)):
            part = expected[i, diagonal] * share[int(i >= edge) + int(i + diagonal >= edge), diagonal]
            unfitted[i - start] += part
            unfitted[i + diagonal - start] += part
        own += partners[0]  # No later row adds to this bin.
        total += own * (own - 2 * unfitted[i - start]) / max(coverage[i], 1e-30)
    return _BIAS_SHARE * total
