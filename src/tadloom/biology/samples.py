"""Samples along a path: each with its domains, the genes in them, and its expression."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.biology.genes import Biotypes, genes_on, innermost, match_genes, measurable_genes, memberships, open_genes
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.intervals import SPAN
from tadloom.io.expression import UNITS, columns_called, read_expression
from tadloom.io.tables import TableSource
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
    available: Sequence[str], samples: Sequence[str], asked: Sequence[str], what: str
) -> dict[str, list[str]]:
    """Each sample's columns of expression, paired by name or as `asked` says, never by their place in the file.

    A single sample may have any number of columns, which then share its domains under their own names.
    """
    has = listing(available, 12)

    def columns(text: str) -> list[str]:
        """`a,b` stands for two replicates, unless a column is called just that."""
        found = {name: columns_called(name, available) for name in ([text] if text in available else text.split(","))}
        for name, fitting in found.items():
            if len(fitting) != 1:
                number = "more than one" if fitting else "no"
                raise InputError(f"{what} has {number} column of numbers called {name!r}; it has {has}.")
        return [column for (column,) in found.values()]

    if not asked:
        if len(samples) == 1 and not columns_called(samples[0], available) and len(available) <= MAX_UNNAMED_COLUMNS:
            return {samples[0] if len(available) == 1 else column: [column] for column in available}
        if lacking := [name for name in samples if not columns_called(name, available)]:
            raise InputError(
                f"{what} has no column for the sample {lacking[0]}; it has {has}. Say which is which with "
                f"--expression-columns {' '.join(f'{name}=COLUMN' for name in samples)}."
            )
        return {name: columns(name) for name in samples}
    stated = {name: text.removeprefix(f"{name}=") for name in samples for text in asked if text.startswith(f"{name}=")}
    if len(stated) == len(samples) == len(asked):
        return {name: columns(text) for name, text in stated.items()}
    if len(samples) == 1 < len(asked):
        return {text: columns(text) for text in asked}
    if stated or len(asked) != len(samples):
        raise InputError(f"--expression-columns needs SAMPLE=COLUMN once for each of {listing(samples, 12)}.")
    for name, text in zip(samples, asked, strict=True):
        if not columns_called(name, [text]) and any(columns_called(other, [text]) for other in samples):
            raise InputError(
                f"--expression-columns would give the sample {name} the column {text}, which is named for another. "
                f"The samples are in the order {listing(samples, 12)}; if you mean it, write {name}={text}."
            )
    return {name: columns(text) for name, text in zip(samples, asked, strict=True)}


def log_expression(values: pd.Series) -> pd.Series:
    return np.log2(1 + values)


Columns = str | Sequence[str] | Mapping[str, str] | None


def open_samples(
    record: Record,
    results: Sources,
    genes: TableSource,
    biotype: Biotypes,
    anchor: str,
    expression: TableSource | None = None,
    columns: Columns = None,
    unit: str | None = None,
    *,
    compared: bool = False,
) -> list[Sample]:
    """The samples of the results, with their expression if there is a table. `compared` says that their depths are."""
    check_choice(("gene", "tss"), anchor=anchor)
    check_choice(UNITS, expression_unit=(unit := unit and unit.lower()))
    first, call_sets = _call_sets(results, record)
    if compared and len(call_sets) < 2:
        raise InputError("this needs the domains of 2 or more samples: several results, or one comparison.")
    if len(sizes := sorted({calls.resolution for calls in call_sets.values() if calls.is_result})) > 1:
        message = f"the samples have bins of {listing(map(format_size, sizes))}, and finer bins give deeper hierarchies"
        if compared:
            raise InputError(f"{message}; call them at one resolution.")
        record.warn(f"{message}, so their depths cannot be compared.")
    known = open_genes(genes, record, biotype)
    here = genes_on(first, known, genes, record)
    samples = {
        name: Sample(name, calls, here.assign(measurable=measurable_genes(here, calls)), anchor)
        for name, calls in call_sets.items()
    }
    if expression is None:
        refuse("without --expression", expression_columns=columns, expression_unit=unit)
        return list(samples.values())

    asked = [f"{name}={text}" for name, text in columns.items()] if isinstance(columns, Mapping) else as_list(columns)
    wanted = [name for text in asked for name in text.rpartition("=")[2].split(",")]
    what, table = label(expression, "the expression table"), read_expression(expression, wanted, unit)
    record.uses(expression, what, "expression")
    record.warn(*table.warnings)
    values = expression_of_genes(table.values, known, what, record.warn).reindex(here.index)
    if values.isna().all(axis=None):
        raise InputError(f"no gene of {what} lies on the chromosomes of {first.name} (match rate 0%).")
    chosen = choose_columns(list(values.columns), list(samples), asked, what)
    record.parameters["expression_columns"] = {name: ",".join(each) for name, each in chosen.items()}
    record.parameters["expression_unit"] = table.unit
    only = next(iter(samples.values()))
    return [
        replace(samples.get(name, only), name=name, expression=values[each].mean(axis=1))
        for name, each in chosen.items()
    ]


def _call_sets(results: Sources, record: Record) -> tuple[CallSet, dict[str, CallSet]]:
    """The first result, and each sample's calls spelled as in it. A comparison has a sample for each condition."""
    loaded = {name: record.calls(source, assume="domains") for name, source in by_name(results, "sample").items()}
    if not loaded:
        raise InputError("there are no calls; give at least one result or BED file of domains.")
    first, found = next(iter(loaded.values())), {}
    for name, calls in loaded.items():
        calls = respelled(calls, first)
        calls.need_domains()
        for sample in calls.conditions or [name]:
            if sample in found:
                raise InputError(f"two samples are called {sample}; give each once, under a name of its own.")
            found[sample] = calls.of_condition(sample)
    return first, found
