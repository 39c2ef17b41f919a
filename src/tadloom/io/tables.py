"""Tables with a header line."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tadloom.errors import InputError
from tadloom.io.text import (
    HEAD_LINES,
    MISSING,
    NOT_DATA,
    Row,
    is_comment,
    is_number,
    numbered_lines,
    read_rows,
    separator_of,
    split_fields,
    text_pieces,
)

TableSource: TypeAlias = str | Path | pd.DataFrame


def read_table(source: TableSource, *, required: Collection[str] = (), numbers: bool = True) -> pd.DataFrame:
    """Read a headed table. A file's index holds the line number of each row, for error messages.

    Columns after the first become numbers where all their values are, unless `numbers` is false. The `required`
    columns are found in any letter case, and take the spelling given here.
    """
    if isinstance(source, pd.DataFrame):
        table = source.rename(columns=lambda name: str(name).strip())
    else:
        rows = list(islice(read_rows(source), HEAD_LINES))
        if not rows:
            raise InputError(f"{source} is empty; it needs a header line and rows.")
        table = read_below(source, rows[_header_row(rows, required)])
        if numbers:
            table = table.assign(**{name: numbers_if_all(table[name]) for name in table.columns[1:]})
    for name in required:
        if (found := find_column(table.columns, name)) is None:
            has = ", ".join(table.columns[:12])
            raise InputError(f"{describe(source)} has no column {name!r}; its header has {has}.")
        table = table.rename(columns={found: name})
    return table


def describe(source: object) -> str:
    """How messages name a table."""
    return "the table" if isinstance(source, pd.DataFrame) else str(source)


def locate(source: object, label: object) -> str:
    """How messages name the row of a table that has the given index label."""
    return f"{describe(source)}, {'row' if isinstance(source, pd.DataFrame) else 'line'} {label}"


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The column called by the first of `names` that occurs, whatever its letter case and punctuation."""
    spellings = {_plain(column): column for column in reversed(list(columns))}
    return next((spellings[_plain(name)] for name in names if _plain(name) in spellings), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_#.-]", "", str(name).lower())


def _header_row(rows: Sequence[Row], required: Collection[str]) -> int:
    """Skip titles and comments: the header names the required columns, or else is the first row of full width."""
    for at, row in enumerate(rows):
        if required and all(find_column(row.fields, name) for name in required):
            return at
    widths = [0 if is_comment(row.fields[0]) else len(row.fields) for row in rows]
    at = widths.index(max(widths))
    holds_data = len(rows[at].fields) > 1 and all(is_number(text) or text in MISSING for text in rows[at].fields[1:])
    # The line above is then a commented header, or R's, which has no name for the first column.
    return at - 1 if at and holds_data and len(rows[at - 1].fields) >= max(widths[at] - 1, 2) else at


def read_below(path: str | Path, header: Row) -> pd.DataFrame:
    """The text below a header line, under its names. A column that the header leaves unnamed gets a name made up."""
    table = read_fields(path, header.line + 1)
    names = [header.fields[0].lstrip("# "), *header.fields[1:]]
    if len(table.columns) == len(names) + 1 and (table.iloc[:, -1] != "").all() and table.iloc[:, 0].is_unique:
        names.insert(0, "")  # R writes no name for the column of row names.
    names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{path} has two columns called {twice!r}; rename or remove one.")
    if len(too_long := table.index[(table.iloc[:, len(names) :] != "").any(axis=1)]):
        raise InputError(
            f"{path}, line {too_long[0]}: more fields than the header's {len(names)}; "
            "put quotes around a value that contains the separator."
        )
    if len(table.columns) < len(names):
        table = table.reindex(columns=range(len(names)), fill_value="").astype(str)
    table = table.set_axis(names, axis=1)
    return table[(table.iloc[:, 0] != header.fields[0]) | (table.iloc[:, -1] != header.fields[-1])]


def read_fields(path: str | Path, first_line: int) -> pd.DataFrame:
    """The fields from a line on as text, without comments, indexed by line. Short rows end in empty fields."""
    separator = separator_of([line for _, line in islice(numbered_lines(path), HEAD_LINES)])
    lines = pa.chunked_array(
        [pc.split_pattern([text.removesuffix("\n")], "\n").values for _, text in text_pieces(path, first_line)],
        pa.string(),
    )
    is_data = pc.invert(pc.match_substring_regex(lines, NOT_DATA))
    lines = lines.filter(is_data)
    if separator == " " or pc.any(pc.match_substring(lines, '"')).as_py():
        rows = pa.array([split_fields(line, separator) for line in lines.to_pylist()], pa.list_(pa.string()))
    else:
        rows = pc.split_pattern(lines, separator)
    columns = []
    for at in range(pc.max(pc.list_value_length(rows)).as_py() or 0):
        padded = pc.list_flatten(pc.list_slice(rows, at, at + 1, return_fixed_size_list=True))
        columns.append(pc.utf8_trim_whitespace(padded.fill_null("")).to_pandas())
    while columns and (columns[-1] == "").all():
        columns.pop()
    return pd.DataFrame(dict(enumerate(columns))).set_axis(first_line + np.flatnonzero(is_data.to_numpy()))


def numbers_if_all(column: pd.Series) -> pd.Series:
    """The column as numbers if every value is one or is missing. Commas count where their sense is beyond doubt."""
    values = column.mask(column.isin(MISSING))
    with_comma = values[values.str.contains(",", regex=False, na=False)]
    if len(with_comma) and not with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        groups_by_comma = with_comma.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all()
        grouping = "," if groups_by_comma else r"\.(?=\d{3}(\.\d{3})*,)"
        values = values.str.replace(grouping, "", regex=True).str.replace(",", ".", regex=False)
    texts = pa.array(values, pa.string())
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            texts[:20].cast(kind)  # Arrow is slow to fail on a long column.
            return pd.Series(texts.cast(kind).to_numpy(zero_copy_only=False).copy(), column.index)
    return column
