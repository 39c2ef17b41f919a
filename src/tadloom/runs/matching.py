"""Checks that an annotation describes the same genome as the calls, so that a mismatch is never a quiet null result."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import spellings_in
from tadloom.intervals import arrays_by_chrom
from tadloom.io.intervals import read_intervals
from tadloom.io.maps.agreement import assembly_key
from tadloom.io.tables import TableSource
from tadloom.io.text import listing
from tadloom.results.call_set import CallSet
from tadloom.results.folder import maps_of
from tadloom.runs.record import Record

_ASSEMBLY = re.compile(r"(?i)(?<![a-z0-9])(hg\d\d|mm\d\d?|dm\d|ce\d\d|grc[hm]\d\d|b37)(?![a-z0-9])")
_ROUND = 100
_STATE_LENGTHS = {"cool", "mcool", "scool", "hic"}
_LONG_GAP = 2_000_000
_REMEDY = "Check that both are on the same assembly."


def match_intervals(table: pd.DataFrame, calls: CallSet, name: str, record: Record) -> pd.DataFrame:
    """The rows of an annotation that lie on the calls' chromosomes, spelled as there.

    Raises if there are none, or if they are on another assembly. Warns if the annotation misses many boundaries, or
    fills the map's gaps. The match rate is recorded.
    """
    if table.empty:
        raise InputError(f"{name} has no intervals.")
    spelling = match_chroms(table["chrom"].unique(), calls, name)
    table = table[table["chrom"].isin(list(spelling))].reset_index(drop=True)
    if any(theirs != ours for theirs, ours in spelling.items()):
        table["chrom"] = table["chrom"].map(spelling).astype(str)
    rows = arrays_by_chrom(table, "start", "end")
    _check_ends(rows, calls, name, record)
    _check_gaps(rows, calls, name, record)
    match_extents({chrom: _extent(*part) for chrom, part in rows.items()}, calls, name, record)
    return table


def check_genome(table: pd.DataFrame, calls: CallSet, name: str, record: Record) -> None:
    """The checks of `match_intervals`, for rows that are each asked about: they need not reach the boundaries."""
    if table.empty:
        return
    chroms = table["chrom"].unique()
    spelling = match_chroms(chroms, calls, name, calls.chromsizes)
    rows = {
        spelling[chrom]: part for chrom, part in arrays_by_chrom(table, "start", "end").items() if chrom in spelling
    }
    _check_ends(rows, calls, name, record)
    _check_gaps(rows, calls, name, record)


def read_matching(source: TableSource, calls: CallSet, name: str, record: Record) -> pd.DataFrame:
    """`match_intervals` of a BED file or table."""
    return match_intervals(read_intervals(source), calls, name, record)


def match_chroms(chroms: Iterable[str], calls: CallSet, name: str, known: Iterable[str] = ()) -> dict[str, str]:
    """The calls' spelling of each of an annotation's chromosomes that they have, or that is otherwise `known`."""
    chroms, known = list(chroms), list(dict.fromkeys([*calls.chroms, *known]))
    spelling = spellings_in(chroms, known)
    if not spelling:
        raise InputError(
            f"{name} has no chromosome in common with {calls.name} (match rate 0%): it has {listing(chroms, 3)}, "
            f"against {listing(known, 3)}. Use an annotation of the same genome, with the same chromosome names."
        )
    ours = _known([calls.assembly] if calls.assembly else _ASSEMBLY.findall(calls.name))
    theirs = _known(_ASSEMBLY.findall(name))  # The name of a lifted file may hold two.
    if ours and theirs and not ours & theirs:
        raise InputError(
            f"{name} is named as {min(theirs)}, but {calls.name} is on {min(ours)}; lift it over or, if that is done, "
            "rename the file."
        )
    return spelling


def respelled(calls: CallSet, first: CallSet) -> CallSet:
    """Another sample's calls on the chromosomes of the first, spelled as there."""
    if calls is first:
        return calls
    spelling = match_chroms(calls.chroms, first, calls.name)
    if len(_known([first.assembly, calls.assembly])) > 1:
        raise InputError(f"{calls.name} is on {calls.assembly}, but {first.name} is on {first.assembly}.")
    sizes = calls.chromsizes
    stated = {ours: sizes[theirs] for theirs, ours in spelling.items() if theirs in sizes}
    check_lengths({chrom: size for chrom, size in stated.items() if _is_stated(size, calls)}, first, calls.name)
    return calls.respelled(spelling)


def check_lengths(lengths: Mapping[str, int], calls: CallSet, name: str) -> None:
    """Refuse a file that states other lengths for the chromosomes than the map has. A round one may be in bins."""
    for chrom, length in lengths.items():
        size = calls.chromsizes.get(chrom, length)
        slack = _ROUND if size % _ROUND and length % _ROUND else 2 * calls.resolution
        if size - length > slack or (length - size > slack and _is_stated(size, calls)):
            cut = "" if size % _ROUND else " If the map holds only a part of it, give the result's BED file instead."
            raise InputError(
                f"{name} and {calls.name} are on different assemblies: {chrom} has a length of {length:,} bp in the "
                f"first and {size:,} in the second. Lift one over to the assembly of the other.{cut}"
            )


def _is_stated(size: int, calls: CallSet) -> bool:
    """Whether a length is the chromosome's own. In a map that was text, a chromosome ends with its last contact."""
    return bool(size % _ROUND) or {each.get("format") for each in maps_of(calls.run)} <= _STATE_LENGTHS


def match_extents(extents: Mapping[str, tuple[float, float]], calls: CallSet, name: str, record: Record) -> None:
    """Keep the share of the boundaries that lie within an annotation's extents, and speak up if it is low."""
    on = calls.boundaries_on
    reached = [
        ((on[chrom] >= first) & (on[chrom] <= last)).sum() for chrom, (first, last) in extents.items() if chrom in on
    ]
    rate = float(sum(reached) / len(calls.boundaries))
    record.add("annotations", {"name": name, "match_rate": round(rate, 4)})
    message = f"{name} reaches only {rate:.0%} of the boundaries of {calls.name}"
    if rate == 0:
        raise InputError(f"{message}. {_REMEDY}")
    if rate < 0.95:
        record.warn(f"{message}; the rest lie on chromosomes or stretches where it has nothing. {_REMEDY}")


def _known(assemblies: Iterable[str | None]) -> set[str]:
    """Each assembly whose name is known, in one spelling."""
    return {key for name in assemblies if name and (key := assembly_key(name))}


def _check_ends(rows: Mapping[str, np.ndarray], calls: CallSet, name: str, record: Record) -> None:
    """Rows beyond a length that is stated to the base are of another assembly. A round length may be a map's end."""
    sizes = calls.chromsizes
    beyond = {chrom: int((part[0] >= sizes[chrom]).sum()) for chrom, part in rows.items() if chrom in sizes}
    if count := sum(beyond.values()):
        chrom, total = max(beyond, key=lambda each: beyond[each]), sum(part.shape[1] for part in rows.values())
        message = (
            f"{count:,} of the {total:,} intervals of {name} ({count / total:.1%}) lie beyond the end of their "
            f"chromosome, as on {chrom}, which has {sizes[chrom]:,} bp in {calls.name}. {_REMEDY}"
        )
        if sizes[chrom] % _ROUND:
            raise InputError(message)
        record.warn(message)


def _check_gaps(rows: Mapping[str, np.ndarray], calls: CallSet, name: str, record: Record) -> None:
    """Nothing maps to the centromeres of the map's assembly, so an annotation that fills them is on another.

    Only the middle half of a gap counts: false peaks pile up in the repeats at its edges.
    """
    if "scores" not in calls.tables:
        return
    regions_on = Counter(region.chrom for region in calls.regions)
    found, expected = 0, 0.0
    for chrom, positions in calls.edges_on.items():
        if chrom not in rows or regions_on[chrom] > 1:
            continue
        starts, steps = np.sort(rows[chrom][0]), np.diff(positions)
        gap = steps >= max(_LONG_GAP, 20 * calls.resolution)
        middles = positions[:-1][gap, None] + steps[gap, None] * np.array([0.25, 0.75])
        found += np.diff(np.searchsorted(starts, middles)).sum()
        density = np.diff(np.searchsorted(starts, positions))[~gap].sum() / max(steps[~gap].sum(), 1)
        expected += density * steps[gap].sum() / 2
    if found >= 20 and found > expected / 2:
        record.warn(
            f"{found:,} intervals of {name} lie in long stretches where {calls.name} has no data, such as "
            f"centromeres, at {found / max(expected, 1):.0%} of their density elsewhere. {_REMEDY}"
        )


def _extent(starts: np.ndarray, ends: np.ndarray) -> tuple[float, float]:
    """The part of a chromosome that its intervals speak for, with a margin that grows as they thin."""
    first, last = starts.min(), ends.max()
    margin = max(3e6, 20 * (last - first) / len(starts)) if len(starts) >= 20 else np.inf
    return first - margin, last + margin
