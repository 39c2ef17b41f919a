"""The average map, as observed over expected contacts, around boundaries and around rescaled domains."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from tadloom.intervals import by_region
from tadloom.parallel import Runner
from tadloom.plots.panels import colour_bar, tile
from tadloom.plots.scene import Scene
from tadloom.plots.style import DIVERGING, Picture, genomic_axis
from tadloom.signal.pileups import pileups

DOMAIN_PIXELS = 72
"""Across a rescaled domain with half its length on either side."""


def _averages(scene: Scene, items: pd.DataFrame, windows: pd.DataFrame, pixels: int, runner: Runner) -> np.ndarray:
    """For each layer, the pileup of the windows, one for each of `items`."""
    regions = scene.calls.regions
    inside = {region: windows.iloc[rows] for region, rows in zip(regions, by_region(items, regions), strict=True)}
    return pileups([layer.maps for layer in scene.layers], inside, pixels, runner)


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

    images = _averages(scene, boundaries, windows, 2 * bins, runner)
    return _picture(scene, images, (-flank, flank), mark, f"Mean of {len(boundaries):,} boundaries")


def domain_pileup(scene: Scene, runner: Runner) -> Picture:
    """All layers are averaged around the same domains: those of any of them."""
    domains = scene.domains.reset_index(drop=True)
    half = (domains.end - domains.start) / 2
    windows = pd.DataFrame({"start": domains.start - half, "end": domains.end + half})

    def mark(ax: Axes) -> None:
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks([0, 1], ["start", "end"])

    images = _averages(scene, domains, windows, DOMAIN_PIXELS, runner)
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
