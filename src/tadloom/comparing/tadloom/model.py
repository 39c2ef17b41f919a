"""A linear model for each boundary, with the variance between replicates shared among all boundaries."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from tadloom.signal.strength import Measured

FLOOR = 0.05
"""Without replicates: the standard deviation, in log2, allowed for each library beyond counting noise."""
MANY = 1e6
"""Degrees of freedom of a variance that is taken as known."""
PRIOR_FREEDOM = 2, 1000
"""The range of the weight, in degrees of freedom, that all rows together have against a row's own scatter."""
_ENOUGH_VALUES = 300_000
"""The variance between libraries is estimated from evenly spaced rows that hold about so many values."""
_WITH_REPLICATES = "Tested against the variance between replicates: {:.3f} log2 per library beyond counting noise."
_WITH_FLOOR = (
    f"No replicates to estimate variance from: the test allows for counting noise plus a floor of {FLOOR} log2 per "
    "library, so it shows that these libraries differ, not that the conditions do."
)
_WITHOUT_FLOOR = (
    f"No replicates to estimate variance from: the test allows for counting noise. Its floor of {FLOOR} log2 per "
    "library is not needed, as the maps differ no more than random parts of one library."
)


class Effect(NamedTuple):
    change: np.ndarray
    error: np.ndarray
    pvalue: np.ndarray


@dataclass(frozen=True, eq=False)
class Fit:
    """Rows are boundaries or domains; those that some map cannot measure are NaN throughout."""

    means: np.ndarray
    """Rows x conditions, averaged over the other terms."""
    covariance: np.ndarray
    """Rows x conditions x conditions."""
    freedom: float
    noise: dict[str, Any]
    """How the variance was found, for `run.json`."""

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.einsum("gkk->gk", self.covariance))

    def contrast(self, condition: int, min_change: float, reference: int = 0) -> Effect:
        """One condition against another. The null hypothesis is a change of at most `min_change` either way."""
        change = self.means[:, condition] - self.means[:, reference]
        own, other = self.covariance[:, condition, condition], self.covariance[:, reference, reference]
        error = np.sqrt(own + other - 2 * self.covariance[:, condition, reference])
        tails = (special.stdtr(self.freedom, (limit - np.abs(change)) / error) for limit in (min_change, -min_change))
        return Effect(change, error, np.minimum(np.add(*tails), 1))

    def f_test(self) -> np.ndarray:
        """P-values for the null hypothesis that all conditions are equal."""
        others = self.means.shape[1] - 1
        pvalues, known = np.full(len(self.means), np.nan), np.isfinite(self.means[:, 0])
        against_first = np.column_stack([-np.ones(others), np.eye(others)])
        changes = self.means[known] @ against_first.T
        covariance = against_first @ self.covariance[known] @ against_first.T
        statistic = (changes * np.linalg.solve(covariance, changes[..., None])[..., 0]).sum(axis=1) / others
        pvalues[known] = special.fdtrc(others, self.freedom, statistic)
        return pvalues


def simes(pvalues: np.ndarray) -> np.ndarray:
    """Of tests x rows, the p-value that all of a row's null hypotheses hold."""
    return (np.sort(pvalues, axis=0).T * len(pvalues) / np.arange(1, len(pvalues) + 1)).min(axis=1)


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
        scale = np.maximum(np.abs(matrix).max(axis=0, initial=0), 1e-300)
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

    def spread(self, condition: int, reference: int) -> float:
        """The variance of a contrast if each value has variance 1; infinite if it cannot be estimated."""
        if not np.allclose(self.unknown[condition], self.unknown[reference], atol=1e-7):
            return np.inf
        contrast = self.means[condition] - self.means[reference]
        return float(contrast @ np.linalg.solve(self.matrix.T @ self.matrix, contrast)) or np.inf


class Solution(NamedTuple):
    means: np.ndarray
    covariance: np.ndarray
    squares: np.ndarray
    """Per row: the weighted sum of squared residuals."""


def fit_model(measured: Measured, regression: Regression) -> Fit:
    """Fit rows x libraries of values.

    A library's variance is its counting variance plus one between libraries. With replicates, the latter is estimated
    from all rows, and each row's own scatter then scales its variance as far as the spread among rows warrants.
    """
    known = np.isfinite(measured.value + measured.variance).all(axis=1)
    values, counting, spare = measured.value[known], measured.variance[known], regression.spare
    if spare and known.any():
        between = between_libraries(values, counting, regression)
        solution = solve(values, counting + between, regression)
        scale, prior = _shrink(solution.squares / spare, spare)
        # No row is steadier than its counts allow.
        scale = np.maximum(scale, (counting / (counting + between)).max(axis=1))
        freedom = min(prior + spare, spare * len(values))
        noise = {"model": "replicates", "residual_df": spare, "prior_df": prior}
        description = _WITH_REPLICATES.format(between**0.5)
    else:
        between = FLOOR**2 if _exceeds_counting_noise(values, counting) else 0.0
        solution, scale, freedom = solve(values, counting + between, regression), np.ones(len(values)), MANY
        noise, description = {"model": "floor"}, _WITH_FLOOR if between else _WITHOUT_FLOOR

    def all_rows(part: np.ndarray) -> np.ndarray:
        whole = np.full((len(known), *part.shape[1:]), np.nan)
        whole[known] = part
        return whole

    return Fit(
        all_rows(solution.means),
        all_rows(solution.covariance * scale[:, None, None]),
        freedom,
        noise | {"library_sd": between**0.5, "description": description},
    )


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


def _exceeds_counting_noise(values: np.ndarray, counting: np.ndarray) -> bool:
    """False only for maps that, over all rows together, agree as well as random parts of one library do."""
    squares = solve(values, counting, Regression.levels_only(np.zeros(values.shape[1]))).squares
    return bool(special.chdtrc(values.size - len(values), squares.sum()) < 0.001)


def between_libraries(values: np.ndarray, counting: np.ndarray, regression: Regression) -> float:
    """The added variance at which the median row scatters as much as it should."""
    due, some = special.chdtri(regression.spare, 0.5), slice(None, None, values.size // _ENOUGH_VALUES + 1)

    def excess(deviation: float) -> float:
        return float(np.median(solve(values[some], counting[some] + deviation**2, regression).squares) - due)

    return optimize.brentq(excess, 0, 4 * np.ptp(values), xtol=1e-9) ** 2 if excess(0) > 0 else 0.0


def _shrink(variances: np.ndarray, freedom: int) -> tuple[np.ndarray, float]:
    """Posterior variances and the prior's degrees of freedom (Smyth 2004).

    The prior is fitted by maximum likelihood: the moments of logs are too unsteady with one or two replicates to spare.
    """

    def misfit(logs: np.ndarray) -> float:
        typical, prior = np.exp(logs)
        scaled = freedom / (prior * typical)
        constant = freedom / 2 * np.log(scaled) - special.betaln(freedom / 2, prior / 2)
        return (freedom + prior) / 2 * np.log1p(scaled * variances).mean() - constant

    best = optimize.minimize(misfit, [0, np.log(10)], bounds=[(-7, 7), np.log(PRIOR_FREEDOM)], tol=1e-10)
    typical, prior = np.exp(best.x).tolist()
    return (prior * typical + freedom * variances) / (prior + freedom), prior
