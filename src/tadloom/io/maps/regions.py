"""Which regions of a set of maps to work on."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, format_size, parse_region, spellings_in
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.maps.agreement import joint_chromsizes, refuse_no_common, spelled_alike
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import TableSource, describe
from tadloom.io.text import listing

MIN_BINS = 10
"""A region of fewer bins cannot hold a boundary with a domain on either side."""


class ChosenRegions(NamedTuple):
    chromsizes: dict[str, int]
    regions: list[Region]
    skipped: list[tuple[Region, str]]


def select_regions(
    maps: Sequence[ContactMap], region: str | Sequence[str] | None = None, view: TableSource | None = None
) -> ChosenRegions:
    """The regions asked for, or else all chromosomes, that are long enough and have contacts in every map."""
    refuse_no_common(maps := spelled_alike(maps))
    sizes, resolution = joint_chromsizes(maps), maps[0].resolution
    owner = str(maps[0]) if len(maps) == 1 else "the set of maps"
    texts = [region] if isinstance(region, str) else list(region or ())
    asked = [parse_region(str(text), sizes, owner) for text in texts]
    inside, outside = ([], []) if view is None else _view(view, sizes, owner)
    asked = asked + inside or [Region(chrom, 0, size) for chrom, size in sizes.items() if size > 0]
    regions, skipped = [], [(each, "not in the map") for each in outside]
    for each in _on_grid(asked, sizes, resolution):
        if reason := _why_not(each, maps):
            skipped.append((each, reason))
        else:
            regions.append(each)
    if not regions:
        _refuse_nothing_left(maps, skipped, owner)
    return ChosenRegions(sizes, regions, skipped)


def summary_of(skipped: Sequence[tuple[str, str]]) -> str:
    """One line for any number of names and reasons."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped:
        by_reason.setdefault(reason, []).append(name)
    return listing([f"{listing(names, 4)} ({reason})" for reason, names in by_reason.items()], 4).replace("), ", "); ")


def name_of(region: Region, chromsizes: Mapping[str, int]) -> str:
    """`chr2` for a whole chromosome."""
    return region.chrom if region == (region.chrom, 0, chromsizes.get(region.chrom)) else str(region)


def _view(view: TableSource, sizes: Mapping[str, int], owner: str) -> tuple[list[Region], list[Region]]:
    """A view's regions on the maps' chromosomes, clipped to them, and the others."""
    if not isinstance(view, str | os.PathLike | pd.DataFrame):
        raise InputError(f"a {type(view).__name__} is not a view; give a BED file or a DataFrame, or use `region`.")
    table = read_intervals(view)
    spelling = spellings_in(table["chrom"], sizes)
    inside, outside = [], []
    for name, start, end in table[["chrom", "start", "end"]].itertuples(index=False):
        if (chrom := spelling.get(name)) and start < min(end, sizes[chrom]):
            inside.append(Region(chrom, start, min(end, sizes[chrom])))
        else:
            outside.append(Region(name, start, end))
    if not inside:
        raise InputError(f"{describe(view)} has no region inside {owner}, which has {listing(sizes)}; check --view.")
    return inside, outside


def _on_grid(regions: Sequence[Region], sizes: Mapping[str, int], resolution: int) -> Iterator[Region]:
    """In the maps' order, widened to whole bins. A bin that two neighbours share goes to the first."""
    order = {chrom: number for number, chrom in enumerate(sizes)}
    ordered = sorted(set(regions), key=lambda region: (order[region.chrom], region.start))
    for left, right in pairwise(ordered):
        if left.chrom == right.chrom and right.start < left.end:
            raise InputError(f"the regions {left} and {right} overlap; join them into one, or run them separately.")
    reached: dict[str, int] = {}
    for chrom, start, end in ordered:
        first = max(start // resolution * resolution, reached.get(chrom, 0))
        reached[chrom] = min(-(-end // resolution) * resolution, sizes[chrom])
        yield Region(chrom, first, reached[chrom])


def _why_not(region: Region, maps: Sequence[ContactMap]) -> str | None:
    if region.end - region.start <= (MIN_BINS - 1) * maps[0].resolution:
        return f"under {MIN_BINS} bins of {format_size(maps[0].resolution)}"
    for each in maps:
        if region.chrom not in each.chromsizes:
            return f"not in {each.name}"
    empty = next((each for each in maps if not each.has_contacts(region)), None)
    return None if empty is None else "no contacts" + (f" in {empty.name}" if len(maps) > 1 else "")


def _refuse_nothing_left(maps: Sequence[ContactMap], skipped: Sequence[tuple[Region, str]], owner: str) -> None:
    resolution, longest = maps[0].resolution, max(maps[0].chromsizes.values(), default=0)
    if 0 < longest <= (MIN_BINS - 1) * resolution:
        raise InputError(
            f"bins of {format_size(resolution)} are too large for {owner}, whose longest chromosome has "
            f"{format_size(longest)}; for {MIN_BINS} bins, choose a resolution of {format_size(longest // MIN_BINS)} "
            "or finer."
        )
    for each in maps:
        if not any(each.has_contacts(Region(chrom, 0, size)) for chrom, size in each.chromsizes.items()):
            raise InputError(
                f"{each} has no contacts between the bins of any chromosome: off its diagonal it is all zero or "
                "missing. Check the step that wrote it."
            )
    named = [(name_of(region, maps[0].chromsizes), reason) for region, reason in skipped]
    raise InputError(f"{owner} has nothing to work on: {summary_of(named)}. Choose another --region or resolution.")
