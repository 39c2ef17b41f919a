"""The default method's genome-wide stage: from every region's measurements to tested and typed changes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import classify, name_spans
from tadloom.comparing.design import Contrast, Design
from tadloom.comparing.patterns import supported_pattern, verdicts
from tadloom.comparing.tables import change_table
from tadloom.comparing.tadloom.candidates import FAINT_ERRORS, FAINT_STRENGTH
from tadloom.comparing.tadloom.coverage import CoverageRatio
from tadloom.comparing.tadloom.domains import JointDomains
from tadloom.comparing.tadloom.joint import GainOrLoss, presence
from tadloom.comparing.tadloom.measuring import measured_in
from tadloom.comparing.tadloom.model import Effect, Fit, simes
from tadloom.comparing.tadloom.strata import Fits, Strata
from tadloom.fdr import qvalues
from tadloom.intervals import by_chrom
from tadloom.parallel import Outcome, Tables
from tadloom.signal.strength import PRESENT, Measured, is_gone

UNMEASURED = "at an end, or in or beside a gap of at least one map"
NO_BOUNDARY = "it insulates in neither condition"
ATTRACTING = 3
"""An edge more than so many standard errors below strength 0 lies inside a block or under a loop."""


class Tested(NamedTuple):
    """One contrast, for every boundary."""

    effect: Effect
    qvalue: np.ndarray
    means: np.ndarray
    """Boundaries x the reference and the condition."""
    errors: np.ndarray


@dataclass(frozen=True, eq=False)
class Tests:
    plans: Outcome
    """Those of `plan_comparison`, measured and joined."""
    strata: Strata
    resolution: int
    fdr: float
    min_change: float
    shift: int
    """In bins."""
    withheld: str | None = None
    """Why nothing is tested."""

    @property
    def design(self) -> Design:
        return self.strata.design

    @cached_property
    def fits(self) -> Fits:
        return Fits(self.strata, measured_in(self.plans, "strengths"))

    def _effect(self, fit: Fit, condition: int, reference: int) -> Effect:
        """Without a p-value where the change is not one of a boundary."""
        effect = fit.contrast(condition, self.min_change, reference)
        means, errors = fit.means[:, [reference, condition]], fit.errors[:, [reference, condition]]
        no_boundary = (means < np.minimum(FAINT_STRENGTH + FAINT_ERRORS * errors, PRESENT)).all(axis=1)
        no_boundary &= (means < -ATTRACTING * errors).any(axis=1)
        return effect._replace(pvalue=np.where(no_boundary | bool(self.withheld), np.nan, effect.pvalue))

    @cached_property
    def tested(self) -> list[Tested]:
        found = []
        for fit, contrast in zip(self.fits.of_contrasts, self.design.contrasts, strict=True):
            pair = [contrast.reference, contrast.condition]
            effect = self._effect(fit, contrast.condition, contrast.reference)
            found.append(Tested(effect, qvalues(effect.pvalue), fit.means[:, pair], fit.errors[:, pair]))
        return found

    @cached_property
    def overall(self) -> np.ndarray:
        """P-values for the null hypothesis that no contrast holds, nor any other between the values of one column.

        Simes's rule combines them. In a time course the first and last point get half of the error rate to themselves,
        as most trajectories run one way.
        """
        contrasts, own = self.design.contrasts, np.array([each.effect.pvalue for each in self.tested])
        is_star = all(each.reference == 0 and not each.interaction for each in contrasts)
        if len(contrasts) > 1 and is_star and self.min_change == 0 and len(self.fits.fits) == 1:
            combined = self.fits.of_contrasts[0].f_test()
        else:
            others = combinations(range(1, len(self.design.conditions)) if is_star else (), 2)
            further = [self._effect(fit, j, i).pvalue for i, j in others if (fit := self.fits.fit(j, i))]
            combined = simes(np.nan_to_num([*own, *further], nan=1))
            if self.design.times is not None and len(contrasts) > 1:
                combined = (2 * np.fmin(combined, own[-1])).clip(max=1)
        return np.where(np.isnan(own).all(axis=0), np.nan, combined)

    @cached_property
    def present(self) -> np.ndarray:
        """Boundaries x conditions."""
        shown = list(map(self._gain_or_loss, self.design.contrasts, self.tested))
        return presence(self.design.contrasts, shown, len(self.design.conditions))

    def _gain_or_loss(self, contrast: Contrast, tested: Tested) -> GainOrLoss:
        effect, qvalue, means, errors = tested
        weaker, stronger = (np.arange(len(means)), (effect.change < 0).astype(int)), means.max(axis=1)
        # A loop anchor may insulate little, and still end a domain of the weaker condition.
        listed = self.plans.arrays["listed"][:, [contrast.reference, contrast.condition]][weaker]
        may_turn = (qvalue < self.fdr) & (stronger >= PRESENT) & ~listed & (not contrast.interaction)
        return GainOrLoss(
            np.where(may_turn, np.sign(effect.change), 0), is_gone(means[weaker], errors[weaker], stronger)
        )

    @cached_property
    def domains(self) -> JointDomains:
        insulating = np.any([(each.means >= PRESENT).any(axis=1) for each in self.tested], axis=0)
        return JointDomains.of(self.plans, self.design, self.present, insulating)

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """With the overall test."""
        table = self.plans.tables["boundaries"]
        levels = self.domains.boundary_levels(table)
        return table.assign(qvalue=qvalues(self.overall), boundary_level=levels, pvalue=self.overall)

    def tables(self) -> Tables:
        design, planned, strengths = self.design, self.plans.tables, self.fits.measured
        changes, domain_changes, stretches = [], [], []
        for place, (contrast, contact) in enumerate(zip(design.contrasts, self._contact_effects(), strict=True)):
            coverage = CoverageRatio.of(self.plans, contrast.reference, contrast.condition, self.resolution)
            stretches.append(found := coverage.stretches()[: 0 if self.withheld else None])
            on_step, broken = coverage.on_steps(self.boundaries, found), self.plans.arrays["breakpoints"][:, place]
            caution = np.select([on_step, broken & (not self.withheld)], ["coverage step", "breakpoint"], "")
            changes.append(table := self._changes(contrast, self.tested[place], caution))
            turned = self.present[:, contrast.reference] != self.present[:, contrast.condition]
            domain_changes.append(self.domains.changes(contrast, contact, table[turned], self.fdr))
            for column, role in enumerate(("reference", "condition"), 3):
                found.insert(column, role, design.pairs[role][place])
        chroms = planned["regions"].chrom.unique()
        return {
            "changes": design.sorted(pd.concat(changes), chroms),
            "boundaries": self.boundaries,
            "strengths": design.strength_table(self.boundaries, strengths.value, strengths.variance**0.5),
            "domain_changes": design.sorted(pd.concat(domain_changes), chroms),
            "domains": design.sorted(self.domains.table(), chroms),
            "own_domains": design.sorted(planned["own_domains"], chroms),
            "stretches": design.sorted(pd.concat(stretches), chroms),
            "scores": design.sorted(planned["scores"], chroms),
            "gaps": self.domains.gaps(planned["regions"], planned["rims"]),
        }

    def with_patterns(self) -> pd.DataFrame:
        """The boundaries of a time course."""
        means, errors = (
            np.column_stack([getattr(self.tested[0], part)[:, 0], *(getattr(each, part)[:, 1] for each in self.tested)])
            for part in ("means", "errors")
        )
        changed = (self.boundaries.qvalue < self.fdr).to_numpy()
        patterns = [supported_pattern(*row) for row in zip(means, errors, changed, strict=True)]
        table = self.boundaries.assign(log2_change=self.tested[-1].effect.change)
        table.insert(table.columns.get_loc("pvalue"), "pattern", pd.array(patterns, dtype="str"))
        return table.assign(verdict=pd.array(verdicts(table.pattern, changed), dtype="str"))

    def _contact_effects(self) -> list[Effect]:
        """For each contrast, the change of contact inside the joint domains."""
        planned, blank = self.domains.spans.planned.to_numpy(), np.full((1, len(self.design.names)), np.nan)
        measured = Measured(*(np.vstack([each, blank])[planned] for each in measured_in(self.plans, "contacts")))
        effects = Fits(self.strata, measured).effects(self.min_change)
        return [each._replace(pvalue=each.pvalue * np.nan) for each in effects] if self.withheld else effects

    def _changes(self, contrast: Contrast, tested: Tested, caution: np.ndarray) -> pd.DataFrame:
        effect, qvalue, means, _ = tested
        untested, changed = np.isnan(effect.pvalue), qvalue < self.fdr
        reason = np.where(np.isnan(effect.change), UNMEASURED, self.withheld or NO_BOUNDARY)
        change = np.select([untested, changed], ["untested", "strength"], "unchanged").astype(object)
        in_reference, in_condition = self.present[:, [contrast.reference, contrast.condition]].T
        gain_or_loss = (in_condition.astype(int) - in_reference) * changed
        types, *families = self._types(gain_or_loss, self.domains.anchors & in_reference & in_condition)
        return change_table(
            self.boundaries,
            self.design.conditions[contrast.reference],
            self.design.conditions[contrast.condition],
            change=np.where(gain_or_loss != 0, types, change),
            log2_change=effect.change,
            pvalue=effect.pvalue,
            qvalue=qvalue,
            strength_reference=means[:, 0],
            strength_condition=means[:, 1],
            domains_reference=families[0],
            domains_condition=families[1],
            reason=pd.Series(reason).where(untested),
            standard_error=effect.error,
            overall_pvalue=self.boundaries.pvalue,
            overall_qvalue=self.boundaries.qvalue,
            caution=pd.Series(caution).where(caution != ""),
            contrast=contrast.name,
            log2_per_unit=effect.change / contrast.units,
        )

    def _types(self, gain_or_loss: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """Per gained or lost boundary: its type, and the domains that it names in the reference and the condition."""
        types, reference, condition = named = np.full((3, len(shared)), None)
        rims = by_chrom(self.plans.tables["rims"])
        for chrom, boundaries in by_chrom(self.boundaries).items():
            rows, limits = boundaries.index.to_numpy(), rims[chrom][["start", "end"]].to_numpy()
            types[rows], families = classify(
                boundaries.position.to_numpy(), gain_or_loss[rows], shared[rows], limits, self.shift * self.resolution
            )
            for place, (whole, parts) in families.items():
                undivided, divided = (reference, condition) if gain_or_loss[rows[place]] > 0 else (condition, reference)
                undivided[rows[place]], divided[rows[place]] = name_spans(chrom, [whole]), name_spans(chrom, parts)
        return named
