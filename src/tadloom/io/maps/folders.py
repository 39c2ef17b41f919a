"""A folder with one file for each chromosome."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tadloom.errors import InputError
from tadloom.genome import chrom_key
from tadloom.io.maps.agreement import pool
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.grid import in_natural_order
from tadloom.io.maps.options import ReadOptions
from tadloom.io.text import listing

log = logging.getLogger(__name__)

_NOT_MAPS = re.compile(r"(?i)^(readme|md5|thumbs\.db)|(norm|expected|\.(md5?|log|sizes|json|px2|png|pdf))(\.gz)?$")
_NAMED = re.compile(r"(?i)(?<![a-z])chr(?:\d+[a-z]?|[xyzwm]|mt|[ivx]+)(?![a-z\d])")
_UNNAMED = "(unnamed)"
_BARE = re.compile(r"\d+[LR]?|[XYZW]|MT|[IVX]+")


def open_folder(folder: Path, options: ReadOptions, open_file: Callable[[Path, ReadOptions], ContactMap]) -> ContactMap:
    """Files that do not name their chromosome inside take it from their names: `wt_chr1.txt.gz` or `1.matrix`."""
    if (folder / "run.json").exists():
        raise InputError(f"{folder} is a result folder, not a map; give the contact map itself.")
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    unread = {path for path in files if path.is_dir() or _NOT_MAPS.search(path.name) or len(_chroms_in(path)) > 1}
    if len(unread) == len(files):
        raise InputError(f"{folder} is a folder with no maps in it; it needs one file for each chromosome.")
    if unread:
        log.info("Left out of %s, as not maps of one chromosome: %s.", folder, listing(sorted(p.name for p in unread)))
    maps: dict[str, ContactMap] = {}
    for path in (each for each in files if each not in unread):
        named = next(iter(_chroms_in(path)), None)
        opened = open_file(path, options | ReadOptions(chrom=named or _UNNAMED))
        chrom = _chromosome_of(opened, named)
        if earlier := maps.get(chrom_key(chrom)):
            raise InputError(
                f"{earlier} and {path} both hold {chrom}, but a folder is one sample with a file for each chromosome. "
                "List several samples or cells in a sample sheet."
            )
        maps[chrom_key(chrom)] = replace(opened, chromsizes={chrom: opened.chromsizes[chrom]})
    pooled = pool(list(maps.values()), folder.resolve().name, str(folder.resolve()), "folder")
    used = {key: value for key, value in pooled.options.items() if key != "chrom"}
    return replace(pooled, chromsizes=in_natural_order(pooled.chromsizes), options=used)


def _chroms_in(path: Path) -> list[str]:
    stem = path.name.partition(".")[0]
    return list(dict.fromkeys(_NAMED.findall(path.name))) or ([stem] if _BARE.fullmatch(stem) else [])


def _chromosome_of(opened: ContactMap, named: str | None) -> str:
    if _UNNAMED in opened.chromsizes:
        raise InputError(f"{opened} does not state its chromosome; put it in the file's name, as in chr22.txt.")
    if len(opened.chromsizes) == 1:
        return next(iter(opened.chromsizes))
    if chrom := next((each for each in opened.chromsizes if named and chrom_key(each) == chrom_key(named)), None):
        return chrom
    raise InputError(
        f"{opened} has several chromosomes, and its name does not single one out; give the file itself, not its folder."
    )
