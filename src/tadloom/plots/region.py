"""The picture of a region: its maps stacked, mirrored, square or divided, with aligned tracks below."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.transforms import Bbox

from tadloom.drawing import (
    BLUE,
    FAINT,
    PAGE,
    TRACK_COLOURS,
    Picture,
    divide,
    genomic_axis,
    plain,
    small_legend,
    symbol,
)
from tadloom.errors import InputError
from tadloom.genome import Region, format_size, spellings_in
from tadloom.intervals import touching
from tadloom.io.tables import TableSource
from tadloom.plots import tracks
from tadloom.plots.maps import MOST_ACROSS, Look, View
from tadloom.plots.scene import STEADY, Scene
from tadloom.plots.tracks import Panel
from tadloom.runs.arguments import label

log = logging.getLogger(__name__)

MAP_WIDTH = 5.75
"""Inches that the maps take of a page; their height follows, so that domains have right angles."""
MAX_MAPS = 12
MOST_TRACED = 12
"""The breakpoints of more variants than this would hide the map."""


@dataclass(frozen=True)
class Extras:
    """What the user adds to a region's picture. Genes and variants are read already, and come with their source."""

    genes: tuple[pd.DataFrame, TableSource] | None = None
    variants: tuple[pd.DataFrame, TableSource] | None = None
    rewired: pd.DataFrame | None = None
    """Rows of `variant_genes`, whose predicted contacts are framed."""
    featured: Sequence[str] = ()
    """The genes that the picture is about."""
    peaks: Mapping[str, TableSource] = field(default_factory=dict)
    signals: Mapping[str, TableSource] = field(default_factory=dict)
    loops: Sequence[TableSource] = ()
    insulation: bool | None = None
    directionality: bool = False


def region_picture(scene: Scene, kind: str, window: Region, extras: Extras, look: Look) -> Picture:
    """The picture of `kind` map, mirror, square or ratio."""
    view = _view(scene, kind, window, extras, look)
    variants = None if extras.variants is None else tracks.variants_in(window, *extras.variants)
    maps = _map_panels(view, kind)
    panels = [
        *maps,
        *_result_tracks(scene, window, kind, extras, look.hidden),
        *_own_tracks(window, extras, variants, look.hidden),
    ]
    entries = [] if kind == "ratio" else view.legend_entries()
    entries += [symbol("o", BLUE, "loop", fillstyle="none")] * bool(view.loops)
    entries += [symbol("D", BLUE, "predicted new contact", fillstyle="none")] * bool(len(view.predicted))
    entries += {each.get_label(): each for panel in panels for each in panel.legend}.values()
    entries = [] if "legend" in look.hidden else entries
    marks = touching(scene.marks, window)
    guides = marks.position[~marks.kind.isin(STEADY)].drop_duplicates()

    def draw(ax: Axes) -> None:
        axes = draw_panels(ax, panels, window)
        for each in axes[len(maps) :]:
            if len(guides) < 80:
                each.vlines(guides, 0, 1, transform=each.get_xaxis_transform(), color=FAINT, linewidth=0.5, zorder=0)
            if kind == "square":
                each.set_axes_locator(_UnderSquare(ax, each))
        if variants is not None and kind != "square" and len(variants) <= MOST_TRACED:
            for each in axes[: len(maps)]:
                _trace_breakpoints(each, variants)
        axes[-1].set_xlabel(plain(f"{_chromosome(window)} ({format_size(view.contacts.resolution)} bins)"))
        if entries:
            spacing = {"borderaxespad": 4.2, "columnspacing": 1.2, "handlelength": 1.3, "handletextpad": 0.5}
            small_legend(axes[-1], entries, "upper center", (0.5, 0), **spacing)

    return Picture((PAGE, sum(panel.height + 0.07 for panel in panels) + 0.42 + 0.2 * bool(entries)), draw)


def draw_panels(ax: Axes, panels: Sequence[Panel], window: Region) -> list[Axes]:
    """One above the other in the place of `ax`, with the genomic axis under the lowest."""
    axes = divide(ax, [panel.height for panel in panels], gap=0.0 if ax.figure.get_constrained_layout() else 0.12)
    for each, panel in zip(axes, panels, strict=True):
        panel.draw(each)
        each.tick_params(bottom=each is axes[-1], labelbottom=each is axes[-1])
    axes[-1].set_xlim(window.start, window.end)
    axes[-1].spines["bottom"].set_visible(True)
    genomic_axis(axes[-1].xaxis)
    return axes


def _view(scene: Scene, kind: str, window: Region, extras: Extras, look: Look) -> View:
    span, least = window.end - window.start, 3 * scene.layers[0].maps[0].resolution
    if span < least:
        raise InputError(f"{window} is under three bins of {format_size(least / 3)} long; choose a wider region.")
    if look.max_distance is not None and not least <= look.max_distance <= 2 * span:
        raise InputError(
            f"--max-distance must be from {format_size(least)} to twice the region, {format_size(2 * span)}."
        )
    if len(extras.loops) not in (0, 1, len(scene.layers)):
        raise InputError(
            f"--loops has {len(extras.loops)} files for {len(scene.layers)} maps; give one, or one for each."
        )
    predicted = _predicted_blocks(extras.rewired, window)
    distance = look.max_distance or max(
        _usual_distance(scene, window), int(1.06 * np.ptp(predicted, axis=1).max(initial=0))
    )
    distance = span if kind == "square" else distance
    loops = [tracks.loops_in(window, source) for source in _in_order(extras.loops, scene)]
    if not loops and "loops" not in look.hidden:
        # Like the outlines of small domains, the rings of loops that are short for the window would hide it.
        shown = f"{span / MOST_ACROSS} <= end - start <= {distance}"
        own = [touching(layer.own("loops"), window).query(shown) for layer in scene.layers]
        loops = [each[["start", "end"]].to_numpy() for each in own] if any(map(len, own)) else []
    view = View(scene, window, distance, look, loops, predicted)
    middle = slice(*((edge - view.contacts.start) // view.contacts.resolution for edge in window[1:]))
    for layer, cells in zip(scene.layers, view.contacts.cells, strict=True):
        if not np.isfinite(cells[middle]).any():
            log.warning("%s has no measurable bin in %s, as at a centromere; it is drawn grey.", layer.name, window)
    return view


def _in_order(sources: Sequence[TableSource], scene: Scene) -> Sequence[TableSource]:
    """One file for each map is in the order of the maps, unless each file's name holds the name of one map."""
    names = [label(source, "").casefold() for source in sources]
    places = [[at for at, name in enumerate(names) if layer.name.casefold() in name] for layer in scene.layers]
    is_named = sorted(places) == [[at] for at in range(len(sources))]
    return [sources[at] for (at,) in places] if is_named else sources


def _usual_distance(scene: Scene, window: Region) -> int:
    """High enough for the domains whose tip is in view, within the proportions of a page."""
    span, domains = window.end - window.start, touching(scene.domains, window)
    domains = domains[((domains.start + domains.end) / 2).between(window.start, window.end)]
    low, high = (0.4, 1.0) if len(scene.layers) == 1 else (0.33, 0.6) if len(scene.layers) == 2 else (0.26, 0.32)
    needed = 1.15 * (domains.end - domains.start).max() if len(domains) else (low + high) / 2 * span
    return int(np.clip(needed, low * span, high * span))


def _predicted_blocks(rewired: pd.DataFrame | None, window: Region) -> np.ndarray:
    """For the best rewired genes in the window, rows of the gene and its new sequence, the left one first.

    A gene is widened to a 30th of the window, so that its frame does not hide its cells.
    """
    if rewired is None:
        return np.zeros((0, 4))
    rows = rewired.dropna(subset=["new_start", "new_end"]).drop_duplicates(["variant", "gene"])
    on_chrom = list(spellings_in(rows.gene_chrom.unique(), [window.chrom]))
    rows = rows[rows.gene_chrom.isin(on_chrom) & rows.new_chrom.isin(on_chrom)]
    if "gain" in rows:
        rows = rows[rows.gain >= rows.groupby("variant").gain.transform("max") / 2].groupby("variant").head(3)
    spans = rows[["gene_start", "gene_end", "new_start", "new_end"]].to_numpy(float)
    spans = spans[(spans.min(axis=1) >= window.start) & (spans.max(axis=1) <= window.end)][:MOST_TRACED]
    spans[:, :2] += np.outer(((window.end - window.start) / 30 - np.diff(spans[:, :2]).ravel()).clip(0), [-0.5, 0.5])
    return np.where(spans[:, :1] < spans[:, 2:3], spans, np.roll(spans, 2, axis=1))


def _map_panels(view: View, kind: str) -> list[Panel]:
    height = float(np.clip(MAP_WIDTH * view.distance / 2 / (view.window.end - view.window.start), 0.5, MAP_WIDTH / 2))
    if kind == "map":
        return [Panel(height, partial(view.stacked, index=i)) for i in range(len(view.scene.layers))]
    heights = {"square": MAP_WIDTH, "mirror": 2 * height, "ratio": height}
    return [Panel(heights[kind], getattr(view, kind))]


def _result_tracks(scene: Scene, window: Region, kind: str, extras: Extras, hidden: frozenset[str]) -> list[Panel]:
    panels = []
    if "domains" not in hidden and (kind == "ratio" or len(scene.layers) == 1):
        layers = scene.layers if scene.calls.conditions else scene.layers[:1]
        panels += [
            tracks.domain_track(each, window, each.name if layers[1:] else "Domains")
            for each in layers
            if len(each.domains)
        ]
    all_end_domains = scene.calls.kind == "call" and 0 not in set(scene.calls.boundaries.get("boundary_level", []))
    if "boundaries" not in hidden and not (panels and all_end_domains):
        panels += tracks.mark_tracks(scene, window)
    if "presence" not in hidden:
        panels += tracks.presence_track(scene, window)
    if "scores" not in hidden:
        panels += tracks.score_tracks(scene, window)
    if "compartments" not in hidden:
        panels += tracks.eigenvector_track(scene, window)
    if "insulation" not in hidden:
        panels += tracks.insulation_track(scene, window, extras.insulation)
    return panels + (tracks.directionality_track(scene, window) if extras.directionality else [])


def _own_tracks(window: Region, extras: Extras, variants: pd.DataFrame | None, hidden: frozenset[str]) -> list[Panel]:
    colours = cycle(TRACK_COLOURS)
    panels = [tracks.peak_track(source, window, name, next(colours)) for name, source in extras.peaks.items()]
    panels += [tracks.signal_track(source, window, name, next(colours)) for name, source in extras.signals.items()]
    if variants is not None and "variants" not in hidden:
        panels.append(tracks.variant_track(variants, window))
    if extras.genes is not None and "genes" not in hidden:
        table, source = extras.genes
        panels.append(tracks.gene_track(tracks.in_window(table, window, source), window, extras.featured))
    return panels


def _trace_breakpoints(ax: Axes, variants: pd.DataFrame) -> None:
    for colour, rows in variants.groupby("colour"):
        places = np.union1d(rows["start"], rows["end"])
        ax.vlines(places, 0, 1, transform=ax.get_xaxis_transform(), color=colour, linewidth=0.5, linestyle=":")


@dataclass(frozen=True)
class _UnderSquare:
    """Locates a track under a square map, which may be narrower than the place that it was given."""

    square: Axes
    track: Axes

    def __call__(self, axes: object, renderer: object) -> Bbox:
        across, down = self.square.get_position(), self.track.get_position(original=True)
        return Bbox.from_extents(across.x0, down.y0, across.x1, down.y1)

    def get_subplotspec(self) -> SubplotSpec | None:
        """Matplotlib's tight layout asks a locator for this."""
        return self.track.get_subplotspec()


def _chromosome(window: Region) -> str:
    return window.chrom if len(window.chrom) > 3 else f"Chromosome {window.chrom}"
