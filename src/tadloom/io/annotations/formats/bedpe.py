"""BEDPE, and tables whose header names two intervals, as HiCCUPS's and FitHiChIP's do."""

import re

import numpy as np
import pandas as pd

from tadloom.io.annotations.own_columns import apart_from
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import find_column, find_header, numbers_if_all, positions, read_below, read_fields, refuse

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


def _read(preview: Preview) -> pd.DataFrame:
    source = preview.source
    if header := _header(preview):
        # Juicer's lists have BEDPE's empty `score`, and may have another.
        names = [f"bedpe_{name}" if name in header.fields[at + 1 :] else name for at, name in enumerate(header.fields)]
        table = read_below(preview, header._replace(fields=names))
        found = [find_column(table, *spellings) for spellings in SPELLINGS.values()]
    else:
        table = _without_header(preview)
        found = list(table.columns[:6])
    pairs = table[found].set_axis(list(SPELLINGS), axis=1)
    for side in "12":
        chrom, start, end = (name + side for name in ("chrom", "start", "end"))
        pairs[chrom] = pairs[chrom].astype("str").fillna("")
        refuse(source, table.index, pairs[chrom] == "", "expected two intervals, as in a BEDPE file.")
        for name in (start, end):
            pairs[name] = positions(pairs[name].mask(pairs[chrom] == UNKNOWN, pairs[name].dtype.type(0)), source)
        refuse(source, table.index, pairs[end] < pairs[start], "an interval ends before it starts; swap the two.")
    others = table.drop(columns=found)
    if not isinstance(source, pd.DataFrame):
        others = others.assign(**{name: numbers_if_all(others[name]) for name in others if name != "name"})
    return pd.concat([pairs, apart_from(others, SPELLINGS)], axis=1).reset_index(drop=True)


def _without_header(preview: Preview) -> pd.DataFrame:
    """The columns have BEDPE's names, or those of a line above that has a name for each."""
    first = next((row for row in preview.rows if row.kinds[:6].count("n") > 1), None)  # Even if it is faulty.
    table = read_fields(preview, first.line if first else 1)
    table = table.reindex(columns=range(max(table.shape[1], 6)), fill_value="")
    above = next((row.fields for row in reversed(preview.lines) if first and row.line < first.line), [])
    known = [*SPELLINGS, *(above[6:] if len({*SPELLINGS, *above[6:]}) == len(above) == table.shape[1] else _OTHERS)]
    return table.set_axis([known[at] if at < len(known) else f"column_{at + 1}" for at in table], axis=1)


def middles(pairs: pd.DataFrame, side: str) -> np.ndarray:
    return (pairs[f"start{side}"].to_numpy() + pairs[f"end{side}"].to_numpy()) // 2


BEDPE = Format("bedpe", lambda preview: _header(preview) or _first_pair(preview), _read)
