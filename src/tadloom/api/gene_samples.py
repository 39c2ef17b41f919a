"""From the arguments of the `genes` functions to samples, each with its domains, genes and expression."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from tadloom.api.analysis import Analysis
from tadloom.biology.features import Features, Source
from tadloom.biology.genes import measurable_genes
from tadloom.biology.matching import match_intervals, respelled
from tadloom.biology.samples import Sample, choose_columns, domains_by_condition, expression_of_genes, replicates
from tadloom.errors import InputError
from tadloom.io.annotations.expression import read_expression
from tadloom.io.tables import TableSource
from tadloom.results.result import Result
from tadloom.runs.arguments import as_list, by_name, check_choice, label, refuse

Sources: TypeAlias = Source | Sequence[Source] | Mapping[str, Source]
"""One result or BED file of domains, several in the order of their path, or several by name."""
Columns = str | Sequence[str] | None


def open_samples(
    analysis: Analysis,
    results: Sources,
    genes: TableSource,
    anchor: str,
    expression: TableSource | None = None,
    columns: Columns = None,
    at_least: int = 1,
) -> list[Sample]:
    """The samples of the results, with their expression if there is a table."""
    check_choice(("gene", "tss"), anchor=anchor)
    calls = _conditions(analysis, results)
    if len(calls) < at_least:
        raise InputError(f"this needs the domains of {at_least} or more samples: several results, or one comparison.")
    known, first = analysis.genes(genes), analysis.features[0]
    here = match_intervals(known.assign(gene=known.index), first, label(genes, "genes")).set_index("gene")
    samples = [
        Sample(name, features.domains, here.assign(measurable=measurable_genes(here, features)), anchor)
        for name, features in calls.items()
    ]
    if expression is None:
        refuse("without --expression", expression_columns=columns)
        return samples
    what, table = label(expression, "the expression table"), read_expression(expression)
    analysis.uses(expression, what, "expression")
    values = expression_of_genes(table, known, what, analysis.warn).reindex(here.index)
    if values.isna().all(axis=None):
        raise InputError(f"no gene of {what} lies on the chromosomes of {first.name} (match rate 0%).")
    chosen = choose_columns(list(table.columns), list(calls), as_list(columns), what)
    if len(chosen) > len(samples):
        samples = [replace(samples[0], name=column) for column in chosen]
    analysis.notes["expression_columns"] = {sample.name: column for sample, column in zip(samples, chosen, strict=True)}
    return [
        replace(sample, expression=values[replicates(column, list(table.columns))].mean(axis=1))
        for sample, column in zip(samples, chosen, strict=True)
    ]


def _conditions(analysis: Analysis, results: Sources) -> dict[str, Features]:
    """The features of each sample, spelled as the first's. A comparison or time course holds one for each condition."""
    found: dict[str, Features] = {}
    for name, source in by_name(results, "sample").items():
        is_result = isinstance(source, Result) or (isinstance(source, str | Path) and Path(source).is_dir())
        features = respelled(analysis.open(source, None if is_result else "domains"), analysis.features[0])
        for sample, domains in domains_by_condition(features, name).items():
            if sample in found:
                raise InputError(f"two samples are called {sample}; give each once, under a name of its own.")
            found[sample] = replace(features, domains=domains)
    return found
