"""Figures of enrichment at boundaries, and of profiles around them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tadloom.biology.clustering import wide
from tadloom.biology.significance import SIGNIFICANT
from tadloom.genome import format_size
from tadloom.plots.labels import label_width, short, wrapped
from tadloom.plots.parts import ORDERED, ROW, bare, colour_limit, drawable, fold_heatmap, log2, plain_bar, symbol
from tadloom.plots.style import BLUE, COLUMN, FAINT, GREY, INK, PAGE, VERMILION, genomic_axis, series_colours

TOP_SETS = 25
FEW_ANNOTATIONS = 3


def enrichment_figure(table: pd.DataFrame, title: str, row: str = "annotation") -> Figure:
    """Bars for all boundaries and, beside them, a heat map of each grouping."""
    table = drawable(table)
    if table[row].nunique() <= FEW_ANNOTATIONS:
        return _groups_figure(table, title, row)
    overall = table[table["grouping"] == "all"].sort_values("fold_change", ascending=False, kind="stable")
    names = [short(name) for name in overall[row]]
    groupings = dict(list(table[table["grouping"] != "all"].groupby("grouping", sort=False)))
    widths = [1.7, *(0.19 * rows["group"].nunique() for rows in groupings.values())]
    width = label_width(names) + sum(widths) + 0.12 * len(widths) + (0.9 if groupings else 0.3)
    figure = Figure(figsize=(max(width, COLUMN), ROW * max(len(names), 5) + (2.2 if groupings else 1.1)))
    bars, *maps = figure.subplots(1, len(widths), width_ratios=widths, sharey=True, squeeze=False)[0]
    limit = colour_limit(log2(table[["fold_change"]]).to_numpy())
    for ax, (grouping, rows) in zip(maps, groupings.items(), strict=True):
        rows = rows.assign(group=rows["group"] + rows["boundaries"].map(" ({:,})".format))
        folds, qvalues = (wide(rows, row, "group", value).loc[overall[row]] for value in ("fold_change", "qvalue"))
        image = fold_heatmap(ax, log2(folds), limit, qvalues < SIGNIFICANT)
        ax.set_title(grouping, fontsize=7, loc="center")
    if maps:
        label = f"log2 fold change (dot: q < {SIGNIFICANT})"
        plain_bar(figure, image, label, ax=maps, shrink=min(1, 10 / len(names)), aspect=16)
    _fold_bars(bars, overall, names, f"all ({overall['boundaries'].iloc[0]:,})")
    figure.suptitle(title, x=0.01, ha="left", fontsize=9)
    return figure


def _groups_figure(table: pd.DataFrame, title: str, row: str) -> Figure:
    """A few annotations need no heat map: each gets a panel, with a bar for each group."""
    panels = list(table.groupby(row, sort=False))
    groups = panels[0][1]
    names = [f"{short(name)} ({size:,})" for name, size in zip(groups["group"], groups["boundaries"], strict=True)]
    figure = Figure(figsize=(max(label_width(names) + 1.7 * len(panels) + 0.3, COLUMN), ROW * len(names) + 1.3))
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (name, rows) in zip(axes, panels, strict=True):
        _fold_bars(ax, rows, names, wrapped(name, 28))
        for place in np.flatnonzero(rows["grouping"] != rows["grouping"].shift())[1:]:
            ax.axhline(place - 0.5, color=FAINT, linewidth=0.6, zorder=0)
    figure.suptitle(title, x=0.01, ha="left", fontsize=9)
    return figure


def _fold_bars(ax: Axes, rows: pd.DataFrame, names: list[str], title: str) -> None:
    folds = log2(rows[["fold_change"]])["fold_change"].clip(-4, 4)
    fills = np.where(rows["qvalue"] < SIGNIFICANT, np.where(folds > 0, VERMILION, BLUE), FAINT)
    ax.barh(range(len(rows)), folds, color=fills, height=0.7)
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.set_yticks(range(len(rows)), names)
    ax.set(
        ylim=(len(rows) - 0.5, -0.5), xlabel=f"log2 fold change\n(grey: q \N{GREATER-THAN OR EQUAL TO} {SIGNIFICANT})"
    )
    ax.set_title(title, fontsize=7, loc="center")
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def profiles_figure(profiles: pd.DataFrame, grouping: str) -> Figure:
    """A panel for each annotation, with a line for each group of one grouping."""
    panels = list(profiles[profiles["grouping"] == grouping].groupby("annotation", sort=False))
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(COLUMN if columns == 1 else PAGE, (2.2 if columns < 3 else 1.5) * rows + 0.6))
    for at, (name, panel) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, at)
        groups = dict(list(panel.groupby("group", sort=False)))
        for (group, line), colour in zip(groups.items(), series_colours(len(groups), grouping in ORDERED), strict=True):
            profile_line(
                ax, line, BLUE if len(groups) == 1 else colour, f"{short(group)} ({line['boundaries'].iloc[0]:,})"
            )
        ax.set_title(wrapped(name, 26 if columns > 2 else 48), fontsize=7.5)
    figure.supxlabel("Distance from the boundary (mean and standard error)", fontsize=8)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2 if columns == 1 else 4
    )
    return figure


def profile_line(ax: Axes, line: pd.DataFrame, colour: str, label: str) -> None:
    offsets, means, errors = line["offset"], line["mean"], line["standard_error"]
    ax.fill_between(offsets, means - errors, means + errors, color=colour, alpha=0.18, linewidth=0)
    ax.plot(offsets, means, color=colour, label=label, linewidth=0.9)
    ax.axvline(0, color=FAINT, linewidth=0.6, zorder=0)
    step = format_size(offsets.iloc[1] - offsets.iloc[0])
    units = {"count": f"Count in {step}", "coverage": "Share covered", "signal": "Signal"}
    ax.set_ylabel(units[line["measure"].iloc[0]], fontsize=7)
    genomic_axis(ax.xaxis, ticks=3)


def gene_sets_figure(table: pd.DataFrame) -> Figure:
    """The sets with the smallest p-values, in every group: colour for the p-value, area for the genes."""
    table = table.assign(row=table.groupby(["collection", "annotation"]).ngroup())
    top = table.sort_values("pvalue", kind="stable").drop_duplicates("row").head(TOP_SETS)
    shown = table[table["row"].isin(top["row"]) & (table["observed"] > 0)]
    groups = list((shown if len(shown) else table)["group"].unique())
    names = [short(name, 64) for name in top["annotation"]]
    height = 0.18 * max(len(names), 8) + label_width(groups) + 1
    figure = Figure(figsize=(max(label_width(names) + 0.22 * len(groups) + 1.3, 4.6), height))
    ax = figure.add_subplot()
    holds = shown["qvalue"] < SIGNIFICANT
    strength, most = -np.log10(shown["pvalue"].clip(lower=1e-300)), max(1, shown["observed"].max())
    dots = ax.scatter(
        pd.Index(groups).get_indexer(shown["group"]),
        pd.Index(top["row"]).get_indexer(shown["row"]),
        s=6 + 80 * shown["observed"] / most,
        c=strength,
        cmap="Oranges",
        vmin=0,
        vmax=max(4, strength.max()),
        edgecolors=np.where(holds, INK, FAINT).tolist(),
        linewidths=np.where(holds, 1, 0.3).tolist(),
    )
    ax.set_xticks(range(len(groups)), map(short, groups), rotation=90)
    ax.set_yticks(range(len(names)), names)
    ax.set(xlim=(-0.6, len(groups) - 0.4), ylim=(len(names) - 0.4, -0.6))
    bare(ax)
    plain_bar(figure, dots, "\N{MINUS SIGN}log10 p", shrink=min(1, 10 / len(names)), aspect=16, fraction=0.3)
    verdict = f"q < {SIGNIFICANT}" + ("" if holds.any() else " (none here)")
    keys = [symbol("o", GREY, f"{most:g} genes", ms=86**0.5), symbol("o", INK, verdict, mfc="white", ms=6)]
    figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return figure
