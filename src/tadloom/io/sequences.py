"""DNA in FASTA files, and motif matrices in the formats of JASPAR, HOMER and MEME."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from tadloom.errors import InputError
from tadloom.io.fields import HEAD_LINES
from tadloom.io.numbers import is_number
from tadloom.io.text import corrupt_on, numbered_lines


@contextmanager
def htslib(path: str | Path) -> Iterator[ModuleType]:
    """pysam, for reading a file. Damage raises `InputError`, and the library prints nothing of its own."""
    import pysam

    verbosity = pysam.set_verbosity(0)
    try:
        with corrupt_on(path, OSError, ValueError):
            yield pysam
    finally:
        pysam.set_verbosity(verbosity)


def read_fasta(path: str | Path) -> Iterator[tuple[str, bytes]]:
    """Each record's name and bases, one record in memory at a time."""
    if not next((line for _, line in numbered_lines(path)), "").startswith(">"):
        raise InputError(f"{path} is not a FASTA file: it must start with a line such as >chr1.")
    with htslib(path) as pysam, pysam.FastxFile(str(Path(path).absolute()), persist=False) as file:
        for record in file:
            yield record.name, record.sequence.encode().translate(None, b" \t\x1a")


def write_fasta(sequences: Mapping[str, bytes], path: Path) -> None:
    with path.open("wb") as file:
        for name, bases in sequences.items():
            file.write(b">%s\n%s\n" % (name.encode(), bases))


_SITES = 20
"""The number of sites behind a matrix of shares that states none, as MEME assumes."""


class Motif(NamedTuple):
    id: str
    name: str
    counts: np.ndarray
    """Positions x (A, C, G, T)."""


def holds_matrices(path: str | Path) -> bool:
    head = islice(numbered_lines(path), HEAD_LINES)
    return any(line.lstrip().startswith((">", "MEME version", "MOTIF ")) for _, line in head)


def read_motifs(path: str | Path) -> list[Motif]:
    """Each motif is read on its own, so that one that is cut short is named, and never joined to the next."""
    records: list[tuple[int, str, list[str]]] = []
    for number, line in numbered_lines(path):
        if (line := line.strip()).startswith((">", "MOTIF")):
            records.append((number, line, []))
        elif records and not line.startswith("#"):
            records[-1][2].append(line)
    if not records:
        raise InputError(f"{path} has no motifs; give a file in JASPAR, HOMER or MEME format.")
    return [_motif(header, lines, f"{path}, line {number}") for number, header, lines in records]


def _motif(header: str, lines: list[str], where: str) -> Motif:
    names = re.sub("^(>|MOTIF)", "", header).split() or ["unnamed"]
    try:
        counts = _counts(names, lines) if header.startswith(">") else _meme_counts(lines)
    except (ValueError, KeyError):
        counts = np.empty(0)
    if counts.shape[1:] != (4,) or not (np.isfinite(counts).all() and counts.min() >= 0 and counts.sum(axis=1).all()):
        raise InputError(
            f"{where}: the motif {names[0]} is not a whole matrix of counts or shares for A, C, G and T; "
            "give DNA motifs in JASPAR, HOMER or MEME format."
        )
    return Motif(names[0], names[:2][-1], counts)


def _counts(names: list[str], lines: list[str]) -> np.ndarray:
    """JASPAR has a row for each base. HOMER has one for each position, and a threshold after the motif's names."""
    from Bio import motifs

    by_position = len(lines) > 4 or any(map(is_number, names[2:3]))
    matrix = motifs.read(io.StringIO("\n".join(lines)), "pfm-four-columns" if by_position else "pfm-four-rows").counts
    counts = np.array([matrix[base] for base in "ACGT"], dtype=float).T
    if by_position and len(counts) != len(lines):
        raise ValueError("a row does not have four numbers")
    return counts * _SITES if counts.max() <= 1 else counts


def _meme_counts(lines: list[str]) -> np.ndarray:
    """Biopython's reader of this format needs its optional sections, and rounds the counts."""
    start = [line.startswith("letter-probability") for line in lines].index(True)
    settings = dict(re.findall(r"(\w+) *= *(\S+)", lines[start]))
    rows = takewhile(lambda line: is_number(line.split()[0]), lines[start + 1 :])  # A log-odds matrix may follow.
    shares = np.array([line.split() for line in rows], dtype=float)
    if len(shares) != int(settings.get("w", len(shares))):
        raise ValueError("the matrix is not as wide as it says")
    return shares * (float(settings.get("nsites", 0)) or _SITES)
