"""`tadloom.info`, and the choice of a resolution that rests on it."""

import logging
from collections.abc import Iterator
from typing import Any, Unpack

import pandas as pd

from tadloom.api.study import MapOptions, check_options, read_options
from tadloom.genome import format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import describe_map, open_map, resolutions_of
from tadloom.io.maps.regions import select_regions
from tadloom.results.result import Result
from tadloom.signal.depth import ENOUGH, resolution_needed, sample_depth

log = logging.getLogger(__name__)

FINEST_BY_DEFAULT = 10_000
"""Finer bins cost time and memory and add little to domains, so they are used only when asked for."""


def info(map: Any, **options: Unpack[MapOptions]) -> Result:
    """Describe a map, and say which resolutions its depth supports.

    The table `resolutions` has a row for each stored resolution, or for the one asked for. `run` holds the map's
    `chromsizes` and `assembly`, the `finest_supported` resolution (None if not even 1 Mb is), and the
    `default_resolution` that `call` takes with the same options.
    """
    check_options(options)
    measured = list(_depths(map, _stored(map, options), options))
    table = pd.DataFrame([(each.resolution, depth) for each, depth in measured], columns=["resolution", "depth"])
    table["supported"] = table["depth"] >= ENOUGH
    coarsest, depth = measured[-1]
    supported = table["resolution"][table["supported"]].tolist()
    run = {
        "inputs": [describe_map(measured[0][0])],
        "assembly": coarsest.assembly,
        "chromsizes": coarsest.chromsizes,
        "finest_supported": min(supported, default=resolution_needed(depth, coarsest.resolution)),
        "default_resolution": _choose(each for each in measured if _is_usual(each[0].resolution, table.resolution)),
    }
    return Result("info", {"resolutions": table}, run)


def with_resolution(source: Any, options: MapOptions) -> MapOptions:
    """The options, with a resolution chosen by depth if the file has several and none is asked for."""
    stored = _stored(source, options)
    if len(stored) < 2:
        return options
    chosen = _choose(_depths(source, [size for size in stored if _is_usual(size, stored)], options))
    log.info(
        "Using %s bins, chosen by the map's depth; `tadloom info` shows why, and -r overrides.", format_size(chosen)
    )
    return options | {"resolution": chosen}


def _stored(source: Any, options: MapOptions) -> list[Any]:
    """The resolutions to look at, finest first; `[None]` where the map decides."""
    asked = options.get("resolution")
    return [asked] if asked is not None else sorted(resolutions_of(source)) or [None]


def _is_usual(resolution: int, stored: Any) -> bool:
    return resolution >= min(FINEST_BY_DEFAULT, max(stored))


def _depths(source: Any, resolutions: list[Any], options: MapOptions) -> Iterator[tuple[ContactMap, float]]:
    for resolution in resolutions:
        contact_map = open_map(source, **(read_options(options) | {"resolution": resolution}))
        _, regions, _ = select_regions([contact_map], options.get("region"), options.get("view"))
        yield contact_map, sample_depth(contact_map, regions).per_bin


def _choose(measured: Iterator[tuple[ContactMap, float]]) -> int:
    """The first resolution that is deep enough, or else the last."""
    for contact_map, depth in measured:
        if depth >= ENOUGH:
            return contact_map.resolution
    return contact_map.resolution
