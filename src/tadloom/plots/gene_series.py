"""Depth and expression along a path of samples, of groups of genes and of single ones."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tadloom.plots.labels import short
from tadloom.plots.parts import sample_ticks
from tadloom.plots.style import COLUMN, GREY, MARKERS, PAGE, SKY, VERMILION, series_colours

_ACROSS = 3


def group_series_figure(table: pd.DataFrame) -> Figure:
    """Each group's mean depth, and its median expression."""
    names = {"mean_depth": "Mean depth", "median_expression": "Median expression"}
    panels = {column: name for column, name in names.items() if column in table}
    groups = list(table[table["genes"] > 0].groupby("group", sort=False))
    colours = [GREY, *series_colours(max(len(groups) - 1, 1))]
    if [name for name, _ in groups[1:]] == ["THC up", "THC down"]:
        colours[1:] = colours[:0:-1]  # As in the figure of the classes.
    figure = Figure((PAGE if len(panels) > 1 else COLUMN + 1.3, 2.6))
    for ax, (column, name) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for (group, rows), colour, marker in zip(groups, colours, cycle(MARKERS), strict=False):
            label = f"{short(group, 24)} ({rows['genes'].iloc[0]:,})"
            ax.plot(rows[column].to_numpy(), marker=marker, markersize=3, color=colour, label=label, clip_on=False)
        sample_ticks(ax, list(table["sample"].unique()))
        ax.set(ylabel=name, ylim=(0, None))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper")
    return figure


def gene_series_figure(table: pd.DataFrame) -> Figure:
    """A panel for each gene, whose rows share a label: expression as bars, and depth as a line."""
    genes, with_expression = list(table.groupby(level=0, sort=False)), "expression" in table
    across = min(_ACROSS, len(genes))
    down = -(-len(genes) // across)
    figure = Figure((COLUMN if across == 1 else PAGE, 1.6 * down + 0.7))
    for at, (_, rows) in enumerate(genes):
        ax = figure.add_subplot(down, across, at + 1)
        depth = ax.twinx() if with_expression else ax
        if with_expression:
            ax.bar(range(len(rows)), rows["expression"], 0.6, color=SKY)
            ax.set(ylabel="Expression", ylim=(0, None if rows["expression"].max() > 0 else 1))
            depth.spines["right"].set_visible(True)
        depths = np.where(rows["measurable"], rows["depth"], np.nan)
        depth.plot(depths, marker="o", markersize=3.5, color=VERMILION, clip_on=False)
        depth.set_ylim(0, max(table["depth"].max(), 1) + 0.3)
        depth.set_ylabel("Depth", color=VERMILION)
        depth.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.set_title(short(rows["symbol"].iloc[0], 24), style="italic")
        sample_ticks(ax, list(rows["sample"]))
        ax.tick_params(labelbottom=at >= len(genes) - across)
    return figure
