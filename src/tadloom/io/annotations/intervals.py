"""Intervals and genes: BED and its relatives, Arrowhead's lists, GTF and GFF."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.limits import MAX_POSITION
from tadloom.io.tables import TableSource, describe, find_column, locate, numbers_if_all, read_below, read_fields
from tadloom.io.text import Row, is_comment, is_number, read_rows

_SPELLINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "chr1", "chrom1", "chromosome/scaffold name"),
    "start": ("start", "chromStart", "x1", "start1", "txStart", "gene start (bp)"),
    "end": ("end", "chromEnd", "stop", "x2", "end1", "txEnd", "gene end (bp)"),
}
_BED = ("chrom", "start", "end", "name", "score", "strand")
_PEAK = (*_BED, "signal", "log10_pvalue", "log10_qvalue", "summit")
_TEXT_COLUMNS = {"chrom", "name", "strand", "symbol", "gene_id"}
_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";]*)')


def read_intervals(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start` and `end`, 0-based and half-open, then any other columns, in the file's order of rows.

    Without a header the other columns are BED's `name`, `score` and `strand`; the rest are `column_7` and so on.
    """
    table = source.rename(columns=str) if isinstance(source, pd.DataFrame) else _read_text(source)
    found = _coordinate_columns(table.columns)
    if found is None:
        if len(table.columns) < 3:
            raise InputError(f"{describe(source)} needs the columns chrom, start and end.")
        found = list(table.columns[:3])
    chrom, start, end = table[found[0]].astype(str), *(_positions(table[name], source) for name in found[1:])
    if len(backward := table.index[end < start]):
        raise InputError(f"{locate(source, backward[0])}: the interval ends before it starts; swap start and end.")
    if len(unnamed := table.index[table[found[0]].isna() | (chrom == "")]):
        raise InputError(f"{locate(source, unnamed[0])}: the chromosome is missing.")
    others = table.drop(columns=[*found, *_SPELLINGS], errors="ignore")
    others = others.rename(columns={column: name for name in _BED[3:] if (column := find_column(others, name))})
    if not isinstance(source, pd.DataFrame):
        others = others.assign(**{name: numbers_if_all(others[name]) for name in others if name not in _TEXT_COLUMNS})
    leading = pd.DataFrame({"chrom": chrom.to_numpy(), "start": start, "end": end}).astype({"chrom": str})
    return pd.concat([leading, others.reset_index(drop=True)], axis=1)


def read_genes(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start`, `end`, `strand`, `symbol` and `gene_id` from BED, GTF or GFF.

    A file with one name for each gene gives it as both symbol and id. An unknown strand is `.`.
    """
    table = read_intervals(source)
    symbol = find_column(table, "symbol", "gene_symbol", "gene_name", "name2", "name", "gene")
    gene_id = find_column(table, "gene_id", "ensembl_id", "ensembl_gene_id", "gene stable id", "id")
    if symbol is None and gene_id is None:
        raise InputError(f"{describe(source)} names no genes; put their names in the fourth column, or give a GTF.")
    symbols, ids = (table[name].fillna("").astype(str).str.strip() for name in (symbol or gene_id, gene_id or symbol))
    strands = {"+": "+", "1": "+", "-": "-", "-1": "-"}
    return table[["chrom", "start", "end"]].assign(
        strand=table["strand"].astype(str).map(strands).fillna(".") if "strand" in table else ".",
        symbol=symbols.mask(symbols == "", ids),
        gene_id=ids.mask(ids == "", symbols),
    )


def _coordinate_columns(columns: Iterable[str]) -> list[str] | None:
    found = [name for spellings in _SPELLINGS.values() if (name := find_column(columns, *spellings))]
    return found if len(found) == 3 else None


def _read_text(path: str | Path) -> pd.DataFrame:
    """The fields as text, under the header's names if there is one."""
    rows = read_rows(path)
    above: list[Row] = []
    for row in islice(rows, 1000):
        if _coordinate_columns(row.fields):
            return read_below(path, row)
        if is_comment(" ".join(row.fields)):
            continue
        if _is_feature(row.fields):
            return _read_features((each for each in chain([row], rows) if not is_comment(each.fields[0])), path)
        if len(row.fields) >= 3 and any(is_number(text.replace(",", "")) for text in row.fields[1:3]):
            table = read_fields(path, row.line)
            return table.set_axis(_names(path, above, len(table.columns)), axis=1)
        above.append(row)
    if above:
        raise InputError(f"{path}, line {above[0].line}: expected a chromosome, a start and an end, as in a BED file.")
    return pd.DataFrame(columns=_BED[:3], dtype=str)


def _names(path: str | Path, above: Sequence[Row], width: int) -> list[str]:
    if above and len(above[-1].fields) == len({*_BED[:3], *above[-1].fields[3:]}) == width:
        return [*_BED[:3], *above[-1].fields[3:]]
    known = _PEAK if re.search(r"\.(narrow|broad)peak", Path(path).name.lower()) else _BED
    return [known[i] if i < len(known) else f"column_{i + 1}" for i in range(width)]


def _is_feature(fields: Sequence[str]) -> bool:
    return (
        len(fields) >= 9 and not is_number(fields[1]) and all(re.fullmatch(r"\d{1,20}", text) for text in fields[3:5])
    )


def _read_features(rows: Iterable[Row], path: str | Path) -> pd.DataFrame:
    """The genes of a GTF or GFF file, which counts from 1. Without `gene` lines, a gene spans its other features."""
    genes: list[list] = []
    spans: dict[tuple[str, str], list] = {}
    for line, fields in rows:
        if genes and len(fields) >= 9 and not fields[2].endswith("gene"):
            continue
        if not _is_feature(fields) or not 1 <= int(fields[3]) <= int(fields[4]) <= MAX_POSITION:
            raise InputError(f"{path}, line {line}: expected GTF's nine fields, with a start from 1 and an end.")
        attributes = dict(_ATTRIBUTE.findall(" ".join(fields[8:])))
        gene_id = attributes.get("gene_id") or attributes.get("ID", "")
        symbol = attributes.get("gene_name") or attributes.get("Name") or attributes.get("gene", "")
        gene: list = [fields[0], int(fields[3]) - 1, int(fields[4]), symbol or gene_id, fields[6], gene_id]
        if fields[2].endswith("gene"):
            genes.append(gene)
        else:
            span = spans.setdefault((fields[0], gene_id or str(line)), gene)
            span[1:3] = min(span[1], gene[1]), max(span[2], gene[2])
    return pd.DataFrame(genes or list(spans.values()), columns=["chrom", "start", "end", "name", "strand", "gene_id"])


def _positions(column: pd.Series, source: TableSource) -> np.ndarray:
    """Whole base pairs from `8000000`, `8e+06` or `8,000,000`."""
    values = column
    if not pd.api.types.is_numeric_dtype(column):
        texts = column.astype(str)
        if not texts.str.isdecimal().all():  # 25.000 may be meant as thousands, so it is no position.
            texts = texts.str.replace(r",(?=\d{3}(,|$))", "", regex=True)
            texts = texts.mask(texts.str.fullmatch(r"[1-9]\d{0,2}\.000") | texts.str.contains(","))
        if not pd.api.types.is_numeric_dtype(values := numbers_if_all(texts)):
            values = pd.to_numeric(texts, errors="coerce")
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    if len(bad := np.flatnonzero(~((numbers >= 0) & (numbers <= MAX_POSITION) & (numbers == np.floor(numbers))))):
        raise InputError(
            f"{locate(source, column.index[bad[0]])}: {str(column.iloc[bad[0]])!r} is not a position; "
            f"start and end are whole base pairs from 0 to {MAX_POSITION:,}."
        )
    return numbers.astype(np.int64)
