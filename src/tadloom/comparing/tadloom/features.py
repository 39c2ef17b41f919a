"""The boundaries and domains that the conditions bring to a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tadloom.comparing.design import Contrast
from tadloom.comparing.tadloom.axis import Arrays, Axis
from tadloom.comparing.tadloom.cautions import cautions
from tadloom.comparing.tadloom.loops import gather_loops, own_loops
from tadloom.comparing.tadloom.measuring import Reading, Summed, shared_ground
from tadloom.comparing.tadloom.regression import FLOOR
from tadloom.domains import Caller, Calls
from tadloom.signal.strength import PRESENT, SURE, Measured, have_flanks, is_present, own_strengths, strengths

SCATTER = 2
"""The bins by which noise moves a call, so that calls this close are one boundary."""
SKIPPED_EDGES = 2
"""Splits and merges make domains that nobody called, so spans are also measured across up to so many boundaries."""


@dataclass(frozen=True, eq=False)
class Features:
    """What `choose_features` finds in every region, measured in every library. Edges are numbered along the axis."""

    axis: Axis
    scores: np.ndarray
    """All edges x conditions: the caller's."""
    mapped: np.ndarray
    """All bins x conditions: whether the bin lies between that condition's gaps."""
    edges: np.ndarray
    """The boundaries of any condition."""
    limits: np.ndarray
    """The edges at which flanks end."""
    called: np.ndarray
    """Boundaries x conditions: its strength in the condition's own calls, at their edge; NaN if they lack it."""
    cautions: np.ndarray
    """Boundaries x contrasts: a place in `CAUTIONS`."""
    strengths: Measured
    """Boundaries x libraries."""
    domains: np.ndarray
    """Each condition's own: start and end as called, and then as moved onto `edges`."""
    domain_scores: np.ndarray
    domain_conditions: np.ndarray
    spans: np.ndarray
    """Sorted: the domains as moved, and the spans between neighbouring boundaries."""
    separations: Measured
    """Spans x libraries."""
    stretches: np.ndarray
    """Start and end of the stretches whose coverage differs in a contrast."""
    stretch_contrasts: np.ndarray
    stretch_changes: np.ndarray

    @classmethod
    def of(cls, axis: Axis, regions: Sequence[Arrays]) -> "Features":
        names, numbered = [each.name for each in fields(cls)[1:]], ["edges", "limits", "domains", "spans", "stretches"]
        arrays: dict[str, Any] = axis.joined(regions, numbered, [name for name in names if name not in numbered])
        arrays |= {name: Measured(*arrays[name].transpose(1, 0, 2)) for name in ("strengths", "separations")}
        return cls(axis, **arrays)


def choose_features(
    caller: Caller, reading: Reading, contrasts: Sequence[Contrast], given: Sequence[np.ndarray], sums: list[Summed]
) -> Arrays:
    """One region's. `given` may hold the user's domains, by `edges_within`: for all conditions, or for each."""
    own, ground = [caller(each.background.band, each.background) for each in sums], shared_ground(sums)
    scores, window = np.column_stack([calls.edge_scores for calls in own]), reading.window
    loops = [own_loops(*pair, reading.loops) for pair in zip(own, sums, strict=True)]
    if given:
        own = [_with_domains(calls, given[place % len(given)]) for place, calls in enumerate(own)]
    called, insulating = np.stack([own_boundaries(*pair, window) for pair in zip(own, sums, strict=True)], axis=-1)
    if given:
        edges = np.setdiff1d(np.concatenate(given), -1)
        # A condition's own list says that it has these boundaries. One list for all says where to test, and no more.
        called[~np.isnan(called)] = np.inf if len(given) > 1 else np.nan
    else:
        called[np.isnan(scores)] = (
            np.nan
        )  # A domain may end at a gap, but such an edge has no score and is no boundary.
        edges = gather((~np.isnan(called)).sum(axis=1), np.nansum(scores, axis=1), SCATTER)

    def limits_among(edges: np.ndarray) -> np.ndarray:
        near = snap(np.flatnonzero(insulating.any(axis=1)), edges, SCATTER)
        return np.union1d(ground["limits"], near[near >= 0])

    if not given:
        edges = _centred(edges, ~np.isnan(called).all(axis=1), limits_among(edges), sums, window)
    marks, conditions = np.nonzero(~np.isnan(called))
    rows, own_strength = snap(marks, edges, SCATTER), np.full((len(edges), len(sums)), np.nan)
    np.fmax.at(own_strength, (np.searchsorted(edges, rows), conditions), called[marks, conditions])

    ends = np.concatenate([np.column_stack([calls.starts, calls.ends]) for calls in own]).astype(np.int64)
    moved = np.where((nearest := snap(ends, edges, SCATTER)) < 0, ends, nearest)
    places = np.union1d(edges, ground["limits"])
    neighbours = [np.column_stack([places[:-step], places[step:]]) for step in range(1, SKIPPED_EDGES + 2)]
    return (ground | cautions(sums, contrasts, edges) | gather_loops(loops, sums[0].background.band.resolution)) | {
        "scores": scores,
        "edges": edges,
        "called": own_strength,
        "limits": _with_changing(limits_among(edges), edges, sums, window),
        "domains": np.hstack([ends, moved]),
        "domain_scores": np.concatenate([calls.domain_scores for calls in own]),
        "domain_conditions": np.repeat(np.arange(len(own)), [len(calls.starts) for calls in own]),
        "spans": np.unique(np.concatenate([moved, *neighbours]), axis=0),
    }


def _with_domains(calls: Calls, spans: np.ndarray) -> Calls:
    starts, ends = np.unique(spans[(spans[:, 0] >= 0) & (spans[:, 1] > spans[:, 0])], axis=0).T
    return replace(
        calls, starts=starts, ends=ends, domain_scores=np.full(len(starts), np.nan), sure_edges=spans[spans >= 0]
    )


def own_boundaries(calls: Calls, summed: Summed, window: int) -> np.ndarray:
    """Two values for each edge: the strength of a boundary that `call` would list, or else NaN; and if it insulates."""
    strength, variance = own_strengths(summed.library, calls.boundaries, window)
    insulates = is_present(strength, np.sqrt(variance))
    listed = insulates | np.isin(calls.boundaries, [calls.starts, calls.ends])
    found = np.array([np.nan, 0])[:, None].repeat(len(calls.edge_scores), axis=1)
    found[:, calls.boundaries] = np.where(listed, np.nan_to_num(strength), np.nan), insulates
    return found


def _in_conditions(sums: list[Summed], edges: np.ndarray, limits: np.ndarray, window: int) -> Measured:
    """Conditions x edges: the strengths. Their variance includes the floor between libraries."""
    value, variance = np.stack([strengths(each.library, edges, limits, window) for each in sums], axis=1)
    return Measured(value, variance + FLOOR**2)


def _centred(edges: np.ndarray, marks: np.ndarray, limits: np.ndarray, sums: list[Summed], window: int) -> np.ndarray:
    """Move an edge by a bin where that insulates better by a standard error, as the caller also heeds loops.

    That is judged on the weighted mean of the conditions, which says nothing about their differences. No edge moves
    out of reach of a call that it stands for, or up to its neighbour.
    """
    steps, padded = np.array([0, -1, 1]), np.pad(marks, SCATTER)
    options, room = edges[:, None] + steps, np.diff(edges, prepend=-9, append=len(marks) + 9) > SCATTER + 1
    free = np.column_stack([edges >= 0, room[:-1] & ~padded[edges + 2 * SCATTER], room[1:] & ~padded[edges]])
    free &= have_flanks(options, limits[[0, -1]])
    value, variance = _in_conditions(sums, options[free], limits, window)
    weights, merit = np.nan_to_num(1 / variance), np.zeros(options.shape)
    merit[free] = np.nansum(weights * value, axis=0) / np.maximum(weights.sum(axis=0), 1e-9)
    merit[free] += (steps == 0)[np.nonzero(free)[1]] / np.sqrt(np.maximum(weights.sum(axis=0), 1e-9))
    return edges + steps[np.where(free, merit, -np.inf).argmax(axis=1)]


def _with_changing(limits: np.ndarray, edges: np.ndarray, sums: list[Summed], window: int) -> np.ndarray:
    """Flanks also end where the conditions clearly differ, or that change would show at the neighbours too."""
    others = np.setdiff1d(edges[have_flanks(edges, limits[[0, -1]])], limits)
    value, variance = _in_conditions(sums, others, limits, window)
    margin = SURE * np.sqrt(variance)
    return np.union1d(limits, others[np.fmax.reduce(value - margin) - np.fmin.reduce(value + margin) > PRESENT])


def marked(calls: Calls) -> np.ndarray:
    """Per edge: whether it is a boundary."""
    return np.bincount(calls.boundaries, minlength=len(calls.edge_scores)) > 0


def snap(edges: np.ndarray, targets: np.ndarray, reach: int) -> np.ndarray:
    """The nearest of the sorted targets within `reach` bins of each edge; -1 where there is none."""
    padded = np.concatenate([[-2 * reach - 2], targets, [np.iinfo(np.int64).max]])
    after = np.searchsorted(padded, edges)
    nearest = padded[after - (edges - padded[after - 1] <= padded[after] - edges)]
    return np.where(np.abs(nearest - edges) <= reach, nearest, -1)


def gather(votes: np.ndarray, scores: np.ndarray, reach: int) -> np.ndarray:
    """The edges with votes, less those within `reach` of one with more votes or, failing that, a higher score."""
    voted, edges = np.flatnonzero(votes), set[int]()
    for edge in voted[np.lexsort((-scores[voted], -votes[voted]))].tolist():
        if edges.isdisjoint(range(edge - reach, edge + reach + 1)):
            edges.add(edge)
    return np.array(sorted(edges), dtype=np.int64)
