"""What a structural variant does to boundaries and to genes, and how much that is beside random variants."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.annotating.contact import Arm, Insulation, Junctions
from tadloom.annotating.layout import (
    STRIDE,
    Axis,
    Features,
    Layout,
    Layouts,
    joined,
    positions_at,
    side_by_side,
    stacked,
    unless,
)
from tadloom.io.intervals import beside_own
from tadloom.io.variants import DELETION, DUPLICATION, EITHER, INVERSION, LEFT, RIGHT, TRANSLOCATION, Variants
from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet

EFFECTS = {
    DELETION: ("removed", "fusion"),
    INVERSION: ("moved", "reshuffle"),
    TRANSLOCATION: ("moved", "reshuffle"),
    DUPLICATION: ("copied", "new domain"),
}
"""What each type does to the boundaries that it involves, and the outcome."""
WITHIN, BETWEEN = "within a domain", "outside domains"
GRADES = {"none": 0, "weak": 1e-9, "moderate": 0.08, "strong": 0.16}
"""The least gain of each. In the training maps, a third of deletions of 50 to 500 kb are moderate or more, and at
most a tenth are strong."""
RANDOM_VARIANTS = 1000
SIZE_STEP = 1.1
"""Variants whose sizes lie within this factor are held against the same random ones."""
LEAST_RISE = 0.2
"""A gene is rewired if the share of contact that passes between its promoter and the new sequence rises this much."""
GENE_EFFECTS = DELETED, DUPLICATED, DISRUPTED, REWIRED = ("deleted", "duplicated", "disrupted", "rewired")
_JOINED_SIDES = {
    (LEFT, RIGHT): DELETION,
    (RIGHT, LEFT): DUPLICATION,
    (LEFT, LEFT): INVERSION,
    (RIGHT, RIGHT): INVERSION,
}
"""The type that joins these sides of its start and of its end. A duplication is taken to be in tandem."""


class Breaks(NamedTuple):
    """The two breakpoints of each variant. Arrays of two rows have one for each."""

    types: np.ndarray
    places: np.ndarray
    sides: np.ndarray
    """For a translocation, the side of each breakpoint that the junction joins."""
    mapped: np.ndarray
    """Whether the calls say something of the breakpoint. A variant is judged if they do of either."""

    @classmethod
    def of(cls, variants: Variants, axis: Axis) -> tuple["Breaks", pd.Categorical]:
        """With the reason why each variant cannot be judged, if it cannot."""
        table, (first, end) = variants.table, axis.spans(variants.table)
        is_translocation = (table["type"] == TRANSLOCATION).to_numpy()
        mates = axis.places(table["mate_chrom"].fillna(""), table["mate_position"].fillna(0))[0]
        own = axis.reasons(first, end)
        mapped = np.array([own.isna(), np.where(is_translocation, axis.reasons(mates, mates).isna(), own.isna())])
        reasons = pd.Categorical(table["reason"].fillna(pd.Series(own).astype("str").mask(mapped[1])))
        places = np.array([first, np.where(is_translocation, mates, end)])
        return cls(table["type"].to_numpy(str), places, variants.sides, mapped & reasons.isna()), reasons

    @property
    def apart(self) -> np.ndarray:
        """Whether the breakpoints are on two chromosomes."""
        return self.places[0] // STRIDE != self.places[1] // STRIDE

    def rearranging(self, layout: Layout, apart: np.ndarray) -> np.ndarray:
        """Whether each variant joins sequences that a boundary, or their chromosomes, kept apart."""
        firsts, lasts = layout.inside(self.places.min(axis=0), self.places.max(axis=0))
        return self.mapped.any(axis=0) & ((lasts > firsts) | apart)

    def junctions(self, layout: Layout, apart: np.ndarray | None = None) -> Junctions:
        """Those of the rearranging variants. A translocation whose sides are not stated has every possible one."""
        apart = self.apart if apart is None else apart
        is_translocation, sides = self.types == TRANSLOCATION, np.array(list(_JOINED_SIDES)).T
        allowed = ((self.sides[:, :, None] == sides[:, None]) | (self.sides[:, :, None] == EITHER)).all(axis=0)
        made = np.where(is_translocation[:, None], allowed, self.types[:, None] == list(_JOINED_SIDES.values()))
        rows, kinds = np.nonzero(made & self.rearranging(layout, apart)[:, None])
        places, sides = self.places[:, rows], sides[:, kinds]
        # A boundary right on a breakpoint stays outside a variant, and belongs to neither arm of a translocation.
        anchors = places - np.where(is_translocation[rows], sides == LEFT, [[0], [1]])
        return Junctions(rows, apart[rows], *map(Arm, places, sides, anchors, self.mapped[:, rows]))

    def gains(self, insulation: Insulation, apart: np.ndarray | None = None) -> np.ndarray:
        """Of each variant: that of its most effective junction."""
        gains, junctions = np.zeros(len(self.types)), self.junctions(insulation.layout, apart)
        np.maximum.at(gains, junctions.variant, insulation.gains(junctions))
        return gains

    def involved(self, layout: Layout) -> list[tuple[np.ndarray, np.ndarray]]:
        """Two ranges of boundaries for each variant. The second is empty, except for a translocation.

        That takes away, at each breakpoint, the boundary that closed the sequence which it joins to another.
        """
        inner, rearranging, ranges = layout.inside(*self.places), self.rearranging(layout, self.apart), []
        for place, side, mapped, otherwise in zip(
            self.places, self.sides, self.mapped, (inner, (inner[0], inner[0])), strict=True
        ):
            starts = np.where(side == LEFT, place, layout.stop_before(place + 1)) - 1
            ends = np.where(side == RIGHT, place, layout.stop_after(place - 1)) + 1
            firsts, lasts = np.where(self.types == TRANSLOCATION, layout.inside(starts, ends), otherwise)
            ranges.append((firsts, np.where(mapped & rearranging, lasts, firsts)))
        return ranges


def variant_tables(
    variants: Variants, calls: CallSet, layouts: Layouts, genes: Features | None, regions: Features | None
) -> Tables:
    """`variants` in the order of their rank and, with genes, `variant_genes`."""
    axis = next(iter(layouts.values())).axis
    (breaks, reasons), edges = Breaks.of(variants, axis), axis.edges(calls.edges)
    insulations = {name: Insulation.of(layout, len(edges) * calls.resolution) for name, layout in layouts.items()}
    answers = {
        name: unless(reasons, _grades(breaks, each, edges, calls.resolution) | _boundaries(breaks, each.layout))
        for name, each in insulations.items()
    }
    table = side_by_side(answers, ["outcome", "boundary_positions", "grade"])
    ranks = _ranks(table, variants.table["excluded"])
    table = table.iloc[np.argsort(ranks[table.index], kind="stable")]
    described, tables = variants.table.drop(columns=["excluded", "reason"]), {}
    if genes is not None:
        found = _affected_genes(breaks, insulations, genes, ranks)
        tables["variant_genes"] = _gene_table(found, variants.table, axis, genes, regions)
        listed = found.drop_duplicates(["variant", "gene"]).sort_values("variant", kind="stable")
        names = joined(genes.names, listed["variant"].to_numpy(), listed["gene"].to_numpy(), len(ranks))
        table.insert(table.columns.get_loc("outcome"), "genes", names[table.index])
    ours = pd.concat([described.loc[table.index], table, variants.table["excluded"][table.index]], axis=1)
    both = beside_own(variants.own, ours)
    return {"variants": both[[*ours, *both.columns.drop(ours.columns)]]} | tables


def _ranks(answers: pd.DataFrame, excluded: pd.Series) -> np.ndarray:
    """From 0, by the condition in which each variant does most. Those that their caller excludes come last."""
    keys = answers[["boundaries", "gain", "percentile"]].astype(float).assign(grade=answers["grade"].cat.codes)
    best = keys.groupby(level=0).max().fillna(-1)
    return np.argsort(np.lexsort([*-best.to_numpy().T, excluded.notna()]))


def _grades(breaks: Breaks, insulation: Insulation, edges: np.ndarray, resolution: int) -> dict[str, object]:
    gains, percentiles = breaks.gains(insulation), np.zeros(len(breaks.types))
    steps = np.log(np.ptp(breaks.places, axis=0).clip(1)) / np.log(SIZE_STEP)
    sizes = np.where(breaks.apart, 0, np.rint(SIZE_STEP ** np.rint(steps))).astype(np.int64)
    sides = np.where(breaks.types == TRANSLOCATION, breaks.sides, EITHER)
    alike = pd.DataFrame({"type": breaks.types, "size": sizes, "side1": sides[0], "side2": sides[1]})[gains > 0]
    for (kind, size, *joins), rows in alike.groupby(list(alike)).groups.items():
        others = np.sort(_random_gains(kind, size, joins, insulation, edges, resolution))
        percentiles[rows] = 100 * np.searchsorted(others, gains[rows]) / len(others) if len(others) else np.nan
    codes = np.searchsorted(list(GRADES.values()), gains, "right") - 1
    grades = pd.Categorical.from_codes(codes, list(GRADES))
    return {"grade": grades, "percentile": percentiles.round(1), "gain": gains.round(4)}


def _random_gains(
    kind: str, size: int, sides: list[int], insulation: Insulation, edges: np.ndarray, resolution: int
) -> np.ndarray:
    """Of the same variant at random places that have data. A size of 0 joins two chromosomes."""
    rng, axis = np.random.default_rng(0), insulation.layout.axis
    places = rng.choice(edges, (2, RANDOM_VARIANTS)) + rng.integers(resolution, size=(2, RANDOM_VARIANTS))
    if size:
        places[1] = places[0] + size
    places = places[:, axis.has_data(places).all(axis=0)]
    count = places.shape[1]
    others = Breaks(np.full(count, kind), places, np.tile(sides, (count, 1)).T, np.ones((2, count), dtype=bool))
    return others.gains(insulation, apart=np.full(count, size == 0))


def _boundaries(breaks: Breaks, layout: Layout) -> dict[str, object]:
    ranges, types = breaks.involved(layout), pd.Series(breaks.types)
    counts = sum(lasts - firsts for firsts, lasts in ranges)
    action, outcome = (types.map({name: each[at] for name, each in EFFECTS.items()}) for at in (0, 1))
    held = layout.holding(breaks.places.min(axis=0), breaks.places.max(axis=0))
    otherwise = np.where(held["depth"] > 0, WITHIN, BETWEEN)
    distances = [layout.nearest(place, place)["distance"] for place in breaks.places]
    sums = pd.DataFrame(np.column_stack([layout.summed_strength(*each) for each in ranges]))
    lost = sums.sum(axis=1)
    return {
        "outcome": pd.Categorical(outcome.where(breaks.rearranging(layout, breaks.apart), otherwise)),
        "insulation_lost": lost.where(lost > 0, sums.sum(axis=1, skipna=False)),
        "boundaries": counts,
        "action": pd.Categorical(action.where(counts > 0)),
        "boundary_positions": _listed(layout, "position", ranges),
        "boundary_strengths": _listed(layout, "strength", ranges),
        "boundary_distance": pd.concat(distances, axis=1).min(axis=1),
        "domain": held["id"],
        "unmapped_end": pd.Categorical.from_codes(np.select(~breaks.mapped, [0, 1], -1), ["start", "mate"]),
    }


def _listed(layout: Layout, column: str, ranges: list[tuple[np.ndarray, np.ndarray]]) -> pd.Categorical:
    """A translocation's boundaries at its first breakpoint, a semicolon, and those at its second."""
    if layout.boundaries[column].isna().all():
        return pd.Categorical(pd.Series(index=range(len(ranges[0][0])), dtype="str"))
    one, other = (pd.Series(layout.listed(column, *each)).astype("str") for each in ranges)
    return pd.Categorical(one.where(other.isna(), one.fillna("") + ";" + other))


def _affected_genes(
    breaks: Breaks, insulations: Mapping[str | None, Insulation], genes: Features, ranks: np.ndarray
) -> pd.DataFrame:
    """Rows of a variant's and a gene's numbers, by the variant's rank and then by the gene's greatest gain."""
    hit = pd.concat(_hit(breaks, genes)).assign(start=-1, end=-1, junction=-1)
    found = stacked(
        {
            name: pd.concat([hit, *_rewired(breaks, each, genes)], ignore_index=True)
            for name, each in insulations.items()
        }
    )
    best = found.groupby(["variant", "gene", "effect"])["gain"].transform("max").fillna(-1)
    keys = [found["junction"], found["effect"], found["gene"], -best, ranks[found["variant"]]]
    keys = [found["condition"].cat.codes, *keys] if "condition" in found else keys
    return found.iloc[np.lexsort(keys)].reset_index(drop=True)


def _hit(breaks: Breaks, genes: Features) -> Iterator[pd.DataFrame]:
    """The genes in a variant or across its breakpoints. They do not depend on the calls."""
    for kind, effect in ((DELETION, DELETED), (DUPLICATION, DUPLICATED)):
        rows = np.flatnonzero(breaks.types == kind)
        variant, gene = genes.overlapping(*breaks.places[:, rows])
        yield _rows(rows[variant], gene, effect)[~_broken(breaks, rows[variant], genes, gene)]
    rows = np.flatnonzero(np.isin(breaks.types, list(EFFECTS)))
    variant, gene = genes.overlapping(*[breaks.places[:, rows].ravel()] * 2)
    yield _rows(np.tile(rows, 2)[variant], gene, DISRUPTED).drop_duplicates()


def _rewired(breaks: Breaks, insulation: Insulation, genes: Features) -> Iterator[pd.DataFrame]:
    """The whole genes whose promoter lies in the opened part of one arm, with that of the other as new sequence."""
    forward = breaks.junctions(insulation.layout)
    extents = [insulation.far_extents(each) for each in (forward, forward.flipped())]
    for partner, junctions in ((1, forward), (0, forward.flipped())):
        own, new = np.sort([junctions.near.origin, extents[partner]], axis=0), extents[1 - partner]
        at, gene = genes.overlapping(*own)
        promoters = genes.starts[gene] + (genes.table["tss"] - genes.table["start"]).to_numpy()[gene]
        pairs = junctions.take(at)
        loci = promoters[:, None], pairs.far.past(pairs.far.origin)
        kept = (own[0, at] <= promoters) & (promoters < own[1, at]) & ~_broken(breaks, pairs.variant, genes, gene)
        kept &= insulation.rise(pairs, *loci).ravel() >= LEAST_RISE
        before, after = (each.ravel().round(6) for each in insulation.between(pairs, *loci))
        start, end = np.where(pairs.far.mapped, np.sort([pairs.far.origin, new[at]], axis=0), -1)
        rows = _rows(pairs.variant, gene, REWIRED).assign(start=start, end=end, junction=partner)
        rows = rows.assign(insulation_before=np.where(pairs.apart, np.nan, before), insulation_after=after)
        rows = rows[kept].assign(gain=insulation.gains(pairs.take(kept), promoters[kept]).round(4))
        # A translocation whose sides are not stated opens both sides of its other breakpoint: one stretch.
        groups = rows.groupby(["variant", "gene"])
        rows = rows.assign(start=groups["start"].transform("min"), end=groups["end"].transform("max"))
        yield rows.sort_values("gain").drop_duplicates(["variant", "gene"], keep="last")


def _rows(variants: np.ndarray, genes: np.ndarray, effect: str) -> pd.DataFrame:
    return pd.DataFrame({"variant": variants, "gene": genes, "effect": GENE_EFFECTS.index(effect)})


def _broken(breaks: Breaks, variant: np.ndarray, genes: Features, gene: np.ndarray) -> np.ndarray:
    places = breaks.places[:, variant]
    return ((genes.starts[gene] < places) & (places < genes.ends[gene])).any(axis=0)


def _gene_table(
    found: pd.DataFrame, variants: pd.DataFrame, axis: Axis, genes: Features, regions: Features | None
) -> pd.DataFrame:
    starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
    about = genes.table.astype(dict.fromkeys(["symbol", "gene_id", "chrom"], "category")).iloc[found["gene"]]
    new_chroms, unmapped = pd.Series(axis.chroms_at(starts)), found[(found["junction"] >= 0) & (starts < 0)]
    if len(unmapped):  # The calls need not know the chromosome, so it is spelled as in the variants' file.
        new_chroms = new_chroms.astype("str")
        chroms = variants[["chrom", "mate_chrom"]].to_numpy()
        new_chroms[unmapped.index] = chroms[unmapped["variant"], unmapped["junction"]]
    table = {
        "variant": pd.Categorical.from_codes(found["variant"], variants["variant"]),
        "gene": about["symbol"].array,
        "effect": pd.Categorical.from_codes(found["effect"], GENE_EFFECTS),
        **found.filter(["condition", "gain"]),
        "new_chrom": new_chroms,
        "new_start": positions_at(starts),
        "new_end": positions_at(ends),
        **({} if regions is None else {"regions": regions.listed(starts, ends)}),
        **found[["insulation_before", "insulation_after"]],
        "gene_id": about["gene_id"].array,
        **{f"gene_{name}": about[name].array for name in ("chrom", "start", "end")},
    }
    if "condition" in found:
        keys, count = ["variant", "gene", "effect"], len(found["condition"].cat.categories)
        lacking = [
            found.groupby(by)["condition"].transform("nunique") < count for by in (keys, [*keys, "start", "end"])
        ]
        table["differs"] = pd.Categorical.from_codes(np.select(lacking, [0, 1], -1), ["effect", "sequence"])
    return pd.DataFrame(table, copy=False)
