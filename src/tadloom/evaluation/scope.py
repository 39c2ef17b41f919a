"""The part of the genome in which calls are judged."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tadloom.biology.features import Features
from tadloom.biology.matching import check_lengths, match_chroms
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom, parse_region
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.limits import MAX_POSITION
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import TableSource


def analysed(features: Features) -> list[Region] | None:
    """The regions that a result covers. A BED file does not say."""
    return None if features.result is None else [Region(*region) for region in features.result.run["regions"]]


def overlaps(first: Sequence[Region], second: Sequence[Region]) -> list[Region]:
    """The stretches that lie in both lists of regions, spelled as in the first."""
    return [
        Region(one.chrom, start, end)
        for one in first
        for other in second
        if find_chrom(one.chrom, [other.chrom])
        and (start := max(one.start, other.start)) < (end := min(one.end, other.end))
    ]


def inside(regions: Sequence[Region], chrom: pd.Series | str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Which spans lie wholly in one of the regions."""
    keep = np.zeros(len(starts), dtype=bool)
    for region in regions:
        keep |= np.asarray(chrom == region.chrom) & (starts >= region.start) & (ends <= region.end)
    return keep


def narrowed(
    features: Features, asked: Sequence[str], view: TableSource | None
) -> tuple[Features, list[Region] | None]:
    """The features in the regions that the user asks for, and those regions; None if they are a whole BED file."""
    regions = analysed(features)
    sizes = features.chromsizes or dict.fromkeys(features.chroms, MAX_POSITION)
    wanted = [parse_region(text, sizes, features.name) for text in asked]
    if view is not None:
        wanted += [Region(*row) for row in read_intervals(view)[["chrom", "start", "end"]].to_numpy().tolist()]
    elif not wanted:
        return features, regions
    regions = overlaps(regions or [Region(chrom, 0, size) for chrom, size in sizes.items()], wanted)
    for one, other in pairwise(sorted(regions)):
        if one.chrom == other.chrom and other.start < one.end:
            raise InputError(f"the regions {one} and {other} overlap, so calls would count twice; join them.")
    boundaries, domains = features.boundaries, features.domains
    boundaries = boundaries[inside(regions, boundaries.chrom, *[boundaries.position.to_numpy()] * 2)]
    if boundaries.empty:
        raise InputError(f"{features.name} has no boundary in the regions asked for; choose others.")
    domains = domains[inside(regions, domains.chrom, domains.start.to_numpy(), domains.end.to_numpy())]
    return replace(features, boundaries=boundaries, domains=domains), regions


def on_map(features: Features, regions: list[Region] | None, contact_map: ContactMap) -> list[Region]:
    """The regions with domains that the map has, on its grid, and spelled as the features spell them."""
    spelling = match_chroms(contact_map.chromsizes, features, str(contact_map))
    sizes = {ours: contact_map.chromsizes[theirs] for theirs, ours in spelling.items()}
    if contact_map.sizes_known:
        check_lengths(sizes, features, str(contact_map))
    called = list(features.need_domains().chrom.unique())
    if absent := [chrom for chrom in called if chrom not in sizes]:
        features.warn(f"{contact_map} lacks {', '.join(absent)}, so the domains there are not held against the map.")
    whole = [Region(chrom, 0, size) for chrom, size in sizes.items() if chrom in called]
    if not (shared := whole if regions is None else overlaps(whole, regions)):
        raise InputError(f"{contact_map} covers none of the domains of {features.name}; give their map with --map.")
    return [region._replace(start=region.start - region.start % contact_map.resolution) for region in shared]
