"""`tadloom.enrich_genesets`: gene sets that are over-represented at boundaries, or in any list of genes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse, stats

from tadloom.biology.genes import Biotypes, distinct_genes, gene_key, genes_on, match_genes, open_genes
from tadloom.biology.groups import Group, make_groups
from tadloom.biology.hierarchy import class_lists
from tadloom.biology.statistics import SIGNIFICANT, Shifts, of_both, ranked, with_qvalues
from tadloom.drawing import (
    FAINT,
    GREY,
    INK,
    bare,
    figure_files,
    label_width,
    plain_bar,
    short,
    symbol,
)
from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.intervals import by_chrom, expand_ranges
from tadloom.io.gene_sets import read_gene_list, read_gmt
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet, Source, result_in
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, as_list, check_range, label, refuse
from tadloom.runs.record import Record

UPSTREAM, DOWNSTREAM = 5000, 1000
"""The basal regulatory domain around a start site, in base pairs, as in GREAT."""
SHIFTS = 1000


@dataclass(frozen=True)
class GeneGroup:
    """Some of the genes of a universe."""

    grouping: str
    name: str
    chosen: np.ndarray
    """Whether each gene is."""
    shifted: np.ndarray | None = None
    """Genes x shifts: the same, after moving the boundaries or the list along the genome."""


def regulatory_domains(genes: pd.DataFrame, extension: int) -> pd.DataFrame:
    """GREAT's rule: 5 kb upstream to 1 kb downstream of a start site, extended up to the neighbours' such stretches."""
    parts = []
    for rows in by_chrom(genes).values():
        tss, reverse = rows["tss"].to_numpy(), (rows["strand"] == "-").to_numpy()
        low, high = tss - np.where(reverse, DOWNSTREAM, UPSTREAM), tss + np.where(reverse, UPSTREAM, DOWNSTREAM)
        left = np.append(0, np.maximum.accumulate(high)[:-1])
        right = np.append(np.minimum.accumulate(low[::-1])[::-1][1:], 2**62)
        starts, ends = np.maximum(left, tss - extension), np.minimum(right, tss + extension)
        parts.append(rows[["chrom"]].assign(start=np.minimum(starts, low).clip(0), end=np.maximum(ends, high)))
    return pd.concat(parts)


def edges_reached(territories: pd.DataFrame, calls: CallSet) -> pd.DataFrame:
    """For each territory, the rows of `calls.edges`, `first` up to `last`, that it comes within half a bin of."""
    parts, edges, half = [], by_chrom(calls.edges), calls.resolution / 2
    for chrom, rows in by_chrom(territories).items():
        positions, offset = edges[chrom]["position"].to_numpy(), edges[chrom].index[0]
        first = np.searchsorted(positions, rows["start"] - half, side="right")
        last = np.searchsorted(positions, rows["end"] + half)
        parts.append(pd.DataFrame({"first": offset + first, "last": offset + last}, index=rows.index))
    return pd.concat(parts).query("last > first")


def boundary_gene_groups(
    reached: pd.DataFrame, calls: CallSet, groups: Sequence[Group], seed: int
) -> Iterator[GeneGroup]:
    """The genes at the boundaries of each group."""
    shifts = Shifts.draw(calls.edges["chrom"], SHIFTS, seed)
    first, last = reached["first"].to_numpy(), reached["last"].to_numpy()

    def genes_at(edges: np.ndarray) -> np.ndarray:
        edges = np.append(np.sort(edges), len(calls.edges))
        return edges[np.searchsorted(edges, first)] < last

    for group in groups:
        shifted = np.column_stack([genes_at(edges) for edges in shifts.moved(group.edges)])
        yield GeneGroup(group.grouping, group.name, genes_at(group.edges), shifted)


def list_gene_group(name: str, labels: np.ndarray, universe: pd.DataFrame, seed: int | None) -> GeneGroup:
    """The genes of a list. With a seed, the list comes from places in the genome, and is shifted along the genes."""
    chosen = universe.index.isin(labels)
    if seed is None:
        return GeneGroup("list", name, chosen)
    moves = Shifts.draw(universe["chrom"], SHIFTS, seed).moved(np.arange(len(universe)))
    return GeneGroup("list", name, chosen, np.column_stack([chosen[rows] for rows in moves]))


@dataclass(frozen=True)
class Collection:
    """The sets of one GMT file within a universe."""

    name: str
    sets: list[str]
    members: sparse.csr_array
    """Sets x the genes of the universe."""
    annotated: np.ndarray
    """Whether each gene is in any set of the file; the others are no part of its tests."""

    @classmethod
    def of(
        cls,
        name: str,
        sets: Mapping[str, list[str]],
        genes: pd.DataFrame,
        universe: pd.Index,
        min_size: int,
        warn: Callable[[str], None],
    ) -> "Collection":
        which, names = pd.factorize(np.array(list(chain.from_iterable(sets.values())), dtype=object))
        columns = universe.get_indexer(match_genes(list(names), genes, name, warn))[which]
        rows = np.repeat(np.arange(len(sets)), list(map(len, sets.values())))
        cells = (np.ones(len(rows), dtype=bool)[columns >= 0], (rows[columns >= 0], columns[columns >= 0]))
        members = sparse.csr_array(cells, shape=(len(sets), len(universe))).astype(np.float32)
        if not len(large := np.flatnonzero(members.sum(axis=1) >= min_size)):
            raise InputError(
                f"no set of {name} has {min_size} genes in the universe of {len(universe):,}; lower --min-size."
            )
        return cls(name, np.array(list(sets), dtype=object)[large].tolist(), members[large], members.sum(axis=0) > 0)


def over_representation(
    gene_groups: Iterable[GeneGroup], collections: Sequence[Collection], symbols: np.ndarray
) -> dict[str, pd.DataFrame]:
    """The tables `enrichment`, a hypergeometric test of each set in each group, and `genes`, the groups."""
    tests, genes = [], []
    for gene_group in gene_groups:
        tests += [_test(gene_group, collection, symbols) for collection in collections]
        chosen = {"symbol": symbols[gene_group.chosen], "group": gene_group.name, "grouping": gene_group.grouping}
        genes.append(pd.DataFrame(chosen))
    family = ["grouping", "group", "collection"]
    enrichment = ranked(with_qvalues(pd.concat(tests, ignore_index=True), family), family)
    return {"enrichment": enrichment, "genes": pd.concat(genes, ignore_index=True)}


def _test(gene_group: GeneGroup, collection: Collection, symbols: np.ndarray) -> pd.DataFrame:
    hits = collection.members[:, gene_group.chosen]
    overlaps, sizes = (np.diff(matrix.indptr) for matrix in (hits, collection.members))
    drawn, universe = int((gene_group.chosen & collection.annotated).sum()), int(collection.annotated.sum())
    hit_symbols = np.split(symbols[gene_group.chosen][hits.indices], hits.indptr[1:-1])
    table = pd.DataFrame({"annotation": collection.sets, "group": gene_group.name, "observed": overlaps})
    table["expected"] = sizes * drawn / universe
    shifted = np.nan if gene_group.shifted is None else _shift_pvalues(overlaps, drawn, gene_group.shifted, collection)
    return table.assign(
        fold_change=table["observed"] / table["expected"],
        **of_both("hypergeometric", stats.hypergeom.sf(overlaps - 1, universe, sizes, drawn), shifted),
        grouping=gene_group.grouping,
        collection=collection.name,
        set_size=sizes,
        selected=drawn,
        universe=universe,
        genes=[",".join(sorted(names)) for names in hit_symbols],
    )


def _shift_pvalues(overlaps: np.ndarray, drawn: int, shifted: np.ndarray, collection: Collection) -> np.ndarray:
    """How often the shifted groups overlap each set as much.

    The hypergeometric test takes genes as independent and equally likely, but gene families lie side by side, and a
    gene with a large territory meets a boundary more often. Shifts keep both. Thousands of sets need smaller p-values
    than counting shifts can give, so a fitted tail carries on where the count ends.
    """
    null = collection.members @ shifted.astype(np.float32)
    counted = (null >= overlaps[:, None]).mean(axis=1)
    null *= drawn / np.maximum(np.count_nonzero(shifted[collection.annotated], axis=0), 1)
    return np.maximum(counted, _beta_binomial_tail(overlaps, np.diff(collection.members.indptr), null))


def _beta_binomial_tail(overlaps: np.ndarray, sizes: np.ndarray, null: np.ndarray) -> np.ndarray:
    """For each set, the probability of its overlap or more, given the mean and variance of its row of `null`."""
    share = ((null.sum(axis=1, dtype=np.float64) + 1) / (null.shape[1] * sizes + 2)).clip(max=0.999)
    inflation = null.var(axis=1, dtype=np.float64) / (sizes * share * (1 - share))
    weight = 1 / ((inflation - 1) / np.maximum(sizes - 1, 1)).clip(1e-6, 0.999) - 1
    # SciPy's own tail is one minus a sum, which is slow and loses the small values.
    of_set, counts = expand_ranges(overlaps, sizes + 1)
    probabilities = stats.betabinom.pmf(counts, sizes[of_set], (share * weight)[of_set], ((1 - share) * weight)[of_set])
    return np.bincount(of_set, probabilities).clip(max=1)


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


TOP_SETS = 25


def gene_sets_figure(table: pd.DataFrame) -> Figure:
    """The sets with the smallest p-values, in every group: colour for the p-value, area for the genes."""
    table = table.assign(row=table.groupby(["collection", "annotation"]).ngroup())
    top = table.sort_values("pvalue", kind="stable").drop_duplicates("row").head(TOP_SETS)
    shown = table[table["row"].isin(top["row"]) & (table["observed"] > 0)]
    groups = list((shown if len(shown) else table)["group"].unique())
    names = [short(name, 64) for name in top["annotation"]]
    height = 0.18 * max(len(names), 8) + label_width(groups) + 1
    figure = Figure(figsize=(max(label_width(names) + 0.22 * len(groups) + 1.3, 4.6), height))
    ax = figure.add_subplot()
    holds = shown["qvalue"] < SIGNIFICANT
    strength, most = -np.log10(shown["pvalue"].clip(lower=1e-300)), max(1, shown["observed"].max())
    dots = ax.scatter(
        pd.Index(groups).get_indexer(shown["group"]),
        pd.Index(top["row"]).get_indexer(shown["row"]),
        s=6 + 80 * shown["observed"] / most,
        c=strength,
        cmap="Oranges",
        vmin=0,
        vmax=max(4, strength.max()),
        edgecolors=np.where(holds, INK, FAINT).tolist(),
        linewidths=np.where(holds, 1, 0.3).tolist(),
    )
    ax.set_xticks(range(len(groups)), map(short, groups), rotation=90)
    ax.set_yticks(range(len(names)), names)
    ax.set(xlim=(-0.6, len(groups) - 0.4), ylim=(len(names) - 0.4, -0.6))
    bare(ax)
    plain_bar(figure, dots, "\N{MINUS SIGN}log10 p", shrink=min(1, 10 / len(names)), aspect=16, fraction=0.3)
    verdict = f"q < {SIGNIFICANT}" + ("" if holds.any() else " (none here)")
    keys = [symbol("o", GREY, f"{most:g} genes", ms=86**0.5), symbol("o", INK, verdict, mfc="white", ms=6)]
    figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return figure


def enrich_genesets(
    result: Source | None = None,
    *,
    gmt: str | Path | Sequence[str | Path] | Mapping[str, str | Path],
    genes: TableSource | None = None,
    biotype: Biotypes = None,
    gene_list: GeneLists | None = None,
    universe: str | Path | Iterable[str] | None = None,
    extension: int | str | None = None,
    min_size: int = 5,
    by: str | Sequence[str] | None = None,
    intervals: Literal["domains", "boundaries"] | None = None,
    seed: int = 0,
) -> Result:
    """Test gene sets among the genes at boundaries, the classes of `genes_hierarchy`, or any lists of genes.

    Args:
        result: Calls, as for `enrich peaks`, or a result of `genes hierarchy`.
        gmt: Files of gene sets. In Python also a dictionary that names them.
        genes: A BED or GTF file; needed to find the genes at boundaries.
        biotype, by, intervals: As in `enrich_peaks`.
        gene_list: In place of `result`, files of genes to test. In Python also named lists.
        universe: A file of the only genes to count, such as the expressed ones. In Python also a list.
        extension: How far a gene's territory may extend (1 Mb).
        min_size: The fewest genes of a set within the universe.
        seed: The seed of all random steps.

    Returns:
        `enrichment`, and `genes`: the genes of each group.

    Example:
        tadloom.enrich_genesets("changes", genes="genes.bed", gmt="GO.gmt").enrichment.query("qvalue < 0.05")
    """
    check_range(1, min_size=min_size)
    check_range(0, seed=seed)
    if (result is None) == (gene_list is None):
        raise InputError("give either a result or BED file, or --gene-list, but not both.")
    if genes is None:
        refuse("without --genes", biotype=biotype)
    record = Record()
    if not (sets := {name: read_gmt(path) for name, path in record.named(gmt, "gmt").items()}):
        raise InputError("--gmt names no file of gene sets.")
    allowed = None if universe is None else read_gene_list(universe)
    if universe is not None:
        record.uses(universe, label(universe, "universe"), "universe")
    loaded = result_in(result)
    hierarchy = loaded if loaded is not None and loaded.kind == "genes hierarchy" else None
    if result is not None and hierarchy is None:
        if genes is None:
            raise InputError("--genes, a BED or GTF file, is needed to find the genes at boundaries.")
        extension = parse_size(1_000_000 if extension is None else extension)
        calls = record.calls(result, intervals)
        known, tested, groups = at_boundaries(calls, genes, biotype, allowed, extension, as_list(by), seed, record)
    else:
        refuse("on lists of genes", extension=extension, by=by, intervals=intervals)
        if hierarchy is None:
            lists = {name: read_gene_list(each) for name, each in record.named(gene_list, "gene_list").items()}
            known = genes_named_by(sets) if genes is None else open_genes(genes, record, biotype)
        else:
            refuse("on a result of `tadloom genes hierarchy`, which holds its genes", genes=genes)
            record.uses(result, label(result, "hierarchy"), "gene_list")
            lists, known = class_lists(hierarchy.tables["genes"]), distinct_genes(hierarchy.tables["genes"])
        known, tested, groups = on_lists(lists, known, allowed, None if hierarchy is None else seed, record)
    collections = [Collection.of(name, each, known, tested.index, min_size, record.warn) for name, each in sets.items()]
    tables = over_representation(groups, collections, tested["symbol"].to_numpy(object))
    record.attachments |= figure_files("enrichment", gene_sets_figure, tables["enrichment"])
    return record.result("enrich genesets", tables, extension=extension, min_size=min_size, by=as_list(by), seed=seed)
