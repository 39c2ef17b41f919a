"""Whether a map has enough reads for its resolution."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tadloom.band import Band
from tadloom.genome import Region, format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.signal.background import FIRST_DIAGONAL, fit_background
from tadloom.signal.noise import count_unit
from tadloom.signal.normalization import band_product

REACH = 24
"""Depth counts a bin's contacts up to this many bins away: those that decide whether it is a boundary."""
ENOUGH = 300
"""The depth from which boundaries agree with those of a far deeper map to an F1 of 0.85 (docs/benchmarks.md)."""
COARSEST = 1_000_000
"""Larger bins hold whole domains."""
COARSE = 500_000
"""Three bins make the smallest domain, and from this size they exceed nearly all TADs."""
FEWEST_BINS = 20
"""Advice on the bin size leaves the longest region at least this many."""
_SAMPLE_BINS, _SAMPLE_WIDTH = 2000, 64
_MARGIN = 1.1
"""For maps whose depth grows a little more slowly than their bins."""


class Depth(NamedTuple):
    contacts: float
    bins: int
    """Those that have any contact."""

    @property
    def per_bin(self) -> float:
        return self.contacts / max(self.bins, 1)


def depth_of(band: Band) -> Depth:
    """For a normalised map, the number of contacts that would give it the noise that it has."""
    contacts = band_product(band.narrowed(REACH + 1).counts, np.ones(band.n_bins), FIRST_DIAGONAL)
    unit = 1.0 if band.is_raw else count_unit(fit_background(band))
    return Depth(float(contacts.sum() / unit), int(np.count_nonzero(contacts)))


def sample_depth(contact_map: ContactMap, regions: Iterable[Region]) -> Depth:
    """The depth of the first few thousand bins with contacts, on the longest regions."""
    total = Depth(0.0, 0)
    for piece in _pieces(regions, _SAMPLE_BINS * contact_map.resolution):
        found = depth_of(contact_map.band(piece, _SAMPLE_WIDTH))
        total = Depth(total.contacts + found.contacts, total.bins + found.bins)
        if total.bins >= _SAMPLE_BINS:
            break
    return total


def _pieces(regions: Iterable[Region], size: int) -> Iterator[Region]:
    for chrom, start, end in sorted(regions, key=lambda region: region.start - region.end):
        yield from (Region(chrom, first, min(first + size, end)) for first in range(start, end, size))


def resolution_needed(per_bin: float, resolution: int, coarsest: int = COARSEST) -> int | None:
    """The least multiple of a map's resolution at which it would be deep enough; None if that is too coarse to use.

    Contact falls about inversely with distance, so depth grows in proportion to the bin size.
    """
    if per_bin >= ENOUGH:
        return resolution
    needed = resolution * int(np.ceil(_MARGIN * ENOUGH / max(per_bin, 1e-3)))
    return needed if needed <= coarsest else None


def shallow_warning(name: str, per_bin: float, resolution: int, regions: Iterable[Region]) -> str:
    longest = max(region.end - region.start for region in regions)
    needed = resolution_needed(per_bin, resolution, min(COARSE - 1, longest // FEWEST_BINS))
    remedy = (
        f"use -r {format_size(needed).replace(' ', '')}"
        if needed
        else "pool samples: bins large enough would hold whole domains"
    )
    return (
        f"{name} is shallow at {format_size(resolution)}: a bin has {per_bin:,.0f} contacts nearby, and calls are "
        f"stable from {ENOUGH}. Expect missed and misplaced boundaries, or {remedy}."
    )
