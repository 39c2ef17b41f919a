"""Intervals, their pairs and genes: BED and its relatives, BEDPE, tables with a header, GTF and GFF."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tadloom.errors import InputError
from tadloom.io.fields import Preview, Row, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.numbers import is_number
from tadloom.io.tables import (
    chrom_names,
    describe,
    find_column,
    find_header,
    numbers_if_all,
    numbers_in,
    positions,
    read_below,
    read_fields,
    refuse,
    with_numbers,
)

log = logging.getLogger(__name__)


def apart_from(own: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """The table with `input_` before each name that is taken."""
    used, names = {*taken, *own.columns}, {}
    for name in own.columns.intersection(list(taken)):
        names[name] = name
        while names[name] in used:
            names[name] = f"input_{names[name]}"
        used.add(names[name])
    return own.rename(columns=names)


def beside_own(own: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Each row of answers, labelled by a row's number in `own`, after that row."""
    rows = own if answers.index.equals(own.index) else own.iloc[answers.index]
    return pd.concat([apart_from(rows, answers.columns).reset_index(drop=True), answers.reset_index(drop=True)], axis=1)


# BED files and tables

_BIOMART_CHROMS = ("chromosome_name", "chromosome/scaffold name")
_BIOMART_STARTS = ("start_position", "gene start (bp)", "transcript_start", "transcript start (bp)")
"""These count from 1."""
_BIOMART_ENDS = ("end_position", "gene end (bp)", "transcript_end", "transcript end (bp)")
SPELLINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "seqname", "seqid", "chr1", "chrom1", *_BIOMART_CHROMS),
    "start": ("start", "chromStart", "x1", "start1", "txStart", *_BIOMART_STARTS),
    "end": ("end", "chromEnd", "stop", "x2", "end1", "txEnd", *_BIOMART_ENDS),
}
_OVERHANG = 100_000
"""A window around a peak may start before its chromosome does. A start further below 0 than this is a mistake."""
_BED = ("chrom", "start", "end", "name", "score", "strand")
_PEAK = (*_BED, "signal", "log10_pvalue", "log10_qvalue", "summit")
_TEXT_COLUMNS = {"chrom", "name", "strand", "symbol", "gene_id"}


def intervals_of(table: pd.DataFrame, source: object, coordinates: Sequence[object] | None = None) -> pd.DataFrame:
    """Checked columns `chrom`, `start` and `end`, then the others. By default the coordinates are found by name."""
    found = list(coordinates or (find_column(table, *names) for names in SPELLINGS.values()))
    starts, values = table[found[1]], numbers_in(table[found[1]], whole=True)[0]
    if (overhanging := (values < 0) & (values >= -_OVERHANG)).any():
        log.info("%d of the intervals of %s start below 0, and are cut there.", overhanging.sum(), describe(source))
        starts = starts.mask(overhanging, starts.dtype.type(0))
    chrom, start, end = chrom_names(table[found[0]]), positions(starts, source), positions(table[found[2]], source)
    start = (start - bool(find_column([str(found[1])], *_BIOMART_STARTS))).clip(0)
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


def _lacks_columns(source: object) -> InputError:
    names = "; ".join(f"{name} (or {', '.join(others[:3])})" for name, *others in SPELLINGS.values())
    return InputError(f"{describe(source)} needs these columns, as its first three or by their names: {names}.")


def read_headed(preview: Preview) -> pd.DataFrame:
    if (header := interval_header(preview)) is None:
        raise _lacks_columns(preview.source)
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
    if len(above) == len(table.columns) and not any(map(is_number, above)) and not table[1].map(is_number).any():
        raise _lacks_columns(source)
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

_LOCUS = re.compile(r"(?:.*\|)?(?P<chrom>[^|:\s]+?)[:-](?P<start>\d[\d,]*)(?:-(?P<end>\d[\d,]*))?")


def _first_locus(preview: Preview) -> Row | None:
    """Each row starts with a place of its own. A contig that is named like one has other positions after it."""
    rows = [row for row in preview.rows if _LOCUS.fullmatch(row.fields[0])]
    is_bed = any(row.kinds[1:3] == "nn" and row.fields[1] not in row.fields[0] for row in rows)
    is_bed = is_bed and all(re.fullmatch(r"\d+ \d+", " ".join(row.fields[1:3])) for row in rows)
    return rows[0] if 2 * len(rows) >= len(preview.rows) > 0 and not is_bed and not interval_header(preview) else None


def _read_loci(preview: Preview) -> pd.DataFrame:
    """The first column is `chr1:100-200`, cworld's `name|hg19|chr1:101-201`, or RobusTAD's point `chr1-100`."""
    first = _first_locus(preview)
    table = read_fields(preview, first.line if first else 1)
    places = table[0].astype("str").str.extract(f"^{_LOCUS.pattern}$")
    refuse(preview.source, table.index, places["chrom"].isna(), "expected a place such as chr1:100-200.")
    others = table.iloc[:, 1:].rename(columns=lambda at: f"column_{at + 1}")
    return intervals_of(places.fillna({"end": places["start"]}).join(others), preview.source)


LOCI = Format("loci", _first_locus, _read_loci, special_case_of=("bed",))


# Pairs of intervals

PAIR_SPELLINGS = {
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
    return find_header(preview, *PAIR_SPELLINGS.values())


def _without_repeats(header: Row) -> Row:
    """Juicer's lists have BEDPE's empty `score`, and may have a second column of that name."""
    names = [f"bedpe_{name}" if name in header.fields[at + 1 :] else name for at, name in enumerate(header.fields)]
    return header._replace(fields=names)


def _read_bedpe(preview: Preview) -> pd.DataFrame:
    source = preview.source
    if header := _header(preview):
        table = read_below(preview, _without_repeats(header))
        found = [find_column(table, *spellings) for spellings in PAIR_SPELLINGS.values()]
    else:
        table = _without_header(preview)
        found = list(table.columns[:6])
    pairs = table[found].set_axis(list(PAIR_SPELLINGS), axis=1)
    for side in "12":
        chrom, start, end = (name + side for name in ("chrom", "start", "end"))
        pairs[chrom] = chrom_names(pairs[chrom])
        refuse(source, table.index, pairs[chrom] == "", "expected two intervals, as in a BEDPE file.")
        for name in (start, end):
            pairs[name] = positions(pairs[name].mask(pairs[chrom] == UNKNOWN, pairs[name].dtype.type(0)), source)
        refuse(source, table.index, pairs[end] < pairs[start], "an interval ends before it starts; swap the two.")
    others = with_numbers(table.drop(columns=found), source, ["name"])
    return pd.concat([pairs, apart_from(others, PAIR_SPELLINGS)], axis=1).reset_index(drop=True)


def _without_header(preview: Preview) -> pd.DataFrame:
    first = next((row for row in preview.rows if row.kinds[:6].count("n") > 1), None)  # Even if it is faulty.
    above = next((row.fields for row in reversed(preview.lines) if first and row.line < first.line), [])
    return with_names(read_fields(preview, first.line if first else 1), above, list(PAIR_SPELLINGS), _OTHERS)


def middles(pairs: pd.DataFrame, side: str) -> np.ndarray:
    return (pairs[f"start{side}"].to_numpy() + pairs[f"end{side}"].to_numpy()) // 2


BEDPE = Format("bedpe", lambda preview: _header(preview) or _first_pair(preview), _read_bedpe)


def _lists_pairs(preview: Preview) -> object:
    """Unlike a BED file with a name and two numbers, it has chromosomes in its fourth column."""
    rows = [row.fields for row in preview.rows if re.match("[tn]nn[tn]nn", row.kinds)]
    mates = [row for row in rows if row[3] in {each[0] for each in rows} or re.fullmatch(r"chr\w\w?", row[3])]
    return _header(preview) or (2 * len(mates) > len(rows) and not interval_header(preview))


def _read_anchors(preview: Preview) -> pd.DataFrame:
    """A row for each `anchor`, 1 or 2. Arrowhead lists a domain as a pair of two equal intervals, which is one row."""
    pairs, span = _read_bedpe(preview), list(SPELLINGS)
    others = apart_from(pairs.iloc[:, 6:], [*span, "anchor"])
    first, second = (pairs[[name + side for name in span]].set_axis(span, axis=1).join(others) for side in "12")
    if (is_same := (first[span] == second[span]).all(axis=1)).all():
        return first
    both = pd.concat([first.assign(anchor=1), second[~is_same].assign(anchor=2)]).sort_index(kind="stable")
    log.info("%s lists pairs of loci, such as loops, so both anchors of each are read.", describe(preview.source))
    return both[both["chrom"] != UNKNOWN].reset_index(drop=True)


ANCHORS = Format("bedpe", _lists_pairs, _read_anchors, special_case_of=("bed", "table"))
ARROWHEAD = Format(
    "arrowhead",
    lambda preview: (
        _lists_pairs(preview) and all(r.fields[:3] == r.fields[3:6] for r in preview.rows if "n" in r.kinds)
    ),
    _read_anchors,
    special_case_of=("bed", "table", "bedpe"),
)


# GTF and GFF

_FIELDS = {"chrom": 0, "kind": 2, "start": 3, "end": 4, "score": 5, "strand": 6, "attributes": 8}
_SEQUENCES = ("region", "chromosome", "contig", "scaffold", "supercontig", "sequence_assembly")
_LONGEST_INTRON = 2_000_000
_BETWEEN_COPIES = 50_000
"""Transcripts of one name that lie further apart than this are copies of the gene."""


def _first_feature(preview: Preview) -> Row | None:
    is_feature = re.compile("[tn][ts][ts]nn.[set]..").match
    return next((row for row in preview.rows if is_feature(row.kinds) and preview.separator), None)


def _features(preview: Preview, lowest: int) -> Iterator[pd.DataFrame]:
    """The rows up to any sequences in FASTA format, which may end a GFF3 file."""
    first = _first_feature(preview)
    for piece in preview.pieces(first.line if first else 1, absent=None):
        table = piece.reindex(columns=list(_FIELDS.values())).astype(str).set_axis(list(_FIELDS), axis=1)
        for further in piece.columns[9:]:  # The attributes hold the separator, unless that is a tab.
            table["attributes"] += (preview.separator + piece[further]).fillna("")
        table = table[~table["chrom"].str.startswith(">").cummax()]
        expected = f"expected GTF's nine fields, with a start from {lowest} and an end."
        refuse(preview.source, table.index, table["attributes"].isna(), expected)
        start, end = (positions(table[name], preview.source) for name in ("start", "end"))
        refuse(preview.source, table.index, (start < lowest) | (end < start), expected)
        yield table.assign(chrom=chrom_names(table["chrom"]), start=start - lowest, end=end)
        if len(table) < len(piece):
            return


def _attribute(table: pd.DataFrame, *keys: str) -> pd.Series:
    """The value of the first of `keys` that each row has, or an empty text."""
    values = pd.Series("", table.index, dtype=str)
    for key in keys:
        found = pc.extract_regex(pa.array(table["attributes"]), rf'(?:^|;)[\s"]*{key}(?:=|\s+)"*(?P<value>[^";\t]*)')
        texts = pc.utf8_trim_whitespace(pc.struct_field(found, "value").fill_null("")).to_pandas().set_axis(table.index)
        values = values.mask(values == "", texts)
    escaped = values.str.contains("%", regex=False)
    return values.mask(escaped, values[escaped].map(unquote)) if escaped.any() else values


def _read_genes(preview: Preview) -> pd.DataFrame:
    """A gene is its `gene` line or, without one, the span of its other features."""
    parts, with_line = [], set[str]()
    for table in _features(preview, 1):
        table = table.assign(gene_id=_attribute(table, "gene_id"), is_gene=table["kind"].str.endswith("gene"))
        if table["is_gene"].any():
            with_line |= {"", *table["gene_id"][table["is_gene"]]}
        table = table[table["is_gene"] | ~table["gene_id"].isin(with_line & set(table["gene_id"].unique()))]
        keys = {
            "name": ("gene_name", "gene_symbol", "Name", "gene"),
            "biotype": ("gene_biotype", "gene_type", "biotype"),
            "id": ("ID",),
            "parent": ("Parent",),
            "transcript": ("transcript_id",),
        }
        parts.append(
            table.assign(**{name: _attribute(table, *each) for name, each in keys.items()}).drop(columns="attributes")
        )
    columns = ["chrom", "start", "end", "name", "strand", "gene_id", "biotype"]
    if not parts:
        return pd.DataFrame(columns=columns)
    table = pd.concat(parts).rename_axis("line").reset_index()
    is_part = table["parent"].str.replace(",.*", "", regex=True).isin(table["id"][table["id"] != ""]) & (
        table["gene_id"] == ""
    )
    is_sequence = table["kind"].isin(_SEQUENCES) & (~table["kind"].isin(_SEQUENCES)).any()
    with_line |= set(table["id"][table["is_gene"]])
    is_loose = ~(table["is_gene"] | table["gene_id"].isin(with_line) | is_part | is_sequence)
    for other in (table["parent"].mask(table["is_gene"], ""), table["id"]):
        table["gene_id"] = table["gene_id"].mask(table["gene_id"] == "", other)
    loose = table.assign(key=table["gene_id"].mask(table["gene_id"] == "", table["line"].astype(str)))[is_loose]
    loose = _joined(_joined(loose, ["key", "transcript"], _LONGEST_INTRON), ["key"], _BETWEEN_COPIES)
    genes = pd.concat([table[table["is_gene"]], loose]).sort_values("line", ignore_index=True)
    return genes.assign(name=genes["name"].mask(genes["name"] == "", genes["gene_id"]))[columns]


def _joined(table: pd.DataFrame, keys: list[str], gap: int) -> pd.DataFrame:
    """One row for the features with the same keys and strand that are no more than `gap` apart."""
    group = table.groupby(["chrom", "strand", *keys]).ngroup()
    table = table.assign(group=group, name=table["name"].mask(table["name"] == "")).sort_values(["group", "start"])
    reached = table.groupby("group")["end"].cummax().groupby(table["group"]).shift(fill_value=-gap - 1)
    summary = dict.fromkeys(["chrom", "strand", "key", "gene_id", "biotype", "name", "start"], "first") | {
        "end": "max",
        "line": "min",
    }
    return table.groupby((table["start"] > reached + gap).cumsum().to_numpy()).agg(summary).fillna({"name": ""})


def _read_features(preview: Preview, lowest: int = 1) -> pd.DataFrame:
    """Each line is an interval, except for those that describe a whole sequence."""
    parts = [
        table.assign(name=_attribute(table, "Name", "ID", "gene_name", "gene_id")).drop(columns="attributes")
        for table in _features(preview, lowest)
    ]
    table = pd.concat(parts) if parts else pd.DataFrame(columns=[*_BED, "kind"])
    is_sequence = table["kind"].isin(_SEQUENCES)
    table = table[~is_sequence | is_sequence.all()].reset_index(drop=True)
    return table[list(_BED)].assign(score=numbers_if_all(table["score"].replace(".", "")), feature=table["kind"])


GFF = Format("gff", _first_feature, _read_features)
HICEXPLORER: Format[Preview, pd.DataFrame] = Format(
    "hicexplorer",
    lambda preview: (row := _first_feature(preview)) and row.fields[1].lower() == "hicexplorer",
    lambda preview: _read_features(preview, lowest=0),
    special_case_of=("gff",),
)


# The role in which a file is given decides what a row is.

INTERVAL_FORMATS = (BED, TABLE, LOCI, ANCHORS, ARROWHEAD, GFF, HICEXPLORER)
_GENE_FORMATS = (BED, TABLE, Format("gff", _first_feature, _read_genes))
EXPECTED = "a chromosome, a start and an end, as in a BED file"
_SYMBOLS: tuple[str, ...] = (
    "symbol",
    "gene_symbol",
    "gene_name",
    "external_gene_name",
    "associated gene name",
    "hgnc_symbol",
)
_SYMBOLS += ("mgi_symbol", "name2", "name", "gene")


def read_intervals(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start` and `end`, 0-based and half-open, then any other columns, in the file's order of rows."""
    return read_as(INTERVAL_FORMATS, source, EXPECTED).table


def read_pairs(source: TableSource) -> pd.DataFrame:
    """Read `chrom1`, `start1`, `end1`, `chrom2`, `start2` and `end2`, then any other columns, in the file's order."""
    expected = "two intervals, each a chromosome, a start and an end, as in a BEDPE file"
    return read_as([BEDPE], source, expected).table


def read_genes(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start`, `end`, `strand`, `symbol`, `gene_id` and any `biotype` from BED, GTF or GFF.

    A file with one name for each gene gives it as both symbol and id. An unknown strand is `.`.
    """
    table = read_as(_GENE_FORMATS, source, "genes as a BED, GTF or GFF file, or as a table").table
    symbol = find_column(table, *_SYMBOLS)
    gene_id = find_column(table, "gene_id", "ensembl_id", "ensembl_gene_id", "gene stable id", "id")
    if symbol is None and gene_id is None:
        raise InputError(f"{describe(source)} names no genes; put their names in the fourth column, or give a GTF.")
    symbols, ids = (table[name].fillna("").astype(str).str.strip() for name in (symbol or gene_id, gene_id or symbol))
    biotype = find_column(table, "biotype", "gene_biotype", "gene_type")
    strands = {"+": "+", "1": "+", "-": "-", "-1": "-"}
    genes = table[["chrom", "start", "end"]].assign(
        strand=table["strand"].astype(str).map(strands).fillna(".") if "strand" in table else ".",
        symbol=symbols.mask(symbols == "", ids),
        gene_id=ids.mask(ids == "", symbols),
    )
    types = table[biotype].astype("str").fillna("").str.strip() if biotype else None
    return genes if types is None or (types == "").all() else genes.assign(biotype=types)
