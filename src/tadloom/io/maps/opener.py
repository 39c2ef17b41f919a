"""The one way in for maps: a file, an object in memory, or a folder with one file for each chromosome.

Opening a map is telling its format from its contents, reading it, placing it at its locus and renaming its chromosomes.
"""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import h5py
import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, bare_chrom, chroms_in_name, find_chrom, format_size, in_natural_order
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import split_address
from tadloom.io.limits import MAX_BINS
from tadloom.io.maps.agreement import genome_of, pool, stated_assembly
from tadloom.io.maps.contact_map import ContactMap, FileStamp, Pooled, ReadOptions, Rebinned, stored_resolution
from tadloom.io.maps.coolers import cell_addresses, cooler_resolutions, hdf5_format, read_cooler, read_hicexplorer
from tadloom.io.maps.given import Locus, MapInput
from tadloom.io.maps.hic import hic_resolutions, read_hic
from tadloom.io.maps.lists import declared_layout, likely_layouts, read_list
from tadloom.io.maps.matrices import (
    arrays_in,
    dense_format,
    is_square_frame,
    read_dense,
    read_matrix,
    read_npy,
    read_npz,
)
from tadloom.io.samples import read_samples
from tadloom.io.tables import read_fields, refuse, warnings_of
from tadloom.io.text import first_bytes, listing, stem_of

log = logging.getLogger(__name__)

_TEXT_FORMATS: dict[str, Callable[..., ContactMap]] = {
    **dict.fromkeys(["dense", "cworld", "n x (n+3)"], read_dense),
    **dict.fromkeys(["triplets", "hic-pro", "bedgraph2", "contacts", "pairs", "juicer", "dip-c"], read_list),
}
_CELL_SHEET = "sheet of cells"
_WHEN_OPTIONS_APPLY = {
    "chrom": "--chrom names the chromosome of a text map that has none; to pick a chromosome, use --region",
    "bins": "--bins is for HiC-Pro's triplets of bin ids, or a matrix with a row for each of its bins; leave it out",
    "first_bin": "--first-bin is for text that gives bins by their numbers; leave it out",
}
_NOT_MAPS = re.compile(r"(?i)^(readme|md5|thumbs\.db)|(norm|expected|\.(md5?|log|sizes|json|px2|png|pdf))(\.gz)?$")
_UNNAMED = "(unnamed)"


def open_map(source: Any, **options: Unpack[ReadOptions]) -> ContactMap:
    """Open a path or an object that holds contacts. A .scool gives the sum of its cells."""
    return open_maps([source], options)[0]


def open_maps(sources: Sequence[Any], options: ReadOptions, rows: Sequence[str] | None = None) -> list[ContactMap]:
    """Open maps with shared options, each of which some map must use. `rows` says where each was listed."""
    if options.get("first_bin") not in (None, 0, 1):
        raise InputError(f"first_bin is {options['first_bin']!r}; bins count from 0 or from 1.")
    maps = []
    for number, source in enumerate(sources):
        try:
            maps.append(_open(source, options))
        except InputError as error:
            raise InputError(f"{rows[number]}: {error}" if rows else str(error)) from None
    used = {name for each in maps for name in each.options}
    if any(len(each.chromsizes) == 1 and find_chrom(str(options.get("chrom")), each.chromsizes) for each in maps):
        used.add("chrom")  # It confirms the one chromosome that a map has.
    for name, advice in _WHEN_OPTIONS_APPLY.items():
        if options.get(name) is not None and name not in used:
            raise InputError(f"{maps[0]} is read as {maps[0].format}, but {advice}.")
    if options.get("rename_chroms") and "rename_chroms" not in used:
        has = listing(dict.fromkeys(chrom for each in maps for chrom in each.chromsizes))
        raise InputError(f"--rename-chroms renames nothing: it takes OLD=NEW, and the old names are {has}.")
    return maps


def _open(source: Any, options: ReadOptions) -> ContactMap:
    """The map at the resolution asked for, which is its own or a multiple of that."""
    given = MapInput.of(source, options)
    opened = source if isinstance(source, ContactMap) else _read(given)
    stored_resolution([opened.source.resolution], given.resolution, opened)
    if rules := options.get("rename_chroms"):
        opened = _rename(opened, read_renaming(rules))
    return replace(opened, resolution=given.resolution or opened.resolution, assembly=stated_assembly(opened.assembly))


def _read(given: MapInput) -> ContactMap:
    with FileStamp.of(given.file).unchanged() if given.path and given.path.is_file() else nullcontext():
        name = _format_of(given)
        if given.inside and name not in ("cool", "mcool", "scool", "npz"):
            raise InputError(f"{given.file} is not a cooler, so `::{given.inside}` does not apply; leave it out.")
        opened = FORMATS[name](given)
    opened = replace(opened, name=name, format=name, options=opened.options | given.used("format"))
    if given.path:  # A sample or a cell inside the file has its own name.
        inside = re.sub(r"(^|/)(resolutions(/.*)?|\d+)$" if "cells/" not in given.inside else "$", "", given.inside)
        own = given.path.resolve().name if name == "folder" else stem_of(given.path)
        path = str(replace(given, path=given.path.resolve()))
        opened = replace(opened, name=inside.rpartition("/")[2] or own, path=path)
    return _at_locus(opened, given.locus) if given.locus and "chrom" in opened.options else opened


def _format_of(given: MapInput) -> str:
    """`--format` chooses among the formats of text. A binary file or an object can only be what it is."""
    evident = _evident_format(given)
    if not (stated := given.options.get("format")) or evident == "folder":  # For a folder, it is that of its files.
        return evident or _text_format(given)
    names = {re.sub(r"\W", "", each.lower()): each for each in FORMATS}
    if (name := names.get(re.sub(r"\W", "", str(stated).lower()))) is None:
        raise InputError(f"there is no format {stated!r} here; choose from {', '.join(FORMATS)}.")
    is_text = name in _TEXT_FORMATS and evident in (None, "DataFrame")
    if not (is_text or name == evident or {name, evident} == {"cool", "mcool"}):
        raise InputError(f"{given} is not in the format {name}; check --format.")
    return name


def _evident_format(given: MapInput) -> str | None:
    """That of an object, a folder or a binary map. None is for text, and for a DataFrame that lists contacts."""
    if isinstance(data := given.data, pd.DataFrame):
        return "DataFrame" if is_square_frame(data) else None
    if given.path is None:
        if not (isinstance(data, np.ndarray) or hasattr(type(data), "tocoo")):
            kinds = "a path, a cooler or hictkpy object, an array, a sparse matrix or a DataFrame"
            raise InputError(f"a {type(data).__name__} is not a map; give {kinds}.")
        return "array" if isinstance(data, np.ndarray) else "sparse matrix"
    if given.path.is_dir():
        return "folder"
    if (signature := first_bytes(given.path)[:4]) == b"PK\x03\x04":
        return "npz" if arrays_in(given) else None
    return hdf5_format(given) if h5py.is_hdf5(given.path) else {b"HIC\0": "hic", b"\x93NUM": "npy"}.get(signature)


def _text_format(given: MapInput) -> str:
    if not (preview := given.preview).rows or (given.path is None and given.data.empty):
        raise InputError(f"{given} is empty: it holds no contacts. Check the step that wrote it, or copy it again.")
    if preview.rows[0].text.startswith("%%MatrixMarket"):  # Its line of sizes would pass for a contact.
        raise InputError(f"{given} is in Matrix Market's format; convert it with scipy.io.mmread and sparse.save_npz.")
    if not (declared := declared_layout(preview)) and given.path and (name := dense_format(preview)):
        return name
    names = sorted({each.formats[0] for each in ([declared] if declared else likely_layouts(preview))})
    if len(names) > 1:
        raise InputError(f"{given} could be in the format {' or '.join(names)}; say which with --format.")
    if not names:
        raise InputError(
            f"{given} is not a contact map whose format can be told: it begins with "
            f"{' '.join(preview.rows[0].fields)[:40]!r}, where a square matrix or a list of contacts is expected. "
            f"If it is one, give --format: {', '.join(_TEXT_FORMATS)}."
        )
    return "hic-pro" if names == ["triplets"] and given.used("bins") else names[0]


def _read_scool(given: MapInput) -> ContactMap:
    return pool([_open(str(cell), ReadOptions(resolution=given.resolution)) for cell in cell_addresses(given)])


def _read_folder(given: MapInput) -> ContactMap:
    """Files that do not name their chromosome inside take it from their names: `wt_chr1.txt.gz` or `1.matrix`."""
    if ((folder := given.file) / "run.json").exists():
        raise InputError(f"{folder} is a result folder, not a map; give the contact map itself.")
    named = {path: chroms_in_name(path.name) for path in sorted(folder.iterdir()) if not path.name.startswith(".")}
    files = [path for path in named if not (path.is_dir() or _NOT_MAPS.search(path.name) or len(named[path]) > 1)]
    if not files:
        raise InputError(f"{folder} is a folder with no maps in it; it needs one file for each chromosome.")
    if unread := sorted(path.name for path in named.keys() - files):
        log.info("Left out of %s, as not maps of one chromosome: %s.", folder, listing(unread))
    of_files = None if str(stated := given.options.get("format")).lower() == "folder" else stated
    maps: dict[str, ContactMap] = {}
    for path in files:
        name = next(iter(named[path]), _UNNAMED)
        opened = _open(path, given.options | ReadOptions(chrom=name, format=of_files, rename_chroms=None))
        chrom = next(iter(sizes)) if len(sizes := opened.chromsizes) == 1 else find_chrom(name, sizes)
        if chrom == _UNNAMED:
            raise InputError(f"{opened} does not state its chromosome; put it in the file's name, as in chr22.txt.")
        if chrom is None:
            raise InputError(f"{opened} has several chromosomes, and is named for none; give the file, not its folder.")
        if earlier := maps.get(bare_chrom(chrom)):
            raise InputError(
                f"{earlier} and {path} both hold {chrom}, but a folder is one sample with a file for each chromosome. "
                "List several samples or cells in a sample sheet."
            )
        if other := next(
            (c for c, end in sizes.items() if c != chrom and opened.has_contacts(Region(c, 0, end))), None
        ):
            opened = opened.warned(f"Only {chrom} is read from {opened}, as its name says, but it also has {other}.")
        maps[bare_chrom(chrom)] = replace(opened, chromsizes={chrom: sizes[chrom]})
    genome = genome_of(list(maps.values()))
    return replace(genome, chromsizes=in_natural_order(genome.chromsizes))


FORMATS: dict[str, Callable[[MapInput], ContactMap]] = {
    "cool": read_cooler,
    "mcool": read_cooler,
    "scool": _read_scool,
    "hic": read_hic,
    "hicexplorer": read_hicexplorer,
    "npy": read_npy,
    "npz": read_npz,
    **{name: partial(read, name=name) for name, read in _TEXT_FORMATS.items()},
    "folder": _read_folder,
    **dict.fromkeys(["array", "sparse matrix", "DataFrame"], read_matrix),
}
"""The readers, which leave a map's name, path and format to the opener."""


def _at_locus(contact_map: ContactMap, locus: Locus) -> ContactMap:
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


def read_renaming(given: Any) -> dict[str, str]:
    """New names by old ones, from a mapping, from texts such as `*_mat=*`, or from files of two columns."""
    if isinstance(given, Mapping):
        return {str(old): str(new) for old, new in given.items()}
    rules: dict[str, str] = {}
    for each in [given] if isinstance(given, str | Path) else given:
        if "=" in str(each) and not Path(each).is_file():
            pairs = [[name.strip() for name in rule.split("=")] for rule in str(each).split(",")]
        else:
            table = read_fields(Preview.of(each), 1).reindex(columns=[0, 1], fill_value="")
            pairs = table[table[1] != ""].to_numpy().tolist()
            refuse(each, table.index, (table[0] == "") | (not pairs), "expected an old name and a new one.")
        for pair in pairs:
            if len(pair) != 2 or not all(pair) or pair[1].count("*") > pair[0].count("*"):
                raise InputError(f"--rename-chroms {each} is not OLD=NEW; write it like Chr3=chr3 or '*_mat=*'.")
            if rules.setdefault(*pair) != pair[1]:
                raise InputError(f"--rename-chroms gives {pair[0]} two new names; keep one.")
    return rules


def _rename(contact_map: ContactMap, rules: Mapping[str, str]) -> ContactMap:
    """The map under its new names. Its options record the rules that it used."""
    new_names, used = dict[str, str](), dict[str, str]()
    for old, new in rules.items():
        if "*" in old:
            pattern = re.compile("(.*)".join(map(re.escape, old.split("*", 1))))
            matches = filter(None, map(pattern.fullmatch, contact_map.chromsizes))
            found = {match[0]: new.replace("*", match[1]) for match in matches if match[0] not in new_names}
        else:
            found = {old: new} if old in contact_map.chromsizes else {}
        new_names |= found
        used |= {old: new} if found else {}
    holders: dict[str, str] = {}
    for name in contact_map.chromsizes:
        if (other := holders.setdefault(new_names.get(name, name), name)) != name:
            raise InputError(
                f"--rename-chroms would give {other} and {name} of {contact_map} one name; keep them apart."
            )
    options = contact_map.options | ({"rename_chroms": used} if used else {})
    return replace(contact_map.renamed(new_names), options=options)


def resolutions_of(source: Any) -> list[int]:
    """The resolutions that a file stores, read from its header. Empty for text and arrays, which store just one."""
    if isinstance(source, ContactMap):
        return [source.resolution]
    if (given := MapInput.of(source, ReadOptions())).resolution:  # A hictkpy file knows its own.
        return [given.resolution]
    if (name := _evident_format(given)) in ("cool", "mcool", "scool"):
        return cooler_resolutions(cell_addresses(given)[0] if name == "scool" else given)
    return hic_resolutions(given) if name == "hic" else []


def open_cell_sheet(sheet: TableSource, options: ReadOptions) -> ContactMap:
    """The sum of the maps in a sample sheet, each of which is a cell."""
    samples = read_samples(sheet, need_condition=False)
    maps = open_maps(samples["path"].tolist(), options, samples["row"].tolist())
    cells = [replace(each, name=name) for each, name in zip(maps, samples["sample"], strict=True)]
    path = Path(sheet).resolve() if isinstance(sheet, str | Path) else None
    pooled = pool(cells, path.stem if path else "cells", str(path) if path else None, _CELL_SHEET)
    mixed = "The sheet has several conditions, but all its cells are pooled; to compare them, use `compare`."
    return pooled.warned(*warnings_of(samples), *[mixed] * (samples["condition"].nunique() > 1))


def cells_in(contact_map: ContactMap) -> list[ContactMap]:
    """The cells that a .scool or a sheet of cells sums, at its resolution. Any other map has none."""
    if contact_map.format not in ("scool", _CELL_SHEET) or not isinstance(contact_map.source, Pooled):
        return []
    new_names = {old: new for new, old in contact_map.stored_names.items()}
    return [replace(cell.renamed(new_names), resolution=contact_map.resolution) for cell in contact_map.source.maps]


def describe_map(contact_map: ContactMap) -> dict[str, Any]:
    """A map's entry among the `inputs` of `run.json`, from which `reopen` opens it again."""
    return {
        "name": contact_map.name,
        "path": contact_map.path,
        "format": contact_map.format,
        "options": contact_map.options | {"resolution": contact_map.resolution},
        "total_contacts": contact_map.total_contacts,
        "checksum": contact_map.source.checksum,
    }


def reopen(entry: Mapping[str, Any], source: Any = None) -> ContactMap:
    """Open one of a result's `inputs` as it was read then, from its recorded path or from `source` if it has moved."""
    if source is None:
        if not entry.get("path"):
            raise InputError(f"the map {entry.get('name')!r} was in memory when the result was made; give it again.")
        if not Path(split_address(entry["path"])[0]).exists():
            raise InputError(f"{entry['path']}, which the result was made from, is no longer there; say where it is.")
    options: Any = entry.get("options", {})
    if source is None and entry.get("format") == _CELL_SHEET:
        return open_cell_sheet(entry["path"], options)
    opened = _open(entry["path"] if source is None else source, options)
    return replace(opened, name=entry.get("name") or opened.name)
