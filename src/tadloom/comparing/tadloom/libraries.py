"""Judging the libraries by their boundaries: which are copies, which are unlike their replicates, and their table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.comparing.design import Design
from tadloom.comparing.formula import Terms
from tadloom.comparing.tadloom.model import QUALITY, Strata, scales_of
from tadloom.comparing.tadloom.regression import FLOOR
from tadloom.comparing.tadloom.survey import Survey
from tadloom.errors import InputError
from tadloom.io.text import listing
from tadloom.parallel import Tables
from tadloom.runs.study import Study
from tadloom.signal.strength import Measured

CLEAR, ERRORS = 0.2, 3
"""Two libraries clearly differ at a boundary by the first, in log2, plus so many standard errors."""
UNLIKE = 4
"""A library is odd if it clearly differs from its nearest replicate this many times as often as is usual."""
FAILED = 0.05
"""One that resembles no other condition must also do so at this share of the boundaries."""


@dataclass(frozen=True, eq=False)
class Libraries:
    study: Study
    design: Design
    survey: Survey
    strengths: Measured
    """Boundaries x libraries."""
    terms: Terms | None = None
    """None where no library is said to replicate another."""

    @cached_property
    def scales(self) -> Measured:
        return scales_of(self.strengths)

    @cached_property
    def _values(self) -> np.ndarray:
        """The strengths without such differences in scale as library quality gives."""
        logs = np.nan_to_num(self.scales.value)
        return self.strengths.value / np.exp((logs - np.median(logs)).clip(-np.log(QUALITY), np.log(QUALITY)))

    @cached_property
    def _distances(self) -> np.ndarray:
        """Libraries x libraries: the mean squared difference. It is infinite from a library to itself."""
        known, values = np.isfinite(self._values) * 1.0, np.nan_to_num(self._values)
        weights = 1 / (np.sort(np.nan_to_num(self.strengths.variance, nan=1e3))[:, known.shape[1] // 2, None] + 0.1**2)
        squares = (weights * values**2).T @ known
        distances = (squares + squares.T - 2 * (weights * values).T @ values) / np.maximum(
            (weights * known).T @ known, 1e-9
        )
        return distances + np.diag(np.full(len(distances), np.inf))

    def _nearest(self, among: np.ndarray) -> np.ndarray:
        """For each library the most similar one that its row marks, or -1."""
        distances = np.where(among, self._distances, np.inf)
        return np.where(np.isfinite(distances.min(axis=1)), distances.argmin(axis=1), -1)

    @cached_property
    def odd(self) -> dict[int, int]:
        """The libraries that are unlike their replicates, each with one of another condition that it is like, or -1."""
        if self.terms is None:
            return {}
        groups, values, found = self.terms.varied, self._values, {}
        people = np.arange(len(groups)) if self.design.individuals is None else self.design.individuals
        replicates = np.equal.outer(groups, groups) & ~np.eye(len(groups), dtype=bool)
        # Libraries of one person or batch are more alike than others, so each is judged by pairs related as its own.
        relation = 2 * np.equal.outer(people, people) + np.equal.outer(self.terms.adjusted, self.terms.adjusted)
        neighbours = {kind: self._nearest(relation == kind) for kind in range(4)}
        for one, mate in enumerate(self._nearest(replicates)):
            if mate < 0:
                continue
            errors = np.sqrt(self.strengths.variance[:, [one, mate]].sum(axis=1) + 2 * FLOOR**2)
            limits = (CLEAR + ERRORS * errors)[:, None]
            own = (np.abs(values[:, [one]] - values[:, [mate]]) > limits).sum()
            if own <= UNLIKE:
                continue
            nearest = neighbours[relation[one, replicates[one]].max()]
            counts = (np.abs(values - values[:, nearest]) > limits).sum(axis=0)
            usual = np.median(counts[nearest >= 0])
            if own > UNLIKE * usual and np.sqrt(own) - np.sqrt(usual) > 2:
                like = nearest[one] if own > UNLIKE * counts[one] else -1
                if like >= 0 or own > FAILED * len(values):
                    found[one] = int(like)
        return found

    @cached_property
    def kept(self) -> np.ndarray:
        """All but the odd libraries that most of their replicates outvote, if the design can do without them."""
        sound = ~np.isin(np.arange(len(self.design.names)), list(self.odd))
        if self.terms is None or sound.all():
            return sound
        kept = sound | (pd.Series(sound).groupby(self.terms.varied).transform("mean") <= 0.5).to_numpy()
        spared = (self.design.members & kept).any(axis=1).all() and not self.strata(kept).lacking(self.design)
        return kept if spared else np.ones_like(kept)

    def strata(self, kept: np.ndarray) -> Strata:
        assert self.terms is not None
        people = self.design.individuals
        return Strata.of(self.terms.of_maps(kept), None if people is None else people[kept])

    @property
    def doubt(self) -> str | None:
        """Why the labels cannot be right, if nothing outvotes them."""
        if self._copies and len(self.design.names) == 2:
            return "{} and {} hold the same contacts, so nothing can change between them.".format(*self.design.names)
        if not (names := [self.design.names[one] for one, like in self.odd.items() if like >= 0 and self.kept[one]]):
            return None
        return (
            f"The labels are in doubt: {listing(names, 6)} {'is' if len(names) == 1 else 'are'} more like another "
            "condition than like the replicates. Check the sheet for swapped samples or a batch that it lacks; "
            "changes are hidden, so nothing is called stable."
        )

    @cached_property
    def misfits(self) -> dict[int, str]:
        """The libraries with which nothing can be compared, and why, in words that follow their names."""
        names, deepest = self.design.names, self.survey.table.depth.argmax()
        found = {
            one: f"agrees far better with {names[deepest]} when moved by {abs(lag)} bin{'s' * (abs(lag) > 1)}; "
            "check that both number their bins from the same start (--first-bin), on the same assembly"
            for one, lag in enumerate(self.survey.moved.tolist())
            if lag
        }
        return found | {
            one: f"is a copy of {names[first]}; give each library once" for one, first in self._copies.items()
        }

    @cached_property
    def _copies(self) -> dict[int, int]:
        """The libraries with the very strengths of an earlier one, whatever their files' formats, and that one."""
        keys = [column.round(9).tobytes() for column in self.strengths.value.T]
        measured = np.flatnonzero(np.isfinite(self.strengths.value).any(axis=0)).tolist()
        return {one: first for one in measured if (first := keys.index(keys[one])) != one}

    def refuse_misfits(self) -> None:
        """Two maps alone may be copies: no replicate is feigned, and `doubt` says why nothing changes."""
        for one, cause in self.misfits.items():
            name, row = self.design.samples[["sample", "row"]].iloc[one]
            if len(self.design.names) > 2 or one not in self._copies:
                raise InputError(f"{row}: {name} {cause}." if row != name else f"{name} {cause}.")

    @cached_property
    def flags(self) -> list[str | None]:
        causes: list[list[str]] = [[] for _ in self.design.names]
        for one, like in self.odd.items():
            words = (
                f"is like {self.design.names[like]}, not its replicates" if like >= 0 else "is unlike its replicates"
            )
            causes[one].append(words if self.kept[one] else f"{words}, and is left out")
        for one, cause in [*self.misfits.items(), *self.survey.faults(self.study.resolution)]:
            causes[one].append(cause)
        return ["; ".join(each) or None for each in causes]

    def warn(self) -> None:
        flagged = zip(self.design.names, self.flags, strict=True)
        self.study.record.warn(*filter(None, [self.doubt]), *(f"{name} {flag}." for name, flag in flagged if flag))
        normalised = self.design.samples["sample"][self.survey.table["normalised"].to_numpy()].tolist()
        self.study.record.facts["normalised"] = normalised
        if normalised and not self.survey.untestable:
            self.study.record.warn(
                f"No raw counts in {listing(normalised, 12)}: the values are normalised, so counting noise is "
                "estimated from the scatter between neighbouring cells instead. Raw counts give a more exact test."
            )

    def tables(self, weights: np.ndarray | float = 1.0) -> Tables:
        """`weights` are those of the kept libraries."""
        samples, survey = self.design.samples[["sample", "condition"]].reset_index(drop=True), self.survey
        weight = np.zeros(len(samples))
        weight[self.kept] = weights
        libraries = samples.assign(
            contacts=np.array([each.total_contacts for each in self.study.maps], dtype=float),
            depth=survey.table["depth"],
            distant_share=survey.table["distant_share"],
            decay_slope=survey.slopes,
            scale=np.exp(self.scales.value),
            weight=weight,
            resembles=samples["condition"].reindex(self._nearest(self.kept)).array,
            flag=pd.array(self.flags, dtype="str"),
        )
        decay = samples.merge(pd.DataFrame({"distance": survey.distances}), "cross").assign(
            contact=survey.decay.ravel()
        )
        return {"libraries": libraries, "decay": decay[decay.contact > 0].reset_index(drop=True)}
