"""DNA in FASTA files, and motif matrices in the formats of JASPAR and MEME.

pyfaidx refuses plain gzip and lines of uneven length; see benchmarks/sequences.py.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tadloom.errors import InputError
from tadloom.io.fields import HEAD_LINES
from tadloom.io.numbers import is_number
from tadloom.io.text import numbered_lines, open_text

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


_MEME_SITES = 20
"""The number of sites that MEME assumes behind a matrix that states none."""


class Motif(NamedTuple):
    id: str
    name: str
    counts: np.ndarray
    """Positions x (A, C, G, T)."""


def holds_matrices(path: str | Path) -> bool:
    """Whether a file starts as JASPAR's or MEME's do."""
    head = islice(numbered_lines(path), HEAD_LINES)
    return any(line.lstrip().startswith((">", "MEME version", "MOTIF ")) for _, line in head)


def read_motifs(path: str | Path) -> list[Motif]:
    """The motifs of a JASPAR file (a row for each base) or of MEME's minimal format (a row for each position)."""
    records: list[tuple[int, str, list[str]]] = []
    for number, line in numbered_lines(path):
        if (line := line.strip()).startswith((">", "MOTIF")):
            records.append((number, line, []))
        elif records and not line.startswith("#"):
            records[-1][2].append(line)
    if not records:
        raise InputError(f"{path} has no motifs; give a file in JASPAR or MEME format.")
    return [_motif(header, lines, f"{path}, line {number}") for number, header, lines in records]


def _motif(header: str, lines: list[str], where: str) -> Motif:
    jaspar = header.startswith(">")
    names = header.removeprefix(">" if jaspar else "MOTIF").split() or ["unnamed"]
    try:
        counts = _jaspar_counts(lines) if jaspar else _meme_counts(lines)
    except ValueError:
        counts = np.empty(0)
    if counts.shape[1:] != (4,) or not (np.isfinite(counts).all() and counts.min() >= 0 and counts.sum(axis=1).all()):
        raise InputError(
            f"{where}: the motif {names[0]} is not a whole matrix of counts or shares for A, C, G and T; "
            "give DNA motifs in JASPAR or MEME format."
        )
    return Motif(names[0], names[:2][-1], counts)


def _jaspar_counts(lines: list[str]) -> np.ndarray:
    if all(line[0].isalpha() for line in lines):
        lines = [line[1:] for line in sorted(lines, key=str.upper)]
    counts = np.array([re.sub(r"[\[\]|:]", " ", line).split() for line in lines], dtype=float).T
    return counts * _MEME_SITES if counts.max() <= 1 else counts


def _meme_counts(lines: list[str]) -> np.ndarray:
    start = [line.startswith("letter-probability") for line in lines].index(True)
    settings = dict(re.findall(r"(\w+) *= *(\S+)", lines[start]))
    rows = takewhile(lambda line: is_number(line.split()[0]), lines[start + 1 :])  # A log-odds matrix may follow.
    shares = np.array([line.split() for line in rows], dtype=float)
    if len(shares) != int(settings.get("w", len(shares))):
        raise ValueError("the matrix is not as wide as it says")
    return shares * (float(settings.get("nsites", 0)) or _MEME_SITES)
