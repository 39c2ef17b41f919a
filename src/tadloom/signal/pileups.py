"""The average of observed over expected contacts in many windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.genome import Region
from tadloom.intervals import by_region
from tadloom.parallel import Outcome, Runner
from tadloom.signal.background import FIRST_DIAGONAL, Background, ratio
from tadloom.signal.balanced import MIN_WIDTH, balanced
from tadloom.signal.contacts import Replicates, on_chromosome, summed_background

WIDTH = 600
"""The diagonals that are read, however long a window is. Biases fitted on few would absorb what is to be shown."""
FEWEST = 0.2
"""A pixel that fewer than this share of the windows can measure is left empty."""
OUTLIER = 5
"""A bin is left out if its log coverage is this many median absolute deviations low, as in cooler, and under a half."""


def pileups(
    groups: Sequence[Replicates], regions: Sequence[Region], windows: pd.DataFrame, pixels: int, runner: Runner
) -> np.ndarray:
    """Classes x groups x pixels x pixels: log2 of the mean over each class's windows, stretched to `pixels`.

    `windows` have `chrom`, `position` (their middle), `size`, and `kind`: their class's number, from 0.
    """
    classes = windows["kind"].max() + 1
    tasks = {
        str(region): (region, on_chromosome(groups, region.chrom), windows.iloc[rows], classes, pixels)
        for region, rows in zip(regions, by_region(windows, regions), strict=True)
        if len(rows)
    }
    sums = (each.arrays["sums"] for each in runner.map(_sum_region, tasks, "Averaging"))
    total, count = sum(sums, np.zeros((2, classes, len(groups), pixels, pixels)))
    enough = count > FEWEST * count.max(axis=(2, 3), keepdims=True)
    return np.log2(np.divide(total, count, out=np.full(total.shape, np.nan), where=enough).clip(1e-3))


def _sum_region(
    region: Region, groups: Sequence[Replicates], windows: pd.DataFrame, classes: int, pixels: int
) -> Outcome:
    resolution, sums = groups[0][0].resolution, np.zeros((2, classes, len(groups), pixels, pixels))
    sizes, kinds = windows["size"].to_numpy() / resolution, windows["kind"].to_numpy()
    width = min(WIDTH, (region.end - region.start) // resolution + MIN_WIDTH)
    for place, replicates in enumerate(groups):
        background = summed_background(replicates, region, width)
        cells = over_expected(background, int(sizes.max()) + 2)
        lefts = (windows["position"].to_numpy() - background.band.region.start) / resolution - sizes / 2
        for kind in np.unique(kinds):
            sums[:, kind, place] = sum_windows(cells, lefts[kinds == kind], sizes[kinds == kind], pixels)
    return Outcome(arrays={"sums": sums})


def over_expected(background: Background, width: int) -> np.ndarray:
    """Balanced contacts over the mean of their diagonal, so that arbitrary windows average 1 at every distance.

    The fitted decay would not do, as it weighs cells by their coverage. The inner diagonals are NaN, and so are
    poorly covered bins, whose few reads balancing inflates.
    """
    bias, coverage = background.bias, background.coverage
    if len(logs := np.log(coverage[coverage > 0])):
        spread = np.median(np.abs(logs - np.median(logs)))
        bias = np.where(coverage < np.exp(np.median(logs) - max(OUTLIER * spread, np.log(2))), 0, bias)
    cells = balanced(replace(background, bias=bias))[:, :width]
    means = ratio(np.nan_to_num(cells).astype(np.float64).sum(axis=0), np.isfinite(cells).sum(axis=0))
    means[:FIRST_DIAGONAL] = 0
    return cells / np.where(means > 0, means, np.nan)


def sum_windows(cells: np.ndarray, lefts: np.ndarray, sizes: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Stretch square windows of a band array, given in bins, to `pixels` across; sum and count their finite cells."""
    total, count = np.zeros((2, pixels, pixels))
    for left, size in zip(lefts, sizes, strict=True):
        bins = np.floor(left + size * (np.arange(pixels) + 0.5) / pixels).astype(np.int64)
        row, diagonal = np.minimum.outer(bins, bins), np.abs(np.subtract.outer(bins, bins))
        inside = (row >= 0) & (row + diagonal < len(cells)) & (diagonal < cells.shape[1])
        values = cells[row * inside, diagonal * inside]
        inside &= np.isfinite(values)
        total += np.where(inside, values, 0)
        count += inside
    return total, count
