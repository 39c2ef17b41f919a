"""The average map, as observed over expected contacts, around boundaries and around rescaled domains."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tadloom.errors import InputError
from tadloom.intervals import EDGE, SPAN
from tadloom.parallel import Runner
from tadloom.plots.colours import Colours
from tadloom.plots.marks import MARKS
from tadloom.plots.panels import colour_bar, tile
from tadloom.plots.scene import Scene
from tadloom.plots.style import Picture, genomic_axis
from tadloom.runs.arguments import check_choice
from tadloom.signal.pileups import pileups

DOMAIN_PIXELS = 72
"""Across a rescaled domain with half its length on either side."""
_TWO_WAY = ("strength", "shifted", "complex", "contact")
"""Types that hold changes of both signs, which would cancel in one average."""


class _Frame(NamedTuple):
    noun: str
    pixels: int
    span: tuple[float, float]
    mark: Callable[[Axes], None]


def boundary_pileup(scene: Scene, by: str | None, colours: Colours, runner: Runner) -> Picture:
    """All layers are averaged around the same boundaries."""
    resolution = scene.layers[0].maps[0].resolution
    bins = int(np.clip(500_000 // resolution, 10, 50))
    flank = bins * resolution
    tick = float(f"{0.6 * flank:.1g}")

    def mark(ax: Axes) -> None:
        for axis in (ax.xaxis, ax.yaxis):
            genomic_axis(axis)
            axis.set_ticks([-tick, 0, tick])

    check_choice(("change", "pattern"), by=by)
    if by == "pattern" and scene.calls.kind != "timecourse":
        raise InputError("--by pattern needs a result of timecourse; a comparison is split --by change.")
    if by == "change":
        rows = _by_change(scene, "changes")
    else:
        rows = scene.marks.drop_duplicates(EDGE).assign(**{} if by else {"kind": ""})
    frame = _Frame("boundaries", 2 * bins, (-flank, flank), mark)
    return _picture(scene, rows[[*EDGE, "kind"]].assign(size=2 * flank), frame, colours, runner)


def domain_pileup(scene: Scene, by: str | None, colours: Colours, runner: Runner) -> Picture:
    """All layers are averaged around the same domains: those of any of them."""

    def mark(ax: Axes) -> None:
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks([0, 1], ["start", "end"])

    check_choice(("change",), by=by)
    rows = (_by_change(scene, "domain_changes") if by else scene.domains.assign(kind=""))[[*SPAN, "kind"]]
    windows = rows.assign(position=(rows.start + rows.end) / 2, size=2 * (rows.end - rows.start))
    return _picture(scene, windows, _Frame("domains", DOMAIN_PIXELS, (-0.5, 1.5), mark), colours, runner)


def _by_change(scene: Scene, name: str) -> pd.DataFrame:
    """The tested rows of the one contrast that is shown, with their `kind`."""
    if (table := scene.calls.tables.get(name)) is None:
        raise InputError(f"--by change needs {name}.tsv, which a comparison or time course has.")
    shown = {layer.condition for layer in scene.layers}
    for chosen in (table.reference.isin(shown) & table.condition.isin(shown), table.condition.isin(shown)):
        if chosen.any():
            table = table[chosen]
            break
    if len(pairs := table[["reference", "condition"]].drop_duplicates()) > 1:
        raise InputError(
            f"--by change needs one contrast, and there are {len(pairs)}; name its two sides, "
            f"as in --condition {' '.join(pairs.iloc[0])}."
        )
    if (table := table[table.change != "untested"]).empty:
        raise InputError(f"--by change needs tested rows, and {name}.tsv has none here.")
    rise = table.log2_change if name == "domain_changes" else table.strength_condition - table.strength_reference
    way = np.where(table.change.isin(_TWO_WAY), np.where(rise > 0, ", stronger", ", weaker"), "")
    return table.assign(kind=table.change.astype(str) + way)


def _picture(scene: Scene, windows: pd.DataFrame, frame: _Frame, colours: Colours, runner: Runner) -> Picture:
    """A panel for each map; where the windows are of several kinds, a row of them for each kind."""
    order = {kind: place for place, kind in enumerate(MARKS)}
    counts = windows.kind.value_counts()
    kinds = sorted(counts.index, key=lambda kind: (order.get(kind.partition(",")[0], -1), kind))
    numbered = windows.assign(kind=windows.kind.map(kinds.index))
    images = pileups([layer.maps for layer in scene.layers], scene.calls.regions, numbered, frame.pixels, runner)
    is_split, maps = kinds != [""], len(scene.layers)
    turned = is_split and len(kinds) > maps  # The longer side lies across the page.
    cells = [(k, m) for m in range(maps) for k in range(len(kinds))]
    cells = cells if turned else sorted(cells)
    columns = len(kinds) if turned else maps if is_split else min(maps, 4)
    side = {1: 2.2, 2: 1.9}.get(columns, min(1.45, max(5.9 / columns, 0.95)))
    names = scene.labels(int(side * 15))
    # A kind with few members is noisy, and should not set the scale for the others.
    spread = np.abs(images[counts[kinds].to_numpy() >= min(10, counts.max())])
    limit = max(np.ceil(10 * np.nanquantile(spread, 0.99)) / 10, 0.2) if np.isfinite(spread).any() else 1
    scale = colours.of_ratios(limit)

    def draw(ax: Axes) -> None:
        for i, (each, (k, m)) in enumerate(zip(tile(ax, len(cells), columns), cells, strict=True)):
            image = each.imshow(images[k, m], *scale, extent=(*frame.span, *frame.span[::-1]))
            each.spines[:].set_visible(True)
            frame.mark(each)
            if is_split:
                kind = f"{kinds[k]} ({counts[kinds[k]]:,})".replace(" ", "\n", 1 if len(kinds[k]) > 12 else 0)
                across, down = (kind, names[m]) if turned else (names[m], kind)
                each.set_title(across if i < columns else "", fontsize="medium")
                each.set_ylabel(down if i % columns == 0 else "")
                each.tick_params(axis="x", labelrotation=90 if side < 1.3 else 0)
            else:
                each.set_title(names[m])
                each.set_xlabel(f"Mean of {len(windows):,} {frame.noun}" if i + columns >= maps else "")
            if i == columns - 1:
                colour_bar(each, image, "log₂ observed / expected" if side > 1.3 else "log₂ obs. / exp.", width=0.05)

    rows = -(-len(cells) // columns)
    return Picture(
        (side * columns + 1.3 + 0.3 * is_split, (side + (0.05 if is_split else 0.3)) * rows + 0.35 + 0.5 * is_split),
        draw,
    )
