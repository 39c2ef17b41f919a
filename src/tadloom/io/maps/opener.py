"""The one way in for maps. A file's format is told from its contents, never from its name."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, Unpack

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import find_chrom
from tadloom.io.fields import TableSource
from tadloom.io.formats import fitting, named
from tadloom.io.maps.agreement import pool, stated_assembly
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.formats import FORMATS
from tadloom.io.maps.formats.folder import FOLDER
from tadloom.io.maps.given import ZIP_SIGNATURE, MapFormat, MapInput
from tadloom.io.maps.locus import at_locus
from tadloom.io.maps.options import ReadOptions, stored_resolution
from tadloom.io.maps.renaming import read_renaming, rename
from tadloom.io.maps.sources import FileStamp, Pooled
from tadloom.io.samples import read_samples
from tadloom.io.tables import warnings_of
from tadloom.io.text import listing

_CELL_SHEET = "sheet of cells"
_WHEN_OPTIONS_APPLY = {
    "chrom": "--chrom names the chromosome of a text map that has none; to pick a chromosome, use --region",
    "bins": "--bins is for HiC-Pro's triplets of bin ids, or a matrix with a row for each of its bins; leave it out",
    "first_bin": "--first-bin is for text that gives bins by their numbers; leave it out",
}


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
    for name, advice in _WHEN_OPTIONS_APPLY.items():
        if options.get(name) is not None and not any(_uses(each, name, options) for each in maps):
            raise InputError(f"{maps[0]} is read as {maps[0].format}, but {advice}.")
    if options.get("rename_chroms") and not any("rename_chroms" in each.options for each in maps):
        has = listing(dict.fromkeys(chrom for each in maps for chrom in each.chromsizes))
        raise InputError(f"--rename-chroms renames nothing: it takes OLD=NEW, and the old names are {has}.")
    return maps


def resolutions_of(source: Any) -> list[int]:
    """The resolutions that a file stores, read from its header. Empty for text and arrays, which store just one."""
    if isinstance(source, ContactMap):
        return [source.resolution]
    given = MapInput.of(source, ReadOptions(), _open)
    if given.resolution:  # A hictkpy file knows its own.
        return [given.resolution]
    found = next((each for each in FORMATS if each.resolutions and each.fits(given)), None)
    return found.resolutions(given) if found and found.resolutions else []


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
        if not Path(entry["path"].partition("::")[0]).exists():
            raise InputError(f"{entry['path']}, which the result was made from, is no longer there; say where it is.")
    options: Any = entry.get("options", {})
    if source is None and entry.get("format") == _CELL_SHEET:
        return open_cell_sheet(entry["path"], options)
    if "checksum" not in entry and ":" in (chrom := str(options.get("chrom"))):  # 0.1 took a locus for a name.
        options = options | {"chrom": "locus", "rename_chroms": {"locus": chrom}}
    opened = _open(entry["path"] if source is None else source, options)
    return replace(opened, name=entry.get("name") or opened.name)


def _open(source: Any, options: ReadOptions) -> ContactMap:
    """The map at the resolution asked for, which is its own or a multiple of that."""
    given = MapInput.of(source, options, _open)
    opened = source if isinstance(source, ContactMap) else _read(given)
    stored_resolution([opened.source.resolution], given.resolution, opened)
    if rules := options.get("rename_chroms"):
        opened = rename(opened, read_renaming(rules))
    return replace(opened, resolution=given.resolution or opened.resolution, assembly=stated_assembly(opened.assembly))


def _read(given: MapInput) -> ContactMap:
    with FileStamp.of(given.file).unchanged() if given.signature else nullcontext():
        chosen = _format_of(given)
        if given.inside and not chosen.has_parts:
            raise InputError(f"{given.file} is not a cooler, so `::{given.inside}` does not apply; leave it out.")
        opened = chosen.read(given)
    path = str(replace(given, path=given.path.resolve())) if given.path else None
    forced = {"format": name} if (name := given.options.get("format")) else {}
    opened = replace(opened, name=_name(given, chosen), path=path, format=chosen.name, options=opened.options | forced)
    return at_locus(opened, given.locus) if given.locus and "chrom" in opened.options else opened


def _format_of(given: MapInput) -> MapFormat:
    if (name := given.options.get("format")) and not FOLDER.fits(given):  # For a folder, it is the format of its files.
        if not (chosen := named(FORMATS, name)).could_be(given):
            raise InputError(f"{given} is not in the format {chosen.name}; check --format.")
        return chosen
    return fitting(FORMATS, given, given, "--format") or _refuse_unknown(given)


def _refuse_unknown(given: MapInput) -> NoReturn:
    """Say what the input is instead, or which of its lines keeps it from being in a format."""
    if given.path is None and not isinstance(given.data, pd.DataFrame):
        raise InputError(
            f"a {type(given.data).__name__} is not a map; give a path, a cooler or hictkpy object, an array, "
            "a sparse matrix or a DataFrame."
        )
    if given.hdf5 is not None:
        if given.hdf5 & {"regions", "edges"}:
            raise InputError(f"{given} is in FAN-C's format; convert it with `fanc to-cooler {given} out.mcool`.")
        raise InputError(f"{given} is an HDF5 file but holds neither a cooler nor a matrix of HiCExplorer.")
    if given.signature.startswith(ZIP_SIGNATURE):
        raise InputError(f"{given} is a zip archive or a workbook; unpack it, or save the matrix as CSV.")
    if not given.preview.rows or (given.path is None and given.data.empty):
        raise InputError(f"{given} is empty: it holds no contacts. Check the step that wrote it.")
    nearly = replace(given)
    vars(nearly)["preview"] = given.preview.usual()
    if candidates := [each for each in FORMATS if each.fits(nearly)]:
        candidates[0].read(given)
    names = ", ".join(each.name for each in candidates or FORMATS)
    raise InputError(f"{given} is not a contact map whose format can be told. If it is one, give --format: {names}.")


def _name(given: MapInput, chosen: MapFormat) -> str:
    """That of the file, or of the sample or cell inside it."""
    if given.path is None:
        return chosen.name
    inside = re.sub(r"(^|/)(resolutions(/.*)?|\d+)$" if "cells/" not in given.inside else "$", "", given.inside)
    own = given.path.resolve().name if given.path.is_dir() else Path(given.path.name.removesuffix(".gz")).stem
    return inside.rpartition("/")[2] or own


def _uses(contact_map: ContactMap, name: str, options: ReadOptions) -> bool:
    """`--chrom` also passes for a map that has just that chromosome, which it then confirms."""
    confirms = name == "chrom" and len(contact_map.chromsizes) == 1
    return name in contact_map.options or bool(confirms and find_chrom(options["chrom"] or "", contact_map.chromsizes))
