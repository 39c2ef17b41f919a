"""Reading the maps of one region once each, and choosing the edges to measure without regard to the conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tadloom.band import Band
from tadloom.calling.calls import Caller, Calls
from tadloom.comparing.library import Library
from tadloom.comparing.strength import MIN_FLANK, PRESENT, Measured, strengths
from tadloom.genome import Region
from tadloom.io.contact_map import ContactMap
from tadloom.signal.background import segments

SEARCH_ROUNDS = 3
POOLED_STRENGTH, POOLED_ERRORS = 0.2, 3.5
SINGLE_ERRORS = 4.0


@dataclass(frozen=True, eq=False)
class Survey:
    pooled: Band
    """The sum of all maps. Under no change it tells nothing about their differences, so selecting on it is safe."""
    libraries: list[Library]
    """One for each map, on the bins that all can measure."""
    measurable: np.ndarray
    calls: dict[str, Calls]
    """The own calls of each group of maps."""
    normalised: list[str]
    """The names of the maps that do not hold raw counts."""
    window: int

    @classmethod
    def of(
        cls, region: Region, maps: Sequence[ContactMap], groups: Sequence[str], caller: Caller, window: int
    ) -> "Survey":
        """Hold three wide bands at a time, however many maps there are."""
        width = caller.band_width(maps[0].resolution)
        libraries, calls, normalised = {}, {}, []
        pooled = None
        for group in dict.fromkeys(groups):
            together = None
            for index in np.flatnonzero(np.array(groups) == group).tolist():
                band = maps[index].band(region, width)
                libraries[index] = Library.of(band, window)
                if not band.is_raw:
                    normalised.append(maps[index].name)
                    band = replace(band, counts=band.counts / np.float32(libraries[index].unit))
                together = _add(together, band)
            assert together is not None
            calls[group], pooled = caller(together), _add(pooled, together)
        assert pooled is not None
        common = np.all([library.background.measurable for library in libraries.values()], axis=0)
        ordered = [libraries[index].restricted(common) for index in sorted(libraries)]
        return cls(pooled, ordered, common, calls, normalised, window)

    @cached_property
    def stretches(self) -> np.ndarray:
        """Start and end, as rows, of the parts between gaps."""
        return np.array(segments(self.measurable, self.pooled.resolution), dtype=np.int64).reshape(-1, 2)

    def inside(self, edges: np.ndarray) -> np.ndarray:
        """Which edges have a flank on either side: those not in a gap, beside one, or at an end."""
        within = np.zeros(self.pooled.n_bins + 1, dtype=bool)
        for start, end in self.stretches:
            within[start + MIN_FLANK : max(end - MIN_FLANK + 1, 0)] = True
        return within[edges]

    def measure(self, edges: np.ndarray) -> Measured:
        """Edges x maps: the strengths of sorted edges that limit each other's flanks."""
        inside = self.inside(edges)
        walls = np.union1d(edges[inside], self.stretches)
        value, variance = np.full((2, len(edges), len(self.libraries)), np.nan)
        for index, library in enumerate(self.libraries):
            value[inside, index], variance[inside, index] = strengths(library, edges[inside], walls, self.window)
        return Measured(value, variance)

    def candidates(self, pooled_calls: Calls) -> np.ndarray:
        """The boundaries of the pooled map, and those that pooling dilutes.

        A boundary of one condition is half as strong in the pool, so edges that insulate there are added. One of a
        shallow or lone map can drown in the pool altogether, so last come edges that are beyond doubt in a single
        map. That bar is far higher than the pool's: noise alone does not clear it, and so is not selected and tested.
        """
        called = np.union1d(pooled_calls.starts, pooled_calls.ends).astype(np.int64)
        pool = Library.of(self.pooled, self.window)
        edges = self._extend(called[self.inside(called)], [pool.restricted(self.measurable)], pooled=True)
        return self._extend(edges, self.libraries, pooled=False)

    def _extend(self, edges: np.ndarray, libraries: list[Library], *, pooled: bool) -> np.ndarray:
        """Add the clearest further boundary between each two neighbours, and look again where one was added."""
        free = np.flatnonzero(self.inside(np.arange(self.pooled.n_bins + 1)))
        for _ in range(SEARCH_ROUNDS):
            walls = np.union1d(edges, self.stretches)
            cell = np.searchsorted(walls, free)
            roomy = (free - walls[cell - 1] >= MIN_FLANK) & (walls[cell] - free >= MIN_FLANK)
            free, cell = free[roomy], cell[roomy]
            clarity = np.max([_clarity(strengths(each, free, walls, self.window), pooled) for each in libraries], 0)
            order = np.lexsort((-clarity, cell))
            best = order[np.unique(cell[order], return_index=True)[1]]
            best = best[clarity[best] > 0]
            edges, free = np.union1d(edges, free[best]), free[np.isin(cell, cell[best])]
        return edges


def _clarity(strength: Measured, pooled: bool) -> np.ndarray:
    """Strength in standard errors where it clears the bar, and 0 elsewhere."""
    error = np.sqrt(strength.variance)
    if pooled:
        clears = strength.value > np.maximum(POOLED_STRENGTH, POOLED_ERRORS * error)
    else:
        clears = strength.value > PRESENT + SINGLE_ERRORS * error
    return np.where(clears, strength.value / error, 0)


def _add(total: Band | None, band: Band) -> Band:
    if total is None:
        return band
    masks = [each.missing for each in (total, band) if each.missing is not None]
    missing = np.logical_or.reduce(masks) if masks else None
    counts = total.counts + band.counts
    return replace(total, counts=counts if missing is None else counts * ~missing, missing=missing)


def snap(edges: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The target at each edge, or else one bin from it; -1 where there is none."""
    return np.select([np.isin(edges + step, targets) for step in (0, -1, 1)], [edges, edges - 1, edges + 1], -1)
