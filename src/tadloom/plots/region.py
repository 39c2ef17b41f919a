"""A region: its maps stacked, mirrored, square or divided, with aligned tracks below."""

import logging
from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tadloom.drawing import INK, PAGE, TRACK_COLOURS, Colours, Picture, divide
from tadloom.genome import Region
from tadloom.intervals import touching
from tadloom.plots import tracks
from tadloom.plots.annotations import Tracks
from tadloom.plots.maps import View
from tadloom.plots.scene import STEADY, Layer, Scene
from tadloom.signal.contacts import read_window

log = logging.getLogger(__name__)

MAP_WIDTH = 5.75
"""Inches that the maps take of a page; their height follows, so that domains have right angles."""
SQUARE_HEIGHT = 5.7
MAX_MAPS = 12

Panel = tuple[float, Callable[[Axes], object]]
"""A height in inches, and what draws there."""


def default_distance(scene: Scene, window: Region) -> int:
    """High enough for the domains whose tip is in view, within the proportions of a page."""
    span, domains = window.end - window.start, touching(scene.domains, window)
    domains = domains[((domains.start + domains.end) / 2).between(window.start, window.end)]
    needed = 1.15 * np.max((domains.end - domains.start).to_numpy(), initial=0)
    low, high = (0.4, 1.0) if len(scene.layers) == 1 else (0.33, 0.5) if len(scene.layers) == 2 else (0.26, 0.32)
    return int(np.clip(needed, low * span, high * span))


def region_picture(
    scene: Scene, kind: str, window: Region, distance: int, annotations: Tracks, colours: Colours
) -> Picture:
    """The picture of `kind` map, mirror, square or ratio, up to `distance` from the diagonal."""
    contacts = read_window([layer.maps for layer in scene.layers], window, distance)
    middle = slice(*((edge - contacts.start) // contacts.resolution for edge in (window.start, window.end)))
    for layer, cells in zip(scene.layers, contacts.cells, strict=True):
        if not np.isfinite(cells[middle]).any():
            log.warning("%s has no measurable bin in %s, as at a centromere; it is drawn grey.", layer.name, window)
    view = View(scene, window, distance, contacts, colours, annotations.loops)
    height = float(np.clip(MAP_WIDTH * distance / 2 / (window.end - window.start), 0.5, MAP_WIDTH / 2))
    if kind == "map":
        maps: list[Panel] = [(height, partial(view.stacked, index=i)) for i in range(len(scene.layers))]
    elif kind == "square":
        maps = [(SQUARE_HEIGHT, view.square)]
    else:
        maps = [(2 * height, view.mirror) if kind == "mirror" else (height, view.ratio)]
    step = max(scene.calls.resolution, scene.layers[0].maps[0].resolution)
    panels = [*maps, *_result_tracks(scene, window, kind), *_annotation_tracks(annotations, window, step)]

    def draw(ax: Axes) -> None:
        axes = divide(ax, [height for height, _ in panels], gap=0.0 if ax.figure.get_constrained_layout() else 0.12)
        for each, (_, draw_panel) in zip(axes, panels, strict=True):
            draw_panel(each)
            each.tick_params(bottom=False, labelbottom=False)
        if len(positions := _guided(touching(scene.marks, window))) < 80:
            for each in axes[len(maps) :]:
                tracks.draw_guides(each, positions)
        tracks.trace_breakpoints(axes[: len(maps)], annotations.variants)
        view.finish(axes[-1])

    return Picture((PAGE, sum(height + 0.07 for height, _ in panels) + 0.62), draw)


def _guided(marks: pd.DataFrame) -> pd.Series:
    """The boundaries to trace through the tracks: of a comparison, only those that change."""
    return marks.position[~marks.kind.isin(STEADY)].drop_duplicates()


def _result_tracks(scene: Scene, window: Region, kind: str) -> list[Panel]:
    panels = []
    if kind == "ratio" or len(scene.layers) == 1:
        panels += [_levels(layer, window, kind == "ratio") for layer in scene.layers if len(layer.domains)]
    marks = touching(scene.marks, window)
    only_domain_ends = (
        bool(panels) and scene.calls.kind == "call" and 0 not in set(scene.calls.boundaries.get("boundary_level", []))
    )
    largest = marks.log2_change.abs().max()
    reach = None if np.isnan(largest) else max(np.ceil(2 * largest) / 2, 0.5)
    for name in [] if only_domain_ends else scene.marks.track.unique():
        label = name if not reach else "log₂ change\n" + ("in strength" if name == "Change" else name)
        draw = partial(tracks.draw_marks, marks=marks[marks.track == name], name=label, reach=reach)
        panels.append((0.5 if reach else 0.13, draw))
    step = scene.calls.resolution
    if curves := [(touching(each.scores, window, step), each.colour) for each in scene.layers if len(each.scores)]:
        panels.append((0.55, partial(tracks.draw_scores, curves=curves, step=step, name="Boundary\nscore")))
    differential = scene.calls.tables.get("scores", pd.DataFrame())
    if "differential_score" in differential and len(scene.layers) == 2:
        rows = touching(differential[differential.condition == scene.layers[1].name], window, step)
        if len(rows):
            curves = [(rows.assign(score=rows.differential_score), INK)]
            panels.append((0.45, partial(tracks.draw_scores, curves=curves, step=step, name="Differential\nscore")))
    return panels


def _levels(layer: Layer, window: Region, named: bool) -> Panel:
    domains = tracks.pack_domains(touching(layer.domains, window))
    height = float(np.clip(0.07 * (domains.row.to_numpy().max(initial=0) + 1), 0.14, 0.8))
    return height, partial(tracks.draw_levels, domains=domains, name=layer.name if named else "Domains")


def _annotation_tracks(annotations: Tracks, window: Region, step: int) -> list[Panel]:
    colours = cycle(TRACK_COLOURS)
    panels: list[Panel] = []
    if annotations.insulation:
        draw = partial(tracks.draw_scores, curves=annotations.insulation, step=step, name="Insulation\n(log₂)")
        panels.append((0.45, draw))
    if annotations.directionality:
        panels.append((0.45, partial(tracks.draw_directionality, curves=annotations.directionality, step=step)))
    panels += [
        (0.14, partial(tracks.draw_peaks, peaks=peaks, region=window, name=name, colour=next(colours)))
        for name, peaks in annotations.peaks
    ]
    panels += [
        (0.4, partial(tracks.draw_signal, values=values, region=window, name=name, colour=next(colours)))
        for name, values in annotations.signals
    ]
    if (shown := annotations.variants) is not None:
        panels.append((tracks.track_height(shown), partial(tracks.draw_variants, variants=shown)))
    if annotations.genes is not None:
        rows = tracks.gene_rows(tracks.pack_genes(annotations.genes, window))
        panels.append((0.155 * rows, partial(tracks.draw_genes, genes=annotations.genes, region=window)))
    return panels
