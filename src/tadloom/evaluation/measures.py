"""Measures of calls: their agreement with other calls, their fit to the map, and their precision against peaks."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tadloom.biology.annotations import Intervals, where_annotated
from tadloom.domains import uncovered
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.intervals import Spans, distinct_spans, expand_ranges
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Runner, Tables
from tadloom.results.call_set import CallSet
from tadloom.signal.background import MIN_WIDTH, balanced, fit_background


def agreement(calls: CallSet, reference: CallSet, tolerances: list[int], with_domains: bool) -> list[dict[str, float]]:
    """A row of measures for each tolerance: the most base pairs by which the ends of a matching pair may differ."""
    sides = {"boundary": [distinct_spans(each.boundaries, "position") for each in (calls, reference)]}
    overall = {}
    if with_domains:
        sides["domain"] = [domain_spans(each) for each in (calls, reference)]
        overall = {"weighted_similarity": weighted_similarity(*sides["domain"]), "moc": concordance(*sides["domain"])}
    return [
        {"tolerance": tolerance}
        | {
            f"{name}_{key}": value
            for name, (ours, theirs) in sides.items()
            for key, value in _rates(ours, theirs, tolerance).items()
        }
        | overall
        for tolerance in tolerances
    ]


def domain_spans(calls: CallSet) -> Spans:
    return distinct_spans(calls.domains[calls.domains["end"] > calls.domains["start"]], "start", "end")


def _count(spans: Spans) -> int:
    return sum(map(len, spans.values()))


def _rates(ours: Spans, theirs: Spans, tolerance: int) -> dict[str, float]:
    matched, both = count_matches(ours, theirs, tolerance), _count(ours) + _count(theirs)
    return {
        "matched": matched,
        "precision": _ratio(matched, _count(ours)),
        "recall": _ratio(matched, _count(theirs)),
        "f1": _ratio(2 * matched, both),
        "jaccard": _ratio(matched, both - matched),
    }


def count_matches(first: Spans, second: Spans, tolerance: int) -> int:
    """The number of one-to-one pairs within the tolerance, taking the nearest pairs first."""
    matched = 0
    for ours, theirs in _shared(first, second):
        low = np.searchsorted(theirs[:, 0], ours[:, 0] - tolerance)
        high = np.searchsorted(theirs[:, 0], ours[:, 0] + tolerance, side="right")
        i, j = expand_ranges(low, high)
        distance = np.abs(ours[i] - theirs[j]).max(axis=1)
        free_ours, free_theirs = np.ones(len(ours), bool), np.ones(len(theirs), bool)
        for pair in np.argsort(distance, kind="stable")[: np.count_nonzero(distance <= tolerance)]:
            if free_ours[i[pair]] and free_theirs[j[pair]]:
                free_ours[i[pair]] = free_theirs[j[pair]] = False
                matched += 1
    return matched


def weighted_similarity(query: Spans, reference: Spans) -> float:
    """The length-weighted mean, over the query's domains, of the similarity to the best reference domain."""
    best = sum(
        (end - start) * _similarities(start, end, known).max()
        for called, known in _shared(query, reference)
        for start, end in called
    )
    return _ratio(best, sum(np.diff(spans).sum() for spans in query.values()))


def concordance(first: Spans, second: Spans) -> float:
    """The measure of concordance (MoC). It is defined for flat sets, so nested ones are cut at every boundary."""
    first, second = ({chrom: _flatten(spans) for chrom, spans in side.items()} for side in (first, second))
    total = sum(
        np.square(_similarities(start, end, theirs)).sum()
        for ours, theirs in _shared(first, second)
        for start, end in ours
    )
    pairs = _count(first) * _count(second)
    if pairs <= 1:  # The formula divides by zero.
        return float(total) if pairs else np.nan
    return float((total - 1) / (np.sqrt(pairs) - 1))


def _flatten(spans: np.ndarray) -> np.ndarray:
    """The stretches between neighbouring boundaries that lie in a domain."""
    edges = np.unique(spans)
    starts, ends = np.searchsorted(edges, spans).T
    return np.column_stack([edges[:-1], edges[1:]])[~uncovered(starts, ends, len(edges) - 1)]


def _similarities(start: int, end: int, spans: np.ndarray) -> np.ndarray:
    """A domain's overlap with each span, over the geometric mean of their lengths."""
    overlap = np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)
    return overlap.clip(0) / np.sqrt(float(end - start) * (spans[:, 1] - spans[:, 0]))


def _shared(first: Spans, second: Spans) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return ((spans, second[chrom]) for chrom, spans in first.items() if chrom in second)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


REACH = 1_500_000
MIN_DIAGONALS = 15
SHIFTS = (0.2, 0.4, 0.6, 0.8)
"""Shares of a region by which the domains are rotated along it, to see what any domains of these sizes explain."""


def innermost_domains(starts: np.ndarray, ends: np.ndarray, n_bins: int, width: int) -> np.ndarray:
    """For each cell of a band, 1 + the index of the smallest domain that holds both its bins; 0 for none."""
    groups = np.zeros((n_bins, width), dtype=np.int32)
    for domain in np.argsort(starts - ends, kind="stable"):
        rows = np.arange(starts[domain], ends[domain])
        inside = rows[:, None] + np.arange(width) < ends[domain]
        groups[starts[domain] : ends[domain]][inside] = domain + 1
    return groups


def sums_of_squares(contacts: np.ndarray, starts: np.ndarray, ends: np.ndarray, shift: float = 0) -> pd.DataFrame:
    """Per diagonal from the first on, the squares about the mean and about each group's mean.

    `contacts` is a band array with NaN in the cells to leave out. The cells in no domain are one group.
    `shift` rotates the domains by that share of the stretch that has contacts.
    """
    groups = innermost_domains(starts, ends, *contacts.shape)
    if shift and len(filled := np.flatnonzero(np.isfinite(contacts).any(axis=1))):
        stretch = groups[filled[0] : filled[-1] + 1]
        stretch[:] = np.roll(stretch, int(shift * len(stretch)), axis=0)
    rows = []
    for diagonal in range(1, contacts.shape[1]):
        usable = np.isfinite(contacts[:, diagonal])
        if not usable.any():
            continue
        values, group = contacts[usable, diagonal].astype(np.float64), groups[usable, diagonal]
        sizes = np.bincount(group)
        means = np.bincount(group, values) / sizes.clip(1)
        total, residual = np.square(values - values.mean()).sum(), np.square(values - means[group]).sum()
        rows.append((diagonal, len(values), np.count_nonzero(sizes), total, residual))
    return pd.DataFrame(rows, columns=["diagonal", "cells", "groups", "total", "residual"])


def adjusted_r2(squares: pd.DataFrame, resolution: int) -> pd.DataFrame:
    """Pool the regions' sums of squares. Each region keeps its own mean, so that their differences explain nothing."""
    pooled = squares.assign(regions=1).groupby("diagonal").sum()
    unexplained = (pooled.residual / (pooled.cells - pooled.groups)) / (pooled.total / (pooled.cells - pooled.regions))
    table = pooled[["cells", "groups"]].assign(adjusted_r2=1 - unexplained).reset_index(drop=True)
    table.insert(0, "distance", pooled.index.to_numpy() * resolution)
    return table


def _region_squares(region: Region, contact_map: ContactMap, spans: np.ndarray) -> Tables:
    """The sums of squares of a region's balanced contacts. Ends off the grid go to the nearest edge."""
    resolution = contact_map.resolution
    width = max(REACH // resolution, MIN_DIAGONALS) + 1
    band = contact_map.band(region, max(width, MIN_WIDTH))
    starts, ends = np.rint((spans - region.start) / resolution).astype(np.int64).clip(0, band.n_bins).T
    contacts = balanced(fit_background(band))[:, :width]
    parts = [sums_of_squares(contacts, starts, ends, shift).assign(shift=shift) for shift in (0, *SHIFTS)]
    return {"squares": pd.concat(parts, ignore_index=True)}


def fit_table(contact_map: ContactMap, regions: Sequence[Region], calls: CallSet, runner: Runner) -> pd.DataFrame:
    spans, none = domain_spans(calls), np.zeros((0, 2))
    tasks = {str(each): (each, contact_map.on(each.chrom), spans.get(each.chrom, none)) for each in regions}
    squares = runner.join(_region_squares, tasks, "Fitting").tables["squares"]
    if squares.empty:
        raise InputError(f"{contact_map} has no contacts where the domains are; give their map with --map.")
    table, *moved = (adjusted_r2(rows, contact_map.resolution) for _, rows in squares.groupby("shift"))
    shifted = np.mean([each["adjusted_r2"] for each in moved], axis=0)
    return table.assign(shifted_r2=shifted, fit_lift=table["adjusted_r2"] - shifted)


CONTROL_SHIFTS = [sign * bins for sign in (-1, 1) for bins in range(5, 21)]
"""In bins. Calls moved this far keep their neighbourhood, so calling only where peaks are dense gains no lift."""


def peak_support(calls: CallSet, peaks: Intervals) -> dict[str, float]:
    """The boundaries with a peak within half a bin, and the same share for the boundaries moved aside."""
    calls = where_annotated(calls, [peaks])
    shifts, reach = np.array([0, *CONTROL_SHIFTS]) * calls.resolution, calls.resolution // 2
    hits = np.zeros(len(shifts), dtype=np.int64)
    for chrom, positions in calls.boundaries_on.items():
        centres = positions[:, None] + shifts
        hits += (peaks.within(chrom, centres - reach, centres + reach) > 0).sum(axis=0)
    shares = hits / (len(calls.boundaries) or np.nan)
    precision, chance = shares[0], shares[1:].mean()
    return {
        "boundaries": len(calls.boundaries),
        "matched": hits[0],
        "precision": precision,
        "chance": chance,
        "lift": precision - chance,
    }
