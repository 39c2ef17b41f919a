"""The maps that a set of calls belongs to, wherever they are now."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.genome import Region, pair_chroms
from tadloom.io.maps.agreement import check_agreement, spelled_alike
from tadloom.io.maps.contact_map import ContactMap, ReadOptions
from tadloom.io.maps.opener import open_map, open_maps, reopen, resolutions_of
from tadloom.io.text import listing
from tadloom.results.call_set import CallSet
from tadloom.results.folder import maps_of
from tadloom.runs.arguments import as_list
from tadloom.runs.matching import match_chroms
from tadloom.runs.record import Record
from tadloom.runs.study import read_options

Entry = dict[str, Any]
"""One of the `inputs` of `run.json`."""


def result_maps(
    calls: CallSet, places: Iterable[int], given: Any, options: Mapping[str, Any], record: Record
) -> dict[int, ContactMap]:
    """Open the run's inputs at `places`: from `given`, in any order, or else from where they were."""
    inputs, reading = maps_of(calls.run), read_options(options)
    moved = _paired(inputs, named_maps(given), reading)
    maps = {place: moved.get(place) or _in_place(inputs[place], reading) for place in places}
    for place, contact_map in maps.items():
        _check_fit(contact_map, calls)
        if place in moved and has_other_counts(contact_map, inputs[place]):
            record.warn(
                f"the map given for {sample_of(inputs[place])}, {contact_map.name}, has other counts than the one "
                "that the result was made from."
            )
    return maps


def sample_of(entry: Entry) -> str:
    return str(entry.get("sample") or entry["name"])


def named_maps(given: Any) -> list[tuple[str | None, Any]]:
    """The sources of `--map`, each with the name that a mapping or `NAME=PATH` gives it."""
    if isinstance(given, Mapping):
        return [(str(name), source) for name, source in given.items()]
    named: list[tuple[str | None, Any]] = []
    for source in as_list(given):
        if isinstance(source, str) and "=" in source and not _exists(source):
            name, _, path = source.partition("=")
            named.append((name, path) if _exists(path) else (None, source))
        else:
            named.append((None, source))
    return named


def _exists(path: str) -> bool:
    return Path(path).exists() or Path(path.partition("::")[0]).exists()


def _paired(
    inputs: Sequence[Entry], given: Sequence[tuple[str | None, Any]], reading: ReadOptions
) -> dict[int, ContactMap]:
    """Each given map under the place of the input that it stands for."""
    moved: dict[int, ContactMap] = {}
    samples = listing(map(sample_of, inputs), 20)
    for name, source in given:
        places = range(len(inputs)) if name is None else _called(name, inputs)
        if name is not None and len(places) != 1:
            raise InputError(f"--map names {name}, which is not one of the result's samples: {samples}.")
        opened = _opened_as(source, {place: inputs[place] for place in places}, reading)
        contact_map = next(iter(opened.values()))
        if not (found := list(places) if len(places) == 1 else _recognised(opened, inputs)):
            raise InputError(
                f"neither the name nor the counts of {contact_map} tell which of the result's samples it is "
                f"({samples}). Say which is which, as in --map {sample_of(inputs[0])}=FILE."
            )
        if not (free := [place for place in found if place not in moved]):
            raise InputError(
                f"--map gives both {moved[found[0]]} and {contact_map} for {sample_of(inputs[found[0]])}; give one "
                "map for each sample, if need be as --map SAMPLE=FILE."
            )
        moved[free[0]] = opened[free[0]]
    return moved


def _called(name: str, inputs: Sequence[Entry]) -> list[int]:
    """The places of the inputs with this sample, file or condition. The exact spelling goes before any other case."""
    for spelled in (str, str.casefold):
        for key in ("sample", "name", "condition"):
            if found := [i for i, entry in enumerate(inputs) if spelled(str(entry.get(key))) == spelled(name)]:
                return found
    return []


def _opened_as(source: Any, entries: Mapping[int, Entry], reading: ReadOptions) -> dict[int, ContactMap]:
    """The source as each of these inputs was read, where it can be read so. It is read once for equal options."""
    opened: dict[int, ContactMap] = {}
    failure = None
    for place, entry in entries.items():
        alike = next((each for at, each in opened.items() if entries[at]["options"] == entry["options"]), None)
        try:
            opened[place] = alike or _open(entry | {"name": None}, source, reading)
        except InputError as error:
            failure = error
    if failure and not opened:
        raise failure
    return opened


def _recognised(opened: Mapping[int, ContactMap], inputs: Sequence[Entry]) -> list[int]:
    """The inputs that a map is: by its checksum, else by its name, else by a sum of counts that no other has."""
    if copies := [place for place, each in opened.items() if each.source.checksum == inputs[place].get("checksum")]:
        return copies
    namesakes = [place for place in _called(next(iter(opened.values())).name, inputs) if place in opened]
    as_deep = [
        place
        for place, each in opened.items()
        if each.total_contacts and inputs[place].get("total_contacts") and not has_other_counts(each, inputs[place])
    ]
    if len(as_deep) == 1 and len(namesakes) == 1 and as_deep != namesakes:
        return []
    return next((found for found in (namesakes, as_deep) if len(found) == 1), [])


def _open(entry: Entry, source: Any, reading: ReadOptions) -> ContactMap:
    if reading.keys() - {"resolution"}:  # The user knows better than the record how to read it.
        return open_map(entry["path"] if source is None else source, **entry["options"] | reading)
    return reopen(entry | {"options": entry["options"] | reading}, source)


def _in_place(entry: Entry, reading: ReadOptions) -> ContactMap:
    """The map at its recorded path, unless the file there has been replaced."""
    if not (entry.get("path") and _exists(entry["path"])):
        where = "is no longer where it was" if entry.get("path") else "was not read from a file"
        raise InputError(f"the map {entry['name']} {where}; say where it is with --map.")
    contact_map = _open(entry, None, reading)
    # Another resolution may be stored apart, with a checksum of its own.
    as_then = reopen(entry) if reading.keys() == {"resolution"} else contact_map
    if reading.keys() <= {"resolution"} and has_other_counts(as_then, entry):
        raise InputError(
            f"the map {entry['name']} has changed since the result was made from it. Make the result again, or give "
            "the map to use with --map."
        )
    return contact_map


def has_other_counts(contact_map: ContactMap, entry: Entry) -> bool:
    """A checksum is a format's own. The sum of the counts serves for another format, and in results without one."""
    stored_as = entry["format"], entry["options"].get("resolution")
    if "checksum" in entry and (contact_map.format, contact_map.resolution) == stored_as:
        return contact_map.source.checksum != entry["checksum"]
    then, now = entry.get("total_contacts"), contact_map.total_contacts
    return bool(then and now and not math.isclose(then, now, rel_tol=1e-6))


def _check_fit(contact_map: ContactMap, calls: CallSet) -> None:
    """Refuse a map whose chromosomes are not those of a result."""
    ours, theirs = calls.chromsizes, contact_map.chromsizes
    sizes = {chrom: theirs[found] for chrom, found in pair_chroms(ours, theirs).items()}
    wrong = [chrom for chrom in sizes if abs(sizes[chrom] - ours[chrom]) > calls.resolution]
    if not sizes or (wrong and contact_map.sizes_known):
        has = f"{sizes[wrong[0]]:,} bp of {wrong[0]}, not {ours[wrong[0]]:,}" if wrong else f"no {listing(ours)}"
        raise InputError(f"{contact_map.name} is not the map of this result: it has {has}. Give that map with --map.")


def open_named(given: Any, options: Mapping[str, Any]) -> list[ContactMap]:
    """Maps to set side by side, under their own names or those that are given. They must agree in their bins."""
    names, sources = zip(*named_maps(given), strict=True)
    maps = spelled_alike(open_maps(sources, read_options(options)))
    check_agreement(maps)
    return [replace(each, name=name or each.name) for name, each in zip(names, maps, strict=True)]


def maps_for(calls: CallSet, given: Any, options: Mapping[str, Any], record: Record) -> list[ContactMap]:
    """Open maps that the calls were not made from. Of several resolutions, that of the calls is taken."""
    reading = dict(read_options(options))
    if all(calls.resolution in resolutions_of(source) for _, source in named_maps(given)):
        reading.setdefault("resolution", calls.resolution)
    maps = open_named(given, (calls.run["inputs"][0]["options"] if calls.is_result else {}) | reading)
    for each in maps:
        record.warn(*each.warnings)
        if calls.is_result:
            _check_fit(each, calls)
    return maps


def placed_on(calls: CallSet, contact_map: ContactMap | None, record: Record) -> CallSet:
    """The calls of a BED file with the chromosomes and bins of their map or, without one, as far as they reach."""
    if contact_map is None:
        sizes = {chrom: edges[-1] + calls.resolution for chrom, edges in calls.edges_on.items()}
    else:
        spelling = match_chroms(contact_map.chromsizes, calls, str(contact_map))
        sizes = {ours: contact_map.chromsizes[theirs] for theirs, ours in spelling.items()}
        calls = replace(calls, name=f"{contact_map.name} with {calls.name}", resolution=contact_map.resolution)
    return replace(calls, chromsizes=sizes, regions=[Region(chrom, 0, size) for chrom, size in sizes.items()])
