"""`tadloom.enrich_genesets`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.api.analysis import Analysis
from tadloom.biology.features import Features, Source
from tadloom.biology.genes import distinct_genes, gene_key, match_genes
from tadloom.biology.genesets import (
    Collection,
    Selection,
    boundary_selections,
    edges_reached,
    list_selection,
    over_representation,
    regulatory_domains,
)
from tadloom.biology.groups import make_groups
from tadloom.biology.hierarchy_change import class_lists
from tadloom.biology.matching import match_intervals
from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.io.annotations.gene_sets import read_gene_list, read_gmt
from tadloom.io.tables import TableSource
from tadloom.plots.enrichment import gene_sets_figure
from tadloom.results.result import Result, load
from tadloom.runs.arguments import GeneLists, as_list, check_range, label, refuse


def enrich_genesets(
    result: Source | None = None,
    *,
    gmt: str | Path | Sequence[str | Path] | Mapping[str, str | Path],
    genes: TableSource | None = None,
    gene_list: GeneLists | None = None,
    universe: str | Path | Iterable[str] | None = None,
    extension: int | str | None = None,
    min_size: int = 5,
    by: str | Sequence[str] | None = None,
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Test gene sets among the genes at boundaries, the classes of `genes_hierarchy`, or any lists of genes.

    Returns the tables `enrichment` and `genes`, the genes of each group.
    """
    check_range(1, min_size=min_size)
    check_range(0, seed=seed)
    if (result is None) == (gene_list is None):
        raise InputError("give either a result or BED file, or --gene-list, but not both.")
    analysis = Analysis("enrich genesets")
    if not (sets := {name: read_gmt(path) for name, path in analysis.named(gmt, "gmt").items()}):
        raise InputError("--gmt names no file of gene sets.")
    allowed = None if universe is None else read_gene_list(universe)
    if universe is not None:
        analysis.uses(universe, label(universe, "universe"), "universe")
    hierarchy = _hierarchy_result(result)
    if result is not None and hierarchy is None:
        if genes is None:
            raise InputError("--genes, a BED or GTF file, is needed to find the genes at boundaries.")
        extension = parse_size(1_000_000 if extension is None else extension)
        features, known = analysis.open(result, intervals), analysis.genes(genes)
        reached = _reached(features, known, label(genes, "genes"), extension)
        tested = _within(known.loc[reached.index], allowed, known, analysis)
        selections = boundary_selections(reached.loc[tested.index], features, make_groups(features, as_list(by)), seed)
    else:
        refuse("on lists of genes", extension=extension, by=by, intervals=intervals)
        if hierarchy is None:
            lists = {name: read_gene_list(each) for name, each in analysis.named(gene_list, "gene_list").items()}
            known = _genes_of(sets) if genes is None else analysis.genes(genes)
        else:
            refuse("on a result of `tadloom genes hierarchy`, which holds its genes", genes=genes)
            analysis.uses(result, label(result, "hierarchy"), "gene_list")
            lists, known = class_lists(hierarchy.tables["genes"]), distinct_genes(hierarchy.tables["genes"])
        tested = _within(known, allowed, known, analysis)
        selections = _list_selections(lists, known, tested, analysis, None if hierarchy is None else seed)
    collections = [
        Collection.of(name, each, known, tested.index, min_size, analysis.warn) for name, each in sets.items()
    ]
    tables = over_representation(selections, collections, tested["symbol"].to_numpy(object))
    analysis.figure("enrichment", gene_sets_figure, tables["enrichment"])
    return analysis.result(tables, extension=extension, min_size=min_size, by=as_list(by), seed=seed)


def _hierarchy_result(source: Source | None) -> Result | None:
    result = load(source) if isinstance(source, str | Path) and Path(source).is_dir() else source
    return result if isinstance(result, Result) and result.kind == "genes hierarchy" else None


def _reached(features: Features, genes: pd.DataFrame, name: str, extension: int) -> pd.DataFrame:
    """The genes that a boundary could have reached, each with the edges in its territory."""
    here = match_intervals(genes.assign(gene=genes.index), features, name).set_index("gene")
    return edges_reached(regulatory_domains(here, extension), features)


def _within(genes: pd.DataFrame, allowed: list[str] | None, known: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """The genes that are in the user's universe, each symbol once."""
    genes = genes[genes.index.isin(known.drop_duplicates("symbol").index)]
    if allowed is None:
        return genes
    return genes[genes.index.isin(match_genes(allowed, known, "the universe", analysis.warn))]


def _genes_of(sets: Mapping[str, Mapping[str, list[str]]]) -> pd.DataFrame:
    """Without a file of genes, the genes are those that the sets name."""
    names = dict.fromkeys(chain.from_iterable(members for each in sets.values() for members in each.values()))
    distinct = list({gene_key(name): name for name in names}.values())
    return pd.DataFrame({"symbol": distinct, "gene_id": distinct})


def _list_selections(
    lists: Mapping[str, list[str]], known: pd.DataFrame, tested: pd.DataFrame, analysis: Analysis, seed: int | None
) -> Iterator[Selection]:
    if not lists:
        raise InputError("there is no list of genes to test: no gene is up or down. See --min-thc of genes hierarchy.")
    for name, names in lists.items():
        labels = match_genes(names, known, name, analysis.warn)
        if not np.isin(labels, tested.index).any():
            raise InputError(f"no gene of {name} is in the universe; give a universe that holds the list.")
        yield list_selection(name, labels, tested, seed)
