"""Changes that are not folding: stretches that a condition has lost or gained, and breaks in its chromosome.

Each region is judged on its own, from the sums of the two conditions.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from tadloom.band import row_sums
from tadloom.comparing.design import Contrast
from tadloom.comparing.tadloom.axis import Arrays
from tadloom.comparing.tadloom.measuring import Summed
from tadloom.signal.background import runs
from tadloom.signal.breaks import BREAKPOINT, FLANK, Break

CAUTIONS = (None, BREAKPOINT, "coverage step")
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
STEP = 0.2
"""Copy number changes abruptly: coverage differs by at least this between the flanks of a stretch's ends."""
WAVE_BINS, WAVE, WAVES = 20, 1_000_000, 2.5
"""Protocols and cell types differ in coverage by waves, which follow GC content and compartments. So a stretch must
also exceed `WAVES` standard deviations of the difference between places a wave apart."""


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
        broken = _breaks(pair[0], pair[1], flanks, edges) | _breaks(pair[1], pair[0], -flanks, edges)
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


def _breaks(intact: Summed, broken: Summed, flanks: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return Break(intact.background, broken.background, (intact.library.unit, broken.library.unit), flanks).at(edges)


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
