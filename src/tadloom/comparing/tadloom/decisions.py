"""Deciding once which conditions have each boundary and what has changed, and the tables that follow from that."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.calling.compartments import EXPLAINED, Checkerboard
from tadloom.calling.tadloom.assembly import copies_of
from tadloom.comparing.change_types import DELETED, Family, classify
from tadloom.comparing.design import Contrast, Design
from tadloom.comparing.findings import ABSENT, PRESENCE, PRESENT, UNCLEAR
from tadloom.comparing.patterns import course_of
from tadloom.comparing.tables import change_table
from tadloom.comparing.tadloom.cautions import CAUTIONS, MISSING
from tadloom.comparing.tadloom.features import SCATTER, Features, snap
from tadloom.comparing.tadloom.model import CHANGED, INCONCLUSIVE, STABLE, Fitted, Tested
from tadloom.domains import COMPARTMENT
from tadloom.fdr import qvalues
from tadloom.parallel import Tables
from tadloom.signal.background import runs
from tadloom.signal.strength import Measured, is_present

UNMEASURED = "at an end, or in or beside a gap of either condition"
NO_BOUNDARY = "a boundary in neither condition"
ALIKE = 0.92
"""Two domains that share this much of their union are all but the same."""
STRONG = 0.5
"""A domain is not said to be split or merged if it holds so strong a boundary that is unclear in one condition."""
Pair = tuple[int, int]


class Typed(NamedTuple):
    """One contrast, for every boundary."""

    change: np.ndarray
    verdict: np.ndarray
    families: dict[int, Family]
    """By row of a split or merge."""


@dataclass(frozen=True, eq=False)
class Decisions:
    features: Features
    strengths: Fitted
    shift: int
    """In bins."""
    boards: list[Checkerboard]
    """Each condition's."""

    @property
    def design(self) -> Design:
        return self.strengths.model.design

    @cached_property
    def _shown(self) -> np.ndarray:
        """Boundaries x conditions: it insulates there, or is called and insulates at all, as a loop anchor may."""
        return is_present(*self.strengths.levels) | (self.features.called > 0)

    @property
    def _claimed(self) -> np.ndarray:
        return self._shown | ~np.isnan(self.features.called)

    @cached_property
    def tests(self) -> dict[Pair, Tested]:
        """Of each contrast and, if all share their reference, of the other pairs of conditions."""
        contrasts, means, found = self.design.contrasts, self.strengths.levels[0], {}
        is_star = all(each.reference == 0 and not each.interaction for each in contrasts)
        others = combinations(range(1, len(self.design.conditions)) if is_star else (), 2)
        for one, other in [*(each.pair for each in contrasts), *(pair for pair in others if self.strengths.of(*pair))]:
            # Contact across an edge that is no boundary also changes, as when a loop forms above it.
            moves = np.abs(means[:, other] - means[:, one]) > self.strengths.model.min_change
            neither = ~self._claimed[:, [one, other]].any(axis=1)
            found[one, other] = self.strengths.test(one, other, untested=moves & neither)
        return found

    @cached_property
    def overall_pvalues(self) -> np.ndarray:
        """For the null hypothesis that no two conditions differ, by Simes's rule.

        In a time course the first and last point get half of the error rate, as most trajectories run one way.
        """
        pvalues = np.array([each.pvalue for each in self.tests.values()])
        ordered = np.sort(np.nan_to_num(pvalues, nan=1), axis=0).T
        combined = (ordered * len(pvalues) / np.arange(1, len(pvalues) + 1)).min(axis=1)
        if self.design.times is not None and len(pvalues) > 1:
            combined = (2 * np.fmin(combined, self.tests[self.design.contrasts[-1].pair].pvalue)).clip(max=1)
        return np.where(np.isnan(pvalues).all(axis=0), np.nan, combined)

    @cached_property
    def _deleted(self) -> np.ndarray:
        """Boundaries x conditions: its sequence is in a stretch that the condition lacks and another has."""
        features, deleted = self.features, np.zeros(self.features.called.shape, dtype=bool)
        for (start, end), contrast, change in zip(
            features.stretches, features.stretch_contrasts, features.stretch_changes, strict=True
        ):
            if abs(change) > MISSING:
                lacking = self.design.contrasts[contrast].pair[int(change < 0)]
                rows = slice(*np.searchsorted(features.edges, [start, end + 1]))
                deleted[rows, lacking] = np.isnan(self.strengths.levels[0][rows, lacking])
        return deleted

    @cached_property
    def presence(self) -> np.ndarray:
        """Boundaries x conditions: `PRESENT`, `ABSENT` or `UNCLEAR`.

        A boundary that a condition does not show is absent only if it is significantly weaker there than in one that
        does. So a shallow map loses none for lack of reads.
        """
        shown, fdr = self._shown, self.strengths.model.fdr
        weaker, stronger, varies = np.zeros_like(shown), np.zeros_like(shown), qvalues(self.overall_pvalues) < fdr
        imagined = {each.pair for each in self.design.contrasts if each.interaction}
        asked = {each.pair for each in self.design.contrasts}
        for pair in self.tests.keys() - imagined:
            tested = self.tests[pair]
            differs = (tested.verdict == CHANGED) & (pair in asked) | varies & (tested.pvalue < fdr)
            for (low, high), sign in ((pair, 1), (pair[::-1], -1)):
                rises = differs & (sign * tested.change > 0)
                weaker[:, low] |= rises & self._claimed[:, high]
                stronger[:, high] |= rises & shown[:, low]
        cases = [self._deleted, shown | stronger, weaker, self._claimed]
        return np.select(cases, [ABSENT, PRESENT, ABSENT, PRESENT], UNCLEAR)

    @cached_property
    def typed(self) -> list[Typed]:
        return [self._typed(each) for each in self.design.contrasts]

    def _typed(self, contrast: Contrast) -> Typed:
        pair, tested, edges = list(contrast.pair), self.tests[contrast.pair], self.features.edges
        presence, changed = self.presence[:, pair], tested.verdict == CHANGED
        change = np.select([np.isnan(tested.pvalue), changed], ["untested", "strength"], "unchanged").astype(object)
        one_sided, present = presence.prod(axis=1) == PRESENT * ABSENT, presence == PRESENT
        # Two conditions may place a weak boundary a few bins apart, without a shift that can be shown.
        near = np.all([snap(edges, edges[side & ~changed], self.shift) >= 0 for side in present.T], axis=0)
        shared = present.all(axis=1) | present.any(axis=1) & ~one_sided & near
        predicted = self.boards[contrast.condition].strengths - self.boards[contrast.reference].strengths
        flipped = changed & (predicted * tested.change >= EXPLAINED * tested.change**2)
        gain_or_loss = np.where(changed & one_sided & ~flipped & (not contrast.interaction), presence[:, 1], 0)
        # A domain is split or merged only between boundaries or gaps that both have, with nothing in doubt between.
        ours, theirs = (runs(self.features.mapped[:, side]).ravel() for side in pair)
        regions = np.union1d(self.features.axis.firsts[:-1], self.features.axis.firsts[1:] - 1)
        both = [ours[snap(ours, theirs, SCATTER) >= 0], theirs[snap(theirs, ours, SCATTER) >= 0]]
        doubts = edges[(self.strengths.levels[0][:, pair] > STRONG).any(axis=1) & ~shared & (gain_or_loss == 0)]
        doubts = np.concatenate([doubts, np.setdiff1d(np.r_[ours, theirs], np.concatenate(both))])
        limits = np.union1d(np.concatenate(both), regions)
        types, families = classify(edges, gain_or_loss, shared, limits, doubts, self.shift)
        deleted = self._deleted[:, pair].any(axis=1) & one_sided & (not self.strengths.model.withheld)
        change = np.select([deleted, flipped, gain_or_loss != 0], [DELETED, COMPARTMENT, types], change)
        return Typed(change, np.where(deleted, CHANGED, tested.verdict), families)

    def boundaries(self, levels: np.ndarray) -> pd.DataFrame:
        """A boundary has changed if any of its rows or the overall test says so, and is stable if all pairs are."""
        features, pvalues = self.features, self.overall_pvalues
        changed = np.any([qvalues(pvalues) < self.strengths.model.fdr, *(e.verdict == CHANGED for e in self.typed)], 0)
        stable = np.all([each.verdict == STABLE for each in self.tests.values()], axis=0)
        score = np.nan_to_num(features.scores[features.edges]).max(axis=1)
        table = features.axis.boundaries(features.edges).assign(score=score, qvalue=qvalues(pvalues))
        table["boundary_level"] = levels
        if self.design.times is None:
            table["pvalue"] = pvalues
        else:
            patterns, after, by = np.array([*map(course_of, self.presence), ("", -1, -1)], dtype=object)[:-1].T
            table["pattern"] = pd.array(patterns, dtype="str")
            table["pvalue"], table["log2_change"] = pvalues, self.tests[self.design.contrasts[-1].pair].change
        table["verdict"] = pd.array(np.select([changed, stable], [CHANGED, STABLE], INCONCLUSIVE), dtype="str")
        if self.design.times is not None:
            names = pd.Series(self.design.conditions, dtype="str")
            table["changes_after"], table["changes_by"] = (names.reindex(each).array for each in (after, by))
        return table

    def tables(self, boundaries: pd.DataFrame) -> Tables:
        features, design, axis = self.features, self.design, self.features.axis
        conditions = pd.DataFrame({"condition": design.conditions})
        presence = axis.points(features.edges).merge(conditions, "cross")
        scored, of_condition = np.nonzero(~np.isnan(features.scores))
        stretches = pd.concat(
            [axis.spans(features.stretches), design.pairs.iloc[features.stretch_contrasts].reset_index(drop=True)],
            axis=1,
        ).assign(
            change=np.where(features.stretch_changes > 0, "gained", "lost"), log2_coverage=features.stretch_changes
        )
        changes = pd.concat(self._changes(boundaries, place) for place in range(len(design.contrasts)))
        return {
            "changes": changes.sort_index(kind="stable").reset_index(drop=True),
            "boundaries": boundaries,
            "presence": presence.assign(presence=pd.Series(self.presence.ravel()).map(PRESENCE).astype("str")),
            "strengths": design.strength_table(boundaries, features.strengths.value, features.strengths.variance**0.5),
            "stretches": design.sorted(stretches, [each.chrom for each in axis.regions]),
            "scores": axis.points(scored).assign(
                score=features.scores[scored, of_condition], condition=conditions.condition.array[of_condition]
            ),
        }

    def _changes(self, boundaries: pd.DataFrame, place: int) -> pd.DataFrame:
        contrast, (change, verdict, families) = self.design.contrasts[place], self.typed[place]
        tested, names = self.tests[contrast.pair], [self.design.conditions[side] for side in contrast.pair]
        withheld = self.strengths.model.withheld
        reason = np.select(
            [(change == DELETED) & self._deleted[:, side] for side in contrast.pair] + [np.isnan(tested.change)],
            [*(f"its sequence is missing in {name}" for name in names), UNMEASURED],
            withheld or NO_BOUNDARY,
        )
        spans = np.array([[whole, *parts] for whole, parts in families.values()], dtype=np.int64).reshape(-1, 3, 2)
        whole, left, right = (self.features.axis.ids(spans[:, n]).set_axis(list(families)) for n in range(3))
        is_split, parts = change[list(families)] == "split", left + ";" + right
        presence = pd.DataFrame(self.presence[:, list(contrast.pair)]).map(PRESENCE.get).astype("str")
        return change_table(
            boundaries,
            *names,
            change=change,
            log2_change=tested.change,
            pvalue=tested.pvalue,
            qvalue=tested.qvalue,
            strength_reference=tested.means[:, 0],
            strength_condition=tested.means[:, 1],
            domains_reference=whole.where(is_split, parts),
            domains_condition=parts.where(is_split, whole),
            reason=pd.Series(reason).where(np.isnan(tested.pvalue)),
            standard_error=tested.error,
            overall_pvalue=boundaries.pvalue,
            overall_qvalue=boundaries.qvalue,
            caution=pd.Series(CAUTIONS, dtype="str").array[self.features.cautions[:, place] * (not withheld)],
            contrast=contrast.name,
            log2_per_unit=tested.change / contrast.units,
            verdict=pd.array(verdict, dtype="str"),
            relative_change=tested.relative_change,
            relative_qvalue=tested.relative_qvalue,
            presence_reference=presence[0],
            presence_condition=presence[1],
        )

    def domains(self) -> list[pd.Series]:
        """Each condition's, as scores by start and end: its own, and those that its splits and merges name."""
        features, found = self.features, []
        for condition, presence in enumerate(self.presence.T):
            own = features.domain_conditions == condition
            spans, scores = features.domains[own, 2:], features.domain_scores[own]
            kept = (spans[:, 0] < spans[:, 1]) & ~np.isin(spans, features.edges[presence == ABSENT]).any(axis=1)
            named = [
                span
                for contrast, typed in zip(self.design.contrasts, self.typed, strict=True)
                if condition in contrast.pair
                for row, (whole, parts) in typed.families.items()
                for span in (parts if presence[row] == PRESENT else [whole])
            ]
            starts, ends = np.concatenate([spans[kept], np.array(named, dtype=np.int64).reshape(-1, 2)]).T
            found.append(pd.Series(np.r_[scores[kept], np.full(len(named), np.nan)]).groupby([starts, ends]).max())
        return found

    def domain_tables(self, domains: list[pd.Series], kinds: list[np.ndarray] | None) -> Tables:
        features, design, axis = self.features, self.design, self.features.axis
        tables, own_tables = [], []
        for place, (name, scores) in enumerate(zip(design.conditions, domains, strict=True)):
            tables.append(axis.domains(spans_of(scores), scores.to_numpy(), f"@{name}").assign(condition=name))
            if kinds is not None:
                tables[-1]["kind"] = pd.array(kinds[place], dtype="str")
            own = features.domain_conditions == place
            own_tables.append(axis.domains(features.domains[own, :2], features.domain_scores[own], f"@{name}"))
            own_tables[-1]["condition"] = name
        levels = pd.concat(
            [table.level.set_axis(each.index) for table, each in zip(tables, domains, strict=True)], axis=1
        )
        levels = levels.sort_index().astype("Int64")
        chroms = [each.chrom for each in axis.regions]
        return {
            "domain_changes": self._domain_changes(levels),
            "domains": design.sorted(pd.concat(tables), chroms),
            "own_domains": design.sorted(pd.concat(own_tables), chroms),
            "gaps": axis.gaps(spans_of(levels), np.any(features.mapped, axis=1)),
        }

    def _domain_changes(self, levels: pd.DataFrame) -> pd.DataFrame:
        """`levels` is all domains x conditions. A domain changes only if its own test says so, or its sequence."""
        features, spans, tables = self.features, spans_of(levels), []
        measured = pd.MultiIndex.from_arrays(features.spans.T).get_indexer(levels.index)
        padded = np.pad(features.separations, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        fitted = self.strengths.model.fit(Measured(*padded[:, measured]))
        for contrast, typed, names in zip(
            self.design.contrasts, self.typed, self.design.pairs.to_dict("records"), strict=True
        ):
            before, after = (levels.iloc[:, side].array for side in contrast.pair)
            tested = fitted.test(*contrast.pair, untested=before.isna() & after.isna())
            deleted = np.isin(spans, features.edges[typed.change == DELETED]).any(axis=1)
            kinds = {
                DELETED: deleted,
                "unchanged": tested.verdict != CHANGED,
                "gained": ~_has_like(spans, ~before.isna()) & (tested.change > 0),
                "lost": ~_has_like(spans, ~after.isna()) & (tested.change < 0),
            }
            table = features.axis.spans(spans).assign(
                **names,
                change=np.select(list(kinds.values()), list(kinds), "contact"),
                level_reference=before,
                level_condition=after,
                **tested.columns("log2_change") | {"verdict": np.where(deleted, CHANGED, tested.verdict)},
            )
            tables.append(table[~(before.isna() & after.isna())])
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _has_like(spans: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Mark the sorted spans that are `held`, or are all but the same as one that is."""
    return held | copies_of(spans, np.where(held, 1.0, np.nan), ALIKE)


def spans_of(table: pd.Series | pd.DataFrame) -> np.ndarray:
    """The starts and ends in an index, as rows."""
    return table.index.to_frame().to_numpy(dtype=np.int64)
