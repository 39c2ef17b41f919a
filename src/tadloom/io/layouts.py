"""Which kind of list of contacts a text is, judged from its first rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tadloom.io.grid import commonest
from tadloom.io.text import MISSING, is_number

_PAIRS_COLUMNS = {
    "chr1": "chrom1",
    "chrom1": "chrom1",
    "pos1": "pos1",
    "chr2": "chrom2",
    "chrom2": "chrom2",
    "pos2": "pos2",
}
_FORMATS = (
    # The name, the kinds of a row's fields, and their roles. t is text, n a number, s a strand, c a chromosome.
    ("triplets", "nnn", "pos1 pos2 value"),
    ("pairs", ".cncnss.*", "- chrom1 pos1 chrom2 pos2"),
    ("pairs", ".cnscns.*", "- chrom1 pos1 - chrom2 pos2"),  # HiC-Pro's valid pairs
    ("pairs", "ttntn", "- chrom1 pos1 chrom2 pos2"),
    ("bedgraph2", "cnncnnn{1,2}", "chrom1 pos1 end1 chrom2 pos2 end2 value"),
    ("contacts", "cncnn", "chrom1 pos1 chrom2 pos2 value"),
    ("pairs", "tntn", "chrom1 pos1 chrom2 pos2"),
)
_DIPC_LEG = re.compile(r"[^,\s]+,\d+,[01.]")


class Layout(NamedTuple):
    format: str
    columns: dict[str, int]
    """The field that holds each of chrom1, pos1, end1, chrom2, pos2, end2 and value, where present."""
    width: int
    skip: int = 0
    """Rows of titles and column names before the first contact."""


def dipc_layout(lines: Sequence[str]) -> Layout | None:
    """Dip-C's two legs of `chromosome,position,haplotype`. Its commas are to be read as separators too."""
    legs = lines[-1].replace('"', "").split()
    if len(legs) == 2 and all(_DIPC_LEG.fullmatch(leg) for leg in legs):
        return Layout("dip-c", {"chrom1": 0, "pos1": 1, "chrom2": 3, "pos2": 4}, 6)
    return None


def stated_layout(columns: Sequence[str], width: int) -> Layout | None:
    """That of a pairs file's `#columns:` line."""
    roles = {_PAIRS_COLUMNS[name.lower()]: at for at, name in enumerate(columns) if name.lower() in _PAIRS_COLUMNS}
    return Layout("pairs", roles, width) if len(roles) == 4 and max(roles.values()) < width else None


def layout_of(rows: Sequence[Sequence[str]], *, more_follow: bool) -> Layout | None:
    """The layout that most rows fit, or None for a dense matrix or anything else."""
    kinds = [_kinds(fields) for fields in rows]
    data = [each for each in kinds if "n" in each]
    if not data or 2 * sum(len(each) == (width := commonest(np.array([len(k) for k in data]))) for each in data) < len(
        data
    ):
        return None
    if not more_follow and width > 3 and _is_small_matrix([each for each in data if len(each) == width]):
        return None
    named_rows = _has_row_names(rows, kinds, width)
    for name, pattern, roles in _FORMATS:
        fits = [re.fullmatch("." * named_rows + pattern.replace("c", "[tn]"), each) is not None for each in kinds]
        if 2 * sum(fits) >= len(data):
            columns = {role: at + named_rows for at, role in enumerate(roles.split()) if role != "-"}
            return Layout(name, columns, width, _first_contact(rows, kinds, fits.index(True)))
    return None


def _kinds(fields: Sequence[str]) -> str:
    """One letter for each field. A row much wider than any list of contacts is judged by its start."""
    return "".join(
        "s"
        if text in ("+", "-", ".")
        else "n"
        if is_number(text) or (text and text in MISSING) or re.fullmatch(r"\d+,\d+", text)
        else "t"
        for text in fields[:40]
    )


def _is_small_matrix(kinds: Sequence[str]) -> bool:
    """As many rows as a square needs, after any labels, and only numbers beyond the first field."""
    return len(kinds[0]) - len(kinds) in (0, 1) and all(set(each[1:]) == {"n"} for each in kinds)


def _has_row_names(rows: Sequence[Sequence[str]], kinds: Sequence[str], width: int) -> bool:
    """Whether R or pandas has put an unnamed column first."""
    header = next((at for at in range(len(rows) - 1) if "n" in kinds[at + 1] and len(rows[at + 1]) == width), None)
    if header is None or len(rows[header]) < 3:
        return False
    by_r = len(rows[header]) == width - 1 and "n" not in kinds[header]
    return by_r or (len(rows[header]) == width and not rows[header][0])


def _first_contact(rows: Sequence[Sequence[str]], kinds: Sequence[str], first_fit: int) -> int:
    """Rows above the first that fits are a header only if mostly words, so that a faulty contact is not dropped."""
    for at in range(first_fit + 1):
        numbered_columns = [text for text in rows[at] if text] == list("01234567"[: len(rows[at]) - rows[at].count("")])
        if at == 0 and numbered_columns and (not rows[0][0] or len(rows[0]) > 3):
            continue
        if at == first_fit or kinds[at].count("n") >= max(kinds[at].count("t"), 2):
            return at
    return first_fit + 1
