"""`tadloom.genes_depth`, `genes_expression`, `genes_hierarchy` and `genes_coregulation`."""

from dataclasses import asdict
from functools import partial

import pandas as pd

from tadloom.api.analysis import Analysis
from tadloom.api.gene_samples import Columns, Sources, open_samples
from tadloom.biology import hierarchy_change
from tadloom.biology.coregulation import Rules, coregulation
from tadloom.biology.expression import expression_by_domain
from tadloom.errors import InputError
from tadloom.io.annotations.gene_sets import write_gene_list
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.clusters import sample_clusters_figure
from tadloom.results.result import Result
from tadloom.runs.arguments import check_random, check_range, refuse

_PERMUTATIONS = 10_000


def genes_depth(results: Sources, *, genes: TableSource, anchor: str = "gene") -> Result:
    """Find the domains that hold each gene, and its depth: the highest level among them, or 0.

    Returns the tables `genes` and `gene_domains`.
    """
    analysis = Analysis("genes depth")
    samples = open_samples(analysis, results, genes, anchor)
    tables = {
        "genes": pd.concat([sample.placed for sample in samples], ignore_index=True),
        "gene_domains": pd.concat([sample.gene_domains() for sample in samples], ignore_index=True),
    }
    analysis.figure("depth", figures.depth_figure, tables["genes"])
    return analysis.result(tables, anchor=anchor)


def genes_expression(
    results: Sources,
    *,
    genes: TableSource,
    expression: TableSource,
    expression_columns: Columns = None,
    anchor: str = "gene",
    seed: int = 0,
) -> Result:
    """Compare expression between the levels and the lengths of domains.

    Returns the tables `domain_expression`, `genes` and `tests`.
    """
    check_range(0, seed=seed)
    analysis = Analysis("genes expression")
    samples = open_samples(analysis, results, genes, anchor, expression, expression_columns)
    tables = expression_by_domain(samples, analysis.features[0].resolution, _PERMUTATIONS, seed)
    if tables["genes"].empty:
        raise InputError("no expressed gene lies in a domain; check the genes, the expression table and the assembly.")
    analysis.figure(
        "expression", figures.expression_figure, tables["domain_expression"], tables["genes"], tables["tests"]
    )
    return analysis.result(tables, anchor=anchor, seed=seed)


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
    analysis = Analysis("genes hierarchy")
    samples = open_samples(analysis, results, genes, anchor, expression, expression_columns, at_least=2)
    changes = [hierarchy_change.gene_changes(*step, min_thc) for step in hierarchy_change.steps(samples)]
    if any(step.empty for step in changes):
        raise InputError("no gene is measurable in two of the samples; call them on the same regions.")
    tables = {
        "genes": pd.concat(changes, ignore_index=True),
        "domain_counts": hierarchy_change.domain_counts(samples, max(each.resolution for each in analysis.features)),
    }
    if expression is not None:
        tables["tests"] = hierarchy_change.expression_tests(changes, _PERMUTATIONS, seed)
        tables["sample_correlations"] = hierarchy_change.sample_correlations(samples)
        analysis.figure("sample_clusters", sample_clusters_figure, tables["sample_correlations"])
    _attach_lists(analysis, changes[0])
    analysis.figure("hierarchy_change", figures.hierarchy_figure, changes[0], tables.get("tests"))
    analysis.figure("domain_counts", figures.domain_counts_figure, tables["domain_counts"])
    return analysis.result(tables, anchor=anchor, min_thc=min_thc, seed=seed)


def genes_coregulation(
    results: Sources,
    *,
    genes: TableSource,
    expression: TableSource,
    expression_columns: Columns = None,
    fold: float | None = None,
    min_expression: float = 1.0,
    min_genes: int = 3,
    permutations: int = 200,
    anchor: str = "gene",
    seed: int = 0,
) -> Result:
    """Count the domains whose genes rise, fall, are active or are silent together, against permutations.

    Returns the tables `coregulation` and `coregulated`.
    """
    check_range(1.01, fold=fold)
    check_range(1e-9, min_expression=min_expression)
    check_range(2, min_genes=min_genes)
    check_random(permutations, seed)
    analysis = Analysis("genes coregulation")
    samples = open_samples(analysis, results, genes, anchor, expression, expression_columns)
    if len(samples) == 1:
        refuse("on a single sample", fold=fold)
    rules = Rules(fold or 2.0, min_expression, min_genes, permutations, seed)
    tables = coregulation(samples, rules)
    if not tables["coregulation"]["domains"].any():
        raise InputError(f"no domain holds {min_genes} genes with expression values; lower --min-genes.")
    analysis.figure("coregulation", figures.coregulation_figure, tables["coregulation"])
    return analysis.result(tables, anchor=anchor, **asdict(rules))


def _attach_lists(analysis: Analysis, genes: pd.DataFrame) -> None:
    for name in hierarchy_change.CLASSES:
        analysis.attachments[f"{name}.txt"] = partial(write_gene_list, genes.loc[genes["thc_class"] == name, "symbol"])
    analysis.attachments["universe.txt"] = partial(write_gene_list, genes["symbol"])
    for name, moved in (("up", genes["thc"] > 0), ("down", genes["thc"] < 0)):
        if moved.any() and not (genes["thc_class"] == name).any():
            analysis.warn(
                f"no gene is {name}, although {moved.sum():,} move that way: none goes beyond the cut-off. "
                "With --min-thc 1 they all count."
            )
