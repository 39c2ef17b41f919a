"""Samples along a path: each with its domains, the genes in them, and its expression."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.biology.genes import Biotypes, genes_on, innermost, match_genes, measurable_genes, memberships, open_genes
from tadloom.errors import InputError
from tadloom.intervals import SPAN
from tadloom.io.expression import read_expression
from tadloom.io.tables import TableSource, warnings_of
from tadloom.io.text import listing
from tadloom.results.call_set import CallSet, Sources
from tadloom.runs.arguments import as_list, by_name, check_choice, label, refuse
from tadloom.runs.matching import respelled
from tadloom.runs.record import Record

log = logging.getLogger(__name__)


GENE = [*SPAN, "strand", "symbol", "gene_id"]
MAX_UNNAMED_COLUMNS = 12


@dataclass(frozen=True)
class Sample:
    name: str
    calls: CallSet
    genes: pd.DataFrame
    """The same genes, in genome order, for every sample of a path; `measurable` is this sample's."""
    anchor: str
    expression: pd.Series | None = None

    @property
    def domains(self) -> pd.DataFrame:
        return self.calls.domains

    @cached_property
    def members(self) -> pd.DataFrame:
        """Each `gene` with each `domain` that holds it."""
        return memberships(self.genes, self.domains, self.anchor)

    @cached_property
    def placed(self) -> pd.DataFrame:
        """The genes with their `depth`, their number of `domains`, their innermost domain and any `expression`."""
        labels = innermost(self.members, self.domains)
        inner = self.domains.loc[labels].set_axis(labels.index)
        table = self.genes[GENE].assign(
            sample=self.name,
            depth=inner["level"].reindex(self.genes.index, fill_value=0),
            domains=self.members["gene"].value_counts().reindex(self.genes.index, fill_value=0),
            domain_start=inner["start"].astype("Int64"),
            domain_end=inner["end"].astype("Int64"),
            measurable=self.genes["measurable"],
        )
        return table if self.expression is None else table.assign(expression=self.expression)

    def gene_domains(self) -> pd.DataFrame:
        """A row for each gene and each of its domains, from the outermost."""
        members = self.members.assign(level=self.domains.loc[self.members["domain"], "level"].to_numpy())
        members = members.sort_values(["gene", "level"], kind="stable")
        held = self.domains.loc[members["domain"]].filter(["start", "end", "level", "id"]).add_prefix("domain_")
        genes = self.genes.loc[members["gene"], GENE].assign(sample=self.name)
        return pd.concat([genes.reset_index(drop=True), held.reset_index(drop=True)], axis=1)


def expression_of_genes(
    table: pd.DataFrame, genes: pd.DataFrame, what: str, warn: Callable[[str], None]
) -> pd.DataFrame:
    """An expression table indexed by the labels of `genes`. A gene's several rows, its transcripts, are summed."""
    labels = match_genes(list(table.index), genes, what, warn)
    if repeated := int(pd.Index(labels[labels >= 0]).duplicated().sum()):
        log.info("%s rows of %s repeat a gene, and were added to its first.", f"{repeated:,}", what)
    return table[labels >= 0].groupby(labels[labels >= 0]).sum(min_count=1)


def choose_columns(
    available: Sequence[str], samples: Sequence[str], asked: Sequence[str] | None, what: str
) -> list[str]:
    """The expression column of each sample; for a single sample, any number of columns that share its domains."""
    has = listing(available, 12)
    if asked:
        if missing := [name for each in asked for name in replicates(each, available) if name not in available]:
            raise InputError(f"{what} has no column of numbers called {missing[0]!r}; it has {has}.")
        if len(samples) not in (1, len(asked)):
            raise InputError(
                f"--expression-columns names {len(asked)} for {len(samples)} samples; give one for each, in order."
            )
        return list(asked)
    if len(samples) == 1 and samples[0] not in available and len(available) <= MAX_UNNAMED_COLUMNS:
        return list(available)
    if all(name in available for name in samples):
        return list(samples)
    if len(available) == len(samples) and not set(available) & set(samples):
        pairs = ", ".join(f"{column} for {name}" for column, name in zip(available, samples, strict=True))
        log.warning("The columns of %s are not named as the samples, so they are taken in order: %s.", what, pairs)
        return list(available)
    raise InputError(f"{what} lacks a column for one of {', '.join(samples)}; it has {has}. Use --expression-columns.")


def replicates(column: str, available: Sequence[str]) -> list[str]:
    """The columns that `a,b` stands for, unless one is called just that."""
    return [column] if column in available else column.split(",")


def log_expression(values: pd.Series) -> pd.Series:
    return np.log2(1 + values)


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
