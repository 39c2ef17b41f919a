"""What a comparison finds on the sums of one region's maps. The tests need the whole genome, and come later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.comparing.design import Contrast
from tadloom.comparing.tadloom.breakpoints import at_breakpoints
from tadloom.comparing.tadloom.candidates import Candidates, crossing, gather, marks, snap
from tadloom.comparing.tadloom.region_maps import RegionMaps
from tadloom.domains import Caller, Calls, boundary_table, call_tables
from tadloom.parallel import Outcome

SCATTER = 2
"""The bins by which noise moves a call, so that calls this close are one boundary."""
TWINS = 0.1
"""Spans whose ends differ in all by less than this share of their length are one domain."""
SKIPPED_EDGES = 2
"""Changes make domains that nobody called. So contact is also measured between edges with at most so many between."""


def plan_comparison(
    caller: Caller, conditions: list[str], contrasts: list[Contrast], given: pd.DataFrame | None, maps: RegionMaps
) -> Outcome:
    """A `Planner`. `given` is from `edges_within`.

    Tables: `own_domains` and `scores` of each condition; `rims` of the parts between gaps; `boundaries`, with the
    arrays `breakpoints` (by contrast) and `listed` (whether it ends a domain of each condition's own); `spans`,
    with the array `called` (by condition); and `regions`, with the array `coverage` (their bins by condition).
    """
    band, candidates = maps.band, Candidates(maps)
    own = [caller(each.band) for each in maps.sums]
    scores = np.nan_to_num([calls.edge_scores for calls in own]).max(axis=0)
    if given is None:
        called = gather(np.zeros(0, dtype=np.int64), np.sum([marks(calls) for calls in own], axis=0), scores, SCATTER)
        edges, strengths, limits = candidates.find(called)
        as_called = snap(edges, called)
        scores[edges] = scores[np.where(as_called < 0, edges, as_called)]
        listed = np.column_stack([snap(edges, np.union1d(calls.starts, calls.ends)) >= 0 for calls in own])
        listed &= strengths > 0
    else:
        edges = np.setdiff1d(given[["start", "end"]], -1)
        limits, lists = candidates.limits_among(edges), [given[given.condition == name] for name in conditions]
        own = [_with_domains(*pair) for pair in zip(own, lists, strict=True)]
        listed = np.column_stack([snap(edges, each[each.own][["start", "end"]].to_numpy()) >= 0 for each in lists])
    spans = _spans(maps, edges, own, may_cross=given is not None)
    tables = [call_tables(band, calls) for calls in own]
    chrom, pairs = band.region.chrom, list(zip(conditions, tables, strict=True))
    ends = spans.index.to_frame().to_numpy(dtype=np.int64)
    return Outcome(
        {
            "boundaries": boundary_table(
                band.region, band.resolution, band.positions(edges), score=scores[edges], qvalue=np.nan
            ),
            "spans": pd.DataFrame(band.positions(ends), columns=["start", "end"]).assign(chrom=chrom),
            "rims": pd.DataFrame(band.positions(maps.rims), columns=["start", "end"]).assign(chrom=chrom),
            "regions": pd.DataFrame([band.region]).assign(bins=band.n_bins),
            "own_domains": pd.concat(of_condition(each["domains"], name) for name, each in pairs),
            "scores": pd.concat(
                each["scores"][["chrom", "position", "score"]].assign(condition=name) for name, each in pairs
            ),
        },
        {
            "edges": edges,
            "inside": maps.inside(edges),
            "limits": limits,
            "spans": ends,
            "called": spans.to_numpy(),
            "listed": listed,
            "breakpoints": np.column_stack(
                [at_breakpoints(maps, each.reference, each.condition, edges) for each in contrasts]
            ),
            "coverage": np.column_stack([each.coverage for each in maps.libraries]).astype(np.float32),
            "raw": np.array([[each.raw for each in maps.sums]]),
        },
    )


def of_condition(domains: pd.DataFrame, condition: str) -> pd.DataFrame:
    """A condition's domains, with ids that differ from those of the same span in another condition."""
    labels = {name: domains[name] + f"@{condition}" for name in ("id", "parent")}
    return domains.drop(columns="pvalue", errors="ignore").assign(**labels, condition=condition)


def _with_domains(calls: Calls, domains: pd.DataFrame) -> Calls:
    whole = domains.loc[(domains.start >= 0) & (domains.end > domains.start), ["start", "end"]].drop_duplicates()
    starts, ends = whole.to_numpy().T
    return replace(
        calls,
        starts=starts,
        ends=ends,
        domain_scores=np.full(len(starts), np.nan),
        domain_pvalues=None,
        sure_edges=starts,
    )


def _spans(maps: RegionMaps, edges: np.ndarray, own: Sequence[Calls], may_cross: bool) -> pd.DataFrame:
    """By start and end, the score that each condition gives a span: 0 if it has none, and NaN if it is not called.

    Domains are moved onto tested edges or rims, and those that end elsewhere are left out.
    """
    targets = np.union1d(edges, maps.rims)

    def scores(calls: Calls) -> pd.Series:
        starts, ends = snap(calls.starts, targets, SCATTER), snap(calls.ends, targets, SCATTER)
        kept = (starts >= 0) & (starts < ends)
        return pd.Series(np.nan_to_num(calls.domain_scores[kept])).groupby([starts[kept], ends[kept]]).max()

    called = pd.concat([scores(calls) for calls in own], axis=1)
    called = called if may_cross else called[_without_rivals(called)]
    part = np.searchsorted(maps.rims[:, 0], targets, side="right")
    near = [
        np.column_stack([targets[:-step], targets[step:]])[part[:-step] == part[step:]]
        for step in range(1, SKIPPED_EDGES + 2)
    ]
    return called.reindex(called.index.union(pd.MultiIndex.from_arrays(np.concatenate(near).T)))


def _without_rivals(called: pd.DataFrame) -> np.ndarray:
    """Of two spans that cross or are twins, the one with more score stays, unless some condition calls both."""
    (starts, ends), by = called.index.to_frame().to_numpy().T, called.notna().to_numpy()
    kept = np.zeros(len(called), dtype=bool)
    for n in np.lexsort((ends, starts, -called.sum(axis=1).round(9))):
        twins = np.abs(starts - starts[n]) + np.abs(ends - ends[n]) < TWINS * (ends[n] - starts[n])
        rivals = kept & (twins | crossing(starts, ends, starts[n], ends[n]))
        kept[n] = (by[rivals] & by[n]).any(axis=1).all()
    return kept
