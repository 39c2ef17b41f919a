"""The insulation score and the directionality index of each map that is drawn."""

import numpy as np
import pandas as pd

from tadloom.genome import Region
from tadloom.intervals import EDGE, intersection, touching
from tadloom.plots.scene import Layer, Scene
from tadloom.signal.background import FIRST_DIAGONAL
from tadloom.signal.balanced import MIN_WIDTH
from tadloom.signal.contacts import summed_background
from tadloom.signal.directionality import directionality
from tadloom.signal.insulation import DEFAULT_WINDOW, insulation


def insulation_curves(scene: Scene, window: Region, wanted: bool | None) -> list[tuple[pd.DataFrame, str]]:
    """Tables of `position` and `score`, each with its layer's colour.

    A call holds its own, which is drawn unless it is not `wanted`. Otherwise it is measured if it is wanted.
    """
    scores, step = scene.calls.tables.get("scores", pd.DataFrame()), scene.calls.resolution
    if scene.calls.kind == "call" and "insulation" in scores and wanted is not False:
        stored = scores[EDGE].assign(score=scores.insulation)
        return [(touching(stored, window, step), scene.layers[0].colour)]
    if not wanted:
        return []
    regions = [region for region in scene.calls.regions if intersection([region], [window])]
    return [
        (touching(pd.concat([_measured(layer, region) for region in regions]), window, step), layer.colour)
        for layer in scene.layers
    ]


def directionality_curves(scene: Scene, window: Region) -> list[tuple[pd.DataFrame, str]]:
    """A call's own, or else each map's. The index grows with depth, so those are scaled to the shallowest."""
    scores, step = scene.calls.tables.get("scores", pd.DataFrame()), scene.calls.resolution
    if scene.calls.kind == "call" and "directionality" in scores:
        return [(touching(scores[EDGE].assign(score=scores.directionality), window, step), scene.layers[0].colour)]
    margin = MIN_WIDTH * scene.layers[0].maps[0].resolution
    end = min(window.end + margin, scene.calls.chromsizes[window.chrom])
    around = Region(window.chrom, max(window.start - margin, 0), end)
    fitted = [summed_background(layer.maps, around, MIN_WIDTH) for layer in scene.layers]
    depths = [each.decay[FIRST_DIAGONAL : DEFAULT_WINDOW + 1].sum() or np.inf for each in fitted]
    curves = []
    for background, depth, layer in zip(fitted, depths, scene.layers, strict=True):
        values = directionality(background, DEFAULT_WINDOW) * (min(depths) / depth if depth < np.inf else 1)
        positions = background.band.positions(np.arange(len(values)))
        table = pd.DataFrame({"chrom": window.chrom, "position": positions, "score": values})
        curves.append((touching(table, window, step), layer.colour))
    return curves


def _measured(layer: Layer, region: Region) -> pd.DataFrame:
    """Over the whole region, whose median the score is relative to."""
    background = summed_background(layer.maps, region, MIN_WIDTH)
    scores = insulation(background, DEFAULT_WINDOW)
    positions = background.band.positions(np.arange(len(scores)))
    return pd.DataFrame({"chrom": region.chrom, "position": positions, "score": scores})
