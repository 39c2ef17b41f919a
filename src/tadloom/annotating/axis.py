"""The calls' chromosomes laid far apart on one axis, so that a sorted search serves the whole genome at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadloom.genome import spellings_in
from tadloom.intervals import SPAN
from tadloom.io.limits import MAX_POSITION
from tadloom.results.call_set import CallSet

STRIDE = 4 * MAX_POSITION
"""The room of a chromosome. Any two places on one are closer than any two on different ones."""
FAR = 2**62
"""Beyond every chromosome, in either direction."""
OUTSIDE, PARTLY_OUTSIDE = "outside the analysed regions", "partly outside the analysed regions"
UNMEASURABLE = "where the map has no data"


@dataclass(frozen=True)
class Axis:
    chroms: list[str]
    regions: np.ndarray
    """The starts and the ends of what was analysed, in order: for a BED file, its whole chromosomes."""
    gaps: np.ndarray
    """Those of the unmeasurable gaps."""

    @classmethod
    def of(cls, calls: CallSet) -> "Axis":
        regions = pd.DataFrame(calls.covered)
        gaps = calls.tables.get("gaps", regions.head(0).assign(reason=""))
        bare = cls(list(dict.fromkeys([*calls.chroms, *regions["chrom"]])), np.empty((2, 0)), np.empty((2, 0)))
        return cls(bare.chroms, *(np.sort(bare.spans(each)) for each in (regions, gaps[gaps.reason == "unmeasurable"])))

    def places(self, chroms: pd.Series, *positions: pd.Series) -> np.ndarray:
        """A row of places for each column of positions. Chromosomes that the calls lack lie before the first."""
        codes, names = pd.factorize(chroms)
        numbers = {chrom: number for number, chrom in enumerate(self.chroms)}
        spelling = spellings_in(names, self.chroms)
        origins = [numbers[spelling[name]] * STRIDE if name in spelling else -STRIDE for name in names]
        return np.array(origins, dtype=np.int64)[codes] + np.array(positions, dtype=np.int64)

    def spans(self, table: pd.DataFrame, suffix: str = "") -> np.ndarray:
        return self.places(*(table[name + suffix] for name in SPAN))

    def edges(self, table: pd.DataFrame) -> np.ndarray:
        return self.places(table["chrom"], table["position"])[0]

    def reasons(self, starts: np.ndarray, ends: np.ndarray) -> pd.Categorical:
        """Why the calls say nothing of a span; missing where they do."""
        touching = np.searchsorted(self.regions[0], ends) > np.searchsorted(self.regions[1], starts, "right")
        codes = np.select(
            [_within(self.gaps, starts, ends), _within(self.regions, starts, ends), touching], [0, -1, 1], 2
        )
        return pd.Categorical.from_codes(codes, [UNMEASURABLE, PARTLY_OUTSIDE, OUTSIDE])

    def chroms_at(self, places: np.ndarray) -> pd.Categorical:
        """Missing for a negative place."""
        return pd.Categorical.from_codes((places // STRIDE).clip(-1), self.chroms)


def positions_at(places: np.ndarray) -> pd.arrays.IntegerArray:
    """Base pairs. Missing for a negative place, and for the end of a chromosome of unknown length."""
    positions = places % STRIDE
    return pd.arrays.IntegerArray(positions, (places < 0) | (positions >= MAX_POSITION))


def _within(spans: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return np.append(spans[1], -FAR)[np.searchsorted(spans[0], starts, "right") - 1] >= ends
