"""What counts as a replicate in each contrast: a library, an individual, or an individual in one condition."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tadloom.comparing.design import Design
from tadloom.comparing.formula import Terms
from tadloom.comparing.tadloom.model import MANY, Effect, Fit, Regression, between_libraries, fit_model, solve
from tadloom.errors import InputError
from tadloom.signal.strength import Measured

LIBRARY_CONTRAST = 0.1
"""Without replicates: the standard deviation of a library's mean strength, as a share of that strength."""


class Stratum(NamedTuple):
    units: np.ndarray
    """Units x kinds of library: the weights that average the kinds into independent units."""
    regression: Regression


@dataclass(frozen=True, eq=False)
class Strata:
    design: Design
    kinds: np.ndarray
    """Per map, a number that it shares with the maps of the same individual and the same values in every term."""
    by_name: dict[str, Stratum]

    @classmethod
    def of(cls, design: Design, terms: Terms) -> "Strata":
        """Refuses a contrast that cannot be estimated once the individuals are allowed for."""
        individuals = design.individuals
        if individuals is None or len(set(individuals)) == len(individuals):
            distinct = np.unique(terms.rows[0], axis=0, return_index=True)[1]
            regression = Regression.of(terms.matrix, terms.rows[:, distinct].mean(axis=1))
            return cls(
                design, np.arange(len(terms.matrix)), {"libraries": Stratum(np.eye(len(terms.matrix)), regression)}
            )
        described = np.column_stack([individuals, terms.varied, terms.matrix])
        _, first, kinds = np.unique(described, axis=0, return_index=True, return_inverse=True)
        whole = _averaging(individuals[first])
        parts = _averaging(np.unique(described[first, :2], axis=0, return_inverse=True)[1])
        matrix, means = terms.matrix[first], np.tensordot(whole.mean(axis=0), terms.rows[:, first], axes=(0, 1))
        by_name = {
            "pairs": Stratum(parts, Regression.of(parts @ matrix, means, individuals[first][parts.argmax(axis=1)])),
            "individuals": Stratum(whole, Regression.of(whole @ matrix, means)),
        }
        strata = cls(design, kinds, by_name)
        for contrast in design.contrasts:
            if strata.best(contrast.condition, contrast.reference) is None:
                raise InputError(
                    f"the contrast {contrast.name} cannot be estimated: with the libraries of each individual taken "
                    "together, it is confounded with the other terms; drop a term from --design, or add individuals."
                )
        return strata

    def best(self, condition: int, reference: int) -> str | None:
        """The stratum that estimates a contrast most precisely, if any does."""
        spreads = {name: each.regression.spread(condition, reference) for name, each in self.by_name.items()}
        return min(spreads, key=lambda name: round(spreads[name], 9)) if min(spreads.values()) < np.inf else None


@dataclass(frozen=True, eq=False)
class Fits:
    """Rows x maps of measurements, fitted in each stratum that a contrast needs."""

    strata: Strata
    measured: Measured

    @cached_property
    def _of_kinds(self) -> Measured:
        """Libraries of one kind are averaged, by their typical precision. Their scatter is part of their variance."""
        (value, variance), kinds = self.measured, self.strata.kinds
        known = np.isfinite(value + variance).all(axis=1)
        weights = np.ones(len(kinds))
        if kinds.max() + 1 < len(kinds) and known.any():
            variance = variance + between_libraries(value[known], variance[known], Regression.levels_only(kinds))
            weights = 1 / np.median(variance[known], axis=0)
        return _averaged(Measured(value, variance), _averaging(kinds, weights))

    @cached_property
    def fits(self) -> dict[str, Fit]:
        """Of the strata that the design's contrasts use."""
        names = (self.strata.best(each.condition, each.reference) for each in self.strata.design.contrasts)
        used = {name: self.strata.by_name[name] for name in names if name}
        return {name: fit_model(_averaged(self._of_kinds, each.units), each.regression) for name, each in used.items()}

    def fit(self, condition: int, reference: int) -> Fit | None:
        return self.fits.get(self.strata.best(condition, reference) or "")

    @cached_property
    def of_contrasts(self) -> list[Fit]:
        return [fit for each in self.strata.design.contrasts if (fit := self.fit(each.condition, each.reference))]

    def effects(self, min_change: float) -> list[Effect]:
        pairs = zip(self.of_contrasts, self.strata.design.contrasts, strict=True)
        return [fit.contrast(each.condition, min_change, each.reference) for fit, each in pairs]

    def library_errors(self) -> list[tuple[float, float]]:
        """Each contrast's error in its mean over all rows, with degrees of freedom: libraries differ everywhere."""
        known = np.isfinite(self._of_kinds.value).all(axis=1)
        errors = []
        for contrast in self.strata.design.contrasts:
            units, regression = self.strata.by_name[self.strata.best(contrast.condition, contrast.reference) or ""]
            means = units @ self._of_kinds.value[known].sum(axis=0) / max(known.sum(), 1)
            if regression.spare:
                variance = solve(means[None], np.ones((1, len(means))), regression).squares[0] / regression.spare
            else:
                variance = (LIBRARY_CONTRAST * means.mean()) ** 2
            error = float(np.sqrt(variance * regression.spread(contrast.condition, contrast.reference)))
            errors.append((error, regression.spare or MANY))
        return errors


def _averaging(groups: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Groups x items: the matrix that takes each group's weighted mean."""
    member = np.equal.outer(np.unique(groups), groups) * weights
    return member / member.sum(axis=1, keepdims=True)


def _averaged(measured: Measured, averaging: np.ndarray) -> Measured:
    return Measured(measured.value @ averaging.T, measured.variance @ averaging.T**2)
