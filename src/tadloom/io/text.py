"""Text files as people save them: UTF-8 with any line ends, plain or compressed. Binary files are refused here."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from tadloom.errors import InputError
from tadloom.io.limits import MAX_LINE_LENGTH

BLANKS = ' \t,;"\x1a\xa0'
"""A line of only these holds nothing."""
_PIECE_CHARACTERS = 2**21
"""Larger pieces of a dense matrix cost memory, and smaller ones cost time where there are thousands of scaffolds."""
_CODECS = {b"\x1f\x8b": "gzip", b"\x04\x22\x4d\x18": "lz4", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bz2"}
_BINARY = re.compile(rb"(?!\xff\xfe|\xfe\xff).*[\x00-\x08\x0e-\x19]", re.DOTALL)
"""Control characters that no text has, unless it is UTF-16 and says so."""
_KNOWN_BINARY = {
    b"MATLAB": " (MATLAB's, whose writematrix exports text)",
    b"\x89HDF": " (HDF5, as coolers are)",
    b"HIC\0": " (a .hic map)",
    b"PK\x03\x04": " (a zip archive, or a workbook that can be saved as CSV)",
}


@contextmanager
def open_text(path: str | Path, expected: str = "text") -> Iterator[TextIO]:
    """A failure to read becomes an `InputError`. `expected` tells the owner of a binary file what to give instead."""
    signature = first_bytes(path)
    codec = next((codec for start, codec in _CODECS.items() if signature.startswith(start)), None)
    with Path(path).open("rb") as stored, corrupt_on(path, OSError):
        raw: Any = pa.CompressedInputStream(stored, codec) if codec else stored
        if _BINARY.match(start := (buffered := io.BufferedReader(raw)).peek()):
            kind = next((kind for known, kind in _KNOWN_BINARY.items() if start.startswith(known)), "")
            packed = f", compressed by {codec}, which only text may be" if codec else ""
            raise InputError(f"{path} is a binary file{kind}{packed}; expected {expected}.")
        try:
            yield io.TextIOWrapper(buffered, encoding="utf-8-sig")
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


def numbered_lines(path: str | Path, expected: str = "text") -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators, numbered from 1, without their line ends."""
    with open_text(path, expected) as file:
        for number in count(1):
            if not (line := _read_line(file, path, number)):
                return
            if line.strip(BLANKS + "\n"):
                yield number, line.rstrip("\n")


def text_pieces(path: str | Path, first_line: int) -> Iterator[tuple[range, str]]:
    """The text from a line on, in pieces of many whole lines, each with the numbers of its lines."""
    with open_text(path) as file:
        for number in range(1, first_line):
            _read_line(file, path, number)
        while text := file.read(_PIECE_CHARACTERS):
            lines = range(first_line, first_line := first_line + text.count("\n") + 1)
            yield lines, text + _read_line(file, path, lines[-1]).removesuffix("\n") + "\n"


def _read_line(file: TextIO, path: str | Path, number: int) -> str:
    if len(line := file.readline(MAX_LINE_LENGTH + 1)) > MAX_LINE_LENGTH:
        raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters.")
    return line


def stem_of(path: str | Path) -> str:
    """A file's name as a sample's: `E10.5` for `E10.5.txt.gz`, and for `E10.5`."""
    return re.sub(r"(?<=.)(\.([A-Za-z]\w*))?(\.(gz|bgz|lz4|zst|bz2))?$", "", Path(path).name, count=1)


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
