"""Observed and expected sums over any rectangle of a band, each in constant time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tadloom.compiled import kernel
from tadloom.signal.background import Background

BATCH_BINS = 3000


@dataclass(frozen=True, eq=False)
class BlockSums:
    """Sums over the cells above the main diagonal, for a stretch of a band."""

    offset: int
    triangles: np.ndarray
    """`[i, size]` holds the observed and the expected sum within bins `offset + i` to `offset + i + size - 1`."""

    @classmethod
    def of(cls, background: Background, start: int = 0, stop: int | None = None, unit: float = 1.0) -> "BlockSums":
        """Prepare bins `start` to `stop - 1`, with values in multiples of `unit`."""
        n_bins = background.band.n_bins
        start, stop = max(start, 0), n_bins if stop is None else min(stop, n_bins)
        return cls(start, _triangles(*background.cells(start, stop), unit))

    @property
    def width(self) -> int:
        return self.triangles.shape[1] - 1

    def grid(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected sums of the blocks of many grids, each (grids, row blocks, column blocks).

        `rows[g]` and `columns[g]` are the rising edges that cut grid `g`. Cells outside the stretch count as 0, and
        so does a block that reaches beyond the band.
        """
        rows, columns = (np.ascontiguousarray(cuts - self.offset, dtype=np.int64) for cuts in (rows, columns))
        return _grid(self.triangles, rows, columns)


def in_batches(
    background: Background, unit: float, starts: np.ndarray, before: int, after: int
) -> Iterator[tuple[slice, BlockSums]]:
    """Slices of the rising edges `starts`, each with sums that reach `before` and `after` bins around them.

    Memory stays bounded however long the chromosome is.
    """
    first = 0
    while first < len(starts):
        last = int(np.searchsorted(starts, starts[first] + BATCH_BINS))
        yield slice(first, last), BlockSums.of(background, starts[first] - before, starts[last - 1] + after, unit)
        first = last


@kernel
def _triangles(observed: np.ndarray, expected: np.ndarray, unit: float) -> np.ndarray:
    n, width = observed.shape
    triangles = np.zeros((n + 1, width + 1, 2))
    for i in range(n - 1, -1, -1):
        row_observed = row_expected = 0.0
        for d in range(1, width):
            row_observed += observed[i, d] / unit
            row_expected += expected[i, d] / unit
            triangles[i, d + 1, 0] = triangles[i + 1, d, 0] + row_observed
            triangles[i, d + 1, 1] = triangles[i + 1, d, 1] + row_expected
    return triangles


@kernel
def _grid(triangles: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n, width = triangles.shape[0] - 1, triangles.shape[1] - 1
    grids, height, length = rows.shape[0], rows.shape[1] - 1, columns.shape[1] - 1
    observed = np.zeros((grids, height, length), dtype=np.float32)
    expected = np.zeros((grids, height, length), dtype=np.float32)
    for g in range(grids):
        for r in range(height):
            top, bottom = min(max(rows[g, r], 0), n), min(max(rows[g, r + 1], 0), n)
            for c in range(length):
                left, right = min(max(columns[g, c], 0), n), min(max(columns[g, c + 1], 0), n)
                if 1 < right - top <= width:
                    whole, below = triangles[top, right - top], triangles[bottom, max(right - bottom, 0)]
                    before, both = triangles[top, max(left - top, 0)], triangles[bottom, max(left - bottom, 0)]
                    expectation = whole[1] - below[1] - before[1] + both[1]
                    if expectation > 1e-10 * whole[1]:  # Less is what rounding leaves of an empty block.
                        expected[g, r, c] = expectation
                        observed[g, r, c] = max(whole[0] - below[0] - before[0] + both[0], 0.0)
    return observed, expected
