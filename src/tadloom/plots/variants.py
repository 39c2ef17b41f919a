"""Structural variants in a window: a track of bars, and their breakpoints traced up through the maps."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tadloom.genome import Region, spellings_in
from tadloom.intervals import SPAN, touching
from tadloom.io.annotations.variant_types import DELETION, DUPLICATION, INVERSION, TRANSLOCATION
from tadloom.io.annotations.variants import read_variants
from tadloom.io.tables import TableSource, describe
from tadloom.plots.labels import short
from tadloom.plots.style import BLUE, GREEN, GREY, INK, PURPLE, VERMILION
from tadloom.plots.tracks import PAGE_LETTERS, name_track, pack_labelled

log = logging.getLogger(__name__)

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
