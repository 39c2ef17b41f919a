"""GTF and GFF3, read as genes; and HiCExplorer's GFF of boundaries, which counts from 0."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import chrom_names, numbers_if_all, positions, refuse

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
    for fields in preview.pieces(first.line if first else 1, most=8):
        table = pd.DataFrame({name: fields.column(at) for name, at in _FIELDS.items()})
        table = table[~table["chrom"].str.startswith(">").cummax()]
        expected = f"expected GTF's nine fields, with a start from {lowest} and an end."
        refuse(preview.source, table.index, fields.widths[: len(table)] < 9, expected)
        start, end = (positions(table[name], preview.source) for name in ("start", "end"))
        refuse(preview.source, table.index, (start < lowest) | (end < start), expected)
        yield table.assign(chrom=chrom_names(table["chrom"]), start=start - lowest, end=end)
        if len(table) < len(fields.lines):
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


def _read_boundaries(preview: Preview) -> pd.DataFrame:
    table = pd.concat(_features(preview, 0), ignore_index=True)
    return table[["chrom", "start", "end"]].assign(name=_attribute(table, "ID"), score=numbers_if_all(table["score"]))


GFF = Format("gff", _first_feature, _read_genes)
HICEXPLORER = Format(
    "hicexplorer",
    lambda preview: (row := _first_feature(preview)) and row.fields[1].lower() == "hicexplorer",
    _read_boundaries,
    special_case_of=("gff",),
)
