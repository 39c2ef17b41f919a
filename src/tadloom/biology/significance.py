"""Adjustment of the tables of tests for multiple testing."""

import pandas as pd

from tadloom.fdr import qvalues

SIGNIFICANT = 0.05


def with_qvalues(table: pd.DataFrame, within: str | list[str] | None = None) -> pd.DataFrame:
    """The table with `qvalue` after `pvalue`, and `shift_qvalue` after `shift_pvalue`, adjusted within families."""
    table = table.copy()
    for prefix in ("", "shift_"):
        if (column := f"{prefix}pvalue") in table:
            pvalues = table[column].astype(float)
            if within is None or table.empty:
                adjusted = qvalues(pvalues.to_numpy())
            else:
                families = table.groupby(within, sort=False).ngroup()
                adjusted = pvalues.groupby(families).transform(lambda part: qvalues(part.to_numpy()))
            table.insert(table.columns.get_loc(column) + 1, f"{prefix}qvalue", adjusted)
    return table
