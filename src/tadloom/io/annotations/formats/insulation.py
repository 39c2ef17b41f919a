"""The table of `cooltools insulation`, with a row for every bin. Its boundaries are the bins that it marks."""

import re

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.io.annotations.formats.bed import interval_header, read_headed
from tadloom.io.fields import Preview
from tadloom.io.formats import Format
from tadloom.io.tables import describe
from tadloom.io.text import listing

_TRACK = re.compile(r"(is_boundary|boundary_strength|log2_insulation_score)(_\d+)?")


def _as_written(name: str) -> str:
    """A column's name as cooltools writes it."""
    plain = re.sub(r"[\s.-]+", "_", name.lower())
    return plain if _TRACK.fullmatch(plain) else name


def _read(preview: Preview) -> pd.DataFrame:
    table, name = read_headed(preview).rename(columns=_as_written), describe(preview.source)
    windows = [
        column.removeprefix("is_boundary").lstrip("_")
        for column in table
        if re.fullmatch(r"is_boundary(_\d+)?", column)
    ]
    if not windows and (table["start"] == table["end"].shift()).mean() < 0.5:
        return table  # Someone has picked the rows already.
    if not windows:
        raise InputError(
            f"{name} is a track with a row for every bin, and no column is_boundary; give only the rows of boundaries."
        )
    asked = str(parse_size(preview.part)) if preview.part[:1].isdigit() else None
    if (window := asked or windows[0]) not in windows or (asked is None and len(windows) > 1):
        raise InputError(
            f"{name} has boundaries for the windows {listing(windows)}; choose one, as in {name}::{windows[0]}."
        )
    suffix = f"_{window}" if window else ""
    marks = table[f"is_boundary{suffix}"].astype(str).str.lower()
    if len(odd := marks[~marks.isin(["true", "t", "1", "false", "f", "0"])]):
        raise InputError(f"{name} has {odd.iloc[0]!r} in is_boundary{suffix}; write True or False.")
    table = table[marks.isin(["true", "t", "1"])].reset_index(drop=True)
    return table.assign(score=table[f"boundary_strength{suffix}"]) if f"boundary_strength{suffix}" in table else table


INSULATION = Format(
    "cooltools",
    lambda preview: (
        (header := interval_header(preview)) and any(_TRACK.fullmatch(_as_written(name)) for name in header.fields)
    ),
    _read,
    special_case_of=("table",),
)
