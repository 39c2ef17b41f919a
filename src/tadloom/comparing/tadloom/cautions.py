"""Changes that are not folding: stretches that a condition has lost or gained, and breaks in its chromosome.

Each region is judged on its own, from the sums of the two conditions.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

from tadloom.band import row_sums
from tadloom.comparing.design import Contrast
from tadloom.comparing.tadloom.axis import Arrays
from tadloom.comparing.tadloom.measuring import Summed
from tadloom.signal.background import ratio, runs

CAUTIONS = (None, "breakpoint", "coverage step")
DISTANCES = (0, 2, 10, 40)
"""In bins: where the classes of distance begin. Copies change the contact in all; folding moves it between them."""
COPY = 0.33
"""The least change of coverage, in log2, that counts as one of copy number. Three copies for two give up to 0.58."""
MISSING = 2.0
"""A stretch whose coverage falls by more has no copy left."""
EVIDENCE = 0.5
"""The most that a bin counts for or against a stretch, in log2 beyond `COPY`."""
SHORTEST_BINS, SHORTEST = 5, 100_000
"""A stretch needs the full evidence of so many bins, and so many base pairs."""
FLANK = 5
"""The bins beside an edge whose contacts and coverage are read."""
STEP = 0.2
"""Copy number changes abruptly: coverage differs by at least this between the flanks of a stretch's ends."""
WAVE_BINS, WAVE, WAVES = 20, 1_000_000, 2.5
"""Protocols and cell types differ in coverage by waves, which follow GC content and compartments. So a stretch must
also exceed `WAVES` standard deviations of the difference between places a wave apart."""
FALL_DISTANCES = (2, 5, 15, 40, 100)
"""In bins: the limits of the ranges in which the fall in contact across an edge is read. A break shows in the first."""
SEVERED, HALVED, LOWERED = 1.8, (0.7, 1.3), 0.6
"""Falls in log2. Every copy is broken if the nearest contacts fall by the first. One of two is if they fall within the
second at every distance, or by the last where the bins on both sides have new neighbours."""
BLOCK = 3
"""New neighbours are sought for blocks of so many bins."""
JOINED, ENRICHED = 0.25, 2.5
"""A new neighbour adds this share of the contact of adjacent blocks, and has so many times its expected contact."""
ERRORS = 2
"""A fall or an excess must be so many standard errors of counting."""


def cautions(sums: Sequence[Summed], contrasts: Sequence[Contrast], edges: np.ndarray) -> Arrays:
    """The arrays of `Features` that hold the stretches and the cautions."""
    marks, found = np.zeros((len(edges), len(contrasts)), dtype=np.int8), []
    coverage = [_coverage(each) for each in sums]
    for place, contrast in enumerate(contrasts):
        pair = [sums[side] for side in contrast.pair]
        classes = _coverage_changes(np.array([coverage[side] for side in contrast.pair]), pair)
        # A tandem copy also lengthens the distances across it, so the far classes need show only half of a change.
        shown = classes * np.where(np.arange(len(classes)) < 2, 1, 2)[:, None]
        agreed = np.maximum(shown.min(axis=0), 0) + np.minimum(shown.max(axis=0), 0)
        flanks = _flanks(agreed)
        broken = _Break(pair[0], pair[1], flanks).at(edges) | _Break(pair[1], pair[0], -flanks).at(edges)
        stretches = list(_stretches(agreed, classes.mean(axis=0), pair[0].background.band.resolution))
        ends = np.array([each[:2] for each in stretches]).ravel()
        on_step = (np.abs(edges[:, None] - ends) <= 2).any(axis=1)
        marks[:, place] = np.maximum(broken, 2 * on_step)
        found += [(*each, place) for each in stretches]
    table = np.array(found).reshape(-1, 4)
    return {
        "cautions": marks,
        "stretches": table[:, :2].astype(np.int64),
        "stretch_changes": table[:, 2],
        "stretch_contrasts": table[:, 3].astype(np.int64),
    }


def _coverage(summed: Summed) -> np.ndarray:
    """Classes of distance x bins: the reads of each bin, on both its sides."""
    counts = summed.background.band.counts
    classes = zip(DISTANCES, [*DISTANCES[1:], counts.shape[1]], strict=True)
    return np.array([row_sums(counts[:, :far], near) for near, far in classes]) / summed.library.unit


def _coverage_changes(coverage: np.ndarray, pair: Sequence[Summed]) -> np.ndarray:
    """Classes of distance x bins, in log2 and less the region's median. NaN where both maps are empty."""
    both = pair[0].background.measurable & pair[1].background.measurable
    typical = np.median(coverage[:, :, both], axis=2, keepdims=True) if both.any() else coverage[:, :, :1] * 0
    if not (held := (typical > 0).all(axis=(0, 2))).any():
        return np.full((1, len(both)), np.nan)
    relative = coverage[:, held] / typical[:, held]
    # A few reads are added, so that the ratio of poorly covered bins stays near 0.
    classes = np.diff(np.log2(relative + 0.02 + 3 / typical[:, held].min(axis=0)), axis=0)[0]
    classes -= np.median(classes[:, both], axis=1, keepdims=True)
    return np.where(relative.mean(axis=1).max(axis=0) < 0.2, np.nan, classes)


def _flanks(change: np.ndarray) -> np.ndarray:
    """Per edge: the median of the flank before it, and of that after it."""
    levels = ndimage.median_filter(np.pad(np.nan_to_num(change), FLANK, "edge"), FLANK)[FLANK // 2 : -(FLANK // 2)]
    return np.array([levels[:-FLANK], levels[FLANK:]])


def _stretches(change: np.ndarray, mean: np.ndarray, resolution: int) -> Iterator[tuple[int, int, float]]:
    """Start, end and median of the runs of the `change` that all classes of distance show. `mean` is their mean."""
    price = EVIDENCE * max(SHORTEST_BINS, SHORTEST / resolution) - 1e-9
    if np.nansum((np.abs(change) - COPY).clip(0, EVIDENCE)) < price:
        return
    levels = ndimage.median_filter(mean[~np.isnan(mean)], FLANK)
    apart = max(min(max(WAVE_BINS, WAVE // resolution), len(levels) // 10), 1)
    # The deviation is a robust one. Copy number alone leaves most differences at 0, even in a tumour.
    least = max(COPY, WAVES * 1.48 * np.median(np.abs(levels[apart:] - levels[:-apart])))
    steps, beside_gap = np.diff(_flanks(change), axis=0)[0], np.pad(np.isnan(change), 1, constant_values=True)
    for sign in (-1, 1):
        evidence = np.nan_to_num(sign * change - least, nan=-1e-6).clip(-EVIDENCE, EVIDENCE)
        for start, end in runs(best_runs(evidence, price)).tolist():
            ends = (slice(max(start - 2, 0), start + 3), sign), (slice(end - 2, end + 3), -sign)
            if all(beside_gap[near].any() or (way * steps[near] > STEP).any() for near, way in ends):
                yield start, end, float(np.nanmedian(change[start:end]))


def best_runs(evidence: np.ndarray, price: float) -> np.ndarray:
    """Mark the runs of bins with the most evidence in all, if each run costs `price`."""
    choices, outside, inside = [], 0.0, -np.inf
    for value in evidence.tolist():
        choices.append((outside - price < inside, inside > outside))
        outside, inside = max(outside, inside), max(inside, outside - price) + value
    marks = [inside > outside]
    for continued, closed in choices[:0:-1]:
        marks.append(continued if marks[-1] else closed)
    return np.array(marks[::-1])


class _Break:
    """One condition's counts, and what the other, intact one leads us to expect of them.

    A boundary lowers the contact across it somewhat, most at the size of domains. A break parts even the nearest
    bins, and gives them new neighbours.
    """

    def __init__(self, intact: Summed, broken: Summed, flanks: np.ndarray) -> None:
        self.intact, self.seen = intact.background.band.counts, broken.background.band.counts
        self.units = intact.library.unit, broken.library.unit
        self.usable, (self.n_bins, self.width) = (
            intact.background.measurable & broken.background.measurable,
            self.seen.shape,
        )
        self.decay = broken.background.decay / self.units[1]
        self.scale = ratio(self.decay, intact.background.decay / self.units[0])
        self.poorer, self.richer = flanks.min(axis=0), flanks.max(axis=0)
        """Per edge: log2 of the coverage of its poorer and its richer flank, relative to the intact condition."""

    def _cells(self, rows: np.ndarray, d: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reads of the broken and of the intact condition."""
        return self.seen[rows, d] * used / self.units[1], self.intact[rows, d] * used / self.units[0]

    def at(self, edges: np.ndarray) -> np.ndarray:
        """Mark the edges within a bin of a break."""
        around = (edges[:, None] + np.arange(-1, 2)).clip(0, self.n_bins)
        nearest, *farther = (range(near, min(far, self.width)) for near, far in pairwise(FALL_DISTANCES))
        fall, error = self._fall(around, nearest)
        best = np.arange(len(edges)), (fall - ERRORS * error).argmax(axis=1)
        at, fall, margin = around[best], fall[best], ERRORS * error[best]
        broken = fall + self.poorer[at] - margin > SEVERED
        for n in np.flatnonzero(~broken & (fall + self.poorer[at] > np.maximum(LOWERED, margin))):
            falls = [
                [self._fall(at[n : n + 1], each, left)[0] for each in (nearest, *farther)] for left in (True, False)
            ]
            halved = (np.array(falls) + self.richer[at[n]] > HALVED[0]) & (
                np.array(falls) + self.poorer[at[n]] < HALVED[1]
            )
            broken[n] = halved.all(axis=1).any() or self._is_inverted(at[n])
        return broken

    def _fall(self, edges: np.ndarray, diagonals: range, left: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """In log2, with its error: how far one flank's contact across edges is below expectation on some diagonals."""
        step, d = np.array([(step, d) for d in diagonals for step in range(1, min(d, FLANK) + 1)]).T
        rows = edges[..., None] - (step if left else d + 1 - step)
        inside = (rows >= 0) & (rows + d < self.n_bins)
        rows = rows * inside
        seen, intact = self._cells(rows, d, inside & self.usable[rows] & self.usable[(rows + d) * inside])
        expected, seen, intact = intact @ self.scale[d] + 0.5, seen.sum(axis=-1) + 0.5, intact.sum(axis=-1) + 0.5
        return np.log2(expected / seen), np.sqrt(1 / seen + 1 / intact) / np.log(2)

    def _is_inverted(self, edge: int) -> bool:
        """Whether some other edge has swapped flanks with this one: left touches left, and right touches right.

        A loop between two boundaries joins the right of one to the left of the other instead.
        """
        steps = np.arange(1, 2 * BLOCK)
        adjacent = np.minimum(steps, 2 * BLOCK - steps) @ np.minimum(self.decay[steps], 2.5 * self.decay[2])
        partners = np.arange(max(edge - self.width + BLOCK + 1, 0), min(edge + self.width - BLOCK - 1, self.n_bins))
        joined, excess = [], []
        for first in (edge - BLOCK, edge):
            bins = np.arange(max(first, 0), min(first + BLOCK, self.n_bins))[:, None]
            rows, d = np.minimum(bins, partners), np.abs(bins - partners)
            seen, intact = self._cells(rows, d, (d > BLOCK) & self.usable[bins] & self.usable[partners])
            seen, expected = (
                np.convolve(cells.sum(axis=0), np.ones(BLOCK)) for cells in (seen, intact * self.scale[d])
            )
            beyond_noise = np.sqrt(seen) - np.sqrt(expected) > ERRORS * np.sqrt(1 + self.scale[2])
            enough = seen - expected > JOINED * adjacent * 2 ** self.poorer[edge]
            joined.append(beyond_noise & enough & (seen > ENRICHED * expected))
            excess.append(seen - expected)
        left, right = slice(None, -BLOCK), slice(BLOCK, None)
        as_loop = 2 * np.maximum(excess[0][right], excess[1][left]) > excess[0][left] + excess[1][right]
        return bool((joined[0][left] & joined[1][right] & ~as_loop).any())
