"""The options of reading a map, and the choice of a resolution."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.io.limits import MAX_POSITION


class ReadOptions(TypedDict, total=False):
    """The options of reading. A map records in `options` those that it used; one that no map uses is refused."""

    resolution: int | str | None
    chrom: str | None
    bins: str | Path | pd.DataFrame | None
    first_bin: int | None
    format: str | None
    rename_chroms: Mapping[str, str] | str | Path | Sequence[str] | None


def asked_resolution(options: ReadOptions) -> int | None:
    if (asked := options.get("resolution")) is None:
        return None
    if not 0 < (resolution := parse_size(asked)) <= MAX_POSITION:
        raise InputError(f"{asked} cannot be a resolution; give a bin size such as 25kb.")
    return resolution


def stored_resolution(stored: Sequence[int], asked: int | None, owner: object) -> int:
    """The stored resolution to read: the one asked for, or else the coarsest that it is a multiple of."""
    sizes = [format_size(each) for each in sorted(stored)]
    choices = sizes[0] if len(sizes) == 1 else f"{', '.join(sizes[:-1])} and {sizes[-1]}"
    if asked is None and len(stored) > 1:
        raise InputError(f"{owner} has the resolutions {choices}; choose one with -r.")
    if not (usable := [each for each in stored if asked is None or asked % each == 0]):
        raise InputError(
            f"{owner} has no {format_size(asked or 0)} resolution. It has {choices}; "
            f"choose {'that' if len(sizes) == 1 else 'one'} or a multiple of it with -r."
        )
    return max(usable)
