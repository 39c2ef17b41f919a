"""Reading the maps of one region once each, and choosing the edges to measure without regard to the conditions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tadloom.band import Band
from tadloom.calling.calls import Caller, Calls
from tadloom.comparing.library import Library
from tadloom.comparing.strength import MIN_FLANK, Measured, strengths
from tadloom.genome import Region
from tadloom.io.contact_map import ContactMap
from tadloom.signal.background import segments

SEARCH_ROUNDS = 3
POOLED_STRENGTH, POOLED_ERRORS = 0.2, 2.5
"""In the pool, an edge insulates if its strength exceeds both the first and so many standard errors."""
SINGLE_STRENGTH, SINGLE_ERRORS = 0.3, 4.0
"""In one map, if it exceeds the first by so many standard errors."""
Clarity = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Survey:
    pooled: Band
    """The sum of all maps. Under no change it tells nothing about their differences, so selecting on it is safe."""
    pool: Library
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
                if libraries[index].unit != 1:
                    normalised.append(maps[index].name)
                    band = replace(band, counts=band.counts / np.float32(libraries[index].unit))
                together = _add(together, band)
            assert together is not None
            calls[group], pooled = caller(together), _add(pooled, together)
        assert pooled is not None
        common = np.all([library.background.measurable for library in libraries.values()], axis=0)
        clean = all(library.has_clean_first_diagonal for library in libraries.values())
        ordered = [libraries[index].restricted(common, clean) for index in sorted(libraries)]
        return cls(
            pooled, Library.of(pooled, window).restricted(common, clean), ordered, common, calls, normalised, window
        )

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
        """Edges x maps: the strengths of sorted edges. Those that insulate limit the flanks of the others."""
        inside = self.inside(edges)
        walls = np.union1d(self._insulating(edges[inside]), self.stretches)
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
        called = called[self.inside(called)]
        edges = self._insulating(called)
        for clarity in (self._clarity_in_pool, self._clarity_in_one):
            edges = self._extend(edges, called, clarity)
        return np.union1d(edges, called)

    def _clarity_in_pool(self, edges: np.ndarray, walls: np.ndarray) -> np.ndarray:
        """Strength in standard errors where it clears the bar, and 0 elsewhere."""
        strength, variance = strengths(self.pool, edges, walls, self.window)
        clarity = strength / np.sqrt(variance)
        return np.where((strength > POOLED_STRENGTH) & (clarity > POOLED_ERRORS), clarity, 0)

    def _clarity_in_one(self, edges: np.ndarray, walls: np.ndarray) -> np.ndarray:
        """The same in the clearest single map."""
        best = np.zeros(len(edges))
        for library in self.libraries:
            strength, variance = strengths(library, edges, walls, self.window)
            error = np.sqrt(variance)
            best = np.maximum(best, np.where(strength > SINGLE_STRENGTH + SINGLE_ERRORS * error, strength / error, 0))
        return best

    def _insulating(self, edges: np.ndarray) -> np.ndarray:
        """The edges that clear either bar. The others only shorten flanks, and leave one at a time from a run."""
        while True:
            walls = np.union1d(edges, self.stretches)
            weak = self._clarity_in_pool(edges, walls) == 0
            weak[weak] = self._clarity_in_one(edges[weak], walls) == 0
            if not weak.any():
                return edges
            strength = np.nan_to_num(strengths(self.pool, edges, walls, self.window).value)
            rank = np.pad(np.where(weak, strength, np.inf), 1, constant_values=np.inf)
            edges = edges[~(weak & (rank[1:-1] <= np.minimum(rank[:-2], rank[2:])))]

    def _extend(self, edges: np.ndarray, called: np.ndarray, clarity_of: Clarity) -> np.ndarray:
        """Add the clearest further boundary between each two neighbours, and look again where one was added.

        One that is a bin from a called boundary is taken to be that boundary.
        """
        free = np.flatnonzero(self.inside(np.arange(self.pooled.n_bins + 1)))
        for _ in range(SEARCH_ROUNDS):
            walls = np.union1d(edges, self.stretches)
            cell = np.searchsorted(walls, free)
            roomy = (free - walls[cell - 1] >= MIN_FLANK) & (walls[cell] - free >= MIN_FLANK)
            free, cell = free[roomy], cell[roomy]
            clarity = clarity_of(free, walls)
            order = np.lexsort((-clarity, cell))
            best = order[np.unique(cell[order], return_index=True)[1]]
            best = best[clarity[best] > 0]
            snapped = snap(free[best], called)
            edges, free = np.union1d(edges, np.where(snapped < 0, free[best], snapped)), free[np.isin(cell, cell[best])]
        return edges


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
