"""Genes: finding them by symbol or id, and placing them in domains."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.intervals import by_chrom, containments, count_points, in_genome_order
from tadloom.io.intervals import read_genes
from tadloom.io.tables import TableSource, describe
from tadloom.io.text import listing
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import as_list, label
from tadloom.runs.matching import match_intervals
from tadloom.runs.record import Record

Biotypes: TypeAlias = str | Sequence[str] | None

_VERSIONED = re.compile(r"^(ENS[A-Z]*\d{6,}|[NX][MR]_\d+)\.\d+(_\d+)?$")
LOW_MATCH, NO_MATCH = 0.7, 0.05
"""The shares of gene names that must match: under the first there is a warning, and under the second an error."""


def gene_key(name: str) -> str:
    """A spelling that ignores letter case, a spreadsheet's apostrophe, and the version of an Ensembl or RefSeq id."""
    return _VERSIONED.sub(r"\1", name.strip().lstrip("'").upper())


def open_genes(source: TableSource, record: Record, biotype: Biotypes = None) -> pd.DataFrame:
    """Every gene of a BED or GTF file, once; with `biotype`, only those of these types."""
    record.uses(source, label(source, "genes"), "genes")
    if (genes := read_genes(source)).empty:
        raise InputError(f"{label(source, 'the table')} has no genes.")
    if wanted := as_list(biotype):
        record.parameters["biotype"] = wanted
        genes = _of_biotypes(genes, wanted, describe(source))
    return distinct_genes(genes)


def _of_biotypes(genes: pd.DataFrame, wanted: list[str], name: str) -> pd.DataFrame:
    """Letter case does not count, nor whether words are joined by `_`, `-` or a space."""
    if "biotype" not in genes:
        raise InputError(f"{name} does not tell its genes' biotypes; give a GTF, or a table with a column gene_type.")
    types = genes["biotype"][genes["biotype"] != ""]
    known, asked = (
        pd.Series(each, dtype="str").str.lower().str.replace("[ -]", "_", regex=True) for each in (types, wanted)
    )
    if not (found := asked.isin(known)).all():
        has = listing(types.value_counts().index, 12)
        raise InputError(f"{name} has no gene of the biotype {wanted[found.argmin()]!r}; it has {has}.")
    return genes.loc[known.index[known.isin(asked)]]


def genes_on(calls: CallSet, genes: pd.DataFrame, source: TableSource, record: Record) -> pd.DataFrame:
    """The genes of `open_genes` that lie on the calls' chromosomes, spelled as there and under the same labels."""
    return match_intervals(genes.assign(gene=genes.index), calls, label(source, "genes"), record).set_index("gene")


def distinct_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """One row for each gene, its longest, with `tss`, in the order of their start sites."""
    longest = genes.iloc[np.argsort((genes["start"] - genes["end"]).to_numpy(), kind="stable")]
    genes = longest.drop_duplicates(["symbol", "gene_id"]).sort_index()
    return in_genome_order(genes.assign(tss=genes["start"].where(genes["strand"] != "-", genes["end"] - 1)), "tss")


def find_genes(names: Iterable[str], genes: pd.DataFrame) -> np.ndarray:
    """The label of the gene that has each name as its id, or else as its symbol; -1 for none."""
    labels: dict[str, int] = {}
    for column in ("gene_id", "symbol"):
        for row, name in zip(genes.index.tolist(), genes[column].tolist(), strict=True):
            labels.setdefault(gene_key(name), row)
    return np.array([labels.get(gene_key(name), -1) for name in names], dtype=np.int64)


def match_genes(names: Sequence[str], genes: pd.DataFrame, what: str, warn: Callable[[str], None]) -> np.ndarray:
    """As `find_genes`, with an error or a warning if few match. Either side may be just a part of the other."""
    labels = find_genes(names, genes)
    matched, possible = len(np.unique(labels[labels >= 0])), min(len(set(names)), len(genes))
    if matched < LOW_MATCH * possible:
        unmatched = next((name for name, label in zip(names, labels, strict=True) if label < 0), names[0])
        known = " or ".join(dict.fromkeys(genes.iloc[0][["symbol", "gene_id"]]))
        message = (
            f"only {matched:,} of a possible {possible:,} genes of {what} are known (match rate "
            f"{matched / possible:.0%}): it has names like {unmatched}, against {known}. Use the same species and "
            "kind of name throughout; a GTF as --genes links symbols to Ensembl ids."
        )
        if matched < NO_MATCH * possible:
            raise InputError(message)
        warn(message)
    return labels


def start_sites(genes: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"chrom": genes["chrom"], "start": genes["tss"], "end": genes["tss"] + 1})


def memberships(genes: pd.DataFrame, domains: pd.DataFrame, anchor: str) -> pd.DataFrame:
    """The labels, `gene` and `domain`, of each gene with each domain that holds it, or its start site."""
    spans = start_sites(genes) if anchor == "tss" else genes
    return pd.DataFrame(containments(spans, domains), columns=["gene", "domain"])


def innermost(members: pd.DataFrame, domains: pd.DataFrame) -> pd.Series:
    """For each gene in any domain, the label of its deepest, then smallest, domain."""
    held = domains.loc[members["domain"]]
    order = np.lexsort((held["end"] - held["start"], -held["level"]))
    return members.iloc[order].drop_duplicates("gene").set_index("gene")["domain"]


def measurable_genes(genes: pd.DataFrame, calls: CallSet) -> pd.Series:
    """Whether the map has data at each gene, so that a depth of 0 means no domain. For a BED file, all do."""
    measurable = genes["chrom"].isin(calls.chroms)
    if calls.is_result:
        for chrom, rows in by_chrom(genes[measurable]).items():
            starts, ends = rows["start"] - calls.resolution, rows["end"] + calls.resolution
            measurable[rows.index] = count_points(calls.edges_on[chrom], starts, ends) > 0
    return measurable
