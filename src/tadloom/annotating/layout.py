"""The boundaries and domains that hold in one condition, and where things lie among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.annotating.axis import FAR, STRIDE, Axis
from tadloom.annotating.lists import distinct_pairs, joined, joined_runs
from tadloom.intervals import containments
from tadloom.results.call_set import CallSet


@dataclass(frozen=True)
class Layout:
    axis: Axis
    boundaries: pd.DataFrame
    """`place`, `position`, `strength` and `change`, in order along the axis."""
    domains: pd.DataFrame
    """`start` and `end` on the axis, `level` and `id`, from the outermost level in."""

    @classmethod
    def of(cls, calls: CallSet, boundaries: pd.DataFrame, axis: Axis) -> "Layout":
        """Calls without domains get one between every two neighbouring boundaries."""
        boundaries = boundaries.assign(place=axis.edges(boundaries)).sort_values("place", ignore_index=True)
        if (domains := calls.domains).empty:
            ends = boundaries.groupby("chrom")["position"].shift(-1)
            domains = boundaries[["chrom"]].assign(start=boundaries["position"], end=ends, level=1).dropna()
        starts, ends = axis.spans(domains)
        table = pd.DataFrame({"start": starts, "end": ends, "level": domains["level"].to_numpy(np.int64)})
        table["id"] = span_names(domains).to_numpy()
        return cls(axis, boundaries, table.sort_values(["level", "start"], ignore_index=True))

    @cached_property
    def places(self) -> np.ndarray:
        return self.boundaries["place"].to_numpy()

    @cached_property
    def _stops(self) -> np.ndarray:
        """Where a stretch ends: at a boundary, or where the calls know no more."""
        return np.unique(np.concatenate([[-FAR, FAR], self.places, *self.axis.regions, *self.axis.gaps]))

    def stop_before(self, places: np.ndarray) -> np.ndarray:
        """How far the sequence to the left of each place runs without a boundary."""
        return np.maximum(self._stops[np.searchsorted(self._stops, places) - 1], places - places % STRIDE)

    def stop_after(self, places: np.ndarray) -> np.ndarray:
        stops = self._stops[np.searchsorted(self._stops, places, "right")]
        return np.where(stops // STRIDE == places // STRIDE, stops, places)

    def inside(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The half-open range of the boundaries that lie strictly inside each span."""
        firsts = np.searchsorted(self.places, starts, "right")
        return firsts, np.maximum(np.searchsorted(self.places, ends), firsts)

    def summed_strength(self, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """Of each range of boundaries. One that is unmeasured or below 0 adds nothing; NaN if none is measured."""
        strengths = self.boundaries["strength"]
        sums, known = (np.append(0, np.cumsum(each)) for each in (strengths.clip(0).fillna(0), strengths.notna()))
        unknown = ((lasts > firsts) & (known[lasts] == known[firsts])) | (known[-1] == 0 < len(strengths))
        return np.where(unknown, np.nan, (sums[lasts] - sums[firsts]).round(6))

    def listed(self, column: str, firsts: np.ndarray, lasts: np.ndarray) -> pd.Categorical:
        return joined_runs(self.boundaries[column].round(3), firsts, lasts)

    def nearest(self, starts: np.ndarray, ends: np.ndarray) -> pd.DataFrame:
        """The row of the boundary nearest to each span, with its `distance`. Within a span, the most central."""
        places = np.concatenate([[-FAR // 2], self.places, [FAR // 2]])
        after = np.searchsorted(places, (starts + ends) / 2)
        rows = after - (starts + ends <= places[after - 1] + places[after])
        distances = np.maximum(starts - places[rows], places[rows] - ends).clip(0)
        lacking = places[rows] // STRIDE != starts // STRIDE
        table = self.boundaries[["position", "strength", "change"]].astype({"position": "Int64", "change": "category"})
        table = table.reindex(np.where(lacking, -1, rows - 1)).reset_index(drop=True)
        return table.assign(distance=pd.arrays.IntegerArray(distances, lacking))

    def holding(self, starts: np.ndarray, ends: np.ndarray) -> pd.DataFrame:
        """For each span, the `domains` that hold it wholly and their `levels`, its `depth`, and the smallest domain.

        That has an `id`, and a `start` and an `end` on the axis, which are negative if there is none.
        """
        domains, ends = self.domains, np.maximum(ends, starts + 1)
        started = np.searchsorted(np.sort(domains["start"]), starts, "right")
        chosen, again = distinct_pairs(started, np.searchsorted(np.sort(domains["end"]), ends))
        spans = pd.DataFrame({"chrom": "", "start": starts[chosen], "end": ends[chosen]})
        pairs = containments(spans, domains.assign(chrom=""))
        owners, members = pairs[np.lexsort(pairs.T[::-1])].T
        held = domains.iloc[members].assign(owner=owners, size=lambda rows: rows["end"] - rows["start"])
        smallest = held.sort_values("size", kind="stable").drop_duplicates("owner").set_index("owner")
        table = smallest[["start", "end"]].reindex(spans.index, fill_value=-1)
        table = table.assign(
            id=smallest["id"].astype("category"),
            depth=held.groupby("owner")["level"].max().reindex(spans.index, fill_value=0),
            domains=joined(domains["id"], owners, members, len(spans)),
            levels=joined(domains["level"], owners, members, len(spans)),
        )
        return table.iloc[again].reset_index(drop=True)


def span_names(table: pd.DataFrame) -> pd.Series:
    """As the ids of domains: `chr1:0-250000`."""
    start, end = (table[side].astype(np.int64).astype(str) for side in ("start", "end"))
    return table["chrom"].astype(str) + ":" + start + "-" + end
