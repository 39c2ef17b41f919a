"""The one way in for maps. A file's format is told from its contents, never from its name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tadloom.errors import InputError
from tadloom.genome import find_chrom
from tadloom.io.maps.agreement import pool, stated_assembly
from tadloom.io.maps.contact_map import ContactMap, Pooled
from tadloom.io.maps.folders import open_folder
from tadloom.io.maps.options import ReadOptions, asked_resolution, stored_resolution
from tadloom.io.samples import read_samples
from tadloom.io.tables import TableSource
from tadloom.io.text import check_file

_CELL_SHEET = "sheet of cells"
_SIGNATURES = {b"\x89HDF": "cooler", b"HIC\0": "hic"}
_BINARY_SUFFIXES = (".cool", ".mcool", ".scool", ".hic", ".h5")
_WHEN_OPTIONS_APPLY = {
    "chrom": "--chrom names the chromosome of a text map that has none; to pick a chromosome, use --region",
    "bins": "--bins is for HiC-Pro's triplets of bin ids; leave it out",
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
        with _listed_at(rows[number] if rows else None):
            maps.append(_open(source, options))
    for name, advice in _WHEN_OPTIONS_APPLY.items():
        if options.get(name) is not None and not any(_uses(each, name, options) for each in maps):
            raise InputError(f"{maps[0]} is read as {maps[0].format}, but {advice}.")
    return maps


def resolutions_of(source: Any) -> list[int]:
    """The resolutions that a file stores, read from its header. Empty for text and arrays, which store just one."""
    if isinstance(source, ContactMap):
        return [source.resolution]
    path, inside = _address(source)
    if path is None or (kind := _kind(path)) not in ("hic", "cooler"):
        return []
    if kind == "hic":
        from tadloom.io.maps.hic import hic_resolutions

        return [source.resolution()] if hasattr(source, "resolution") else hic_resolutions(path)
    from tadloom.io.maps.cool import cooler_resolutions

    return cooler_resolutions(path, inside)


def _cell_addresses(source: Any) -> dict[str, str] | None:
    """For a .scool, the address of each cell by its name; None for any other map."""
    path, inside = _address(source)
    if path is None or _kind(path) != "cooler":
        return None
    from tadloom.io.maps.cool import cell_names

    if (names := cell_names(path, inside)) is None:
        return None
    if not names:
        raise InputError(f"{path} holds no cells; check the step that wrote it.")
    return {name: f"{path}::{inside}/cells/{name}".replace("::/", "::") for name in names}


def open_cell_sheet(sheet: TableSource, options: ReadOptions) -> ContactMap:
    """The sum of the maps in a sample sheet, each of which is a cell."""
    samples = read_samples(sheet, need_condition=False)
    maps = open_maps(samples["path"].tolist(), options, samples["row"].tolist())
    cells = [replace(each, name=name) for each, name in zip(maps, samples["sample"], strict=True)]
    path = Path(sheet).resolve() if isinstance(sheet, str | Path) else None
    pooled = pool(cells, path.stem if path else "cells", str(path) if path else None, _CELL_SHEET)
    mixed = "The sheet has several conditions, but all its cells are pooled; to compare them, use `compare`."
    return replace(pooled, warnings=(*pooled.warnings, mixed)) if samples["condition"].nunique() > 1 else pooled


def cells_in(contact_map: ContactMap) -> list[ContactMap]:
    """The cells that a .scool or a sheet of cells sums, at its resolution. Any other map has none."""
    if contact_map.format not in ("scool", _CELL_SHEET) or not isinstance(contact_map.source, Pooled):
        return []
    return [replace(cell, resolution=contact_map.resolution) for cell in contact_map.source.maps]


def describe_map(contact_map: ContactMap) -> dict[str, Any]:
    """A map's entry among the `inputs` of `run.json`, from which `reopen` opens it again."""
    return {
        "name": contact_map.name,
        "path": contact_map.path,
        "format": contact_map.format,
        "options": contact_map.options | {"resolution": contact_map.resolution},
        "total_contacts": contact_map.total_contacts,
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
    opened = _open(entry["path"] if source is None else source, options)
    return replace(opened, name=entry.get("name") or opened.name)


def _open(source: Any, options: ReadOptions) -> ContactMap:
    """The map at the resolution asked for, which is its own or a multiple of that."""
    asked = asked_resolution(options)
    path, inside = _address(source)
    if isinstance(source, ContactMap):
        opened = source
    elif path is None:
        from tadloom.io.maps.objects import open_object

        opened = open_object(source, options)
        opened = replace(opened, name=opened.format)
    else:
        if asked is None and callable(getattr(source, "resolution", None)):  # A hictkpy file knows its own.
            asked = source.resolution()
        opened = _open_path(path, inside, options | ReadOptions(resolution=asked))
    stored_resolution([opened.source.resolution], asked, opened)
    return replace(opened, resolution=asked or opened.resolution, assembly=stated_assembly(opened.assembly))


def _open_path(path: Path, inside: str, options: ReadOptions) -> ContactMap:
    kind, name = _kind(path), Path(path.name.removesuffix(".gz")).stem
    if inside and kind != "cooler":
        raise InputError(f"{path} is not a cooler, so `::{inside}` does not apply; choose a resolution with -r.")
    address = str(path.resolve()) + (f"::{inside}" if inside else "")
    if kind == "folder":
        return open_folder(path, options, _open)
    if cells := _cell_addresses(address):
        return pool([_open(cell, options) for cell in cells.values()], name, address, "scool")
    if kind == "cooler":
        from tadloom.io.maps.cool import open_cooler

        opened = open_cooler(path, inside, asked_resolution(options))
        name = inside.rpartition("cells/")[2] if "cells/" in inside else name
    elif kind == "hic":
        from tadloom.io.maps.hic import open_hic

        opened = open_hic(path, asked_resolution(options))
    else:
        from tadloom.io.maps.text_maps import open_text_map

        opened = open_text_map(path, options)
    return replace(opened, name=name, path=address)


def _address(source: Any) -> tuple[Path | None, str]:
    """The file, and the group inside it, of a path or of a cooler or hictkpy object. None for data in memory."""
    library = type(source).__module__.partition(".")[0]
    if library == "cooler" and hasattr(source, "uri"):
        source = source.uri
    elif library == "hictkpy" and hasattr(source, "path"):
        source = source.uri() if hasattr(source, "uri") else source.path()
    if not isinstance(source, str | os.PathLike):
        return None, ""
    if (text := os.fspath(source)).startswith(("http:/", "https:/", "s3:/", "ftp:/", "gs:/")):
        raise InputError(f"{text} is a URL; download the file, and give its path.")
    path, _, inside = text.partition("::")
    return Path(path).expanduser(), inside.strip("/")


def _kind(path: Path) -> str:
    if path.is_dir():
        return "folder"
    check_file(path)
    with path.open("rb") as file:
        kind = _SIGNATURES.get(file.read(4), "text")
    if kind == "text" and (suffix := Path(path.name.lower().removesuffix(".gz")).suffix) in _BINARY_SUFFIXES:
        remedy = (
            "unpack it with gunzip" if path.suffix == ".gz" else "it is empty or corrupt; copy or download it again"
        )
        raise InputError(f"{path} does not begin as a {suffix} file does: {remedy}.")
    return kind


def _uses(contact_map: ContactMap, name: str, options: ReadOptions) -> bool:
    """`--chrom` also passes for a map that has just that chromosome, which it then confirms."""
    confirms = name == "chrom" and len(contact_map.chromsizes) == 1
    return name in contact_map.options or bool(confirms and find_chrom(options["chrom"] or "", contact_map.chromsizes))


@contextmanager
def _listed_at(row: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if row is None:
            raise
        raise InputError(f"{row}: {error}") from None
