"""The tables that every method writes: changes, their genome-wide summary, and a consensus."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES, DELETED
from tadloom.comparing.design import Design
from tadloom.comparing.findings import is_changed
from tadloom.domains import COMPARTMENT
from tadloom.parallel import Tables

_NUMBERS = ("log2_change", "pvalue", "qvalue", "strength_reference", "strength_condition")
_WORDS = ("domains_reference", "domains_condition", "reason")
_MEANS = ["strength_reference", "strength_condition", "log2_change"]


def change_table(boundaries: pd.DataFrame, reference: str, condition: str, **columns: Any) -> pd.DataFrame:
    """One contrast, with NA in each standard column that is not given."""
    table = boundaries[["chrom", "start", "end", "position"]].assign(
        reference=reference, condition=condition, **dict.fromkeys(("change", *_NUMBERS, *_WORDS), np.nan) | columns
    )
    return table.astype(dict.fromkeys(("change", *_WORDS), "str")).mask(table.isna())


def ranked(changes: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """With `rank`: by the kind of row, and then by the size that its change surely has."""
    changed, sound = is_changed(changes), changes.caution.isna() & (changes.change != COMPARTMENT)
    specific = (changes.relative_qvalue < fdr) & (changes.relative_change * changes.log2_change > 0)
    kinds = [changed & sound & specific, changes.change == DELETED, changed & sound, changed, changes.pvalue.notna()]
    size = np.minimum(changes.log2_change.abs(), changes.relative_change.abs().where(specific, np.inf))
    surely = (size - 2 * changes.standard_error).fillna(changes[_MEANS[:2]].max(axis=1))
    order = np.lexsort((-surely, np.select(kinds, range(len(kinds)), len(kinds))))
    return changes.assign(verdict=changes.verdict.fillna("inconclusive"), rank=np.argsort(order) + 1)


def summary_table(changes: pd.DataFrame, pairs: pd.DataFrame, overall: Sequence[Any] | None = None) -> pd.DataFrame:
    """One row for each of the `pairs` of `reference` and `condition`, with its `Overall` change if there is one."""
    rows = []
    for place, reference, condition in pairs.itertuples():
        contrast = changes[(changes.reference == reference) & (changes.condition == condition)]
        tested, changed = contrast[contrast.change != "untested"], contrast[is_changed(contrast)]
        gain = -changed.differential_score if overall is None else changed.log2_change
        row = (
            {"reference": reference, "condition": condition, "boundaries": len(contrast), "tested": len(tested)}
            | {"changed": len(changed), "stronger": (gain > 0).sum(), "weaker": (gain < 0).sum()}
            | {kind: (changed.change == kind).sum() for kind in CHANGES}
            | {**tested[_MEANS].mean(), "standard_error": np.nan, "trend": None}
        )
        rows.append(row if overall is None else row | _overall(contrast, overall[place]))
    return pd.DataFrame(rows)


def _overall(contrast: pd.DataFrame, overall: Any) -> dict[str, Any]:
    """The means are weighted by precision. Their error allows for libraries that differ everywhere."""
    counts = {verdict: (contrast.verdict == verdict).sum() for verdict in ("stable", "inconclusive")}
    row = {kind: (contrast.change == kind).sum() for kind in (DELETED, COMPARTMENT)}
    row |= {**counts, "ratio": np.nan, "share_stronger": np.nan}
    if (tested := contrast.dropna(subset="pvalue")).empty:
        return row | {"beyond_quality": False}
    weights = tested.standard_error**-2 / (tested.standard_error**-2).sum()
    reference, condition, change = means = weights @ tested[_MEANS]
    error = np.fmax(
        np.linalg.norm(weights * (tested.log2_change - change)), overall.log_error * (reference + condition) / 2
    )
    return row | {
        **means,
        "standard_error": error,
        "trend": overall.trend,
        "ratio": overall.ratio,
        "share_stronger": (tested.log2_change > 0).mean(),
        "beyond_quality": overall.beyond_quality,
    }


def consensus_tables(
    design: Design, boundaries: pd.DataFrame, present: np.ndarray, edges: pd.DataFrame, scores: np.ndarray
) -> Tables:
    """`present` is boundaries x maps, and `scores` is `edges` x maps."""
    names = np.array(design.names)
    supporters = pd.array([",".join(names[row]) for row in present], dtype="str")
    return {
        "boundaries": boundaries.assign(support=present.mean(axis=1), samples=supporters),
        "scores": edges.assign(score=np.median(scores, axis=1)),
        "sample_scores": edges.merge(design.samples[["sample"]], how="cross").assign(score=scores.ravel()),
    }
