"""The average map, as observed over expected contacts, around boundaries, loops and rescaled domains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tadloom.drawing import Colours, Picture, colour_bar, genomic_axis, tile
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.intervals import EDGE, SPAN, by_region
from tadloom.parallel import Outcome, Runner
from tadloom.plots.maps import name_map
from tadloom.plots.scene import MARKS, Scene
from tadloom.runs.arguments import check_choice
from tadloom.signal.background import FIRST_DIAGONAL, MIN_WIDTH, Background, balanced, ratio
from tadloom.signal.contacts import Replicates, on_chromosome, summed_background

WIDTH = 600
"""The diagonals that are read, however long a window is. Biases fitted on few would absorb what is to be shown."""
FEWEST = 0.2
"""A pixel that fewer than this share of the windows can measure is left empty."""
OUTLIER = 5
"""A bin is left out if its log coverage is this many median absolute deviations low, as in cooler, and under a half."""


def pileups(
    groups: Sequence[Replicates], regions: Sequence[Region], windows: pd.DataFrame, pixels: int, runner: Runner
) -> np.ndarray:
    """Classes x groups x pixels x pixels: log2 of the mean over each class's windows, stretched to `pixels`.

    `windows` have `chrom`, `position` (their middle), `size`, and `kind`: their class's number, from 0. The columns
    of one that has a `distance` lie so far beyond its rows.
    """
    classes = windows["kind"].max() + 1
    tasks = {
        str(region): (region, on_chromosome(groups, region.chrom), windows.iloc[rows], classes, pixels)
        for region, rows in zip(regions, by_region(windows, regions), strict=True)
        if len(rows)
    }
    sums = (each.arrays["sums"] for each in runner.map(_sum_region, tasks, "Averaging"))
    total, count = sum(sums, np.zeros((2, classes, len(groups), pixels, pixels)))
    enough = count > FEWEST * count.max(axis=(2, 3), keepdims=True)
    return np.log2(np.divide(total, count, out=np.full(total.shape, np.nan), where=enough).clip(1e-3))


def _sum_region(
    region: Region, groups: Sequence[Replicates], windows: pd.DataFrame, classes: int, pixels: int
) -> Outcome:
    resolution, sums = groups[0][0].resolution, np.zeros((2, classes, len(groups), pixels, pixels))
    sizes, kinds = windows["size"].to_numpy() / resolution, windows["kind"].to_numpy()
    distances = windows.get("distance", 0 * windows["size"]).to_numpy() / resolution
    width = min(
        max(WIDTH, int(distances.max() + sizes.max()) * bool(distances.any())),
        (region.end - region.start) // resolution + MIN_WIDTH,
    )
    for place, replicates in enumerate(groups):
        background = summed_background(replicates, region, width)
        cells = over_expected(background, int((sizes + distances).max()) + 2)
        lefts = (windows["position"].to_numpy() - background.band.region.start) / resolution - sizes / 2
        for kind in np.unique(kinds):
            chosen = kinds == kind
            sums[:, kind, place] = sum_windows(cells, lefts[chosen], sizes[chosen], pixels, distances[chosen])
    return Outcome(arrays={"sums": sums})


def over_expected(background: Background, width: int) -> np.ndarray:
    """Balanced contacts over the mean of their diagonal, so that arbitrary windows average 1 at every distance.

    The fitted decay would not do, as it weighs cells by their coverage. The inner diagonals are NaN, and so are
    poorly covered bins, whose few reads balancing inflates.
    """
    bias, coverage = background.bias, background.coverage
    if len(logs := np.log(coverage[coverage > 0])):
        spread = np.median(np.abs(logs - np.median(logs)))
        bias = np.where(coverage < np.exp(np.median(logs) - max(OUTLIER * spread, np.log(2))), 0, bias)
    cells = balanced(replace(background, bias=bias))[:, :width]
    means = ratio(np.nan_to_num(cells).astype(np.float64).sum(axis=0), np.isfinite(cells).sum(axis=0))
    means[:FIRST_DIAGONAL] = 0
    return cells / np.where(means > 0, means, np.nan)


def sum_windows(
    cells: np.ndarray, lefts: np.ndarray, sizes: np.ndarray, pixels: int, distances: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Stretch square windows of a band array, given in bins, to `pixels` across; sum and count their finite cells."""
    total, count = np.zeros((2, pixels, pixels))
    for left, size, distance in zip(*np.broadcast_arrays(lefts, sizes, distances), strict=True):
        places = left + size * (np.arange(pixels) + 0.5) / pixels
        rows, columns = np.floor([places, places + distance]).astype(np.int64)
        row, diagonal = np.minimum.outer(rows, columns), np.abs(np.subtract.outer(rows, columns))
        inside = (
            (row >= 0)
            & (np.less.outer(rows, columns) | (distance == 0))
            & (row + diagonal < len(cells))
            & (diagonal < cells.shape[1])
        )
        values = cells[row * inside, diagonal * inside]
        inside &= np.isfinite(values)
        total += np.where(inside, values, 0)
        count += inside
    return total, count


DOMAIN_PIXELS = 72
"""Across a rescaled domain with half its length on either side."""
_TWO_WAY = ("strength", "shifted", "complex", "contact")
"""Types that hold changes of both signs, which would cancel in one average."""


class _Frame(NamedTuple):
    noun: str
    pixels: int
    span: tuple[float, float]
    mark: Callable[[Axes], None]
    shows_centre: bool = False


def boundary_pileup(scene: Scene, by: str | None, colours: Colours, runner: Runner) -> Picture:
    """All layers are averaged around the same boundaries."""
    frame = _around("boundaries", scene, 500_000, 10)
    check_choice(("change", "pattern"), by=by)
    if by == "pattern" and scene.calls.kind != "timecourse":
        raise InputError("--by pattern needs a result of timecourse; a comparison is split --by change.")
    if by == "change":
        rows = _by_change(scene, "changes")
    else:
        rows = scene.marks.drop_duplicates(EDGE).assign(**{} if by else {"kind": ""})
    return _picture(scene, rows[[*EDGE, "kind"]].assign(size=np.ptp(frame.span)), frame, colours, runner)


def loop_pileup(scene: Scene, by: str | None, colours: Colours, runner: Runner) -> Picture:
    """All layers are averaged around the same loops: those of any of them."""
    check_choice(("change",), by=by)
    frame = _around("loops", scene, 100_000, 6)._replace(shows_centre=True)
    rows = (_by_change(scene, "loop_changes") if by else scene.loops.assign(kind=""))[[*SPAN, "kind"]]
    windows = rows.assign(position=rows.start, distance=rows.end - rows.start, size=np.ptp(frame.span))
    return _picture(scene, windows, frame, colours, runner)


def central_enrichment(image: np.ndarray) -> float:
    """The four central pixels over the mean of the two corners that are as far from the diagonal."""
    middle, side = slice(len(image) // 2 - 1, len(image) // 2 + 1), len(image) // 4
    corners = np.append(image[:side, :side], image[-side:, -side:])
    return float(np.nanmean(2 ** image[middle, middle]) / np.nanmean(2**corners))


def _around(noun: str, scene: Scene, reach: int, fewest_bins: int) -> _Frame:
    resolution = scene.layers[0].maps[0].resolution
    flank = (bins := int(np.clip(reach // resolution, fewest_bins, 50))) * resolution
    tick = float(f"{0.6 * flank:.1g}")

    def mark(ax: Axes) -> None:
        for axis in (ax.xaxis, ax.yaxis):
            genomic_axis(axis)
            axis.set_ticks([-tick, 0, tick])

    return _Frame(noun, 2 * bins, (-flank, flank), mark)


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
    rise = table.log2_change if name != "changes" else table.strength_condition - table.strength_reference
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
            if frame.shows_centre:
                name_map(each, f"{central_enrichment(images[k, m]):.2f} \N{MULTIPLICATION SIGN}", right=True)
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
