"""Lines of text split into fields. Every table, list and matrix is split here, by Arrow, in bounded pieces."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tadloom.errors import InputError
from tadloom.io.numbers import is_number, is_value
from tadloom.io.text import BLANKS, numbered_lines, text_pieces

TableSource: TypeAlias = str | Path | pd.DataFrame

HEAD_LINES, HEAD_FIELDS = 50, 40
"""The rows, and the fields of each, from which a file's format is told."""
ANY_SEPARATOR = ',;\t"'
_COMMENT = r'[ "]*(#|%|track[ \t]|browser |sep=)'
_FENCE = r"```\w*\s*$"
"""What surrounds a table that was copied from Markdown."""
_TOTALS = [style(word) for word in ("total", "totals", "grand total", "sum") for style in (str, str.title, str.upper)]
_SHIELDED, _EMPTY = "\x01", "\x02"
"""Stand for a separator inside quotes, and for an empty pair of quotes, while a line is split."""


class Row(NamedTuple):
    line: int
    fields: list[str]
    """Without the empty ones at the end."""
    width: int
    """With them."""
    text: str = ""

    @property
    def kinds(self) -> str:
        """A letter for each of the first fields: n a number or NA, s a strand, e empty and t other text."""
        return _kinds(*self.fields[:HEAD_FIELDS]).ljust(min(self.width, HEAD_FIELDS), "e")


@lru_cache(4 * HEAD_LINES)  # The test of every format asks.
def _kinds(*fields: str) -> str:
    return "".join("e" if not f else "s" if f in ("+", "-", ".") else "n" if is_value(f) else "t" for f in fields)


class Fields(NamedTuple):
    """The fields of many rows, end to end, without quotes or padding."""

    lines: np.ndarray
    texts: pa.Array
    starts: np.ndarray
    widths: np.ndarray

    def filled_widths(self) -> np.ndarray:
        """The widths without empty fields at a row's end."""
        filled = np.append(-1, np.flatnonzero(pc.binary_length(self.texts).to_numpy()))
        return (filled[np.searchsorted(filled, self.starts + self.widths) - 1] + 1 - self.starts).clip(0)

    def column(self, at: int) -> pd.Series:
        """A field of every row, indexed by line. It is empty where a row is too short."""
        texts = self.texts.take(pa.array(self.starts + at, mask=self.widths <= at)).fill_null("")
        return texts.to_pandas().set_axis(self.lines)

    def rows(self) -> Iterator[Row]:
        texts = self.texts.to_pylist()
        spans = (each.tolist() for each in (self.lines, self.starts, self.filled_widths(), self.widths))
        return (Row(line, texts[at : at + filled], width) for line, at, filled, width in zip(*spans, strict=True))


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
    def of(cls, source: TableSource, separator: str | None = None) -> "Preview":
        if isinstance(source, pd.DataFrame):
            corner = source.iloc[:HEAD_LINES, :HEAD_FIELDS]
            header = [corner.columns] if any(isinstance(name, str) for name in corner.columns) else []
            cells = [*header, *corner.itertuples(index=False)]
            rows = [Row(at, list(map(str, row)), len(row)) for at, row in enumerate(cells)]
            return cls(source, rows, [], "", len(source) <= HEAD_LINES)
        head: dict[int, str] = {}
        data = []
        for number, line in numbered_lines(source):
            head[number] = line
            data += [] if is_comment(line) or re.match(_FENCE, line) else [line]
            if len(data) == HEAD_LINES:
                break
        separator = separator or _separator_of(data or list(head.values())[-HEAD_LINES:])
        numbered, split = list(head.items()), _split("\n".join(head.values()), separator, 0, comments=True)
        rows = [Row(numbered[at][0], fields, width, numbered[at][1]) for at, fields, width, _ in split.rows() if fields]
        comments = [row for row in rows if is_comment(row.text)]
        return cls(
            source, [row for row in rows if not is_comment(row.text)], comments, separator, len(data) < HEAD_LINES
        )

    @cached_property
    def lines(self) -> list[Row]:
        """The rows and the comments, in order."""
        return sorted(self.rows + self.comments)

    def usual(self) -> "Preview":
        """Without the odd rows. If a format fits only this, its reader can say what is wrong with them."""
        kinds = Counter(row.kinds for row in self.rows if "n" in row.kinds).most_common(1)
        return replace(self, rows=[row for row in self.rows if "n" not in row.kinds or row.kinds == kinds[0][0]])

    def pieces(self, first_line: int = 1, *, most: int | None = None, comments: bool = False) -> Iterator[Fields]:
        """All of a file from a line on. With `most`, the fields after so many stay joined."""
        assert not isinstance(self.source, pd.DataFrame)
        for number, text in text_pieces(self.source, first_line):
            if len((fields := _split(text, self.separator, number, most=most, comments=comments)).lines):
                _refuse_totals(fields, self.source)
                yield fields


def _refuse_totals(fields: Fields, source: object) -> None:
    """A spreadsheet's row of sums would pass for a chromosome or a gene."""
    named = pc.is_in(fields.texts.take(fields.starts), pa.array(_TOTALS)).to_numpy(zero_copy_only=False)
    for at in np.flatnonzero(named):
        rest = fields.texts.slice(fields.starts[at] + 1, fields.widths[at] - 1).to_pylist()
        if all(map(is_value, rest)) and any(map(is_number, rest)):
            raise InputError(f"{source}, line {fields.lines[at]}: this is a row of totals, not of data; remove it.")


def is_comment(line: str) -> bool:
    return re.match(_COMMENT, line) is not None


def _separator_of(lines: Sequence[str]) -> str:
    """The tab, semicolon, comma or space that divides these lines. A space stands for any run of blanks."""

    def is_usual(separator: str) -> bool:
        holding = [separator in line.strip() for line in lines]
        return 2 * sum(holding) > len(lines) or (0 < len(lines) <= 4 and holding[-1])

    def evidence(separator: str) -> tuple[int, int]:
        """How many lines it divides into the same number of fields, and that number."""
        divided = "\n".join(line for line in lines if separator != " " or ", " not in line)
        widths = Counter(_split(divided, separator, 0, comments=True).filled_widths().tolist())
        return max(((times, width) for width, times in widths.items() if width > 1), default=(0, 0))

    if is_usual("\t"):
        return "\t"
    other = max(", ", key=evidence)
    # Semicolons also divide lists within a field, as featureCounts writes them, but then not every line alike.
    return ";" if is_usual(";") and not evidence(";")[0] < evidence(other)[0] == len(lines) > 2 else other


def _split(text: str, separator: str, first_line: int, *, most: int | None = None, comments: bool = False) -> Fields:
    if separator == ANY_SEPARATOR:
        text, separator = text.translate(str.maketrans(separator, " " * len(separator))), " "
    if quoted := '"' in text:
        text = _unquoted(text, separator)
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    not_data = f"^[{BLANKS}{_EMPTY}]*$|^{_FENCE}" + ("" if comments else f"|^{_COMMENT}")
    kept = pc.invert(pc.match_substring_regex(lines, not_data))
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines.filter(kept)), max_splits=most)
    else:
        rows = pc.split_pattern(lines.filter(kept), separator, max_splits=most)
    texts, offsets = rows.values, rows.offsets.to_numpy()
    if quoted:
        texts = pc.replace_substring(pc.replace_substring(texts, _SHIELDED, separator), _EMPTY, "")
    if quoted or not text.isascii() or (separator != " " and any(pad in text for pad in " \t" if pad != separator)):
        texts = pc.utf8_trim_whitespace(texts)
    numbers = first_line + np.flatnonzero(kept.to_numpy(zero_copy_only=False))
    return Fields(numbers, texts, offsets[:-1], np.diff(offsets))


def _unquoted(text: str, separator: str) -> str:
    """Take the quotes from fields that are wholly in quotes. A stray quote never joins two lines."""
    between = r" \t" if separator == " " else separator
    opening = rf'"(?:(?<![^\n{between}]")|(?<=[\n {between}] "))'
    field = re.compile(rf'{opening}((?:[^"\n]++|"")*+)"(?= *(?:[\n{between}]|$))')
    return field.sub(lambda match: match[1].replace('""', '"').replace(separator, _SHIELDED) or _EMPTY, text)
