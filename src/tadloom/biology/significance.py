"""The p- and q-values of the tables of tests."""

import numpy as np
import pandas as pd

from tadloom.fdr import qvalues

SIGNIFICANT = 0.05


def of_both(name: str, classical: np.ndarray | float, shifted: np.ndarray | float) -> dict[str, np.ndarray | float]:
    """The columns of a classical test that is checked by shifts along the genome: `pvalue` is the larger of the two.

    Classical tests take genes or boundaries as independent, which neighbours on a chromosome are not.
    """
    return {"pvalue": np.fmax(classical, shifted), f"{name}_pvalue": classical, "shift_pvalue": shifted}


def with_qvalues(table: pd.DataFrame, within: str | list[str] | None = None) -> pd.DataFrame:
    """The table with `qvalue` after `pvalue`, adjusted within the families that the given columns define."""
    table = table.astype({"pvalue": float})
    families = table.groupby(within, sort=False).ngroup() if within else np.zeros(len(table))
    adjusted = table["pvalue"].groupby(families).transform(qvalues)
    table.insert(table.columns.get_loc("pvalue") + 1, "qvalue", adjusted)
    return table
