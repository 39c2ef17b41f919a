"""Regions and pairs among the domains, and the genes and compartments on either side of a boundary."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.annotating.layout import STRIDE, Features, Layout, Layouts, positions_at, side_by_side, unless
from tadloom.calling.compartments import Activity, compartments_at
from tadloom.errors import InputError
from tadloom.intervals import EDGE, in_genome_order
from tadloom.io.intervals import beside_own
from tadloom.io.text import listing
from tadloom.io.tracks import read_eigenvector
from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs
from tadloom.runs.matching import match_intervals
from tadloom.runs.record import Record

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


def open_compartments(sources: Inputs, calls: CallSet, record: Record) -> pd.DataFrame:
    """One eigenvector, from one file or from one for each chromosome."""
    sizes = {chrom: calls.chromsizes.get(chrom) for chrom in calls.chroms}
    parts = {name: read_eigenvector(source, sizes) for name, source in record.named(sources, "compartments").items()}
    if not parts:
        raise InputError("--compartments names no file.")
    name = next(iter(parts)) if len(parts) == 1 else "the eigenvector"
    table = in_genome_order(match_intervals(pd.concat(parts.values()).dropna(), calls, name, record), "start")
    if (twice := table["start"] < table.groupby("chrom")["end"].shift()).any():
        chrom, start = table.loc[twice.idxmax(), ["chrom", "start"]]
        raise InputError(f"{name} has two values at {chrom}:{start:,}; give one eigenvector for each chromosome.")
    return table.rename(columns={"value": "eigenvector"})


def phased(eigenvector: pd.DataFrame, genes: pd.DataFrame, record: Record) -> pd.DataFrame:
    """An eigenvector's sign is arbitrary, so it is turned on the chromosomes whose genes are clearly denser in B."""
    parts = eigenvector.groupby("chrom", sort=False).indices
    signs = Activity.of_genes(genes, "genes").signs(eigenvector, list(parts.values()))
    flipped = [chrom for chrom, sign in zip(parts, signs, strict=True) if sign < 0]
    if flipped:
        record.warn(
            f"genes are denser where the eigenvector is negative on {listing(flipped, 25)}, so negative is taken for A "
            "there. The switches are the same either way."
        )
    return eigenvector.assign(
        eigenvector=eigenvector["eigenvector"] * np.where(eigenvector["chrom"].isin(flipped), -1, 1)
    )


def boundary_tables(
    calls: CallSet, layouts: Layouts, genes: Features | None, eigenvector: pd.DataFrame | None
) -> Tables:
    """`boundaries` and any `changes`, with further columns.

    With compartments come the domains and measurable edges too, so that `enrich` can take the result for the calls.
    """
    every = pd.concat([layout.boundaries for layout in layouts.values()]).sort_values("place")
    pooled = replace(next(iter(layouts.values())), boundaries=every)
    tables = {}
    for name, table in {"boundaries": calls.boundaries, "changes": calls.tables.get("changes")}.items():
        if table is not None:
            table = table.reset_index(drop=True)
            if eigenvector is not None and calls.is_result:  # The user's own takes the place of the result's.
                table = table.drop(columns="compartment_switch", errors="ignore")
            added = [] if genes is None else [genes_beside(table, pooled, genes)]
            added += [] if eigenvector is None else [compartments_at(table, eigenvector, calls.resolution)]
            tables[name] = beside_own(table, pd.concat(added, axis=1))
    if eigenvector is not None:
        tables |= {"scores": calls.edges[EDGE]} | ({} if calls.domains.empty else {"domains": calls.domains})
    return tables


def genes_beside(boundaries: pd.DataFrame, layout: Layout, genes: Features) -> pd.DataFrame:
    """On each side the nearest gene, its distance, and all genes up to the next boundary. One that spans is on both."""
    places = layout.axis.edges(boundaries)
    by_end = np.argsort(genes.ends, kind="stable")
    # Of the genes that start before a place, the one that ends last; and the mirror of that.
    furthest_right = _running_best(genes.ends)[np.searchsorted(genes.starts, places)]
    ending_after = len(by_end) - np.searchsorted(genes.ends[by_end], places, "right")
    furthest_left = np.append(by_end[::-1], -1)[_running_best(-genes.starts[by_end[::-1]])[ending_after]]
    sides = {
        "left": (furthest_right, places - genes.ends[furthest_right], layout.stop_before(places), places),
        "right": (furthest_left, genes.starts[furthest_left] - places, places, layout.stop_after(places)),
    }
    columns = {}
    for side, (nearest, distance, starts, ends) in sides.items():
        lacking = (nearest < 0) | (genes.starts[nearest] // STRIDE != places // STRIDE)
        columns[f"{side}_gene"] = genes.names.array.take(np.where(lacking, -1, nearest), allow_fill=True)
        columns[f"{side}_distance"] = pd.arrays.IntegerArray(distance.clip(0), lacking)
        columns[f"{side}_genes"] = genes.listed(starts, ends)
    return pd.DataFrame(columns, boundaries.index)


def _running_best(values: np.ndarray) -> np.ndarray:
    """For each count n from 0, the row of the largest of the first n values; -1 for none."""
    rows = np.where(values == np.maximum.accumulate(values), np.arange(len(values)), 0)
    return np.append(-1, np.maximum.accumulate(rows))
