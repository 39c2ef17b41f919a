"""Permutation and rank-sum tests along the genome, and their p- and q-values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import fft, stats

from tadloom.fdr import qvalues

SIGNIFICANT = 0.05


def of_both(name: str, classical: np.ndarray | float, shifted: np.ndarray | float) -> dict[str, np.ndarray | float]:
    """The columns of a classical test that is checked by shifts along the genome: `pvalue` is the larger of the two.

    Classical tests take genes or boundaries as independent, which neighbours on a chromosome are not.
    """
    return {"pvalue": np.fmax(classical, shifted), f"{name}_pvalue": classical, "shift_pvalue": shifted}


def with_floor(table: pd.DataFrame, permutations: int, sides: int) -> pd.DataFrame:
    """The table with `pvalue_is_floor`: no permutation reached the observed value, so the true p may be smaller."""
    pvalues = table["pvalue"].astype(float)
    by_permutations = table.get("shift_pvalue", pvalues).notna()
    return table.assign(pvalue_is_floor=by_permutations & (pvalues < 1.5 * sides / (permutations + 1)))


def ranked(enrichment: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Within each group: the significant enrichments, then depletions, each from the largest; the rest by p-value."""
    folds = enrichment["fold_change"].where(enrichment["qvalue"] < SIGNIFICANT)
    groups = enrichment.groupby(within, sort=False).ngroup()
    order = np.lexsort([enrichment["pvalue"], (-folds).where(folds > 1, folds), groups])
    return enrichment.iloc[order].reset_index(drop=True)


def with_qvalues(table: pd.DataFrame, within: str | list[str] | None = None) -> pd.DataFrame:
    """The table with `qvalue` after `pvalue`, adjusted within the families that the given columns define."""
    table = table.astype({"pvalue": float})
    families = table.groupby(within, sort=False).ngroup() if within else np.zeros(len(table))
    adjusted = table["pvalue"].groupby(families).transform(qvalues)
    table.insert(table.columns.get_loc("pvalue") + 1, "qvalue", adjusted)
    return table


MIN_STRETCHES = 3


@dataclass(frozen=True)
class Shifts:
    """Random rotations of things in genome order, such as edges or genes, each chromosome by its own offset.

    A rotation keeps the spacing of what is moved, so the null holds however the boundaries or the annotations cluster.
    One chromosome has too few rotations for a small p-value, so fewer than three are each cut into three stretches.
    """

    bounds: np.ndarray
    """Stretch `i` holds the rows from `bounds[i]` up to `bounds[i + 1]`."""
    offsets: np.ndarray
    """Permutations x stretches."""

    @classmethod
    def draw(cls, chroms: pd.Series | np.ndarray, permutations: int, seed: int, *, whole: bool = False) -> "Shifts":
        """With `whole`, no chromosome is cut into stretches."""
        codes = pd.factorize(chroms)[0]
        bounds = np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [len(codes)]])
        if len(bounds) <= MIN_STRETCHES and not whole:
            bounds = np.unique(np.linspace(bounds[:-1], bounds[1:], MIN_STRETCHES + 1).astype(np.int64))
        return cls(bounds, np.random.default_rng(seed).integers(np.diff(bounds), size=(permutations, len(bounds) - 1)))

    def moved(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Where the given rows go, in each permutation."""
        stretch = np.searchsorted(self.bounds, rows, side="right") - 1
        first, length = self.bounds[stretch], np.diff(self.bounds)[stretch]
        for offsets in self.offsets:
            yield first + (rows - first + offsets[stretch]) % length

    def sums(self, values: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        """Sums of whole-numbered `values` (rows x columns) over each moved group: groups x permutations x columns.

        The sums at all offsets are a cross-correlation, so their cost barely depends on the number of permutations.
        """
        sums = np.zeros((len(groups), values.shape[1], len(self.offsets)))
        for (first, last), offsets in zip(pairwise(self.bounds), self.offsets.T, strict=True):
            length = last - first
            padded = fft.next_fast_len(2 * length, real=True)
            spectrum = fft.rfft(np.tile(values[first:last].T.astype(np.float64, order="C"), 2), padded)
            for total, rows in zip(sums, groups, strict=True):
                if len(inside := rows[(rows >= first) & (rows < last)]):
                    mask = fft.rfft(np.bincount(inside - first).astype(np.float64), padded)
                    total += fft.irfft(spectrum * mask.conj(), padded).take(offsets, axis=1)
        return np.rint(sums, out=sums).transpose(0, 2, 1)


def drawn_sums(values: np.ndarray, groups: Sequence[np.ndarray], permutations: int, seed: int) -> np.ndarray:
    """As `Shifts.sums`, but over as many rows as each group has, drawn independently without replacement."""
    sizes = np.array([len(rows) for rows in groups])
    needed = np.minimum(sizes, len(values) - sizes)  # A large group is the complement of a small draw.
    cuts = np.union1d([0], needed)
    rng, sums = np.random.default_rng(seed), np.zeros((len(cuts), permutations, values.shape[1]))
    for permutation in range(permutations):
        drawn = values[rng.choice(len(values), cuts[-1], replace=False)]
        for at, (first, last) in enumerate(pairwise(cuts), 1):
            sums[at, permutation] = sums[at - 1, permutation] + drawn[first:last].sum(axis=0, dtype=np.float64)
    sums = sums[np.searchsorted(cuts, needed)]
    sums[needed < sizes] = values.sum(axis=0, dtype=np.float64) - sums[needed < sizes]
    return sums


def upper_tail(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """(k + 1) / (n + 1), where k of the n permutations, along the first axis, reach the observed value."""
    return ((null >= observed).sum(axis=0) + 1) / (len(null) + 1)


def two_sided(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    return np.minimum(1, 2 * np.minimum(upper_tail(observed, null), upper_tail(-observed, -null)))


PERMUTATIONS = 10_000
"""The shifts along the genome in each test of genes."""
TEST = ["z", "pvalue", "ranksum_pvalue", "shift_pvalue"]
GENE_TEST = ["group", "reference", "genes", "genes_reference", "median", "median_reference", *TEST]
CELL = 20_000
"""Classes of genes are shifted on a grid of this many base pairs."""
MAX_CELLS = 100
"""A longer stretch without genes, such as a centromere, is shortened to this."""


def compare_boundaries(
    values: np.ndarray, chroms: np.ndarray, first: np.ndarray, permutations: int, seed: int
) -> dict[str, object]:
    """For each column of `values`, test the rows where `first` holds against the others. Rows are in genome order."""
    test = stats.ranksums(values[first], values[~first], axis=0)
    ranks = _ranks(values)
    null = Shifts.draw(chroms, permutations, seed).sums(ranks, [np.flatnonzero(first)])[0]
    return {"z": test.statistic, **of_both("ranksum", test.pvalue, two_sided(ranks[first].sum(axis=0), null))}


def compare_genes(
    genes: pd.DataFrame, column: str, by: str, pairs: Iterable[tuple[str, str]], permutations: int, seed: int
) -> list[dict[str, object]]:
    """Test a column for each pair of classes, group and reference, that both have genes.

    The classes come from domains, so the null moves them as domains would move: every place takes the class of its
    nearest gene, and that track is rotated under the genes. Crowded genes, which are alike, then stay together.
    """
    genes = genes.dropna(subset=column)
    if genes.empty:
        return []
    values, (classes, names) = genes[column].to_numpy(), pd.factorize(genes[by])
    ones_and_ranks = np.column_stack([np.ones(len(values)), _ranks(values)])
    cells, nearest = _grid(genes)
    per_cell = np.column_stack([np.bincount(cells, weights) for weights in ones_and_ranks.T])
    shifts = Shifts.draw(pd.factorize(genes["chrom"])[0][nearest], permutations, seed)
    null = shifts.sums(per_cell, [np.flatnonzero(classes[nearest] == at) for at in range(len(names))])
    observed = np.array([ones_and_ranks[classes == at].sum(axis=0) for at in range(len(names))])
    tests = []
    for pair in pairs:
        if min(both := pd.Index(names.astype(str)).get_indexer(pair)) >= 0:
            shifted = _standardised(null[both])
            pvalue = two_sided(_standardised(observed[both]), shifted[~np.isnan(shifted)])
            tests.append(gene_test(*pair, values[classes == both[0]], values[classes == both[1]], float(pvalue)))
    return tests


def gene_test(
    group: str, reference: str, values: np.ndarray, others: np.ndarray, shift_pvalue: float = np.nan
) -> dict[str, object]:
    """A row of a table of tests."""
    test = stats.ranksums(values, others)
    summary = (group, reference, len(values), len(others), np.median(values), np.median(others), test.statistic)
    return dict(zip(GENE_TEST, summary, strict=False)) | of_both("ranksum", test.pvalue, shift_pvalue)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Doubled, so that tied ranks are whole numbers too."""
    return 2 * stats.rankdata(values, axis=0)


def _grid(genes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's cell, and each cell's nearest gene, with the chromosomes end to end."""
    chroms, places = pd.factorize(genes["chrom"])[0], ((genes["start"] + genes["end"]) // (2 * CELL)).to_numpy()
    order = np.lexsort((places, chroms))
    steps = np.where(np.diff(chroms[order]) == 0, np.diff(places[order]).clip(max=MAX_CELLS), 1)
    cells = np.append(0, np.cumsum(steps))
    nearest = np.searchsorted((cells[1:] + cells[:-1]) / 2, np.arange(cells[-1] + 1))
    return cells[np.argsort(order)], order[nearest]


def _standardised(sums: np.ndarray) -> np.ndarray:
    """The difference in mean rank of two classes, scaled for their sizes; the last axis is (genes, sum of ranks)."""
    sizes, ranks = sums[..., 0], sums[..., 1]
    with np.errstate(invalid="ignore", divide="ignore"):
        return (ranks[0] / sizes[0] - ranks[1] / sizes[1]) / np.sqrt(1 / sizes[0] + 1 / sizes[1])
