"""A result's tables as tab-separated text that reads back as it was.

A missing value is `NA`; the text NA is `"NA"`. Text that a spreadsheet would run as a formula gets a leading `'`.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tadloom.errors import InputError

_FORMULA = re.compile(r"'*[=@\t\r]|'*[+-].", re.DOTALL)
_ROWS_AT_ONCE = 25_000
_NUMERIC = re.compile(r"(u?int|U?Int)(8|16|32|64)|[fF]loat(32|64)|bool|boolean")
_INFERRED = {"integer": "Int64", "floating": "float64", "mixed-integer-float": "float64", "boolean": "boolean"}


def write_tsv(table: pd.DataFrame, path: Path) -> dict[str, str]:
    """Write a table, and return the type of each column."""
    types = {name: _type_of(table[name]) for name in table.columns}
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(_text_cell(str(name)) for name in types) + "\n")
        for first in range(0, len(table), _ROWS_AT_ONCE):
            rows = table.iloc[first : first + _ROWS_AT_ONCE]
            columns = [_cells(rows[name], kind) for name, kind in types.items()]
            file.writelines("\t".join(cells) + "\n" for cells in zip(*columns, strict=True))
    return {str(name): kind for name, kind in types.items()}


def read_tsv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    """Read a table that `write_tsv` wrote. Rows and columns that a user has since removed are simply absent."""
    from pyarrow import csv

    if not types:
        return pd.DataFrame()
    convert = csv.ConvertOptions(
        column_types={_guarded(name): _arrow_type(kind) for name, kind in types.items()},
        null_values=["NA"],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    try:
        parse = csv.ParseOptions(delimiter="\t", newlines_in_values=True)
        table = csv.read_csv(path, parse_options=parse, convert_options=convert).to_pandas().rename(columns=_unguarded)
        return table.assign(**{name: _restored(table[name], kind) for name, kind in types.items() if name in table})
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged ({error}); restore it, or run the command again.") from None


def _type_of(column: pd.Series) -> str:
    if _NUMERIC.fullmatch(name := str(column.dtype)):
        return name
    return _INFERRED.get(pd.api.types.infer_dtype(column), "object") if name == "object" else "text"


def _arrow_type(kind: str) -> pa.DataType:
    return pa.type_for_alias(kind.lower().removesuffix("ean")) if _NUMERIC.fullmatch(kind) else pa.string()


def _cells(column: pd.Series, kind: str) -> list[str]:
    present = column.notna().to_numpy()
    if kind == "float32":
        texts = column.to_numpy().astype(str).tolist()
    elif _NUMERIC.fullmatch(kind):
        texts = list(map(str, column.astype(kind).tolist()))
    else:
        codes, values = pd.factorize(column.astype(str))
        spelled = [_text_cell(value) for value in values.tolist()] + ["NA"]
        texts = [spelled[code] for code in codes.tolist()]
    return texts if present.all() else [text if here else "NA" for text, here in zip(texts, present, strict=True)]


def _text_cell(text: str) -> str:
    text = _guarded(text)
    return '"' + text.replace('"', '""') + '"' if text in ("", "NA") or re.search(r'["\t\r\n]', text) else text


def _guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _restored(column: pd.Series, kind: str) -> pd.Series:
    if _NUMERIC.fullmatch(kind):
        return column.astype(kind)
    if (column.astype(str).str[:1] == "'").any():
        column = column.map(_unguarded, na_action="ignore")
    return column.astype(object).where(column.notna(), None) if kind == "object" else column
