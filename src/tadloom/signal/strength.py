"""The strength of boundaries and the internal contact of domains in one map, in log2 and with counting variances."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tadloom.band import Band, partners, row_sums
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
    return replace(band, counts=band.counts * (sound[:, None] & partners(sound, band.width)))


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
_TERM_BLOCKS = [_LEFT, _ACROSS, _RIGHT, _LEFT, _RIGHT]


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
    flanks, (observed, expected) = np.column_stack([starts, edges, ends]).astype(np.int64), library.cells()
    width = min(np.diff(flanks).max(initial=0), observed.shape[1])
    cells, seen, usual = sums = np.zeros((3, 3, len(edges), width))
    _sum_flanks(observed, expected, flanks, sums)
    weights, factors = _terms(cells)
    per_read = weights / np.maximum(usual[_TERM_BLOCKS], 1e-30)
    rates = (per_read * (seen[_TERM_BLOCKS] + weights / 2)).sum(axis=2) + (factors == 0)  # Half a read unbiases a log.
    # How one read of a block and diagonal moves the strength: in units of its expectation, and of its noise.
    share, pull = (_by_block(per_read * each[..., None]) for each in (factors, factors / np.sqrt(rates)))
    counting, absorbed = (pull**2 * usual).sum(axis=(0, 2)), np.zeros(len(edges))
    _absorb(expected, library.coverage, share, flanks, np.zeros((2, 2 * window)), absorbed)
    unknown = np.where(factors[_ACROSS] == 0, np.nan, 0)
    variance = np.maximum(counting - _BIAS_SHARE * absorbed, counting / 2)
    return _in_log2((factors * np.log(rates)).sum(axis=0) + unknown, variance + unknown)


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
    """The log of mean observed over expected, with its counting variance. Diagonal d weighs `cells` over sqrt(d)."""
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
def _sum_flanks(observed: np.ndarray, expected: np.ndarray, flanks: np.ndarray, sums: np.ndarray) -> None:
    """The number of cells, observed and expected reads, each by block (left, across, right), edge and diagonal."""
    for k in range(len(flanks)):
        start, edge, end = flanks[k, 0], flanks[k, 1], flanks[k, 2]
        reach = min(max(edge - start, end - edge), sums.shape[3])
        for i in range(start, end):
            for d in range(1, min(end - i, reach)):
                block = int(i >= edge) + int(i + d >= edge)
                sums[0, block, k, d] += expected[i, d] > 0
                sums[1, block, k, d] += observed[i, d]
                sums[2, block, k, d] += expected[i, d]


def _terms(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strength is a sum of five log rates: these are their weights of diagonals, and their factors, for each edge.

    The first three compare both flanks with the contacts across, at the same distances. The longer flank then counts
    for more, so an error in either flank's bin biases would pass for strength; the last two terms, left against right
    at the distances that both have, even that out. Only numbers of cells enter, so all maps estimate one quantity.
    """
    left, across, right = cells
    d, within = np.arange(cells.shape[2]).clip(1), left + right
    matched = ratio(across, within + across) * np.where(d > 1, 1 / np.sqrt(d), _FIRST_DIAGONAL_WEIGHT)
    both = ratio(left * right, within) / d
    weights = np.array([matched * left, matched * within, matched * right, both, both])
    totals = weights.sum(axis=2)
    factors = ratio(totals, totals[_ACROSS])
    lean = (0.5 - factors[_LEFT]) * (factors[3] > 0)
    factors[_ACROSS], factors[3], factors[4] = -factors[_ACROSS], lean, -lean
    return ratio(weights, totals[..., None]), factors


def _by_block(terms: np.ndarray) -> np.ndarray:
    return np.array([terms[_LEFT] + terms[3], terms[_ACROSS], terms[_RIGHT] + terms[4]])


@kernel
def _absorb(
    expected: np.ndarray,
    coverage: np.ndarray,
    share: np.ndarray,
    flanks: np.ndarray,
    room: np.ndarray,
    absorbed: np.ndarray,
) -> None:
    """The variance that the bin biases took up, as they were fitted to the same reads.

    `room` holds each bin's leverage, from all its cells and from those that the biases were not fitted to.
    """
    for k in range(len(flanks)):
        start, edge, end = flanks[k, 0], flanks[k, 1], flanks[k, 2]
        for i in range(start, end):
            own, unfitted = room[0, i - start], room[1, i - start]
            room[0, i - start] = room[1, i - start] = 0
            for d in range(1, min(end - i, share.shape[2])):
                part = expected[i, d] * share[int(i >= edge) + int(i + d >= edge), k, d]
                own += part
                room[0, i + d - start] += part
                if d < FIRST_DIAGONAL:
                    unfitted += part
                    room[1, i + d - start] += part
            absorbed[k] += own * (own - 2 * unfitted) / (coverage[i] + 1e-30)
