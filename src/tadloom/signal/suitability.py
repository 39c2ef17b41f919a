"""Maps that are not counts of contacts, or a multiple of them, so that tests on them would be confidently wrong."""

from enum import Enum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.signal.background import Background
from tadloom.signal.noise import CELLS, FAR, NEAR, dispersion, is_smoothed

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
