"""Edges at which one condition's chromosome is broken or rejoined, which is no change of folding.

A boundary lowers the contact across it somewhat, most at the size of domains. A break parts even the nearest bins,
at any distance, and gives them new neighbours.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.comparing.tadloom.region_maps import RegionMaps
from tadloom.signal.background import ratio

NEAREST = range(2, 5)
"""The diagonals on which a break shows first."""
SEVERED, HALVED, LOWERED = 1.8, 0.7, 0.6
"""Falls in contact across an edge, in log2. Every copy is broken if the nearest contacts fall by the first. One of two
is if they fall by the second at every distance, or by the last where the bins on both sides have new neighbours."""
DISTANCES = (5, 15, 40, 100)
"""The limits, in bins, of the ranges in which `HALVED` must hold."""
BLOCK = 3
"""New neighbours are sought for blocks of so many bins."""
JOINED, ENRICHED = 0.25, 2.5
"""A new neighbour adds this share of the contact of adjacent blocks, and has so many times its expected contact."""
ERRORS = 2
"""A fall or an excess must be so many standard errors of counting."""
FLANK = 5
"""The bins beside an edge whose contacts and coverage are read."""


def at_breakpoints(maps: RegionMaps, reference: int, condition: int, edges: np.ndarray) -> np.ndarray:
    """Mark the edges within a bin of a break in either condition."""
    broken = [_Pair(maps, *order).breaks(edges) for order in ((reference, condition), (condition, reference))]
    return np.logical_or(*broken)


class _Pair:
    """One condition's counts, and what the other, intact one leads us to expect of them."""

    def __init__(self, maps: RegionMaps, intact: int, broken: int) -> None:
        self.intact, self.seen = maps.sums[intact].band.counts, maps.sums[broken].band.counts
        self.usable, self.n_bins, self.width = maps.pooled.measurable, *self.seen.shape
        rows = np.flatnonzero(self.usable)[:: self.n_bins // 2000 + 1]
        due, self.decay = (counts[rows].mean(axis=0, dtype=np.float64) for counts in (self.intact, self.seen))
        self.scale = ratio(self.decay, due)
        coverage = [maps.libraries[each].coverage for each in (broken, intact)]
        gain = ratio(*coverage) / np.median(ratio(*coverage)[self.usable])
        flanks = np.median(sliding_window_view(np.pad(np.where(self.usable, gain, 1), FLANK, "edge"), FLANK), 1)
        sides = np.log2(np.clip([flanks[:-FLANK], flanks[FLANK:]], 1e-3, None))
        self.poorer, self.richer = sides.min(axis=0), sides.max(axis=0)
        """Per edge: log2 of the coverage of its poorer and its richer flank, relative to the intact condition."""

    def breaks(self, edges: np.ndarray) -> np.ndarray:
        around = (edges[:, None] + np.arange(-1, 2)).clip(0, self.n_bins)
        fall, error = self._fall(around, NEAREST)
        best = np.arange(len(edges)), (fall - ERRORS * error).argmax(axis=1)
        at, fall, error = around[best], fall[best], error[best]
        broken = fall + self.poorer[at] - ERRORS * error > SEVERED
        for n in np.flatnonzero(~broken & (fall + self.poorer[at] > np.maximum(LOWERED, ERRORS * error))):
            broken[n] = self._is_inverted(at[n])
        suspect = np.flatnonzero(~broken & (fall + self.richer[at] > np.maximum(HALVED, ERRORS * error)))
        ranges = [range(near, min(far, self.width)) for near, far in pairwise(DISTANCES)]
        falls = [[self._fall(at[suspect], each, side)[0] for each in ranges] for side in ("left", "right")]
        broken[suspect] = np.min(falls, axis=1).max(axis=0) + self.richer[at[suspect]] > HALVED
        return broken

    def _fall(self, edges: np.ndarray, diagonals: range, side: str = "left") -> tuple[np.ndarray, np.ndarray]:
        """In log2, with its error: how far one flank's contact across edges is below expectation on some diagonals."""
        pairs = [(step, d) for d in diagonals for step in range(1, min(d, FLANK) + 1)]
        step, d = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        back = step if side == "left" else d + 1 - step
        rows = edges[..., None] - back
        inside = (rows >= 0) & (rows + d < self.n_bins)
        rows = rows * inside
        used = inside & self.usable[rows] & self.usable[(rows + d) * inside]
        seen, intact = self.seen[rows, d] * used, self.intact[rows, d] * used
        due = (intact * self.scale[d]).sum(axis=-1)
        seen, intact = seen.sum(axis=-1) + 0.5, intact.sum(axis=-1) + 0.5
        return np.log2((due + 0.5) / seen), np.sqrt(1 / seen + 1 / intact) / np.log(2)

    def _is_inverted(self, edge: int) -> bool:
        """Whether some other edge has swapped flanks with this one: left touches left, and right touches right.

        A loop between two boundaries joins the right of one to the left of the other instead.
        """
        steps = np.arange(1, 2 * BLOCK)
        adjacent = np.minimum(steps, 2 * BLOCK - steps) @ np.minimum(self.decay[steps], 2.5 * self.decay[2])
        partners = np.arange(max(edge - self.width + BLOCK + 1, 0), min(edge + self.width - BLOCK - 1, self.n_bins))
        joined, excess = [], []
        for first in (edge - BLOCK, edge):
            bins = np.arange(max(first, 0), min(first + BLOCK, self.n_bins))[:, None]
            rows, d = np.minimum(bins, partners), np.abs(bins - partners)
            used = (d > BLOCK) & self.usable[bins] & self.usable[partners]
            seen, due = (
                np.convolve((cells * used).sum(axis=0), np.ones(BLOCK))
                for cells in (self.seen[rows, d], self.intact[rows, d] * self.scale[d])
            )
            beyond_noise = np.sqrt(seen) - np.sqrt(due) > ERRORS * np.sqrt(1 + self.scale[2])
            joined.append(
                beyond_noise & (seen > ENRICHED * due) & (seen - due > JOINED * adjacent * 2 ** self.poorer[edge])
            )
            excess.append(seen - due)
        left, right = slice(None, -BLOCK), slice(BLOCK, None)
        as_loop = 2 * np.maximum(excess[0][right], excess[1][left]) > excess[0][left] + excess[1][right]
        return bool((joined[0][left] & joined[1][right] & ~as_loop).any())
