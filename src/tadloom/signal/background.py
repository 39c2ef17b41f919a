"""The no-domain model of a band: expected count = bias of one bin x bias of the other x decay with distance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tadloom.band import Band
from tadloom.compiled import kernel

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

    @property
    def measurable(self) -> np.ndarray:
        return self.bias > 0

    @property
    def coverage(self) -> np.ndarray:
        """Per bin: its contacts with the measurable bins, from `FIRST_DIAGONAL` on."""
        return _margins(self.band.counts, self.measurable)[0]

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
        decay = self.decay[:width].astype(np.float32)
        expected = _products(self.bias[start:].astype(np.float32), decay, stop - start)
        if self.band.missing is not None:
            expected[self.band.missing[start:stop, :width]] = 0
        return self.band.counts[start:stop, :width] * (expected > 0), expected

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
    coverage, _ = _margins(band.counts, np.ones(band.n_bins, dtype=bool))
    if coverage.any():
        coverage, _ = _margins(band.counts, coverage >= MIN_COVERAGE * np.median(coverage[coverage > 0]))
    _, per_diagonal = _margins(band.counts, coverage > 0)
    bias = (coverage > 0).astype(np.float64)
    if not bias.any():
        return Background(band, bias, np.zeros(band.width))

    rows, diagonals = np.nonzero(np.zeros((0, 0)) if band.missing is None else band.missing)
    inside = rows + diagonals < band.n_bins
    return Background(band, *_alternate(bias, coverage, per_diagonal, rows[inside], diagonals[inside]))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, and 0 where the denominator is not positive."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator > _NOTHING)


@kernel
def _products(bias: np.ndarray, decay: np.ndarray, n_rows: int) -> np.ndarray:
    """The first rows of the band of bias x bias x decay."""
    products = np.zeros((n_rows, len(decay)), dtype=np.float32)
    for i in range(n_rows):
        own, partners, row = bias[i], bias[i : i + len(decay)], products[i]
        for d in range(len(partners)):
            row[d] = partners[d] * decay[d] * own
    return products


@kernel
def _margins(counts: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums over the cells between usable bins: per bin (from `FIRST_DIAGONAL`), and per diagonal."""
    n, width = counts.shape
    per_bin, per_diagonal, cells = np.zeros(n), np.zeros(width), np.zeros(width)
    for i in range(n):
        if usable[i]:
            # Plain loops from 0 over slices, which the compiler turns into vector instructions.
            row, partners, sums, total = counts[i], usable[i : i + width], per_bin[i : i + width], 0.0
            for d in range(len(partners)):
                cells[d] = row[d] * partners[d]
                per_diagonal[d] += cells[d]
            cells[:FIRST_DIAGONAL] = 0
            for d in range(len(partners)):
                sums[d] += cells[d]
            for d in range(len(partners)):
                total += cells[d]
            per_bin[i] += total
    return per_bin, per_diagonal


@kernel
def _alternate(
    bias: np.ndarray, coverage: np.ndarray, per_diagonal: np.ndarray, rows: np.ndarray, diagonals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Refine `bias` in place, and the decay, to give these margins. `rows` and `diagonals` list the missing cells."""
    decay = np.zeros(len(per_diagonal))
    for iteration in range(ITERATIONS + 1):
        if iteration % 4 == 0:
            for d, pairs in enumerate(_pair_sums(bias, len(decay), rows, diagonals)):
                decay[d] = per_diagonal[d] / pairs if pairs > _NOTHING else 0.0
        if iteration == ITERATIONS:
            break
        total, measurable = 0.0, 0
        for i, partners in enumerate(_partner_sums(bias, decay, rows, diagonals)):
            # The geometric mean of the old and the new value: updating all bins at once would oscillate without it.
            bias[i] = np.sqrt(bias[i] * (coverage[i] / partners)) if partners > _NOTHING else 0.0
            total, measurable = total + bias[i], measurable + (bias[i] > 0)
        for i in range(len(bias)):
            bias[i] /= total / measurable
    return bias, decay


@kernel
def _pair_sums(bias: np.ndarray, width: int, rows: np.ndarray, diagonals: np.ndarray) -> np.ndarray:
    """Per diagonal, the sum of products of biases, without the missing cells."""
    sums = np.zeros(width)
    for i in range(len(bias)):
        own, partners = bias[i], bias[i : i + width]
        for d in range(len(partners)):
            sums[d] += own * partners[d]
    for k in range(len(rows)):
        sums[diagonals[k]] -= bias[rows[k]] * bias[rows[k] + diagonals[k]]
    return sums


@kernel
def _partner_sums(bias: np.ndarray, decay: np.ndarray, rows: np.ndarray, diagonals: np.ndarray) -> np.ndarray:
    """Per bin, the sum of its partners' bias x decay, without the missing cells."""
    reach = min(len(decay), len(bias)) - 1
    both_ways, sums = np.zeros(2 * reach + 1), np.zeros(len(bias))
    for d in range(FIRST_DIAGONAL, reach + 1):
        both_ways[reach - d] = both_ways[reach + d] = decay[d]
    for i in range(len(bias)):
        own, partners, weights = bias[i], sums[max(i - reach, 0) : i + reach + 1], both_ways[max(reach - i, 0) :]
        for j in range(len(partners)):
            partners[j] += own * weights[j]
    for k in range(len(rows)):
        d = diagonals[k]
        if d >= FIRST_DIAGONAL:
            sums[rows[k]] -= bias[rows[k] + d] * decay[d]
            sums[rows[k] + d] -= bias[rows[k]] * decay[d]
    return sums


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


@kernel
def _row_ends(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its last filled diagonal, and the number of filled cells beyond half of that."""
    last, filled = np.zeros(len(counts), dtype=np.int64), np.zeros(len(counts), dtype=np.int64)
    for i in range(len(counts)):
        end = counts.shape[1] - 1
        while end > 0 and counts[i, end] == 0:
            end -= 1
        last[i] = end
        filled[i] = np.count_nonzero(counts[i, end // 2 + 1 : end + 1])
    return last, filled
