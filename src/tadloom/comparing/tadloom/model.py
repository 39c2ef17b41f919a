"""One model for every kind of feature: a scale and a weight for each library, and a linear model for each feature.

The variance between replicates is shared among the features, as in limma; the scales are found as in DESeq2.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from tadloom.comparing.design import Design
from tadloom.comparing.formula import Terms
from tadloom.comparing.tadloom.regression import Fit, Regression, between_libraries, fit_rows, solve, usable_rows
from tadloom.errors import InputError
from tadloom.fdr import qvalues
from tadloom.signal.strength import PRESENT, SURE, Measured

FEWEST_BOUNDARIES = 8
"""With fewer that insulate, an overall change cannot be told from changes of single boundaries."""
LEAST_SCALE = 0.2
SCALE_SD, SCALE_PRIOR = 0.08, 4
"""The standard deviation of the log scale between libraries, and the degrees of freedom that it counts for."""
TREND = 1.1
"""Boundaries are stronger or weaker overall from this ratio, if it is beyond its 95% confidence limits."""
QUALITY = 4 / 3
"""Libraries of the same cells from different batches differ in scale by up to this ratio."""
WEIGHT_PRIOR = 10
"""A library's weight is drawn toward that of the others as if by so many features."""
VERDICTS = CHANGED, STABLE, INCONCLUSIVE = "changed", "stable", "inconclusive"


def scales_of(strengths: Measured) -> Measured:
    """Each library's median ratio to the mean strengths, as a natural logarithm. NaN with too few boundaries."""
    weights = np.nan_to_num(1 / (strengths.variance + 0.1**2))
    means = np.nansum(weights * strengths.value, axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    found, insulating = np.full((2, weights.shape[1]), np.nan), means >= PRESENT
    precision = weights[insulating].sum(axis=1)
    for library, ratios in enumerate(strengths.value[insulating].T / means[insulating]):
        if (known := np.isfinite(ratios)).sum() >= FEWEST_BOUNDARIES:
            low, scale, high = np.quantile(
                ratios[known], [0.25, 0.5, 0.75], weights=precision[known], method="inverted_cdf"
            )
            count = precision[known].sum() ** 2 / (precision[known] ** 2).sum()
            found[:, library] = np.log(max(scale, LEAST_SCALE)), (0.93 * (high - low) / max(scale, 1)) ** 2 / count
    return Measured(*found)


class Stratum(NamedTuple):
    """What counts as a replicate: a library, an individual, or an individual in one condition."""

    units: np.ndarray
    """Replicates x kinds of library: the weights that average the kinds into independent replicates."""
    regression: Regression


@dataclass(frozen=True, eq=False)
class Strata:
    kinds: np.ndarray
    """Per library, a number that it shares with those of the same individual and the same values in every term."""
    by_name: dict[str, Stratum]
    libraries: Regression
    """Its residuals are the differences between libraries that should be alike."""

    @classmethod
    def of(cls, terms: Terms, individuals: np.ndarray | None) -> "Strata":
        if individuals is None or len(set(individuals)) == len(individuals):
            distinct, count = np.unique(terms.rows[0], axis=0, return_index=True)[1], len(terms.matrix)
            regression = Regression.of(terms.matrix, terms.rows[:, distinct].mean(axis=1))
            return cls(np.arange(count), {"libraries": Stratum(np.eye(count), regression)}, regression)
        described = np.column_stack([individuals, terms.varied, terms.matrix])
        _, first, kinds = np.unique(described, axis=0, return_index=True, return_inverse=True)
        whole = _averaging(individuals[first])
        parts = _averaging(np.unique(described[first, :2], axis=0, return_inverse=True)[1])
        matrix, means = terms.matrix[first], np.tensordot(whole.mean(axis=0), terms.rows[:, first], axes=(0, 1))
        by_name = {
            "pairs": Stratum(parts, Regression.of(parts @ matrix, means, individuals[first][parts.argmax(axis=1)])),
            "individuals": Stratum(whole, Regression.of(whole @ matrix, means)),
        }
        return cls(kinds, by_name, Regression.of(terms.matrix, terms.matrix[:0], individuals))

    def best(self, reference: int, condition: int) -> str | None:
        """The stratum that estimates a contrast most precisely, if any does."""
        spreads = {name: each.regression.spread(reference, condition) for name, each in self.by_name.items()}
        return min(spreads, key=lambda name: round(spreads[name], 9)) if min(spreads.values()) < np.inf else None

    def lacking(self, design: Design) -> list[str]:
        """The names of the contrasts that cannot be estimated."""
        return [each.name for each in design.contrasts if not self.best(each.reference, each.condition)]

    def check(self, design: Design) -> None:
        if lacking := self.lacking(design):
            raise InputError(
                f"the contrast {lacking[0]} cannot be estimated: with the libraries of each individual taken "
                "together, it is confounded with the other terms; drop a term from --design, or add individuals."
            )

    def averaged(self, measured: Measured) -> Measured:
        """Rows x kinds. Libraries of one kind are averaged by precision, and their scatter adds to the variance."""
        if self.kinds.max() + 1 == len(self.kinds):
            return _averaged(measured, _averaging(self.kinds))
        between = between_libraries(measured, Regression.levels_only(self.kinds))
        weights = np.nan_to_num(1 / (measured.variance + between))
        member = np.equal.outer(self.kinds, np.unique(self.kinds))
        totals = np.where(weights @ member > 0, weights @ member, np.nan)
        return Measured(weights * np.nan_to_num(measured.value) @ member / totals, 1 / totals)


class Overall(NamedTuple):
    """The change of all boundaries together in one contrast."""

    ratio: float
    trend: str
    """`stronger`, `weaker` or `none`."""
    beyond_quality: bool
    """Whether it is more than libraries of different quality would give."""
    log_error: float


class Tested(NamedTuple):
    """One contrast, for every feature."""

    means: np.ndarray
    """Features x the reference and the condition."""
    change: np.ndarray
    error: np.ndarray
    pvalue: np.ndarray
    qvalue: np.ndarray
    relative_change: np.ndarray
    relative_qvalue: np.ndarray
    verdict: np.ndarray

    def columns(self, change: str) -> dict[str, Any]:
        """Those that every table of changes has, with the change under the given name."""
        names = ("pvalue", "qvalue", "verdict", "relative_change", "relative_qvalue")
        return {change: self.change, "standard_error": self.error} | {name: getattr(self, name) for name in names}


@dataclass(frozen=True, eq=False)
class Model:
    """Of the libraries that are `kept`; `terms` and `strata` have only those."""

    design: Design
    terms: Terms
    strata: Strata
    kept: np.ndarray
    scales: Measured
    """Of all libraries, from `scales_of`."""
    random_share: np.ndarray
    """Per library, from the survey."""
    fdr: float
    min_change: float
    trusted: bool = True
    """False where the labels are in doubt, so that no feature can be shown to be stable."""
    withheld: str | None = None
    """Why nothing is tested."""
    weights: np.ndarray | None = None
    """Of the kept libraries: 1 for a sound one, and less for one that scatters more. The first fit finds them."""

    @cached_property
    def _scales(self) -> Measured:
        """As one row. A library whose scale is unknown counts for nothing."""
        value, variance = (each[None, self.kept] for each in self.scales)
        return Measured(np.nan_to_num(value), np.nan_to_num(variance, nan=1e3))

    def scaled(self, measured: Measured) -> Measured:
        """The kept libraries, without those differences in scale that the design does not explain."""
        unexplained = np.eye(self.kept.sum()) - Regression.of(self.terms.matrix, self.terms.matrix[:0]).hat(
            self._scales.variance[0] + SCALE_SD**2
        )
        factors = np.exp(unexplained @ self._scales.value[0] * np.isfinite(self.scales.value[self.kept]))
        return Measured(measured.value[:, self.kept] / factors, measured.variance[:, self.kept] / factors**2)

    def fit(self, measured: Measured) -> "Fitted":
        """Features x all libraries."""
        scaled = self.scaled(measured)
        between = between_libraries(scaled, self.strata.libraries) if self.strata.libraries.spare >= 2 else 0.0
        weights = _quality_weights(scaled, between, self.strata.libraries) if self.weights is None else self.weights
        kinds = self.strata.averaged(Measured(scaled.value, (scaled.variance + between) / weights - between))
        names = (self.strata.best(each.reference, each.condition) or "" for each in self.design.contrasts)
        used = {name: self.strata.by_name[name] for name in names}
        fits = {name: fit_rows(_averaged(kinds, each.units), each.regression) for name, each in used.items()}
        return Fitted(replace(self, weights=weights), fits, weights)

    def diluted(self, reference: int, condition: int) -> float:
        """The share of a strength that random ligations may take from one side. They take more from a strong one."""
        return float(
            np.ptp([self.random_share[self.design.members[side] & self.kept].mean() for side in (reference, condition)])
        )

    def overall(self, reference: int, condition: int) -> Overall:
        if np.isfinite(self.scales.value[self.kept]).sum() < 2:
            return Overall(np.nan, "none", False, np.nan)
        units, regression = self.strata.by_name[self.strata.best(reference, condition) or ""]
        averaging = units @ _averaging(self.strata.kinds, 1 / (self._scales.variance[0] + SCALE_SD**2))
        value, variance = _averaged(self._scales, averaging)
        solution = solve(value, variance + SCALE_SD**2, regression)
        scatter = (solution.squares + SCALE_PRIOR) / (regression.spare + SCALE_PRIOR)
        fit = Fit(solution.means, solution.covariance * scatter, np.inf, {})
        change, error = (float(each[0]) for each in fit.contrast(reference, condition))
        is_trend = abs(change) > max(np.log(TREND), 1.96 * error)
        # A design with batches has taken their differences out.
        quality = TREND if self.design.samples["batch"].nunique() > 1 and self.terms.adjusted.any() else QUALITY
        beyond = is_trend and np.exp(abs(change) - error) * (1 - self.diluted(reference, condition)) > quality
        trend = ("stronger" if change > 0 else "weaker") if is_trend else "none"
        return Overall(float(np.exp(change)), trend, bool(beyond), error)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    fits: dict[str, Fit]
    """By stratum, for those that the design's contrasts use."""
    weights: np.ndarray

    def of(self, reference: int, condition: int) -> Fit | None:
        return self.fits.get(self.model.strata.best(reference, condition) or "")

    @cached_property
    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Features x conditions: the fitted values, and their errors."""
        means, errors = np.full((2, *next(iter(self.fits.values())).means.shape), np.nan)
        for contrast in self.model.design.contrasts:
            fit, pair = self.of(*contrast.pair), list(contrast.pair)
            assert fit is not None
            means[:, pair], errors[:, pair] = fit.known_means[:, pair], fit.errors[:, pair]
        return means, errors

    def test(self, reference: int, condition: int, untested: np.ndarray | bool = False) -> Tested:
        """An overall change that library quality could explain must not make a feature's change significant.

        So the change must then exceed `min_change` both as it stands and relative to the overall one.
        """
        model, fit = self.model, self.of(reference, condition)
        assert fit is not None
        overall, skip = model.overall(reference, condition), np.where(untested | bool(model.withheld), np.nan, 1)
        change, error = fit.contrast(reference, condition)
        relative, relative_error = fit.contrast(reference, condition, np.nan_to_num(overall.ratio, nan=1))
        means = fit.known_means[:, [reference, condition]]
        least = model.min_change + model.diluted(reference, condition) * np.nan_to_num(np.abs(means).max(axis=1))
        pvalue, relative_pvalue = (
            fit.exceeds(change, error, least) * skip,
            fit.exceeds(relative, relative_error, least) * skip,
        )
        if not overall.beyond_quality:
            pvalue = np.maximum(pvalue, np.where(change * relative > 0, relative_pvalue, 1))
        qvalue = qvalues(pvalue)
        within = (np.abs(change) + special.stdtrit(fit.df, special.ndtr(SURE)) * error) * skip < model.min_change
        verdict = np.select([qvalue < model.fdr, within & model.trusted], [CHANGED, STABLE], INCONCLUSIVE)
        return Tested(means, change, error, pvalue, qvalue, relative, qvalues(relative_pvalue), verdict)

    def noise(self) -> list[dict[str, Any]]:
        """For `run.json`: how the variance was found in each stratum."""
        return [
            fit.noise | {"replicates": name, "description": fit.noise["description"] + _REPLICATES.get(name, "")}
            for name, fit in self.fits.items()
        ]


_REPLICATES = {
    "individuals": " Each individual counts once, with its libraries averaged.",
    "pairs": " The design is paired: each individual is compared with itself, with its libraries averaged.",
}


def _quality_weights(measured: Measured, between: float, regression: Regression) -> np.ndarray:
    """The median library's variance over each one's own, and at most 1. `between` is that between libraries."""
    value, counting = usable_rows(measured, complete=True)
    weights = np.ones(len(regression.matrix))
    if regression.spare < 2 or not len(value):
        return weights
    for _ in range(10):
        variance = (counting + between) / weights
        residual = np.eye(len(weights)) - regression.hat(np.median(variance, axis=0))
        expected = variance @ residual.T**2
        # One feature that is far out says little about a library.
        squares = np.where(expected > 1e-12, (value @ residual.T) ** 2 / np.maximum(expected, 1e-12), 1).clip(max=25)
        weights = weights * (len(value) + WEIGHT_PRIOR) / (squares.sum(axis=0) + WEIGHT_PRIOR)
    return np.minimum(weights / np.median(weights), 1)


def _averaging(groups: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Groups x items: the matrix that takes each group's weighted mean."""
    member = np.equal.outer(np.unique(groups), groups) * weights
    return member / member.sum(axis=1, keepdims=True)


def _averaged(measured: Measured, averaging: np.ndarray) -> Measured:
    """NaN where any of the items of a group is."""
    lacking = np.where(np.isnan(measured.value) @ averaging.T > 0, np.nan, 1)
    value, variance = np.nan_to_num(measured)
    return Measured(value @ averaging.T * lacking, variance @ averaging.T**2 * lacking)
