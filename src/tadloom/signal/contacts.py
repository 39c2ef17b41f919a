"""Contacts to set side by side: replicates summed, balanced, and all maps scaled to the same total."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np
from scipy import ndimage

from tadloom.genome import Region, find_chrom
from tadloom.io.maps.contact_map import ContactMap
from tadloom.signal.background import (
    FIRST_DIAGONAL,
    MIN_WIDTH,
    STEEPEST_DECAY,
    Background,
    balanced,
    fit_background,
    ratio,
)

MAX_BINS = 700
"""Bins are merged until a window holds no more than this; a page could not show them."""
PSEUDOCOUNT = 3
"""Contacts added to both sides of a ratio, which keeps empty cells from looking like changes."""
SPARSE = 50
"""With fewer contacts in the usual cell, the ratio of single cells is mostly noise."""

Replicates = Sequence[ContactMap]


@dataclass(frozen=True)
class Contacts:
    """Band arrays of the same bins, one for each map, with NaN where nothing was measured."""

    start: int
    resolution: int
    cells: list[np.ndarray]
    decay: np.ndarray
    """The mean of each diagonal, over all maps."""

    @cached_property
    def highest(self) -> float:
        """What few cells exceed on the first diagonal or, where ligation artefacts inflate that, on the second."""
        is_clean = self.decay[1] <= STEEPEST_DECAY * self.decay[2]
        values = np.concatenate([cells[:, 1 if is_clean else 2] for cells in self.cells])
        return float(np.quantile(values[values > 0], 0.98)) if (values > 0).any() else 0.0


def log_ratio(contacts: Contacts) -> tuple[np.ndarray, bool]:
    """The second map over the first, and whether, for want of contacts, each cell took in its eight neighbours."""
    measured = np.isfinite(contacts.cells).all(axis=0)
    maps = [np.where(measured, cells, 0) for cells in contacts.cells]
    if smoothed := bool(np.median(contacts.decay) < SPARSE):
        neighbours = np.array([[0, 0, 1, 1, 1], [0, 1, 1, 1, 0], [1, 1, 1, 0, 0]])  # A square, in a band's terms.
        maps = [ndimage.correlate(cells, neighbours, mode="constant") for cells in maps]
    return np.where(measured, np.log2((maps[1] + PSEUDOCOUNT) / (maps[0] + PSEUDOCOUNT)), np.nan), smoothed


def on_chromosome(groups: Sequence[Replicates], chrom: str) -> list[Replicates]:
    """What a task on one chromosome needs to be sent."""
    return [[each.on(chrom) for each in replicates] for replicates in groups]


def summed_background(replicates: Replicates, region: Region, width: int, factor: int = 1) -> Background:
    """The background of the replicates' sum, on bins `factor` times their own; the region is widened to that grid."""
    resolution = replicates[0].resolution * factor
    region = region._replace(start=region.start // resolution * resolution)
    return fit_background(
        reduce(add, (replace(each, resolution=resolution).band(region, width) for each in replicates))
    )


def read_matched(groups: Sequence[Replicates], region: Region, width: int, factor: int = 1) -> Contacts:
    """Each group's balanced contacts, scaled so that its mean bin has as many as that of the group with fewest."""
    cells, decays = [], []
    for replicates in groups:
        background = summed_background(replicates, region, max(width, MIN_WIDTH), factor)
        cells.append(balanced(background)[:, :width])
        decays.append(background.decay[:width])
    totals = np.sum(np.array(decays)[:, FIRST_DIAGONAL:], axis=1)
    fewest = np.min(totals, where=totals > 0, initial=totals.max())
    scales = ratio(np.full(len(totals), fewest), totals).astype(np.float32)
    for values, scale in zip(cells, scales, strict=True):
        values *= scale
    band = background.band
    decay = np.mean(scales[:, None] * decays, axis=0)
    return Contacts(band.region.start, band.resolution, cells, decay)


def read_window(groups: Sequence[Replicates], window: Region, distance: int) -> Contacts:
    """The contacts that fill a window up to a distance, balanced together with their surroundings."""
    first = groups[0][0]
    factor = -(-(window.end - window.start) // (MAX_BINS * first.resolution))
    step = factor * first.resolution
    width = distance // step + 3
    margin = max(width, MIN_WIDTH) * step
    size = first.chromsizes.get(find_chrom(window.chrom, first.chromsizes) or "", 0)
    context = Region(window.chrom, max(window.start - margin, 0), max(min(window.end + margin, size), window.end))
    contacts = read_matched(groups, context, width, factor)
    left = max((window.start - distance // 2 - contacts.start) // step - 1, 0)
    right = (window.end + distance // 2 - contacts.start) // step + 2
    return replace(contacts, start=contacts.start + left * step, cells=[each[left:right] for each in contacts.cells])
