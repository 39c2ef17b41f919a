"""Which kind of list of contacts a text is, judged from its first rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tadloom.io.maps.grid import commonest
from tadloom.io.tables import find_column
from tadloom.io.text import MISSING, is_number

Rows = Sequence[Sequence[str]]

_FORMATS = (
    # The name, the kinds of a row's fields, and their roles. t is text, n a number, s a strand, c a chromosome.
    ("triplets", "nnn", "pos1 pos2 value"),
    ("pairs", ".cncnss.*", "- chrom1 pos1 chrom2 pos2"),
    ("pairs", ".cnscns.*", "- chrom1 pos1 - chrom2 pos2"),  # HiC-Pro's valid pairs
    ("pairs", "[ts]tntn", "- chrom1 pos1 chrom2 pos2"),
    ("bedgraph2", "cnncnnn{1,2}", "chrom1 pos1 end1 chrom2 pos2 end2 value"),
    ("contacts", "cncnn", "chrom1 pos1 chrom2 pos2 value"),
    ("pairs", "tntn", "chrom1 pos1 chrom2 pos2"),
)
_COLUMN_NAMES = {
    "chrom1": ("chrom1", "chr1"),
    "chrom2": ("chrom2", "chr2"),
    "pos1": ("pos1", "start1", "bin1_id", "bin1", "region1"),
    "pos2": ("pos2", "start2", "bin2_id", "bin2", "region2"),
    "end1": ("end1",),
    "end2": ("end2",),
    "value": ("count", "counts", "IF", "value", "contacts", "balanced"),
}
_NAMED_FORMATS = {
    "bedgraph2": ("chrom1", "pos1", "end1", "chrom2", "pos2", "end2", "value"),
    "contacts": ("chrom1", "pos1", "chrom2", "pos2", "value"),
    "triplets": ("pos1", "pos2", "value"),
}
_DIPC = re.compile(r'[\s,;"]+'.join([r'[^\s,;"]+,\d+,[01.]'] * 2))
_WIDEST = 40
"""Fields by which a row is judged."""


class Layout(NamedTuple):
    format: str
    columns: dict[str, int]
    """The field that holds each of chrom1, pos1, end1, chrom2, pos2, end2 and value, where present."""
    width: int
    skip: int
    """Rows of titles and column names before the first contact."""


def dipc_layout(lines: Sequence[str]) -> Layout | None:
    """Dip-C's two legs of `chromosome,position,haplotype`. Its commas are to be read as separators too."""
    fits = [len(line) < 500 and _DIPC.fullmatch(line.strip(' \t,;"')) is not None for line in lines]
    if 2 * sum(fits) <= len(fits):
        return None
    rows = [re.split(r'[\s,;"]+', line) for line in lines]
    return Layout("dip-c", {"chrom1": 0, "pos1": 1, "chrom2": 3, "pos2": 4}, 6, _header_rows(rows, fits.index(True)))


def pairs_layout(columns: Sequence[str], rows: Rows) -> Layout | None:
    """That of a pairs file's `#columns:` line."""
    roles = _roles(columns)
    roles = {role: roles[role] for role in ("chrom1", "pos1", "chrom2", "pos2") if role in roles}
    if len(roles) < 4 or (width := commonest(np.array(list(map(len, rows))))) <= max(roles.values()):
        return None
    first_fit = next((at for at, fields in enumerate(rows) if _kinds(fields).count("n") >= 2), 0)
    return Layout("pairs", roles, width, _header_rows(rows, first_fit))


def named_layout(rows: Rows) -> Layout | None:
    """That of a header with the usual names, whose columns may then be in any order and among others."""
    for at, header in enumerate(rows[:-1][:5]):
        roles = _roles(header) if len(header) <= _WIDEST else {}
        kind = next((name for name, needed in _NAMED_FORMATS.items() if set(needed) == set(roles)), None)
        if kind and (kind != "triplets" or not find_column(header, "chrom", "chr", "chromosome")):
            row_names = int(commonest(np.array(list(map(len, rows[at + 1 :])))) == len(header) + 1)
            return Layout(kind, {role: i + row_names for role, i in roles.items()}, len(header) + row_names, at + 1)
    return None


def _roles(names: Sequence[str]) -> dict[str, int]:
    found = {role: find_column(names, *spellings) for role, spellings in _COLUMN_NAMES.items()}
    return {role: names.index(name) for role, name in found.items() if name is not None}


def layout_of(rows: Rows, *, more_follow: bool) -> Layout | None:
    """The layout that most rows fit, or None for a dense matrix or anything else."""
    kinds = [_kinds(fields) for fields in rows]
    if not (data := [each for each in kinds if "n" in each]):
        return None
    width = commonest(np.array([len(each) for each in data]))
    usual = [each for each in data if len(each) == width]
    if 2 * len(usual) < len(data) or (not more_follow and width > 3 and _is_small_matrix(usual)):
        return None
    named = _has_row_names(rows, width)
    for name, pattern, roles in _FORMATS:
        fits = [re.fullmatch("." * named + pattern.replace("c", "[tn]"), each) is not None for each in kinds]
        if 2 * sum(fits) >= len(data):
            columns = {role: at + named for at, role in enumerate(roles.split()) if role != "-"}
            return Layout(name, columns, max(width, 1 + max(columns.values())), _header_rows(rows, fits.index(True)))
    return None


def _kinds(fields: Sequence[str]) -> str:
    def kind(text: str) -> str:
        if text in ("+", "-", "."):
            return "s"
        return "n" if is_number(text) or (text and text in MISSING) or re.fullmatch(r"\d+(,\d+)+", text) else "t"

    return "".join(map(kind, fields[:_WIDEST]))


def _is_small_matrix(kinds: Sequence[str]) -> bool:
    """As many rows as a square needs, after any labels, and only numbers beyond the first field."""
    return len(kinds[0]) - len(kinds) in (0, 1) and all(set(each[1:]) == {"n"} for each in kinds)


def _numbers_columns(fields: Sequence[str]) -> bool:
    """The header that pandas writes for unnamed columns."""
    return len(names := [text for text in fields if text]) >= 3 and names == list(map(str, range(len(names))))


def _has_row_names(rows: Rows, width: int) -> bool:
    """Whether R or pandas has put an unnamed column first: the header is one name short, and that column counts up."""
    for at, header in enumerate(rows[:-1]):
        if "n" not in _kinds(header) or _numbers_columns(header):
            firsts = [fields[0] for fields in rows[at + 1 :] if fields]
            counts_up = all(text.isdecimal() for text in firsts) and len(set(firsts)) == len(firsts)
            if counts_up and sum(map(bool, header)) == width - 1 >= 3:
                return True
    return False


def _header_rows(rows: Rows, first_fit: int) -> int:
    """Rows above the first that fits are a header only if mostly words, so that a faulty contact is not dropped.

    A row of `0 1 2` is a contact if the rows below are triplets, and else the columns' numbers.
    """
    for at, fields in enumerate(rows[: first_fit + 1]):
        if _numbers_columns(fields) and (at < first_fit or not fields[0] or len(fields) > 3):
            continue
        if at == first_fit or _kinds(fields).count("n") >= max(_kinds(fields).count("t"), 2):
            return at
    return first_fit + 1
