"""The tables that every method writes: changes, their genome-wide summary, and a consensus."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.design import Design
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


def summary_table(
    changes: pd.DataFrame, pairs: pd.DataFrame, library_errors: list[tuple[float, float]] | None
) -> pd.DataFrame:
    """One row for each contrast: each of the `pairs` of `reference` and `condition`.

    `library_errors` are the standard errors of the mean change that come from whole libraries, with their degrees of
    freedom; or None for a method without an absolute scale.
    """
    rows = []
    for place, reference, condition in pairs.itertuples():
        contrast = changes[(changes.reference == reference) & (changes.condition == condition)]
        tested = contrast[contrast.change != "untested"]
        changed = tested[tested.change.isin(CHANGES)]
        if library_errors is None or tested.empty:
            overall = {**tested[_MEANS].mean(), "standard_error": np.nan, "trend": None}
        else:
            overall = _overall(tested, *library_errors[place])
        gain = -changed.differential_score if library_errors is None else changed.log2_change
        rows.append(
            {"reference": reference, "condition": condition, "boundaries": len(contrast), "tested": len(tested)}
            | {"changed": len(changed), "stronger": (gain > 0).sum(), "weaker": (gain < 0).sum()}
            | {kind: (changed.change == kind).sum() for kind in CHANGES}
            | overall
        )
    return pd.DataFrame(rows)


def _overall(tested: pd.DataFrame, library_error: float, freedom: float) -> dict[str, Any]:
    """Means weighted by precision.

    A trend is a mean change beyond its 95% confidence limits, and of more than a tenth of the mean strength.
    """
    weights = 1 / tested.standard_error**2
    weights /= weights.sum()
    reference, condition, change = means = weights @ tested[_MEANS]
    error = max(float(np.linalg.norm(weights * (tested.log2_change - change))), library_error)
    notable = max(2 * error, special.stdtrit(freedom, 0.975) * library_error, 0.1 * max(reference, condition), 1e-9)
    notable = notable if len(tested) > 2 else np.inf
    trend = "stronger" if change > notable else "weaker" if change < -notable else "none"
    return {**means, "standard_error": error, "trend": trend}


def consensus_tables(
    design: Design, boundaries: pd.DataFrame, present: np.ndarray, positions: np.ndarray, scores: np.ndarray, chrom: str
) -> Tables:
    """`present` is boundaries x maps, and `scores` is `positions` x maps."""
    names = np.array(design.names)
    edges = pd.DataFrame({"chrom": chrom, "position": positions})
    supporters = pd.array([",".join(names[row]) for row in present], dtype="str")
    return {
        "boundaries": boundaries.assign(support=present.mean(axis=1), samples=supporters),
        "scores": edges.assign(score=np.median(scores, axis=1)),
        "sample_scores": edges.merge(design.samples[["sample"]], how="cross").assign(score=scores.ravel()),
    }
