"""Coming back to a result: its maps, wherever they are now."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tadloom.biology.features import Features
from tadloom.biology.matching import match_chroms
from tadloom.errors import InputError
from tadloom.genome import find_chrom
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import open_map, reopen, resolutions_of
from tadloom.io.text import listing
from tadloom.results.result import Result
from tadloom.runs.arguments import as_list
from tadloom.runs.options import READ_OPTIONS


def result_maps(result: Result, places: Iterable[int], given: Any, options: Mapping[str, Any]) -> dict[int, ContactMap]:
    """Open the run's inputs at `places`: from where they were, or from `given`, which holds one source for each."""
    inputs, sources = result.run["inputs"], as_list(given)
    if sources and len(sources) != len(inputs):
        names = ", ".join(str(entry["name"]) for entry in inputs)
        raise InputError(f"--map got {len(sources)}, but the result needs {len(inputs)}, in this order: {names}.")
    reading = {name: options[name] for name in READ_OPTIONS if options.get(name) is not None}
    return {i: _open_again(result, inputs[i], sources[i] if sources else None, reading) for i in places}


def _open_again(result: Result, entry: dict[str, Any], source: Any, reading: dict[str, Any]) -> ContactMap:
    if source is None and not (entry.get("path") and Path(entry["path"].partition("::")[0]).exists()):
        where = f"is no longer at {entry['path']}" if entry.get("path") else "was not read from a file"
        raise InputError(f"the map {entry['name']} {where}; say where it is with --map.")
    if reading.keys() - {"resolution"}:  # The user knows better than the record how to read it.
        contact_map = open_map(entry["path"] if source is None else source, **entry["options"] | reading)
    else:
        contact_map = reopen(entry | {"options": entry["options"] | reading}, source)
    ours, theirs = result.run["chromsizes"], contact_map.chromsizes
    sizes = {chrom: theirs[found] for chrom in ours if (found := find_chrom(chrom, theirs))}
    wrong = [chrom for chrom in sizes if abs(sizes[chrom] - ours[chrom]) > result.run["resolution"]]
    if not sizes or (wrong and contact_map.sizes_known):
        has = f"{sizes[wrong[0]]:,} bp of {wrong[0]}, not {ours[wrong[0]]:,}" if wrong else f"no {listing(ours)}"
        raise InputError(f"{contact_map} is not the map of this result: it has {has}. Give that map with --map.")
    return contact_map


def map_for_bed(features: Features, source: Any, options: Mapping[str, Any]) -> ContactMap:
    """Open a map for calls that have no record of one. Of several resolutions, that of their grid is taken."""
    reading: Any = {name: options[name] for name in READ_OPTIONS if options.get(name) is not None}
    if "resolution" not in reading and features.resolution in resolutions_of(source):
        reading["resolution"] = features.resolution
    return open_map(source, **reading)


def as_result(features: Features, contact_map: ContactMap | None) -> Result:
    """A BED file as a result of `call` on the map, if there is one."""
    sizes = dict(features.edges.groupby("chrom", sort=False).position.max() + features.resolution)
    if contact_map is not None:
        spelling = match_chroms(contact_map.chromsizes, features, str(contact_map))
        sizes = {ours: contact_map.chromsizes[theirs] for theirs, ours in spelling.items()}
    run = {
        "inputs": [{"name": features.name if contact_map is None else f"{contact_map.name} with {features.name}"}],
        "resolution": features.resolution if contact_map is None else contact_map.resolution,
        "chromsizes": sizes,
        "regions": [[chrom, 0, size] for chrom, size in sizes.items()],
    }
    return Result("call", {"domains": features.domains, "boundaries": features.boundaries}, run)
