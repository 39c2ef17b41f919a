"""The files that hold coolers: .cool with one, .mcool with one for each resolution, and .scool for each cell."""

import re
from dataclasses import replace
from functools import partial

import h5py

from tadloom.errors import InputError
from tadloom.io.maps.agreement import pool
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.coolers import bin_size, read_cooler
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.hdf5 import group_at, open_hdf5
from tadloom.io.maps.options import ReadOptions, stored_resolution
from tadloom.io.text import listing

_ZOOM_LEVEL = r"(res[a-z]*_?)?\d+ ?[km]?(bp?)?"


def _collections(group: h5py.Group, depth: int = 3) -> dict[str, h5py.Group]:
    """The coolers in a group, by their address in it."""
    if "pixels" in group:
        return {"": group}
    found: dict[str, h5py.Group] = {}
    for name in group if depth else ():
        if isinstance(link := group.get(name, getlink=True), h5py.ExternalLink) and group.get(name) is None:
            raise InputError(f"{group.file.filename} links {name} to {link.filename}, which is not there; put it back.")
        if isinstance(inner := group.get(name), h5py.Group):
            found |= {f"{name}/{rest}".rstrip("/"): each for rest, each in _collections(inner, depth - 1).items()}
    return found


def _zoom_levels(file: h5py.File, given: MapInput) -> dict[int | None, h5py.Group]:
    """The coolers of one sample, by resolution. The first .mcool files had their levels at the top."""
    if not (found := _collections(group_at(file, given.inside))):
        raise InputError(f"{given} is an HDF5 file but holds no cooler; give a .cool, .mcool or .scool file.")
    levels = {bin_size(each): each for each in found.values()}
    samples = list(dict.fromkeys(re.sub(rf"(?i)(^|/)(resolutions/)?({_ZOOM_LEVEL})$", "", name) for name in found))
    if len(samples) > 1 or len(levels) < len(found):
        names = [f"{given.inside}/{name}".strip("/") for name in (samples if all(samples) else found)]
        raise InputError(
            f"{given} holds several maps: {listing(names, 12)}. Choose one, as in {given.file}::{names[0]}."
        )
    return levels


def _read(given: MapInput) -> ContactMap:
    with open_hdf5(given.file) as file:
        levels, asked = _zoom_levels(file, given), given.resolution
        even = [size for size in levels if size]
        from_fragments = None in levels and (not even or (asked and all(asked % size for size in even)))
        return read_cooler(levels[None if from_fragments else stored_resolution(even, asked, given.file)], given)


def _resolutions(given: MapInput) -> list[int]:
    with open_hdf5(given.file) as file:
        cells = _cells(given)[:1] if _is_scool(given) else [given]
        return sorted(size for each in cells for size in _zoom_levels(file, each) if size)


def _cells(given: MapInput) -> list[MapInput]:
    with open_hdf5(given.file) as file:
        inside = f"{given.inside}/cells".lstrip("/")
        return [replace(given, inside=f"{inside}/{name}") for name in group_at(file, inside)]


def _read_cells(given: MapInput) -> ContactMap:
    if not (cells := _cells(given)):
        raise InputError(f"{given} holds no cells; check the step that wrote it.")
    options = ReadOptions(resolution=given.resolution)
    return pool([given.open_other(str(cell), options) for cell in cells])


def _holds_levels(given: MapInput) -> bool:
    if given.hdf5 is None or given.hdf5 & {"pixels", "cells", "intervals"}:
        return False
    with open_hdf5(given.file) as file:
        return bool(_collections(group_at(file, given.inside)))


def _is_one(given: MapInput) -> bool:
    return "pixels" in (given.hdf5 or ()) and not _is_scool(given)


def _is_level(given: MapInput) -> bool:
    return "resolutions" in given.inside.split("/")


def _is_mcool(given: MapInput) -> bool:
    return _holds_levels(given) or (_is_one(given) and _is_level(given))


def _is_scool(given: MapInput) -> bool:
    return "cells" in (given.hdf5 or ())


_cooler_format = partial(MapFormat, resolutions=_resolutions, has_parts=True, could_be=lambda given: given.hdf5)
COOL = _cooler_format("cool", lambda given: _is_one(given) and not _is_level(given), _read)
MCOOL = _cooler_format("mcool", _is_mcool, _read)
SCOOL = _cooler_format("scool", _is_scool, _read_cells, could_be=_is_scool)
