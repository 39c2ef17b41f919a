"""The no-domain model of a band: expected count = bias of one bin x bias of the other x decay with distance."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tadloom.band import Band, partners
from tadloom.compiled import kernel
from tadloom.signal.normalization import band_product

FIRST_DIAGONAL = 2
"""Biases are fitted from this diagonal outward: the two inner ones are full of ligation artefacts."""
MIN_COVERAGE = 0.1
"""A bin with less than this share of the median coverage is not measurable."""
STEEPEST_DECAY = 4
"""A clean first diagonal has at most this many times the contact of the second. A polymer gives about 2.5."""
ITERATIONS = 40
_NOTHING = 1e-30


@dataclass(frozen=True, eq=False)
class Background:
    """A band with its fitted expectation. Cells of unmeasurable bins, and missing cells, are 0 in both."""

    band: Band
    bias: np.ndarray
    """Per bin: averages 1 over the measurable bins, and is 0 for the others."""
    decay: np.ndarray
    """Per diagonal: the expected count between two bins of bias 1."""
    dispersions: dict[tuple, tuple[float, float, int]] = field(default_factory=dict, init=False, repr=False)
    """What `noise.dispersion` has summed so far, as several stages ask for the same."""

    @property
    def measurable(self) -> np.ndarray:
        return self.bias > 0

    @property
    def coverage(self) -> np.ndarray:
        """Per bin: its contacts with the measurable bins, from `FIRST_DIAGONAL` on."""
        return _coverage(self.band, self.measurable)

    @property
    def has_clean_first_diagonal(self) -> bool:
        """False where neighbouring bins share far more reads than a polymer gives: uncut and religated fragments."""
        return bool(self.decay[1] <= STEEPEST_DECAY * self.decay[2])

    @property
    def nearest(self) -> int:
        """The first diagonal that is complete: contact peaks there. It is 1 unless short contacts were filtered out."""
        return 1 + int(self.decay[1:12].argmax())

    def without_first_diagonal(self) -> "Background":
        return replace(self, decay=np.where(np.arange(len(self.decay)) == 1, 0, self.decay))

    def cells(self, start: int, stop: int, width: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected values of the band's rows `start` to `stop - 1`, on its first `width` diagonals."""
        decay, band = self.decay[:width].astype(np.float32), self.band
        bias = self.bias[start : stop + len(decay)].astype(np.float32)
        observed, expected = (np.zeros((stop - start, len(decay)), dtype=np.float32) for _ in range(2))
        _fill_cells(np.ascontiguousarray(band.counts[start:stop]), bias, decay, observed, expected)
        if band.missing is not None:
            expected[band.missing[start:stop, :width]] = 0
        return observed, expected

    @cached_property
    def _all_cells(self) -> tuple[np.ndarray, np.ndarray]:
        return self.cells(0, self.band.n_bins)

    @property
    def observed(self) -> np.ndarray:
        return self._all_cells[0]

    @property
    def expected(self) -> np.ndarray:
        return self._all_cells[1]


def fit_background(band: Band) -> Background:
    """Fit biases and decay by Poisson maximum likelihood."""
    coverage = _coverage(band, np.ones(band.n_bins))
    if not coverage.any():
        return Background(band, coverage, np.zeros(band.width))
    coverage = _coverage(band, coverage >= MIN_COVERAGE * np.median(coverage[coverage > 0]))
    bias = (coverage > 0).astype(np.float64)
    if not bias.any():
        return Background(band, bias, np.zeros(band.width))
    _sum_diagonals(band.counts, bias, per_diagonal := np.zeros(band.width))
    sums, measurable = _BiasSums(band), bias.sum()
    for iteration in range(ITERATIONS):
        if iteration % 4 == 0:
            fitted = ratio(per_diagonal, sums.per_diagonal(bias)) * (np.arange(band.width) >= FIRST_DIAGONAL)
        # The geometric mean of the old and the new value: updating all bins at once would oscillate without it.
        bias = np.sqrt(bias * coverage / np.maximum(sums.per_bin(bias, fitted), _NOTHING))
        bias *= measurable / bias.sum()
    return Background(band, bias, ratio(per_diagonal, sums.per_diagonal(bias)))


def _coverage(band: Band, usable: np.ndarray) -> np.ndarray:
    return usable * band_product(band.counts, usable, FIRST_DIAGONAL)


@kernel
def _sum_diagonals(counts: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(counts)):
        own, others, row = weights[i], weights[i : i + len(sums)], counts[i]
        for d in range(len(others)):
            sums[d] += row[d] * others[d] * own


@kernel
def _fill_cells(
    counts: np.ndarray, bias: np.ndarray, decay: np.ndarray, observed: np.ndarray, expected: np.ndarray
) -> None:
    for i in range(len(counts)):
        own, others, row, seen, usual = bias[i], bias[i : i + len(decay)], counts[i], observed[i], expected[i]
        for d in range(len(others)):
            usual[d] = others[d] * decay[d] * own
            seen[d] = row[d] if usual[d] > 0 else 0


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, and 0 where the denominator is not positive."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator > _NOTHING)


class _BiasSums:
    """Sums of the model over a band's cells: convolutions along the chromosome, less the missing cells."""

    def __init__(self, band: Band) -> None:
        self.n_bins, self.width = band.counts.shape
        rows, distances = np.nonzero(band.missing_or_empty)
        inside = rows + distances < self.n_bins
        self.rows, self.distances, self.columns = rows[inside], distances[inside], (rows + distances)[inside]

    def per_diagonal(self, bias: np.ndarray) -> np.ndarray:
        """Of bias x bias."""
        sums = np.zeros(self.width)
        sums[: self.n_bins] = _convolved(bias, bias[::-1])[self.n_bins - 1 :][: self.width]
        return sums - np.bincount(self.distances, bias[self.rows] * bias[self.columns], self.width)

    def per_bin(self, bias: np.ndarray, decay: np.ndarray) -> np.ndarray:
        """Of the partner's bias x decay. The decay is 0 on the diagonals that do not count."""
        near = decay[: self.n_bins]
        sums = _convolved(bias, np.concatenate([near[:0:-1], near]))[len(near) - 1 :][: self.n_bins]
        for own, other in ((self.rows, self.columns), (self.columns, self.rows)) if len(self.rows) else ():
            sums -= np.bincount(own, bias[other] * decay[self.distances], self.n_bins)
        return sums


def _convolved(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """By Fourier transform where that is quicker, as in scipy.signal, which is slow to import."""
    if (size := len(one) + len(other) - 1) < 1000:
        return np.convolve(one, other)
    length = min(factor << (size // factor).bit_length() for factor in (1, 3, 5))
    return np.fft.irfft(np.fft.rfft(one, length) * np.fft.rfft(other, length), length)[:size]


def runs(flags: np.ndarray) -> np.ndarray:
    """Start and end of each run of true values, as rows."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def segments(measurable: np.ndarray, resolution: int) -> list[tuple[int, int]]:
    """The stretches of bins between centromeres and assembly gaps. No domain leaves its stretch.

    A gap is a run of 3 unmeasurable bins; at fine resolution it takes 50 kb, and at coarse resolution 500 kb do.
    """
    gap = min(max(3 * resolution, 50_000), 500_000) / resolution
    stretches: list[tuple[int, int]] = []
    for start, end in runs(measurable).tolist():
        if stretches and start - stretches[-1][1] < gap:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


MIN_WIDTH = 100
"""Biases fitted on fewer diagonals than this would absorb the domains."""


def balanced(background: Background, width: int | None = None) -> np.ndarray:
    """A band array on the scale of the counts: NaN for missing cells, unmeasurable bins and past the last bin."""
    band = background.band.narrowed(width or background.band.width)
    bias = np.where(background.measurable, background.bias, np.nan).astype(np.float32)
    values = band.counts / partners(bias, band.width, np.nan) / bias[:, None]
    if band.missing is not None:
        values[band.missing] = np.nan
    return values


NARROWEST = 16
"""A band is never narrowed to fewer diagonals."""
DENSE = 20
"""With this many filled cells just before it, contacts would not stop at a place by chance."""


def recorded_width(band: Band) -> int:
    """The number of diagonals that the map records in full. Beyond a cut, a zero is not an observation."""
    last, filled = _row_ends(band.counts)
    return min(max(_cut(last, filled, band.width) or int(last.max()) + 1, NARROWEST), band.width)


def cut_distance(band: Band) -> int:
    """In base pairs; 0 if the contacts are not cut within the band."""
    return _cut(*_row_ends(band.counts), band.width) * band.resolution


def _cut(last: np.ndarray, filled: np.ndarray, width: int) -> int:
    """Rows of a cut map stop abruptly and at one distance, which varies a little if it was counted in fragments."""
    rows = np.flatnonzero(last)
    rows = rows[rows + 1.2 * last[rows] < rows.max(initial=0)]  # The others may stop because the locus does.
    abrupt = rows[filled[rows] >= DENSE]
    if len(abrupt) >= max(DENSE, len(rows) / 2):
        near, middle, far = np.quantile(last[abrupt], [0.1, 0.5, 0.9])
        if near > far / 2 and middle < 0.8 * width:
            return int(near) + 1
    farthest = int(last.max())
    return farthest + 1 if farthest < 0.8 * width and (last[rows] == farthest).sum() >= max(DENSE, len(rows) / 8) else 0


def _row_ends(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its last filled diagonal, and the number of filled cells beyond half of that."""
    last, filled = np.zeros((2, len(counts)), dtype=np.int64)
    _find_row_ends(counts, last, filled)
    return last, filled


@kernel
def _find_row_ends(counts: np.ndarray, last: np.ndarray, filled: np.ndarray) -> None:
    for i in range(len(counts)):
        end, number = counts.shape[1] - 1, 0
        while end > 0 and counts[i, end] == 0:
            end -= 1
        cells = counts[i, end // 2 + 1 : end + 1]
        for d in range(len(cells)):
            number += cells[d] != 0
        last[i], filled[i] = end, number
