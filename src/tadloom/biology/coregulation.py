"""`tadloom.genes_coregulation`: domains whose genes rise, fall, are active or are silent together."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from tadloom.biology.genes import Biotypes
from tadloom.biology.samples import Columns, Sample, open_samples
from tadloom.biology.statistics import Shifts, upper_tail, with_floor, with_qvalues
from tadloom.drawing import (
    COLUMN,
    INK,
    PAGE,
    SKY,
    count_axis,
    figure_files,
    sample_ticks,
)
from tadloom.errors import InputError
from tadloom.intervals import SPAN
from tadloom.io.expression import Unit
from tadloom.io.tables import TableSource
from tadloom.results.call_set import Sources
from tadloom.results.result import Result
from tadloom.runs.arguments import check_random, check_range, refuse
from tadloom.runs.record import Record

SHARE = 0.8
"""More than this share of a domain's genes must agree."""
KINDS = ("up", "down", "coactive", "coinactive")


@dataclass(frozen=True)
class Rules:
    fold: float
    min_expression: float
    min_genes: int
    permutations: int
    seed: int


def coregulation(samples: Sequence[Sample], rules: Rules) -> dict[str, pd.DataFrame]:
    """The tables `coregulation`, a test for each sample and kind, and `coregulated`, the domains themselves.

    Up and down compare a sample's expression with that of the one before, in the later sample's domains.
    """
    tests, domains = [], []
    for at, sample in enumerate(samples):
        for kind, reference, flags in _states(sample, samples[at - 1] if at else None, rules):
            labels = {"sample": sample.name, "reference": reference, "kind": kind}
            test, found = _test(sample, flags, rules)
            tests.append(labels | test)
            domains.append(found.assign(**labels))
    table = with_floor(with_qvalues(pd.DataFrame(tests)), rules.permutations, sides=1)
    return {"coregulation": table, "coregulated": pd.concat(domains, ignore_index=True)}


def _states(sample: Sample, earlier: Sample | None, rules: Rules) -> Iterator[tuple[str, str | None, pd.Series]]:
    """For each kind, whether each gene that has the values for it is of that kind."""
    now = sample.placed.query("measurable")["expression"].dropna()
    if earlier:
        ratio = ((1 + now) / (1 + earlier.placed["expression"].reindex(now.index))).dropna()
        yield "up", earlier.name, ratio >= rules.fold
        yield "down", earlier.name, ratio <= 1 / rules.fold
    yield "coactive", None, now >= rules.min_expression
    yield "coinactive", None, now < rules.min_expression


def _test(sample: Sample, flags: pd.Series, rules: Rules) -> tuple[dict[str, float], pd.DataFrame]:
    """Count the domains whose genes agree, against the counts when the genes' values move along the genome."""
    members = sample.members[sample.members["gene"].isin(flags.index)]
    cells = (sample.domains.index.get_indexer(members["domain"]), flags.index.get_indexer(members["gene"]))
    holds = sparse.csr_array((np.ones(len(members)), cells), shape=(len(sample.domains), len(flags)))
    sizes, values = holds.sum(axis=1), flags.to_numpy(float)
    eligible = sizes >= rules.min_genes

    def agreeing(values: np.ndarray) -> np.ndarray:
        return eligible & (holds @ values / np.maximum(sizes, 1) > SHARE)

    found = agreeing(values)
    table = sample.domains[[*SPAN, "level"]].assign(genes=sizes.astype(int), agreeing=(holds @ values).astype(int))
    test = {"domains": eligible.sum(), "observed": found.sum(), "expected": np.nan, "z": np.nan, "pvalue": np.nan}
    if eligible.any():
        shifts = Shifts.draw(sample.genes.loc[flags.index, "chrom"], rules.permutations, rules.seed)
        null = np.array([agreeing(values[rows]).sum() for rows in shifts.moved(np.arange(len(values)))])
        z = (found.sum() - null.mean()) / null.std() if null.std() else np.nan
        test |= {"expected": null.mean(), "z": z, "pvalue": float(upper_tail(found.sum(), null))}
    return test, table[found]


_KIND_TITLES = ("Up-coregulated", "Down-coregulated", "Coactive", "Coinactive")


def coregulation_figure(table: pd.DataFrame) -> Figure:
    """For each kind, the domains found in each sample against those expected, with Z and p."""
    kinds = [(kind, title) for kind, title in zip(KINDS, _KIND_TITLES, strict=True) if (table["kind"] == kind).any()]
    samples = table["sample"].nunique()
    rows = len(kinds) // 2 if samples > 3 else 1
    figure = Figure(figsize=(COLUMN if samples == 1 else PAGE, 2.3 * rows + 0.3))
    for ax, (kind, title) in zip(figure.subplots(rows, len(kinds) // rows).flat, kinds, strict=True):
        tests = table[table["kind"] == kind]
        places = np.arange(len(tests))
        ax.bar(places, tests["observed"], 0.6, color=SKY, label="observed")
        ax.hlines(tests["expected"], places - 0.38, places + 0.38, color=INK, linewidth=1, label="expected from shifts")
        tops = tests[["observed", "expected"]].max(axis=1)
        for place, top, z, pvalue in zip(places, tops, tests["z"], tests["pvalue"], strict=True):
            text = "\n".join(f"{name} = {value:.2g}" for name, value in (("Z", z), ("p", pvalue)) if np.isfinite(value))
            ax.annotate(text, (place, top), (0, 2), textcoords="offset points", ha="center", va="bottom", fontsize=6)
        sample_ticks(ax, list(tests["sample"]))
        ax.set(title=title, ylabel="Domains", ylim=(0, 1.25 * max(tops.max(), 1)))
        count_axis(ax.yaxis)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def genes_coregulation(
    results: Sources,
    *,
    genes: TableSource,
    biotype: Biotypes = None,
    expression: TableSource,
    expression_columns: Columns = None,
    expression_unit: Unit | None = None,
    fold: float | None = None,
    min_expression: float = 1.0,
    min_genes: int = 3,
    permutations: int = 200,
    anchor: Literal["gene", "tss"] = "gene",
    seed: int = 0,
) -> Result:
    """Count the domains whose genes rise, fall, are active or are silent together, against permutations.

    Args:
        results, genes, biotype, anchor: As in `genes_depth`.
        expression, expression_columns, expression_unit: As in `genes_expression`.
        fold: The fold change from which a gene is up or down (2).
        min_expression: The expression from which a gene is active.
        min_genes: The fewest genes in a domain.
        permutations: The number of shifts along the genome.
        seed: The seed of all random steps.

    Returns:
        `coregulation` and `coregulated`.

    Example:
        tadloom.genes_coregulation("changes", genes="genes.bed", expression="tpm.tsv").coregulation
    """
    check_range(1.01, fold=fold)
    check_range(1e-9, min_expression=min_expression)
    check_range(2, min_genes=min_genes)
    check_random(permutations, seed)
    record = Record()
    samples = open_samples(record, results, genes, biotype, anchor, expression, expression_columns, expression_unit)
    if len(samples) == 1:
        refuse("on a single sample", fold=fold)
    rules = Rules(fold or 2.0, min_expression, min_genes, permutations, seed)
    tables = coregulation(samples, rules)
    if not tables["coregulation"]["domains"].any():
        raise InputError(f"no domain holds {min_genes} genes with expression values; lower --min-genes.")
    record.attachments |= figure_files("coregulation", coregulation_figure, tables["coregulation"])
    return record.result("genes coregulation", tables, anchor=anchor, **asdict(rules))
