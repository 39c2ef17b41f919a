"""Text files as people save them: plain or gzipped UTF-8, with any line ends."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TextIO

from tadloom.errors import InputError
from tadloom.io.limits import MAX_LINE_LENGTH

BLANKS = ' \t\n,;"\x1a\xa0'
"""A line of only these holds nothing."""
_PIECE_CHARACTERS = 2**21
"""Larger pieces of a dense matrix cost memory, and smaller ones cost time where there are thousands of scaffolds."""
_DAMAGED_GZIP = (EOFError, zlib.error, gzip.BadGzipFile)


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Open plain or gzipped UTF-8 text with any line ends. A failure to read it becomes an `InputError`."""
    opener = gzip.open if first_bytes(path).startswith(b"\x1f\x8b") else open
    try:
        with corrupt_on(path, *_DAMAGED_GZIP), opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as plain text or CSV in UTF-8.") from None


def first_bytes(path: str | Path) -> bytes:
    """The signature that a file starts with. A path that is not a readable file is refused."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, but a file is needed here.")
    if not Path(path).exists():
        raise InputError(f"{path} does not exist; check the path.")
    if not Path(path).is_file():
        raise InputError(f"{path} is a pipe or device, which can be read only once; save its contents to a file.")
    try:
        with Path(path).open("rb") as file:
            return file.read(8)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def corrupt(path: object, cause: object) -> InputError:
    return InputError(f"{path} is truncated or corrupt ({' '.join(str(cause).split())}); copy or download it again.")


@contextmanager
def corrupt_on(path: object, *errors: type[Exception]) -> Iterator[None]:
    """Around calls of a library that reads the file, and raises these errors if it is damaged."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        raise corrupt(path, error) from None


def numbered_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators, numbered from 1, without their line ends."""
    with open_text(path) as file:
        for number in count(1):
            if not (line := _read_line(file, path, number)):
                return
            if line.strip(BLANKS):
                yield number, line.rstrip("\n")


def text_pieces(path: str | Path, first_line: int) -> Iterator[tuple[int, str]]:
    """The text from a line on, in pieces of many whole lines, each with the number of its first line."""
    with open_text(path) as file:
        for number in range(1, first_line):
            _read_line(file, path, number)
        while text := file.read(_PIECE_CHARACTERS):
            whole_lines = text.count("\n")
            yield first_line, text + _read_line(file, path, first_line + whole_lines)
            first_line += whole_lines + 1


def _read_line(file: TextIO, path: str | Path, number: int) -> str:
    if len(line := file.readline(MAX_LINE_LENGTH + 1)) > MAX_LINE_LENGTH:
        raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters.")
    return line


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
