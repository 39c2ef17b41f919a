"""A linear model for each boundary, with the variance between replicates shared among all boundaries."""

from dataclasses import dataclass
from itertools import combinations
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
_WITH_REPLICATES = "Tested against the variance between replicates: {:.3f} log2 per library beyond counting noise."
_WITH_FLOOR = (
    f"No replicates to estimate variance from: the test allows for counting noise plus a floor of {FLOOR} log2 per "
    "library, so it shows that these libraries differ, not that the conditions do."
)
_WITHOUT_FLOOR = (
    f"No replicates to estimate variance from: the test allows for counting noise. Its floor of {FLOOR} log2 per "
    "library is not needed, as the maps differ no more than random parts of one library."
)


class Contrast(NamedTuple):
    change: np.ndarray
    error: np.ndarray
    pvalue: np.ndarray


@dataclass(frozen=True, eq=False)
class Fit:
    """Rows are boundaries or domains; those that some map cannot measure are NaN throughout."""

    means: np.ndarray
    """Rows x conditions, averaged over batches."""
    covariance: np.ndarray
    """Rows x conditions x conditions."""
    freedom: float
    noise: dict[str, Any]
    """How the variance was found, for `run.json`."""

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.einsum("gkk->gk", self.covariance))

    def contrast(self, condition: int, min_change: float, reference: int = 0) -> Contrast:
        """One condition against another. The null hypothesis is a change of at most `min_change` either way."""
        change = self.means[:, condition] - self.means[:, reference]
        own, other = self.covariance[:, condition, condition], self.covariance[:, reference, reference]
        error = np.sqrt(own + other - 2 * self.covariance[:, condition, reference])
        tails = (special.stdtr(self.freedom, (limit - np.abs(change)) / error) for limit in (min_change, -min_change))
        return Contrast(change, error, np.minimum(np.add(*tails), 1))

    def overall(self, min_change: float, *, ordered: bool = False) -> np.ndarray:
        """P-values for the null hypothesis that no two conditions differ by more than `min_change`.

        Simes's rule combines all pairs. If the conditions are `ordered` in time, the first and last get half of the
        error rate to themselves, as most trajectories run one way.
        """
        count = self.means.shape[1]
        if count == 2:
            return self.contrast(1, min_change).pvalue
        if min_change == 0:
            return self._f_test()
        pairs = np.sort([self.contrast(j, min_change, i).pvalue for i, j in combinations(range(count), 2)], axis=0)
        simes = (pairs.T * len(pairs) / np.arange(1, len(pairs) + 1)).min(axis=1)
        return (2 * np.minimum(simes, self.contrast(count - 1, min_change).pvalue)).clip(max=1) if ordered else simes

    def _f_test(self) -> np.ndarray:
        others = self.means.shape[1] - 1
        pvalues, known = np.full(len(self.means), np.nan), np.isfinite(self.means[:, 0])
        against_first = np.column_stack([-np.ones(others), np.eye(others)])
        changes = self.means[known] @ against_first.T
        covariance = against_first @ self.covariance[known] @ against_first.T
        statistic = (changes * np.linalg.solve(covariance, changes[..., None])[..., 0]).sum(axis=1) / others
        pvalues[known] = special.fdtrc(others, self.freedom, statistic)
        return pvalues


class _Solution(NamedTuple):
    coefficients: np.ndarray
    covariance: np.ndarray
    squares: np.ndarray
    """Per row: the weighted sum of squared residuals."""


def fit_model(measured: Measured, design: np.ndarray, n_conditions: int) -> Fit:
    """Fit rows x maps of values. `design` has a column for each condition, then those of the batches.

    A map's variance is its counting variance plus one between libraries. With replicates, the latter is estimated
    from all rows, and each row's own scatter then scales its variance as far as the spread among rows warrants.
    """
    known = np.isfinite(measured.value + measured.variance).all(axis=1)
    values, counting = measured.value[known], measured.variance[known]
    spare = len(design) - design.shape[1]
    if spare and known.any():
        between = _between_libraries(values, counting, design)
        solution = _solve(values, counting + between, design)
        scale, prior = _shrink(solution.squares / spare, spare)
        # No row is steadier than its counts allow.
        scale = np.maximum(scale, (counting / (counting + between)).max(axis=1))
        freedom = min(prior + spare, spare * len(values))
        noise = {"model": "replicates", "residual_df": spare, "prior_df": prior}
        description = _WITH_REPLICATES.format(between**0.5)
    else:
        between = FLOOR**2 if _exceeds_counting_noise(values, counting) else 0.0
        solution, scale, freedom = _solve(values, counting + between, design), np.ones(len(values)), MANY
        noise, description = {"model": "floor"}, _WITH_FLOOR if between else _WITHOUT_FLOOR

    def all_rows(part: np.ndarray) -> np.ndarray:
        whole = np.full((len(known), *part.shape[1:]), np.nan)
        whole[known] = part
        return whole

    return Fit(
        all_rows(solution.coefficients[:, :n_conditions]),
        all_rows(solution.covariance[:, :n_conditions, :n_conditions] * scale[:, None, None]),
        freedom,
        noise | {"library_sd": between**0.5, "description": description},
    )


def _solve(values: np.ndarray, variances: np.ndarray, design: np.ndarray) -> _Solution:
    """Weighted least squares for every row."""
    weights = 1 / variances
    covariance = np.linalg.inv(np.tensordot(weights, design[:, :, None] * design[:, None, :], axes=1))
    coefficients = np.einsum("gij,gj->gi", covariance, (weights * values) @ design)
    return _Solution(coefficients, covariance, (weights * (values - coefficients @ design.T) ** 2).sum(axis=1))


def _exceeds_counting_noise(values: np.ndarray, counting: np.ndarray) -> bool:
    """False only for maps that, over all rows together, agree as well as random parts of one library do."""
    squares = _solve(values, counting, np.ones((values.shape[1], 1))).squares
    return bool(special.chdtrc(values.size - len(values), squares.sum()) < 0.001)


def _between_libraries(values: np.ndarray, counting: np.ndarray, design: np.ndarray) -> float:
    """The added variance at which the median row scatters as much as it should."""
    due = special.chdtri(len(design) - design.shape[1], 0.5)

    def excess(deviation: float) -> float:
        return float(np.median(_solve(values, counting + deviation**2, design).squares) - due)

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
