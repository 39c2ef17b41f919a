"""How noisy a band is, whether it has enough reads for its resolution, and whether it holds counts at all.

Noise is read from checkerboard contrasts of neighbouring cells, which domains, stripes and bin biases all but leave
at 0.
"""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.band import Band
from tadloom.compiled import kernel
from tadloom.genome import Region, format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.signal.background import FIRST_DIAGONAL, Background, fit_background
from tadloom.signal.normalization import band_product

FAR, NEAR = range(12, 60, 2), range(3, 7)
"""The diagonals on which noise is measured: far from the main one, and near it."""
CELLS, FINEST, BLOCKS = (1, -1), (1, -2, 1), (1,) * 8 + (-1,) * 8
"""The weights of a contrast along one side of its square."""
SMOOTH = 0.55
"""The finest contrast varies as much as that of 2 x 2 cells if cells are independent, and at most 0.44 times as much
after a running mean."""
FEWEST_SQUARES = 400


def count_unit(background: Background) -> float:
    """The value that one independent contact has in the band: dividing by it gives counts with Poisson noise.

    It is 1 for clean raw counts, more where they are overdispersed, and anything for normalised maps. Smoothing hides
    noise from single cells but not from blocks of them.
    """
    band = background.band
    unit = dispersion(background, CELLS, FAR, fewest=1)
    if not unit > 0:  # Too few bins to tell, or a map without noise.
        return 1.0 if band.is_raw else float(background.decay.max() / 1000) or 1.0
    if is_smoothed(background):
        unit = np.fmax(unit, dispersion(background, BLOCKS, range(20, 60, 8)))
    return float(max(unit, 1.0 if band.is_raw else 1e-6 * background.decay.max()))


def is_smoothed(background: Background) -> bool:
    """Whether neighbouring cells share their noise, as after smoothing or imputation."""
    unit = dispersion(background, CELLS, FAR[::3])
    if np.isnan(unit) or (background.band.is_raw and unit > SMOOTH):  # Rounded smooth values vary less than counts.
        return False
    return bool(dispersion(background, FINEST, FAR[::3]) < SMOOTH * unit)


def dispersion(background: Background, side: tuple[int, ...], diagonals: range, fewest: int = FEWEST_SQUARES) -> float:
    """The variance of a contrast over that of Poisson counts of the same values; NaN with too few squares to tell."""
    band, known = background.band, background.dispersions
    if (side, diagonals) not in known:
        used = np.array([d for d in diagonals if d + len(side) <= band.width and background.decay[d] > 0], np.int64)
        known[side, diagonals] = _contrasts(
            band.counts, band.missing_or_empty, background.bias, background.decay, np.array(side, np.float64), used
        )
    variance, mean, squares = known[side, diagonals]
    return variance / mean if squares >= fewest and mean > 0 else np.nan


@kernel
def _contrasts(
    counts: np.ndarray, missing: np.ndarray, bias: np.ndarray, decay: np.ndarray, side: np.ndarray, used: np.ndarray
) -> tuple[float, float, int]:
    """Over the whole squares on the `used` diagonals: the squared contrasts, their Poisson variances, their number."""
    variance, mean, squares = 0.0, 0.0, 0
    for i in range(len(counts)):
        for d in used:
            if i + d + len(side) > len(counts) or bias[i] == 0:
                break
            observed = expected = observed_contrast = expected_contrast = expected_variance = 0.0
            whole = True
            for row in range(len(side)):
                for column in range(len(side)):
                    diagonal, weight = d + column - row, side[row] * side[column]
                    cell = bias[i + row] * bias[i + d + column] * decay[diagonal]
                    whole &= cell > 0 and not (len(missing) and missing[i + row, diagonal])
                    observed, expected = observed + counts[i + row, diagonal], expected + cell
                    observed_contrast += weight * counts[i + row, diagonal]
                    expected_contrast += weight * cell
                    expected_variance += weight**2 * cell
            if whole:
                variance += ((observed_contrast - expected_contrast * observed / expected) / decay[d]) ** 2
                mean += expected_variance * observed / expected / decay[d] ** 2
                squares += 1
    return variance, mean, squares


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
"""Advice on the bin size has this margin, as depth may grow a little more slowly than the bins."""


class Depth(NamedTuple):
    contacts: float
    bins: int
    """The number of bins that have any contact."""

    @property
    def per_bin(self) -> float:
        return self.contacts / max(self.bins, 1)


def depth_of(band: Band, background: Background | None = None) -> Depth:
    """For a normalised map, the number of contacts that would give it the noise that it has."""
    contacts = band_product(band.narrowed(REACH + 1).counts, np.ones(band.n_bins), FIRST_DIAGONAL)
    unit = 1.0 if band.is_raw else count_unit(background or fit_background(band))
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


COMPRESSED = 0.45
"""Counts vary at least as much for their size near the diagonal as far from it. Their logarithms vary far less."""
BAIT, BAITED_SHARE = 4, 0.15
"""In a capture map, bins of this many times their neighbours' coverage hold over this share of all of it."""
_NEIGHBOURS = 10


class Flaw(Enum):
    """Each value continues a sentence that starts with the map's name."""

    LOGARITHMS = "looks like logarithms or ratios, not contacts; give the counts"
    SMOOTHED = "looks smoothed or imputed: neighbouring cells share their noise; give the counts from before that step"
    BAITED = "has very uneven coverage, as after promoter capture or HiChIP, and its baits can pass for boundaries"


def flaws_of(background: Background) -> list[Flaw]:
    tests = {Flaw.LOGARITHMS: _is_compressed, Flaw.SMOOTHED: is_smoothed, Flaw.BAITED: _is_baited}
    return [flaw for flaw, test in tests.items() if test(background)]


def _is_compressed(background: Background) -> bool:
    near = dispersion(background, CELLS, NEAR)
    if np.isnan(near) or (background.band.is_raw and near > COMPRESSED):  # Rounded logarithms vary less than counts.
        return False
    return bool(near < COMPRESSED * dispersion(background, CELLS, FAR))


def _is_baited(background: Background) -> bool:
    bias = background.bias[background.measurable]
    if len(bias) < 10 * _NEIGHBOURS:
        return False
    around = np.median(sliding_window_view(np.pad(bias, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1), axis=1)
    return bool(bias[bias > BAIT * around].sum() > BAITED_SHARE * bias.sum())
