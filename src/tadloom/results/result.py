"""A result in memory, and its tables as tab-separated text that reads back as it was.

Fractions have six significant digits. A missing value is `NA`; the text NA is `"NA"`.
Text that a spreadsheet would run as a formula gets a leading `'`.
"""

import html
import logging
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tadloom import __version__
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.results.folder import (
    FORMAT_VERSION,
    RECORD,
    inputs_of,
    is_plain_name,
    new_folder,
    read_record,
    write_record,
)
from tadloom.results.published_columns import published_tables
from tadloom.results.tracks import tracks_of, why_no_bigwig

log = logging.getLogger(__name__)


_FORMULA = re.compile(r"'*[=@\t\r]|'*[+-].", re.DOTALL)
_ROWS_AT_ONCE = 25_000
_NUMERIC = re.compile(r"(u?int|U?Int)(8|16|32|64)|[fF]loat(32|64)|bool|boolean")
_INFERRED = {"integer": "Int64", "floating": "float64", "mixed-integer-float": "float64", "boolean": "boolean"}


def write_tsv(table: pd.DataFrame, path: Path, rounded: bool = True) -> dict[str, str]:
    """Write a table, and return the type of each column. Only the decimals of a number are ever `rounded`."""
    types = {name: _type_of(table[name]) for name in table.columns}
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(_text_cell(str(name)) for name in types) + "\n")
        for first in range(0, len(table), _ROWS_AT_ONCE):
            rows = table.iloc[first : first + _ROWS_AT_ONCE]
            columns = [_cells(rows[name], kind, rounded) for name, kind in types.items()]
            file.write("\n".join([*map("\t".join, zip(*columns, strict=True)), ""]))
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
        with path.open("rb") as file:  # pyarrow itself opens only paths that are valid UTF-8.
            table = (
                csv.read_csv(file, parse_options=parse, convert_options=convert).to_pandas().rename(columns=_unguarded)
            )
        return table.assign(**{name: _restored(table[name], kind) for name, kind in types.items() if name in table})
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged ({error}); restore it, or run the command again.") from None


def _type_of(column: pd.Series) -> str:
    if _NUMERIC.fullmatch(name := str(column.dtype)):
        return name
    return _INFERRED.get(pd.api.types.infer_dtype(column), "object") if name == "object" else "text"


def _arrow_type(kind: str) -> pa.DataType:
    return pa.type_for_alias(kind.lower().removesuffix("ean")) if _NUMERIC.fullmatch(kind) else pa.string()


def _cells(column: pd.Series, kind: str, rounded: bool) -> list[str]:
    present = column.notna().to_numpy()
    if rounded and kind.lower().startswith("float"):
        values = column.to_numpy(float, na_value=np.nan)
        forms = np.array([".6", ".1f"], dtype=object)[((np.abs(values) >= 1e5) & (np.abs(values) < 1e16)).astype(int)]
        texts = list(map(float.__format__, values.tolist(), forms))
    elif kind == "float32":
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


_PREVIEW_ROWS = 6


@dataclass(eq=False, repr=False)
class Result:
    """Tables, as attributes (`result.domains`) and in `tables`, with the record of the run that made them."""

    kind: str
    tables: dict[str, pd.DataFrame]
    run: dict[str, Any]
    attachments: dict[str, Callable[[Path], object]] = field(default_factory=dict)
    """Further files, such as figures: for each name, a function that saves the file at a path."""

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (tables := self.__dict__.get("tables", {})):
            raise AttributeError(f"this result has no table {name!r}; it has {', '.join(tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables.items())
        return f"<{self._title()}: {sizes}>"

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{html.escape(self._title())}</b></p>"]
        parts += [f"<p>Warning: {html.escape(warning)}</p>" for warning in self.run.get("warnings", [])]
        for number, (name, table) in enumerate(self.tables.items()):
            summary = f"<summary><code>.{html.escape(name)}</code>: {len(table):,} rows</summary>"
            preview = table.to_html(max_rows=_PREVIEW_ROWS, index=False, na_rep="NA", border=0)
            parts.append(f"<details{'' if number else ' open'}>{summary}{preview}</details>")
        return f"<div>{''.join(parts)}</div>"

    def _title(self) -> str:
        names = [str(entry.get("name")) for entry in self.run.get("inputs", []) if entry.get("name")]
        of = f" of {', '.join(names)}" if 0 < len(names) <= 4 else f" of {len(names)} inputs" if names else ""
        at = f" at {format_size(self.run['resolution'])}" if self.run.get("resolution") else ""
        return f"tadloom {self.kind}{of}{at}"

    def write(self, folder: str | Path, *, force: bool = False, columns: str | None = None) -> Path:
        """Write the tables, browser tracks and `run.json` to a folder, whole or not at all.

        Args:
            folder: Where to write. It must be new or empty, unless `force` is given.
            force: Replace an earlier result there; other files in the folder stay.
            columns: `binder` or `tadcompare`, to add tables in that tool's layout.

        Example:
            tadloom.load("calls").write("calls-for-binder", columns="binder")
        """
        for name in (*self.tables, *self.attachments):
            if not is_plain_name(name) or name == RECORD:
                raise InputError(f"{name!r} cannot be the name of a file in a result folder; rename it.")
        published = published_tables(columns, self.kind, self.tables, self.run)
        tracks, run = tracks_of(self.tables, self.run), self.run
        if plain := [name for name in tracks if name.endswith(".bedGraph")]:
            warning = f"{why_no_bigwig(run['chromsizes'])}, so the signal is in {', '.join(plain)} instead."
            log.warning("%s", warning)
            run = run | {"warnings": list(dict.fromkeys([*run.get("warnings", []), warning]))}
        with new_folder(Path(folder), force, inputs_of(self.run)) as new:
            is_new = "format_version" not in run  # What was loaded keeps all the digits that it was stored with.
            types = {name: write_tsv(table, new / f"{name}.tsv", is_new) for name, table in self.tables.items()}
            for name, table in published.items():
                write_tsv(table, new / f"{name}.tsv")
            for name, save in (tracks | self.attachments).items():
                save(new / name)
            head = {"format_version": FORMAT_VERSION, "tadloom_version": __version__, "kind": self.kind}
            files = sorted(entry.name for entry in new.iterdir())
            contents = {"tables": types, "attachments": list(self.attachments), "files": files}
            write_record(head | run | {"format_version": FORMAT_VERSION} | contents, new)
        return Path(folder)


def load(folder: str | Path) -> Result:
    """Read a result folder back, with every column of the type that it had.

    Args:
        folder: A folder that a command or `Result.write` wrote, in this or any earlier release.

    Example:
        domains = tadloom.load("calls").domains
    """
    folder = Path(folder)
    run = read_record(folder)
    tables = {name: read_tsv(folder / f"{name}.tsv", types) for name, types in run["tables"].items()}
    kept = [name for name in run["attachments"] if (folder / name).is_file()]
    return Result(run["kind"], tables, run, {name: partial(shutil.copyfile, folder.absolute() / name) for name in kept})
