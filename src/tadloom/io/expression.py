"""Expression: a row for each gene and a column for each sample, from a table or a quantifier's own file."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, Row, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.intervals import SPELLINGS
from tadloom.io.numbers import MISSING, is_number
from tadloom.io.tables import (
    describe,
    find_column,
    find_header,
    first_full_row,
    numbers,
    numbers_in,
    positions,
    read_below,
    read_columns,
    read_named,
    refuse,
    warned,
    warnings_of,
)
from tadloom.io.text import listing

log = logging.getLogger(__name__)


_LENGTHS = ("length", "gene_length", "exon_length", "width", "basepairs")
_ABOUT_GENES = (
    *_LENGTHS,
    *SPELLINGS["chrom"][:4],
    *SPELLINGS["start"],
    *SPELLINGS["end"],
    "strand",
    "gc",
    "start_position",
    "end_position",
    "chromosome_name",
)
_IDS = ("column_1", "id", "gene_id", "entrez", "entrez_id", "entrezgene", "entrezgene_id")
SUMMARY_ROWS = "N_(unmapped|multimapping|noFeature|ambiguous)|__[a-z_]+"
"""The rows in which STAR and HTSeq count the reads of no gene."""
_MOST_IN_TPM = 1_500_000
"""A sample's TPM add up to a million, so whole numbers that add up to more than this are reads."""


def expression_of(table: pd.DataFrame, genes: pd.Series, source: object, *, whole: bool = False) -> pd.DataFrame:
    """Checked numbers in every column of `table`, indexed by gene."""
    columns = {}
    for name, column in table.items():
        columns[name] = values = numbers(column, source, whole=whole, name=name)
        if (bad := (values < 0) | np.isinf(values)).any():
            remedy = "give expression such as TPM or RPKM, not its logarithm."
            refuse(source, table.index, bad, f"{name} is {values[bad][0]:g}; {remedy}")
    if not columns or table.empty:
        raise InputError(
            f"{describe(source)} has no expression values; it needs a header, genes in the first column, "
            "and a column of numbers for each sample."
        )
    return warned(pd.DataFrame(columns, pd.Index(genes.astype(str).str.strip(), name="gene")), *warnings_of(table))


def from_counts(counts: pd.DataFrame, lengths: np.ndarray | None, source: object) -> pd.DataFrame:
    """TPM if the genes' lengths are known, and else counts per million."""
    if lengths is not None:
        log.info("%s holds raw counts, which are converted to TPM by its column of lengths.", describe(source))
        counts = counts.div(np.where(lengths > 0, lengths, np.nan), axis=0)
    scaled = 1e6 * counts / counts.sum().replace(0, 1)
    no_lengths = (
        f"{describe(source)} holds raw counts and no gene lengths, so they are scaled to counts per million, "
        "which favour long genes; give TPM if you have them."
    )
    return warned(scaled, no_lengths) if lengths is None else scaled


def _read_samples_table(preview: Preview) -> pd.DataFrame:
    source = preview.source
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_numeric_dtype(source.index):
        preview = Preview.of(source.reset_index())
    header = first_full_row(preview)
    if preview.separator and len(header.fields) == 2 and is_number(header.fields[1]):  # One sample, as HTSeq writes it.
        header = Row(header.line - 1, ["gene", Path(str(source)).name.partition(".")[0]], 2)
    table = read_below(preview, header, comments=True)
    shares = {name: share_of_numbers(table[name]) for name in table if not find_column([name], *_ABOUT_GENES)}
    texts = [name for name, share in shares.items() if share <= 0.5]
    genes = (texts or list(table.columns))[0]
    samples = [
        name for name, share in shares.items() if share > 0.5 and name != genes and not find_column([name], *_IDS)
    ]
    if left_out := [name for name in table if name not in (genes, *samples, "column_1")]:
        log.info("Left out of %s, as not samples: %s.", describe(source), listing(left_out))
    is_summary = table[genes].astype(str).str.fullmatch(SUMMARY_ROWS)
    values = expression_of(table.loc[~is_summary, samples], table[genes][~is_summary], source)
    if (values.fillna(0) % 1 != 0).any(axis=None):
        return values
    if length := find_column(table, *_LENGTHS):
        return from_counts(values, numbers_in(table[length][~is_summary], whole=True)[0], source)
    if values.sum().max() > _MOST_IN_TPM or is_summary.any():
        return from_counts(values, None, source)
    if values.max(axis=None) >= 100:
        doubt = "holds only whole numbers. They are used as they are; if they are raw counts, give TPM instead."
        return warned(values, f"{describe(source)} {doubt}")
    return values


def share_of_numbers(column: pd.Series) -> float:
    """Among the values that are not missing. A column with no value at all is neither genes nor a sample."""
    present = column[column.notna() & ~column.isin(MISSING)].iloc[:200].astype(str).tolist()
    return float(np.mean(list(map(is_number, present)))) if present else np.nan


SAMPLES_TABLE = Format("table", lambda preview: True, _read_samples_table)


_HEADER = (["Geneid"], ["Chr"], ["Strand"], ["Length"])


def _read_featurecounts(preview: Preview) -> pd.DataFrame:
    source = preview.source
    table = read_named(preview, *_HEADER, lacks="the columns Geneid, Chr, Strand and Length of featureCounts")
    length = find_column(table, "Length")
    further = [name for name in table if not find_column([name], "Geneid", "Chr", "Start", "End", "Strand", "Length")]
    samples = [name for name in further if share_of_numbers(table[name]) > 0.5]
    counts = expression_of(table[samples], table[find_column(table, "Geneid")], source)
    return from_counts(counts, positions(table[length], source), source)


FEATURECOUNTS = Format(
    "featurecounts", lambda preview: find_header(preview, *_HEADER), _read_featurecounts, special_case_of=("table",)
)


def _header(preview: Preview) -> Row | None:
    return find_header(preview, ["TPM"], ["EffectiveLength", "eff_length", "Coverage"])


def _read_salmon(preview: Preview) -> pd.DataFrame:
    """The sample is named after the file or, where all samples' files have one name, after its folder."""
    table, name = read_named(preview, ["TPM"], lacks="a column TPM"), "TPM"
    if not isinstance(preview.source, pd.DataFrame):
        path = Path(preview.source).absolute()
        stem = path.name.partition(".")[0]
        name = path.parent.name if stem in ("quant", "abundance") else stem
    genes = table[find_column(table, "Name", "target_id", "gene_id") or table.columns[0]]
    return expression_of(table[[find_column(table, "TPM")]].set_axis([name], axis=1), genes, preview.source)


SALMON = Format("salmon", _header, _read_salmon, special_case_of=("table",))


_COUNTS = ("unstranded", "forward", "reverse")
_STRANDED = 0.8
"""A library is stranded if one strand has this share of the reads."""


def _first_row(preview: Preview) -> Row | None:
    """Several samples' columns under a header are a table."""
    first = next((row for row in preview.rows if len(row.fields) == 4), None)
    return first if first and first.fields[0] == "N_unmapped" else None


def _read_star(preview: Preview) -> pd.DataFrame:
    source = preview.source
    table = read_columns(preview, _first_row(preview), ["gene", *_COUNTS])
    table = table[~table["gene"].str.fullmatch(SUMMARY_ROWS)]
    counts = expression_of(table[list(_COUNTS)], table["gene"], source, whole=True)
    strands = counts[list(_COUNTS[1:])].sum()
    chosen = strands.idxmax() if strands.max() > _STRANDED * strands.sum() else _COUNTS[0]
    log.info(
        "Of the counts in %s, the %s ones are used, as the share of each strand suggests.", describe(source), chosen
    )
    path = Path(describe(source)).absolute()
    name = path.name.partition("ReadsPerGene")[0].partition(".")[0].rstrip("_-") or path.parent.name
    return from_counts(counts[[chosen]].set_axis([name], axis=1), None, source)


STAR = Format("star", _first_row, _read_star, special_case_of=("table",))


FORMATS = (SAMPLES_TABLE, FEATURECOUNTS, SALMON, STAR)
_FILES_OF_SAMPLES = ("quant.genes.sf*", "quant.sf*", "*ReadsPerGene.out.tab*", "abundance.tsv*", "*.genes.results*")


def read_expression(source: TableSource) -> pd.DataFrame:
    """TPM or the like, indexed by gene. A folder holds one file for each sample, in it or in a folder of its own."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        return read_as(FORMATS, source, "a table of expression").table
    found = (sorted([*Path(source).glob(pattern), *Path(source).glob(f"*/{pattern}")]) for pattern in _FILES_OF_SAMPLES)
    if not (files := next(filter(None, found), None)):
        raise InputError(f"{source} is a folder with no results of salmon, kallisto, RSEM or STAR; give a table.")
    samples = list(map(read_expression, files))
    table = pd.concat([each.groupby(level=0, sort=False).sum(min_count=1) for each in samples], axis=1)
    if len(twice := table.columns[table.columns.duplicated()]):
        raise InputError(f"{source} has two files for the sample {twice[0]}; rename or remove one.")
    return warned(table, *warnings_of(samples[0])) if not warnings_of(table) else table
