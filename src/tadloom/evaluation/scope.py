"""The calls to judge, their map, and the part of the genome in which they are judged."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

from tadloom.errors import InputError
from tadloom.genome import Region, format_size, parse_region
from tadloom.intervals import intersection
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.limits import MAX_POSITION
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.text import listing
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import as_list, refuse, size_option
from tadloom.runs.matching import check_lengths, match_chroms, respelled
from tadloom.runs.options import READ_OPTIONS, MapOptions
from tadloom.runs.record import Record
from tadloom.runs.revisit import map_for_bed, result_maps

_PLACE_CALLS = ("resolution", "chrom", "first_bin")
"""The read options that also serve calls in bin numbers."""
_MAP_ONLY = [name for name in (*READ_OPTIONS, "scheduler", "checkpoint") if name not in _PLACE_CALLS]


def one_set(calls: CallSet) -> CallSet:
    if calls.conditions:
        raise InputError(f"{calls.name} holds the domains of several conditions; give the BED file of one of them.")
    return calls


def leading(sets: Mapping[str, CallSet]) -> CallSet:
    """The set by whose bins and spelling all are judged: the coarsest result or, without one, the coarsest BED file."""
    return max(sets.values(), key=lambda calls: (calls.is_result, calls.resolution))


def on_equal_terms(
    sets: Mapping[str, CallSet], contact_map: ContactMap | None, options: MapOptions, record: Record
) -> dict[str, CallSet]:
    """The sets `narrowed`; if there are several, to one size of bin and to the regions that all of them cover."""
    first = leading(sets)
    lead = narrowed(first, contact_map, options)
    if len(sets) == 1:
        return dict.fromkeys(sets, lead)
    if sizes := {each.resolution for each in sets.values() if each.is_result} - {lead.resolution}:
        record.warn(
            f"calls on bins of {listing(map(format_size, sorted(sizes)))} are judged, like all others, on bins of "
            f"{format_size(lead.resolution)}; -r sets another size."
        )
    regions, found = reduce(intersection, (each.covered for each in sets.values()), lead.covered), {}
    for name, calls in sets.items():
        # Every set's resolution is the same from here on, so it is no cause for a second warning.
        calls = calls if calls is first else respelled(replace(calls, resolution=first.resolution), first, record)
        found[name] = replace(calls, resolution=lead.resolution).inside(regions)
        if found[name].boundaries.empty:
            raise InputError(f"{name} has no boundary in the regions that all the sets cover; evaluate it on its own.")
    kept = {name: len(found[name].boundaries) / len(calls.boundaries) for name, calls in sets.items()}
    cut = [f"{share:.0%} of those of {name}" for name, share in kept.items() if share < 0.95]
    if cut and lead.regions == first.regions:
        record.warn(f"only boundaries in the regions that all the sets cover are judged: {listing(cut)}.")
    return found


def open_evidence_map(
    calls: CallSet, source: Any, needed: bool, options: MapOptions, record: Record
) -> ContactMap | None:
    """The map that was given or, if one is `needed`, the calls' own."""
    if source is None and not needed:
        refuse("without a map", **{name: options.get(name) for name in _MAP_ONLY})
        return None
    if calls.is_result and calls.kind == "call":
        return result_maps(calls, [0], source, options)[0]
    if source is None:
        raise InputError(f"--downsample needs the one map that {calls.name} belongs to; give it with --map.")
    return map_for_bed(calls, source, options, record)


def narrowed(calls: CallSet, contact_map: ContactMap | None, options: MapOptions) -> CallSet:
    """The calls on the bins of the map or of `resolution`, in the regions that `region` and `view` ask for."""
    asked, view, resolution = as_list(options.get("region")), options.get("view"), options.get("resolution")
    if contact_map is not None:
        calls = replace(calls, resolution=contact_map.resolution)
    elif resolution is not None:
        calls = replace(calls, resolution=size_option("resolution", resolution))
    sizes = calls.chromsizes or dict.fromkeys(calls.chroms, MAX_POSITION)
    wanted = [parse_region(text, sizes, calls.name) for text in asked]
    if view is not None:
        wanted += [Region(*row) for row in read_intervals(view)[["chrom", "start", "end"]].to_numpy().tolist()]
    elif not wanted:
        return calls
    regions = intersection(calls.regions or [Region(chrom, 0, size) for chrom, size in sizes.items()], wanted)
    for one, other in pairwise(sorted(regions)):
        if one.chrom == other.chrom and other.start < one.end:
            raise InputError(f"the regions {one} and {other} overlap, so calls would count twice; join them.")
    if (calls := calls.inside(regions)).boundaries.empty:
        raise InputError(f"{calls.name} has no boundary in the regions asked for; choose others.")
    return calls


def on_map(calls: CallSet, contact_map: ContactMap, record: Record) -> list[Region]:
    """The regions with domains that the map has, on its grid, and spelled as the calls spell them."""
    spelling = match_chroms(contact_map.chromsizes, calls, str(contact_map), record)
    sizes = {ours: contact_map.chromsizes[theirs] for theirs, ours in spelling.items()}
    if contact_map.sizes_known:
        check_lengths(sizes, calls, str(contact_map), record)
    called = list(calls.need_domains().chrom.unique())
    if absent := [chrom for chrom in called if chrom not in sizes]:
        record.warn(f"{contact_map} lacks {', '.join(absent)}, so the domains there are not held against the map.")
    whole = [Region(chrom, 0, size) for chrom, size in sizes.items() if chrom in called]
    if not (shared := intersection(whole, calls.regions) if calls.regions else whole):
        raise InputError(f"{contact_map} covers none of the domains of {calls.name}; give their map with --map.")
    return [region._replace(start=region.start - region.start % contact_map.resolution) for region in shared]
