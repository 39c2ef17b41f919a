"""Cells that list several things. They are categories until the end, as a million rows repeat a few thousand."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tadloom.annotating.axis import Axis
from tadloom.intervals import expand_ranges, overlapping

LONGEST_RUN = 20
"""A run of more boundaries than this is written as its first, an ellipsis and its last."""
MOST_SPELLED = 500_000
"""A table of more rows keeps its categories: as text they would take hundreds of megabytes."""


def joined(texts: pd.Series, owners: np.ndarray, members: np.ndarray, count: int) -> pd.Categorical:
    """For each of `count` owners, which come sorted, its members' texts with commas between; missing for none."""
    offsets = np.searchsorted(owners, np.arange(count + 1))
    values = pa.chunked_array([pa.array(texts.astype(str).fillna("NA").to_numpy(), pa.large_string())]).chunk(0)
    lists = pa.LargeListArray.from_arrays(offsets, values.take(members), mask=pa.array(np.diff(offsets) == 0))
    codes, cells = pd.factorize(pc.binary_join(lists, pa.scalar(",", pa.large_string())).to_pandas().astype("str"))
    return pd.Categorical.from_codes(codes, cells)


def joined_runs(texts: pd.Series, firsts: np.ndarray, lasts: np.ndarray) -> pd.Categorical:
    """The texts of each half-open range of rows."""
    chosen, again = distinct_pairs(firsts, lasts)
    firsts, lasts = firsts[chosen], lasts[chosen]
    is_long = lasts - firsts > LONGEST_RUN
    owners, members = expand_ranges(firsts, np.where(is_long, firsts + 3, lasts))
    step = np.where(is_long[owners], members - firsts[owners], 0)
    members = np.select([step == 1, step == 2], [len(texts), lasts[owners] - 1], members)
    return joined(pd.concat([texts.astype(str), pd.Series(["..."])]), owners, members, len(chosen))[again]


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct pair of values, and for every row the number of its pair."""
    one, other = pd.factorize(first)[0], pd.factorize(second)[0]
    _, chosen, again = np.unique(one * len(one) + other, return_index=True, return_inverse=True)
    return chosen, again


def spell_out(table: pd.DataFrame) -> None:
    """Turn a finished table's categories into plain text, as it reads back from its file, unless it is huge."""
    for name in table.select_dtypes("category") if len(table) <= MOST_SPELLED else ():
        cells = table[name].cat
        table[name] = cells.categories.astype("str").array.take(cells.codes.to_numpy(), allow_fill=True)


class Features(NamedTuple):
    """Genes or regions on the axis, in the order of their starts."""

    table: pd.DataFrame
    names: pd.Series
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, names: pd.Series, axis: Axis) -> "Features":
        starts, ends = axis.spans(table)
        order = np.argsort(starts, kind="stable")
        order = order[starts[order] >= 0]
        return cls(table.iloc[order], names.iloc[order], starts[order], np.maximum(ends, starts + 1)[order])

    def overlapping(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each span, with that of each feature that reaches into it."""
        return overlapping(starts, ends, self.starts, self.ends)

    def listed(self, starts: np.ndarray, ends: np.ndarray) -> pd.Categorical:
        """The names of those that reach into each span."""
        chosen, again = distinct_pairs(
            np.searchsorted(np.sort(self.ends), starts, "right"), np.searchsorted(self.starts, ends)
        )
        return joined(self.names, *self.overlapping(starts[chosen], ends[chosen]), len(chosen))[again]
