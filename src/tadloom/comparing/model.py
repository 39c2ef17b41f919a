"""A linear model for each boundary, with the variance between replicates shared among all boundaries."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from tadloom.comparing.strength import Measured

FLOOR = 0.05
"""Without replicates: the standard deviation, in log2, allowed for each library beyond counting noise."""
MANY = 1e6
"""Degrees of freedom of a variance that is taken as known."""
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
    weights: np.ndarray
    """Rows x conditions: the precision that each mean would have without a batch term."""
    freedom: float
    noise: dict[str, Any]
    """How the variance was found, for `run.json`."""

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.einsum("gkk->gk", self.covariance))

    def contrast(self, condition: int, min_change: float) -> Contrast:
        """A condition against the first. The null hypothesis is a change of at most `min_change` either way."""
        change = self.means[:, condition] - self.means[:, 0]
        own, reference, shared = (self.covariance[:, i, j] for i, j in ((condition,) * 2, (0, 0), (0, condition)))
        error = np.sqrt(own + reference - 2 * shared)
        tails = (special.stdtr(self.freedom, (limit - np.abs(change)) / error) for limit in (min_change, -min_change))
        return Contrast(change, error, np.minimum(np.add(*tails), 1))

    def overall(self, min_change: float) -> np.ndarray:
        """P-values for the null hypothesis that no two conditions differ by more than `min_change`."""
        others = self.means.shape[1] - 1
        if others == 1:
            return self.contrast(1, min_change).pvalue
        from scipy.stats import f, ncf

        pvalues, known = np.full(len(self.means), np.nan), np.isfinite(self.means[:, 0])
        against_first = np.column_stack([-np.ones(others), np.eye(others)])
        changes = self.means[known] @ against_first.T
        covariance = against_first @ self.covariance[known] @ against_first.T
        statistic = (changes * np.linalg.solve(covariance, changes[..., None])[..., 0]).sum(axis=1) / others
        if min_change == 0:
            pvalues[known] = f.sf(statistic, others, self.freedom)
            return pvalues
        # The null is at its most extreme with the conditions in two camps, `min_change` apart and of equal weight.
        total = self.weights[known].sum(axis=1)
        heavier = np.maximum(self.weights[known].max(axis=1), total / 2)
        pvalues[known] = ncf.sf(statistic, others, self.freedom, min_change**2 * heavier * (1 - heavier / total))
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
        freedom = min(prior + spare, spare * len(values), MANY)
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
        all_rows(1 / (counting + between) @ design[:, :n_conditions] / scale[:, None]),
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
    """Posterior variances and the prior's degrees of freedom, from the moments of the logs (Smyth 2004)."""
    logs = np.log(np.maximum(variances, 1e-5)) - special.digamma(freedom / 2) + np.log(freedom / 2)
    spread = logs.var(ddof=1) - special.polygamma(1, freedom / 2) if len(logs) > 1 else 0
    if spread <= special.polygamma(1, MANY / 2):
        return np.full(len(logs), variances.mean()), MANY
    prior = 2 * optimize.brentq(lambda half: special.polygamma(1, half) - spread, 1e-3, MANY / 2)
    typical = np.exp(logs.mean() + special.digamma(prior / 2) - np.log(prior / 2))
    return (prior * typical + freedom * variances) / (prior + freedom), prior
