"""Tracks under a map. Each draws, on an axis whose x is in base pairs, the rows of a table that lie in the window."""

import logging
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from tadloom.drawing import BLUE, FAINT, GREEN, GREY, INK, PURPLE, VERMILION, letters_across, plain, short
from tadloom.genome import Region, spellings_in
from tadloom.intervals import SPAN, joined, touching
from tadloom.io.tables import TableSource, describe
from tadloom.io.variants import DELETION, DUPLICATION, INVERSION, TRANSLOCATION, read_variants
from tadloom.plots.annotations import STEPS
from tadloom.plots.maps import LEVEL_COLOURS, level_index
from tadloom.plots.scene import MARKS, STEADY

log = logging.getLogger(__name__)


GENE_ROWS = 5
PAGE_LETTERS = 130
"""Letters of the size of genes' names that fit across a page."""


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


def draw_levels(ax: Axes, domains: pd.DataFrame, name: str) -> None:
    """Packed domains as bars, outermost first."""
    y, colours = domains.row.to_numpy(), [LEVEL_COLOURS[i] for i in level_index(domains.level)]
    bars = _boxes(domains.start, domains.end, y - 0.42, y + 0.42)
    edge = 0.8 if len(domains) < 150 else 0.1
    ax.add_collection(PolyCollection(bars, facecolors=colours, edgecolors="white", linewidths=edge), autolim=False)
    ax.set_ylim(max(y.max(initial=0), 1) + 0.5, -0.5)
    name_track(ax, name)


def draw_scores(ax: Axes, curves: Sequence[tuple[pd.DataFrame, str]], step: int, name: str) -> None:
    """A line for each table of scores, in its colour. It breaks where edges, `step` apart, were not measured."""
    for curve, colour in curves:
        breaks = np.flatnonzero(np.diff(curve.position) > step) + 1
        x, y = (np.insert(curve[column].to_numpy(float), breaks, np.nan) for column in ("position", "score"))
        ax.plot(x, y, color=colour, linewidth=0.9 if len(curve) < 600 else 0.4)
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    ax.margins(y=0.08)
    if all(curve.score.between(0, 1).all() for curve, _ in curves):
        ax.set_ylim(-0.06, 1.06)
    name_track(ax, name, scale=True)


def draw_directionality(ax: Axes, curves: Sequence[tuple[pd.DataFrame, str]], step: int) -> None:
    """The curves about their line of zero, which they cross upward at boundaries."""
    draw_scores(ax, curves, step, "Directionality")
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=1)


def draw_marks(ax: Axes, marks: pd.DataFrame, name: str, reach: float | None) -> None:
    """A symbol for each boundary, by its `kind`: in a row or, given the scale's `reach`, as high as its change."""
    heights = marks.log2_change.fillna(0)
    if reach:
        ax.axhline(0, color=GREY, linewidth=0.5)
        ax.vlines(marks.position, 0, heights, color=GREY, linewidth=0.6)
        ax.set_yticks([-reach, 0, reach])
    for kind, mark in reversed(MARKS.items()):
        if (chosen := marks.kind == kind).any():
            size = (5 if len(marks) < 80 else 3) * (0.6 if kind in STEADY else 1)
            x, y = marks.position[chosen], heights[chosen]
            ax.plot(x, y, mark.marker, color=mark.colour, markersize=size, mew=0.7, clip_on=False, in_layout=False)
    ax.set_ylim(-1.15 * (reach or 1), 1.15 * (reach or 1))
    name_track(ax, name, scale=bool(reach))


def draw_guides(ax: Axes, positions: pd.Series) -> None:
    """Faint lines that carry the boundaries down through a track."""
    ax.vlines(positions, 0, 1, transform=ax.get_xaxis_transform(), color=FAINT, linewidth=0.5, zorder=0)


def draw_peaks(ax: Axes, peaks: pd.DataFrame, region: Region, name: str, colour: str) -> None:
    """A tick for each peak, wide enough to be seen; or an arrowhead, if the sites have a strand, as motifs do.

    Ticks that would touch are drawn as one, and so are arrowheads that would lie on top of each other.
    """
    grain = (region.end - region.start) / STEPS
    strand = peaks.strand if "strand" in peaks else pd.Series(".", index=peaks.index)
    for sign, marker, y in (("+", ">", 0.7), ("-", "<", 0.3)):
        middles = (peaks.start + peaks.end)[strand == sign] / 2
        middles = middles[~(middles // (2 * grain)).duplicated()]
        ax.scatter(middles, np.full(len(middles), y), s=11, marker=marker, color=colour, linewidths=0)
    ax.add_collection(_joined_bars(peaks[~strand.isin(["+", "-"])], grain, 0.15, 0.85, colour), autolim=False)
    ax.set_ylim(0, 1)
    name_track(ax, name)


def draw_signal(ax: Axes, values: np.ndarray, region: Region, name: str, colour: str) -> None:
    """Values of equal steps across the window, as a filled curve."""
    values = np.nan_to_num(values)
    ax.stairs(values, np.linspace(region.start, region.end, len(values) + 1), fill=True, color=colour, linewidth=0.3)
    ax.axhline(0, color=GREY, linewidth=0.4)
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    name_track(ax, name, scale=True)


def pack_labelled(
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


def pack_genes(genes: pd.DataFrame, region: Region, letters: float = PAGE_LETTERS) -> pd.DataFrame:
    """Long genes choose their rows first. Those that find no room are not `named`, but every gene is drawn."""
    letter = 1.25 * (region.end - region.start) / letters  # Capitals are wide.
    genes = genes.iloc[np.argsort((genes.start - genes.end).to_numpy(), kind="stable")]
    genes = pack_labelled(genes, genes.symbol, region, letter, GENE_ROWS)
    return genes.assign(named=genes.row < GENE_ROWS)


def draw_genes(ax: Axes, genes: pd.DataFrame, region: Region) -> None:
    """Bars, with an arrowhead at the end that transcription runs to."""
    genes = pack_genes(genes, region, letters_across(ax, "x-small"))
    named, grain = genes[genes.named], (region.end - region.start) / STEPS
    y = named.row.to_numpy(float)
    bars = _boxes(named.start, named.end, y + 0.08, y + 0.26)
    ax.add_collection(PolyCollection(bars, color=BLUE, linewidths=0.3), autolim=False)
    rest = _joined_bars(genes.drop(named.index), grain, GENE_ROWS + 0.08, GENE_ROWS + 0.26, GREY)
    ax.add_collection(rest, autolim=False)
    for sign, marker, tip in (("+", 9, "end"), ("-", 8, "start")):
        rows = named[named.strand == sign]
        ax.plot(rows[tip], rows.row + 0.17, linestyle="", marker=marker, markersize=3.2, color=BLUE, markeredgewidth=0)
    for middle, row, symbol in zip(named.middle, named.row, named.symbol, strict=True):
        ax.text(middle, row + 0.38, plain(symbol), ha="center", va="top", fontsize="x-small", style="italic", color=INK)
    ax.set_ylim(gene_rows(genes), -0.1)
    name_track(ax, "Genes")


def gene_rows(genes: pd.DataFrame) -> float:
    """The height of packed genes, in rows. The one without names needs less."""
    return min(genes.row.to_numpy(int).max(initial=0) + 1, GENE_ROWS + 0.45)


def _joined_bars(rows: pd.DataFrame, grain: float, low: float, high: float, colour: str) -> PolyCollection:
    spans = joined((np.sort(rows.start), np.sort(rows.end)), grain) if len(rows) else np.zeros((0, 2))
    bars = _boxes(spans[:, 0], spans[:, 1], np.full(len(spans), low), np.full(len(spans), high))
    return PolyCollection(bars, color=colour, linewidths=0.4)


def _boxes(
    starts: Iterable[float], ends: Iterable[float], lows: np.ndarray, highs: np.ndarray
) -> list[list[tuple[float, float]]]:
    return [[(a, y), (a, z), (b, z), (b, y)] for a, b, y, z in zip(starts, ends, lows, highs, strict=True)]


COLOURS = {DELETION: VERMILION, DUPLICATION: BLUE, INVERSION: GREEN, TRANSLOCATION: PURPLE}
ROWS, ROW_HEIGHT = 8, 0.19
MOST_TRACED = 12
"""The breakpoints of more variants than this would hide the map."""


def variants_in(window: Region, source: TableSource) -> pd.DataFrame:
    """The variants that reach into a window, each with a `label`, and a `row`; `ROWS` for those that find no room."""
    table = read_variants(source).table
    mates = table.dropna(subset="mate_position")
    mates = mates.assign(chrom=mates["mate_chrom"], start=mates["mate_position"], end=mates["mate_position"])
    table = pd.concat([table, mates]).astype({"start": np.int64, "end": np.int64})
    table = table.assign(chrom=table["chrom"].map(spellings_in(table["chrom"].unique(), [window.chrom])))
    table = touching(table, window).drop_duplicates([*SPAN, "type"]).sort_values("start")
    if table.empty:
        log.warning("%s has nothing in %s.", describe(source), window)
    labels = [
        short(f"{name} ({kind})", 32) for name, kind in zip(table["variant"], table["type"].fillna("?"), strict=True)
    ]
    letter, padded = (window.end - window.start) / PAGE_LETTERS, [f"{label} " for label in labels]
    table = pack_labelled(table, padded, window, letter, ROWS)
    return table.assign(label=labels, colour=table["type"].map(COLOURS).fillna(GREY))


def track_height(variants: pd.DataFrame) -> float:
    return ROW_HEIGHT * (variants["row"].to_numpy().max(initial=0) + 1)


def draw_variants(ax: Axes, variants: pd.DataFrame) -> None:
    """A bar between ticks at the breakpoints. Those without room share a last row, unnamed."""
    for colour, rows in variants.groupby("colour"):
        ax.hlines(rows["row"] + 0.22, rows["start"], rows["end"], color=colour, linewidth=2.5)
        for side in ("start", "end"):
            ax.vlines(rows[side], rows["row"], rows["row"] + 0.44, color=colour, linewidth=0.9)
    for each in variants[variants["row"] < ROWS].itertuples():
        ax.text(each.middle, each.row + 0.47, each.label, ha="center", va="top", fontsize="x-small", color=INK)
    ax.set_ylim(track_height(variants) / ROW_HEIGHT, -0.05)
    name_track(ax, "Variants")


def trace_breakpoints(maps: Sequence[Axes], variants: pd.DataFrame | None) -> None:
    if variants is None or len(variants) > MOST_TRACED:
        return
    for ax in maps:
        for colour, rows in variants.groupby("colour"):
            places = np.union1d(rows["start"], rows["end"])
            ax.vlines(places, 0, 1, transform=ax.get_xaxis_transform(), color=colour, linewidth=0.8, linestyle="--")
