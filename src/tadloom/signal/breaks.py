"""Breaks in a chromosome, as from a rearrangement or a misassembly: against another map, or against the background."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tadloom.signal.background import Background, ratio

BREAKPOINT = "breakpoint"
FLANK = 5
"""The bins beside an edge whose contacts and coverage are read."""
FALL_DISTANCES = (2, 5, 15, 40, 100)
"""In bins: the limits of the ranges in which the fall in contact across an edge is read. A break shows in the first."""
SEVERED, HALVED, LOWERED = 1.8, (0.7, 1.3), 0.6
"""Falls in log2. Every copy is broken if the nearest contacts fall by the first. One of two is if they fall within the
second at every distance, or by the last where the bins on both sides have new neighbours."""
BLOCK = 3
"""New neighbours are sought for blocks of so many bins."""
JOINED, ENRICHED = 0.25, 2.5
"""A new neighbour adds this share of the contact of adjacent blocks, and has so many times its expected contact."""
ERRORS = 2
"""A fall or an excess must be so many standard errors of counting."""
SEVERED_ALONE = 3
"""As `SEVERED`, where no other map shows how much of the fall is a boundary's."""


def broken_diagonal(background: Background, unit: float, edges: np.ndarray) -> np.ndarray:
    """Mark the edges within a bin of a place that even the nearest contacts do not cross."""
    band = background.band.narrowed(FALL_DISTANCES[1])
    near = Background(band, background.bias, background.decay[: band.width])
    unbroken = replace(near, band=replace(band, counts=near.expected))
    around = (edges[:, None] + np.arange(-1, 2)).clip(0, band.n_bins)
    found = Break(unbroken, near, (1e-6 * unit, unit), np.zeros((2, band.n_bins + 1)))
    # A break inside a bin leaves that bin in contact with both sides.
    falls = (found.fall(around, range(1 + skipped, 3 + skipped), skipped=skipped) for skipped in (0, 1))
    return np.any([fall - ERRORS * error > SEVERED_ALONE for fall, error in falls], axis=(0, 2))


class Break:
    """One condition's counts, and what the other, intact one leads us to expect of them.

    A boundary lowers the contact across it somewhat, most at the size of domains. A break parts even the nearest
    bins, and gives them new neighbours.
    """

    def __init__(self, intact: Background, broken: Background, units: tuple[float, float], flanks: np.ndarray) -> None:
        """`units` are the values of one read in the two."""
        self.intact, self.seen, self.units = intact.band.counts, broken.band.counts, units
        self.usable, (self.n_bins, self.width) = intact.measurable & broken.measurable, self.seen.shape
        self.decay = broken.decay / units[1]
        self.scale = ratio(self.decay, intact.decay / units[0])
        self.poorer, self.richer = flanks.min(axis=0), flanks.max(axis=0)
        """Per edge: log2 of the coverage of its poorer and its richer flank, relative to the intact condition."""

    def _cells(self, rows: np.ndarray, d: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reads of the broken and of the intact condition."""
        return self.seen[rows, d] * used / self.units[1], self.intact[rows, d] * used / self.units[0]

    def at(self, edges: np.ndarray) -> np.ndarray:
        """Mark the edges within a bin of a break."""
        around = (edges[:, None] + np.arange(-1, 2)).clip(0, self.n_bins)
        nearest, *farther = (range(near, min(far, self.width)) for near, far in pairwise(FALL_DISTANCES))
        fall, error = self.fall(around, nearest)
        best = np.arange(len(edges)), (fall - ERRORS * error).argmax(axis=1)
        at, fall, margin = around[best], fall[best], ERRORS * error[best]
        broken = fall + self.poorer[at] - margin > SEVERED
        for n in np.flatnonzero(~broken & (fall + self.poorer[at] > np.maximum(LOWERED, margin))):
            falls = [
                [self.fall(at[n : n + 1], each, left)[0] for each in (nearest, *farther)] for left in (True, False)
            ]
            halved = (np.array(falls) + self.richer[at[n]] > HALVED[0]) & (
                np.array(falls) + self.poorer[at[n]] < HALVED[1]
            )
            broken[n] = halved.all(axis=1).any() or self._is_inverted(at[n])
        return broken

    def fall(
        self, edges: np.ndarray, diagonals: range, left: bool = True, skipped: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """In log2, with its error: how far one flank's contact across edges is below expectation on some diagonals.

        So many bins after the edge are `skipped`.
        """
        step, d = np.array([(step, d) for d in diagonals for step in range(1, min(d - skipped, FLANK) + 1)]).T
        rows = edges[..., None] - (step if left else d + 1 - step)
        inside = (rows >= 0) & (rows + d < self.n_bins)
        rows = rows * inside
        seen, intact = self._cells(rows, d, inside & self.usable[rows] & self.usable[(rows + d) * inside])
        expected, seen, intact = intact @ self.scale[d] + 0.5, seen.sum(axis=-1) + 0.5, intact.sum(axis=-1) + 0.5
        return np.log2(expected / seen), np.sqrt(1 / seen + 1 / intact) / np.log(2)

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
            seen, intact = self._cells(rows, d, (d > BLOCK) & self.usable[bins] & self.usable[partners])
            seen, expected = (
                np.convolve(cells.sum(axis=0), np.ones(BLOCK)) for cells in (seen, intact * self.scale[d])
            )
            beyond_noise = np.sqrt(seen) - np.sqrt(expected) > ERRORS * np.sqrt(1 + self.scale[2])
            enough = seen - expected > JOINED * adjacent * 2 ** self.poorer[edge]
            joined.append(beyond_noise & enough & (seen > ENRICHED * expected))
            excess.append(seen - expected)
        left, right = slice(None, -BLOCK), slice(BLOCK, None)
        as_loop = 2 * np.maximum(excess[0][right], excess[1][left]) > excess[0][left] + excess[1][right]
        return bool((joined[0][left] & joined[1][right] & ~as_loop).any())
