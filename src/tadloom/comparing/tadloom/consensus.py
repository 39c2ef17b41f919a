"""The default method's consensus: boundaries with their support in each map, and the domains between them."""

from collections import Counter
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from tadloom.calling.compartments import Checkerboard
from tadloom.calling.loops import Loops
from tadloom.comparing.design import Design
from tadloom.comparing.series import part_tasks, parts_of
from tadloom.comparing.tables import consensus_tables
from tadloom.comparing.tadloom.axis import Arrays, Axis
from tadloom.comparing.tadloom.compartments import Eigenvectors, note_libraries_without
from tadloom.comparing.tadloom.features import gather, marked, own_boundaries, snap
from tadloom.comparing.tadloom.loops import SharedLoops, gather_loops, own_loops
from tadloom.comparing.tadloom.measuring import Reading, Summed, measure, shared_ground
from tadloom.domains import Caller
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome, Tables
from tadloom.runs.study import Study
from tadloom.signal.strength import Measured, is_present


def consensus_of(
    study: Study, design: Design, caller: Caller, reading: Reading, union: bool
) -> tuple[Tables, Measured]:
    """The tables, and the strengths of their boundaries. A map supports one that it calls within a bin, or shows."""
    parts, count = parts_of(np.arange(len(study.maps))), len(study.maps)
    tasks = part_tasks(study, dict.fromkeys(study.regions, (caller, reading)), parts)
    called = iter(list(study.runner.map(_call_part, tasks, "Calling")))
    own = {region: Outcome.joined(islice(called, len(parts))).arrays for region in study.regions}
    choosers = {region: partial(_candidates, caller, reading, *_proposals(each)) for region, each in own.items()}
    regions, needed = measure(study, reading, np.ones((1, count), dtype=bool), choosers), 1 if union else count // 2 + 1
    axis = Axis(study.regions, study.resolution)
    agreed = axis.joined(
        [_agreed(each, own[region], needed) for region, each in zip(study.regions, regions, strict=True)],
        ["edges", "spans", "limits"],
        ["present", "strengths", "scores", "mapped"],
    )
    edges, spans, present, scores = (agreed[name] for name in ("edges", "spans", "present", "scores"))
    strengths, median = Measured(*agreed["strengths"].transpose(1, 0, 2)), np.median(scores, axis=1)
    score, scored = np.nan_to_num(median), np.flatnonzero(~np.isnan(median))
    boundaries = axis.boundaries(edges).assign(
        score=score[edges], qvalue=np.nan, boundary_level=axis.levels(spans, edges)
    )
    support = present[np.searchsorted(edges, spans)].all(axis=1).mean(axis=1)
    table = design.strength_table(boundaries, strengths.value, strengths.variance**0.5)
    loops, by_bin = SharedLoops.of(axis, regions), np.full(axis.firsts[-1], np.nan)
    tables = consensus_tables(design, boundaries, present, axis.points(scored), scores[scored]) | {
        "strengths": table.assign(present=present.ravel()),
        "domains": axis.domains(spans, score[spans].min(axis=1)).assign(support=support),
        "gaps": axis.gaps(spans, agreed["mapped"]),
    }
    tables["loops"], kept = loops.supported(design, needed)
    if reading.coarse:
        note_libraries_without(study, regions)
        eigenvectors = Eigenvectors.of(axis, regions, reading.coarse)
        by_bin = eigenvectors.along_axis(means := np.nanmean(eigenvectors.measured.value, axis=1))
        tables["compartments"] = eigenvectors.bins.assign(eigenvector=means)
    board = Checkerboard.of(by_bin, study.resolution, edges, agreed["limits"], reading.window)
    kinds = board.kinds(spans, pd.DataFrame(strengths.value).mean(axis=1).to_numpy(), loops.corners(kept, spans))
    if reading.loops or reading.coarse:
        tables["domains"]["kind"] = pd.array(kinds, dtype="str")
    return tables, strengths


def _call_part(region: Region, maps: list[ContactMap], caller: Caller, reading: Reading) -> Outcome:
    """`scores` and `called`, of maps x edges; the `domains` and loops of all maps in turn, and the `counts` of both."""
    own, loops = [], []
    for each in maps:
        summed = reading.prepared(reading.band(region, each), each.name)
        own.append(caller(summed.background.band, summed.background))
        loops.append(own_loops(own[-1], summed, reading.loops))
    return Outcome(
        arrays={
            "scores": np.array([calls.edge_scores for calls in own]),
            "called": np.array([marked(calls) for calls in own]),
            "domains": np.concatenate([np.column_stack([calls.starts, calls.ends]) for calls in own]),
            "counts": np.array([(len(calls.starts), len(dots.cells)) for calls, dots in zip(own, loops, strict=True)]),
        }
        | {name: np.concatenate([getattr(each, name) for each in loops]) for name in Loops._fields}
    )


def _proposals(own: Arrays) -> tuple[np.ndarray, np.ndarray, list[Loops]]:
    """Of the single maps: the votes for each edge, the sum of its scores, and each map's loops."""
    columns = (np.split(own[name], np.cumsum(own["counts"][:-1, 1])) for name in Loops._fields)
    return own["called"].sum(axis=0), np.nansum(own["scores"], axis=0), list(map(Loops, *columns))


def _candidates(
    caller: Caller, reading: Reading, votes: np.ndarray, scores: np.ndarray, loops: list[Loops], sums: list[Summed]
) -> Arrays:
    """The boundaries and loops of the sum of all maps, and then those of single maps."""
    pooled, ground = caller(sums[0].background.band, sums[0].background), shared_ground(sums)
    edges = gather(votes + marked(pooled) * (votes.max() + 1), scores, 1)
    dots = gather_loops([*loops, own_loops(pooled, sums[0], reading.loops)], sums[0].background.band.resolution)
    return (ground | dots) | {
        "edges": edges,
        "limits": np.union1d(ground["limits"], np.flatnonzero(own_boundaries(pooled, sums[0], reading.window)[1])),
        "spans": np.zeros((0, 2), dtype=np.int64),
        "pooled": np.column_stack([pooled.starts, pooled.ends]),
    }


def _agreed(features: Arrays, own: Arrays, needed: int) -> Arrays:
    """The boundaries and domains of one region that enough maps support. Of two that cross, the more called stays."""
    strength, variance = features["strengths"].transpose(1, 0, 2)
    calls_it = np.column_stack([snap(features["edges"], np.flatnonzero(each), 1) >= 0 for each in own["called"]])
    present = is_present(strength, variance**0.5) | calls_it
    edges = features["edges"][kept := present.sum(axis=1) >= needed]

    def spans(called: np.ndarray) -> set[tuple[int, int]]:
        return {(start, end) for start, end in snap(called, edges, 1).tolist() if 0 <= start < end}

    in_pool = spans(features["pooled"])
    votes = Counter(span for each in np.split(own["domains"], np.cumsum(own["counts"][:, 0])) for span in spans(each))
    proposed = in_pool | {span for span, count in votes.items() if count >= needed}
    chosen = np.zeros((0, 2), dtype=np.int64)
    for start, end in sorted(proposed, key=lambda span: (-votes[span], span not in in_pool, span)):
        starts, ends = chosen.T
        if not (
            (starts < start) & (start < ends) & (ends < end) | (start < starts) & (starts < end) & (end < ends)
        ).any():
            chosen = np.vstack([chosen, [start, end]])
    return {
        "edges": edges,
        "spans": np.unique(chosen, axis=0),
        "limits": features["limits"],
        "present": present[kept],
        "strengths": features["strengths"][kept],
        "scores": own["scores"].T,
        "mapped": features["mapped"][:, 0],
    }
