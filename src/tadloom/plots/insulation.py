"""The insulation score and the directionality index of each map that is drawn."""

import pandas as pd

from tadloom.genome import Region
from tadloom.intervals import EDGE, intersection, touching
from tadloom.plots.scene import Scene
from tadloom.signal.curves import directionality_curves, insulation_curve

Curves = list[tuple[pd.DataFrame, str]]
"""Tables of `position` and `score`, each with its layer's colour."""


def insulation_track(scene: Scene, window: Region, wanted: bool | None) -> Curves:
    """A call holds its own, which is drawn unless it is not `wanted`. Otherwise it is measured if it is wanted."""
    tables = [] if wanted is False else _stored(scene, "insulation")
    if wanted and not tables:
        regions = [region for region in scene.calls.regions if intersection([region], [window])]
        tables = [insulation_curve(layer.maps, regions) for layer in scene.layers]
    return _in_window(tables, scene, window)


def directionality_track(scene: Scene, window: Region) -> Curves:
    """A call's own, or else each map's."""
    groups, size = [layer.maps for layer in scene.layers], scene.calls.chromsizes[window.chrom]
    return _in_window(_stored(scene, "directionality") or directionality_curves(groups, window, size), scene, window)


def _stored(scene: Scene, column: str) -> list[pd.DataFrame]:
    scores = scene.calls.tables.get("scores", pd.DataFrame())
    return [scores[EDGE].assign(score=scores[column])] if scene.calls.kind == "call" and column in scores else []


def _in_window(tables: list[pd.DataFrame], scene: Scene, window: Region) -> Curves:
    pairs = zip(tables, scene.layers, strict=False)
    return [(touching(table, window, scene.calls.resolution), layer.colour) for table, layer in pairs]
