"""Loops: dots that rise above the stripes and the domain that lead to them.

Two searches share one test. The corner of a span that the caller finds likely needs only a faint dot, in a map that
has such dots at all. Any other cell needs a dot that stands out among all cells.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from tadloom.band import Band
from tadloom.compiled import kernel
from tadloom.domains import Calls, domain_ids
from tadloom.fdr import qvalues
from tadloom.genome import format_size
from tadloom.intervals import PAIR, expand_ranges
from tadloom.parallel import Columns
from tadloom.runs.record import Record
from tadloom.signal.background import FIRST_DIAGONAL, Background
from tadloom.signal.strength import Measured

log = logging.getLogger(__name__)

FDR = 0.05
COARSEST, SHALLOWEST = 50_000, 50
"""In larger bins a dot cannot be told from a domain's corner, and at a lower depth not from noise."""
WIDEST_STEP, LONGEST = 25_000, 2_000_000
"""Fine maps are read in steps of 2, 4 and more bins, up to the first. Loops are sought up to the second."""
FEWEST_STEPS = 24
"""A loop that is read in steps is at least so many of them long."""
SHORTEST, ARM = 5, (2, 3, 4)
"""In steps: the shortest loop, and how far from a dot the contact that it must exceed is read."""
ROUGHNESS, ROUGHNESS_ANYWHERE = 0.1, 0.16
"""However deep a map is, a corner without a dot differs from its surroundings by about the first share. Among all
cells the tails are longer."""
WELL_COVERED = 0.5
"""Away from corners, a dot's bins need this share of the mean coverage: repeats give bright cells in poorer ones."""
TYPICAL, SPREAD, DEGREES = 0.25, 0.15, 8
"""The mean rise of a dot at a corner and its standard deviation, and the degrees of freedom of Student's t."""
SELECTED = 0.3
"""The standard errors that a cell gains by being the best of the four at a corner."""
EVIDENCE, FAINTEST = 3, 0.1
"""Corners count only if their dots together have this log likelihood ratio, and each at most this p-value."""
_CELLS_AT_ONCE = 2**17


def why_no_loops(resolution: int, depth: float) -> str | None:
    if resolution > COARSEST:
        return f"bins of {format_size(resolution)} are too coarse; they need {format_size(COARSEST)} or less"
    return "the map is too shallow" if depth < SHALLOWEST else None


def note_no_loops(cause: str, record: Record) -> None:
    record.facts["without_loops"] = cause
    log.info("No loops, as %s.", cause)


def steps_of(cells: np.ndarray, resolution: int) -> np.ndarray:
    """The step in which each pair of bins is read: a power of 2, and small beside their distance."""
    return 2 ** np.log2(
        np.minimum((cells[:, 1] - cells[:, 0]) / FEWEST_STEPS, WIDEST_STEP / resolution).clip(1)
    ).astype(np.int64)


def _widest(resolution: int) -> int:
    return 2 ** int(np.log2(max(WIDEST_STEP / resolution, 1)))


def loop_width(resolution: int) -> int:
    """The diagonals that hold the longest loop with its surroundings."""
    return LONGEST // resolution + 12 * _widest(resolution)


class Dots(NamedTuple):
    cells: np.ndarray
    """Rows of two bins."""
    rise: np.ndarray
    """About the natural log of the contact over what its surroundings predict; its noise is nearly normal."""
    variance: np.ndarray
    arms: np.ndarray
    """Observed over expected contact on the row and the column that lead to the cell."""
    enrichment: np.ndarray
    """The cell's, over that of its arms."""

    def z(self, roughness: float) -> np.ndarray:
        return self.rise / np.sqrt(self.variance + roughness**2)

    def at(self, rows: np.ndarray) -> "Dots":
        return Dots(*(each[rows] for each in self))


@dataclass(frozen=True, eq=False)
class _Image:
    """Observed and expected reads of some rows of a band, smoothed for one step.

    The rows are padded and laid end to end, so a neighbour in the matrix is always the same number of places away.
    """

    rows: range
    width: int
    margin: int
    resolution: int
    step: int
    grid: int
    """Only every so many rows and diagonals are kept; `width` counts those."""
    sharp: np.ndarray
    """As smoothed for half the step."""
    smooth: np.ndarray

    def holds(self, cells: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero((cells[:, 0] >= self.rows.start) & (cells[:, 0] < self.rows.stop))
        return rows[steps_of(cells[rows], self.resolution) == self.step]

    def _places(self, cells: np.ndarray) -> np.ndarray:
        rows, columns = (cells.T - self.rows.start + self.margin + self.grid // 2) // self.grid
        return rows * self.width + columns - rows

    def _sum(self, values: np.ndarray, at: np.ndarray, down: tuple[int, ...], left: tuple[int, ...]) -> np.ndarray:
        offsets = self.step // self.grid * np.subtract.outer(np.multiply(down, self.width - 1), left).ravel()
        return values.take(at + offsets[:, None], axis=1).sum(axis=1)

    def enrichment(self, cells: np.ndarray) -> Measured:
        core = self.smooth[:, (at := self._places(cells))]
        row, column = self._sum(self.smooth, at, (0,), ARM), self._sum(self.smooth, at, ARM, (0,))
        value = np.log2(_rate(core) / np.sqrt(_rate(row) * _rate(column)))
        variance = 1 / (core[0] + 0.5) + (1 / (row[0] + 0.5) + 1 / (column[0] + 0.5)) / 2
        unknown = np.where(np.minimum(self.sharp[1, at], np.minimum(row[1], column[1])) > 0, 0, np.nan)
        return Measured(value + unknown, variance / np.log(2) ** 2 + unknown)

    def tested(self, cells: np.ndarray) -> Dots:
        """A dot exceeds its arms and its ring, as a domain's corner does not. Nor is it just two stripes that cross."""
        core = self.smooth[:, (at := self._places(cells))]
        row, column = self._sum(self.smooth, at, (0,), ARM), self._sum(self.smooth, at, ARM, (0,))
        arms = np.sqrt(_rate(row) * _rate(column))
        ring = _rate(self._sum(self.smooth, at, (-3, 0, 3), (-3, 0, 3)) - core)
        rise, variance = _rise(core, np.maximum(arms, ring), (row[0] + column[0]) / 2)
        near = ARM[:2]
        row, column = self._sum(self.sharp, at, (0,), near), self._sum(self.sharp, at, near, (0,))
        crossing = _rate(row) * _rate(column) / _rate(self._sum(self.sharp, at, near, near))
        beyond, noise = _rise(self.sharp[:, at], np.maximum(crossing, ring), (row[0] + column[0]) / 4)
        rise = np.where(self.sharp[1, at] > 0, np.minimum(rise, beyond + np.sqrt(noise)), -1)
        return Dots(cells, rise, variance, arms, _rate(core) / arms)

    def bright(self) -> np.ndarray:
        """The cells that are far enough above their ring to be worth a test, wherever they are."""
        smooth, width, step = self.smooth, self.width, self.step // self.grid
        if self.step < _widest(self.resolution):  # Longer loops are left to the next step.
            near = smooth.reshape(2, -1, width)[..., : (2 * FEWEST_STEPS + 6) * step]
            smooth, width = np.pad(near, [(0, 0), (0, 0), (0, 6)]).reshape(2, -1), near.shape[2] + 6
        _mark_bright(smooth, _smoothed(smooth, 3 * step, width, 1), bright := np.empty(smooth.shape[1], dtype=bool))
        rows, distances = np.divmod(np.flatnonzero(bright), width)
        cells = np.column_stack([rows, rows + distances]) * self.grid + self.rows.start - self.margin
        return cells[self.holds(cells)]


def _rate(sums: np.ndarray) -> np.ndarray:
    return (sums[0] + 0.5) / (sums[1] + 0.5)


def _rise(core: np.ndarray, rate: np.ndarray, reads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of observed over expected times a rate that rests on so many reads, by Anscombe's root; and its variance."""
    usual = core[1] * rate + 0.375
    return 2 * (np.sqrt((core[0] + 0.375) / usual) - 1), 1 / usual + 1 / (reads + 1)


def _smoothed(values: np.ndarray, step: int, width: int, middle: int) -> np.ndarray:
    """Each cell times `middle`, plus those a step to either side: along the rows, and then along the columns."""
    along_rows, sums = np.empty_like(values[0]), np.empty_like(values)
    for plane, smooth in zip(values, sums, strict=True):
        _add_neighbours(plane, step, np.float32(middle), along_rows)
        _add_neighbours(along_rows, step * (width - 1), np.float32(middle), smooth)
    return sums


@kernel
def _add_neighbours(values: np.ndarray, offset: int, middle: np.float32, sums: np.ndarray) -> None:
    """The places that lack a neighbour lie in the margin, and keep their values."""
    inner, own, after = sums[offset:-offset], values[offset:], values[2 * offset :]
    for k in range(len(inner)):
        inner[k] = own[k] * middle + values[k] + after[k]
    for k in range(offset):
        sums[k], sums[-1 - k] = values[k], values[-1 - k]


@kernel
def _mark_bright(cells: np.ndarray, with_ring: np.ndarray, bright: np.ndarray) -> None:
    for k in range(len(bright)):
        usual = cells[1, k] * (with_ring[0, k] - cells[0, k] + 0.5) / (with_ring[1, k] - cells[1, k] + 0.5)
        excess = cells[0, k] - usual
        bright[k] = (excess > usual / 2 + 4) & (excess * excess > 16 * usual)


def _images(background: Background, unit: float) -> Iterator[_Image]:
    """Along the band, for every step. A smoothed value is scaled to the number of reads that has as much noise."""
    band, widest = background.band, _widest(background.band.resolution)
    margin, kept = 6 * widest, min(loop_width(band.resolution), band.width)
    width = kept + 2 * margin + -kept % widest
    for start in range(0, band.n_bins, length := max(_CELLS_AT_ONCE // width // margin, 8) * margin):
        rows = range(start, min(start + length, band.n_bins))
        first, last = max(start - margin, 0), min(rows.stop + margin, band.n_bins)
        cells = np.zeros((2, len(rows) + 2 * margin, width), dtype=np.float32)
        for padded, values in zip(cells, background.cells(first, last, kept), strict=True):
            padded[first - start + margin : last - start + margin, FIRST_DIAGONAL:kept] = values[:, FIRST_DIAGONAL:]
        sharp, gain = cells.reshape(2, -1) / np.float32(unit), 1.0
        for step in (2**power for power in range(widest.bit_length())):
            if (grid := max(step // 4, 1)) > 1:  # The values are smooth enough by now to keep every second one.
                sharp = sharp.reshape(2, -1, 2 * width // grid)[:, ::2, ::2].reshape(2, -1)
            weights = np.bartlett(4 * step + 1)
            reads = float(weights.sum() ** 2 / (weights @ weights)) ** 2
            smooth = _smoothed(sharp, step // grid, width // grid, 2)
            smooth *= np.float32(reads / gain / 16)
            yield _Image(rows, width // grid, margin, band.resolution, step, grid, sharp, smooth)
            sharp, gain = smooth, reads


class Candidates(NamedTuple):
    spans: np.ndarray
    features: np.ndarray
    """For each span, what `Calls.loop_prior` weighs."""
    corners: Dots
    """The best of the four cells at each span's corner."""
    anywhere: Dots
    tests: int
    """The number of cells among which those were sought."""


def candidates(background: Background, unit: float, calls: Calls) -> Candidates:
    resolution = background.band.resolution
    longest = min(LONGEST // resolution, int(np.flatnonzero(background.decay).max(initial=0)))

    def in_reach(cells: np.ndarray) -> np.ndarray:
        return (cells[:, 1] - cells[:, 0] >= SHORTEST) & (cells[:, 1] - cells[:, 0] <= longest)

    spans, log_odds = (each[in_reach(calls.likely_spans)] for each in (calls.likely_spans, calls.likely_log_odds))
    steps = steps_of(spans, resolution)[:, None, None]
    cells = (spans[:, None] + steps // 2 - steps * np.array(list(np.ndindex(2, 2)))).reshape(-1, 2)
    around, anywhere = Dots(cells, -np.ones(len(cells)), *np.ones((3, len(cells)))), []
    for image in _images(background, unit):
        rows, bright = image.holds(cells), image.bright()
        for all_values, values in zip(around, image.tested(cells[rows]), strict=True):
            all_values[rows] = values
        covered = (background.bias.take(bright, mode="clip") >= WELL_COVERED).all(axis=1)
        anywhere.append(image.tested(bright[in_reach(bright) & covered]))
    best = around.at(around.z(ROUGHNESS).reshape(-1, 4).argmax(axis=1) + np.arange(0, len(cells), 4))
    features = np.column_stack(
        [log_odds.clip(-5, 6) @ [[1, 0], [1, 0], [0, 1]], np.log(np.diff(spans)), np.log(best.arms)]
    )
    tests = int(background.measurable.sum()) * longest
    return Candidates(spans, features, best, Dots(*map(np.concatenate, zip(*anywhere, strict=True))), tests)


def log_ratios(corners: Dots) -> np.ndarray:
    """How much likelier each corner's best cell is with a dot than without."""
    rise, noise = corners.rise - SELECTED * np.sqrt(corners.variance), corners.variance + ROUGHNESS**2

    def log_density(deviation: np.ndarray, variance: np.ndarray) -> np.ndarray:
        return -(np.log(variance) + (DEGREES + 1) * np.log1p(deviation**2 / variance / DEGREES)) / 2

    return log_density(rise - TYPICAL, noise + SPREAD**2) - log_density(rise, noise)


def probabilities(prior: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """That each span is a loop. How many are is fitted to the map, as a constant that is added to the log odds."""
    shifts = np.linspace(-5, 9, 57) - prior.max(initial=-20)
    gains = np.log1p(special.expit(prior + shifts[:, None]) * np.expm1(ratios)).sum(axis=1)
    return special.expit(prior + shifts[gains.argmax()] + ratios) * (gains.max() > EVIDENCE)


class Loops(NamedTuple):
    cells: np.ndarray
    """Each dot's two bins."""
    anchors: np.ndarray
    """Sorted rows of each anchor's start and end, as edges. An anchor on a boundary has a bin on either side."""
    score: np.ndarray
    enrichment: np.ndarray
    pvalue: np.ndarray
    qvalue: np.ndarray

    @classmethod
    def none(cls) -> "Loops":
        return cls(np.zeros((0, 2), dtype=np.int64), np.zeros((0, 4), dtype=np.int64), *np.zeros((4, 0)))


def find_loops(background: Background, unit: float, calls: Calls) -> Loops:
    """`unit` is the value of one read. The false discovery rate holds for each band, and so for all together."""
    spans, features, corners, anywhere, tests = candidates(background, unit, calls)
    resolution, pvalue = background.band.resolution, special.ndtr(-corners.z(ROUGHNESS))
    score = probabilities(features @ calls.loop_prior, log_ratios(corners)) * (pvalue <= FAINTEST)
    order = np.argsort(-score, kind="stable")
    qvalue = np.cumsum(1 - score[order]) / np.arange(1, len(order) + 1)
    anchors = (spans[order].repeat(2, axis=1) + np.array([-1, 1, -1, 1])).clip(0, background.band.n_bins)
    at_corners = Loops(corners.cells[order], anchors, score[order], corners.enrichment[order], pvalue[order], qvalue)

    z = anywhere.z(ROUGHNESS_ANYWHERE)
    # No other cell can reach the false discovery rate, and sorting out neighbours is slow.
    hopeful = np.count_nonzero(special.ndtr(-z) * tests <= FDR * len(z))
    anywhere = anywhere.at(np.argsort(-z, kind="stable")[:hopeful])
    anywhere = anywhere.at(are_apart(anywhere.cells, resolution))
    qvalue = qvalues(pvalue := special.ndtr(-anywhere.z(ROUGHNESS_ANYWHERE).astype(float)), tests)
    anchors = anywhere.cells.repeat(2, axis=1) + np.array([0, 1, 0, 1])
    elsewhere = Loops(anywhere.cells, anchors, 1 - qvalue, anywhere.enrichment, pvalue, qvalue)

    both = Loops(*map(np.concatenate, zip(at_corners, elsewhere, strict=True)))
    kept = np.flatnonzero((both.qvalue <= FDR) & (both.score > 0))
    kept = kept[are_apart(both.cells[kept], resolution)]
    kept = kept[np.lexsort(both.anchors[kept].T[[2, 0]])]
    return Loops(*(each[kept] for each in both))


def loop_columns(band: Band, loops: Loops, domains: np.ndarray) -> Columns:
    """The table of one region's loops. `domains` are rows of start and end."""
    chrom, positions = np.full(len(loops.cells), band.region.chrom, dtype=object), band.positions(loops.anchors).T
    ids = np.append(domain_ids(band.region.chrom, *band.positions(domains).T), np.array([None]))
    return (
        dict(zip(PAIR, [chrom, *positions[:2], chrom, *positions[2:]], strict=True))
        | {name: getattr(loops, name).astype(float) for name in ("score", "enrichment", "pvalue", "qvalue")}
        | {"domain": ids[domains_at(loops.anchors, domains, band.resolution)]}
    )


def domains_at(anchors: np.ndarray, domains: np.ndarray, resolution: int) -> np.ndarray:
    """For each loop, the row of the nearest of the sorted domains whose corner it is, within a step; or else -1."""
    middles, found = anchors.reshape(-1, 2, 2).mean(axis=2), np.full(len(anchors), -1)
    reach = steps_of(middles, resolution) + 0.5
    loop, domain = expand_ranges(*np.searchsorted(domains[:, 0], [middles[:, 0] - reach, middles[:, 0] + reach + 0.1]))
    apart = np.abs(domains[domain] - middles[loop]).max(axis=1)
    near = (order := np.argsort(-apart, kind="stable"))[apart[order] <= reach[loop[order]]]
    found[loop[near]] = domain[near]
    return found


def are_apart(cells: np.ndarray, resolution: int) -> np.ndarray:
    return same_dots(cells, resolution) == np.arange(len(cells))


def same_dots(cells: np.ndarray, resolution: int, reach: int = 1) -> np.ndarray:
    """For cells, best first: the best one within `reach` steps of each, among those that are near no better one."""
    firsts, taken = [], dict[tuple[int, int], int]()
    for place, (row, column, steps) in enumerate(np.c_[cells, reach * steps_of(cells, resolution)].tolist()):
        firsts.append(taken.get((row, column), place))
        if firsts[-1] == place:
            for cell in product(range(row - steps, row + steps + 1), range(column - steps, column + steps + 1)):
                taken.setdefault(cell, place)
    return np.array(firsts, dtype=np.int64)


def enrichments(background: Background, unit: float, cells: np.ndarray) -> Measured:
    """In log2: the contact at each dot over that on its arms, which the domain that they share leaves alone."""
    measured = np.full((2, len(cells)), np.nan)
    for image in _images(background, unit) if len(cells) else ():
        rows = image.holds(cells)
        measured[:, rows] = image.enrichment(cells[rows])
    return Measured(*measured)
