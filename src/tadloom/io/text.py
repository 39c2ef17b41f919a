"""Text files as people save them, as numbered lines and rows of fields."""

import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from tadloom.errors import InputError

MAX_LINE_LENGTH = 2**24
"""Characters in one line: enough for a dense row of half a million bins."""
MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None")
"""How programs spell a number that they do not have."""
HEAD_LINES = 50
"""Lines from which a file's layout is judged."""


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
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters.")
            if line.strip(' \t\n,;"\x1a\xa0'):
                yield number, line.rstrip("\n")


def separator_of(lines: Sequence[str]) -> str:
    """The tab, semicolon, comma or space that divides these lines. A space stands for any run of blanks."""
    lines = [line for line in lines if not is_comment(line)] or lines
    for separator in "\t;":
        holding = [separator in line.strip() for line in lines]
        if 2 * sum(holding) > len(lines) or (holding and holding[-1] and len(lines) <= 4):
            return separator

    def evidence(separator: str) -> tuple[int, int]:
        widths = Counter(width for line in lines if (width := len(split_fields(line, separator))) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(", ", key=evidence)


def is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(("#", "%", "track ", "track\t", "browser ", "sep="))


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
