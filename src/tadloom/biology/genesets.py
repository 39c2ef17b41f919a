"""Over-representation of gene sets among the genes at boundaries, or in any list of genes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse, stats

from tadloom.biology.genes import match_genes
from tadloom.biology.groups import Group
from tadloom.biology.permutation import Shifts
from tadloom.biology.significance import of_both, with_qvalues
from tadloom.errors import InputError
from tadloom.intervals import by_chrom, expand_ranges
from tadloom.results.call_set import CallSet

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
    enrichment = with_qvalues(pd.concat(tests, ignore_index=True), within=["grouping", "group", "collection"])
    return {"enrichment": enrichment, "genes": pd.concat(genes, ignore_index=True)}


def _test(gene_group: GeneGroup, collection: Collection, symbols: np.ndarray) -> pd.DataFrame:
    hits = collection.members[:, gene_group.chosen]
    overlaps, sizes = (np.diff(matrix.indptr) for matrix in (hits, collection.members))
    drawn, universe = int((gene_group.chosen & collection.annotated).sum()), int(collection.annotated.sum())
    hit_symbols = np.split(symbols[gene_group.chosen][hits.indices], hits.indptr[1:-1])
    table = pd.DataFrame({"annotation": collection.sets, "group": gene_group.name, "observed": overlaps})
    table["expected"] = sizes * drawn / universe
    shifted = np.nan if gene_group.shifted is None else _shift_pvalues(overlaps, drawn, gene_group.shifted, collection)
    table = table.assign(
        fold_change=table["observed"] / table["expected"],
        **of_both("hypergeometric", stats.hypergeom.sf(overlaps - 1, universe, sizes, drawn), shifted),
        grouping=gene_group.grouping,
        collection=collection.name,
        set_size=sizes,
        selected=drawn,
        universe=universe,
        genes=[",".join(sorted(names)) for names in hit_symbols],
    )
    return table.sort_values("pvalue", kind="stable")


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
    """For each set, the chance of its overlap or more under the law with the mean and variance of its row of `null`."""
    share = ((null.sum(axis=1, dtype=np.float64) + 1) / (null.shape[1] * sizes + 2)).clip(max=0.999)
    inflation = null.var(axis=1, dtype=np.float64) / (sizes * share * (1 - share))
    weight = 1 / ((inflation - 1) / np.maximum(sizes - 1, 1)).clip(1e-6, 0.999) - 1
    # SciPy's own tail is one minus a sum, which is slow and loses the small values.
    of_set, counts = expand_ranges(overlaps, sizes + 1)
    chances = stats.betabinom.pmf(counts, sizes[of_set], (share * weight)[of_set], ((1 - share) * weight)[of_set])
    return np.bincount(of_set, chances).clip(max=1)
