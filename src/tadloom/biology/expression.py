"""Expression by the level and the length of domains."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from tadloom.biology.features import SPAN
from tadloom.biology.groups import level_classes, size_classes
from tadloom.biology.permutation import rank_sum
from tadloom.biology.samples import Sample, log_expression
from tadloom.biology.significance import with_qvalues

TEST_COLUMNS = [
    "group", "reference", "genes", "genes_reference", "median", "median_reference", "z", "pvalue", "shift_pvalue",
]  # fmt: skip
DEEP = 3
"""Samples are compared by their genes in domains of this level or more."""


def expression_by_domain(
    samples: Sequence[Sample], resolution: int, permutations: int, seed: int
) -> dict[str, pd.DataFrame]:
    """The tables `domain_expression`, `genes` (the expressed genes in domains) and `tests`."""
    genes = [_expressed_genes(sample, resolution) for sample in samples]
    tests = [
        {"sample": sample.name, "grouping": grouping, **test}
        for sample, table in zip(samples, genes, strict=True)
        for grouping in ("level", "size")
        for test in compare_classes(
            table,
            "log2_expression",
            table[f"{grouping}_class"],
            _later_against_earlier(table, grouping),
            permutations,
            seed,
        )
    ]
    for earlier, later in combinations([table[table["depth"] >= DEEP] for table in genes], 2):
        if len(earlier) and len(later):
            tests.append(_compare_samples(later, earlier))
    return {
        "domain_expression": pd.concat([_domain_values(sample, resolution) for sample in samples], ignore_index=True),
        "genes": pd.concat(genes, ignore_index=True),
        "tests": with_qvalues(pd.DataFrame(tests, columns=["sample", "grouping", *TEST_COLUMNS])),
    }


def compare_classes(
    genes: pd.DataFrame, column: str, classes: pd.Series, pairs: Iterable[tuple[str, str]], permutations: int, seed: int
) -> list[dict[str, object]]:
    """A rank-sum test of a column for each pair of classes, group and reference, that both have genes."""
    tests = []
    for group, reference in pairs:
        both = genes[classes.isin([group, reference]) & genes[column].notna()]
        first, values = (classes[both.index] == group).to_numpy(), both[column].to_numpy()
        if first.any() and not first.all():
            test = rank_sum(values[:, None], both["chrom"].to_numpy(), first, permutations, seed)
            summary = _summary(group, reference, values[first], values[~first])
            tests.append(summary | {name: value[0] for name, value in test.items()})
    return tests


def _later_against_earlier(genes: pd.DataFrame, grouping: str) -> list[tuple[str, str]]:
    return [(later, earlier) for earlier, later in combinations(genes[f"{grouping}_class"].cat.categories, 2)]


def _summary(group: str, reference: str, values: np.ndarray, others: np.ndarray) -> dict[str, object]:
    summary = (group, reference, len(values), len(others), np.median(values), np.median(others))
    return dict(zip(TEST_COLUMNS, summary, strict=False))


def _compare_samples(later: pd.DataFrame, earlier: pd.DataFrame) -> dict[str, object]:
    values, others = later["log2_expression"].to_numpy(), earlier["log2_expression"].to_numpy()
    test = stats.ranksums(values, others)
    summary = _summary(later["sample"].iloc[0], earlier["sample"].iloc[0], values, others)
    return summary | {"grouping": "sample", "z": test.statistic, "pvalue": test.pvalue}


def _expressed_genes(sample: Sample, resolution: int) -> pd.DataFrame:
    """Each gene once, with the classes of its innermost domain."""
    genes = sample.placed.query("depth > 0 and expression > 0").drop(columns="measurable")
    return genes.assign(
        log2_expression=log_expression(genes["expression"]),
        level_class=level_classes(genes["depth"]),
        size_class=size_classes((genes["domain_end"] - genes["domain_start"]).astype(float), resolution),
    )


def _domain_values(sample: Sample, resolution: int) -> pd.DataFrame:
    """Each domain with the mean of its genes' non-zero expression, as log2(1 + mean)."""
    values = sample.placed.loc[sample.members["gene"], "expression"].set_axis(sample.members["domain"])
    expressed, domains = values[values > 0].groupby(level=0), sample.domains
    return domains[[*SPAN, "level"]].assign(
        sample=sample.name,
        genes=expressed.size().reindex(domains.index, fill_value=0),
        log2_expression=log_expression(expressed.mean()),
        level_class=level_classes(domains["level"]),
        size_class=size_classes(domains["end"] - domains["start"], resolution),
    )
