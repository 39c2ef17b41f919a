"""A matrix of one locus, placed by `--chrom chr3:33.9Mb-35.4Mb` or `--chrom chr3:33.9Mb`."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import Region, format_size, parse_region, parse_size
from tadloom.io.limits import MAX_BINS, MAX_POSITION
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.sources import Rebinned


class Locus(NamedTuple):
    chrom: str
    start: int = 0
    end: int | None = None


def parse_locus(text: str) -> Locus:
    """A name such as `HLA-A*01:01` stays a name."""
    name, _, span = text.rpartition(":")
    if not name or not re.fullmatch(r" ?\d.*", span) or re.fullmatch(r"\d{2,3}[A-Z]?", span):
        return Locus(text)
    if re.fullmatch(r" ?[\d,_]+(\.\d+)? ?[A-Za-z]*", span):
        return Locus(name, parse_size(span))
    return Locus(*parse_region(text, {name.strip(): MAX_POSITION}, "--chrom"))


def at_locus(contact_map: ContactMap, locus: Locus) -> ContactMap:
    """Move a map that counts from the locus's start to that start. One that already lies there stays."""
    chrom, start, end = locus
    if not start and end is None:
        return contact_map
    size = contact_map.source.resolution
    first, n_bins = start // size, -(-contact_map.chromsizes[chrom] // size)
    covering = None if end is None else -(-end // size) - first
    # A matrix without labels has all its bins. Other text ends with its last contact, and may hold true positions.
    if not contact_map.sizes_known and not contact_map.has_contacts(Region(chrom, 0, (first + 1) * size)):
        first, n_bins = (0, n_bins - first) if n_bins > first else (first, n_bins)
    if covering is not None and (n_bins > covering + 1 or (contact_map.sizes_known and n_bins < covering - 1)):
        raise InputError(
            f"{contact_map} has {n_bins:,} bins of {format_size(size)}, but {Region(chrom, start, end or 0)} has "
            f"{covering:,}; check --chrom and -r."
        )
    if not first:
        return replace(contact_map, sizes_known=False)
    if first + n_bins > MAX_BINS:
        raise InputError(f"{contact_map} would reach beyond the limit of {MAX_BINS:,} bins; check --chrom and -r.")
    if start % size > 1:
        moved = f"Bins start at multiples of their size, so {contact_map} is placed at {first * size:,}."
        contact_map = contact_map.warned(moved)
    source = Rebinned.of(contact_map.source, {chrom: first + np.arange(n_bins)}, size)
    return replace(contact_map, source=source, chromsizes={chrom: (first + n_bins) * size}, sizes_known=False)
