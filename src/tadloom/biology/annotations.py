"""Peaks, chromatin states, start sites and signal, each reduced to one question: how much lies in these windows?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from tadloom.biology.features import Features, arrays_by_chrom, in_genome_order
from tadloom.biology.matching import check_lengths, match_chroms, match_extents, match_intervals
from tadloom.errors import InputError
from tadloom.io.annotations.bigwig import BigWig

MAX_STATES = 200


class Annotation(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def measure(self) -> str:
        """`count`, `coverage` or `signal`."""

    def within(self, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """For each window: the intervals that overlap it, the bases that they cover, or the sum of the signal."""


@dataclass(frozen=True)
class Intervals:
    name: str
    measure: str
    sides: Mapping[str, tuple[np.ndarray, np.ndarray]]
    """For each chromosome the starts and the ends, each sorted."""

    @classmethod
    def of(cls, table: pd.DataFrame, name: str, measure: str) -> "Intervals":
        sides = {}
        for chrom, (starts, ends) in arrays_by_chrom(table, "start", "end").items():
            starts, ends = np.sort(starts), np.sort(np.maximum(ends, starts + 1))
            if measure == "coverage":
                apart = starts[1:] > ends[:-1]
                starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
            sides[chrom] = starts, ends
        return cls(name, measure, sides)

    def within(self, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        if chrom not in self.sides:
            return np.zeros(starts.shape)
        own_starts, own_ends = self.sides[chrom]
        if self.measure == "count":
            return np.searchsorted(own_starts, ends) - np.searchsorted(own_ends, starts, side="right")
        corners = np.column_stack([own_starts, own_ends]).ravel()
        covered = np.repeat(np.append(0, np.cumsum(own_ends - own_starts)), 2)[1:-1]
        return np.rint(np.interp(ends, corners, covered) - np.interp(starts, corners, covered))


@dataclass(frozen=True)
class Signal:
    name: str
    file: BigWig
    spelling: Mapping[str, str]
    """The file's name for each of the features' chromosomes."""
    extents: Mapping[str, tuple[int, int]]
    """Where the file has values; beyond, the signal is unknown and not zero."""
    measure: str = "signal"

    @classmethod
    def open(cls, path: str | Path, name: str, features: Features) -> "Signal":
        file = BigWig(path)
        spelling = {ours: theirs for theirs, ours in match_chroms(file.chromsizes, features, name).items()}
        check_lengths({ours: file.chromsizes[theirs] for ours, theirs in spelling.items()}, features, name)
        extents = {ours: extent for ours, theirs in spelling.items() if (extent := file.extent(theirs))}
        match_extents(extents, features, name)
        return cls(name, file, spelling, extents)

    def within(self, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        if chrom not in self.extents:
            return np.full(starts.shape, np.nan)
        cuts = np.union1d(starts, ends)
        sums = self.file.sums_up_to(self.spelling[chrom], cuts)
        known = (ends > self.extents[chrom][0]) & (starts < self.extents[chrom][1])
        return np.where(known, sums[np.searchsorted(cuts, ends)] - sums[np.searchsorted(cuts, starts)], np.nan)


def interval_annotations(
    table: pd.DataFrame, name: str, features: Features, measure: str | None, *, states: bool = False
) -> Iterator[Intervals]:
    """The annotation in a table of intervals, or one for each state if it is a segmentation such as chromHMM's.

    Peaks are counted. States are measured by the bases that they cover, as a state's long segments are few.
    """
    if states and ("name" not in table or table["name"].nunique() > MAX_STATES):
        raise InputError(f"{name} does not name up to {MAX_STATES} states in its fourth column; give it with --peaks.")
    table = match_intervals(table, features, name)
    if states or _is_segmentation(table):
        for state, rows in sorted(table.groupby(table["name"].astype(str)), key=lambda item: _numbered(item[0])):
            yield Intervals.of(rows, f"{name}: {state}", measure or "coverage")
    else:
        yield Intervals.of(table, name, measure or "count")


def _is_segmentation(table: pd.DataFrame) -> bool:
    """A few names on intervals that follow one another without a break."""
    if "name" not in table or not 2 <= table["name"].nunique() <= min(MAX_STATES, len(table) / 2):
        return False
    ordered = in_genome_order(table, "start")
    return bool((ordered["start"] == ordered["end"].shift()).mean() > 0.8)


def _numbered(state: object) -> tuple[int, str]:
    """Sorts `2_PromU` before `10_TxEnh`, and `E2` before `E10`."""
    return int("".join(filter(str.isdecimal, str(state).partition("_")[0])) or 0), str(state)
