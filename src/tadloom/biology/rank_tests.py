"""Wilcoxon's rank-sum test between classes of boundaries or genes, checked by shifts along the genome."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import stats

from tadloom.biology.permutation import Shifts, two_sided
from tadloom.biology.significance import of_both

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
