"""The best changes of a comparison, each as a small pair of mirrored maps."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tadloom.comparing.findings import best_changes
from tadloom.drawing import BLUE, PAGE, Picture, plain, split_place
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom
from tadloom.intervals import touching
from tadloom.plots import tracks
from tadloom.plots.maps import Look, View
from tadloom.plots.region import draw_panels
from tadloom.plots.scene import Scene, build_scene, usual_span
from tadloom.plots.tracks import Panel

MOST_PANELS = 24
_COLUMNS = 3
_MAP_WIDTH = 1.9
"""In inches."""


def choose_changes(scene: Scene, count: int, window: Region | None) -> tuple[pd.DataFrame, Scene]:
    """The best changes between the scene's conditions, and the scene of the conditions that they are between."""
    if "changes" not in scene.calls.tables:
        raise InputError("--top needs a result of compare, or of timecourse with the default method.")
    changes = scene.changes if window is None else touching(scene.changes, window)
    shown = [layer.condition for layer in scene.layers]
    between = changes.reference.isin(shown) & changes.condition.isin(shown)
    if (best := best_changes(changes[between] if between.any() else changes, count)).empty:
        raise InputError("no boundary changes here, so --top has nothing to draw; choose a window with --region alone.")
    return best, build_scene(scene.calls, list(dict.fromkeys([*best.reference, *best.condition])))


def gallery_picture(scene: Scene, changes: pd.DataFrame, genes: pd.DataFrame | None, look: Look) -> Picture:
    """The reference is above. Each panel has a colour scale of its own, unless the user sets one."""
    cells = [_panels(scene, change, genes, look) for change in changes.itertuples()]
    columns = min(len(cells), _COLUMNS)
    rows, height = -(-len(cells) // columns), max(sum(each.height for each in panels) for _, panels in cells)

    def draw(ax: Axes) -> None:
        places = split_place(ax, [1] * rows, columns, gap=0.03 if ax.figure.get_constrained_layout() else 0.4)
        for at, (change, (window, panels)) in enumerate(zip(changes.itertuples(), cells, strict=True)):
            axes = draw_panels(ax.figure.add_subplot(places[at]) if at else ax, panels, window)
            axes[0].set_title(_title(at + 1, change), fontsize="small", loc="left")
            for each in axes:
                each.axvline(change.position, color=BLUE, linewidth=0.6, linestyle=":")
                each.set_ylabel(each.get_ylabel() if at % columns == 0 and each is axes[0] else "")

    return Picture((0.2 + (PAGE - 0.2) * columns / _COLUMNS, rows * (height + 0.68)), draw)


def _panels(scene: Scene, change: Any, genes: pd.DataFrame | None, look: Look) -> tuple[Region, list[Panel]]:
    layers = {layer.name: layer for layer in scene.layers}
    pair = replace(scene, layers=[layers[change.reference], layers[change.condition]])
    half = max(usual_span(scene) // 4, 30 * pair.layers[0].maps[0].resolution)
    window = Region(
        change.chrom, max(change.position - half, 0), min(change.position + half, scene.calls.chromsizes[change.chrom])
    )
    distance = look.max_distance or int(1.3 * half)
    small = replace(look, hidden=look.hidden | {"colorbar"})
    panels = [Panel(_MAP_WIDTH * min(distance / (2 * half), 1), View(pair, window, distance, small).mirror)]
    if genes is not None and "genes" not in look.hidden:
        near = touching(genes, window._replace(chrom=find_chrom(window.chrom, genes.chrom.unique()) or ""))
        nearest = near.symbol.iloc[np.argsort(np.maximum(near.start - change.position, change.position - near.end))[:1]]
        track = tracks.gene_track(near, window, nearest, most=2, letters=tracks.PAGE_LETTERS / _COLUMNS)
        panels.append(track._replace(height=0.38))
    return window, panels


def _title(rank: int, change: Any) -> str:
    facts = [change.change]
    if pd.notna(size := getattr(change, "log2_change", None)):
        facts.append(f"log₂ {size:+.2f}".replace("-", "\N{MINUS SIGN}"))
    if pd.notna(qvalue := getattr(change, "qvalue", np.nan)):
        facts.append(f"q = {qvalue:.1g}" if qvalue > 1e-300 else "q < 1e-300")
    caution = f" ({change.caution})" if pd.notna(getattr(change, "caution", None)) else ""
    return plain(f"{rank}. {change.chrom}:{change.position:,}{caution}\n{', '.join(facts)}")
