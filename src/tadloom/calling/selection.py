"""The user's choice among the called domains: by size, or one set that does not overlap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.calling.calls import Calls
from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size

WIDEST = 3000
"""In bins: `max_size` widens the band no further."""


@dataclass(frozen=True)
class DomainChoice:
    """Sizes are in base pairs."""

    min_size: int | None = None
    max_size: int | None = None
    flat: bool = False

    @classmethod
    def of(cls, min_size: int | str | None, max_size: int | str | None, flat: bool) -> "DomainChoice":
        least, most = (None if size is None else parse_size(size) for size in (min_size, max_size))
        if least and most and least > most:
            raise InputError(f"--min-size, {format_size(least)}, exceeds --max-size, {format_size(most)}; swap them.")
        return cls(least, most, flat)

    def describe(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    def band_width(self, resolution: int) -> int:
        """The diagonals that the longest wanted domain needs, with some for its flanks."""
        return min(round(1.1 * (self.max_size or 0) / resolution), WIDEST)

    def __call__(self, band: Band, calls: Calls) -> Calls:
        sizes = band.positions(calls.ends) - band.positions(calls.starts)
        kept = (sizes >= (self.min_size or 0)) & (sizes <= (self.max_size or np.inf))
        if self.flat:
            kept[kept] = best_flat(calls.starts[kept], calls.ends[kept], (sizes * calls.domain_scores)[kept])
        return calls.keeping(kept)


def best_flat(starts: np.ndarray, ends: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Mark the intervals, no two overlapping, whose gains have the highest sum."""
    order = np.flatnonzero(gains > 0)
    order = order[np.argsort(ends[order], kind="stable")]
    earlier = np.searchsorted(ends[order], starts[order], side="right")
    best = np.zeros(len(order) + 1)
    for k, span in enumerate(order):
        best[k + 1] = max(best[k], best[earlier[k]] + gains[span])
    chosen, k = np.zeros(len(gains), dtype=bool), len(order)
    while k:
        chosen[order[k - 1]] = best[k] > best[k - 1]
        k = earlier[k - 1] if best[k] > best[k - 1] else k - 1
    return chosen
