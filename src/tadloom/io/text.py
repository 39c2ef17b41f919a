"""Text files as people save them, as numbered lines and rows of fields."""

import csv
import gzip
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from tadloom.errors import InputError
from tadloom.io.limits import MAX_LINE_LENGTH

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None")
"""How programs spell a number that they do not have."""
HEAD_LINES = 50
"""Lines from which a file's layout is judged."""
_PIECE_CHARACTERS = 2**23
_BLANKS = ' \t\n,;"\x1a\xa0'
_COMMENT = r'[ "]*(#|%|track[ \t]|browser |sep=)'
NOT_DATA = f"^([{_BLANKS}]*$|{_COMMENT})"
"""Matches a blank line or a comment."""


class Row(NamedTuple):
    line: int
    fields: list[str]


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Open plain or gzipped UTF-8 text with any line ends. A failure to read it becomes an `InputError`."""
    check_file(path)
    try:
        with Path(path).open("rb") as raw:
            zipped = raw.read(2) == b"\x1f\x8b"
        with gzip.open(path, "rt", encoding="utf-8-sig") if zipped else Path(path).open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as plain text or CSV in UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or corrupt ({error}); copy or download it again.") from None


def check_file(path: str | Path) -> None:
    """Refuse a path that is not a readable file."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, but a file is needed here.")
    if not Path(path).exists():
        raise InputError(f"{path} does not exist; check the path.")
    if not Path(path).is_file():
        raise InputError(f"{path} is a pipe or device, which can be read only once; save its contents to a file.")
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def numbered_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators, numbered from 1, without their line ends."""
    with open_text(path) as file:
        for number in count(1):
            if not (line := _read_line(file, path, number)):
                return
            if has_content(line):
                yield number, line.rstrip("\n")


def text_pieces(path: str | Path, first_line: int) -> Iterator[tuple[int, str]]:
    """The text from a line on, in pieces of many whole lines, each with the number of its first line."""
    with open_text(path) as file:
        for number in range(1, first_line):
            _read_line(file, path, number)
        while text := file.read(_PIECE_CHARACTERS):
            text += _read_line(file, path, first_line + text.count("\n"))
            yield first_line, text
            first_line += text.count("\n")


def _read_line(file: TextIO, path: str | Path, number: int) -> str:
    if len(line := file.readline(MAX_LINE_LENGTH + 1)) > MAX_LINE_LENGTH:
        raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters.")
    return line


def has_content(line: str) -> bool:
    return bool(line.strip(_BLANKS))


def separator_of(lines: Sequence[str]) -> str:
    """The tab, semicolon, comma or space that divides these lines. A space stands for any run of blanks."""
    lines = [line for line in lines if not is_comment(line)] or lines
    for separator in "\t;":
        holding = [separator in line.strip() for line in lines]
        if 2 * sum(holding) > len(lines) or (holding and holding[-1] and len(lines) <= 4):
            return separator

    def evidence(separator: str) -> tuple[int, int]:
        divided = [line for line in lines if separator == "," or ", " not in line]
        widths = Counter(width for line in divided if (width := len(split_fields(line, separator))) > 1)
        return max(((times, width) for width, times in widths.items()), default=(0, 0))

    return max(", ", key=evidence)


def is_comment(line: str) -> bool:
    return re.match(_COMMENT, line) is not None


def split_fields(line: str, separator: str) -> list[str]:
    """The fields of a line, without quotes, padding or empty fields at its end."""
    fields = line.split() if separator == " " else line.split(separator)
    if '"' in line and any(field.lstrip().startswith('"') for field in fields):
        line = line.replace("\t", " ").strip() if separator == " " else line
        with_quotes = csv.reader([line], delimiter=separator, skipinitialspace=True)
        try:
            fields = next(with_quotes)
        except csv.Error:  # An unclosed quote in a very long line: the caller will name the odd field.
            return fields
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def read_rows(path: str | Path) -> Iterator[Row]:
    """The fields of every line that has any, comments included."""
    lines = numbered_lines(path)
    head = list(islice(lines, HEAD_LINES))
    separator = separator_of([line for _, line in head])
    for number, line in chain(head, lines):
        if fields := split_fields(line, separator):
            yield Row(number, fields)


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def to_number(text: str, *, whole: bool = False) -> float:
    """A number, or NaN for a missing one. `1,234` is ambiguous, unless the number is known to be `whole`."""
    try:
        return float(text)
    except ValueError:
        if text in MISSING:
            return math.nan
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and not whole:
        raise ValueError(f"{text!r} could be thousands or a decimal; save numbers with a decimal point and no commas.")
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        return float(text.replace(",", ""))
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+,\d+", text):
        text = text.replace(".", "")
    if not is_number(text.replace(",", ".")):
        raise ValueError(f"{text[:40]!r} is not a number; correct it, or write NA for a missing value.")
    return float(text.replace(",", "."))


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
