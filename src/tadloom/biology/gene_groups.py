"""From the arguments of `enrich_genesets` to a universe of genes, and the groups of them to test."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.biology.genes import Biotypes, gene_key, genes_on, match_genes, open_genes
from tadloom.biology.genesets import GeneGroup, boundary_gene_groups, edges_reached, list_gene_group, regulatory_domains
from tadloom.biology.groups import make_groups
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet
from tadloom.runs.record import Record


class Universe(NamedTuple):
    known: pd.DataFrame
    """All genes that have a name."""
    tested: pd.DataFrame
    """Those that count."""
    groups: Iterator[GeneGroup]


def at_boundaries(
    calls: CallSet,
    genes: TableSource,
    biotype: Biotypes,
    allowed: list[str] | None,
    extension: int,
    by: list[str],
    seed: int,
    record: Record,
) -> Universe:
    """The genes that a boundary could have reached, and those that each group of boundaries does."""
    known = open_genes(genes, record, biotype)
    reached = edges_reached(regulatory_domains(genes_on(calls, known, genes, record), extension), calls)
    tested = _within(known.loc[reached.index], allowed, known, record)
    return Universe(known, tested, boundary_gene_groups(reached.loc[tested.index], calls, make_groups(calls, by), seed))


def on_lists(
    lists: Mapping[str, list[str]], known: pd.DataFrame, allowed: list[str] | None, seed: int | None, record: Record
) -> Universe:
    """All known genes, and those on each list. `seed` is as for `list_gene_group`."""
    tested, groups = _within(known, allowed, known, record), []
    if not lists:
        raise InputError("there is no list of genes to test: no gene is up or down. See --min-thc of genes hierarchy.")
    for name, names in lists.items():
        labels = match_genes(names, known, name, record.warn)
        if not np.isin(labels, tested.index).any():
            raise InputError(f"no gene of {name} is in the universe; give a universe that holds the list.")
        groups.append(list_gene_group(name, labels, tested, seed))
    return Universe(known, tested, iter(groups))


def genes_named_by(sets: Mapping[str, Mapping[str, list[str]]]) -> pd.DataFrame:
    """Without a file of genes, the genes are those that the sets name."""
    names = dict.fromkeys(chain.from_iterable(members for each in sets.values() for members in each.values()))
    distinct = list({gene_key(name): name for name in names}.values())
    return pd.DataFrame({"symbol": distinct, "gene_id": distinct})


def _within(genes: pd.DataFrame, allowed: list[str] | None, known: pd.DataFrame, record: Record) -> pd.DataFrame:
    """The genes that are in the user's universe, each symbol once."""
    genes = genes[genes.index.isin(known.drop_duplicates("symbol").index)]
    if allowed is None:
        return genes
    return genes[genes.index.isin(match_genes(allowed, known, "the universe", record.warn))]
