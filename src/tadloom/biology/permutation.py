"""Null distributions from circular shifts and from independent draws, and the tests built on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import fft

MIN_STRETCHES = 3


@dataclass(frozen=True)
class Shifts:
    """Random rotations of things in genome order, such as edges or genes, each chromosome by its own offset.

    A rotation keeps the spacing of what is moved, so the null holds however the boundaries or the annotations cluster.
    One chromosome has too few rotations for a small p-value, so fewer than three are each cut into three stretches.
    """

    bounds: np.ndarray
    """Stretch `i` holds the rows from `bounds[i]` up to `bounds[i + 1]`."""
    offsets: np.ndarray
    """Permutations x stretches."""

    @classmethod
    def draw(cls, chroms: pd.Series | np.ndarray, permutations: int, seed: int) -> "Shifts":
        codes = pd.factorize(chroms)[0]
        bounds = np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [len(codes)]])
        if len(bounds) <= MIN_STRETCHES:
            bounds = np.unique(np.linspace(bounds[:-1], bounds[1:], MIN_STRETCHES + 1).astype(np.int64))
        return cls(bounds, np.random.default_rng(seed).integers(np.diff(bounds), size=(permutations, len(bounds) - 1)))

    def moved(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Where the given rows go, in each permutation."""
        stretch = np.searchsorted(self.bounds, rows, side="right") - 1
        first, length = self.bounds[stretch], np.diff(self.bounds)[stretch]
        for offsets in self.offsets:
            yield first + (rows - first + offsets[stretch]) % length

    def sums(self, values: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        """Sums of whole-numbered `values` (rows x columns) over each moved group: groups x permutations x columns.

        The sums at all offsets are a cross-correlation, so their cost barely depends on the number of permutations.
        """
        sums = np.zeros((len(groups), values.shape[1], len(self.offsets)))
        for (first, last), offsets in zip(pairwise(self.bounds), self.offsets.T, strict=True):
            length = last - first
            padded = fft.next_fast_len(2 * length, real=True)
            spectrum = fft.rfft(np.tile(values[first:last].T.astype(np.float64, order="C"), 2), padded)
            for total, rows in zip(sums, groups, strict=True):
                if len(inside := rows[(rows >= first) & (rows < last)]):
                    mask = fft.rfft(np.bincount(inside - first).astype(np.float64), padded)
                    total += fft.irfft(spectrum * mask.conj(), padded).take(offsets, axis=1)
        return np.rint(sums, out=sums).transpose(0, 2, 1)


def drawn_sums(values: np.ndarray, groups: Sequence[np.ndarray], permutations: int, seed: int) -> np.ndarray:
    """As `Shifts.sums`, but over as many rows as each group has, drawn independently without replacement."""
    sizes = np.array([len(rows) for rows in groups])
    needed = np.minimum(sizes, len(values) - sizes)  # A large group is the complement of a small draw.
    cuts = np.union1d([0], needed)
    rng, sums = np.random.default_rng(seed), np.zeros((len(cuts), permutations, values.shape[1]))
    for permutation in range(permutations):
        drawn = values[rng.choice(len(values), cuts[-1], replace=False)]
        for at, (first, last) in enumerate(pairwise(cuts), 1):
            sums[at, permutation] = sums[at - 1, permutation] + drawn[first:last].sum(axis=0, dtype=np.float64)
    sums = sums[np.searchsorted(cuts, needed)]
    sums[needed < sizes] = values.sum(axis=0, dtype=np.float64) - sums[needed < sizes]
    return sums


def upper_tail(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """(k + 1) / (n + 1), where k of the n permutations, along the first axis, reach the observed value."""
    return ((null >= observed).sum(axis=0) + 1) / (len(null) + 1)


def two_sided(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    return np.minimum(1, 2 * np.minimum(upper_tail(observed, null), upper_tail(-observed, -null)))
