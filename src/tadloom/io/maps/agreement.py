"""Whether maps can be laid over each other, and the chromosomes that they then have."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tadloom.errors import InputError
from tadloom.genome import format_size, pair_chroms
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.sources import Pooled
from tadloom.io.text import listing

_SYNONYMS = {
    "grch37": "hg19", "b37": "hg19", "hs37d5": "hg19", "grch38": "hg38", "ncbim37": "mm9", "grcm38": "mm10",
    "grcm39": "mm39", "bdgp6": "dm6", "wbcel235": "ce11", "grcz11": "danrer11",
}  # fmt: skip


def stated_assembly(text: str | None) -> str | None:
    """An assembly's name, or None for `unknown` and for the path of a sizes file, which Juicer stores in its place."""
    is_name = (
        text and re.fullmatch(r"[\w. -]+", text) and not re.search(r"(?i)^(unknown|none|null|na)$|sizes?$|\.txt$", text)
    )
    return text if is_name else None


def assembly_key(name: str) -> str:
    """A spelling that is equal for `hg38`, `GRCh38.p13` and `hg38_no_alt`."""
    key = re.split(r"[._ -]", name.lower())[0]
    return _SYNONYMS.get(key, key)


def check_agreement(maps: Sequence[ContactMap]) -> None:
    """Refuse maps of different resolutions or stated assemblies."""
    named = [each for each in maps if each.assembly]
    for other in named[1:]:
        if assembly_key(other.assembly or "") != assembly_key(named[0].assembly or ""):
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
