"""Each condition's boundaries and domains on one axis for the whole genome, and where things lie among them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import union_categoricals

from tadloom.comparing.findings import ABSENT, PRESENCE, is_changed, presence_of
from tadloom.errors import InputError
from tadloom.genome import spellings_in
from tadloom.intervals import EDGE, SPAN, containments, expand_ranges, overlapping
from tadloom.io.limits import MAX_POSITION
from tadloom.results.call_set import CallSet

log = logging.getLogger(__name__)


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

    def has_data(self, bases: np.ndarray) -> np.ndarray:
        return _within(self.regions, bases, bases + 1) & ~_within(self.gaps, bases, bases + 1)

    def chroms_at(self, places: np.ndarray) -> pd.Categorical:
        """Missing for a negative place."""
        return pd.Categorical.from_codes((places // STRIDE).clip(-1), self.chroms)


def positions_at(places: np.ndarray) -> pd.arrays.IntegerArray:
    """Base pairs. Missing for a negative place, and for the end of a chromosome of unknown length."""
    positions = places % STRIDE
    return pd.arrays.IntegerArray(positions, (places < 0) | (positions >= MAX_POSITION))


def _within(spans: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return np.append(spans[1], -FAR)[np.searchsorted(spans[0], starts, "right") - 1] >= ends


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


Layouts = Mapping[str | None, Layout]
"""By condition. Calls without conditions have one layout, under None."""


def layouts_of(calls: CallSet, axis: Axis, min_strength: float | None) -> Layouts:
    """Boundaries that are measured as weaker than `min_strength` are left out."""
    conditions = list(map(str, calls.run.get("conditions", []))) if calls.kind in ("compare", "timecourse") else []
    tables: dict[str | None, pd.DataFrame] = dict(
        _boundaries_by_condition(calls, conditions) if conditions else [(None, _own_boundaries(calls))]
    )
    if all(table["strength"].isna().all() for table in tables.values()):
        if min_strength is not None:
            raise InputError(f"{calls.name} does not tell the strength of its boundaries; leave --min-strength out.")
        log.info("%s does not tell the strength of its boundaries, so all count alike.", calls.name)
    if calls.domains.empty:
        log.info("%s has no domains, so each stretch between two boundaries counts as one.", calls.name)
    weakest = -np.inf if min_strength is None else min_strength
    return {
        name: Layout.of(calls.of_condition(name), table[~(table["strength"] < weakest)], axis)
        for name, table in tables.items()
    }


def _own_boundaries(calls: CallSet) -> pd.DataFrame:
    """A consensus has the mean strength of its samples."""
    table = calls.boundaries.reindex(columns=[*EDGE, "strength", "change"])
    if "strength" not in calls.boundaries and "strengths" in calls.tables:
        return table.drop(columns="strength").join(calls.tables["strengths"].groupby(EDGE)["strength"].mean(), on=EDGE)
    return table.assign(strength=pd.to_numeric(table["strength"], errors="coerce"))


def _boundaries_by_condition(calls: CallSet, conditions: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """A boundary's `strength` and `change` are those of the condition's first contrast in which it changes."""
    if "changes" not in calls.tables:  # TADCompare's time course: presence is a median score above the cut-off.
        strengths = calls.tables["strengths"]
        for name in conditions:
            own = strengths[strengths["condition"].astype(str) == name].groupby(EDGE)["strength"].median()
            yield name, own[own >= calls.parameters["boundary_cutoff"]].reset_index().assign(change=np.nan)
        return
    changes, presence = calls.tables["changes"], presence_of(calls)
    for name in conditions:
        held = presence.loc[(presence["condition"] == name) & (presence["presence"] != PRESENCE[ABSENT]), EDGE]
        own = pd.concat(
            changes.assign(strength=changes[f"strength_{role}"])[changes[role].astype(str) == name]
            for role in ("condition", "reference")
        )
        own = own.iloc[np.argsort(~is_changed(own), kind="stable")].drop_duplicates(EDGE)
        yield name, calls.boundaries[EDGE].merge(held).merge(own[[*EDGE, "strength", "change"]], how="left")


def stacked(tables: Mapping[str | None, pd.DataFrame]) -> pd.DataFrame:
    """The conditions' rows in the order of their labels, led by `condition`. It empties the tables, to save memory."""
    if None in tables:
        return tables[None]
    parts = list(tables.values())
    labels = np.concatenate([part.index for part in parts])
    order = np.argsort(labels, kind="stable")
    numbers = np.repeat(range(len(parts)), list(map(len, parts)))
    columns = {"condition": pd.Categorical.from_codes(numbers[order], list(tables))}
    for name in list(parts[0]):
        cells = [part.pop(name) for part in parts]
        if isinstance(cells[0].dtype, pd.CategoricalDtype):
            cells = [each.array.set_categories(each.cat.categories.astype("str")) for each in cells]
            columns[name] = union_categoricals(cells)[order]
        else:
            columns[name] = pd.concat(cells, ignore_index=True).array[order]
    return pd.DataFrame(columns, labels[order], copy=False)


def side_by_side(answers: Mapping[str | None, pd.DataFrame], compared: Sequence[str]) -> pd.DataFrame:
    """Each question's answers in turn. `differs` names those of the `compared` columns that are not the same in all."""
    table = stacked(answers)
    if None in answers:
        return table
    compared = [name for name in compared if name in table]
    codes = np.zeros(len(table) // len(answers), dtype=np.int64)
    for bit, name in enumerate(compared):
        values = pd.factorize(table[name])[0].reshape(-1, len(answers))
        codes += (values != values[:, :1]).any(axis=1) << bit
    names = [
        ",".join(name for bit, name in enumerate(compared) if code >> bit & 1) for code in range(1, 2 ** len(compared))
    ]
    return table.assign(differs=pd.Categorical.from_codes(np.repeat(codes - 1, len(answers)), names))


def unless(reasons: pd.Categorical, answers: Mapping[str, object]) -> pd.DataFrame:
    """A table of answers, left empty in the rows that have a `reason`."""
    table = pd.DataFrame(answers, copy=False)
    nullable = {"int64": "Int64", "bool": "boolean"}
    columns = {
        name: each.astype(nullable.get(str(each.dtype), each.dtype)).where(reasons.isna())
        for name, each in table.items()
    }
    return pd.DataFrame(columns | {"reason": reasons}, copy=False)
