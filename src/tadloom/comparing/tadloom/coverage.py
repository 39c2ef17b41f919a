"""Stretches that one condition has lost or gained, as its coverage shows, and the boundaries at their ends."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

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
"""A boundary is on a step if coverage differs by the first between its flanks, and a stretch ends in one of those."""
_COLUMNS = {"chrom": "str", "start": int, "end": int, "change": "str", "log2_coverage": float}


@dataclass(frozen=True, eq=False)
class CoverageRatio:
    """Of one contrast."""

    by_region: dict[Region, np.ndarray]
    """Per bin, log2 of the condition's coverage over the reference's, less the median; NaN where both are empty."""
    resolution: int
    bar: float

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
        bar = COPY if plans.arrays["raw"][:, [reference, condition]].all() else VANISHED
        return cls(dict(zip(keys, np.split(ratio, np.cumsum(regions.bins)[:-1]), strict=True)), resolution, bar)

    def stretches(self) -> pd.DataFrame:
        """`chrom`, `start`, `end`, `change` and `log2_coverage`."""
        rows = [row for region, ratio in self.by_region.items() for row in sorted(self._stretches(region, ratio))]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def _stretches(self, region: Region, ratio: np.ndarray) -> Iterator[tuple[str, int, int, str, float]]:
        price = EVIDENCE * max(SHORTEST_BINS, SHORTEST / self.resolution) - 1e-9
        for change, sign in (("lost", -1), ("gained", 1)):
            evidence = np.nan_to_num(sign * ratio - self.bar, nan=-1e-6).clip(-EVIDENCE, EVIDENCE)
            for first, last in runs(best_runs(evidence, price)):
                start, end = (min(region.start + edge * self.resolution, region.end) for edge in (first, last))
                yield region.chrom, start, end, change, float(np.nanmedian(ratio[first:last]))

    def on_steps(self, boundaries: pd.DataFrame, stretches: pd.DataFrame) -> np.ndarray:
        marked = np.zeros(len(boundaries), dtype=bool)
        for region, ratio in self.by_region.items():
            ends = stretches.loc[stretches.chrom == region.chrom, ["start", "end"]].to_numpy().ravel()
            if not len(ends):
                continue
            here = np.flatnonzero((boundaries.chrom == region.chrom) & boundaries.position.between(*region[1:]))
            positions, padded = boundaries.position.to_numpy()[here], np.pad(np.nan_to_num(ratio), FLANK, "edge")
            flanks = padded[(positions[:, None] - region.start) // self.resolution + np.arange(2 * FLANK)]
            step = np.median(flanks[:, FLANK:], axis=1) - np.median(flanks[:, :FLANK], axis=1)
            near = np.abs(positions[:, None] - ends).min(axis=1) <= FLANK * self.resolution
            marked[here] = near & (np.abs(step) >= STEP)
        return marked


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
