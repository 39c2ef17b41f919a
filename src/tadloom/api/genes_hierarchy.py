"""`tadloom.genes_hierarchy`."""

import pandas as pd

from tadloom.biology import hierarchy_change
from tadloom.biology.opening import Columns, Sources, open_samples
from tadloom.biology.rank_tests import PERMUTATIONS
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.clusters import sample_clusters_figure
from tadloom.plots.style import figure_files
from tadloom.results.result import Result
from tadloom.runs.arguments import check_range
from tadloom.runs.record import Record


def genes_hierarchy(
    results: Sources,
    *,
    genes: TableSource,
    expression: TableSource | None = None,
    expression_columns: Columns = None,
    min_thc: int | None = None,
    anchor: str = "gene",
    seed: int = 0,
) -> Result:
    """Follow each gene's depth along a path of two or more samples, and class the genes as up, down or normal.

    Returns the tables `genes` and `domain_counts`; with `expression` also `tests` and `sample_correlations`.
    """
    check_range(1, min_thc=min_thc)
    check_range(0, seed=seed)
    record = Record()
    samples = open_samples(record, results, genes, anchor, expression, expression_columns, at_least=2)
    changes = [hierarchy_change.gene_changes(*step, min_thc) for step in hierarchy_change.steps(samples)]
    if any(step.empty for step in changes):
        raise InputError("no gene is measurable in two of the samples; call them on the same regions.")
    coarsest = max(sample.calls.resolution for sample in samples)
    tables = {
        "genes": pd.concat(changes, ignore_index=True),
        "domain_counts": hierarchy_change.domain_counts(samples, coarsest),
    }
    if expression is not None:
        tables["tests"] = hierarchy_change.expression_tests(changes, PERMUTATIONS, seed)
        tables["sample_correlations"] = hierarchy_change.sample_correlations(samples)
        record.attachments |= figure_files("sample_clusters", sample_clusters_figure, tables["sample_correlations"])
    hierarchy_change.attach_lists(changes[0], record)
    record.attachments |= figure_files("hierarchy_change", figures.hierarchy_figure, changes[0], tables.get("tests"))
    record.attachments |= figure_files("domain_counts", figures.domain_counts_figure, tables["domain_counts"])
    return record.result("genes hierarchy", tables, anchor=anchor, min_thc=min_thc, seed=seed)
