"""What a format is, and how one is chosen from a table of them. `FILE::NAME` says which."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, TableSource
from tadloom.io.tables import describe, locate

Given = TypeVar("Given")
Read = TypeVar("Read")


@dataclass(frozen=True)
class Format(Generic[Given, Read]):
    name: str
    fits: Callable[[Given], object]
    """True for input in this format, and for no other format's, except for those that are special cases of it."""
    read: Callable[[Given], Read]
    """Checks all of the input, so it may also be given what `fits` would not pass."""
    special_case_of: tuple[str, ...] = ()
    """The formats that this one's files may also fit, as TopDom's are BED files."""


Entry = TypeVar("Entry", bound=Format[Any, Any])


def fitting(formats: Sequence[Entry], given: object, owner: object, how_to_choose: str) -> Entry | None:
    """The one format whose test passes, or None. The order of the table has no say."""
    found = [each for each in formats if each.fits(given)]
    found = [each for each in found if not any(each.name in other.special_case_of for other in found)]
    if len(found) > 1:
        names = " or ".join(each.name for each in found)
        raise InputError(f"{owner} could be in the format {names}; say which with {how_to_choose}.")
    return found[0] if found else None


def named(formats: Sequence[Entry], name: str) -> Entry:
    """The format of this name, whatever its letter case and punctuation."""
    by_name = {re.sub(r"\W", "", each.name.lower()): each for each in formats}
    if (found := by_name.get(re.sub(r"\W", "", str(name).lower()))) is None:
        raise InputError(f"there is no format {name!r} here; choose from {', '.join(each.name for each in formats)}.")
    return found


def split_address(address: str | Path) -> tuple[str, str]:
    """The file and the part of it that `FILE::PART` names. A path that exists as written has no part."""
    text = str(address)
    ends = [] if Path(text).exists() else [match.start() for match in re.finditer("::", text)]
    return next(((text[:end], text[end + 2 :]) for end in ends[::-1] if Path(text[:end]).is_file()), (text, ""))


class Annotated(NamedTuple, Generic[Entry]):
    table: pd.DataFrame
    format: Entry
    part: str
    """What followed `::`."""


def read_as(formats: Sequence[Entry], source: TableSource, expected: str) -> Annotated[Entry]:
    """A number after `::` is left to the format's reader. `expected` says what a file of no format lacks."""
    source, part = (source, "") if isinstance(source, pd.DataFrame) else split_address(source)
    preview = replace(Preview.of(source, expected=expected), part=part)
    stated = bool(part) and not part[0].isdigit()
    chosen = (
        named(formats, part) if stated else fitting(formats, preview, describe(source), f"{describe(source)}::NAME")
    )
    if chosen is None:
        where = locate(source, preview.rows[0].line) if preview.separator and preview.rows else describe(source)
        raise InputError(f"{where}: expected {expected}.")
    return Annotated(chosen.read(preview), chosen, part)
