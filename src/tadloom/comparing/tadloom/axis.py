"""The edges of all regions in one run of numbers, so that a thousand scaffolds cost no more than one chromosome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.domains import boundary_levels, hierarchy, uncovered
from tadloom.genome import Region
from tadloom.signal.background import runs

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Axis:
    regions: Sequence[Region]
    resolution: int

    @cached_property
    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(self.regions)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The number of each region's first edge, and then the number of all edges."""
        return np.cumsum([0, *(-(-(end - start) // self.resolution) + 1 for _, start, end in self.regions)])

    def joined(self, regions: Sequence[Arrays], numbered: Sequence[str], others: Sequence[str]) -> Arrays:
        """Some of the regions' arrays, end to end. Those that are `numbered` hold edges."""
        pairs = list(zip(regions, self.firsts, strict=False))
        return {name: np.concatenate([each[name] + first for each, first in pairs]) for name in numbered} | {
            name: np.concatenate([each[name] for each in regions]) for name in others
        }

    def boundaries(self, edges: np.ndarray) -> pd.DataFrame:
        """`chrom`, `start` and `end` half a bin either side, and `position`."""
        place = np.searchsorted(self.firsts, edges, side="right") - 1
        chrom, first, last = (column.iloc[place].array for _, column in self._table.items())
        position = np.minimum(first + (edges - self.firsts[place]) * self.resolution, last)
        start, end = (
            np.maximum(position - self.resolution // 2, first),
            np.minimum(position + self.resolution // 2, last),
        )
        return pd.DataFrame({"chrom": chrom, "start": start, "end": end, "position": position})

    def points(self, edges: np.ndarray) -> pd.DataFrame:
        return self.boundaries(edges)[["chrom", "position"]]

    def spans(self, spans: np.ndarray) -> pd.DataFrame:
        return (
            self.points(spans[:, 0]).rename(columns={"position": "start"}).assign(end=self.points(spans[:, 1]).position)
        )

    def ids(self, spans: np.ndarray) -> pd.Series:
        table = self.spans(spans).astype("str")
        return table.chrom + ":" + table.start + "-" + table.end

    def domains(self, spans: np.ndarray, scores: np.ndarray, suffix: str = "") -> pd.DataFrame:
        """Distinct, sorted spans as the table of a call. The suffix tells their ids from another condition's."""
        (level, parent, overlaps), ids = hierarchy(*spans.T), self.ids(spans) + suffix
        columns = {"id": ids, "level": level, "parent": ids.reindex(parent).array, "score": scores}
        return self.spans(spans).assign(**columns, qvalue=np.nan, overlaps=overlaps)

    def levels(self, spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """The `boundary_level` that these domains give to each of the edges."""
        levels = np.zeros(self.firsts[-1], dtype=np.int64)
        np.put(levels, *boundary_levels(*spans.T))
        return levels[edges]

    def gaps(self, spans: np.ndarray, mapped: np.ndarray) -> pd.DataFrame:
        """The parts of the regions that are in none of the spans."""
        outside = uncovered(spans[:, 0], spans[:, 1], self.firsts[-1])
        outside[self.firsts[1:] - 1] = False  # No bin follows a region's last edge.
        gaps = np.unique(np.concatenate([runs(outside & mapped), runs(outside & ~mapped)]), axis=0)
        return self.spans(gaps).assign(reason=np.where(mapped[gaps[:, 0]], "no domain", "unmeasurable"))
