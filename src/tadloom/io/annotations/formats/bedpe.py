"""BEDPE, and tables whose header names two intervals, as HiCCUPS's and FitHiChIP's do."""

import re

import numpy as np
import pandas as pd

from tadloom.io.annotations.formats.bed import with_names
from tadloom.io.annotations.own_columns import apart_from
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import (
    chrom_names,
    find_column,
    find_header,
    positions,
    read_below,
    read_fields,
    refuse,
    with_numbers,
)

SPELLINGS = {
    "chrom1": ("chrom1", "chr1", "chromA", "chrA", "seqnames1"),
    "start1": ("start1", "x1", "s1", "startA"),
    "end1": ("end1", "x2", "e1", "endA", "stop1"),
    "chrom2": ("chrom2", "chr2", "chromB", "chrB", "seqnames2"),
    "start2": ("start2", "y1", "s2", "startB"),
    "end2": ("end2", "y2", "e2", "endB", "stop2"),
}
UNKNOWN = "."
"""The chromosome of an end that is not known. Its positions, -1, are read as 0."""
_OTHERS = ("name", "score", "strand1", "strand2")


def _first_pair(preview: Preview) -> Row | None:
    return next((row for row in preview.rows if re.match("[tns]nn[tns]nn", row.kinds)), None)


def _header(preview: Preview) -> Row | None:
    return find_header(preview, *SPELLINGS.values())


def without_repeats(header: Row) -> Row:
    """Juicer's lists have BEDPE's empty `score`, and may have a second column of that name."""
    names = [f"bedpe_{name}" if name in header.fields[at + 1 :] else name for at, name in enumerate(header.fields)]
    return header._replace(fields=names)


def _read(preview: Preview) -> pd.DataFrame:
    source = preview.source
    if header := _header(preview):
        table = read_below(preview, without_repeats(header))
        found = [find_column(table, *spellings) for spellings in SPELLINGS.values()]
    else:
        table = _without_header(preview)
        found = list(table.columns[:6])
    pairs = table[found].set_axis(list(SPELLINGS), axis=1)
    for side in "12":
        chrom, start, end = (name + side for name in ("chrom", "start", "end"))
        pairs[chrom] = chrom_names(pairs[chrom])
        refuse(source, table.index, pairs[chrom] == "", "expected two intervals, as in a BEDPE file.")
        for name in (start, end):
            pairs[name] = positions(pairs[name].mask(pairs[chrom] == UNKNOWN, pairs[name].dtype.type(0)), source)
        refuse(source, table.index, pairs[end] < pairs[start], "an interval ends before it starts; swap the two.")
    others = with_numbers(table.drop(columns=found), source, ["name"])
    return pd.concat([pairs, apart_from(others, SPELLINGS)], axis=1).reset_index(drop=True)


def _without_header(preview: Preview) -> pd.DataFrame:
    first = next((row for row in preview.rows if row.kinds[:6].count("n") > 1), None)  # Even if it is faulty.
    above = next((row.fields for row in reversed(preview.lines) if first and row.line < first.line), [])
    return with_names(read_fields(preview, first.line if first else 1), above, list(SPELLINGS), _OTHERS)


def middles(pairs: pd.DataFrame, side: str) -> np.ndarray:
    return (pairs[f"start{side}"].to_numpy() + pairs[f"end{side}"].to_numpy()) // 2


BEDPE = Format("bedpe", lambda preview: _header(preview) or _first_pair(preview), _read)
