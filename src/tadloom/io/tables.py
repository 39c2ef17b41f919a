"""Tables as DataFrames whose index holds each row's line, so that a faulty row can be named."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa

from tadloom.errors import InputError
from tadloom.io.fields import Preview, Row, is_comment
from tadloom.io.fields import TableSource as TableSource
from tadloom.io.limits import MAX_POSITION
from tadloom.io.numbers import chrom_name, is_value, to_numbers, why_unreadable

_WARNINGS = "tadloom warnings"


def describe(source: object) -> str:
    """How messages name a table."""
    return "the table" if isinstance(source, pd.DataFrame) else str(source)


def locate(source: object, label: object) -> str:
    """How messages name the row of a table that has the given index label."""
    return f"{describe(source)}, {'line' if isinstance(source, str | PathLike) else 'row'} {label}"


def refuse_at(where: Callable[[int], str], faulty: object, why: str | Callable[[int], str]) -> None:
    """Raise for the first faulty row, if there is one. `where`, and a function `why`, are given the row's number."""
    if len(rows := np.flatnonzero(np.asarray(faulty))):
        raise InputError(f"{where(int(rows[0]))}: {why if isinstance(why, str) else why(int(rows[0]))}")


def refuse(source: object, labels: pd.Index | np.ndarray, faulty: object, why: str | Callable[[int], str]) -> None:
    """As `refuse_at`, for the rows of a table."""
    refuse_at(lambda row: locate(source, labels[row]), faulty, why)


def warned(table: pd.DataFrame, *warnings: str) -> pd.DataFrame:
    """The table with what the user should know about how it was read. The run that reads it says so."""
    table = table.copy(deep=False)
    table.attrs = {_WARNINGS: (*warnings_of(table), *warnings)}
    return table


def warnings_of(table: pd.DataFrame) -> tuple[str, ...]:
    return table.attrs.get(_WARNINGS, ())


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The column called by the first of `names` that occurs, whatever its letter case and punctuation."""
    spellings = {_plain(column): column for column in reversed(list(columns))}
    return next((spellings[_plain(name)] for name in names if _plain(name) in spellings), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_#.-]", "", str(name).lower())


def find_header(preview: Preview, *spellings: Collection[str]) -> Row | None:
    """The first row or comment that names a column by one of each collection of spellings."""
    headers = (row for row in preview.lines if all(find_column(row.fields[:200], *each) for each in spellings))
    return next(headers, None)


def first_full_row(preview: Preview) -> Row:
    """The header of a table whose names are not known: below any titles and comments."""
    if not (rows := preview.lines):
        raise InputError(f"{describe(preview.source)} is empty; it needs a header line and rows.")
    widths = [0 if is_comment(row.text) else len(row.fields) for row in rows]
    at = widths.index(max(widths))
    holds_data = len(rows[at].fields) > 1 and all(map(is_value, rows[at].fields[1:]))
    # The line above is then a commented header, or R's, which has no name for the first column.
    return rows[at - 1 if at and holds_data and len(rows[at - 1].fields) >= max(widths[at] - 1, 2) else at]


def read_fields(preview: Preview, first_line: int, *, comments: bool = False) -> pd.DataFrame:
    """The fields from a line on, as text in numbered columns. Short rows end in empty fields."""
    if isinstance(preview.source, pd.DataFrame):
        return preview.source.set_axis(range(preview.source.shape[1]), axis=1)
    parts = list(preview.pieces(first_line, comments=comments))
    return _without_empty_end(pd.concat(parts).fillna("")) if parts else pd.DataFrame()


def _without_empty_end(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, : next((at for at in table.columns[::-1] if (table[at] != "").any()), 0)]


def read_columns(preview: Preview, first: Row | None, names: Sequence[str]) -> pd.DataFrame:
    """So many columns of a table without a header, from its first row on, or else from the top."""
    table = read_fields(preview, first.line if first else 1)
    return table.reindex(columns=range(len(names)), fill_value="").set_axis(names, axis=1)


def read_named(preview: Preview, *spellings: Collection[str], lacks: str) -> pd.DataFrame:
    """The text below the header that `find_header` finds. `lacks` describes it, for a file without one."""
    if (header := find_header(preview, *spellings)) is None:
        raise InputError(f"{describe(preview.source)} lacks {lacks}.")
    return read_below(preview, header)


def read_below(preview: Preview, header: Row, *, comments: bool = False) -> pd.DataFrame:
    """The text below a header, under its names. A column that the header leaves unnamed gets a name made up."""
    if isinstance(source := preview.source, pd.DataFrame):
        return source.rename(columns=lambda name: str(name).strip())
    table = read_fields(preview, header.line + 1, comments=comments)
    if comments and len(table):
        table = _without_comments(table, len(header.fields), source)
    names = [header.fields[0].lstrip("# "), *header.fields[1:]]
    if len(table.columns) == len(names) + 1 and (table.iloc[:, -1] != "").all() and table.iloc[:, 0].is_unique:
        names.insert(0, "")  # R writes no name for the column of row names.
    names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{source} has two columns called {twice!r}; rename or remove one.")
    too_long = f"more fields than the header's {len(names)}; put quotes around a value that contains the separator."
    refuse(source, table.index, (table.iloc[:, len(names) :] != "").any(axis=1), too_long)
    table = table.reindex(columns=range(len(names)), fill_value="").astype(str).set_axis(names, axis=1)
    return table[(table.iloc[:, 0] != header.fields[0]) | (table.iloc[:, -1] != header.fields[-1])]


def _without_comments(table: pd.DataFrame, width: int, source: object) -> pd.DataFrame:
    """Names may begin as comments do: `#2`, `track 1`. So a row as wide as the header is looked at."""
    marked = table[table[0].str.match("#|track|browser|sep=")]
    dropped, warnings = [], []
    for line, fields in zip(marked.index, marked.to_numpy().tolist(), strict=True):
        filled = sum(map(bool, fields))
        if not is_comment(" ".join(fields)) or (filled > 1 and re.match(r"#\d|[^#]", fields[0])):
            continue
        dropped.append(line)
        if filled == width > 1:
            warnings.append(f"{locate(source, line)} begins with #, so it is taken for a comment and left out.")
    return warned(_without_empty_end(table.drop(index=dropped)), *warnings)


def numbers_in(column: pd.Series, *, whole: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """A column's numbers, with NaN for missing ones, and which of its values are not numbers."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), dtype=bool)
    texts = pa.array(column.astype(str).fillna(""), pa.large_string())
    return to_numbers(texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts, whole=whole)


def with_numbers(table: pd.DataFrame, source: object, texts: Collection[str]) -> pd.DataFrame:
    """A file's columns, other than `texts`, as numbers where they are. A DataFrame's keep their types."""
    if isinstance(source, pd.DataFrame):
        return table
    return table.assign(**{name: numbers_if_all(table[name]) for name in table if name not in texts})


def numbers_if_all(column: pd.Series) -> pd.Series:
    """The column as numbers, if every value is one or is missing. `007` and endless digits are identifiers."""
    if pd.api.types.is_numeric_dtype(column) or not all(map(is_value, column.iloc[:20].astype(str).fillna(""))):
        return column
    values, unreadable = numbers_in(column)
    if unreadable.any() or column.astype(str).str.fullmatch(r"0\d+|\d{16,}").any():
        return column
    is_whole = ((np.abs(values) < 2**53) & (values == np.floor(values))).all()
    return pd.Series(values.astype(np.int64 if is_whole else np.float64), column.index)


def numbers(column: pd.Series, source: object, *, whole: bool = False, name: object = None) -> np.ndarray:
    """A column's numbers, with NaN for missing ones. Give its `name` where a row has several such columns."""
    values, unreadable = numbers_in(column, whole=whole)
    within = "" if name is None else f"in column {name}, "
    refuse(source, column.index, unreadable, lambda row: within + why_unreadable(str(column.iloc[row])))
    return values


def chrom_names(column: pd.Series) -> pd.Series:
    """A column of chromosomes as text, which is empty where one is missing."""
    names = column.astype("str").fillna("")
    floats = {name: plain for name in names.unique() if (plain := chrom_name(name)) != name}
    return names.replace(floats) if floats else names


def positions(column: pd.Series, source: object) -> np.ndarray:
    """Whole base pairs from `8000000`, `8e+06` or `8,000,000`."""
    values, _ = numbers_in(column, whole=True)
    refuse(
        source,
        column.index,
        ~((values >= 0) & (values <= MAX_POSITION) & (values == np.floor(values))),
        lambda row: (
            f"{str(column.iloc[row])[:40]!r} is not a position; "
            f"write whole numbers from 0 to {MAX_POSITION:,}, such as 25000."
        ),
    )
    return values.astype(np.int64)
