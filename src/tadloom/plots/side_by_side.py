"""The figures of `tadloom evaluate` for several sets of calls."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tadloom.evaluation.summary import LEVELS
from tadloom.plots.labels import short, short_labels
from tadloom.plots.parts import dumbbells, stacked_bars
from tadloom.plots.style import BLUE, COLUMN, FAINT, GREY, MARKERS, PAGE, SKY, genomic_axis, reads_axis, series_colours

_ACROSS = 4
_CHANCE = "open circles: the same calls, shifted"


def summary_figure(summary: pd.DataFrame) -> Figure:
    """A panel for each measure, with a row for each set."""
    sets = summary.drop_duplicates("calls")
    panels: dict[str, Callable[[Axes], object]] = {"Boundaries": partial(_bars, values=sets["boundaries"])}
    if sets["domains"].any():
        panels |= {
            "Domains": partial(_bars, values=sets["domains"]),
            "Size: median, quartiles": partial(_sizes, sets=sets),
            "Levels 1, 2, 3, deeper": partial(_levels, sets=sets),
            "Genome in gaps": partial(_bars, values=sets["gap_share"], form="{:.0%}"),
            "Domains that overlap": partial(_bars, values=sets["overlapping_share"], form="{:.0%}"),
        }
    if "peaks" in summary:
        files = summary["peaks"].unique()
        for name, label in zip(files, short_labels(files, 20), strict=True):
            rows = summary[summary["peaks"] == name]
            panels[f"Precision:\n{label}"] = partial(_against_chance, values=rows["precision"], chance=rows["chance"])
            panels[f"Boundaries with a peak:\n{label}"] = partial(_bars, values=rows["matched"])
    for title, column in (("Boundary F1", "boundary_f1"), ("Domain F1", "domain_f1")):
        if column in sets:
            panels[title] = partial(_bars, values=sets[column], form="{:.2f}")
    pairs = {"Convergent": ("convergent_share", "expected_share"), "Fit (TAD-adjR²)": ("adjusted_r2", "shifted_r2")}
    for title, (column, chance) in pairs.items():
        if column in sets:
            panels[title] = partial(_against_chance, values=sets[column], chance=sets[chance])
    if "fit_lift" in sets:
        panels["Fit less that of shifted"] = partial(_bars, values=sets["fit_lift"], form="{:.3f}")

    across = min(_ACROSS, len(panels))
    down = -(-len(panels) // across)
    figure = Figure((PAGE if across > 1 else COLUMN, down * (0.65 + 0.2 * len(sets)) + 0.2))
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for ax, (title, draw) in zip(axes, panels.items(), strict=False):
        draw(ax)
        ax.set_title(title, fontsize=7.5)
        ax.tick_params(left=False)
    for ax in axes[len(panels) :]:
        ax.remove()
    axes[0].set_yticks(range(len(sets)), short_labels(sets["calls"], 24))
    axes[0].set_ylim(len(sets) - 0.4, -0.6)
    if {"chance", "expected_share", "shifted_r2"} & set(summary):
        figure.supxlabel(_CHANCE, x=0.99, ha="right", fontsize=7, color=GREY)
    return figure


def _bars(ax: Axes, values: pd.Series, form: str = "{:,.0f}") -> None:
    bars = ax.barh(range(len(values)), values.fillna(0), 0.7, color=SKY)
    ax.bar_label(bars, ["" if pd.isna(value) else form.format(value) for value in values], padding=2, fontsize=6.5)
    low, high = min(values.fillna(0).min(), 0), max(values.fillna(0).max(), 0)
    ax.set(xlim=(low - 0.4 * (high - low) * (low < 0), high + 0.35 * ((high - low) or 1)), xticks=[])
    ax.spines["bottom"].set_visible(False)


def _against_chance(ax: Axes, values: pd.Series, chance: pd.Series) -> None:
    dumbbells(ax, values, chance, markersize=4)
    ax.set_xlim(min(0, chance.min(), values.min()), None)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))


def _sizes(ax: Axes, sets: pd.DataFrame) -> None:
    rows = np.arange(len(sets))
    ax.hlines(rows, sets["size_lower_quartile"], sets["size_upper_quartile"], color=SKY, linewidth=2.5)
    ax.plot(sets["median_size"], rows, "o", color=BLUE, markersize=4)
    ax.set_xlim(0, None)
    genomic_axis(ax.xaxis, ticks=3)


def _levels(ax: Axes, sets: pd.DataFrame) -> None:
    stacked_bars(ax, sets[list(LEVELS)].fillna(0), series_colours(len(LEVELS), ordered=True))
    ax.set_xticks([0, 0.5, 1])


def fits_figure(table: pd.DataFrame) -> Figure:
    figure, panels = Figure((PAGE, 2.6)), {"adjusted_r2": "TAD-adjR²", "fit_lift": "Less that of shifted domains"}
    for ax, (column, name) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        _lines(ax, table, "distance", column, markers=False)
        ax.axhline(0, color=FAINT, linewidth=0.6, zorder=0)
        ax.set(xlabel="Distance", ylabel=name, xlim=(0, None))
        genomic_axis(ax.xaxis, ticks=4)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper")
    return figure


def robustness_figure(table: pd.DataFrame) -> Figure:
    """Means over the repeats. Of several files of peaks, the first is shown."""
    panels = {"domains": "Domains", "weighted_similarity": "Weighted similarity"}
    if "peaks" in table:
        table = table[table["peaks"] == table["peaks"].iloc[0]]
        panels |= {"precision": f"Precision: {short(table['peaks'].iloc[0], 20)}", "matched": "Boundaries with a peak"}
    figure = Figure((PAGE, 2.5))
    for ax, (column, name) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        _lines(ax, table, "fraction", column, markers=True)
        reads_axis(ax, np.unique(table["fraction"]))
        ax.set(ylabel=name, ylim=(0, None))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=_ACROSS)
    return figure


def _lines(ax: Axes, table: pd.DataFrame, x: str, y: str, markers: bool) -> None:
    names = table["calls"].unique()
    looks = zip(names, short_labels(names, 24), series_colours(len(names)), cycle(MARKERS), strict=False)
    for name, label, colour, marker in looks:
        means = table[table["calls"] == name].groupby(x)[y].mean()
        ax.plot(means, color=colour, marker=marker if markers else "", markersize=3, label=label)
