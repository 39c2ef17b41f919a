"""The default method's consensus: boundaries with their support in each map, and the domains between them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.comparing.design import Design
from tadloom.comparing.series import PART
from tadloom.comparing.tables import consensus_tables
from tadloom.comparing.tadloom.candidates import Candidates, crossing, gather, marks, snap
from tadloom.comparing.tadloom.measuring import Measuring, in_parts, measured_in, part_tasks
from tadloom.comparing.tadloom.region_maps import RegionMaps
from tadloom.domains import Caller, Calls, boundary_levels, boundary_table, call_tables
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome
from tadloom.runs.study import Study
from tadloom.signal.strength import is_present, without_inflated_bins


def consensus_of(study: Study, design: Design, caller: Caller, window: int, union: bool) -> Outcome:
    """The consensus tables, `maps` as `Measuring` gives it, and the array `strengths` for the boundaries."""
    own = dict(_own_calls(study, caller))
    planners = {
        region: partial(_plan, caller, each.arrays["called"].sum(axis=0), np.nansum(each.arrays["scores"], axis=0))
        for region, each in own.items()
    }
    count = len(study.maps)
    # An edge that only one map has ends its neighbours' flanks if the maps are few enough to be held side by side.
    members = np.eye(count, dtype=bool) if count <= PART else np.ones((1, count), dtype=bool)
    plans = Measuring(study, members, caller.band_width(study.resolution), window).run(planners)
    return study.joined(
        {
            region: plan if plan.skipped else _agreed(region, study.resolution, design, plan, own.pop(region), union)
            for region, plan in plans.items()
        }
    )


def _own_calls(study: Study, caller: Caller) -> Iterator[tuple[Region, Outcome]]:
    parts = in_parts(np.arange(len(study.maps)))
    tasks = part_tasks(study, dict.fromkeys(study.regions, (caller,)), parts)
    called = iter(list(study.runner.map(_call_part, tasks, "Calling")))
    return ((region, Outcome.joined(islice(called, len(parts)))) for region in study.regions)


def _call_part(region: Region, maps: list[ContactMap], caller: Caller) -> Outcome:
    """The arrays `scores` and `called`, of maps x edges, and the table `domains` by `sample`, in edge numbers."""
    own = [caller(without_inflated_bins(each.band(region, caller.band_width(each.resolution)))) for each in maps]
    domains = (
        pd.DataFrame({"sample": each.name, "start": calls.starts, "end": calls.ends})
        for each, calls in zip(maps, own, strict=True)
    )
    arrays = {"scores": np.array([calls.edge_scores for calls in own]), "called": np.array(list(map(marks, own)))}
    return Outcome({"domains": pd.concat(domains)}, arrays)


def _plan(caller: Caller, votes: np.ndarray, scores: np.ndarray, maps: RegionMaps) -> Outcome:
    pooled = caller(maps.band)
    edges = gather(np.flatnonzero(marks(pooled)), votes, scores)
    asked = {"edges": edges, "inside": maps.inside(edges), "limits": Candidates(maps).limits_among(edges)}
    found = {"pooled": np.column_stack([pooled.starts, pooled.ends]), "mapped": pooled.measurable}
    return Outcome(arrays=asked | found | {"spans": np.zeros((0, 2), dtype=np.int64)})


def _agreed(region: Region, resolution: int, design: Design, plan: Outcome, own: Outcome, union: bool) -> Outcome:
    """A map supports a boundary if it calls one within a bin, or if its strength there shows one."""
    band = Band(region, resolution, np.zeros((len(plan.arrays["mapped"]), 0)))
    edges, edge_scores, (strength, variance) = (
        plan.arrays["edges"],
        own.arrays["scores"].T,
        measured_in(plan, "strengths"),
    )
    calls_it = np.column_stack([snap(edges, np.flatnonzero(each)) >= 0 for each in own.arrays["called"]])
    present = is_present(strength, variance**0.5) | calls_it
    kept = present.any(axis=1) if union else present.mean(axis=1) > 0.5
    edges, strength, variance, present = edges[kept], strength[kept], variance[kept], present[kept]

    needed = 1 if union else len(design.names) // 2 + 1
    starts, ends = _domains(edges, plan.arrays["pooled"], own.tables["domains"], needed)
    first, last = np.searchsorted(edges, starts), np.searchsorted(edges, ends)
    median = np.median(edge_scores, axis=1)
    score = np.nan_to_num(median)
    tables = call_tables(
        band, Calls(plan.arrays["mapped"], median, starts, ends, np.minimum(score[starts], score[ends]))
    )
    level = np.zeros(band.n_bins + 1, dtype=np.int64)
    np.put(level, *boundary_levels(starts, ends))
    boundaries = boundary_table(
        region, resolution, band.positions(edges), score=score[edges], qvalue=np.nan, boundary_level=level[edges]
    )
    scored = np.flatnonzero(~np.isnan(median))
    tables = consensus_tables(
        design, boundaries, present, band.positions(scored), edge_scores[scored], region.chrom
    ) | {
        "strengths": design.strength_table(boundaries, strength, variance**0.5).assign(present=present.ravel()),
        "domains": tables["domains"]
        .drop(columns="pvalue")
        .assign(support=(present[first] & present[last]).mean(axis=1)),
        "gaps": tables["gaps"],
        "maps": plan.tables["maps"],
    }
    return replace(plan, tables=tables, arrays={"strengths": plan.arrays["strengths"][kept]})


def _domains(edges: np.ndarray, pooled: np.ndarray, own: pd.DataFrame, needed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted starts and ends of the domains of the pool or of enough maps. Of two that cross, the more called stays."""

    def spans(called: np.ndarray) -> set[tuple[int, int]]:
        return {(start, end) for start, end in snap(called, edges).tolist() if 0 <= start < end}

    in_pool = spans(pooled)
    votes = Counter(span for _, each in own.groupby("sample") for span in spans(each[["start", "end"]].to_numpy()))
    proposed = in_pool | {span for span, count in votes.items() if count >= needed}
    starts = ends = np.zeros(0, dtype=np.int64)
    for start, end in sorted(proposed, key=lambda span: (-votes[span], span not in in_pool, span)):
        if not crossing(starts, ends, start, end).any():
            starts, ends = np.append(starts, start), np.append(ends, end)
    order = np.lexsort((ends, starts))
    return starts[order], ends[order]
