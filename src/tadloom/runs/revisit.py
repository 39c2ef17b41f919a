"""The maps that a set of calls belongs to, wherever they are now."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.genome import Region, pair_chroms
from tadloom.io.maps.contact_map import ContactMap, ReadOptions
from tadloom.io.maps.opener import open_map, reopen, resolutions_of
from tadloom.io.text import listing
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import as_list
from tadloom.runs.matching import match_chroms
from tadloom.runs.record import Record
from tadloom.runs.study import read_options

log = logging.getLogger(__name__)


def result_maps(calls: CallSet, places: Iterable[int], given: Any, options: Mapping[str, Any]) -> dict[int, ContactMap]:
    """Open the run's inputs at `places`: from where they were, or from `given`, which holds one source for each."""
    inputs, sources = calls.run["inputs"], as_list(given)
    if sources and len(sources) != len(inputs):
        names = ", ".join(str(entry["name"]) for entry in inputs)
        raise InputError(f"--map got {len(sources)}, but the result needs {len(inputs)}, in this order: {names}.")
    reading = read_options(options)
    return {i: _open_again(calls, inputs[i], sources[i] if sources else None, reading) for i in places}


def _open_again(calls: CallSet, entry: dict[str, Any], source: Any, reading: ReadOptions) -> ContactMap:
    if source is None and not (entry.get("path") and Path(entry["path"].partition("::")[0]).exists()):
        where = f"is no longer at {entry['path']}" if entry.get("path") else "was not read from a file"
        raise InputError(f"the map {entry['name']} {where}; say where it is with --map.")
    if reading.keys() - {"resolution"}:  # The user knows better than the record how to read it.
        contact_map = open_map(entry["path"] if source is None else source, **entry["options"] | reading)
    else:
        contact_map = reopen(entry | {"options": entry["options"] | reading}, source)
    ours, theirs = calls.chromsizes, contact_map.chromsizes
    sizes = {chrom: theirs[found] for chrom, found in pair_chroms(ours, theirs).items()}
    wrong = [chrom for chrom in sizes if abs(sizes[chrom] - ours[chrom]) > calls.run["resolution"]]
    if not sizes or (wrong and contact_map.sizes_known):
        has = f"{sizes[wrong[0]]:,} bp of {wrong[0]}, not {ours[wrong[0]]:,}" if wrong else f"no {listing(ours)}"
        raise InputError(f"{contact_map} is not the map of this result: it has {has}. Give that map with --map.")
    as_then = contact_map  # Another resolution is stored apart, so it has a checksum of its own.
    if contact_map.resolution != entry["options"].get("resolution") and source is None:
        as_then = reopen(entry) if reading.keys() == {"resolution"} else contact_map
    if _has_other_counts(as_then, entry):
        if source is None and "checksum" in entry and reading.keys() <= {"resolution"}:
            raise InputError(
                f"{contact_map} has changed since the result was made from it. Make the result again, or give the "
                "map to use with --map."
            )
        log.warning("%s has other counts than the map that the result was made from.", contact_map)
    return contact_map


def _has_other_counts(contact_map: ContactMap, entry: dict[str, Any]) -> bool:
    """A checksum is a format's own. The sum of the counts serves for another format, and in results without one."""
    if "checksum" in entry and (contact_map.format, contact_map.resolution) == (
        entry["format"],
        entry["options"].get("resolution"),
    ):
        return contact_map.source.checksum != entry["checksum"]
    then, now = entry.get("total_contacts"), contact_map.total_contacts
    return bool(then and now and not math.isclose(then, now, rel_tol=1e-6))


def map_for_bed(calls: CallSet, source: Any, options: Mapping[str, Any], record: Record) -> ContactMap:
    """Open a map for calls that have no record of one. Of several resolutions, that of their grid is taken."""
    reading = read_options(options)
    if "resolution" not in reading and calls.resolution in resolutions_of(source):
        reading["resolution"] = calls.resolution
    contact_map = open_map(source, **reading)
    record.warn(*contact_map.warnings)
    return contact_map


def placed_on(calls: CallSet, contact_map: ContactMap | None, record: Record) -> CallSet:
    """The calls of a BED file with the chromosomes and bins of their map or, without one, as far as they reach."""
    if contact_map is None:
        sizes = {chrom: edges[-1] + calls.resolution for chrom, edges in calls.edges_on.items()}
    else:
        spelling = match_chroms(contact_map.chromsizes, calls, str(contact_map), record)
        sizes = {ours: contact_map.chromsizes[theirs] for theirs, ours in spelling.items()}
        calls = replace(calls, name=f"{contact_map.name} with {calls.name}", resolution=contact_map.resolution)
    return replace(calls, chromsizes=sizes, regions=[Region(chrom, 0, size) for chrom, size in sizes.items()])
