"""Weighted least squares for many rows at once, with their variances moderated by empirical Bayes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from tadloom.fdr import qvalues
from tadloom.signal.strength import Measured

FLOOR = 0.05
"""Without replicates: the standard deviation, in log2, allowed for each library beyond counting noise."""
KNOWN_DF = 1e6
"""Degrees of freedom of a variance that is taken as known."""
PRIOR_DF = 2, 1000
"""The range of the weight, in degrees of freedom, that all rows together have against a row's own scatter."""
UNKNOWN = 1e6
"""The variance given to a value that could not be measured, so that it has no say."""
_ENOUGH_VALUES = 300_000
"""What all rows share is estimated from evenly spaced rows that hold about so many values."""
_WITH_REPLICATES = "Tested against the variance between replicates: {:.3f} log2 per library beyond counting noise."
_WITH_FLOOR = (
    f"No replicates: the test allows for counting noise and {FLOOR} log2 per library, so it shows that these "
    "libraries differ, not that the conditions do."
)
_WITHOUT_FLOOR = "No replicates: the test allows for counting noise, as the maps agree like parts of one library."


class Regression(NamedTuple):
    """A linear model in which each block of values has a level of its own: an individual, or all values as one."""

    blocks: np.ndarray
    """Values x blocks, 1 where the value is in the block."""
    matrix: np.ndarray
    """Values x coefficients, centred within blocks and of full rank."""
    means: np.ndarray
    """Conditions x coefficients: how far each condition lies from the mean block."""
    unknown: np.ndarray
    """Conditions x terms: the part of their rows that the values say nothing about."""

    @classmethod
    def of(cls, matrix: np.ndarray, means: np.ndarray, blocks: np.ndarray | None = None) -> "Regression":
        """From values x terms, conditions x terms, and each value's block. Terms may be redundant."""
        member = np.ones((len(matrix), 1)) if blocks is None else np.equal.outer(blocks, np.unique(blocks)) * 1.0
        centres = member.T @ matrix / member.sum(axis=0)[:, None]
        scale = np.maximum(np.abs(np.vstack([matrix, means])).max(axis=0, initial=0), 1e-300)
        centred, means = (matrix - member @ centres) / scale, (means - centres.mean(axis=0)) / scale
        _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
        basis = directions[sizes > 1e-9].T
        return cls(member, centred @ basis, means @ basis, means - means @ basis @ basis.T)

    @classmethod
    def levels_only(cls, blocks: np.ndarray) -> "Regression":
        return cls.of(np.zeros((len(blocks), 1)), np.zeros((0, 1)), blocks)

    @property
    def spare(self) -> int:
        """The residual degrees of freedom."""
        return len(self.matrix) - self.matrix.shape[1] - self.blocks.shape[1]

    def spread(self, reference: int, condition: int) -> float:
        """The variance of a contrast if each value has variance 1; infinite if it cannot be estimated."""
        if not np.allclose(self.unknown[condition], self.unknown[reference], atol=1e-7):
            return np.inf
        contrast = self.means[condition] - self.means[reference]
        return float(contrast @ np.linalg.solve(self.matrix.T @ self.matrix, contrast)) or np.inf

    def hat(self, variances: np.ndarray) -> np.ndarray:
        """The matrix that turns values with these variances into fitted values."""
        terms = np.hstack([self.blocks, self.matrix])
        return terms @ np.linalg.solve(terms.T / variances @ terms, terms.T / variances)


class Solution(NamedTuple):
    means: np.ndarray
    covariance: np.ndarray
    squares: np.ndarray
    """Per row: the weighted sum of squared residuals."""


def solve(values: np.ndarray, variances: np.ndarray, regression: Regression) -> Solution:
    """Weighted least squares for every row. The blocks' levels are absorbed, so a large paired cohort costs little."""
    weights, (blocks, matrix, means, _) = 1 / variances, regression
    totals = weights @ blocks
    levels = (weights * values) @ blocks / totals
    centres = np.tensordot(weights, blocks[:, :, None] * matrix[:, None, :], axes=1) / totals[:, :, None]
    normal = np.tensordot(weights, matrix[:, :, None] * matrix[:, None, :], axes=1)
    inverse = np.linalg.inv(normal - (centres * totals[:, :, None]).mT @ centres)
    within = values - levels @ blocks.T
    moments = (weights * within) @ matrix
    coefficients = np.einsum("gij,gj->gi", inverse, moments)
    offsets = means - centres.mean(axis=1)[:, None, :]
    return Solution(
        levels.mean(axis=1)[:, None] + np.einsum("gki,gi->gk", offsets, coefficients),
        offsets @ inverse @ offsets.mT + ((1 / totals).mean(axis=1) / blocks.shape[1])[:, None, None],
        ((weights * within**2).sum(axis=1) - (coefficients * moments).sum(axis=1)).clip(0),
    )


@dataclass(frozen=True, eq=False)
class Fit:
    means: np.ndarray
    """Rows x conditions, averaged over the other terms."""
    covariance: np.ndarray
    """Rows x conditions x conditions."""
    df: float
    noise: dict[str, Any]
    """How the variance was found, for `run.json`."""

    @cached_property
    def errors(self) -> np.ndarray:
        """Of the means; NaN where the values that they rest on could not be measured."""
        return _error(np.einsum("gkk->gk", self.covariance))

    @property
    def known_means(self) -> np.ndarray:
        return self.means + 0 * self.errors

    def contrast(self, reference: int, condition: int, ratio: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The change and its error: what is left if all rows are expected to be `ratio` times as high."""
        vector = np.zeros(self.means.shape[1])
        vector[[reference, condition]] = np.array([-ratio, 1]) / np.sqrt((1 + ratio**2) / 2)
        error = _error(vector @ self.covariance @ vector)
        return self.means @ vector + 0 * error, error

    def exceeds(self, change: np.ndarray, error: np.ndarray, least: np.ndarray | float) -> np.ndarray:
        """P-values for the null hypothesis of a change of at most `least` either way (McCarthy and Smyth 2009)."""
        tails = (special.stdtr(self.df, (limit - np.abs(change)) / error) for limit in (least, -least))
        return np.minimum(np.add(*tails), 1)


def _error(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variance < UNKNOWN / 1e5, variance, np.nan))


def fit_rows(measured: Measured, regression: Regression) -> Fit:
    """Fit rows x replicates.

    A replicate's variance is its counting variance plus one between libraries. With replicates to spare, the latter is
    estimated from all rows. Each row's own scatter then scales its variance as far as the spread among rows warrants.
    """
    (values, counting), spare, usable = _filled(measured), regression.spare, usable_rows(measured)
    if spare and len(usable.value):
        between = between_libraries(measured, regression)
        solution = solve(values, counting + between, regression)
        prior = variance_prior(_scatter(usable, between, regression), spare)
        scale = prior.moderated(_scatter(Measured(values, counting), between, regression), spare)
        # No row is steadier than its counts allow.
        scale = np.maximum(scale, np.where(counting < UNKNOWN, counting / (counting + between), 0).max(axis=1))
        df = min(prior.df + spare, spare * len(usable.value))
        noise = {"model": "replicates", "residual_df": spare, "prior_df": prior.df}
        description = _WITH_REPLICATES.format(between**0.5)
    else:
        between = FLOOR**2 if _exceeds_counting_noise(usable) else 0.0
        solution, scale, df = solve(values, counting + between, regression), np.ones(len(values)), KNOWN_DF
        noise, description = {"model": "floor"}, _WITH_FLOOR if between else _WITHOUT_FLOOR
    noise |= {"library_sd": between**0.5, "description": description}
    return Fit(solution.means, solution.covariance * scale.clip(1e-3)[:, None, None], df, noise)


def _filled(measured: Measured) -> Measured:
    known = np.isfinite(measured.value + measured.variance)
    return Measured(np.where(known, measured.value, 0.0), np.where(known, measured.variance, UNKNOWN).astype(float))


def usable_rows(measured: Measured, complete: bool = False) -> Measured:
    """Enough of the rows that lack the fewest values, or none, to estimate what all rows share."""
    value, variance = _filled(measured)
    lacking = (variance == UNKNOWN).sum(axis=1)
    most = 0 if complete or not len(lacking) else min(np.median(lacking), value.shape[1] - 2)
    rows = np.flatnonzero(lacking <= most)[:: value.size // _ENOUGH_VALUES + 1]
    return Measured(value[rows], variance[rows])


def _scatter(filled: Measured, between: float, regression: Regression) -> np.ndarray:
    """Per row: the mean squared residual over its variance, or 1 where no value is to spare."""
    spare = regression.spare - (filled.variance == UNKNOWN).sum(axis=1)
    return np.where(spare > 0, solve(filled.value, filled.variance + between, regression).squares / spare.clip(1), 1)


def _exceeds_counting_noise(filled: Measured) -> bool:
    """False only for maps that, over all rows together, agree as well as random parts of one library do."""
    squares = solve(*filled, Regression.levels_only(np.zeros(filled.value.shape[1]))).squares
    return bool(special.chdtrc((filled.variance < UNKNOWN).sum() - len(squares), squares.sum()) < 0.001)


def between_libraries(measured: Measured, regression: Regression) -> float:
    """The added variance at which the median row scatters as much as it should."""
    usable, expected = usable_rows(measured), special.chdtri(regression.spare, 0.5)

    def excess(deviation: float) -> float:
        return float(np.median(solve(usable.value, usable.variance + deviation**2, regression).squares) - expected)

    if not len(usable.value) or excess(0) <= 0:
        return 0.0
    return optimize.brentq(excess, 0, 4 * np.ptp(usable.value), xtol=1e-9) ** 2


class Prior(NamedTuple):
    """A scaled inverse chi-squared distribution of the rows' variances (Smyth 2004)."""

    variance: float
    df: float

    def moderated(self, variances: np.ndarray, df: int) -> np.ndarray:
        return (self.df * self.variance + df * variances) / (self.df + df)


def variance_prior(variances: np.ndarray, df: int) -> Prior:
    """By maximum likelihood, for variances near 1. The moments of logs are too unsteady with one or two to spare."""

    def misfit(logs: np.ndarray) -> float:
        typical, prior = np.exp(logs)
        scaled = df / (prior * typical)
        constant = df / 2 * np.log(scaled) - special.betaln(df / 2, prior / 2)
        return (df + prior) / 2 * np.log1p(scaled * variances).mean() - constant

    best = optimize.minimize(misfit, [0, np.log(10)], bounds=[(-7, 7), np.log(PRIOR_DF)], tol=1e-10)
    return Prior(*np.exp(best.x).tolist())


def variance_components(measured: Measured, individuals: np.ndarray | None, matrix: np.ndarray) -> pd.DataFrame | None:
    """How much each row varies between and within individuals, after the terms in `matrix`, if that can be told."""
    together, apart = (Regression.of(matrix, matrix[:0], blocks) for blocks in (None, individuals))
    complete, counting = np.isfinite(measured.value).all(axis=1), measured.variance.mean(axis=1)
    if not (within_df := apart.spare) or not (between_df := together.spare - apart.spare) or not complete.any():
        return None

    def squares(values: np.ndarray, regression: Regression) -> np.ndarray:
        return solve(values, np.ones(values.shape), regression).squares

    total, residual = (squares(measured.value, regression) for regression in (together, apart))
    expected = counting + between_libraries(measured, apart)
    prior = variance_prior((scatter := residual / within_df / expected)[complete], within_df)
    within = np.maximum(prior.moderated(scatter, within_df) * expected, counting)
    among = (total - residual).clip(0) / between_df
    # Henderson's third method: the mean square among individuals holds their variance this many times.
    between = ((among - within) * between_df / squares(apart.blocks.T, together).sum()).clip(0)
    pvalues = special.fdtrc(between_df, within_df + prior.df, among / within)
    return pd.DataFrame(
        {"strength": measured.value.mean(axis=1), "variance_between": between, "variance_within": within}
        | {"variance_counting": counting, "share_between": between / (between + within)}
        | {"pvalue": pvalues, "qvalue": qvalues(pvalues)}
    )
