"""The average map, as observed over expected contacts, around boundaries and around rescaled domains."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from tadloom.genome import Region
from tadloom.parallel import Runner, Tables
from tadloom.plots.contacts import Replicates, summed_background
from tadloom.plots.panels import colour_bar, tile
from tadloom.plots.scene import Scene, within
from tadloom.plots.style import DIVERGING, Picture, genomic_axis
from tadloom.signal.balanced import MIN_WIDTH, balanced

DOMAIN_PIXELS = 72
"""Across a rescaled domain with half its length on either side."""
MAX_WIDTH = 600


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


def _sum_region(region: Region, groups: list[Replicates], windows: pd.DataFrame, pixels: int) -> Tables:
    resolution = groups[0][0].resolution
    sizes = (windows.end - windows.start).to_numpy() / resolution
    parts = []
    for layer, replicates in enumerate(groups):
        background = summed_background(replicates, region, int(np.clip(sizes.max() + 2, MIN_WIDTH, MAX_WIDTH)))
        cells = balanced(background)
        cells /= np.where(background.decay > 0, background.decay, np.nan)
        lefts = (windows.start.to_numpy() - background.band.region.start) / resolution
        total, count = sum_windows(cells, lefts, sizes, pixels)
        parts.append(pd.DataFrame({"layer": layer, "total": total.ravel(), "cells": count.ravel()}))
    return {"sums": pd.concat(parts).rename_axis("pixel").reset_index()}


def average_maps(scene: Scene, items: pd.DataFrame, windows: pd.DataFrame, pixels: int, runner: Runner) -> np.ndarray:
    """For each layer, log2 of the mean over the windows, one for each of `items`, of observed over expected."""
    groups = [layer.maps for layer in scene.layers]
    tasks = {
        str(region): (region, groups, windows.loc[rows.index], pixels)
        for region in scene.regions
        if len(rows := within(items, region))
    }
    sums = runner.join(_sum_region, tasks, "Averaging").tables["sums"]
    sums = sums.groupby(["layer", "pixel"]).sum()
    return np.log2((sums.total / sums.cells).clip(lower=1e-3)).to_numpy().reshape(len(groups), pixels, pixels)


def boundary_pileup(scene: Scene, runner: Runner) -> Picture:
    """All layers are averaged around the same boundaries."""
    resolution = scene.layers[0].maps[0].resolution
    bins = int(np.clip(500_000 // resolution, 10, 50))
    flank, boundaries = bins * resolution, scene.marks.drop_duplicates(["chrom", "position"], ignore_index=True)
    windows = pd.DataFrame({"start": boundaries.position - flank, "end": boundaries.position + flank})

    tick = float(f"{0.6 * flank:.1g}")

    def mark(ax: Axes) -> None:
        for axis in (ax.xaxis, ax.yaxis):
            genomic_axis(axis)
            axis.set_ticks([-tick, 0, tick])

    images = average_maps(scene, boundaries, windows, 2 * bins, runner)
    return _picture(scene, images, (-flank, flank), mark, f"Mean of {len(boundaries):,} boundaries")


def domain_pileup(scene: Scene, runner: Runner) -> Picture:
    """All layers are averaged around the same domains: those of any of them."""
    domains = scene.domains.reset_index(drop=True)
    half = (domains.end - domains.start) / 2
    windows = pd.DataFrame({"start": domains.start - half, "end": domains.end + half})

    def mark(ax: Axes) -> None:
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks([0, 1], ["start", "end"])

    images = average_maps(scene, domains, windows, DOMAIN_PIXELS, runner)
    return _picture(scene, images, (-0.5, 1.5), mark, f"Mean of {len(domains):,} domains")


def _picture(
    scene: Scene, images: np.ndarray, span: tuple[float, float], mark: Callable[[Axes], None], what: str
) -> Picture:
    count, columns = len(images), min(len(images), 4)
    side = 2.2 if count == 1 else 1.9 if count == 2 else 1.45
    spread = np.abs(images[np.isfinite(images)])
    limit = max(np.ceil(10 * np.quantile(spread, 0.99)) / 10, 0.2) if len(spread) else 1

    def draw(ax: Axes) -> None:
        axes = tile(ax, count, columns)
        for i, (each, name, values) in enumerate(zip(axes, scene.labels(int(side * 15)), images, strict=True)):
            image = each.imshow(values, DIVERGING, Normalize(-limit, limit), extent=(*span, *span[::-1]))
            each.set_title(name)
            each.spines[:].set_visible(True)
            mark(each)
            if i + columns >= count:
                each.set_xlabel(what)
            if i == columns - 1:
                colour_bar(each, image, "log₂ observed / expected", width=0.05)

    return Picture((side * columns + 1.3, (side + 0.3) * -(-count // columns) + 0.35), draw)
