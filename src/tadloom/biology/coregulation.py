"""Domains whose genes rise, fall, are active or are silent together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from tadloom.biology.permutation import Shifts, upper_tail
from tadloom.biology.samples import Sample
from tadloom.biology.significance import with_qvalues
from tadloom.intervals import SPAN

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
    return {"coregulation": with_qvalues(pd.DataFrame(tests)), "coregulated": pd.concat(domains, ignore_index=True)}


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
