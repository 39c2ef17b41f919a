"""Where a matrix's bins lie: on a grid, or by HiC-Pro's BED, a cooler's bins or the labels of a dense matrix."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.intervals import read_intervals
from tadloom.io.limits import MAX_BINS, MAX_POSITION, unusable_counts, why_unusable
from tadloom.io.maps.contact_map import NEAR, ContactMap, Pixels, PixelSource, Rebinned, stored_resolution
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.spool import SpoolWriter
from tadloom.io.tables import describe, numbers_in, refuse_at

log = logging.getLogger(__name__)


_MOST = 0.75


class BinGrid(NamedTuple):
    size: int
    offset: int
    """Where in its bin a position lies: 0, 1 in a file that counts from 1, or half the size for midpoints."""

    def misses(self, positions: np.ndarray) -> np.ndarray:
        return positions % self.size != self.offset


def grid_of_positions(positions: np.ndarray) -> BinGrid | None:
    """The grid of most positions, so that a stray one is found off it instead of making it finer.

    A size of 1 means bin numbers. None means too few positions to tell.
    """
    distinct = np.unique(positions)
    if len(distinct) < 2:
        return None
    steps = np.diff(distinct)
    for size in (commonest(steps), int(np.gcd.reduce(steps)), int(np.gcd.reduce(distinct))):
        grid = BinGrid(size, commonest(distinct % size))
        if grid.offset in (0, 1, size // 2) and np.mean(grid.misses(distinct)) <= 1 - _MOST:
            break
    return grid


def grid_of_intervals(starts: np.ndarray, ends: np.ndarray) -> BinGrid:
    """The grid of bins written as 0-50000, 1-50000, 1-50001 or 0-49999."""
    length = commonest(ends - starts)
    size = length + 1 if length % 10 == 9 else max(length, 1)
    return BinGrid(size, int(commonest(starts % size) == 1))


def uneven_bins(grid: BinGrid, starts: np.ndarray, ends: np.ndarray, is_last: np.ndarray) -> np.ndarray:
    """Which bins are off the grid or of another size. A chromosome's last bin may be shorter."""
    lengths = ends - starts
    return grid.misses(starts) | (lengths > grid.size) | (lengths < 0) | ((lengths < grid.size - 1) & ~is_last)


def commonest(values: np.ndarray) -> int:
    """The most frequent value; of equally frequent ones, the largest."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[::-1][counts[::-1].argmax()])


def in_natural_order(chromsizes: dict[str, int]) -> dict[str, int]:
    """chr2 before chr10, for files that state no order."""

    def key(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)

    return {name: chromsizes[name] for name in sorted(chromsizes, key=key)}


@dataclass(frozen=True)
class BinTable:
    resolution: int
    chromsizes: dict[str, int]
    chrom: np.ndarray
    """Per bin, an index into `chromsizes`."""
    number: np.ndarray
    """Per bin, the bin of the grid that holds its midpoint."""
    uneven: bool = False
    warnings: tuple[str, ...] = ()
    sizes_known: bool = True
    assembly: str | None = None
    used: dict[str, Any] = field(default_factory=dict)
    """The read options that it took."""

    @classmethod
    def of(
        cls, chroms: Any, starts: np.ndarray, ends: np.ndarray, given: MapInput, where: Callable[[int], str]
    ) -> "BinTable":
        """Bins of unequal size, such as restriction fragments, are put on the grid that the user asks for."""
        codes, names = pd.factorize(chroms)
        outside = (starts < 0) | (ends < starts) | (ends > MAX_POSITION)
        refuse_at(where, outside, f"a bin must lie between 0 and {MAX_POSITION:,} bp.")
        again = pd.MultiIndex.from_arrays([codes, starts]).duplicated()
        refuse_at(where, again, "this bin was given before; each bin needs its own position.")
        grid, last_ends = grid_of_intervals(starts, ends), pd.Series(ends).groupby(codes).max().to_numpy()
        if (uneven := uneven_bins(grid, starts, ends, ends == last_ends[codes])).any():
            size, warnings = size_for_uneven(given, ends - starts, where(int(uneven.argmax())))
            numbers, sizes = (starts + ends) // 2 // size, last_ends
        else:
            size, numbers, warnings = grid.size, starts // grid.size, ()
            whole_bins = (pd.Series(numbers).groupby(codes).max().to_numpy() + 1) * size
            sizes = np.where(last_ends >= whole_bins - 1, whole_bins, np.maximum(last_ends, whole_bins - size + 1))
        refuse_at(where, numbers >= MAX_BINS, f"beyond the limit of {MAX_BINS:,} bins of {format_size(size)}.")
        stored_resolution([size], given.resolution, given)
        return cls(
            size, dict(zip(map(str, names), sizes.tolist(), strict=True)), codes, numbers, bool(uneven.any()), warnings
        )

    def store(self, pieces: Iterable[Pixels], given: MapInput, where: Callable[[int], str]) -> ContactMap:
        """The map of cells whose rows and columns count these bins. `where` names a row of the matrix."""
        spool = SpoolWriter(given)
        # Fragments are stored as they are, so that triangles and repeats are judged before any are summed.
        stored = (
            pd.Series(self.number).groupby(self.chrom).rank("first").to_numpy(int) - 1 if self.uneven else self.number
        )
        chrom, stored = self.chrom.astype(np.int32), stored.astype(np.int32)
        for row, col, value in pieces:
            if (bad := unusable_counts(value)).any():
                raise InputError(f"{where(int(row[bad.argmax()]))}: {why_unusable(value[bad.argmax()])}")
            spool.add(chrom[row], chrom[col], Pixels(stored[row], stored[col], value))
        source = spool.finish(list(self.chromsizes), self.resolution)
        return self.map_of(self.rebinned(source) if self.uneven else source)

    def needed(self, pieces: Iterable[Pixels]) -> Iterator[Pixels]:
        """Of a dense matrix whose upper triangle is there, the lower is needed only near the diagonal, for symmetry."""
        in_order, upper_seen = len(self.chromsizes) == 1 and bool((np.diff(self.number) > 0).all()), False
        for row, col, value in pieces:
            kept = np.flatnonzero((value != 0) & ((col > row - NEAR) | (value < 0) if upper_seen else True))
            row, col, value = row[kept], col[kept], value[kept]
            upper_seen = in_order and (upper_seen or bool(((col > row) & (value > 0)).any()))
            yield Pixels(row, col, value)

    def rebinned(self, source: PixelSource) -> PixelSource:
        """For a source that numbers each chromosome's bins in the order of their positions."""
        numbers = np.split(self.number[np.lexsort([self.number, self.chrom])], np.cumsum(np.bincount(self.chrom))[:-1])
        return Rebinned.of(source, dict(zip(self.chromsizes, numbers, strict=True)), self.resolution)

    def map_of(self, source: PixelSource) -> ContactMap:
        sizes = self.chromsizes
        return ContactMap(source, self.resolution, sizes, self.assembly, self.sizes_known, self.used, self.warnings)


def size_for_uneven(given: MapInput, lengths: np.ndarray, where: str) -> tuple[int, tuple[str, ...]]:
    """The size to put bins of unequal size at, which only the user can choose, and any warning about it."""
    usual = format_size(round(np.median(lengths)))
    if (size := given.resolution) is None:
        raise InputError(
            f"{where}: the bins are of unequal size (about {usual}), as restriction fragments are; "
            "give the size to rebin them at with -r/--resolution."
        )
    log.info(
        "%s has bins of unequal size; each is counted in the bin of %s that holds its midpoint.",
        given,
        format_size(size),
    )
    too_fine = (
        f"The bins of {given} have about {usual}, so many of {format_size(size)} stay empty; choose a coarser -r."
    )
    return size, (too_fine,) if np.median(lengths) > size else ()


def read_bin_table(given: MapInput) -> tuple[BinTable, pd.Index]:
    """The bins of `--bins` and their ids, from the fourth column or else from 0, as `cooler dump` writes them."""
    source: Any = given.options.get("bins")
    if source is None or (table := read_intervals(source)).empty:
        raise InputError(f"{given} needs its table of bins; give HiC-Pro's *_abs.bed file as --bins.")
    starts, ends = table["start"].to_numpy(), table["end"].to_numpy()
    bins = BinTable.of(table["chrom"], starts, ends, given, lambda row: f"{describe(source)}, bin {row + 1}")
    has_ids = len(table.columns) > 3 and table.columns[3] != "weight"
    ids = pd.Index(numbers_in(table.iloc[:, 3])[0] if has_ids else range(len(table)))
    if not ids.is_unique or (ids % 1 != 0).any():
        raise InputError(f"{describe(source)} needs a different whole number for each bin in its fourth column.")
    exact = bins.uneven or any(size % bins.resolution for size in bins.chromsizes.values())
    used = {"bins": None if isinstance(source, pd.DataFrame) else str(Path(source).resolve())}
    return replace(bins, sizes_known=exact, used=used), ids.astype(np.int64)
