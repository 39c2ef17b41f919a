"""Boundaries against ChIP-seq peaks: how many have one, and how many would by chance."""

import numpy as np

from tadloom.biology.annotations import Intervals
from tadloom.results.call_set import CallSet

CONTROL_SHIFTS = [sign * bins for sign in (-1, 1) for bins in range(5, 21)]
"""In bins. Calls moved this far keep their neighbourhood, so calling only where peaks are dense gains no lift."""


def peak_support(calls: CallSet, peaks: Intervals) -> dict[str, float]:
    """The boundaries with a peak within half a bin, and the same share for the boundaries moved aside."""
    shifts, reach = np.array([0, *CONTROL_SHIFTS]) * calls.resolution, calls.resolution // 2
    hits = np.zeros(len(shifts), dtype=np.int64)
    for chrom, positions in calls.boundaries_on.items():
        centres = positions[:, None] + shifts
        hits += (peaks.within(chrom, centres - reach, centres + reach) > 0).sum(axis=0)
    shares = hits / (len(calls.boundaries) or np.nan)
    precision, chance = shares[0], shares[1:].mean()
    return {
        "boundaries": len(calls.boundaries),
        "matched": hits[0],
        "precision": precision,
        "chance": chance,
        "lift": precision - chance,
    }
