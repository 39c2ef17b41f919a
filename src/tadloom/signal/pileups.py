"""The average of observed over expected contacts in many windows."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from tadloom.genome import Region
from tadloom.parallel import Outcome, Runner
from tadloom.signal.balanced import MIN_WIDTH, balanced
from tadloom.signal.contacts import Replicates, on_chromosome, summed_background

MAX_WIDTH = 600
"""The most diagonals that are read, however long a window is."""


def pileups(
    groups: Sequence[Replicates], windows: Mapping[Region, pd.DataFrame], pixels: int, runner: Runner
) -> np.ndarray:
    """Groups x pixels x pixels: log2 of the mean over the windows, each a `start` and `end` stretched to `pixels`."""
    tasks = {
        str(region): (region, on_chromosome(groups, region.chrom), rows, pixels)
        for region, rows in windows.items()
        if len(rows)
    }
    total, count = reduce(np.add, (each.arrays["sums"] for each in runner.map(_sum_region, tasks, "Averaging")))
    return np.log2(np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0).clip(1e-3))


def _sum_region(region: Region, groups: Sequence[Replicates], windows: pd.DataFrame, pixels: int) -> Outcome:
    resolution = groups[0][0].resolution
    sizes = (windows.end - windows.start).to_numpy() / resolution
    sums = []
    for replicates in groups:
        background = summed_background(replicates, region, int(np.clip(sizes.max() + 2, MIN_WIDTH, MAX_WIDTH)))
        cells = balanced(background)
        cells /= np.where(background.decay > 0, background.decay, np.nan)
        lefts = (windows.start.to_numpy() - background.band.region.start) / resolution
        sums.append(sum_windows(cells, lefts, sizes, pixels))
    return Outcome(arrays={"sums": np.stack(sums, axis=1)})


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
