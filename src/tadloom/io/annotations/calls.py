"""Domains or boundaries from any caller, in base pairs, 0-based and half-open."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import chroms_in_name, format_size, parse_size
from tadloom.io.annotations import intervals as any_intervals
from tadloom.io.annotations.choosing import read_as
from tadloom.io.annotations.formats import armatus, gff, insulation, ontad, tadbit, topdom
from tadloom.io.fields import TableSource
from tadloom.io.limits import MAX_POSITION
from tadloom.io.tables import describe, find_column, numbers_if_all, warned

log = logging.getLogger(__name__)

FORMATS = (*any_intervals.FORMATS, armatus.ARMATUS, topdom.TOPDOM, ontad.ONTAD, tadbit.TADBIT, insulation.INSULATION)
_HOLDS = dict.fromkeys(("arrowhead", "armatus", "topdom", "ontad", "tadbit"), "domains") | dict.fromkeys(
    (insulation.INSULATION.name, gff.HICEXPLORER.name), "boundaries"
)
_ALWAYS_IN_BINS = (ontad.ONTAD, tadbit.TADBIT)
_CLOSEST_CALLS = 200
"""Base pairs. Calls that typically start closer together than this are in bin numbers."""
_PEAK_LENGTH = 10_000


class ListedCalls(NamedTuple):
    table: pd.DataFrame
    """`chrom`, `start` and `end`, then the file's other columns, with any warnings."""
    format: str
    holds: str | None
    """`domains` or `boundaries`, if the format or the file's address says which."""
    looks_like: str
    """The same, judged from the rows."""
    placed: bool = False
    """Whether it took options to place them."""


def read_calls(source: TableSource, options: Mapping[str, Any]) -> ListedCalls:
    """Read calls. The options `resolution`, `chrom` and `first_bin` place those that are in bin numbers.

    For one file among several, `FILE::25kb` stands for `resolution`, and `FILE::domains` says what its rows are.
    """
    holds = None
    if not isinstance(source, pd.DataFrame) and str(source).endswith(("::domains", "::boundaries")):
        source, _, holds = str(source).rpartition("::")
    table, found, part = read_as(FORMATS, source, any_intervals.EXPECTED)
    name = describe(source).removesuffix(f"::{part}")
    stated, chrom, first_bin = part[:1].isalpha(), options.get("chrom"), options.get("first_bin")
    resolution = part if part[:1].isdigit() else options.get("resolution")
    if table.empty:
        return ListedCalls(table, found.name, holds, "domains")
    taken_as_is = stated and found is not armatus.ARMATUS
    in_base_pairs = taken_as_is or (isinstance(source, pd.DataFrame) and resolution is None)
    in_bins = found in _ALWAYS_IN_BINS or (not in_base_pairs and _look_like_bins(table))
    if in_bins and resolution is None:
        needs = "-r" + " and --chrom" * bool((table["chrom"] == "").any() and not chrom) + f", or as in {name}::25kb"
        plain = "" if found in _ALWAYS_IN_BINS else f" If they are base pairs, give the file as {name}::bed."
        raise InputError(f"{name} holds bin numbers, not base pairs; give the size of its bins with {needs}.{plain}")
    if in_bins and resolution is not None:
        table = _in_base_pairs(table, parse_size(resolution), 0 if found in _ALWAYS_IN_BINS else first_bin or 0, name)
    elif not (taken_as_is or _look_like_bins(table)):
        table = _counted_from_zero(table, name)
    if unnamed := bool((table["chrom"] == "").any()):
        table = table.assign(chrom=table["chrom"].replace("", chrom or _implied_chrom(name, options.get("region"))))
    if (mate := find_column(table, "y1")) and (table[mate] != table["start"]).any():
        table = warned(
            table, f"{name} lists pairs of loci, such as loops, not domains; only the first of each is read."
        )
    holds = holds or _HOLDS.get(found.name)
    return ListedCalls(table, found.name, holds, holds or _what_they_look_like(table), in_bins or unnamed)


def _implied_chrom(name: str, region: str | Sequence[str] | None) -> str:
    """The one chromosome of a file's name, or else of the regions to work on."""
    regions = [region] if isinstance(region, str) else region or ()
    for named in (chroms_in_name(Path(name).name), list({str(each).partition(":")[0] for each in regions})):
        if len(named) == 1:
            return named[0]
    raise InputError(
        f"{name} does not state its chromosome; put it in the file's name, or give --chrom or, with a map of several "
        "chromosomes, --region."
    )


def are_bins_of_a_track(table: pd.DataFrame) -> bool:
    """Whether many rows adjoin and are of one length, with a value for each."""
    lengths, has_values = (
        table["end"] - table["start"],
        any(numbers_if_all(table[name]).dtype == float for name in table.columns[3:4]),
    )
    return (
        has_values
        and len(table) >= 20
        and min((lengths == lengths.median()).mean(), _neighbours(table, 0) / len(table)) >= 0.9
    )


def _look_like_bins(table: pd.DataFrame) -> bool:
    starts = table[["chrom", "start"]].drop_duplicates().sort_values("start")
    steps = starts["start"] - starts.groupby("chrom")["start"].shift(fill_value=0)
    return bool(
        max(steps.median(), (table["end"] - table["start"]).median()) < _CLOSEST_CALLS and table["end"].max() < 10**6
    )


def _neighbours(table: pd.DataFrame, apart: int) -> int:
    """How many rows start so far after the end of another."""
    starts = pd.MultiIndex.from_arrays([table["chrom"], table["start"] - apart])
    return int(starts.isin(pd.MultiIndex.from_frame(table[["chrom", "end"]][table["end"] > table["start"]])).sum())


def _in_base_pairs(table: pd.DataFrame, size: int, first_bin: int, name: str) -> pd.DataFrame:
    """Where one domain ends a bin before the next starts, the last bin is part of the domain."""
    last_included = _neighbours(table, 1) > _neighbours(table, 0) or (table["end"] == table["start"]).all()
    if table["start"].min() < first_bin or not 0 < (int(table["end"].max()) + 1) * size <= MAX_POSITION:
        raise InputError(f"{name} has bins outside any chromosome; check -r and --first-bin.")
    log.info("%s holds bin numbers, which are taken to be of %s.", name, format_size(size))
    return table.assign(
        start=(table["start"] - first_bin) * size, end=(table["end"] + last_included - first_bin) * size
    )


def _counted_from_zero(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Mend starts that count from 1, as R writes them, and ends that are the last base, so that neighbours meet."""
    start, end = table["start"], table["end"]
    is_inner = end < end.groupby(table["chrom"]).transform("max")  # The last may be the chromosome's end.
    if ((start % 100 == 0) & ((end % 100 == 99) | ~is_inner)).all() and (end % 100 == 99).any():
        log.info("The ends in %s are each domain's last base, so 1 is added to them.", name)
        return table.assign(end=end + (end % 100 == 99))
    round_from_one = (
        ((start % 100 == 1) | (start == 0)).all() and (start > 0).any() and ((end % 100 <= 1) | ~is_inner).all()
    )
    if round_from_one or (not _neighbours(table, 0) and 2 * _neighbours(table, 1) >= len(table)):
        log.info("The starts in %s count from 1, so 1 is taken from them.", name)
        return table.assign(
            start=np.maximum(start - 1, 0), end=end - (round_from_one & (end % 100 == 1) & (end > start))
        )
    return table


def _what_they_look_like(table: pd.DataFrame) -> str:
    """Domains touch, nest or lie close, however small. Boundaries stand apart, and are short or alike."""
    if "position" in table:
        return "boundaries"
    table = table.drop_duplicates(["chrom", "start", "end"]).sort_values(["start", "end"])
    lengths = table["end"] - table["start"]
    gaps = (table["start"] - table.groupby("chrom")["end"].cummax().groupby(table["chrom"]).shift()).dropna()
    alike = len(table) > 1 and (lengths == lengths.median()).mean() >= 0.9
    stand_apart = gaps.empty or gaps.quantile(0.4) > (0 if lengths.median() > _PEAK_LENGTH else lengths.median() / 2)
    return "boundaries" if stand_apart and (alike or lengths.median() <= _PEAK_LENGTH) else "domains"
