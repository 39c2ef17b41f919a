"""Arithmetic on intervals, 0-based and half-open.

A table has `chrom`, and `position` if its rows are points, or else `start` and `end`. Arrays are of one chromosome.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tadloom.genome import Region, chrom_key

EDGE = ["chrom", "position"]
SPAN = ["chrom", "start", "end"]
PAIR = ["chrom1", "start1", "end1", "chrom2", "start2", "end2"]
Spans = dict[str, np.ndarray]
"""Per chromosome that has any, distinct items as sorted rows: a position, or a start and an end."""


def by_chrom(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table's rows for each chromosome, in the order in which the chromosomes first appear."""
    return {str(chrom): rows for chrom, rows in table.groupby("chrom", sort=False, observed=True)}


def arrays_by_chrom(table: pd.DataFrame, *columns: str) -> dict[str, np.ndarray]:
    """As `by_chrom`, but quicker: for each chromosome an array of columns x rows."""
    codes, chroms = pd.factorize(table["chrom"])
    values = table[list(columns)].to_numpy().T[:, np.argsort(codes, kind="stable")]
    return dict(zip(chroms, np.split(values, np.cumsum(np.bincount(codes))[:-1], axis=1), strict=False))


def in_genome_order(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Sort by `columns` within chromosomes, which keep the order in which they first appear."""
    keys = [table[column].to_numpy() for column in reversed(columns)]
    return table.iloc[np.lexsort([*keys, pd.factorize(table["chrom"])[0]])].reset_index(drop=True)


def distinct_spans(table: pd.DataFrame, *columns: str) -> Spans:
    return {
        chrom: np.unique(rows.T.astype(np.int64), axis=0) for chrom, rows in arrays_by_chrom(table, *columns).items()
    }


def touching(table: pd.DataFrame, region: Region, margin: int = 0) -> pd.DataFrame:
    """The rows that reach into a region, or come within `margin` of it. A point on either end counts."""
    rows = table[table["chrom"] == region.chrom]
    if "position" in rows:
        return rows[rows["position"].between(region.start - margin, region.end + margin)]
    return rows[(rows["end"] > region.start - margin) & (rows["start"] < region.end + margin)]


def by_region(table: pd.DataFrame, regions: Sequence[Region]) -> list[np.ndarray]:
    """For each region, the numbers of the rows that are `touching` it. The table is gone through once."""
    is_point = "position" in table
    starts, ends = (table["position" if is_point else side].to_numpy() for side in ("start", "end"))
    rows_on, found = table.groupby("chrom", observed=True).indices, []
    for chrom, start, end in regions:
        rows = rows_on.get(chrom, np.zeros(0, dtype=int))
        found.append(rows[(ends[rows] > start - is_point) & (starts[rows] < end + is_point)])
    return found


def in_regions(table: pd.DataFrame, regions: Sequence[Region], *, wholly: bool) -> pd.DataFrame:
    """The rows that lie wholly in one of the regions, or else those that are `touching` any."""
    is_point = "position" in table
    starts, ends = (table["position" if is_point else side].to_numpy() for side in ("start", "end"))
    rows_on, keep = table.groupby("chrom", observed=True).indices, np.zeros(len(table), dtype=bool)
    for chrom, start, end in regions:
        if (rows := rows_on.get(chrom)) is None:
            continue
        if wholly or is_point:
            keep[rows] |= (starts[rows] >= start) & (ends[rows] <= end)
        else:
            keep[rows] |= (ends[rows] > start) & (starts[rows] < end)
    return table[keep]


def inside(table: pd.DataFrame, regions: Sequence[Region]) -> pd.DataFrame:
    """The points, intervals or pairs of anchors that lie wholly in one of the regions; all rows of any other table."""
    if "chrom1" in table:
        spans = table[["chrom1", "start1", "end2"]].set_axis(SPAN, axis=1)
        return table.loc[in_regions(spans, regions, wholly=True).index]
    return in_regions(table, regions, wholly=True) if "chrom" in table else table


def clipped(table: pd.DataFrame, regions: Sequence[Region]) -> pd.DataFrame:
    """The parts of the intervals that lie in the regions, in the table's order."""
    rows = by_region(table, regions)
    starts, ends = np.repeat([region[1:] for region in regions], list(map(len, rows)), axis=0).T
    parts = table.iloc[order := np.concatenate(rows)]
    parts = parts.assign(start=np.maximum(parts["start"], starts), end=np.minimum(parts["end"], ends))
    return parts.iloc[np.argsort(order, kind="stable")]


def intersection(first: Sequence[Region], second: Sequence[Region]) -> list[Region]:
    """The stretches that lie in both lists of regions, spelled as in the first."""
    others: dict[str, list[Region]] = {}
    for other in second:
        others.setdefault(chrom_key(other.chrom), []).append(other)
    return [
        Region(one.chrom, start, end)
        for one in first
        for other in others.get(chrom_key(one.chrom), [])
        if (start := max(one.start, other.start)) < (end := min(one.end, other.end))
    ]


def containments(inner: pd.DataFrame, outer: pd.DataFrame) -> np.ndarray:
    """A row for each interval of `inner` with each of `outer` that holds it wholly: their labels in the tables."""
    found, inner_on = [np.empty((0, 2), dtype=np.int64)], by_chrom(inner.sort_values("start", kind="stable"))
    for chrom, rows in by_chrom(outer).items():
        if (here := inner_on.get(chrom)) is None:
            continue
        labels, ends = here.index.to_numpy(), here["end"].to_numpy()
        firsts, lasts = (np.searchsorted(here["start"], rows[side]) for side in ("start", "end"))
        for label, end, first, last in zip(rows.index, rows["end"], firsts, lasts, strict=True):
            inside = labels[first:last][ends[first:last] <= end]
            found.append(np.column_stack([inside, np.full(len(inside), label)]))
    return np.concatenate(found)


def count_points(points: np.ndarray, starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
    """How many of the sorted points lie in each window."""
    return np.searchsorted(points, ends) - np.searchsorted(points, starts)


def count_overlaps(sides: tuple[np.ndarray, np.ndarray], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many intervals overlap each window. `sides` are their starts and their ends, each sorted on its own."""
    return np.searchsorted(sides[0], ends) - np.searchsorted(sides[1], starts, side="right")


def covered_bases(sides: tuple[np.ndarray, np.ndarray], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many bases of each window lie in any interval. `sides` are as for `count_overlaps`."""
    merged = joined(sides)
    covered = np.repeat(np.append(0, np.cumsum(np.diff(merged))), 2)[1:-1]
    return np.rint(np.interp(ends, merged.ravel(), covered) - np.interp(starts, merged.ravel(), covered))


def expand_ranges(firsts: np.ndarray, lasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every member of every half-open range of whole numbers: the range's number, and the member."""
    sizes = (lasts - firsts).clip(0)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (firsts - np.cumsum(sizes) + sizes)[owners]


def overlapping(
    starts: np.ndarray, ends: np.ndarray, other_starts: np.ndarray, other_ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of each interval and each other one that it overlaps, in order. `other_starts` are sorted.

    An empty interval of the first kind overlaps those that hold the bases on both sides of it.
    """
    own, starting_within = expand_ranges(np.searchsorted(other_starts, starts), np.searchsorted(other_starts, ends))
    order = np.argsort(starts)
    firsts, lasts = np.searchsorted(starts[order], other_starts, "right"), np.searchsorted(starts[order], other_ends)
    starting_before, reached = expand_ranges(firsts, lasts)
    pairs = np.concatenate([own, order[reached]]) * len(other_starts)
    pairs += np.concatenate([starting_within, starting_before])
    pairs.sort()
    return np.divmod(pairs, max(len(other_starts), 1))


def joined(sides: tuple[np.ndarray, np.ndarray], gap: float = 0) -> np.ndarray:
    """Rows of start and end: the intervals, with those at most `gap` apart as one. `sides` are as above."""
    apart = sides[0][1:] > sides[1][:-1] + gap
    return np.column_stack([sides[0][np.append(True, apart)], sides[1][np.append(apart, True)]])
