"""How the depth of genes in the hierarchy of domains changes along a path of samples (THC)."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list

from tadloom.biology.clustering import sample_tree
from tadloom.biology.groups import level_classes, size_classes
from tadloom.biology.rank_tests import GENE_TEST, compare_genes
from tadloom.biology.samples import GENE, Sample, log_expression
from tadloom.biology.significance import with_qvalues
from tadloom.io.annotations.gene_sets import write_gene_list
from tadloom.runs.record import Record

CLASSES = ("down", "normal", "up")
STEP = ["reference", "condition"]
ACTIVE = 1.0
"""Samples are clustered by the genes that reach this expression in any of them."""


def classify(changes: pd.Series, least: int | None = None) -> np.ndarray:
    """Up beyond the median rise, down beyond the median fall, normal at 0; or up and down from `least` levels on."""
    if least is None:
        up, down = changes > changes[changes > 0].median(), changes < changes[changes < 0].median()
    else:
        up, down = changes >= least, changes <= -least
    return np.select([up, down, changes == 0], ["up", "down", "normal"], "intermediate")


def steps(samples: Sequence[Sample]) -> list[tuple[Sample, Sample]]:
    """The first sample against the last, then, on a longer path, each against the next."""
    return [(samples[0], samples[-1]), *(pairwise(samples) if len(samples) > 2 else ())]


def gene_changes(earlier: Sample, later: Sample, least: int | None) -> pd.DataFrame:
    """The genes that are measurable in both samples, with their change in depth and any change in expression."""
    both = earlier.genes["measurable"] & later.genes["measurable"]
    before, after = earlier.placed[both], later.placed[both]
    table = before[GENE].assign(
        reference=earlier.name,
        condition=later.name,
        depth_reference=before["depth"],
        depth_condition=after["depth"],
        thc=after["depth"] - before["depth"],
    )
    table["thc_class"] = classify(table["thc"], least)
    if "expression" not in before:
        return table
    return table.assign(
        expression_reference=before["expression"],
        expression_condition=after["expression"],
        log2_change=log_expression(after["expression"]) - log_expression(before["expression"]),
    )


def expression_tests(changes: Sequence[pd.DataFrame], permutations: int, seed: int) -> pd.DataFrame:
    """For each step, whether the change in expression differs between the classes."""
    pairs = [("up", "normal"), ("down", "normal"), ("up", "down")]
    tests = [
        {"step": step_name(*genes.iloc[0][STEP]), **test}
        for genes in changes
        for test in compare_genes(genes, "log2_change", "thc_class", pairs, permutations, seed)
    ]
    return with_qvalues(pd.DataFrame(tests, columns=["step", *GENE_TEST]))


def step_name(reference: str, condition: str) -> str:
    return f"{reference} to {condition}"


def domain_counts(samples: Sequence[Sample], resolution: int) -> pd.DataFrame:
    """The number of each sample's domains in each class of level and of size, on the chromosomes that all share."""
    shared = set.intersection(*(set(sample.domains["chrom"]) for sample in samples))
    rows = []
    for sample in samples:
        domains = sample.domains[sample.domains["chrom"].isin(shared)]
        sizes = size_classes(domains["end"] - domains["start"], resolution)
        for grouping, classes in (("level", level_classes(domains["level"])), ("size", sizes)):
            rows += [(sample.name, grouping, *count) for count in classes.value_counts(sort=False).items()]
    counts = pd.DataFrame(rows, columns=["sample", "grouping", "group", "domains"])
    return counts[counts.groupby("group")["domains"].transform("any")].reset_index(drop=True)


def sample_correlations(samples: Sequence[Sample]) -> pd.DataFrame:
    """Pearson's correlation of the active genes' log expression for every two samples, in the order of their tree."""
    values = pd.DataFrame({sample.name: sample.expression for sample in samples})
    matrix = log_expression(values[values.max(axis=1) >= ACTIVE]).corr()
    order = leaves_list(sample_tree(matrix))
    pairs = pd.MultiIndex.from_product([matrix.index[order]] * 2, names=["sample", "other"]).to_frame(index=False)
    return pairs.assign(correlation=matrix.iloc[order, order].to_numpy().ravel())


def class_lists(genes: pd.DataFrame) -> dict[str, list[str]]:
    """The symbols of the up and of the down genes of each step that has any."""
    several = len(genes[STEP].drop_duplicates()) > 1
    return {
        f"{name} ({step_name(*step)})" if several else name: symbols.tolist()
        for step, rows in genes.groupby(STEP, sort=False)
        for name in ("up", "down")
        if len(symbols := rows.loc[rows["thc_class"] == name, "symbol"])
    }


def attach_lists(genes: pd.DataFrame, record: Record) -> None:
    """The symbols of each class of one step, and of its universe, as files for other tools."""
    for name in CLASSES:
        record.attachments[f"{name}.txt"] = partial(write_gene_list, genes.loc[genes["thc_class"] == name, "symbol"])
    record.attachments["universe.txt"] = partial(write_gene_list, genes["symbol"])
    for name, moved in (("up", genes["thc"] > 0), ("down", genes["thc"] < 0)):
        if moved.any() and not (genes["thc_class"] == name).any():
            record.warn(
                f"no gene is {name}, although {moved.sum():,} move that way: none goes beyond the cut-off. "
                "With --min-thc 1 they all count."
            )
