"""A folder with one file for each chromosome."""

import logging
import re
from dataclasses import replace

from tadloom.errors import InputError
from tadloom.genome import Region, bare_chrom, chroms_in_name, find_chrom
from tadloom.io.maps.agreement import genome_of
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.grid import in_natural_order
from tadloom.io.maps.options import ReadOptions
from tadloom.io.text import listing

log = logging.getLogger(__name__)

_NOT_MAPS = re.compile(r"(?i)^(readme|md5|thumbs\.db)|(norm|expected|\.(md5?|log|sizes|json|px2|png|pdf))(\.gz)?$")
_UNNAMED = "(unnamed)"


def _read(given: MapInput) -> ContactMap:
    """Files that do not name their chromosome inside take it from their names: `wt_chr1.txt.gz` or `1.matrix`."""
    folder = given.file
    if (folder / "run.json").exists():
        raise InputError(f"{folder} is a result folder, not a map; give the contact map itself.")
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    unread = {
        path for path in files if path.is_dir() or _NOT_MAPS.search(path.name) or len(chroms_in_name(path.name)) > 1
    }
    if len(unread) == len(files):
        raise InputError(f"{folder} is a folder with no maps in it; it needs one file for each chromosome.")
    if unread:
        log.info("Left out of %s, as not maps of one chromosome: %s.", folder, listing(sorted(p.name for p in unread)))
    of_files = None if str(stated := given.options.get("format")).lower() == FOLDER.name else stated
    maps: dict[str, ContactMap] = {}
    for path in (each for each in files if each not in unread):
        named = next(iter(chroms_in_name(path.name)), None)
        options = ReadOptions(chrom=named or _UNNAMED, format=of_files, rename_chroms=None)
        opened = given.open_other(path, given.options | options)
        chrom = _chromosome_of(opened, named)
        if earlier := maps.get(bare_chrom(chrom)):
            raise InputError(
                f"{earlier} and {path} both hold {chrom}, but a folder is one sample with a file for each chromosome. "
                "List several samples or cells in a sample sheet."
            )
        maps[bare_chrom(chrom)] = _keep_only(chrom, opened)
    genome = genome_of(list(maps.values()))
    return replace(genome, chromsizes=in_natural_order(genome.chromsizes))


def _chromosome_of(opened: ContactMap, named: str | None) -> str:
    if _UNNAMED in opened.chromsizes:
        raise InputError(f"{opened} does not state its chromosome; put it in the file's name, as in chr22.txt.")
    if len(opened.chromsizes) == 1:
        return next(iter(opened.chromsizes))
    if (chrom := find_chrom(named or "", opened.chromsizes)) is None:
        raise InputError(
            f"{opened} has several chromosomes, and its name does not single one out; "
            "give the file itself, not its folder."
        )
    return chrom


def _keep_only(chrom: str, opened: ContactMap) -> ContactMap:
    regions = (Region(name, 0, size) for name, size in opened.chromsizes.items() if name != chrom)
    if other := next(filter(opened.has_contacts, regions), None):
        opened = opened.warned(f"Only {chrom} is read from {opened}, as its name says, but it also has {other.chrom}.")
    return replace(opened, chromsizes={chrom: opened.chromsizes[chrom]})


def _fits(given: MapInput) -> bool:
    return given.path is not None and given.path.is_dir()


FOLDER = MapFormat("folder", _fits, _read, could_be=_fits)
