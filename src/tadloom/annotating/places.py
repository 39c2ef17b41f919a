"""Regions and pairs of regions: their domains, and the boundaries beside or between them."""

import numpy as np
import pandas as pd

from tadloom.annotating.axis import STRIDE, positions_at
from tadloom.annotating.conditions import Layouts, side_by_side, unless
from tadloom.annotating.layout import Layout
from tadloom.annotating.lists import Features
from tadloom.io.annotations.own_columns import beside_own

APART = "on different chromosomes"


def region_table(regions: pd.DataFrame, layouts: Layouts, genes: Features | None) -> pd.DataFrame:
    answers = {name: _regions_in(layout, regions, genes) for name, layout in layouts.items()}
    return beside_own(regions, side_by_side(answers, ["domains", "domain", "boundary", "genes"]))


def _regions_in(layout: Layout, regions: pd.DataFrame, genes: Features | None) -> pd.DataFrame:
    starts, ends = layout.axis.spans(regions)
    held, nearest = layout.holding(starts, ends), layout.nearest(starts, ends)
    answers = {name: held[name] for name in ("depth", "domains", "levels")} | _smallest(held)
    answers["boundary"] = nearest["position"]
    answers |= {f"boundary_{name}": nearest[name] for name in ("distance", "strength", "change")}
    if genes is not None:
        answers["genes"] = genes.listed(held["start"].to_numpy(), held["end"].to_numpy())
    return unless(layout.axis.reasons(starts, ends), answers)


def pair_table(pairs: pd.DataFrame, layouts: Layouts) -> pd.DataFrame:
    answers = {name: _pairs_in(layout, pairs) for name, layout in layouts.items()}
    return beside_own(pairs, side_by_side(answers, ["same_domain", "domain", "boundary_positions"]))


def _pairs_in(layout: Layout, pairs: pd.DataFrame) -> pd.DataFrame:
    """A pair is judged by the span from its first base to its last."""
    axis = layout.axis
    one, other = axis.spans(pairs, "1"), axis.spans(pairs, "2")
    apart = one[0] // STRIDE != other[0] // STRIDE
    reasons = pd.Series(axis.reasons(*one)).fillna(pd.Series(axis.reasons(*other))).cat.add_categories(APART)
    reasons = reasons.mask(reasons.isna() & apart, APART)
    starts, ends = np.where(reasons.isna(), [np.minimum(one[0], other[0]), np.maximum(one[1], other[1])], -1)
    held, between = layout.holding(starts, ends), layout.inside(starts, ends)
    answers = {"same_domain": held["depth"] > 0, "depth": held["depth"], **_smallest(held)}
    answers |= {
        "boundaries": between[1] - between[0],
        "boundary_positions": layout.listed("position", *between),
        "boundary_strength": layout.summed_strength(*between),
    }
    table = unless(reasons.array, answers)
    return table.assign(same_domain=table["same_domain"].mask(reasons == APART, False))


def _smallest(held: pd.DataFrame) -> dict[str, object]:
    return {"domain": held["id"]} | {f"domain_{side}": positions_at(held[side].to_numpy()) for side in ("start", "end")}
