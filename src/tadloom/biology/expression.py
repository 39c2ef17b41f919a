"""`tadloom.genes_depth` and `tadloom.genes_expression`: genes and their expression by the level of their domains."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tadloom.biology.genes import Biotypes
from tadloom.biology.groups import level_classes, size_classes
from tadloom.biology.samples import Columns, Sample, log_expression, open_samples
from tadloom.biology.statistics import GENE_TEST, PERMUTATIONS, compare_genes, gene_test, with_floor, with_qvalues
from tadloom.drawing import (
    COLUMN,
    FAINT,
    PAGE,
    SKY,
    boxes,
    brackets,
    figure_files,
    series_colours,
    short,
    wrapped,
)
from tadloom.errors import InputError
from tadloom.intervals import SPAN
from tadloom.io.expression import Unit
from tadloom.io.tables import TableSource
from tadloom.results.call_set import Sources
from tadloom.results.result import Result
from tadloom.runs.arguments import check_range
from tadloom.runs.record import Record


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


def genes_depth(results: Sources, *, genes: TableSource, biotype: Biotypes = None, anchor: str = "gene") -> Result:
    """Find the domains that hold each gene, and its depth: the highest level among them, or 0.

    Args:
        results: Result folders or BED files of domains, in the order of their path. A comparison or time course is one
            sample for each condition. In Python also results, or a dictionary that names them.
        genes: A BED or GTF file, or a table.
        biotype: Use only the genes of these types, such as `protein_coding`.
        anchor: What a domain must hold: the whole `gene`, or its start site (`tss`).

    Returns:
        `genes` and `gene_domains`.

    Example:
        tadloom.genes_depth("calls", genes="genes.bed").genes.query("depth >= 2")
    """
    record = Record()
    samples = open_samples(record, results, genes, biotype, anchor)
    tables = {
        "genes": pd.concat([sample.placed for sample in samples], ignore_index=True),
        "gene_domains": pd.concat([sample.gene_domains() for sample in samples], ignore_index=True),
    }
    record.attachments |= figure_files("depth", depth_figure, tables["genes"])
    return record.result("genes depth", tables, anchor=anchor)


DEEP = 3
"""Samples are compared by their genes in domains of this level or more."""


def expression_by_domain(
    samples: Sequence[Sample], resolution: int, permutations: int, seed: int
) -> dict[str, pd.DataFrame]:
    """The tables `domain_expression`, `genes` (the expressed genes in domains) and `tests`."""
    genes = [_expressed_genes(sample, resolution) for sample in samples]
    tests = [
        {"sample": sample.name, "grouping": grouping, **test}
        for sample, table in zip(samples, genes, strict=True)
        for grouping, column in (("level", "level_class"), ("size", "size_class"))
        for test in compare_genes(table, "log2_expression", column, _pairs(table[column]), permutations, seed)
    ]
    for earlier, later in combinations([table[table["depth"] >= DEEP] for table in genes], 2):
        if len(earlier) and len(later):
            names = later["sample"].iloc[0], earlier["sample"].iloc[0]
            tests.append(
                {"grouping": "sample", **gene_test(*names, later["log2_expression"], earlier["log2_expression"])}
            )
    table = with_qvalues(pd.DataFrame(tests, columns=["sample", "grouping", *GENE_TEST]))
    return {
        "domain_expression": pd.concat([_domain_values(sample, resolution) for sample in samples], ignore_index=True),
        "genes": pd.concat(genes, ignore_index=True),
        "tests": with_floor(table, permutations, sides=2),
    }


def _pairs(classes: pd.Series) -> list[tuple[str, str]]:
    """Each class with every earlier one."""
    return [(later, earlier) for earlier, later in combinations(classes.cat.categories, 2)]


def _expressed_genes(sample: Sample, resolution: int) -> pd.DataFrame:
    """Each gene once, with the classes of its innermost domain."""
    genes = sample.placed.query("depth > 0 and expression > 0").drop(columns="measurable")
    return genes.assign(
        log2_expression=log_expression(genes["expression"]),
        level_class=level_classes(genes["depth"]),
        size_class=size_classes((genes["domain_end"] - genes["domain_start"]).astype(float), resolution),
    )


def _domain_values(sample: Sample, resolution: int) -> pd.DataFrame:
    """Each domain with the mean of its genes' non-zero expression, as log2(1 + mean)."""
    values = sample.placed.loc[sample.members["gene"], "expression"].set_axis(sample.members["domain"])
    expressed, domains = values[values > 0].groupby(level=0), sample.domains
    return domains[[*SPAN, "level"]].assign(
        sample=sample.name,
        genes=expressed.size().reindex(domains.index, fill_value=0),
        log2_expression=log_expression(expressed.mean()),
        level_class=level_classes(domains["level"]),
        size_class=size_classes(domains["end"] - domains["start"], resolution),
    )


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


def genes_expression(
    results: Sources,
    *,
    genes: TableSource,
    biotype: Biotypes = None,
    expression: TableSource,
    expression_columns: Columns = None,
    expression_unit: Unit | None = None,
    anchor: Literal["gene", "tss"] = "gene",
    seed: int = 0,
) -> Result:
    """Compare expression between the levels and the lengths of domains.

    Args:
        results, genes, biotype, anchor: As in `genes_depth`.
        expression: A table of genes x samples, or the output of featureCounts, HTSeq, salmon or STAR.
        expression_columns: Each sample's column of that table, as `SAMPLE=COLUMN` or in the samples' order; `a,b`
            averages replicates. By default the column of the sample's name. In Python also a dictionary.
        expression_unit: What the table holds. By default its format or its values must tell.
        seed: The seed of all random steps.

    Returns:
        `domain_expression`, `genes` and `tests`.

    Example:
        tadloom.genes_expression("calls", genes="genes.bed", expression="tpm.tsv", expression_columns="control").tests
    """
    check_range(0, seed=seed)
    record = Record()
    samples = open_samples(record, results, genes, biotype, anchor, expression, expression_columns, expression_unit)
    tables = expression_by_domain(samples, samples[0].calls.resolution, PERMUTATIONS, seed)
    if tables["genes"].empty:
        raise InputError("no expressed gene lies in a domain; check the genes, the expression table and the assembly.")
    record.attachments |= figure_files(
        "expression", expression_figure, tables["domain_expression"], tables["genes"], tables["tests"]
    )
    return record.result("genes expression", tables, anchor=anchor, seed=seed)
