"""Expression by the level and the length of domains."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from tadloom.biology.groups import level_classes, size_classes
from tadloom.biology.rank_tests import GENE_TEST, compare_genes, gene_test
from tadloom.biology.samples import Sample, log_expression
from tadloom.biology.significance import with_qvalues
from tadloom.intervals import SPAN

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
        for grouping, column in (("level", "level_class"), ("size", "size_class"))
        for test in compare_genes(table, "log2_expression", column, _pairs(table[column]), permutations, seed)
    ]
    for earlier, later in combinations([table[table["depth"] >= DEEP] for table in genes], 2):
        if len(earlier) and len(later):
            names = later["sample"].iloc[0], earlier["sample"].iloc[0]
            tests.append(
                {"grouping": "sample", **gene_test(*names, later["log2_expression"], earlier["log2_expression"])}
            )
    return {
        "domain_expression": pd.concat([_domain_values(sample, resolution) for sample in samples], ignore_index=True),
        "genes": pd.concat(genes, ignore_index=True),
        "tests": with_qvalues(pd.DataFrame(tests, columns=["sample", "grouping", *GENE_TEST])),
    }


def _pairs(classes: pd.Series) -> list[tuple[str, str]]:
    """Each class with every earlier one."""
    return [(later, earlier) for earlier, later in combinations(classes.cat.categories, 2)]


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
