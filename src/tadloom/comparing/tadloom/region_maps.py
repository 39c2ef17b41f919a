"""The maps of one region: each on its own, their sums, and all the sums together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import compress
from operator import add

import numpy as np

from tadloom.band import Band
from tadloom.signal.background import segments
from tadloom.signal.strength import MIN_FLANK, Library


@dataclass(frozen=True, eq=False)
class Summed:
    """The sum of some maps, in reads."""

    band: Band
    measurable: np.ndarray
    """The bins that each of them can measure."""
    clean_first_diagonal: bool
    raw: bool
    """Whether all hold whole numbers, so that their coverage has not been balanced away."""
    library: Library | None = None
    """The band's own, where it is known already."""

    def __add__(self, other: "Summed") -> "Summed":
        clean = self.clean_first_diagonal and other.clean_first_diagonal
        return Summed(self.band + other.band, self.measurable & other.measurable, clean, self.raw and other.raw)


def summed(parts: Iterable[Summed]) -> Summed:
    return reduce(add, parts)


@dataclass(frozen=True, eq=False)
class RegionMaps:
    pooled: Summed
    """All maps."""
    sums: list[Summed]
    """Each condition's."""
    window: int

    @classmethod
    def of(cls, groups: Sequence[Summed], members: np.ndarray, window: int) -> "RegionMaps":
        """From the sums of groups that hold each map once. `members` is conditions x groups."""
        return cls(summed(groups), [summed(compress(groups, row)) for row in members], window)

    @property
    def band(self) -> Band:
        return self.pooled.band

    @cached_property
    def pool(self) -> Library:
        return self._library(self.pooled)

    @cached_property
    def libraries(self) -> list[Library]:
        """One for each condition."""
        return [self._library(each) for each in self.sums]

    def _library(self, each: Summed) -> Library:
        library = each.library or Library.of(each.band, self.window)
        return library.restricted(self.pooled.measurable, self.pooled.clean_first_diagonal)

    @cached_property
    def rims(self) -> np.ndarray:
        """Start and end, as rows, of the parts between gaps."""
        return np.array(segments(self.pooled.measurable, self.band.resolution), dtype=np.int64).reshape(-1, 2)

    def inside(self, edges: np.ndarray) -> np.ndarray:
        """Which edges have a flank on either side: those not in a gap, beside one, or at an end."""
        within = np.zeros(self.band.n_bins + 1, dtype=bool)
        for start, end in self.rims:
            within[start + MIN_FLANK : max(end - MIN_FLANK + 1, 0)] = True
        return within[edges]
