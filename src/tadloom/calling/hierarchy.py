"""Levels, parents and overlaps of the domains of one chromosome, given as arrays of starts and ends."""

from typing import NamedTuple

import numpy as np


class Hierarchy(NamedTuple):
    level: np.ndarray
    """1 for a domain that nothing contains, else 1 more than its deepest container."""
    parent: np.ndarray
    """Index of the deepest container, then the smallest, then the leftmost; -1 for none."""
    overlaps: np.ndarray
    """Whether the domain crosses another."""


def hierarchy(starts: np.ndarray, ends: np.ndarray) -> Hierarchy:
    """Arrange distinct domains, in any order."""
    start, end = np.asarray(starts).tolist(), np.asarray(ends).tolist()
    level, parent, overlaps = [1] * len(start), [-1] * len(start), [False] * len(start)
    still_open: list[int] = []
    for i in np.lexsort((-np.asarray(ends), starts)).tolist():
        still_open = [j for j in still_open if end[j] > start[i]]
        for j in still_open:
            if end[j] < end[i]:
                overlaps[i] = overlaps[j] = True
        if containers := [j for j in still_open if end[j] >= end[i]]:
            parent[i] = max(containers, key=lambda j: (level[j], start[j] - end[j]))
            level[i] = level[parent[i]] + 1
        still_open.append(i)
    return Hierarchy(np.array(level, dtype=np.int64), np.array(parent, dtype=np.int64), np.array(overlaps, dtype=bool))


def boundary_levels(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted boundaries, and for each the larger of the numbers of domains that start and that end there."""
    edges = np.union1d(starts, ends).astype(np.int64)
    starting, ending = (np.bincount(np.searchsorted(edges, side), minlength=len(edges)) for side in (starts, ends))
    return edges, np.maximum(starting, ending)


def uncovered(starts: np.ndarray, ends: np.ndarray, n_bins: int) -> np.ndarray:
    """Which bins lie in no domain."""
    steps = np.bincount(starts, minlength=n_bins + 1) - np.bincount(ends, minlength=n_bins + 1)
    return np.cumsum(steps)[:n_bins] == 0
