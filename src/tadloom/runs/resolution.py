"""The depth of a map at each of its resolutions, and the choice of one."""

import logging
from collections.abc import Iterator
from typing import Any

from tadloom.genome import format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import open_map, resolutions_of
from tadloom.io.maps.regions import select_regions
from tadloom.runs.options import MapOptions, read_options
from tadloom.signal.depth import ENOUGH, sample_depth

log = logging.getLogger(__name__)

FINEST_BY_DEFAULT = 10_000
"""Finer bins cost time and memory and add little to domains, so they are used only when asked for."""


def with_resolution(source: Any, options: MapOptions) -> MapOptions:
    """The options, with a resolution chosen by depth if the file has several and none is asked for."""
    stored = resolutions_to_try(source, options)
    if len(stored) < 2:
        return options
    chosen = first_deep_enough(depths_at(source, [size for size in stored if is_usual(size, stored)], options))
    log.info(
        "Using %s bins, chosen by the map's depth; `tadloom info` shows why, and -r overrides.", format_size(chosen)
    )
    return options | {"resolution": chosen}


def resolutions_to_try(source: Any, options: MapOptions) -> list[Any]:
    """The resolutions to look at, finest first; `[None]` where the map decides."""
    asked = options.get("resolution")
    return [asked] if asked is not None else sorted(resolutions_of(source)) or [None]


def is_usual(resolution: int, stored: Any) -> bool:
    return resolution >= min(FINEST_BY_DEFAULT, max(stored))


def depths_at(source: Any, resolutions: list[Any], options: MapOptions) -> Iterator[tuple[ContactMap, float]]:
    for resolution in resolutions:
        contact_map = open_map(source, **(read_options(options) | {"resolution": resolution}))
        _, regions, _ = select_regions([contact_map], options.get("region"), options.get("view"))
        yield contact_map, sample_depth(contact_map, regions).per_bin


def first_deep_enough(measured: Iterator[tuple[ContactMap, float]]) -> int:
    """The first resolution that is deep enough, or else the last."""
    for contact_map, depth in measured:
        if depth >= ENOUGH:
            return contact_map.resolution
    return contact_map.resolution
