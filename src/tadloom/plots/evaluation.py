"""The figures of `tadloom evaluate`."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tadloom.plots.labels import plain, short_labels
from tadloom.plots.parts import dumbbells
from tadloom.plots.style import COLUMN, GREY, MARKERS, PAGE, genomic_axis, reads_axis


def peaks_figure(table: pd.DataFrame) -> Figure:
    figure = Figure((5, 0.9 + 0.28 * len(table)))
    ax = figure.add_subplot()
    for points, label in zip(
        dumbbells(ax, table.precision, table.chance), ("moved by 5 to 20 bins", "as called"), strict=True
    ):
        points.set_label(label)
    ax.set_yticks(range(len(table)), short_labels(table.peaks, 32))
    ax.set(xlim=(0, 1), ylim=(len(table) - 0.5, -0.5), xlabel="Share of boundaries with a peak within half a bin")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, handletextpad=0)
    return figure


def fit_figure(table: pd.DataFrame) -> Figure:
    figure = Figure((COLUMN, 2.5))
    ax = figure.add_subplot()
    ax.plot(table.distance, table.adjusted_r2, label="as called")
    ax.plot(table.distance, table.shifted_r2, color=GREY, label="shifted")
    ax.legend()
    ax.set(xlabel="Distance", ylabel="TAD-adjR²", title=f"Mean over distances: {table.adjusted_r2.mean():.2f}")
    ax.set(xlim=(0, None), ylim=(min(0, table.adjusted_r2.min(), table.shifted_r2.min()), 1))
    genomic_axis(ax.xaxis, ticks=4)
    return figure


def downsampling_figure(table: pd.DataFrame) -> Figure:
    """Means over the repeats, with their range."""
    panels = {"Number called": ["domains", "boundaries"]}
    panels["Agreement"] = [name for name in ("boundary_f1", "domain_f1", "weighted_similarity") if name in table]
    series = {
        title: {name.replace("_", " ").replace("f1", "F1"): table[name] for name in names}
        for title, names in panels.items()
    }
    if "peaks" in table:
        series["Precision"] = {plain(name): rows.precision for name, rows in table.groupby("peaks", sort=False)}
    figure = Figure((PAGE, 2.7))
    for ax, (title, lines) in zip(figure.subplots(1, len(series)), series.items(), strict=True):
        for (name, values), marker in zip(lines.items(), cycle(MARKERS), strict=False):
            spread = values.groupby(table.fraction).agg(["mean", "min", "max"])
            (line,) = ax.plot(spread["mean"], marker=marker, markersize=3, label=name, clip_on=False)
            ax.fill_between(spread.index, spread["min"], spread["max"], color=line.get_color(), alpha=0.2, linewidth=0)
        reads_axis(ax, np.unique(table.fraction))
        ax.set(ylabel=title, ylim=(0, None if title == "Number called" else 1))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1.02), borderaxespad=0)
    return figure
