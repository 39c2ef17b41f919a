"""How much each boundary varies between the individuals of a cohort, and between the libraries of one."""

import numpy as np
import pandas as pd
from scipy import special

from tadloom.comparing.tadloom.model import Regression, solve
from tadloom.fdr import qvalues
from tadloom.parallel import Tables
from tadloom.signal.strength import Measured


def variance_tables(
    boundaries: pd.DataFrame, strengths: Measured, individuals: np.ndarray | None, matrix: np.ndarray
) -> Tables:
    """The table `variance`, by analysis of variance after the terms in `matrix`; none if the design cannot tell."""
    if individuals is None:
        return {}
    together, apart = (Regression.of(matrix, matrix[:0], blocks) for blocks in (None, individuals))
    if not (within_freedom := apart.spare) or not (between_freedom := together.spare - apart.spare):
        return {}

    def squares(values: np.ndarray, regression: Regression) -> np.ndarray:
        return solve(values, np.ones(values.shape), regression).squares

    total, residual = (squares(strengths.value, regression) for regression in (together, apart))
    within, among = residual / within_freedom, (total - residual).clip(0) / between_freedom
    # Henderson's third method: the mean square among individuals holds their variance this many times.
    libraries = squares(apart.blocks.T, together).sum() / between_freedom
    between = ((among - within) / libraries).clip(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        share, pvalues = between / (between + within), special.fdtrc(between_freedom, within_freedom, among / within)
    table = boundaries[["chrom", "start", "end", "position"]].assign(
        strength=strengths.value.mean(axis=1),
        variance_between=between,
        variance_within=within,
        variance_counting=strengths.variance.mean(axis=1),
        share_between=share,
        pvalue=pvalues,
        qvalue=qvalues(pvalues),
    )
    return {"variance": table}
