"""What the labels of a dense matrix say about its bins."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.limits import MAX_BINS, MAX_POSITION
from tadloom.io.maps.bin_table import BinTable, bins_of_intervals
from tadloom.io.maps.grid import Grid, grid_of_positions
from tadloom.io.maps.options import ReadOptions, ask_for, asked_resolution

_INTERVAL = re.compile(
    r"(?:[^|]*\|(?P<assembly>[^|]*)\|)?(?P<chrom>.+?)[:_.-](?P<start>\d[\d,]*)[:_.-](?P<end>\d[\d,]*)"
)
_START = re.compile(r"(?P<chrom>.+)[:_.-](?P<start>\d[\d,]*)")
_POSITION = re.compile(r"X?(\d+(?:\.\d*)?(?:[eE][+.]?\d+)?)")
"""R writes a column called 1e+05 as X1e.05."""


class Placement(NamedTuple):
    bins: BinTable
    used: dict[str, Any]
    """The read options that it took."""
    assembly: str | None = None
    labelled: bool = True


def position_in(label: str) -> float | None:
    match = _POSITION.fullmatch(label)
    return float(re.sub(r"(?<=[eE])\.", "+", match[1])) if match else None


def names_a_place(label: str) -> bool:
    """Whether a label holds coordinates, as opposed to a row's number or name."""
    match = _INTERVAL.fullmatch(label) or _START.fullmatch(label)
    return position_in(label) is not None or match is not None


def place_bins(labels: Sequence[str], options: ReadOptions, owner: object, locate: Callable[[int], str]) -> Placement:
    """Read `bin|hg19|chr1:1-50001`, `chr1:0-50000`, `chr1-50000` or `50000`. Other labels only count the bins."""
    positions = [position_in(label) for label in labels]
    if None not in positions:
        return _by_position(None, _checked(positions, locate), options, owner, locate)
    for pattern in (_INTERVAL, _START):
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        if len(matches) < len(labels):
            continue
        chroms = [match["chrom"] for match in matches]
        starts = _checked([float(match["start"].replace(",", "")) for match in matches], locate)
        if pattern is _START:
            return _by_position(chroms, starts, options, owner, locate)
        ends = _checked([float(match["end"].replace(",", "")) for match in matches], locate)
        bins = bins_of_intervals(pd.DataFrame({"chrom": chroms, "start": starts, "end": ends}), locate)
        return Placement(bins, {}, matches[0]["assembly"])
    if 2 * sum(placed := [names_a_place(label) for label in labels]) > len(labels):
        odd = placed.index(False) if False in placed else 0
        raise InputError(f"{locate(odd)}: the label {labels[odd]!r} is not written like the others; correct it.")
    return _by_position(None, np.arange(len(labels)), options, owner, locate)


def _checked(positions: Sequence[float | None], locate: Callable[[int], str]) -> np.ndarray:
    values = np.array(positions, dtype=np.float64)
    if (bad := (values > MAX_POSITION) | (values != np.floor(values))).any():
        at = int(bad.argmax())
        raise InputError(f"{locate(at)}: {values[at]:.15g} is not a position from 0 to {MAX_POSITION:,}; correct it.")
    return values.astype(np.int64)


def _by_position(
    chroms: Sequence[str] | None, starts: np.ndarray, options: ReadOptions, owner: object, locate: Callable[[int], str]
) -> Placement:
    grid = grid_of_positions(starts)
    counted = grid is None or grid.size == 1
    if counted and chroms and len(set(chroms)) == 1 and not chroms[0].lower().startswith("chr"):
        chroms = None  # Names such as bin_1.
    ask_for(options, owner, chrom=chroms is None, resolution=counted)
    used: dict[str, Any] = {} if chroms else {"chrom": options["chrom"]}
    if grid is None or counted:
        first = options.get("first_bin")
        used |= {} if first is None else {"first_bin": first}
        grid = Grid(asked_resolution(options) or 1, 0)
        # R numbers rows from 1 and Python from 0. Higher numbers are those of a region's bins.
        starts = (starts - min(int(starts.min() == 1) if first is None else first, starts.min())) * grid.size
    if (off := grid.misses(starts) | (starts // grid.size >= MAX_BINS)).any():
        at = int(off.argmax())
        raise InputError(
            f"{locate(at)}: the position {starts[at]} is off the grid of {format_size(grid.size)}, "
            f"or beyond its limit of {MAX_BINS:,} bins; correct the label."
        )
    starts = starts - grid.offset
    intervals = pd.DataFrame({"chrom": chroms or used["chrom"], "start": starts, "end": starts + grid.size})
    return Placement(bins_of_intervals(intervals, locate), used, labelled=not counted)
