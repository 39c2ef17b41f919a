"""Reading an annotation in whichever of a table of formats it is in. `FILE::NAME` says which."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, NamedTuple

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import Entry, fitting, named
from tadloom.io.tables import describe, locate


class Annotated(NamedTuple, Generic[Entry]):
    table: pd.DataFrame
    format: Entry
    part: str
    """What followed `::`."""


def read_as(formats: Sequence[Entry], source: TableSource, expected: str) -> Annotated[Entry]:
    """A number after `::` is left to the format's reader. `expected` says what a file of no format lacks."""
    part = ""
    if not isinstance(source, pd.DataFrame) and "::" in str(source) and not Path(source).exists():
        source, _, part = str(source).rpartition("::")
    preview = replace(Preview.of(source), part=part)
    stated = bool(part) and not part[0].isdigit()
    chosen = (
        named(formats, part) if stated else fitting(formats, preview, describe(source), f"{describe(source)}::NAME")
    )
    if chosen is None:
        where = locate(source, preview.rows[0].line) if preview.separator and preview.rows else describe(source)
        raise InputError(f"{where}: expected {expected}.")
    return Annotated(chosen.read(preview), chosen, part)
