"""What a structural variant does to boundaries, to domains and to genes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.annotating.layout import (
    STRIDE,
    Axis,
    Features,
    Layout,
    Layouts,
    positions_at,
    side_by_side,
    stacked,
    unless,
)
from tadloom.io.intervals import beside_own
from tadloom.io.variants import DELETION, DUPLICATION, INVERSION, LEFT, RIGHT, TRANSLOCATION, Variants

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


GENE_EFFECTS = DELETED, DUPLICATED, DISRUPTED, REWIRED = ("deleted", "duplicated", "disrupted", "rewired")
JUNCTIONS = {DELETION: [(LEFT, RIGHT)], DUPLICATION: [(RIGHT, LEFT)], INVERSION: [(LEFT, LEFT), (RIGHT, RIGHT)]}
"""The sides of its start and of its end that each type joins. A duplication is taken to be in tandem."""


def gene_table(
    names: pd.Series, ranked: pd.Series, breaks: Breaks, layouts: Layouts, genes: Features, regions: Features | None
) -> pd.DataFrame:
    """A row for each variant, gene and effect, in the order that the variants' `names` have in `ranked`."""
    hit = pd.concat(_hit(breaks, genes))
    found = stacked({name: pd.concat([hit, *_rewired(layout, breaks, genes)]) for name, layout in layouts.items()})
    ranks = pd.Index(ranked.unique()).get_indexer(names)[found["variant"]]
    found = found.iloc[np.lexsort([found["effect"], found["gene"], ranks])].reset_index(drop=True)
    starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
    about = genes.table.astype(dict.fromkeys(["symbol", "gene_id", "chrom"], "category")).iloc[found["gene"]]
    table = {
        "variant": pd.Categorical.from_codes(found["variant"], names),
        "gene": about["symbol"].array,
        "effect": pd.Categorical.from_codes(found["effect"], GENE_EFFECTS),
        **found.filter(["condition"]),
        "new_chrom": next(iter(layouts.values())).axis.chroms_at(starts),
        "new_start": positions_at(starts),
        "new_end": positions_at(ends),
    }
    if regions is not None:
        table["regions"] = regions.listed(starts, ends)
    table |= {"gene_id": about["gene_id"].array} | {
        f"gene_{name}": about[name].array for name in ("chrom", "start", "end")
    }
    if None not in layouts:
        keys = ["variant", "gene", "effect"]
        lacking = [
            found.groupby(by)["condition"].transform("nunique") < len(layouts) for by in (keys, [*keys, "start", "end"])
        ]
        table["differs"] = pd.Categorical.from_codes(np.select(lacking, [0, 1], -1), ["effect", "sequence"])
    return pd.DataFrame(table, copy=False)


def _rows(variants: np.ndarray, genes: np.ndarray, effect: str, start: object = -1, end: object = -1) -> pd.DataFrame:
    """`start` and `end` are those of a rewired gene's new sequence, on the axis."""
    return pd.DataFrame(
        {"variant": variants, "gene": genes, "effect": GENE_EFFECTS.index(effect), "start": start, "end": end}
    )


def _hit(breaks: Breaks, genes: Features) -> Iterator[pd.DataFrame]:
    """The genes in a variant or across its breakpoints. They do not depend on the calls."""
    for kind, effect in ((DELETION, DELETED), (DUPLICATION, DUPLICATED)):
        rows = np.flatnonzero(breaks.types == kind)
        variant, gene = genes.overlapping(breaks.first[rows], breaks.second[rows])
        whole = ~_broken(breaks, rows[variant], genes, gene)
        yield _rows(rows[variant[whole]], gene[whole], effect)
    rows = np.tile(np.flatnonzero(np.isin(breaks.types, [*JUNCTIONS, TRANSLOCATION])), 2)
    places = np.concatenate([each[rows[: len(rows) // 2]] for each in (breaks.first, breaks.second)])
    variant, gene = genes.overlapping(places, places)
    yield _rows(rows[variant], gene, DISRUPTED).drop_duplicates()


def _broken(breaks: Breaks, variant: np.ndarray, genes: Features, gene: np.ndarray) -> np.ndarray:
    places = np.array([breaks.first[variant], breaks.second[variant]])
    return ((genes.starts[gene] < places) & (places < genes.ends[gene])).any(axis=0)


def _rewired(layout: Layout, breaks: Breaks, genes: Features) -> Iterator[pd.DataFrame]:
    """A junction has two arms, each up to its first boundary. A whole gene that reaches into one gains the other."""
    for rows, sides in _junctions(breaks, breaks.rearranging(layout)):
        first, second = breaks.first[rows], breaks.second[rows]
        on_edge = breaks.types[rows] != TRANSLOCATION  # A boundary right on a breakpoint stays outside the variant.
        arms = (
            _arm(first, sides[0], layout.stop_before(first + on_edge), layout.stop_after(first)),
            _arm(second, sides[1], layout.stop_before(second), layout.stop_after(second - on_edge)),
        )
        for own, (starts, ends) in (arms, arms[::-1]):
            at, gene = genes.overlapping(*own)
            # A gene that spans boundaries may have reached the other arm's stretch all along.
            new = (layout.stop_after(genes.ends[gene] - 1) <= starts[at]) | (
                ends[at] <= layout.stop_before(genes.starts[gene] + 1)
            )
            kept = new & (ends[at] > starts[at]) & ~_broken(breaks, rows[at], genes, gene)
            yield _rows(rows[at[kept]], gene[kept], REWIRED, starts[at[kept]], ends[at[kept]])


def _junctions(breaks: Breaks, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[int, int] | np.ndarray]]:
    for kind, junctions in JUNCTIONS.items():
        yield from ((np.flatnonzero(chosen & (breaks.types == kind)), sides) for sides in junctions)
    rows = np.flatnonzero(chosen & (breaks.types == TRANSLOCATION))
    yield rows, breaks.sides[:, rows]


def _arm(places: np.ndarray, side: int | np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The sequence from each breakpoint to the first boundary on the joined side: on both, if that is not known."""
    return np.array([np.where(side == RIGHT, places, before), np.where(side == LEFT, places, after)])
