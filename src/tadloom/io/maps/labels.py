"""What the labels of a dense matrix say about its bins."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.limits import MAX_BINS, MAX_POSITION
from tadloom.io.maps.bin_table import BinTable, read_bin_table
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.grid import BinGrid, grid_of_positions
from tadloom.io.numbers import chrom_name, is_value, plain_number
from tadloom.io.tables import refuse_at

_INTERVAL = re.compile(
    r"(?:[^|]*\|(?P<assembly>[^|]*)\|)?(?P<chrom>.+?)[:_.-](?P<start>\d[\d,]*)[:_.-](?P<end>\d[\d,]*)"
)
_START = re.compile(r"(?P<chrom>.+)[:_.-](?P<start>\d[\d,]*)")
_ENOUGH_TO_TELL = 5
"""So many numbers in a row that only rise are positions, not counts."""


def position_in(label: str) -> float | None:
    """R writes the columns 50000 and 1e+05 as X50000 and X1e.05."""
    text = label.removeprefix("X").replace("e.", "e+")
    return plain_number(text) if text[:1].isdigit() else None


def names_a_place(label: str) -> bool:
    """Whether a label holds coordinates, as opposed to a row's number or name."""
    match = _INTERVAL.fullmatch(label) or _START.fullmatch(label)
    return position_in(label) is not None or match is not None


def count_labels(rows: Sequence[Sequence[str]], *, corner: bool) -> int:
    """How many fields at the start of each row are labels. `corner` says that the header begins with an empty one."""
    for skipped in (0, 1):
        if mostly([_is_interval(row[skipped:], following[skipped:]) for row, following in pairwise(rows)]):
            return skipped + 3
    if words := next((n for n in (2, 1) if mostly([len(row) > n and not is_value(row[n - 1]) for row in rows])), 0):
        return words
    return int(corner or rises([row[0] for row in rows if row]))


def label_of(fields: Sequence[str]) -> str:
    """One label from a row's label fields, of which the last three may be chromosome, start and end."""
    if len(fields) >= 3 and fields[-3] and None not in (span := [position_in(text) for text in fields[-2:]]):
        return f"{chrom_name(fields[-3])}:{span[0]:.15g}-{span[1]:.15g}"
    return fields[-1] if fields else ""


def choose_labels(of_rows: Sequence[str], header: Sequence[str], owner: object) -> Sequence[str]:
    """The labels that tell more, those of the rows or of the columns. If both are positions, they must agree."""
    of_columns = list(header[-len(of_rows) :])
    if len(of_columns) < len(of_rows) or not _tell_positions(of_columns):
        return of_rows
    if not _tell_positions(of_rows):
        return of_columns
    for row, column in zip(of_rows, of_columns, strict=True):
        if (
            written_alike(row, column)
            and row != column
            and (position_in(row) is None or position_in(row) != position_in(column))
        ):
            raise InputError(
                f"{owner} has the row {row} where it has the column {column}; "
                "give a matrix with the same bins, in the same order, on both axes."
            )
    return of_rows


def written_alike(one: str, other: str) -> bool:
    return re.sub(r"[\d.,]+", "", one) == re.sub(r"[\d.,]+", "", other)


def _tell_positions(labels: Sequence[str]) -> bool:
    ends = [position_in(label) for label in (labels[0], labels[-1])]
    only_counted = ends[0] is not None and ends[1] is not None and ends[1] < len(labels) + 5
    return names_a_place(labels[-1]) and not only_counted


def mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def rises(texts: Sequence[str], at_least: int = _ENOUGH_TO_TELL) -> bool:
    """Whether these are whole numbers that rise, nearly all by the same step or by thousands of base pairs."""
    positions = np.array([position for text in texts[:50] if (position := position_in(text)) is not None])
    if len(positions) < max(at_least, 0.75 * len(texts[:50])) or not all(map(float.is_integer, positions)):
        return False
    steps = np.diff(positions)
    return bool((steps > 0).all() and 2 * (steps % np.median(steps) == 0).sum() > len(steps))


def _is_interval(row: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a row starts with a chromosome, a start and an end, and the next row with the bin after it."""
    if len(spans := [at for text in (*row[1:3], *following[1:3]) if (at := position_in(text)) is not None]) < 4:
        return False
    start, end, next_start, next_end = spans
    adjoins = row[0] == following[0] and start < end < next_end and 0 <= next_start - end <= 1
    return adjoins and (end - start >= 99 or not is_value(row[0]))


def place_bins(labels: Sequence[str], given: MapInput, where: Callable[[int], str]) -> BinTable:
    """Read `bin|hg19|chr1:1-50001`, `chr1:0-50000`, `chr1-50000` or `50000`. Other labels only count the bins."""
    positions = [position_in(label) for label in labels]
    if None not in positions:
        return by_position(None, _checked(positions, where), given, where)
    for pattern in (_INTERVAL, _START):
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        if len(matches) < len(labels):
            continue
        chroms = np.array([match["chrom"] for match in matches], dtype=object)
        starts = _checked([float(match["start"].replace(",", "")) for match in matches], where)
        if pattern is _START:
            return by_position(chroms, starts, given, where)
        ends = _checked([float(match["end"].replace(",", "")) for match in matches], where)
        bins = BinTable.of(chroms, starts, ends, given, where)
        return replace(bins, assembly=matches[0]["assembly"], sizes_known=False)
    if mostly(placed := [names_a_place(label) for label in labels]):
        odd = placed.index(False) if False in placed else 0
        raise InputError(f"{where(odd)}: the label {labels[odd]!r} is not written like the others; correct it.")
    return by_position(None, np.arange(len(labels)), given, where)


def states_assembly(label: str) -> bool:
    """Whether a label is written as cworld does."""
    return bool((match := _INTERVAL.fullmatch(label)) and match["assembly"])


def _checked(positions: Sequence[float | None], where: Callable[[int], str]) -> np.ndarray:
    values = np.array(positions, dtype=np.float64)
    bad = (values > MAX_POSITION) | (values != np.floor(values))
    refuse_at(where, bad, lambda at: f"{values[at]:.15g} is not a position from 0 to {MAX_POSITION:,}; correct it.")
    return values.astype(np.int64)


def by_position(
    chroms: np.ndarray | None, starts: np.ndarray, given: MapInput, where: Callable[[int], str]
) -> BinTable:
    """Place bins by their starts or their numbers. The options say what the labels leave open."""
    grid, locus, size = grid_of_positions(starts), given.locus, given.resolution
    counted = grid is None or grid.size == 1
    if counted and chroms is not None and len(set(chroms)) == 1 and not chroms[0].lower().startswith("chr"):
        chroms = None  # Names such as bin_1.
    has_table = counted and chroms is None and given.options.get("bins") is not None
    if has_table and len((bins := read_bin_table(given)[0]).chrom) == len(starts):
        return bins
    if size is None and locus and locus.end and (span := locus.end - locus.start + locus.start % 10) % len(starts) == 0:
        size = span // len(starts)
    given.need(chrom=chroms is None, resolution=counted and size is None)
    used: dict[str, Any] = {}
    if chroms is None and locus:
        chroms, used["chrom"] = np.full(len(starts), locus.chrom, dtype=object), given.options["chrom"]
    if grid is None or counted:
        first = given.options.get("first_bin")
        used |= {} if first is None else {"first_bin": first}
        grid = BinGrid(size or 1, 0)
        # R numbers rows from 1 and Python from 0. Higher numbers are those of a region's bins.
        starts = (starts - min(int(starts.min() == 1) if first is None else first, starts.min())) * grid.size
    why = f"is off the grid of {format_size(grid.size)}, or beyond its limit of {MAX_BINS:,} bins; correct the label."
    off = grid.misses(starts) | (starts // grid.size >= MAX_BINS)
    refuse_at(where, off, lambda at: f"the position {starts[at]} {why}")
    starts = starts - grid.offset
    bins = BinTable.of(chroms, starts, starts + grid.size, given, where)
    return replace(bins, used=used, sizes_known=bool(counted and starts[0] == 0))
