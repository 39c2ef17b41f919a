"""What a structural variant does to boundaries and domains."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.annotating.axis import STRIDE, Axis
from tadloom.annotating.conditions import Layouts, side_by_side, unless
from tadloom.annotating.layout import Layout
from tadloom.io.annotations.own_columns import beside_own
from tadloom.io.annotations.variant_types import (
    DELETION,
    DUPLICATION,
    INVERSION,
    LEFT,
    RIGHT,
    TRANSLOCATION,
    Variants,
)

EFFECTS = {
    DELETION: ("removed", "fusion"),
    INVERSION: ("moved", "reshuffle"),
    TRANSLOCATION: ("moved", "reshuffle"),
    DUPLICATION: ("copied", "new domain"),
}
"""What each type does to the boundaries that it involves, and the outcome. Ties in the ranking go in this order."""
WITHIN, BETWEEN = "within a domain", "outside domains"


class Breaks(NamedTuple):
    """The two breakpoints of each variant on the axis."""

    types: np.ndarray
    first: np.ndarray
    second: np.ndarray
    sides: np.ndarray
    """For a translocation, the side of each breakpoint that the junction joins."""
    reasons: pd.Categorical

    @classmethod
    def of(cls, variants: Variants, axis: Axis) -> "Breaks":
        table = variants.table
        is_translocation = (table["type"] == TRANSLOCATION).to_numpy()
        first, end = axis.spans(table)
        mates = axis.places(table["mate_chrom"].fillna(""), table["mate_position"].fillna(0))[0]
        second = np.where(is_translocation, mates, end)
        reasons = table["reason"].fillna(pd.Series(axis.reasons(first, end)).astype("str"))
        reasons = reasons.fillna(pd.Series(axis.reasons(mates, mates)).astype("str").where(is_translocation))
        return cls(table["type"].to_numpy(str), first, second, variants.sides, pd.Categorical(reasons))

    def runs(self, layout: Layout) -> list[tuple[np.ndarray, np.ndarray]]:
        """Two ranges of boundaries for each variant. The second is empty, except for a translocation.

        That takes away, at each breakpoint, the boundary that closed the sequence which it joins to another.
        """
        is_translocation, inner = self.types == TRANSLOCATION, layout.inside(self.first, self.second)
        runs = []
        for place, side, otherwise in zip(
            (self.first, self.second), self.sides, (inner, (inner[0], inner[0])), strict=True
        ):
            starts = np.where(side == LEFT, place, layout.stop_before(place + 1)) - 1
            ends = np.where(side == RIGHT, place, layout.stop_after(place - 1)) + 1
            firsts, lasts = np.where(is_translocation, layout.inside(starts, ends), otherwise)
            runs.append((firsts, np.where(self.reasons.isna(), lasts, firsts)))
        return runs

    def rearranging(self, layout: Layout) -> np.ndarray:
        """Whether each variant joins sequences that a boundary, or their chromosomes, kept apart."""
        firsts, lasts = layout.inside(np.minimum(self.first, self.second), np.maximum(self.first, self.second))
        return self.reasons.isna() & ((lasts > firsts) | (self.first // STRIDE != self.second // STRIDE))


def variant_table(variants: Variants, breaks: Breaks, layouts: Layouts) -> pd.DataFrame:
    """Ranked by the most insulation that each loses in any condition."""
    answers = {name: _variants_in(layout, breaks) for name, layout in layouts.items()}
    worst = [
        pd.concat([each[name].astype(float) for each in answers.values()], axis=1).max(axis=1)
        for name in ("boundaries", "insulation_lost")
    ]
    places = pd.Index(EFFECTS).get_indexer(breaks.types)
    order = np.lexsort([np.where(places < 0, len(EFFECTS), places), -worst[0].fillna(-1), -worst[1].fillna(0)])
    table = side_by_side(answers, ["outcome", "boundary_positions"])
    table = table.iloc[np.argsort(np.argsort(order)[table.index], kind="stable")]
    described = variants.table.drop(columns="reason").loc[table.index]
    ours = pd.concat([described, table], axis=1)
    both = beside_own(variants.own, ours)
    return both[[*ours, *both.columns.drop(ours.columns)]]


def _variants_in(layout: Layout, breaks: Breaks) -> pd.DataFrame:
    rearranging = breaks.rearranging(layout)
    runs = [(firsts, np.where(rearranging, lasts, firsts)) for firsts, lasts in breaks.runs(layout)]
    counts = sum(lasts - firsts for firsts, lasts in runs)
    types = pd.Series(breaks.types)
    action, outcome = (types.map({name: each[at] for name, each in EFFECTS.items()}) for at in (0, 1))
    held = layout.holding(np.minimum(breaks.first, breaks.second), np.maximum(breaks.first, breaks.second))
    distances = [layout.nearest(place, place)["distance"] for place in (breaks.first, breaks.second)]
    sums = pd.DataFrame(np.column_stack([layout.summed_strength(*run) for run in runs]))
    lost = sums.sum(axis=1)
    answers = {
        "outcome": pd.Categorical(outcome.where(rearranging, np.where(held["depth"] > 0, WITHIN, BETWEEN))),
        "insulation_lost": lost.where(lost > 0, sums.sum(axis=1, skipna=False)),
        "boundaries": counts,
        "action": pd.Categorical(action.where(counts > 0)),
        "boundary_positions": _both(layout, "position", runs),
        "boundary_strengths": _both(layout, "strength", runs),
        "boundary_distance": pd.concat(distances, axis=1).min(axis=1),
        "domain": held["id"],
    }
    return unless(breaks.reasons, answers)


def _both(layout: Layout, column: str, runs: list[tuple[np.ndarray, np.ndarray]]) -> pd.Categorical:
    """A translocation's boundaries at its first breakpoint, a semicolon, and those at its second."""
    if layout.boundaries[column].isna().all():
        return pd.Categorical(pd.Series(index=range(len(runs[0][0])), dtype="str"))
    one, other = (pd.Series(layout.listed(column, *run)).astype("str") for run in runs)
    return pd.Categorical(one.where(other.isna(), one.fillna("") + ";" + other))
