"""Reading the maps of one region once each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.calling.calls import Caller, Calls
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.signal.background import segments
from tadloom.signal.library import Library, without_inflated_bins
from tadloom.signal.strength import MIN_FLANK


@dataclass(frozen=True, eq=False)
class RegionMaps:
    """All maps on one region: their sum, and what is kept of each."""

    pooled: Band
    """The sum of all maps."""
    pool: Library
    libraries: list[Library]
    """One for each map, on the bins that all can measure."""
    measurable: np.ndarray
    calls: dict[str, Calls]
    """The own calls of each group of maps."""
    normalised: list[str]
    """The names of the maps that do not hold raw counts."""
    masked: list[dict[str, Any]]
    window: int
    clean_first_diagonal: bool

    @classmethod
    def of(
        cls, region: Region, maps: Sequence[ContactMap], groups: Sequence[str], caller: Caller, window: int
    ) -> "RegionMaps":
        """Hold three wide bands at a time, however many maps there are."""
        width = caller.band_width(maps[0].resolution)
        libraries, calls, normalised, masked = {}, {}, [], []
        pooled = None
        for group in dict.fromkeys(groups):
            together = None
            for index in np.flatnonzero(np.array(groups) == group).tolist():
                band = maps[index].band(region, width)
                masked += band.masked(maps[index].name)
                band = without_inflated_bins(band)
                libraries[index] = Library.of(band, window)
                if libraries[index].unit != 1:
                    normalised.append(maps[index].name)
                    band = replace(band, counts=band.counts / np.float32(libraries[index].unit))
                together = _add(together, band)
            assert together is not None
            calls[group], pooled = caller(together), _add(pooled, together)
        assert pooled is not None
        common = np.all([library.background.measurable for library in libraries.values()], axis=0)
        clean = all(library.background.has_clean_first_diagonal for library in libraries.values())
        ordered = [libraries[index].restricted(common, clean) for index in sorted(libraries)]
        pool = Library.of(pooled, window).restricted(common, clean)
        return cls(pooled, pool, ordered, common, calls, normalised, masked, window, clean)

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


def _add(total: Band | None, band: Band) -> Band:
    return band if total is None else total + band
