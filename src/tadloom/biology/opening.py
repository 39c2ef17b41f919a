"""From the arguments of the `genes` functions to samples, each with its domains, genes and expression."""

from collections.abc import Sequence
from dataclasses import replace

from tadloom.biology.genes import Biotypes, genes_on, measurable_genes, open_genes
from tadloom.biology.samples import Sample, choose_columns, expression_of_genes, replicates
from tadloom.errors import InputError
from tadloom.io.annotations.expression import read_expression
from tadloom.io.tables import TableSource, warnings_of
from tadloom.results.call_set import CallSet
from tadloom.results.loading import Sources
from tadloom.runs.arguments import as_list, by_name, check_choice, label, refuse
from tadloom.runs.matching import respelled
from tadloom.runs.record import Record

Columns = str | Sequence[str] | None


def open_samples(
    record: Record,
    results: Sources,
    genes: TableSource,
    biotype: Biotypes,
    anchor: str,
    expression: TableSource | None = None,
    columns: Columns = None,
    at_least: int = 1,
) -> list[Sample]:
    """The samples of the results, with their expression if there is a table."""
    check_choice(("gene", "tss"), anchor=anchor)
    first, call_sets = _call_sets(results, record)
    if len(call_sets) < at_least:
        raise InputError(f"this needs the domains of {at_least} or more samples: several results, or one comparison.")
    known = open_genes(genes, record, biotype)
    here = genes_on(first, known, genes, record)
    samples = [
        Sample(name, calls, here.assign(measurable=measurable_genes(here, calls)), anchor)
        for name, calls in call_sets.items()
    ]
    if expression is None:
        refuse("without --expression", expression_columns=columns)
        return samples
    what, table = label(expression, "the expression table"), read_expression(expression)
    record.uses(expression, what, "expression")
    record.warn(*warnings_of(table))
    values = expression_of_genes(table, known, what, record.warn).reindex(here.index)
    if values.isna().all(axis=None):
        raise InputError(f"no gene of {what} lies on the chromosomes of {first.name} (match rate 0%).")
    chosen = choose_columns(list(table.columns), list(call_sets), as_list(columns), what)
    if len(chosen) > len(samples):
        samples = [replace(samples[0], name=column) for column in chosen]
    record.parameters["expression_columns"] = {
        sample.name: column for sample, column in zip(samples, chosen, strict=True)
    }
    return [
        replace(sample, expression=values[replicates(column, list(table.columns))].mean(axis=1))
        for sample, column in zip(samples, chosen, strict=True)
    ]


def _call_sets(results: Sources, record: Record) -> tuple[CallSet, dict[str, CallSet]]:
    """The first result, and each sample's calls spelled as in it. A comparison has a sample for each condition."""
    loaded = {name: record.calls(source, assume="domains") for name, source in by_name(results, "sample").items()}
    if not loaded:
        raise InputError("there are no calls; give at least one result or BED file of domains.")
    first, found = next(iter(loaded.values())), {}
    for name, calls in loaded.items():
        calls = respelled(calls, first, record)
        calls.need_domains()
        for sample in calls.conditions or [name]:
            if sample in found:
                raise InputError(f"two samples are called {sample}; give each once, under a name of its own.")
            found[sample] = calls.of_condition(sample)
    return first, found
