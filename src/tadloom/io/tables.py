"""Tables with a header line."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.text import HEAD_LINES, MISSING, Row, is_comment, is_number, read_rows

TableSource = str | Path | pd.DataFrame


def read_table(source: TableSource, *, required: Collection[str] = (), numbers: bool = True) -> pd.DataFrame:
    """Read a headed table. A file's index holds the line number of each row, for error messages.

    Columns after the first become numbers where all their values are, unless `numbers` is false. The `required`
    columns are found in any letter case, and take the spelling given here.
    """
    if isinstance(source, pd.DataFrame):
        table = source.rename(columns=lambda name: str(name).strip())
    else:
        rows = list(read_rows(source))
        if not rows:
            raise InputError(f"{source} is empty; it needs a header line and rows.")
        at = _header_row(rows[:HEAD_LINES], required)
        body = [row for row in rows[at + 1 :] if not is_comment(row.fields[0]) and row.fields != rows[at].fields]
        table = frame_of(body, header_names(rows[at].fields, body), source)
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


def header_names(header: Sequence[str], body: Sequence[Row]) -> list[str]:
    """Column names, with one made up for a column that the header leaves unnamed."""
    names = [header[0].lstrip("# "), *header[1:]]
    if body and all(len(row.fields) == len(names) + 1 for row in body):
        names.insert(0, "")
    return [name or f"column_{number}" for number, name in enumerate(names, 1)]


def frame_of(rows: Sequence[Row], names: Sequence[str], path: str | Path) -> pd.DataFrame:
    """A table of text, indexed by line. Short rows end in empty fields."""
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{path} has two columns called {twice!r}; rename or remove one.")
    for line, fields in rows:
        if len(fields) > len(names):
            raise InputError(
                f"{path}, line {line}: {len(fields)} fields, but the table has {len(names)} columns; "
                "put quotes around a value that contains the separator."
            )
    cells = [fields + [""] * (len(names) - len(fields)) for _, fields in rows]
    return pd.DataFrame(cells, columns=list(names), index=[row.line for row in rows], dtype=str)


def numbers_if_all(column: pd.Series) -> pd.Series:
    """The column as numbers if every value is one or is missing. Decimal commas count where they are beyond doubt."""
    values = column.mask(column.isin(MISSING))
    with_comma = values[values.str.contains(",", regex=False, na=False)]
    if not with_comma.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all():
        values = values.str.replace(",", ".", regex=False)
    try:
        return pd.to_numeric(values)
    except ValueError:
        return column
