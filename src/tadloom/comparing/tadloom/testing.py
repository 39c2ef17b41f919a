"""The default method's genome-wide stage: from every region's measurements to tested and typed changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import classify, name_spans
from tadloom.comparing.design import Design
from tadloom.comparing.patterns import supported_pattern
from tadloom.comparing.tables import change_table
from tadloom.comparing.tadloom.domain_changes import domain_change_table
from tadloom.comparing.tadloom.measuring import measured_in
from tadloom.comparing.tadloom.model import Fit, fit_model
from tadloom.fdr import qvalues
from tadloom.parallel import Outcome, Tables
from tadloom.signal.strength import PRESENT, Measured, is_gone

UNMEASURED = "at an end, or in or beside a gap of at least one map"
_FAMILY = {"chrom": str, "start": int, "end": int, "whole": bool, "gain_or_loss": int, "pvalue": float, "qvalue": float}


@dataclass(frozen=True, eq=False)
class Tests:
    measurements: Outcome
    """The joined outcomes of `measure_region`."""
    design: Design
    fdr: float
    min_change: float
    shift: int
    """In base pairs."""

    def _fit(self, measured: Measured) -> Fit:
        return fit_model(measured, self.design.matrix, len(self.design.conditions))

    @cached_property
    def strengths(self) -> Measured:
        return measured_in(self.measurements, "boundaries")

    @cached_property
    def fit(self) -> Fit:
        return self._fit(self.strengths)

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """With the overall test."""
        overall = self.fit.overall(self.min_change, ordered=self.design.times is not None)
        return self.measurements.tables["boundaries"].assign(qvalue=qvalues(overall), pvalue=overall)

    def tables(self) -> Tables:
        design, spans = self.design, self.measurements.tables["spans"]
        contact = self._fit(measured_in(self.measurements, "spans"))
        changes, domain_changes = [], []
        for place, condition in enumerate(design.conditions[1:], 1):
            table, families = self._changes(place)
            called, change = self.measurements.arrays["called"], contact.contrast(place, self.min_change)
            domains = domain_change_table(spans, called[:, [0, 1, place + 1]], change, table, families, self.fdr)
            domains.insert(3, "reference", design.conditions[0])
            domains.insert(4, "condition", condition)
            changes.append(table.drop(columns=["gain_or_loss", "only_elsewhere"]))
            domain_changes.append(domains)
        chroms = self.measurements.tables["stretches"].chrom.unique()
        return {
            "changes": design.sorted(pd.concat(changes), chroms),
            "boundaries": self.boundaries,
            "strengths": design.strength_table(self.boundaries, self.strengths.value, self.strengths.variance**0.5),
            "domain_changes": design.sorted(pd.concat(domain_changes), chroms),
            "domains": design.sorted(self.measurements.tables["domains"], chroms),
            "scores": design.sorted(self.measurements.tables["scores"], chroms),
            "gaps": self.measurements.tables["gaps"],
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
        gain_or_loss = np.where(
            (qvalue < self.fdr) & is_gone(means[weaker], errors[weaker], stronger), contrast.change, 0
        )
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
            gain_or_loss=np.sign(gain_or_loss).astype(int),
            # A boundary that only other conditions have.
            only_elsewhere=(self.boundaries.qvalue < self.fdr) & (qvalue >= self.fdr) & (stronger < PRESENT),
        )
        return self._typed(table, shared=(gain_or_loss == 0) & (stronger >= PRESENT))

    def _typed(self, table: pd.DataFrame, shared: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
        change, reference, condition = (
            table[name].to_numpy(dtype=object, copy=True)
            for name in ("change", "domains_reference", "domains_condition")
        )
        position, gain_or_loss, tests = (
            table[name].to_numpy() for name in ("position", "gain_or_loss", ["pvalue", "qvalue"])
        )
        named = []
        for chrom, stretches in self.measurements.tables["stretches"].groupby("chrom"):
            rows = np.flatnonzero(table.chrom == chrom)
            rows = rows[np.argsort(position[rows])]
            limits = stretches[["start", "end"]].to_numpy()
            types, families = classify(position[rows], gain_or_loss[rows], shared[rows], limits, self.shift)
            change[rows[types != ""]] = types[types != ""]
            for place, (whole, parts) in families.items():
                row = rows[place]
                undivided, divided = (reference, condition) if gain_or_loss[row] > 0 else (condition, reference)
                undivided[row], divided[row] = name_spans(chrom, [whole]), name_spans(chrom, parts)
                named += [(chrom, *span, span == whole, gain_or_loss[row], *tests[row]) for span in (whole, *parts)]
        typed = {"change": change, "domains_reference": reference, "domains_condition": condition}
        table = table.assign(**{name: pd.array(words, dtype="str") for name, words in typed.items()})
        return table, pd.DataFrame(named, columns=list(_FAMILY)).astype(_FAMILY)
