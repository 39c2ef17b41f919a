"""The bin grid that positions or intervals in a file lie on."""

import re
from typing import NamedTuple

import numpy as np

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
