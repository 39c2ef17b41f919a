"""The tables of changes and of their genome-wide summary, which both methods write."""

from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES

_NUMBERS = ("log2_change", "pvalue", "qvalue", "strength_reference", "strength_condition")
_WORDS = ("domains_reference", "domains_condition", "reason")


def change_table(boundaries: pd.DataFrame, reference: str, condition: str, **columns: Any) -> pd.DataFrame:
    """One contrast, with NA in each standard column that is not given."""
    table = boundaries[["chrom", "start", "end", "position"]].assign(
        reference=reference, condition=condition, **dict.fromkeys(("change", *_NUMBERS, *_WORDS), np.nan) | columns
    )
    return table.astype(dict.fromkeys(("change", *_WORDS), "str")).mask(table.isna())


def count_changes(changes: pd.DataFrame, gain: pd.Series) -> dict[str, Any]:
    """The summary of one contrast. `gain` is positive where a boundary is stronger in the condition."""
    tested, changed = changes[changes.change != "untested"], changes.change.isin(CHANGES)
    return {
        "boundaries": len(changes),
        "tested": len(tested),
        "changed": changed.sum(),
        "stronger": (changed & (gain > 0)).sum(),
        "weaker": (changed & (gain < 0)).sum(),
        **{kind: (changes.change == kind).sum() for kind in CHANGES},
        **{name: tested[name].mean() for name in ("strength_reference", "strength_condition", "log2_change")},
    }


def summary_table(changes: pd.DataFrame, conditions: list[str], library_errors: list[float] | None) -> pd.DataFrame:
    """One row for each contrast.

    `library_errors` are the standard errors of the mean change that the replicates give, or None for a method
    without an absolute scale. A trend is a mean change of three standard errors and a tenth of the mean strength.
    """
    rows = []
    for place, condition in enumerate(conditions[1:]):
        contrast = changes[changes.condition == condition]
        row = count_changes(contrast, -contrast.differential_score if library_errors is None else contrast.log2_change)
        error, trend = np.nan, None
        if library_errors is not None:
            error = np.maximum(contrast.log2_change.sem(), library_errors[place])
            notable = np.maximum(3 * error, 0.1 * max(row["strength_reference"], row["strength_condition"]))
            trend = (
                "stronger" if row["log2_change"] > notable else "weaker" if row["log2_change"] < -notable else "none"
            )
        rows.append(
            {"reference": conditions[0], "condition": condition, **row, "standard_error": error, "trend": trend}
        )
    return pd.DataFrame(rows)
