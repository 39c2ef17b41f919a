"""Genomic sizes, regions and chromosome names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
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
    """Base pairs in `25000`, `25,000`, `25kb`, `1.5 Mb` or `1,5 Mb`."""
    text = re.sub(r"^(\d+),(\d\d? ?[km])", r"\1.\2", str(size).strip().lower())
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text.replace(",", "").replace("_", ""))
    if not match or match[2] not in _UNITS or (bases := Decimal(match[1]) * _UNITS[match[2]]) % 1:
        raise InputError(f"{size!r} is not a size in base pairs; write it like 25000 or 25kb.")
    return int(bases)


def format_size(bases: float) -> str:
    """`25 kb`, `1.5 Mb` or `500 bp`."""
    unit, scale = ("Mb", 10**6) if bases >= 10**6 else ("kb", 10**3) if bases >= 10**3 else ("bp", 1)
    return f"{bases / scale:.10g} {unit}"


def chrom_key(name: str) -> str:
    """A spelling that is equal for `chr1`, `1` and `Chr01`, and for `chrM` and `MT`."""
    key = bare_chrom(name).lower()
    return "m" if key == "mt" else key


def bare_chrom(name: str) -> str:
    """The name without `chr` and leading zeros. Letter case is kept, since `2A` and `2a` may both exist."""
    return re.sub(r"(?i)^(chr)?(0+(?=\d))?", "", name)


def pair_chroms(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each name, the spelling that `known` uses. Closer spellings pair first, and no two names get the same one."""
    names, known = list(dict.fromkeys(names)), list(dict.fromkeys(known))
    pairs: dict[str, str] = {}
    for key in (str, bare_chrom, chrom_key):
        taken = set(pairs.values())
        if not (ours := _unique_by(key, [name for name in names if name not in pairs])):
            continue
        theirs = _unique_by(key, [name for name in known if name not in taken])
        pairs |= {name: theirs[spelling] for spelling, name in ours.items() if spelling in theirs}
    return {name: pairs[name] for name in names if name in pairs}


def spellings_in(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """As `pair_chroms`, for a file that may mix `chr1` and `1`, as one that was joined from two does."""
    pairs = pair_chroms(names := list(names), known)
    by_bare_name = _unique_by(bare_chrom, list(known))
    return {name: found for name in names if (found := pairs.get(name) or by_bare_name.get(bare_chrom(name)))}


def _unique_by(key: Callable[[str], str], names: list[str]) -> dict[str, str]:
    times = Counter(keys := list(map(key, names)))
    return {spelling: name for spelling, name in zip(keys, names, strict=True) if times[spelling] == 1}


def find_chrom(name: str, known: Collection[str]) -> str | None:
    """The spelling that `known` uses for a chromosome, or None. For many names, `pair_chroms` is quicker."""
    return name if name in known else pair_chroms([name], known).get(name)


def in_natural_order(chromsizes: Mapping[str, int]) -> dict[str, int]:
    """chr2 before chr10, for files that state no order."""
    return dict(
        sorted(chromsizes.items(), key=lambda item: re.sub(r"\d+", lambda digits: digits[0].zfill(12), item[0]))
    )


def chroms_in_name(file_name: str) -> list[str]:
    """The chromosomes that a file is named for, as `wt_chr1.txt.gz` and `1.matrix` are."""
    named = r"(?i)(?<![a-z])(?:chr(?:\d+[a-z]?|[xyzwm]|mt|[ivx]+)|(?:scaffold|contig)_?\d+)(?![a-z\d])"
    bare = re.match(r"(\d+[LR]?|[XYZW]|MT|[IVX]+)(\.|$)", file_name)
    return list(dict.fromkeys(re.findall(named, file_name))) or ([bare[1]] if bare else [])


def parse_region(text: str, chromsizes: Mapping[str, int], owner: str = "the map", around: int = 0) -> Region:
    """The region `chr2`, `chr2:8,000,000-48Mb`, `chr2:8-48Mb` or a BED line, spelled and clipped as in `chromsizes`.

    Given `around`, one position stands for a region of that length with the position in its middle.
    """
    if chrom := find_chrom(text.strip(), chromsizes):
        return Region(chrom, 0, chromsizes[chrom])
    name, sides = _region_parts(text)
    if not (chrom := find_chrom(name, chromsizes)):
        listed = ", ".join(list(chromsizes)[:25]) + (", ..." if len(chromsizes) > 25 else "")
        raise InputError(f"{owner} has no chromosome {name!r}. It has {listed}.")
    if len(sides) == 1 and around and (middle := parse_size(sides[0])) <= chromsizes[chrom]:
        return Region(chrom, max(middle - around // 2, 0), min(middle + around // 2, chromsizes[chrom]))
    if len(sides) != 2 and not (len(sides) == 1 and around):
        raise InputError(f"{text!r} is not a region; write it like chr2 or chr2:8,000,000-48Mb.")
    start, end = _span(sides[0], sides[-1])
    if start >= min(end, chromsizes[chrom]):
        raise InputError(f"the region {text} is empty: {chrom} runs from 0 to {chromsizes[chrom]:,} in {owner}.")
    return Region(chrom, start, min(end, chromsizes[chrom]))


def _region_parts(text: str) -> tuple[str, list[str]]:
    """The chromosome, and the positions as they are written."""
    if bed := re.match(r"\s*([^\s:]+)\s+(\d[\d,]*)\s+(\d[\d,]*)(\s|$)", text):
        return bed[1], [bed[2], bed[3]]
    name, _, span = text.rpartition(":") if ":" in text else (text, "", "")
    return name.strip(), [side.strip() for side in re.split(r"[-\u2010-\u2015\u2212]|\.\.", span)]


def _span(first: str, last: str) -> tuple[int, int]:
    """A unit that is written once holds for both ends, if they are then in order: 17.4-21.7Mb, but 8000000-48Mb."""
    units = [side.lstrip("0123456789.,_ ") for side in (first, last)]
    if units[0] and not units[1]:
        plain = re.fullmatch(r"\d[\d,_]*", last) and parse_size(last) > parse_size(first)
        return parse_size(first), parse_size(last if plain else last + units[0])
    end = parse_size(last)
    if not units[0] and (start := parse_size(first + units[1])) < end:
        return start, end
    return (parse_size(first) if units[0] or "." not in first else start), end
