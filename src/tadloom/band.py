"""The band: the one form in which contacts travel through the package."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tadloom.genome import Region


@dataclass(frozen=True, eq=False)
class Band:
    """The contacts near the diagonal of one region.

    `counts[i, d]` is the cell of bins `i` and `i + d`: float32, finite, and 0 past the last bin. `missing`, of the
    same shape, marks cells that the file gave as NaN or Inf; their count is 0. The region starts on the bin grid.
    Edge `b` lies between bins `b - 1` and `b`, so `n` bins have the edges 0 to `n`.
    """

    region: Region
    resolution: int
    counts: np.ndarray
    missing: np.ndarray | None = None

    @property
    def n_bins(self) -> int:
        return self.counts.shape[0]

    @property
    def width(self) -> int:
        return self.counts.shape[1]

    @cached_property
    def measurable(self) -> np.ndarray:
        """Bins that have a contact with another bin."""
        return row_sums(self.counts, first=1) > 0

    @property
    def missing_or_empty(self) -> np.ndarray:
        """`missing` as kernels take it, which are compiled for one type."""
        return np.zeros((0, 0), dtype=bool) if self.missing is None else self.missing

    @cached_property
    def is_raw(self) -> bool:
        """Whether the values are whole numbers, so that counting noise can be told from them."""
        return all((rows == np.rint(rows)).all() for rows in np.array_split(self.counts, self.counts.size // 2**17 + 1))

    def __add__(self, other: "Band") -> "Band":
        """The sum of two maps on one region. A cell that either lacks is missing."""
        masks = [each.missing for each in (self, other) if each.missing is not None]
        counts, missing = self.counts + other.counts, np.logical_or.reduce(masks) if masks else None
        return replace(self, counts=counts if missing is None else counts * ~missing, missing=missing)

    def masked(self, name: str) -> list[dict[str, Any]]:
        """For `run.json`, if the named map has missing cells: their number, and the bins left without contact."""
        if self.missing is None:
            return []
        bins = (row_sums(self.missing) > 0) & ~self.measurable
        return [{"input": name, "region": str(self.region), "bins": int(bins.sum()), "cells": int(self.missing.sum())}]

    def positions(self, edges: np.ndarray) -> np.ndarray:
        """Base-pair positions of edges. The last edge is the region's end, which may lie inside a bin."""
        return np.minimum(self.region.start + np.asarray(edges, dtype=np.int64) * self.resolution, self.region.end)

    def narrowed(self, width: int) -> "Band":
        """The band's first `width` diagonals."""
        if width >= self.width:
            return self
        missing = None if self.missing is None else self.missing[:, :width].copy()
        return replace(self, counts=self.counts[:, :width].copy(), missing=missing)

    def thinned(self, fraction: float, rng: np.random.Generator) -> "Band":
        """The band with each contact kept at the given probability. Needs raw counts."""
        return replace(self, counts=rng.binomial(self.counts.astype(np.int64), fraction).astype(np.float32))

    def mirrored(self) -> "Band":
        """The band of the reversed chromosome: edge `b` becomes edge `n_bins - b`."""
        missing = None if self.missing is None else _mirror(self.missing)
        return replace(self, counts=_mirror(self.counts), missing=missing)


def partners(values: np.ndarray, width: int, fill: float = 0) -> np.ndarray:
    """A band array that has, in each cell, the value of the cell's second bin. It is a view, so it takes no memory."""
    padded = np.concatenate([values, np.full(width, fill, values.dtype)])
    return np.ndarray((len(values), width), padded.dtype, padded, strides=2 * padded.strides)


def _mirror(cells: np.ndarray) -> np.ndarray:
    n, width = cells.shape
    mirrored = np.zeros_like(cells)
    for d in range(min(width, n)):
        mirrored[: n - d, d] = cells[: n - d, d][::-1]
    return mirrored


def row_sums(cells: np.ndarray, first: int = 0) -> np.ndarray:
    """Row sums of the symmetric matrix that a band array stands for, from diagonal `first` outward."""
    n, width = cells.shape
    sums = cells[:, first:].sum(axis=1, dtype=np.float64)
    for d in range(max(first, 1), min(width, n)):
        sums[d:] += cells[: n - d, d]
    return sums


def to_square(cells: np.ndarray, start: int, end: int, fill: float = 0.0) -> np.ndarray:
    """The symmetric matrix of bins `start` to `end - 1`, with `fill` beyond the band."""
    size = end - start
    square = np.full((size, size), fill, dtype=np.float64)
    for d in range(min(cells.shape[1], size)):
        i = np.arange(size - d)
        square[i, i + d] = square[i + d, i] = cells[start : end - d, d]
    return square


def from_square(matrix: np.ndarray, width: int) -> np.ndarray:
    """The band array of a square matrix's upper triangle."""
    n = len(matrix)
    cells = np.zeros((n, width), dtype=np.float32)
    for d in range(min(width, n)):
        cells[: n - d, d] = np.diagonal(matrix, d)
    return cells
