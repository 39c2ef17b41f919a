"""Stretches that one condition has lost or gained, as its coverage shows, and the boundaries at their ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.compiled import kernel
from tadloom.genome import Region
from tadloom.parallel import Outcome
from tadloom.signal.background import runs

COPY = 0.33
"""The least change of coverage, in log2, that counts as one of copy number. Three copies for two give up to 0.58."""
VANISHED = 2.0
"""The same for balanced maps, in which only stretches that are all but empty show."""
EVIDENCE = 0.5
"""The most that a bin counts for or against a stretch, in log2 beyond the bar."""
SHORTEST_BINS, SHORTEST = 5, 100_000
"""A stretch needs the full evidence of so many bins, and so many base pairs."""
STEP, FLANK = 0.2, 5
"""Coverage has a step where it differs by at least the first between flanks of so many bins."""
WAVE_BINS, WAVE, WAVES, STEPS = 20, 1_000_000, 2, 3
"""Protocols and cell types differ in coverage by waves, which follow GC content and compartments. So a stretch must
also exceed `WAVES` standard deviations of the difference between places a wave apart, and the steps at its ends `STEPS`
standard deviations of all steps."""
_COLUMNS = {"chrom": "str", "start": int, "end": int, "change": "str", "log2_coverage": float}


@dataclass(frozen=True, eq=False)
class CoverageRatio:
    """Of one contrast."""

    by_region: dict[Region, np.ndarray]
    """Per bin, log2 of the condition's coverage over the reference's, less the median; NaN where both are empty."""
    resolution: int
    least: float
    """`COPY` or `VANISHED`."""

    @classmethod
    def of(cls, plans: Outcome, reference: int, condition: int, resolution: int) -> "CoverageRatio":
        pair, regions = plans.arrays["coverage"][:, [reference, condition]].astype(float), plans.tables["regions"]
        typical = np.median(pair[plans.arrays["measurable"]], axis=0)
        # A few reads are added, so that the ratio of poorly covered bins stays near 0.
        floor = 0.02 + 10 / typical.min()
        relative = pair / typical
        ratio = np.diff(np.log2(relative + floor))[:, 0]
        ratio -= np.median(ratio[plans.arrays["measurable"]])
        ratio[relative.max(axis=1) < 0.2] = np.nan
        keys = [Region(*row) for row in regions[["chrom", "start", "end"]].itertuples(index=False)]
        least = COPY if plans.arrays["raw"][:, [reference, condition]].all() else VANISHED
        return cls(dict(zip(keys, np.split(ratio, np.cumsum(regions.bins)[:-1]), strict=True)), resolution, least)

    @cached_property
    def _levels(self) -> dict[Region, np.ndarray]:
        """The median ratio of the flank before each edge, and `FLANK` places further on that of the flank after it."""
        padded = {
            region: np.pad(pd.Series(ratio).ffill().bfill(), FLANK, "edge") for region, ratio in self.by_region.items()
        }
        return {region: np.median(sliding_window_view(ratio, FLANK), axis=1) for region, ratio in padded.items()}

    def _steps(self, region: Region, apart: int = FLANK) -> np.ndarray:
        """Per edge, if `apart` is a flank."""
        return self._levels[region][apart:] - self._levels[region][:-apart]

    def _spread(self, apart: int) -> float:
        """A robust standard deviation. Copy number alone leaves most differences at 0, even in a tumour."""
        steps = [
            self._steps(region, max(min(apart, len(each) // 10), FLANK)) for region, each in self.by_region.items()
        ]
        return 1.48 * float(np.nanmedian(np.abs(np.concatenate(steps))))

    @cached_property
    def _bar(self) -> float:
        return max(self.least, WAVES * self._spread(max(WAVE_BINS, WAVE // self.resolution)))

    @cached_property
    def _least_step(self) -> float:
        return max(STEP, STEPS * self._spread(FLANK))

    def stretches(self) -> pd.DataFrame:
        """`chrom`, `start`, `end`, `change` and `log2_coverage`."""
        rows = [row for region, ratio in self.by_region.items() for row in sorted(self._stretches(region, ratio))]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def _stretches(self, region: Region, ratio: np.ndarray) -> Iterator[tuple[str, int, int, str, float]]:
        price = EVIDENCE * max(SHORTEST_BINS, SHORTEST / self.resolution) - 1e-9
        for change, sign in (("lost", -1), ("gained", 1)):
            evidence = np.nan_to_num(sign * ratio - self._bar, nan=-1e-6).clip(-EVIDENCE, EVIDENCE)
            for opening, closing in runs(best_runs(evidence, price)):
                first, last = opening + _core(sign * ratio[opening:closing], self._bar)
                steps = [self._rise(region, edge, way * sign) for edge, way in ((first, 1), (last, -1))]
                if min(steps) < self._least_step:
                    continue
                start, end = (min(region.start + edge * self.resolution, region.end) for edge in (first, last))
                yield region.chrom, start, end, change, float(np.nanmedian(ratio[first:last]))

    def _rise(self, region: Region, edge: int, sign: int) -> float:
        """The greatest step near the end of a stretch. An end at a gap, or at that of the region, passes."""
        beyond = np.pad(self.by_region[region], FLANK, constant_values=np.nan)[edge : edge + 2 * FLANK]
        step = np.max(sign * self._steps(region)[max(edge - FLANK, 0) : edge + FLANK + 1])
        return max(step, self._least_step) if np.isnan(beyond).sum() >= FLANK else step

    def on_steps(self, boundaries: pd.DataFrame, stretches: pd.DataFrame) -> np.ndarray:
        marked = np.zeros(len(boundaries), dtype=bool)
        for region in self.by_region:
            ends = stretches.loc[stretches.chrom == region.chrom, ["start", "end"]].to_numpy().ravel()
            if not len(ends):
                continue
            here = np.flatnonzero((boundaries.chrom == region.chrom) & boundaries.position.between(*region[1:]))
            positions = boundaries.position.to_numpy()[here]
            step = self._steps(region)[(positions - region.start) // self.resolution]
            near = np.abs(positions[:, None] - ends).min(axis=1) <= FLANK * self.resolution
            marked[here] = near & (np.abs(step) >= STEP)
        return marked


def _core(change: np.ndarray, bar: float) -> np.ndarray:
    """Start and end of the part of a stretch that has over half of its usual change.

    The bins beside a deletion lose their contacts with it, and so some coverage too.
    """
    totals = np.nancumsum(np.r_[0, change - max(bar, np.nanmedian(change) / 2)])
    last = np.argmax(totals - np.minimum.accumulate(totals))
    return np.array([np.argmin(totals[: last + 1]), last])


@kernel
def best_runs(evidence: np.ndarray, price: float) -> np.ndarray:
    """Mark the runs of bins with the most evidence in all, if each run costs `price`."""
    n = len(evidence)
    opened, closed = np.zeros(n, dtype=np.bool_), np.zeros(n, dtype=np.bool_)
    outside, inside = 0.0, -np.inf
    for i in range(n):
        opened[i], closed[i] = outside - price >= inside, inside > outside
        outside, inside = max(outside, inside), max(inside, outside - price) + evidence[i]
    marks, within = np.zeros(n, dtype=np.bool_), inside > outside
    for i in range(n - 1, -1, -1):
        marks[i] = within
        within = not opened[i] if within else closed[i]
    return marks
