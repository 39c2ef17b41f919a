"""The default method's consensus: boundaries with their support in each map, and the domains between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.calling.calls import Caller, Calls
from tadloom.calling.hierarchy import boundary_levels
from tadloom.calling.tables import boundary_table, call_tables
from tadloom.comparing.design import Design
from tadloom.comparing.tables import consensus_tables
from tadloom.comparing.tadloom.candidates import Candidates, snap
from tadloom.comparing.tadloom.measuring import NO_COMMON_BINS
from tadloom.comparing.tadloom.region_maps import RegionMaps
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome
from tadloom.signal.strength import is_present


def consensus_region(
    region: Region, maps: Sequence[ContactMap], design: Design, caller: Caller, window: int, union: bool
) -> Outcome:
    """A map supports a boundary if it calls one within a bin, or if its strength there shows one."""
    all_maps = RegionMaps.of(region, maps, design.names, caller, window)
    if not all_maps.measurable.any():
        return Outcome(skipped=NO_COMMON_BINS)
    band, pooled, own = all_maps.pooled, caller(all_maps.pooled), list(all_maps.calls.values())
    called = [np.union1d(calls.starts, calls.ends) for calls in own]
    edge_scores = np.column_stack([calls.edge_scores for calls in own])
    median = np.median(edge_scores, axis=1)
    edges = _gather(np.union1d(pooled.starts, pooled.ends), called, np.nan_to_num(edge_scores).sum(axis=1))
    strength, variance = Candidates(all_maps).measure(edges)
    present = is_present(strength, variance**0.5) | np.column_stack([snap(edges, each) >= 0 for each in called])
    kept = present.any(axis=1) if union else present.mean(axis=1) > 0.5
    edges, strength, variance, present = edges[kept], strength[kept], variance[kept], present[kept]

    starts, ends = _domains(edges, pooled, own, 1 if union else len(own) // 2 + 1)
    first, last = np.searchsorted(edges, starts), np.searchsorted(edges, ends)
    score = np.nan_to_num(median)
    agreed = replace(
        pooled, starts=starts, ends=ends, domain_pvalues=None, domain_scores=np.minimum(score[starts], score[ends])
    )
    tables = call_tables(band, agreed)
    level = np.zeros(band.n_bins + 1, dtype=np.int64)
    np.put(level, *boundary_levels(starts, ends))
    boundaries = boundary_table(
        region, band.resolution, band.positions(edges), score=score[edges], qvalue=np.nan, boundary_level=level[edges]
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
        "normalised": pd.DataFrame({"sample": all_maps.normalised}, dtype=str),
    }
    return Outcome(tables, masked=all_maps.masked)


def _gather(pooled: np.ndarray, called: list[np.ndarray], scores: np.ndarray) -> np.ndarray:
    """The pool's boundaries, then the maps' own that are not within a bin of another, the most often called first."""
    further, votes = np.unique(np.concatenate(called), return_counts=True)
    edges = set(pooled.tolist())
    for edge in further[np.lexsort((-scores[further], -votes))].tolist():
        if edges.isdisjoint((edge - 1, edge, edge + 1)):
            edges.add(edge)
    return np.array(sorted(edges), dtype=np.int64)


def _domains(edges: np.ndarray, pooled: Calls, own: list[Calls], needed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted starts and ends of the domains of the pool or of enough maps. Of two that cross, the more called stays."""

    def spans(calls: Calls) -> set[tuple[int, int]]:
        starts, ends = (snap(side, edges).tolist() for side in (calls.starts, calls.ends))
        return {(start, end) for start, end in zip(starts, ends, strict=True) if 0 <= start < end}

    in_pool, votes = spans(pooled), Counter(span for calls in own for span in spans(calls))
    proposed = in_pool | {span for span, count in votes.items() if count >= needed}
    starts = ends = np.zeros(0, dtype=np.int64)
    for start, end in sorted(proposed, key=lambda span: (-votes[span], span not in in_pool, span)):
        crossed = (starts < start) & (start < ends) & (ends < end) | (start < starts) & (starts < end) & (end < ends)
        if not crossed.any():
            starts, ends = np.append(starts, start), np.append(ends, end)
    order = np.lexsort((ends, starts))
    return starts[order], ends[order]
