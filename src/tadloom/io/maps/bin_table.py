"""Tables that place each bin of a matrix: HiC-Pro's BED, or a dense matrix's labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.maps.grid import grid_of_intervals, unequal_bins_error, uneven_bins
from tadloom.io.tables import TableSource, describe


class BinTable(NamedTuple):
    resolution: int
    chromsizes: dict[str, int]
    chrom: np.ndarray
    """Per bin, an index into `chromsizes`."""
    number: np.ndarray
    """Per bin, its number on its chromosome."""
    ids: pd.Index


def bins_of_intervals(intervals: pd.DataFrame, locate: Callable[[int], str]) -> BinTable:
    """Place bins given as `chrom`, `start` and `end`, which must lie on one grid. They are numbered from 0."""
    codes, names = pd.factorize(intervals["chrom"])
    starts, ends = intervals["start"].to_numpy(), intervals["end"].to_numpy()
    grid, last_ends = grid_of_intervals(starts, ends), pd.Series(ends).groupby(codes).max().to_numpy()
    if (uneven := uneven_bins(grid, starts, ends, ends == last_ends[codes])).any():
        raise unequal_bins_error(locate(int(uneven.argmax())))
    numbers = starts // grid.size
    if (again := pd.MultiIndex.from_arrays([codes, numbers]).duplicated()).any():
        raise InputError(f"{locate(int(again.argmax()))}: this bin was given before; each bin needs its own position.")
    whole_bins = (pd.Series(numbers).groupby(codes).max().to_numpy() + 1) * grid.size
    sizes = np.where(last_ends >= whole_bins - 1, whole_bins, np.maximum(last_ends, whole_bins - grid.size + 1))
    return BinTable(grid.size, dict(zip(names, sizes.tolist(), strict=True)), codes, numbers, pd.RangeIndex(len(codes)))


def read_bin_table(source: TableSource) -> BinTable:
    """Read a BED of bins whose fourth column is the id. Without one, ids count from 0, as `cooler dump` writes them."""
    intervals = read_intervals(source)
    if intervals.empty:
        raise InputError(f"{describe(source)} lists no bins; give HiC-Pro's *_abs.bed file as --bins.")
    table = bins_of_intervals(intervals, lambda row: f"{describe(source)}, bin {row + 1}")
    if len(intervals.columns) == 3:
        return table
    ids = pd.Index(pd.to_numeric(intervals.iloc[:, 3], errors="coerce"))
    if not ids.is_unique or (ids % 1 != 0).any():
        raise InputError(f"{describe(source)} needs a different whole number for each bin in its fourth column.")
    return table._replace(ids=ids)
