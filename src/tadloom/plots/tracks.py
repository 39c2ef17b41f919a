"""The tracks under a map. Each function reads one for a window, and returns a panel that draws it with x in bp."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from tadloom.drawing import BLUE, GREEN, GREY, INK, PURPLE, VERMILION, SpacedTicks, letters_across, plain, short, symbol
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom, spellings_in
from tadloom.intervals import EDGE, SPAN, intersection, joined, touching
from tadloom.io.intervals import read_intervals, read_pairs
from tadloom.io.tables import TableSource, describe
from tadloom.io.text import listing
from tadloom.io.tracks import BigWig, is_bigwig, read_bedgraph, sums_up_to
from tadloom.io.variants import DELETION, DUPLICATION, INVERSION, TRANSLOCATION
from tadloom.plots.scene import LEVEL_COLOURS, MARKS, STEADY, Layer, Scene, level_index
from tadloom.signal.background import FIRST_DIAGONAL, MIN_WIDTH, Background
from tadloom.signal.contacts import summed_background
from tadloom.signal.insulation import DEFAULT_WINDOW, directionality, insulation

log = logging.getLogger(__name__)

STEPS = 1200
"""Across a window. Nothing finer can be seen."""
GENE_ROWS, VARIANT_ROWS = 5, 8
PAGE_LETTERS = 130
"""Letters of the size of genes' names that fit across a page."""
VARIANT_COLOURS = {DELETION: VERMILION, DUPLICATION: BLUE, INVERSION: GREEN, TRANSLOCATION: PURPLE}

Curves = list[tuple[pd.DataFrame, Layer]]
"""Tables of `position` and `score`, each with the layer that it is of."""


class Panel(NamedTuple):
    height: float
    """In inches."""
    draw: Callable[[Axes], object]
    legend: Sequence[Line2D] = ()


def name_track(ax: Axes, name: str, scale: bool = False) -> None:
    """Put the name, level, to the left of the track. A track without a scale also loses its frame."""
    lines = [line for part in name.split("\n") for line in _wrapped(part)]
    ax.set_ylabel(plain("\n".join(lines)), rotation=0, ha="right", va="center", fontsize="small")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.patch.set_visible(False)
    if not scale:
        ax.spines["left"].set_visible(False)
        ax.set_yticks([])


def _wrapped(name: str) -> list[str]:
    """A long name on two lines, parted at the separator nearest to its middle."""
    breaks = [found.end() for found in re.finditer(r"[\s._-]", name)]
    if len(name) <= 20 or not breaks:
        return [name]
    cut = min(breaks, key=lambda place: abs(place - len(name) / 2))
    return [name[:cut].rstrip(), name[cut:]]


def domain_track(layer: Layer, window: Region, name: str) -> Panel:
    """Domains as bars, outermost first."""
    domains = pack_domains(touching(layer.domains, window))
    y, colours = domains.row.to_numpy(), [LEVEL_COLOURS[i] for i in level_index(domains.level)]

    def draw(ax: Axes) -> None:
        bars, edge = _boxes(domains.start, domains.end, y - 0.42, y + 0.42), 0.8 if len(domains) < 150 else 0.1
        ax.add_collection(PolyCollection(bars, facecolors=colours, edgecolors="white", linewidths=edge), autolim=False)
        ax.set_ylim(max(y.max(initial=0), 1) + 0.5, -0.5)
        name_track(ax, name)

    return Panel(float(np.clip(0.07 * (y.max(initial=0) + 1), 0.14, 0.8)), draw)


def pack_domains(domains: pd.DataFrame) -> pd.DataFrame:
    """Give each domain a `row`: one for each level, and more where domains of one level cross."""
    domains, rows, first = domains.sort_values(["level", "start"]), [], 0
    for _, level in domains.groupby("level"):
        ends: list[int] = []
        for start, end in zip(level.start, level.end, strict=True):
            lane = next((i for i, last in enumerate(ends) if last <= start), len(ends))
            ends[lane : lane + 1] = [end]
            rows.append(first + lane)
        first += len(ends)
    return domains.assign(row=np.array(rows, dtype=int))


def mark_tracks(scene: Scene, window: Region) -> list[Panel]:
    """For each contrast, a symbol for each boundary: in a row or, in a comparison, as high as its change."""
    marks = touching(scene.marks, window)
    largest = marks.log2_change.abs().max()
    reach = 0 if np.isnan(largest) else max(np.ceil(2 * largest) / 2, 0.5)
    return [_mark_track(marks[marks.track == name], name, reach) for name in scene.marks.track.unique()]


def _mark_track(marks: pd.DataFrame, name: str, reach: float) -> Panel:
    kinds, heights = [kind for kind in MARKS if (marks.kind == kind).any()], marks.log2_change.fillna(0)

    def draw(ax: Axes) -> None:
        if reach:
            ax.axhline(0, color=GREY, linewidth=0.5)
            ax.vlines(marks.position, 0, heights, color=GREY, linewidth=0.6)
            ax.yaxis.set_major_locator(SpacedTicks(3))
        for kind in reversed(kinds):
            chosen, size = marks.kind == kind, (5 if len(marks) < 80 else 3) * (0.6 if kind in STEADY else 1)
            x, y, mark = marks.position[chosen], heights[chosen], MARKS[kind]
            ax.plot(x, y, mark.marker, color=mark.colour, markersize=size, mew=0.7, clip_on=False, in_layout=False)
        ax.set_ylim(-1.15 * (reach or 1), 1.15 * (reach or 1))
        label = "log₂ change\n" + ("in strength" if name == "Change" else name)
        name_track(ax, label if reach else name, scale=bool(reach))

    legend = [
        symbol(MARKS[kind].marker, MARKS[kind].colour, kind, markersize=3 if kind in STEADY else 5)
        for kind in kinds
        if kind != "boundary"
    ]
    return Panel(0.5 if reach else 0.13, draw, legend)


def presence_track(scene: Scene, window: Region) -> list[Panel]:
    """A row for each condition, with a full square where it has a boundary and an open one where that is unclear."""
    names = dict(zip((layer.condition for layer in scene.layers), scene.labels(16), strict=True))
    rows = touching(scene.presence, window)
    rows = rows.assign(row=pd.Index(list(names)).get_indexer(rows.condition)).query("row >= 0")
    fills = {word: fill for word, fill in (("present", INK), ("unclear", "white")) if (rows.presence == word).any()}
    size = 3.2 if len(rows) < 80 * len(names) else 1.5

    def draw(ax: Axes) -> None:
        for word, fill in fills.items():
            chosen = rows[rows.presence == word]
            ax.plot(chosen.position, chosen.row, "s", color=INK, markerfacecolor=fill, markersize=size, mew=0.5)
        name_track(ax, "")
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.set_yticks(range(len(names)), list(names.values()), fontsize="x-small")
        ax.tick_params(axis="y", length=0)

    legend = [symbol("s", INK, word, markerfacecolor=fill, markersize=3.2, mew=0.5) for word, fill in fills.items()]
    return [Panel(0.095 * len(names) + 0.02, draw, legend)] if fills else []


def score_tracks(scene: Scene, window: Region) -> list[Panel]:
    """The boundary score of each condition or sample, and TADCompare's differential score of two."""
    layers = {(layer.condition, layer.sample): layer for layer in reversed(scene.layers) if len(layer.scores)}
    curves = [(layer.scores, layer) for layer in reversed(layers.values())]
    panels = _curve_track(curves, scene, window, "Boundary\nscore", 0.55)
    table = scene.calls.tables.get("scores", pd.DataFrame())
    is_pair = "differential_score" in table and len(scene.layers) == 2
    if is_pair and len(rows := table[table.condition == scene.layers[1].condition]):
        curves = [(rows.assign(score=rows.differential_score), scene.layers[1])]
        panels += _curve_track(curves, scene, window, "Differential\nscore")
    return panels


def eigenvector_track(scene: Scene, window: Region) -> list[Panel]:
    """The compartments: filled for one map, and a line for each of several."""
    layers = {layer.condition: layer for layer in reversed(scene.layers)}
    curves = [(rows, layer) for layer in layers.values() if len(rows := touching(layer.own("compartments"), window))]

    def draw(ax: Axes) -> None:
        for rows, layer in curves:
            cuts = np.union1d(rows.start, rows.end)
            values = rows.set_index("start").eigenvector.reindex(cuts[:-1])
            if len(curves) > 1:
                ax.stairs(values, cuts, baseline=None, color=layer.colour, linewidth=0.9)
            else:
                for part, colour in ((values.clip(lower=0), VERMILION), (values.clip(upper=0), BLUE)):
                    ax.stairs(part.fillna(0), cuts, fill=True, color=colour, linewidth=0)
        reach = 1.1 * max(rows.eigenvector.abs().max() for rows, _ in curves)
        ax.axhline(0, color=GREY, linewidth=0.5)
        ax.set_ylim(-reach, reach)
        is_named = all(rows.compartment.notna().all() for rows, _ in curves)
        ax.set_yticks([-0.6 * reach, 0.6 * reach], ["B", "A"] if is_named else ["\N{MINUS SIGN}", "+"])
        name_track(ax, "Eigenvector", scale=True)

    return [Panel(0.32, draw)] if curves else []


def insulation_track(scene: Scene, window: Region, wanted: bool | None) -> list[Panel]:
    """A call holds its own, which is drawn unless it is not `wanted`. Otherwise it is measured if it is wanted."""
    curves = [] if wanted is False else _stored(scene, "insulation")
    if wanted and not curves:  # Over whole regions, as the score is relative to its region's median.
        regions = [region for region in scene.calls.regions if intersection([region], [window])]
        for layer in scene.layers:
            fitted = (summed_background(layer.maps, region, MIN_WIDTH) for region in regions)
            curves.append((pd.concat(_curve(each, insulation(each, DEFAULT_WINDOW)) for each in fitted), layer))
    return _curve_track(curves, scene, window, "Insulation\n(log₂)")


def directionality_track(scene: Scene, window: Region) -> list[Panel]:
    """A call's own, or else each map's. The index grows with depth, so the maps are scaled to the shallowest."""
    if not (curves := _stored(scene, "directionality")):
        margin, size = MIN_WIDTH * scene.layers[0].maps[0].resolution, scene.calls.chromsizes[window.chrom]
        around = Region(window.chrom, max(window.start - margin, 0), min(window.end + margin, size))
        fitted = [summed_background(layer.maps, around, MIN_WIDTH) for layer in scene.layers]
        totals = [each.decay[FIRST_DIAGONAL : DEFAULT_WINDOW + 1].sum() for each in fitted]
        fewest = min(filter(None, totals), default=0)
        curves = [
            (_curve(each, directionality(each, DEFAULT_WINDOW) * (fewest / total if total else 1)), layer)
            for each, total, layer in zip(fitted, totals, scene.layers, strict=True)
        ]
    return _curve_track(curves, scene, window, "Directionality", zero_line=True)


def _stored(scene: Scene, column: str) -> Curves:
    scores = scene.calls.tables.get("scores", pd.DataFrame())
    is_own = scene.calls.kind == "call" and len(scene.layers) == 1 and column in scores
    return [(scores[EDGE].assign(score=scores[column]), scene.layers[0])] if is_own else []


def _curve(background: Background, scores: np.ndarray) -> pd.DataFrame:
    band = background.band
    positions = band.positions(np.arange(len(scores)))
    return pd.DataFrame({"chrom": band.region.chrom, "position": positions, "score": scores})


def _curve_track(
    curves: Curves, scene: Scene, window: Region, name: str, height: float = 0.45, zero_line: bool = False
) -> list[Panel]:
    """A line for each curve, in its layer's colour. It breaks where edges were not measured."""
    step = max(scene.calls.resolution, scene.layers[0].maps[0].resolution)
    lines = [
        (touching(table, window, scene.calls.resolution), layer.colour if curves[1:] else INK)
        for table, layer in curves
    ]

    def draw(ax: Axes) -> None:
        for curve, colour in lines:
            breaks = np.flatnonzero(np.diff(curve.position) > step) + 1
            x, y = (np.insert(curve[column].to_numpy(float), breaks, np.nan) for column in ("position", "score"))
            ax.plot(x, y, color=colour, linewidth=0.9 if len(curve) < 600 else 0.4)
        if zero_line:
            ax.axhline(0, color=GREY, linewidth=0.5, zorder=1)
        ax.yaxis.set_major_locator(SpacedTicks(3))
        ax.margins(y=0.08)
        if all(curve.score.between(0, 1).all() for curve, _ in lines):
            ax.set_ylim(-0.06, 1.06)
        name_track(ax, name, scale=True)

    labels = dict(zip((layer.name for layer in scene.layers), scene.labels(26), strict=True))
    legend = [Line2D([], [], color=layer.colour, label=labels[layer.name]) for _, layer in curves if curves[1:]]
    return [Panel(height, draw, legend)] if curves else []


def in_window(table: pd.DataFrame, window: Region, source: TableSource) -> pd.DataFrame:
    """The rows of a user's table that reach into the window, however it spells the chromosome."""
    chrom = _spelling(window, table.chrom.unique(), source)
    rows = touching(table.drop(columns="position", errors="ignore"), window._replace(chrom=chrom))
    _note_if_empty(len(rows), window, source)
    return rows


def _spelling(window: Region, chroms: Iterable[str], source: TableSource) -> str:
    chroms = list(chroms)
    if (chrom := find_chrom(window.chrom, chroms)) is None:
        has = listing(chroms) or "nothing"
        raise InputError(f"{describe(source)} has no {window.chrom} (it has {has}); use a file of the same genome.")
    return chrom


def _note_if_empty(count: int, window: Region, source: TableSource) -> None:
    if not count:
        log.warning("%s has nothing in %s.", describe(source), window)


def loops_in(window: Region, source: TableSource) -> np.ndarray:
    """Rows of the two anchors' middles, in order, for the loops within the window's chromosome that lie over it."""
    table = read_pairs(source)
    chrom = _spelling(window, table.chrom1.unique(), source)
    table = table[(table.chrom1 == chrom) & (table.chrom2 == chrom)]
    loops = np.sort(np.column_stack([table.start1 + table.end1, table.start2 + table.end2]) / 2, axis=1)
    loops = loops[(loops.mean(axis=1) >= window.start) & (loops.mean(axis=1) <= window.end)]
    _note_if_empty(len(loops), window, source)
    return loops


def peak_track(source: TableSource, window: Region, name: str, colour: str) -> Panel:
    """A tick for each peak, wide enough to be seen; or an arrowhead, if the sites have a strand, as motifs do.

    Ticks that would touch are drawn as one, and so are arrowheads that would lie on top of each other.
    """
    peaks, grain = in_window(read_intervals(source), window, source), (window.end - window.start) / STEPS
    strand = peaks.strand if "strand" in peaks else pd.Series(".", index=peaks.index)

    def draw(ax: Axes) -> None:
        for sign, marker, y in (("+", ">", 0.7), ("-", "<", 0.3)):
            middles = (peaks.start + peaks.end)[strand == sign] / 2
            middles = middles[~(middles // (2 * grain)).duplicated()]
            ax.scatter(middles, np.full(len(middles), y), s=11, marker=marker, color=colour, linewidths=0)
        ax.add_collection(_joined_bars(peaks[~strand.isin(["+", "-"])], grain, 0.15, 0.85, colour), autolim=False)
        ax.set_ylim(0, 1)
        name_track(ax, name)

    return Panel(0.14, draw)


def signal_track(source: TableSource, window: Region, name: str, colour: str) -> Panel:
    """The mean of each of the window's equal steps, as a filled curve."""
    cuts = np.unique(np.linspace(window.start, window.end, STEPS + 1).astype(np.int64))
    if isinstance(source, pd.DataFrame) or not is_bigwig(source):
        sums = sums_up_to(in_window(read_bedgraph(source), window, source), cuts)
    else:
        file = BigWig(source)
        sums = file.sums_up_to(_spelling(window, file.chromsizes, source), cuts)
        _note_if_empty(int(np.count_nonzero(np.diff(sums))), window, source)

    def draw(ax: Axes) -> None:
        ax.stairs(np.nan_to_num(np.diff(sums) / np.diff(cuts)), cuts, fill=True, color=colour, linewidth=0.3)
        ax.axhline(0, color=GREY, linewidth=0.4)
        ax.yaxis.set_major_locator(SpacedTicks(3))
        name_track(ax, name, scale=True)

    return Panel(0.4, draw)


def whole_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """One row for the transcripts of a gene: those of one name and strand that overlap, from first to last base."""
    key = ["chrom", "symbol", "strand"]
    genes = genes.sort_values([*key, "start"], ignore_index=True)
    reached = genes.groupby(key).end.cummax().shift()
    first = ~genes.duplicated(key) | (genes.start > reached)
    return genes[first].assign(end=genes.end.groupby(first.cumsum()).transform("max"))


def gene_track(
    genes: pd.DataFrame, window: Region, first: Iterable[str] = (), most: int = GENE_ROWS, letters: float = PAGE_LETTERS
) -> Panel:
    """Bars, with an arrowhead at the end that transcription runs to. The genes named `first` are in bold."""
    first, grain = set(first), (window.end - window.start) / STEPS

    def rows_of(packed: pd.DataFrame) -> float:
        """The row of the genes without room for a name is lower than the others."""
        return min(packed.row.to_numpy(int).max(initial=0) + 1, most + 0.45)

    def draw(ax: Axes) -> None:
        packed = pack_genes(genes, window, letters_across(ax, "x-small"), first, most)
        named = packed[packed.named]
        y = named.row.to_numpy(float)
        bars = _boxes(named.start, named.end, y + 0.08, y + 0.26)
        ax.add_collection(PolyCollection(bars, color=BLUE, linewidths=0.3), autolim=False)
        ax.add_collection(_joined_bars(packed[~packed.named], grain, most + 0.08, most + 0.26, GREY), autolim=False)
        for sign, marker, tip in (("+", 9, "end"), ("-", 8, "start")):
            rows = named[named.strand == sign]
            ax.plot(rows[tip], rows.row + 0.17, linestyle="", marker=marker, markersize=3.2, color=BLUE, mew=0)
        for middle, row, name in zip(named.middle, named.row, named.symbol, strict=True):
            weight = "bold" if name in first else "normal"
            ax.text(
                middle, row + 0.38, plain(name), ha="center", va="top", size="x-small", style="italic", weight=weight
            )
        ax.set_ylim(rows_of(packed), -0.1)
        name_track(ax, "Genes")

    return Panel(0.155 * rows_of(pack_genes(genes, window, letters, first, most)), draw)


def pack_genes(
    genes: pd.DataFrame, window: Region, letters: float = PAGE_LETTERS, first: Iterable[str] = (), most: int = GENE_ROWS
) -> pd.DataFrame:
    """After those named `first`, long genes choose their rows first. Those that find no room are not `named`."""
    letter = 1.25 * (window.end - window.start) / letters  # Capitals are wide.
    genes = genes.iloc[np.lexsort([genes.start - genes.end, ~genes.symbol.isin(list(first))])]
    genes = _pack_labelled(genes, genes.symbol, window, letter, most)
    return genes.assign(named=genes.row < most)


def variants_in(window: Region, table: pd.DataFrame, source: TableSource) -> pd.DataFrame:
    """The variants, and the mates of translocations, that reach into a window, each with its `colour`."""
    mates = table.dropna(subset="mate_position")
    mates = mates.assign(chrom=mates["mate_chrom"], start=mates["mate_position"], end=mates["mate_position"])
    table = pd.concat([table, mates]).astype({"start": np.int64, "end": np.int64})
    table = table.assign(chrom=table["chrom"].map(spellings_in(table["chrom"].unique(), [window.chrom])))
    table = touching(table, window).drop_duplicates([*SPAN, "type"])
    _note_if_empty(len(table), window, source)
    return table.assign(colour=table["type"].map(VARIANT_COLOURS).fillna(GREY))


def variant_track(variants: pd.DataFrame, window: Region) -> Panel:
    """A bar between ticks at the breakpoints, with the grade if there is one. Those without room share a last row."""
    facts = variants.reindex(columns=["type", "grade"]).astype(object).to_numpy()
    labels = [
        f"{short(name, 26)} ({plain(', '.join(each[pd.notna(each)])) or '?'})"
        for name, each in zip(variants["variant"], facts, strict=True)
    ]
    letter = (window.end - window.start) / PAGE_LETTERS
    variants = _pack_labelled(variants, [f"{each} " for each in labels], window, letter, VARIANT_ROWS).assign(
        label=labels
    )
    count = variants["row"].to_numpy().max(initial=0) + 1

    def draw(ax: Axes) -> None:
        for colour, rows in variants.groupby("colour"):
            ax.hlines(rows["row"] + 0.22, rows["start"], rows["end"], color=colour, linewidth=2.5)
            for side in ("start", "end"):
                ax.vlines(rows[side], rows["row"], rows["row"] + 0.44, color=colour, linewidth=0.9)
        for each in variants[variants["row"] < VARIANT_ROWS].itertuples():
            ax.text(each.middle, each.row + 0.47, each.label, ha="center", va="top", fontsize="x-small", color=INK)
        ax.set_ylim(count, -0.05)
        name_track(ax, "Variants")

    return Panel(0.19 * count, draw)


def _pack_labelled(
    spans: pd.DataFrame, labels: Iterable[object], region: Region, letter: float, most: int
) -> pd.DataFrame:
    """Give each span in turn the first `row` with room for it and for its label, which is centred at `middle`.

    `letter` is the width of one in base pairs. Spans that fit none of the `most` rows share the one after those.
    """
    rows: list[list[tuple[float, float]]] = [[] for _ in range(most)]
    places = []
    for start, end, label in zip(spans.start.clip(region.start), spans.end.clip(None, region.end), labels, strict=True):
        half = (len(str(label)) + 1) * letter / 2
        middle = min(max((start + end) / 2, region.start + half), region.end - half)
        left, right = min(start - letter, middle - half), max(end + letter, middle + half)
        row = next((i for i, taken in enumerate(rows) if all(right <= a or b <= left for a, b in taken)), most)
        if row < most:
            rows[row].append((left, right))
        places.append((row, middle))
    return spans.assign(row=np.array([row for row, _ in places], dtype=int), middle=[middle for _, middle in places])


def _joined_bars(rows: pd.DataFrame, grain: float, low: float, high: float, colour: str) -> PolyCollection:
    spans = joined((np.sort(rows.start), np.sort(rows.end)), grain) if len(rows) else np.zeros((0, 2))
    bars = _boxes(spans[:, 0], spans[:, 1], np.full(len(spans), low), np.full(len(spans), high))
    return PolyCollection(bars, color=colour, linewidths=0.4)


def _boxes(
    starts: Iterable[float], ends: Iterable[float], lows: np.ndarray, highs: np.ndarray
) -> list[list[tuple[float, float]]]:
    return [[(a, y), (a, z), (b, z), (b, y)] for a, b, y, z in zip(starts, ends, lows, highs, strict=True)]
