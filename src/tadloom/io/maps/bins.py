"""Where a matrix's bins lie: on a grid, or by HiC-Pro's BED, a cooler's bins or the labels of a dense matrix."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.intervals import read_intervals
from tadloom.io.limits import MAX_BINS, MAX_POSITION, unusable_counts, why_unusable
from tadloom.io.maps.contact_map import ContactMap, Pixels, PixelSource, Rebinned, stored_resolution
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.spool import SpoolWriter
from tadloom.io.tables import describe, numbers_in, refuse_at

log = logging.getLogger(__name__)

Where = Callable[[int], str]
"""Names a matrix's row for a message."""


class BinGrid(NamedTuple):
    size: int
    offset: int
    """Where in its bin a position lies: 0, 1 in a file that counts from 1, or half the size for midpoints."""

    @classmethod
    def of_positions(cls, positions: np.ndarray) -> "BinGrid | None":
        """The grid of most positions, so that a stray one is found off it instead of making it finer.

        A size of 1 means bin numbers. None means too few positions to tell.
        """
        if not len(steps := np.diff(distinct := np.unique(positions))):
            return None
        for size in (_commonest(steps), int(np.gcd.reduce(steps)), int(np.gcd.reduce(distinct))):
            grid = cls(size, _commonest(distinct % size))
            if grid.offset in (0, 1, size // 2) and np.mean(grid.misses(distinct)) <= 0.25:
                break
        return grid

    @classmethod
    def of_intervals(cls, starts: np.ndarray, ends: np.ndarray) -> "BinGrid":
        """The grid of bins written as 0-50000, 1-50000, 1-50001 or 0-49999."""
        length = _commonest(ends - starts)
        size = length + 1 if length % 10 == 9 else max(length, 1)
        return cls(size, int(_commonest(starts % size) == 1))

    def misses(self, positions: np.ndarray) -> np.ndarray:
        return positions % self.size != self.offset

    def uneven(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Which bins are off the grid or reach beyond its step. A shorter one, such as a chromosome's last, fits."""
        return self.misses(starts) | (ends - starts > self.size)


def _commonest(values: np.ndarray) -> int:
    """The most frequent value; of equally frequent ones, the largest."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[::-1][counts[::-1].argmax()])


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
    def of(cls, chroms: Any, starts: np.ndarray, ends: np.ndarray, given: MapInput, where: Where) -> "BinTable":
        """Bins of unequal size, such as restriction fragments, are put on the grid that the user asks for."""
        codes, names = pd.factorize(chroms)
        outside = (starts < 0) | (ends < starts) | (ends > MAX_POSITION)
        refuse_at(where, outside, f"a bin must lie between 0 and {MAX_POSITION:,} bp.")
        again = pd.MultiIndex.from_arrays([codes, starts]).duplicated()
        refuse_at(where, again, "this bin was given before; each bin needs its own position.")
        grid, last_ends = BinGrid.of_intervals(starts, ends), pd.Series(ends).groupby(codes).max().to_numpy()
        if are_uneven := bool((uneven := grid.uneven(starts, ends)).any()):
            size, warnings = size_for_uneven(given, ends - starts, where(int(uneven.argmax())))
            numbers, sizes = (starts + ends) // 2 // size, last_ends
        else:
            size, numbers, warnings = grid.size, starts // grid.size, ()
            whole_bins = (pd.Series(numbers).groupby(codes).max().to_numpy() + 1) * size
            sizes = np.where(last_ends >= whole_bins - 1, whole_bins, np.maximum(last_ends, whole_bins - size + 1))
        refuse_at(where, numbers >= MAX_BINS, f"beyond the limit of {MAX_BINS:,} bins of {format_size(size)}.")
        stored_resolution([size], given.resolution, given)
        return cls(size, dict(zip(map(str, names), sizes.tolist(), strict=True)), codes, numbers, are_uneven, warnings)

    def store(self, pieces: Iterable[Pixels], given: MapInput, where: Where) -> ContactMap:
        """The map of cells whose rows and columns count these bins."""
        spool, chrom, stored = SpoolWriter(given), self.chrom.astype(np.int32), self.number.astype(np.int32)
        if self.uneven:  # Fragments are stored as they are, so that repeats are judged before any cells are summed.
            stored = pd.Series(self.number).groupby(self.chrom).rank("first").to_numpy(np.int32) - 1
        for row, col, value in pieces:
            if (bad := unusable_counts(value)).any():
                raise InputError(f"{where(int(row[bad.argmax()]))}: {why_unusable(value[bad.argmax()])}")
            spool.add(chrom[row], chrom[col], Pixels(stored[row], stored[col], value))
        return self.map_of(spool.finish(list(self.chromsizes), self.resolution), on_grid=not self.uneven)

    def map_of(self, source: PixelSource, *, on_grid: bool) -> ContactMap:
        """A source that is not on the grid numbers each chromosome's bins in the order of their positions."""
        sizes = self.chromsizes
        if not on_grid:
            numbers = np.split(self.number[np.lexsort([self.number, self.chrom])], np.cumsum(np.bincount(self.chrom)))
            source = Rebinned.of(source, dict(zip(sizes, numbers, strict=False)), self.resolution)
        return ContactMap(source, self.resolution, sizes, self.assembly, self.sizes_known, self.used, self.warnings)


def size_for_uneven(given: MapInput, lengths: np.ndarray, where: str) -> tuple[int, tuple[str, ...]]:
    """The size to put bins of unequal size at, which only the user can choose, and any warning about it."""
    usual = format_size(round(np.median(lengths)))
    if (size := given.resolution) is None:
        raise InputError(
            f"{where}: the bins are of unequal size (about {usual}), as restriction fragments are; "
            "give the size to rebin them at with -r/--resolution."
        )
    asked = format_size(size)
    log.info("%s has bins of unequal size; each is counted in the bin of %s that holds its midpoint.", given, asked)
    too_fine = f"The bins of {given} have about {usual}, so many of {asked} stay empty; choose a coarser -r."
    return size, (too_fine,) if np.median(lengths) > size else ()


def read_bin_table(given: MapInput) -> tuple[BinTable, pd.Index | None]:
    """The bins of `--bins`, and their ids if its fourth column has them."""
    source: Any = given.options.get("bins")
    if source is None or (table := read_intervals(source)).empty:
        raise InputError(f"{given} needs its table of bins; give HiC-Pro's *_abs.bed file as --bins.")
    starts, ends = table["start"].to_numpy(), table["end"].to_numpy()
    bins = BinTable.of(table["chrom"], starts, ends, given, lambda row: f"{describe(source)}, bin {row + 1}")
    ids = pd.Index(numbers_in(table.iloc[:, 3])[0]) if table.shape[1] > 3 and table.columns[3] != "weight" else None
    if ids is not None and (not ids.is_unique or (ids % 1 != 0).any()):
        raise InputError(f"{describe(source)} needs a different whole number for each bin in its fourth column.")
    exact = bins.uneven or any(size % bins.resolution for size in bins.chromsizes.values())
    used = {"bins": None if isinstance(source, pd.DataFrame) else str(Path(source).resolve())}
    return replace(bins, sizes_known=exact, used=used), None if ids is None else ids.astype(np.int64)


def check_fit(bins: BinTable, seen: np.ndarray, with_next: np.ndarray, given: MapInput) -> None:
    """Refuse a table of finer bins than the matrix has, given which bins it names and their contacts with the next.

    Such a matrix starts with the table and ends early. So does one of the first chromosomes alone, but that ends where
    a chromosome ends, and its neighbouring bins lose contact at the ends of chromosomes and nowhere else.
    """
    first, last = np.flatnonzero(seen)[[0, -1]]
    if last + 1 >= 0.9 * len(seen) or 2 * first > last:
        return
    same_chrom = bins.chrom == bins.chrom[last]
    ends_inside = same_chrom[last + 1 :].sum() > max(2, 0.03 * same_chrom.sum())
    contacts, is_end = with_next[first:last], np.diff(bins.chrom[first : last + 1]) != 0
    beside = np.minimum(np.roll(contacts, 1), np.roll(contacts, -1))
    # With fewer than 15 contacts between neighbours, none at all can be counting noise.
    is_misplaced = (beside >= 15) & np.where(is_end, contacts > 0.5 * beside, contacts < 0.05 * beside)
    if ends_inside or is_misplaced.any():
        raise InputError(
            f"{given} reaches only bin {last + 1:,} of the {len(seen):,} in {describe(given.options.get('bins'))}, and "
            f"its chromosomes do not end where the table's do, so its bins are probably not of "
            f"{format_size(bins.resolution)}. Give the table made with this matrix or, if the matrix is only a part of "
            "the genome, keep only that part's rows of the table."
        )
