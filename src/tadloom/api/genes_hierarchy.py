"""`tadloom.genes_hierarchy`."""

from collections.abc import Sequence

import pandas as pd

from tadloom.biology import gene_series, hierarchy_change
from tadloom.biology.genes import Biotypes
from tadloom.biology.opening import Columns, open_samples
from tadloom.biology.rank_tests import PERMUTATIONS
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.clusters import sample_clusters_figure
from tadloom.plots.gene_series import gene_series_figure, group_series_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Sources
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, as_list, check_range
from tadloom.runs.record import Record


def genes_hierarchy(
    results: Sources,
    *,
    genes: TableSource,
    biotype: Biotypes = None,
    expression: TableSource | None = None,
    expression_columns: Columns = None,
    min_thc: int | None = None,
    gene: str | Sequence[str] | None = None,
    gene_list: GeneLists | None = None,
    anchor: str = "gene",
    seed: int = 0,
) -> Result:
    """Follow each gene's depth along a path of two or more samples, and class the genes as up, down or normal.

    Args:
        results: Results, folders or BED files of domains: one, a list in the order of their path, or a dictionary that
            names them. A comparison or time course is one sample for each condition.
        genes: A BED or GTF file, or a table.
        biotype: Use only the genes of these types, such as `protein_coding`.
        expression: A table of genes x samples, as TPM or RPKM.
        expression_columns: Each sample's column of that table; `a,b` averages replicates. By default the samples'
            names.
        min_thc: The change in depth from which a gene is up or down; by default, beyond the median change.
        gene: Genes to follow one by one, and to name in the figures. By default, some whose depth changes most.
        gene_list: Files or named lists of genes to follow, each as a group.
        anchor: What a domain must hold: the whole `gene`, or its start site (`tss`).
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
    samples = open_samples(record, results, genes, biotype, anchor, expression, expression_columns, at_least=2)
    changes = [hierarchy_change.gene_changes(*step, min_thc) for step in hierarchy_change.steps(samples)]
    if any(step.empty for step in changes):
        raise InputError("no gene is measurable in two of the samples; call them on the same regions.")
    coarsest = max(sample.calls.resolution for sample in samples)
    tables = {
        "genes": pd.concat(changes, ignore_index=True),
        "domain_counts": hierarchy_change.domain_counts(samples, coarsest),
        "gene_series": gene_series.gene_series(samples),
        "group_series": gene_series.group_series(
            samples, gene_series.groups_of(samples, changes[0], gene_list, record)
        ),
    }
    named = gene_series.named_genes(samples, as_list(gene)) if gene else gene_series.most_changed(changes[0])
    if expression is not None:
        tables["tests"] = hierarchy_change.expression_tests(changes, PERMUTATIONS, seed)
        tables["sample_correlations"] = hierarchy_change.sample_correlations(samples)
        record.attachments |= figure_files("sample_clusters", sample_clusters_figure, tables["sample_correlations"])
    hierarchy_change.attach_lists(changes[0], record)
    record.attachments |= figure_files(
        "hierarchy_change", figures.hierarchy_figure, changes[0], tables.get("tests"), named
    )
    record.attachments |= figure_files("group_series", group_series_figure, tables["group_series"])
    if len(named):
        shown = [sample.placed.loc[named] for sample in samples]
        record.attachments |= figure_files("gene_series", gene_series_figure, pd.concat(shown))
    record.attachments |= figure_files("domain_counts", figures.domain_counts_figure, tables["domain_counts"])
    return record.result("genes hierarchy", tables, anchor=anchor, min_thc=min_thc, gene=as_list(gene), seed=seed)
