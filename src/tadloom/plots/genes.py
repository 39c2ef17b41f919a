"""Figures of genes in domains: depth, expression, hierarchy change and coregulation."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tadloom.biology.clustering import wide
from tadloom.biology.coregulation import KINDS
from tadloom.biology.hierarchy_change import CLASSES, STEP, step_name
from tadloom.biology.samples import log_expression
from tadloom.plots.labels import short, wrapped
from tadloom.plots.parts import boxes, brackets, name_points, sample_ticks
from tadloom.plots.style import BLUE, COLUMN, FAINT, GREY, INK, PAGE, SKY, VERMILION, count_axis, series_colours

_CLASS_COLOURS = {"down": BLUE, "intermediate": FAINT, "normal": GREY, "up": VERMILION}
_KIND_TITLES = ("Up-coregulated", "Down-coregulated", "Coactive", "Coinactive")


def depth_figure(genes: pd.DataFrame) -> Figure:
    """The number of measurable genes at each depth."""
    figure = Figure(figsize=(COLUMN, 2.4))
    ax, samples = figure.add_subplot(), list(genes[genes["measurable"]].groupby("sample", sort=False))
    for at, ((name, rows), colour) in enumerate(zip(samples, series_colours(len(samples)), strict=True)):
        counts, width = rows["depth"].value_counts(), 0.8 / len(samples)
        ax.bar(counts.index - 0.4 + (at + 0.5) * width, counts, width, color=colour, label=wrapped(name, 22))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Depth (0: in no domain)", ylabel="Genes")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def expression_figure(domains: pd.DataFrame, genes: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """For each sample, by level and by size: the domains' values, and the genes' with tests of neighbouring classes."""
    samples = list(genes["sample"].unique())
    figure = Figure(figsize=(PAGE, 2.4 * len(samples) + 0.3))
    for sample, axes in zip(samples, figure.subplots(len(samples), 2, squeeze=False), strict=True):
        for ax, grouping in zip(axes, ("level", "size"), strict=True):
            by_gene, by_domain = (
                table[table["sample"] == sample].groupby(f"{grouping}_class", observed=True)["log2_expression"]
                for table in (genes, domains)
            )
            order = [str(name) for name, _ in by_gene]
            places = np.arange(len(order))
            keys = [
                boxes(ax, [grouped.get_group(name) for name in order], places + shift, 0.3, [fill] * len(order))[0]
                for grouped, shift, fill in ((by_domain, -0.18, FAINT), (by_gene, 0.18, SKY))
            ]
            ax.set_xticks(places, [f"{wrapped(name, 10)}\n({len(rows):,})" for name, rows in by_gene])
            ax.set(ylabel="log2(1 + expression)", title=f"{short(sample, 36)}, by domain {grouping}")
            own = tests[tests["sample"] == sample]
            neighbours = pd.MultiIndex.from_frame(own[["reference", "group"]]).isin(list(pairwise(order)))
            brackets(ax, own[neighbours], order, offset=0.18)
    labels = ["domains: mean of their expressed genes", "genes, in their innermost domain (counted and tested)"]
    figure.legend(keys, labels, loc="outside upper center", ncols=2)
    return figure


def hierarchy_figure(genes: pd.DataFrame, tests: pd.DataFrame | None, named: pd.Index) -> Figure:
    """One step's changes in depth and, if there are tests, the expression of each class and of the `named` genes."""
    step = step_name(*genes.iloc[0][STEP])
    figure = Figure(figsize=(COLUMN if tests is None else PAGE, 2.6))
    axes = figure.subplots(1, 1 if tests is None else 3, squeeze=False)[0]
    for name, colour in _CLASS_COLOURS.items():
        if len(counts := genes.loc[genes["thc_class"] == name, "thc"].value_counts()):
            axes[0].bar(counts.index, counts, color=colour, label=f"{name} ({counts.sum():,})")
    axes[0].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes[0].set(xlabel="Change in depth (THC)", ylabel="Genes")
    figure.legend(loc="outside lower center", ncols=2 if tests is None else 4)
    figure.suptitle(short(step, 55 if tests is None else 110), x=0.01, ha="left", fontsize=8.5)
    if tests is not None:
        _expression_changes(axes[1], genes.dropna(subset="log2_change"), tests[tests["step"] == step])
        _expression_scatter(axes[2], genes, named)
    return figure


def _expression_changes(ax: Axes, genes: pd.DataFrame, tests: pd.DataFrame) -> None:
    if order := [name for name in CLASSES if (genes["thc_class"] == name).any()]:
        values = [genes.loc[genes["thc_class"] == name, "log2_change"] for name in order]
        boxes(ax, values, np.arange(len(order)), 0.55, [_CLASS_COLOURS[name] for name in order])
    ax.axhline(0, color=FAINT, linewidth=0.6, zorder=0)
    ax.set_xticks(range(len(order)), order)
    ax.set(ylabel="log2 change in expression", xlabel="THC class")
    brackets(ax, tests, order)


def _expression_scatter(ax: Axes, genes: pd.DataFrame, named: pd.Index) -> None:
    moved = genes[genes["thc_class"].isin(["up", "down"]) | genes.index.isin(named)]
    before, after = (log_expression(moved[f"expression_{side}"]) for side in STEP)
    ax.scatter(before, after, s=5, c=list(moved["thc_class"].map(_CLASS_COLOURS)), alpha=0.6, linewidths=0)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
    xlabel, ylabel = (f"{wrapped(genes[side].iloc[0], 34)}\nlog2(1 + expression)" for side in STEP)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    points = pd.DataFrame({"x": before, "y": after, "name": moved["symbol"]})
    name_points(ax, points[points.index.isin(named)].dropna())


def domain_counts_figure(counts: pd.DataFrame) -> Figure:
    """The number of domains of each level and size along the path."""
    figure = Figure(figsize=(PAGE, 2.6))
    for ax, (grouping, rows) in zip(figure.subplots(1, 2), counts.groupby("grouping", sort=False), strict=True):
        matrix = wide(rows, "sample", "group", "domains")
        for group, colour in zip(matrix, series_colours(matrix.shape[1], ordered=True), strict=True):
            ax.plot(matrix[group].to_numpy(), marker="o", markersize=3, color=colour, label=group)
        sample_ticks(ax, list(matrix.index))
        ax.set(ylabel="Domains", ylim=(0, None), title=f"By {grouping}")
        count_axis(ax.yaxis)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def coregulation_figure(table: pd.DataFrame) -> Figure:
    """For each kind, the domains found in each sample against those expected, with Z and p."""
    kinds = [(kind, title) for kind, title in zip(KINDS, _KIND_TITLES, strict=True) if (table["kind"] == kind).any()]
    samples = table["sample"].nunique()
    rows = len(kinds) // 2 if samples > 3 else 1
    figure = Figure(figsize=(COLUMN if samples == 1 else PAGE, 2.3 * rows + 0.3))
    for ax, (kind, title) in zip(figure.subplots(rows, len(kinds) // rows).flat, kinds, strict=True):
        tests = table[table["kind"] == kind]
        places = np.arange(len(tests))
        ax.bar(places, tests["observed"], 0.6, color=SKY, label="observed")
        ax.hlines(tests["expected"], places - 0.38, places + 0.38, color=INK, linewidth=1, label="expected from shifts")
        tops = tests[["observed", "expected"]].max(axis=1)
        for place, top, z, pvalue in zip(places, tops, tests["z"], tests["pvalue"], strict=True):
            text = "\n".join(f"{name} = {value:.2g}" for name, value in (("Z", z), ("p", pvalue)) if np.isfinite(value))
            ax.annotate(text, (place, top), (0, 2), textcoords="offset points", ha="center", va="bottom", fontsize=6)
        sample_ticks(ax, list(tests["sample"]))
        ax.set(title=title, ylabel="Domains", ylim=(0, 1.25 * max(tops.max(), 1)))
        count_axis(ax.yaxis)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
