"""Lines of text split into fields: regular blocks by Arrow's CSV reader, and single lines by Python's."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tadloom.errors import InputError
from tadloom.io.numbers import is_number, is_value
from tadloom.io.text import BLANKS, numbered_lines, text_pieces

TableSource: TypeAlias = str | Path | pd.DataFrame

HEAD_LINES, HEAD_FIELDS = 50, 40
"""The rows, and the fields of each, from which a file's format is told."""
ANY_SEPARATOR = ',;\t"'
_COMMENT = r'[ "]*(?:#|track[ \t]|browser |sep=)'
_TOTALS = [style(word) for word in ("total", "totals", "grand total", "sum") for style in (str, str.title, str.upper)]
_MOST_PADDED_FIELDS = 2**26


class Row(NamedTuple):
    line: int
    fields: list[str]
    """Without the empty ones at the end."""
    width: int
    """With them."""
    text: str = ""

    @classmethod
    def of(cls, line: int, text: str, separator: str) -> "Row":
        width = len(fields := split_line(text, separator))
        while fields and not fields[-1]:
            fields.pop()
        return cls(line, fields, width, text)

    @property
    def kinds(self) -> str:
        """A letter for each of the first fields: n a number or NA, s a strand, e empty and t other text."""
        return _kinds(*self.fields[:HEAD_FIELDS]).ljust(min(self.width, HEAD_FIELDS), "e")


@lru_cache(4 * HEAD_LINES)  # The test of every format asks.
def _kinds(*fields: str) -> str:
    return "".join("e" if not f else "s" if f in ("+", "-", ".") else "n" if is_value(f) else "t" for f in fields)


@dataclass(frozen=True)
class Preview:
    """The first rows of a file or a DataFrame, by which its format is told."""

    source: TableSource
    rows: list[Row]
    comments: list[Row]
    separator: str
    complete: bool
    """Whether these are all its rows."""
    part: str = ""
    """What follows `::` in the file's address, where a format has several parts to choose from."""

    @classmethod
    def of(cls, source: TableSource, separator: str | None = None, expected: str = "a table in text") -> "Preview":
        if isinstance(source, pd.DataFrame):
            corner = source.iloc[:HEAD_LINES, :HEAD_FIELDS]
            header = [corner.columns] if any(isinstance(name, str) for name in corner.columns) else []
            cells = [*header, *corner.itertuples(index=False)]
            rows = [Row(at, list(map(str, row)), len(row)) for at, row in enumerate(cells)]
            return cls(source, rows, [], "", len(source) <= HEAD_LINES)
        data, notes = dict[int, str](), dict[int, str]()
        for number, line in numbered_lines(source, expected):
            (notes if is_comment(line) else data)[number] = line
            if len(data) == HEAD_LINES:
                break
        separator = separator or _separator_of(list((data or notes).values())[-HEAD_LINES:])
        rows, comments = ([Row.of(*each, separator) for each in lines.items()] for lines in (data, notes))
        return cls(source, [row for row in rows if row.fields], comments, separator, len(data) < HEAD_LINES)

    @cached_property
    def lines(self) -> list[Row]:
        """The rows and the comments, in order."""
        return sorted(self.rows + self.comments)

    def all_rows(self, *, comments: bool = False) -> Iterator[Row]:
        """Every row of a file whose rows differ in length."""
        for number, line in numbered_lines(str(self.source)):
            if comments or not is_comment(line):
                refuse_totals(self.source, number, (row := Row.of(number, line, self.separator)).fields)
                yield row

    def pieces(self, first_line: int = 1, *, comments: bool = False, absent: str | None = "") -> Iterator[pd.DataFrame]:
        """A file from a line on, as text in numbered columns, indexed by line. Short rows end in `absent` fields."""
        no_data = re.compile(rf"\n(?:[{BLANKS}]+(?=\n)" + (")" if comments else f"|{_COMMENT}.*)"))
        for lines, text in text_pieces(str(self.source), first_line):
            text = no_data.sub("\n", "\n" + text)[1:]  # The lines are emptied and stay, so that the others keep count.
            if (piece := _regular_table(text, self.separator, lines)) is None:
                piece = self._ragged_table(text, lines, absent)
            if len(piece):
                for line in piece.index[piece[0].isin(_TOTALS)]:
                    refuse_totals(self.source, line, piece.loc[line].dropna().tolist())
                yield piece

    def _ragged_table(self, text: str, lines: range, absent: str | None) -> pd.DataFrame:
        numbered = zip(lines, text.split("\n"), strict=False)
        rows = {number: fields for number, line in numbered if any(fields := split_line(line, self.separator))}
        if len(rows) * (width := max(map(len, rows.values()), default=0)) > _MOST_PADDED_FIELDS:
            widest = max(rows, key=lambda number: len(rows[number]))
            raise InputError(f"{self.source}, line {widest}: far more fields than the other rows have; mend the line.")
        return pd.DataFrame([[*row, *[absent] * (width - len(row))] for row in rows.values()], list(rows), dtype=str)


def is_comment(line: str) -> bool:
    return re.match(_COMMENT, line) is not None


def refuse_totals(source: object, line: int, fields: Sequence[str]) -> None:
    """A spreadsheet's row of sums would pass for a chromosome or a gene."""
    if fields and fields[0] in _TOTALS and all(map(is_value, fields[1:])) and any(map(is_number, fields[1:])):
        raise InputError(f"{source}, line {line}: this is a row of totals, not of data; remove it.")


def split_line(line: str, separator: str) -> list[str]:
    """The fields, without quotes or padding. A space stands for any run of blanks."""
    if separator in (" ", ANY_SEPARATOR):
        line, separator = line.translate(dict.fromkeys(map(ord, separator + "\t"), " ")).strip(), " "
    if '"' in line:
        with suppress(csv.Error):  # A stray quote shields nothing.
            return list(
                map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)))
            )
        line = line.replace('"', "")
    return list(map(str.strip, filter(None, line.split(" ")) if separator == " " else line.split(separator)))


def split_values(line: str, separator: str, n_labels: int) -> pa.Array:
    """The fields after the labels of a line of thousands of numbers, which Arrow splits faster than Python."""
    quoted = re.match(rf'(?:"[^"]*"{separator}){{0,{n_labels}}}', line)
    if quoted is None or '"' in (rest := line[quoted.end() :]):
        return pa.array(split_line(line, separator)[n_labels:], pa.string())
    fields = pc.ascii_split_whitespace([rest.strip()]) if separator == " " else pc.split_pattern([rest], separator)
    return fields.values[n_labels - quoted[0].count('"') // 2 :]


def _regular_table(text: str, separator: str, lines: range) -> pd.DataFrame | None:
    """The rows, if all have the same number of fields and their quotes are as CSV has them."""
    if separator == ANY_SEPARATOR:
        text, separator = text.translate(dict.fromkeys(map(ord, separator), " ")), " "
    if separator == " " and any(blanks in f"\n{text}" for blanks in ("\t", "  ", "\n ", " \n")):
        if '"' in text:
            return None
        text = re.sub("  +", " ", f"\n{text}".replace("\t", " ")).replace("\n ", "\n").replace(" \n", "\n")[1:]
    if not (first := re.search(".+", text)) or ('"' in text and f'{separator} "' in text):
        return None
    types = dict.fromkeys(map(str, range(len(split_line(first[0], separator)))), pa.large_string())
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(content := text.encode()),
            arrow_csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(content) + 1),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines):  # A stray quote has joined lines.
        return None
    is_padded = not text.isascii() or any(blank in text for blank in '" \t' if blank != separator)
    columns = map(pc.utf8_trim_whitespace, table.columns) if is_padded else table.columns
    piece = pa.table(list(columns), list(types)).to_pandas().set_axis(lines).set_axis(range(len(types)), axis=1)
    return piece[(piece != "").any(axis=1)] if (piece[0] == "").any() else piece


def _separator_of(lines: Sequence[str]) -> str:
    """The tab, semicolon, comma or space that divides these lines."""

    def is_usual(separator: str) -> bool:
        holding = [separator in line.strip() for line in lines]
        return 2 * sum(holding) > len(lines) or (0 < len(lines) <= 4 and holding[-1])

    def evidence(separator: str) -> tuple[int, int]:
        """How many lines it divides into the same number of fields, and that number."""
        divided = (Row.of(0, line, separator) for line in lines if separator != " " or ", " not in line)
        widths = Counter(len(row.fields) for row in divided)
        return max(((times, width) for width, times in widths.items() if width > 1), default=(0, 0))

    if is_usual("\t"):
        return "\t"
    other = max(", ", key=evidence)
    # Semicolons also divide lists within a field, as featureCounts writes them, but then not every line alike.
    return ";" if is_usual(";") and not evidence(";")[0] < evidence(other)[0] == len(lines) > 2 else other
