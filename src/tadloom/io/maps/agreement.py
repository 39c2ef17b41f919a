"""Whether maps can be laid over each other, the chromosomes that they then have, and the regions to work on."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, format_size, pair_chroms, parse_region, spellings_in
from tadloom.io.intervals import read_intervals
from tadloom.io.maps.contact_map import ContactMap, Pooled
from tadloom.io.tables import TableSource, describe
from tadloom.io.text import listing

_SYNONYMS = {
    "hg18": "ncbi36|assembly18", "hg19": "grch37|b37|hs37d5|g1k_v37|assembly19", "hg38": "grch38|hs38dh?|assembly38",
    "hs1": "chm13v2", "mm9": "ncbim37|mgscv37", "mm10": "grcm38", "mm39": "grcm39", "dm3": "bdgp5", "dm6": "bdgp6",
    "ce11": "wbcel235", "danrer10": "grcz10", "danrer11": "grcz11",
}  # fmt: skip
_UCSC_NAME = r"(?:hg|mm|dm|ce|rn|danrer|galgal|saccer|susscr|bostau|xentro|pantro|rhemac|canfam)\d\d?|hs1"
MIN_BINS = 10
"""A region of fewer bins cannot hold a boundary with a domain on either side."""


def stated_assembly(text: str | None) -> str | None:
    """An assembly's name, or None for `unknown` and for the path of a sizes file, which Juicer stores in its place."""
    is_name = (
        text and re.fullmatch(r"[\w. -]+", text) and not re.search(r"(?i)^(unknown|none|null|na)$|sizes?$|\.txt$", text)
    )
    return text if is_name else None


def assembly_key(text: str | None) -> str | None:
    """UCSC's name for the one known assembly that a text names: `hg38` for `GRCh38.p13` and `hg38_no_alt`."""
    text = (text or "").lower()
    for name, others in _SYNONYMS.items():
        text = re.sub(others, name, text)
    names = set(re.findall(rf"(?<![a-z\d])(?:{_UCSC_NAME})(?![a-z\d])", text))
    return names.pop() if len(names) == 1 else None


def check_agreement(maps: Sequence[ContactMap]) -> None:
    """Refuse maps of different resolutions, or of assemblies that are known to differ. The name is free text."""
    named = [each for each in maps if assembly_key(each.assembly)]
    for other in named[1:]:
        if assembly_key(other.assembly) != assembly_key(named[0].assembly):
            raise InputError(
                f"{named[0]} is on {named[0].assembly} but {other} is on {other.assembly}; give maps of one assembly."
            )
    for other in maps[1:]:
        if other.resolution != maps[0].resolution:
            raise InputError(
                f"{maps[0]} has bins of {format_size(maps[0].resolution)} but {other} has bins of "
                f"{format_size(other.resolution)}; give -r with a multiple of both."
            )


def spelled_alike(maps: Sequence[ContactMap]) -> list[ContactMap]:
    """The maps, with each chromosome spelled as in the first map that has it."""
    known: dict[str, int] = {}
    alike = []
    for each in maps:
        alike.append(each.renamed(pair_chroms(each.chromsizes, known)))
        known |= alike[-1].chromsizes
    return alike


def joint_chromsizes(maps: Sequence[ContactMap]) -> dict[str, int]:
    """The chromosomes of maps that are spelled alike. Lengths that contradict each other are refused."""
    holders: dict[str, list[ContactMap]] = {}
    for each in maps:
        for name in each.chromsizes:
            holders.setdefault(name, []).append(each)
    return {name: _length(name, held) for name, held in holders.items()}


def _length(name: str, maps: Sequence[ContactMap]) -> int:
    """The length that is stated to the base if there is one, else that in whole bins, else the furthest contact's."""

    def trust(each: ContactMap) -> tuple[bool, bool, int]:
        size = each.chromsizes[name]
        return each.sizes_known, each.sizes_known and size % each.source.resolution != 0, size

    length = (best := max(maps, key=trust)).chromsizes[name]
    for other in maps:
        known, exact, size = trust(other)
        slack = 0 if exact else 2 * other.resolution - 1  # Programs round up, and some add a bin.
        if size - length > slack or (known and length - size > slack):
            raise InputError(
                f"{name} is {length:,} bp long in {best} but {'is' if known else 'reaches'} {size:,} bp in {other}; "
                "give maps of one assembly and, for text, check -r and --chrom."
            )
    return length


def refuse_no_common(maps: Sequence[ContactMap]) -> None:
    """Refuse maps, spelled alike, that share no chromosome."""
    common = set(maps[0].chromsizes)
    for other in maps[1:]:
        if not (common := common & other.chromsizes.keys()):
            ours, theirs = (next(iter(each.chromsizes), "") for each in (maps[0], other))
            raise InputError(
                f"the maps have no chromosome in common: {maps[0]} has {listing(maps[0].chromsizes)}, "
                f"and {other} has {listing(other.chromsizes)}. If these are the same, pair them with "
                f"--rename-chroms {theirs}={ours}, where * may stand for any part of a name."
            )


def pool(maps: Sequence[ContactMap], name: str = "", path: str | None = None, kind: str = "") -> ContactMap:
    """The sum of maps, with the read options that any of them used."""
    return replace(_summed(spelled_alike(maps)), name=name, path=path, format=kind)


def genome_of(maps: Sequence[ContactMap]) -> ContactMap:
    """One map from those of its chromosomes, each of which was named for it rather than by `--chrom`."""
    genome = _summed(maps)
    return replace(genome, options={key: value for key, value in genome.options.items() if key != "chrom"})


def _summed(maps: Sequence[ContactMap]) -> ContactMap:
    check_agreement(maps)
    assembly = next((each.assembly for each in maps if each.assembly), None)
    options = {key: value for each in maps for key, value in each.options.items()}
    known, warnings = all(each.sizes_known for each in maps), tuple(text for each in maps for text in each.warnings)
    return ContactMap(Pooled.of(maps), maps[0].resolution, joint_chromsizes(maps), assembly, known, options, warnings)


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
