"""`tadloom.genes_hierarchy`: how the depth of genes among domains changes along a path of samples (THC)."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle, pairwise
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import leaves_list

from tadloom.biology.clustering import sample_clusters_figure, sample_tree, wide
from tadloom.biology.genes import Biotypes, find_genes
from tadloom.biology.groups import level_classes, size_classes
from tadloom.biology.samples import GENE, Columns, Sample, log_expression, open_samples
from tadloom.biology.statistics import GENE_TEST, PERMUTATIONS, compare_genes, with_floor, with_qvalues
from tadloom.drawing import (
    BLUE,
    COLUMN,
    FAINT,
    GREY,
    MARKERS,
    PAGE,
    SKY,
    VERMILION,
    boxes,
    brackets,
    count_axis,
    figure_files,
    name_points,
    sample_ticks,
    series_colours,
    short,
    wrapped,
)
from tadloom.errors import InputError
from tadloom.io.expression import Unit
from tadloom.io.gene_sets import read_gene_list, write_gene_list
from tadloom.io.tables import TableSource
from tadloom.io.text import listing
from tadloom.results.call_set import Sources
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, as_list, check_range
from tadloom.runs.record import Record

CLASSES = ("down", "normal", "up")
STEP = ["reference", "condition"]
ACTIVE = 1.0
"""Samples are clustered by the genes that reach this expression in any of them."""


def classify(changes: pd.Series, least: int | None = None) -> np.ndarray:
    """Up beyond the median rise, down beyond the median fall, normal at 0; or up and down from `least` levels on."""
    if least is None:
        up, down = changes > changes[changes > 0].median(), changes < changes[changes < 0].median()
    else:
        up, down = changes >= least, changes <= -least
    return np.select([up, down, changes == 0], ["up", "down", "normal"], "intermediate")


def steps(samples: Sequence[Sample]) -> list[tuple[Sample, Sample]]:
    """The first sample against the last, then, on a longer path, each against the next."""
    return [(samples[0], samples[-1]), *(pairwise(samples) if len(samples) > 2 else ())]


def gene_changes(earlier: Sample, later: Sample, least: int | None) -> pd.DataFrame:
    """The genes that are measurable in both samples, with their change in depth and any change in expression."""
    both = earlier.genes["measurable"] & later.genes["measurable"]
    before, after = earlier.placed[both], later.placed[both]
    table = before[GENE].assign(
        reference=earlier.name,
        condition=later.name,
        depth_reference=before["depth"],
        depth_condition=after["depth"],
        thc=after["depth"] - before["depth"],
    )
    table["thc_class"] = classify(table["thc"], least)
    if "expression" not in before:
        return table
    return table.assign(
        expression_reference=before["expression"],
        expression_condition=after["expression"],
        log2_change=log_expression(after["expression"]) - log_expression(before["expression"]),
    )


def expression_tests(changes: Sequence[pd.DataFrame], permutations: int, seed: int) -> pd.DataFrame:
    """For each step, whether the change in expression differs between the classes."""
    pairs = [("up", "normal"), ("down", "normal"), ("up", "down")]
    tests = [
        {"step": step_name(*genes.iloc[0][STEP]), **test}
        for genes in changes
        for test in compare_genes(genes, "log2_change", "thc_class", pairs, permutations, seed)
    ]
    return with_floor(with_qvalues(pd.DataFrame(tests, columns=["step", *GENE_TEST])), permutations, sides=2)


def step_name(reference: str, condition: str) -> str:
    return f"{reference} to {condition}"


def domain_counts(samples: Sequence[Sample], resolution: int) -> pd.DataFrame:
    """The number of each sample's domains in each class of level and of size, on the chromosomes that all share."""
    shared = set.intersection(*(set(sample.domains["chrom"]) for sample in samples))
    rows = []
    for sample in samples:
        domains = sample.domains[sample.domains["chrom"].isin(shared)]
        sizes = size_classes(domains["end"] - domains["start"], resolution)
        for grouping, classes in (("level", level_classes(domains["level"])), ("size", sizes)):
            rows += [(sample.name, grouping, *count) for count in classes.value_counts(sort=False).items()]
    counts = pd.DataFrame(rows, columns=["sample", "grouping", "group", "domains"])
    return counts[counts.groupby("group")["domains"].transform("any")].reset_index(drop=True)


def sample_correlations(samples: Sequence[Sample]) -> pd.DataFrame:
    """Pearson's correlation of the active genes' log expression for every two samples, in the order of their tree."""
    values = pd.DataFrame({sample.name: sample.expression for sample in samples})
    matrix = log_expression(values[values.max(axis=1) >= ACTIVE]).corr()
    order = leaves_list(sample_tree(matrix))
    pairs = pd.MultiIndex.from_product([matrix.index[order]] * 2, names=["sample", "other"]).to_frame(index=False)
    return pairs.assign(correlation=matrix.iloc[order, order].to_numpy().ravel())


def class_lists(genes: pd.DataFrame) -> dict[str, list[str]]:
    """The symbols of the up and of the down genes of each step that has any."""
    several = len(genes[STEP].drop_duplicates()) > 1
    return {
        f"{name} ({step_name(*step)})" if several else name: symbols.tolist()
        for step, rows in genes.groupby(STEP, sort=False)
        for name in ("up", "down")
        if len(symbols := rows.loc[rows["thc_class"] == name, "symbol"])
    }


def attach_lists(genes: pd.DataFrame, record: Record) -> None:
    """The symbols of each class of one step, and of its universe, as files for other tools."""
    for name in CLASSES:
        record.attachments[f"{name}.txt"] = partial(write_gene_list, genes.loc[genes["thc_class"] == name, "symbol"])
    record.attachments["universe.txt"] = partial(write_gene_list, genes["symbol"])
    for name, moved in (("up", genes["thc"] > 0), ("down", genes["thc"] < 0)):
        if moved.any() and not (genes["thc_class"] == name).any():
            record.warn(
                f"no gene is {name}, although {moved.sum():,} move that way: none goes beyond the cut-off. "
                "With --min-thc 1 they all count."
            )


MOST_NAMED = 24
EXAMPLES = 3
"""Unless genes are named, so many that rise, and so many that fall, are shown."""
_QUARTILES = {"median_expression": 0.5, "expression_lower_quartile": 0.25, "expression_upper_quartile": 0.75}


def gene_series(samples: Sequence[Sample]) -> pd.DataFrame:
    """Each gene in each sample in which the map has data there."""
    table = pd.concat([sample.placed[sample.placed["measurable"]] for sample in samples]).sort_index(kind="stable")
    return table.filter([*GENE, "sample", "depth", "expression"]).reset_index(drop=True)


def groups_of(
    samples: Sequence[Sample], change: pd.DataFrame, lists: GeneLists | None, record: Record
) -> dict[str, pd.Index]:
    """The labels of all genes, and of those on each list or, without lists, of the up and the down genes."""
    genes = samples[0].genes
    groups = {"all genes": genes.index}
    for name, source in record.named(lists, "gene_list").items():
        labels = find_genes(names := read_gene_list(source), genes)
        if not (labels >= 0).any():
            raise InputError(
                f"no gene of {name}, such as {listing(names, 3)}, is among those on the calls' chromosomes."
            )
        groups[name] = genes.index.intersection(labels)
    if lists is None:
        groups |= {f"THC {name}": change.index[change["thc_class"] == name] for name in ("up", "down")}
    return groups


def group_series(samples: Sequence[Sample], groups: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Only genes that are measurable in every sample count, so that each group is the same throughout."""
    everywhere = pd.concat([sample.genes["measurable"] for sample in samples], axis=1).all(axis=1)
    rows = []
    for name, labels in groups.items():
        for sample in samples:
            genes = sample.placed[everywhere & everywhere.index.isin(labels)]
            row = {"group": name, "sample": sample.name, "genes": len(genes), "mean_depth": genes["depth"].mean()}
            if "expression" in genes:
                row |= {column: genes["expression"].quantile(share) for column, share in _QUARTILES.items()}
            rows.append(row)
    return pd.DataFrame(rows)


def named_genes(samples: Sequence[Sample], names: Sequence[str]) -> pd.Index:
    if len(names) > MOST_NAMED:
        raise InputError(f"--gene takes up to {MOST_NAMED} names; give more as a --gene-list, or see gene_series.tsv.")
    labels = find_genes(names, samples[0].genes)
    if unknown := [name for name, label in zip(names, labels, strict=True) if label < 0]:
        raise InputError(f"--genes has no {listing(unknown)} on the calls' chromosomes; check the name and --biotype.")
    return pd.Index(labels).unique()


def most_changed(change: pd.DataFrame) -> pd.Index:
    """The genes whose depth rises and falls most; among equals, those whose expression changes most."""
    if "log2_change" in change:
        change = change.dropna(subset="log2_change").sort_values("log2_change", key=np.abs, ascending=False)
    rising, falling = (change["thc"][sign * change["thc"] > 0].abs().nlargest(EXAMPLES) for sign in (1, -1))
    return rising.index.append(falling.index)


_CLASS_COLOURS = {"down": BLUE, "intermediate": FAINT, "normal": GREY, "up": VERMILION}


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


def genes_hierarchy(
    results: Sources,
    *,
    genes: TableSource,
    biotype: Biotypes = None,
    expression: TableSource | None = None,
    expression_columns: Columns = None,
    expression_unit: Unit | None = None,
    min_thc: int | None = None,
    gene: str | Sequence[str] | None = None,
    gene_list: GeneLists | None = None,
    anchor: Literal["gene", "tss"] = "gene",
    seed: int = 0,
) -> Result:
    """Follow each gene's depth along a path of two or more samples, and class the genes as up, down or normal.

    Args:
        results, genes, biotype, anchor: As in `genes_depth`.
        expression, expression_columns, expression_unit: As in `genes_expression`.
        min_thc: The change in depth from which a gene is up or down; by default, beyond the median change.
        gene: Genes to follow one by one, and to name in the figures. By default, some whose depth changes most.
        gene_list: Files of genes to follow, each as a group. In Python also named lists.
        seed: The seed of all random steps.

    Returns:
        `genes`, `domain_counts`, and along the path `gene_series` and `group_series`; with `expression` also `tests`
        and `sample_correlations`.

    Example:
        tadloom.genes_hierarchy("changes", genes="genes.bed", min_thc=1).genes.query("thc_class == 'up'")
    """
    check_range(1, min_thc=min_thc)
    check_range(0, seed=seed)
    record = Record()
    samples = open_samples(
        record, results, genes, biotype, anchor, expression, expression_columns, expression_unit, compared=True
    )
    changes = [gene_changes(*step, min_thc) for step in steps(samples)]
    if any(step.empty for step in changes):
        raise InputError("no gene is measurable in two of the samples; call them on the same regions.")
    coarsest = max(sample.calls.resolution for sample in samples)
    tables = {
        "genes": pd.concat(changes, ignore_index=True),
        "domain_counts": domain_counts(samples, coarsest),
        "gene_series": gene_series(samples),
        "group_series": group_series(samples, groups_of(samples, changes[0], gene_list, record)),
    }
    named = named_genes(samples, as_list(gene)) if gene else most_changed(changes[0])
    if expression is not None:
        tables["tests"] = expression_tests(changes, PERMUTATIONS, seed)
        tables["sample_correlations"] = sample_correlations(samples)
        record.attachments |= figure_files("sample_clusters", sample_clusters_figure, tables["sample_correlations"])
    attach_lists(changes[0], record)
    record.attachments |= figure_files("hierarchy_change", hierarchy_figure, changes[0], tables.get("tests"), named)
    record.attachments |= figure_files("group_series", group_series_figure, tables["group_series"])
    if len(named):
        shown = [sample.placed.loc[named] for sample in samples]
        record.attachments |= figure_files("gene_series", gene_series_figure, pd.concat(shown))
    record.attachments |= figure_files("domain_counts", domain_counts_figure, tables["domain_counts"])
    return record.result("genes hierarchy", tables, anchor=anchor, min_thc=min_thc, gene=as_list(gene), seed=seed)
