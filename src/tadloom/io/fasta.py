"""Sequences in FASTA files, plain or gzipped. No index is needed, and none is written beside the file.

pyfaidx refuses plain gzip and lines of uneven length; see benchmarks/sequences.py.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tadloom.errors import InputError
from tadloom.io.text import open_text

_CHUNK = 2**22
_BLANKS = b" \t\n\x1a"


def read_fasta(path: str | Path) -> Iterator[tuple[str, bytearray]]:
    """Each record's name and bases, one record in memory at a time."""
    name, bases = None, bytearray()
    with open_text(path) as file:
        while chunk := file.read(_CHUNK) + file.readline():
            continued, *records = ("\n" + chunk).split("\n>")
            bases += continued.encode().translate(None, _BLANKS)
            if name is None and bases:
                break
            for record in records:
                if name is not None:
                    yield name, bases
                header, _, lines = record.partition("\n")
                name, bases = (header.split() or [""])[0], bytearray(lines.encode().translate(None, _BLANKS))
    if name is None:
        raise InputError(f"{path} is not a FASTA file: it must start with a line such as >chr1.")
    yield name, bases


def write_fasta(sequences: Mapping[str, bytes], path: Path) -> None:
    with path.open("wb") as file:
        for name, bases in sequences.items():
            file.write(b">%s\n%s\n" % (name.encode(), bases))
