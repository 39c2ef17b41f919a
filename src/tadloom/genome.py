"""Genomic sizes, regions and chromosome names."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from tadloom.errors import InputError

_UNITS = {"": 1, "b": 1, "bp": 1, "k": 10**3, "kb": 10**3, "m": 10**6, "mb": 10**6}


class Region(NamedTuple):
    """A stretch of a chromosome: 0-based, half-open, in base pairs."""

    chrom: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start:,}-{self.end:,}"


def parse_size(size: int | str) -> int:
    """Base pairs in `25000`, `25,000`, `25kb` or `1.5 Mb`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", str(size).strip().lower().replace(",", "").replace("_", ""))
    if not match or match[2] not in _UNITS or (bases := Decimal(match[1]) * _UNITS[match[2]]) % 1:
        raise InputError(f"{size!r} is not a size in base pairs; write it like 25000 or 25kb.")
    return int(bases)


def format_size(bases: float) -> str:
    """`25 kb`, `1.5 Mb` or `500 bp`."""
    unit, scale = ("Mb", 10**6) if bases >= 10**6 else ("kb", 10**3) if bases >= 10**3 else ("bp", 1)
    return f"{bases / scale:.10g} {unit}"


def chrom_key(name: str) -> str:
    """A spelling that is equal for `chr1` and `1`, and for `chrM` and `MT`."""
    key = name.lower().removeprefix("chr")
    return "m" if key == "mt" else key


def find_chrom(name: str, known: Iterable[str]) -> str | None:
    """The spelling that `known` uses for a chromosome, or None."""
    known = list(known)
    return name if name in known else next((other for other in known if chrom_key(other) == chrom_key(name)), None)


def parse_region(text: str, chromsizes: Mapping[str, int], owner: str = "the map") -> Region:
    """The region `chr2` or `chr2:8,000,000-48Mb`, spelled as in `chromsizes` and clipped to the chromosome."""
    if chrom := find_chrom(text, chromsizes):
        return Region(chrom, 0, chromsizes[chrom])
    name, _, span = text.rpartition(":") if ":" in text else (text, "", "")
    if not (chrom := find_chrom(name, chromsizes)):
        listed = ", ".join(list(chromsizes)[:25]) + (", ..." if len(chromsizes) > 25 else "")
        raise InputError(f"{owner} has no chromosome {name!r}. It has {listed}.")
    if span.count("-") != 1:
        raise InputError(f"{text!r} is not a region; write it like chr2 or chr2:8,000,000-48Mb.")
    start, end = map(parse_size, span.split("-"))
    if start >= min(end, chromsizes[chrom]):
        raise InputError(f"the region {text} is empty: {chrom} runs from 0 to {chromsizes[chrom]:,} in {owner}.")
    return Region(chrom, start, min(end, chromsizes[chrom]))
