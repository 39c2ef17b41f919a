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
        observed, expected = background.cells(start, stop)
        triangles = np.zeros((len(observed) + 1, observed.shape[1] + 1, 2))
        _sum_triangles(observed, expected, 1 / unit, triangles)
        return cls(start, triangles)

    @property
    def width(self) -> int:
        return self.triangles.shape[1] - 1

    def grid(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected sums of the blocks of many grids, each (grids, row blocks, column blocks).

        `rows[g]` and `columns[g]` are the rising edges that cut grid `g`. Cells outside the stretch count as 0, and
        so does a block that reaches beyond the band.
        """
        last = len(self.triangles) - 1
        rows, columns = (np.ascontiguousarray(cuts - self.offset, np.int64).clip(0, last) for cuts in (rows, columns))
        observed, expected = np.zeros((2, len(rows), rows.shape[1] - 1, columns.shape[1] - 1), dtype=np.float32)
        _sum_blocks(self.triangles, rows, columns, np.zeros((rows.shape[1], columns.shape[1], 2)), observed, expected)
        return observed, expected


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
def _sum_triangles(observed: np.ndarray, expected: np.ndarray, scale: float, triangles: np.ndarray) -> None:
    n, width = observed.shape
    for i in range(n - 1, -1, -1):
        row_observed = row_expected = 0.0
        for d in range(1, width):
            row_observed += observed[i, d] * scale
            row_expected += expected[i, d] * scale
            triangles[i, d + 1, 0] = triangles[i + 1, d, 0] + row_observed
            triangles[i, d + 1, 1] = triangles[i + 1, d, 1] + row_expected


@kernel
def _sum_blocks(
    triangles: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    at: np.ndarray,
    observed: np.ndarray,
    expected: np.ndarray,
) -> None:
    """`at` is room for the triangles at the corners of one grid's blocks."""
    width = triangles.shape[1] - 1
    for g in range(len(rows)):
        for r in range(rows.shape[1]):
            for c in range(columns.shape[1]):
                top = rows[g, r]
                size = min(max(columns[g, c] - top, 0), width)
                at[r, c, 0], at[r, c, 1] = triangles[top, size, 0], triangles[top, size, 1]
        for r in range(rows.shape[1] - 1):
            for c in range(columns.shape[1] - 1):
                expectation = at[r, c + 1, 1] - at[r + 1, c + 1, 1] - at[r, c, 1] + at[r + 1, c, 1]
                # Less than this is what rounding leaves of an empty block.
                if expectation > 1e-10 * at[r, c + 1, 1] and 1 < columns[g, c + 1] - rows[g, r] <= width:
                    total = at[r, c + 1, 0] - at[r + 1, c + 1, 0] - at[r, c, 0] + at[r + 1, c, 0]
                    observed[g, r, c], expected[g, r, c] = total * (total > 0), expectation
