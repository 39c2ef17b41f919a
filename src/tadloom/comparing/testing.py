"""The default method's genome-wide stage: from every region's measurements to tested and typed changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import classify, name_spans
from tadloom.comparing.changes import change_table
from tadloom.comparing.design import Design
from tadloom.comparing.domain_changes import domain_change_table
from tadloom.comparing.measuring import measured_in
from tadloom.comparing.model import Fit, fit_model
from tadloom.comparing.patterns import supported_pattern
from tadloom.fdr import qvalues
from tadloom.parallel import Tables
from tadloom.signal.strength import PRESENT, Measured, is_gone

UNMEASURED = "at an end, or in or beside a gap of at least one map"
_FAMILY = {"chrom": str, "start": int, "end": int, "whole": bool, "turnover": int, "pvalue": float, "qvalue": float}


@dataclass(frozen=True, eq=False)
class Tests:
    measurements: Tables
    """The joined tables of `measure_region`."""
    design: Design
    fdr: float
    min_change: float
    shift: int
    """In base pairs."""

    def _fit(self, measured: Measured) -> Fit:
        return fit_model(measured, self.design.matrix, len(self.design.conditions))

    @cached_property
    def strengths(self) -> Measured:
        return measured_in(self.measurements["boundaries"])

    @cached_property
    def fit(self) -> Fit:
        return self._fit(self.strengths)

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """With the overall test."""
        overall = self.fit.overall(self.min_change, ordered=self.design.times is not None)
        table = self.measurements["boundaries"].loc[:, :"boundary_level"]
        return table.assign(qvalue=qvalues(overall), pvalue=overall)

    def tables(self) -> Tables:
        design, spans = self.design, self.measurements["spans"]
        contact = self._fit(measured_in(spans))
        changes, domain_changes = [], []
        for place, condition in enumerate(design.conditions[1:], 1):
            table, families = self._changes(place)
            domains = domain_change_table(
                spans, contact.contrast(place, self.min_change), table, families, place, self.fdr
            )
            domains.insert(3, "reference", design.conditions[0])
            domains.insert(4, "condition", condition)
            changes.append(table.drop(columns=["turnover", "foreign"]))
            domain_changes.append(domains)
        chroms = self.measurements["stretches"].chrom.unique()
        return {
            "changes": design.sorted(pd.concat(changes), chroms),
            "boundaries": self.boundaries,
            "strengths": design.strength_table(self.boundaries, self.strengths.value, self.strengths.variance**0.5),
            "domain_changes": design.sorted(pd.concat(domain_changes), chroms),
            "domains": design.sorted(self.measurements["domains"], chroms),
            "scores": design.sorted(self.measurements["scores"], chroms),
            "gaps": self.measurements["gaps"],
        }

    def library_errors(self) -> list[float]:
        """Each contrast's error from the replicates' genome-wide means: libraries can differ everywhere at once."""
        matrix, values = self.design.matrix, self.strengths.value[np.isfinite(self.fit.means[:, 0])]
        others = len(self.design.conditions) - 1
        errors = np.zeros(others)
        if (spare := len(matrix) - matrix.shape[1]) and len(values):
            squares = np.linalg.lstsq(matrix, values.mean(axis=0))[1].sum()
            covariance = np.linalg.inv(matrix.T @ matrix) * squares / spare
            errors = np.sqrt(covariance.diagonal() + covariance[0, 0] - 2 * covariance[0])[1 : others + 1]
        return errors.tolist()

    def with_patterns(self) -> pd.DataFrame:
        """The boundaries of a time course."""
        means, changed = self.fit.means, self.boundaries.qvalue < self.fdr
        patterns = [supported_pattern(*row) for row in zip(means, self.fit.errors, changed, strict=True)]
        table = self.boundaries.assign(log2_change=means[:, -1] - means[:, 0])
        table.insert(table.columns.get_loc("pvalue"), "pattern", pd.array(patterns, dtype="str"))
        return table

    def _changes(self, place: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One contrast, and the domains of its splits and merges."""
        contrast = self.fit.contrast(place, self.min_change)
        means, errors = self.fit.means[:, [0, place]], self.fit.errors[:, [0, place]]
        qvalue, untested = qvalues(contrast.pvalue), np.isnan(contrast.pvalue)
        weaker = np.arange(len(means)), (contrast.change < 0).astype(int)
        stronger = means.max(axis=1)
        turnover = np.where((qvalue < self.fdr) & is_gone(means[weaker], errors[weaker], stronger), contrast.change, 0)
        table = change_table(
            self.boundaries,
            self.design.conditions[0],
            self.design.conditions[place],
            change=np.select([untested, qvalue < self.fdr], ["untested", "strength"], "unchanged"),
            log2_change=contrast.change,
            pvalue=contrast.pvalue,
            qvalue=qvalue,
            strength_reference=means[:, 0],
            strength_condition=means[:, 1],
            reason=np.where(untested, np.array(UNMEASURED, dtype=object), np.nan),
            standard_error=contrast.error,
            overall_pvalue=self.boundaries.pvalue,
            overall_qvalue=self.boundaries.qvalue,
            turnover=np.sign(turnover).astype(int),
            # A boundary that only other conditions have.
            foreign=(self.boundaries.qvalue < self.fdr) & (qvalue >= self.fdr) & (stronger < PRESENT),
        )
        return self._typed(table, shared=(turnover == 0) & (stronger >= PRESENT))

    def _typed(self, table: pd.DataFrame, shared: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
        change, reference, condition = (
            table[name].to_numpy(dtype=object, copy=True)
            for name in ("change", "domains_reference", "domains_condition")
        )
        position, turnover, tests = (table[name].to_numpy() for name in ("position", "turnover", ["pvalue", "qvalue"]))
        named = []
        for chrom, stretches in self.measurements["stretches"].groupby("chrom"):
            rows = np.flatnonzero(table.chrom == chrom)
            rows = rows[np.argsort(position[rows])]
            limits = stretches[["start", "end"]].to_numpy()
            types, families = classify(position[rows], turnover[rows], shared[rows], limits, self.shift)
            change[rows[types != ""]] = types[types != ""]
            for place, (whole, parts) in families.items():
                row = rows[place]
                undivided, divided = (reference, condition) if turnover[row] > 0 else (condition, reference)
                undivided[row], divided[row] = name_spans(chrom, [whole]), name_spans(chrom, parts)
                named += [(chrom, *span, span == whole, turnover[row], *tests[row]) for span in (whole, *parts)]
        typed = {"change": change, "domains_reference": reference, "domains_condition": condition}
        table = table.assign(**{name: pd.array(words, dtype="str") for name, words in typed.items()})
        return table, pd.DataFrame(named, columns=list(_FAMILY)).astype(_FAMILY)
