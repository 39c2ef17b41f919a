"""A long list of contacts as blocks of typed columns, in which any row can still be traced to its line."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from tadloom.errors import InputError
from tadloom.io.maps.layouts import Layout
from tadloom.io.text import MISSING, has_content, is_comment, split_fields, text_pieces, to_number


@dataclass(frozen=True)
class Block:
    table: pd.DataFrame
    """A column for each role of the layout: chromosomes as categories, the rest as floats."""
    locate: Callable[[int], str]
    """The file and line of a row."""

    def refuse(self, faulty: np.ndarray, explain: Callable[[int], str]) -> None:
        """Raise for the first faulty row, if there is one."""
        if faulty.any():
            raise InputError(f"{self.locate(row := int(faulty.argmax()))}: {explain(row)}")


def text_blocks(path: Path, layout: Layout, separator: str, first_line: int) -> Iterator[Block]:
    """Stream the contacts from `first_line` on. Regular text goes straight to Arrow; other text is tidied first."""
    for number, text in text_pieces(path, first_line):
        if layout.format == "dip-c":
            text, separator = text.translate(str.maketrans(",;\t", "   ", '"')), " "
        try:
            table = _parse(text, layout, separator)
        except pa.ArrowInvalid:
            table = _parse_slowly(_rows(text, number), layout, separator, path)
        if len(table):
            yield Block(table, partial(_locate, path, text, number))


def _parse(text: str, layout: Layout, separator: str) -> pd.DataFrame:
    if "#" in text and re.search(r"^\s*#", text, re.MULTILINE):
        raise pa.ArrowInvalid("comments among the rows")
    roles = {at: role for role, at in layout.columns.items()}
    types = {
        role: pa.dictionary(pa.int32(), pa.string()) if "chrom" in role else pa.float64() for role in layout.columns
    }
    table = csv.read_csv(
        pa.BufferReader(text.encode()),
        csv.ReadOptions(column_names=[roles.get(at, str(at)) for at in range(layout.width)], use_threads=False),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(
            column_types=types, include_columns=list(types), null_values=[text for text in MISSING if text]
        ),
    ).to_pandas(use_threads=False)
    if any(name != name.strip(' "') for role in types if "chrom" in role for name in table[role].cat.categories):
        raise pa.ArrowInvalid("padded names")
    if '"' in text and len(table) < text.rstrip("\n").count("\n") + 1:
        raise pa.ArrowInvalid("a stray quote may have joined rows")
    return table


def _parse_slowly(lines: Iterator[tuple[int, str]], layout: Layout, separator: str, path: Path) -> pd.DataFrame:
    readers = [
        (at, str if "chrom" in role else partial(to_number, whole=role != "value"))
        for role, at in layout.columns.items()
    ]
    least = max(layout.columns.values()) + 1
    rows = []
    for number, line in lines:
        fields = split_fields(line, separator)
        if separator != " " and len(fields) == least - 1 == line.count(separator):
            fields.append("")  # An empty last field is a missing value.
        if not least <= len(fields) <= layout.width:
            raise InputError(
                f"{path}, line {number}: {len(fields)} fields where the other rows have {layout.width}; "
                "mend the line, or copy the file again if it was cut short."
            )
        try:
            rows.append([read(fields[at]) for at, read in readers])
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    types = {role: "category" if "chrom" in role else "float64" for role in layout.columns}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _rows(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    lines = enumerate(text.split("\n"), first_line)
    return ((number, line) for number, line in lines if has_content(line) and not is_comment(line))


def _locate(path: Path, text: str, first_line: int, row: int) -> str:
    return f"{path}, line {next(islice(_rows(text, first_line), row, None), (first_line, ''))[0]}"
