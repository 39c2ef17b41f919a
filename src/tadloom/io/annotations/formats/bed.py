"""BED and its relatives, and tables whose header names a chromosome, a start and an end."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.numbers import is_number
from tadloom.io.tables import (
    chrom_names,
    describe,
    find_column,
    find_header,
    positions,
    read_below,
    read_fields,
    refuse,
    with_numbers,
)

SPELLINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "chr1", "chrom1", "chromosome/scaffold name"),
    "start": ("start", "chromStart", "x1", "start1", "txStart", "gene start (bp)"),
    "end": ("end", "chromEnd", "stop", "x2", "end1", "txEnd", "gene end (bp)"),
}
_BED = ("chrom", "start", "end", "name", "score", "strand")
_PEAK = (*_BED, "signal", "log10_pvalue", "log10_qvalue", "summit")
_TEXT_COLUMNS = {"chrom", "name", "strand", "symbol", "gene_id"}


def intervals_of(table: pd.DataFrame, source: object, coordinates: Sequence[object] | None = None) -> pd.DataFrame:
    """Checked columns `chrom`, `start` and `end`, then the others. By default the coordinates are found by name."""
    found = list(coordinates or (find_column(table, *names) for names in SPELLINGS.values()))
    chrom, start, end = chrom_names(table[found[0]]), *(positions(table[name], source) for name in found[1:])
    refuse(source, table.index, end < start, "the interval ends before it starts; swap start and end.")
    refuse(source, table.index, chrom == "", "the chromosome is missing.")
    others = table.drop(columns=[*found, *SPELLINGS], errors="ignore")
    others = others.rename(columns={column: name for name in _BED[3:] if (column := find_column(others, name))})
    leading = pd.DataFrame({"chrom": chrom.to_numpy(), "start": start, "end": end}).astype({"chrom": str})
    return pd.concat([leading, with_numbers(others, source, _TEXT_COLUMNS).reset_index(drop=True)], axis=1)


def first_interval(preview: Preview) -> Row | None:
    return next((row for row in preview.rows if len(row.fields) >= 3 and any(map(is_number, row.fields[1:3]))), None)


def interval_header(preview: Preview) -> Row | None:
    header, first = find_header(preview, *SPELLINGS.values()), first_interval(preview)
    return header if header and (first is None or header.line <= first.line) else None


def read_headed(preview: Preview, header: Row | None = None) -> pd.DataFrame:
    if (header := header or interval_header(preview)) is None:
        raise InputError(f"{describe(preview.source)} needs the columns chrom, start and end.")
    return intervals_of(read_below(preview, header), preview.source)


def _is_bed(preview: Preview) -> bool:
    if isinstance(preview.source, pd.DataFrame):
        return not interval_header(preview) and preview.source.shape[1] >= 3
    return not interval_header(preview) and (not preview.rows or first_interval(preview) is not None)


def read_bed(preview: Preview) -> pd.DataFrame:
    """Without a header the other columns are BED's `name`, `score` and `strand`; the rest are `column_7` and so on."""
    if isinstance(source := preview.source, pd.DataFrame):
        return intervals_of(table := source.rename(columns=str), source, list(table.columns[:3]))
    if (first := first_interval(preview) or next(iter(preview.rows), None)) is None:
        return intervals_of(pd.DataFrame(columns=_BED[:3], dtype=str), source)
    table = read_fields(preview, first.line)
    above = next((row.fields for row in reversed(preview.rows) if row.line < first.line), [])
    if 3 <= sum(map(bool, above)) == len(table.columns) - 1 and table[0].str.isdecimal().all() and table[0].is_unique:
        table, above = table.iloc[:, 1:].rename(columns=lambda at: at - 1), list(filter(None, above))  # R's row names
    usual = _PEAK if re.search(r"\.(narrow|broad)peak", Path(source).name.lower()) else _BED
    return intervals_of(with_names(table, above, _BED[:3], usual[3:]), source, _BED[:3])


def with_names(table: pd.DataFrame, above: Sequence[str], leading: Sequence[str], usual: Sequence[str]) -> pd.DataFrame:
    """After the `leading` columns, the names are those of the line above if it has one for each, or the `usual`."""
    width, stated = max(table.shape[1], len(leading)), above[len(leading) :]
    known = [*leading, *(stated if len(above) == len({*leading, *stated}) == width else usual)]
    names = [known[at] if at < len(known) else f"column_{at + 1}" for at in range(width)]
    return table.reindex(columns=range(width), fill_value="").set_axis(names, axis=1)


BED = Format("bed", _is_bed, read_bed)
TABLE = Format("table", interval_header, read_headed)
BED_OR_TABLE: Format[Preview, pd.DataFrame] = Format(
    "bed",
    lambda preview: _is_bed(preview) or interval_header(preview),
    lambda preview: (read_headed if interval_header(preview) else read_bed)(preview),
)
"""With a header or without."""
