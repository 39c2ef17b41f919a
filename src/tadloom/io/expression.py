"""Expression: a row for each gene and a column for each sample, from a table or a quantifier's own file."""

import logging
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, Row, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.intervals import SPELLINGS
from tadloom.io.numbers import MISSING, is_number, is_value
from tadloom.io.tables import (
    describe,
    find_column,
    find_header,
    first_full_row,
    numbers,
    read_below,
    read_columns,
    read_named,
    refuse,
    warnings_of,
)
from tadloom.io.text import listing

log = logging.getLogger(__name__)

_LOG_BASES = {"log2": 2.0, "ln": np.e, "log10": 10.0}
Unit = Literal["tpm", "fpkm", "rpkm", "cpm", "normalized", "counts", "log2", "ln", "log10"]
UNITS = get_args(Unit)
_UNIT_IN_NAME = re.compile(r"(?i)(?<![a-z])(tpm|fpkm|rpkm|cpm)(?![a-z])")
_LOG_IN_NAME = re.compile(r"(?i)(?<![a-z])(log[._(]?(2|10|1p|tpm|cpm|fpkm|rpkm)|rlog|vst(?![a-z]))")
_MOST_PER_MILLION = 1_500_000
"""A sample's TPM add up to a million, so values that add up to more than this are reads."""
_HIGHEST_LOG = 25
"""No logarithm of expression is above this, while among `_MANY_GENES` expressed genes some TPM or count is."""
_MANY_GENES = 20


class Expression(NamedTuple):
    values: pd.DataFrame
    """Genes x samples, on a linear scale, and normalised for depth."""
    unit: str
    """What the file's values were taken for: one of `UNITS`."""
    warnings: tuple[str, ...] = ()


class _Listed(NamedTuple):
    """The values as a file lists them, indexed by gene."""

    values: pd.DataFrame
    unit: str | None = None
    """If the format tells it."""
    lengths: pd.Series | None = None
    warnings: tuple[str, ...] = ()


def read_expression(source: TableSource, columns: Sequence[str] = (), unit: str | None = None) -> Expression:
    """Read the samples' columns, or only `columns`. Without a stated `unit`, the values must tell theirs."""
    is_folder = not isinstance(source, pd.DataFrame) and Path(source).is_dir()
    listed = _read_folder(Path(str(source))) if is_folder else _read_file(source, columns)
    values, name, warnings = listed.values, describe(source), listed.warnings
    if unit and listed.unit not in (None, unit):
        raise InputError(f"{name} holds {listed.unit}, as its format says, not {unit}; leave out --expression-unit.")
    unit = unit or listed.unit or _unit_of(values, listed.lengths is not None, name)
    _check_fit(values, unit, name)
    if unit in _LOG_BASES:
        pseudocount = int(values.min(axis=None) >= 0)
        values, used = _LOG_BASES[unit] ** values - pseudocount, f"{unit}({'1 + ' * pseudocount}x), and x is used"
    elif unit != "counts":
        used = f"{'normalized values' if unit == 'normalized' else unit.upper()}, which are used as they are"
    elif listed.lengths is not None:
        values, used = _per_million(values.div(listed.lengths.where(listed.lengths > 0), axis=0)), "counts, used as TPM"
    else:
        values, used = _per_million(values), "counts, used as counts per million"
        warnings += (
            f"{name} holds raw counts and no gene lengths, so they are scaled to counts per million, which favour "
            "long genes; give TPM if you have them.",
        )
    log.info("The values of %s are taken for %s.", name, used)
    return Expression(values, unit, warnings)


def columns_called(name: str, columns: Collection[str]) -> list[str]:
    """The columns that a name stands for: `wt` is `WT`, `wt_TPM` or `reads/wt.bam`, unless one is called just so."""

    def sample(column: str) -> str:
        return _UNIT_IN_NAME.sub("", re.sub(r"(?i).*/|(\.sorted|[._]?Aligned\..*)?\.(bam|sam|cram)$", "", column))

    for spelled in (str, sample):
        if found := [column for column in columns if find_column([spelled(column)], name)]:
            return [name] if name in found else found
    return []


def _per_million(counts: pd.DataFrame) -> pd.DataFrame:
    return 1e6 * counts / counts.sum().replace(0, 1)


def _unit_of(values: pd.DataFrame, has_lengths: bool, name: str) -> str:
    """The unit that the values, and the names of their columns, show. What they leave in doubt is refused."""
    expressed, sums = values[values > 0].stack().dropna(), values.sum()
    whole_share = (expressed % 1 == 0).mean()
    is_low = whole_share < 1 and expressed.max() <= _HIGHEST_LOG and (values > 0).sum().max() >= _MANY_GENES
    if is_low or values.min(axis=None) < 0 or any(map(_LOG_IN_NAME.search, values.columns)):
        raise InputError(
            f"{name} seems to hold logarithms, from {values.min(axis=None):g} to {values.max(axis=None):g}; say what "
            "it holds with --expression-unit, such as log2 or tpm."
        )
    named = {found and found[1].lower() for found in map(_UNIT_IN_NAME.search, values.columns)}
    if len(named) == 1 and (unit := named.pop()):
        return unit
    if sums.between(0.99e6, 1.01e6).all():
        return "tpm"
    if sums.max() > _MOST_PER_MILLION or (has_lengths and whole_share == 1):
        return "counts"
    if whole_share >= 0.5 and expressed.max() >= 100:
        raise InputError(
            f"{name} holds mostly whole numbers, which may be raw counts or rounded TPM; say which with "
            "--expression-unit counts or --expression-unit tpm."
        )
    return "normalized"


def _check_fit(values: pd.DataFrame, unit: str, name: str) -> None:
    if unit in _LOG_BASES and (top := values.max(axis=None)) * np.log2(_LOG_BASES[unit]) > 40:
        misfit = f"{top:g} is too large for a logarithm"
    elif unit not in _LOG_BASES and (least := values.min(axis=None)) < 0:
        misfit = f"{least:g} is negative"
    elif unit in ("tpm", "cpm") and (sums := values.sum()).max() > _MOST_PER_MILLION:
        misfit = f"{sums.idxmax()} adds up to {sums.max():,.0f}, not to a million"
    else:
        return
    raise InputError(f"{name} does not hold {unit}: {misfit}. Choose --expression-unit from {', '.join(UNITS)}.")


# The formats

_LENGTHS = ("length", "gene_length", "exon_length", "width", "basepairs")
_GENE_HEADERS = r"(?i)\W*(gene\D*|id|name|symbol|feature\D*|(transcript|ensembl|entrez|tracking|target)\D*)?"
_NOT_SAMPLES = (
    *_LENGTHS,
    *SPELLINGS["start"],
    *SPELLINGS["end"],
    *("chrom", "chr", "chromosome", "chromosome_name", "seqnames", "strand", "gc", "coverage", "effective_length"),
    *("column_1", "id", "gene_id", "entrez", "entrez_id", "entrezgene", "entrezgene_id"),
)
_STATISTIC = re.compile(
    r"(?i)conf_(lo|hi)|_ci_|^pme_|fold.?change|log2?fc|lfcse|basemean|aveexpr|^(test.)?stat$|^(padj|fdr)$|"
    r"(^|[._])[pq].?val(ue)?$"
)
"""The names of the columns that Cufflinks, RSEM, DESeq2, edgeR and limma put beside expression."""
_SUMMARY_ROWS = r"N_(unmapped|multimapping|noFeature|ambiguous)|__\w+"
"""The rows in which STAR and HTSeq count the reads of no gene."""


class _Columns(NamedTuple):
    """A file's text, with what its format says of the columns."""

    table: pd.DataFrame
    genes: str
    samples: list[str]
    unit: str | None = None


def _read_file(source: TableSource, asked: Sequence[str] = ()) -> _Listed:
    table, genes, samples, unit = read_as(FORMATS, source, "a table of expression").table
    others = [name for name in table if name != genes and _is_numeric(table[name])]
    chosen = [column for name in asked for column in columns_called(name, samples) or columns_called(name, others)]
    if len(chosen) >= len(asked) > 0:
        samples, unit = list(dict.fromkeys(chosen)), unit if set(chosen) <= set(samples) else None
    elif left_out := [name for name in others if name not in (*samples, "column_1")]:
        log.info("Left out of %s, as not samples: %s.", describe(source), listing(left_out))
    is_summary = table[genes].astype(str).str.fullmatch(_SUMMARY_ROWS)
    rows = table[~is_summary]
    if not samples or rows.empty:
        raise InputError(
            f"{describe(source)} has no expression values; it needs a header, genes in the first column, "
            "and a column of numbers for each sample."
        )
    names = pd.Index(rows[genes].astype(str).str.strip(), name="gene")
    values = pd.DataFrame({name: numbers(rows[name], source, name=name) for name in samples}, names)
    refuse(source, rows.index, np.isinf(values).any(axis=1), "an infinite value is no expression; write NA.")
    lengths = None
    if length := find_column(others, *_LENGTHS):
        lengths = pd.Series(numbers(rows[length], source, whole=True, name=length), names)
        if names.has_duplicates and not find_column(table, "transcript_id", "transcript", "tx_id"):
            # The rows are exons, so a gene's reads are divided by the length of all of them.
            values, lengths = (each.groupby(level=0, sort=False).sum(min_count=1) for each in (values, lengths))
    return _Listed(values, "counts" if is_summary.any() else unit, lengths, warnings_of(table))


def _is_numeric(column: pd.Series) -> bool:
    present = column[column.notna() & ~column.isin(MISSING)].iloc[:200].astype(str).tolist()
    return sum(map(is_number, present)) > len(present) / 2


def _read_table(preview: Preview) -> _Columns:
    """The genes are the first column of text. Where some columns name a unit, as Cufflinks' do, only those count."""
    source = preview.source
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_numeric_dtype(source.index):
        preview = Preview.of(source.reset_index())
    table = read_below(preview, _header(preview), comments=True)
    filled = [name for name in table if not (table[name].isna() | table[name].isin(MISSING)).all()]
    numeric = [name for name in filled if _is_numeric(table[name])]
    texts = [name for name in filled if name not in numeric and not find_column([name], *SPELLINGS["chrom"], "strand")]
    genes = find_column(table, "Geneid") if _is_featurecounts(preview) else next(iter(texts), None)
    genes = genes or table.columns[0]
    samples = [name for name in numeric if name != genes and not find_column([name], *_NOT_SAMPLES)]
    samples = [name for name in samples if not _STATISTIC.search(name)]
    of_unit = ([name for name in samples if re.search(rf"(?i)(?<![a-z]){unit}(?![a-z])", name)] for unit in UNITS[:4])
    return _Columns(table, genes, next(filter(None, of_unit), samples))


def _header(preview: Preview) -> Row:
    """HTSeq writes none, so a first row with a gene and numbers is data. Samples may be numbered, as times are."""
    first = first_full_row(preview)
    name, *rest = first.fields
    is_data = rest and is_value(rest[-1]) and len(first.fields) == max(len(row.fields) for row in preview.lines)
    if not (preview.separator and is_data) or first in preview.comments or re.fullmatch(_GENE_HEADERS, name):
        return first
    names = ["gene", *(f"column_{number}" for number in range(2, len(first.fields) + 1))]
    if sum(map(is_value, rest)) == 1:
        names[-1] = _sample_name(preview.source)
    return Row(first.line - 1, names, len(names))


def _is_featurecounts(preview: Preview) -> object:
    return find_header(preview, ["Geneid"], ["Chr"], ["Strand"], ["Length"])


def _read_salmon(preview: Preview) -> _Columns:
    table, name = read_named(preview, ["TPM"], lacks="a column TPM"), _sample_name(preview.source)
    genes = find_column(table, "Name", "target_id", "gene_id") or table.columns[0]
    return _Columns(pd.DataFrame({"": table[genes], name: table[find_column(table, "TPM")]}), "", [name], "tpm")


_STRANDS = ("unstranded", "forward", "reverse")
_STRANDED = 0.8
"""A library is stranded if one strand has this share of the reads."""


def _first_row_of_star(preview: Preview) -> Row | None:
    """Several samples' columns under a header are a table."""
    first = next((row for row in preview.rows if len(row.fields) == 4), None)
    return first if first and first.fields[0] == "N_unmapped" else None


def _read_star(preview: Preview) -> _Columns:
    source, name = preview.source, _sample_name(preview.source)
    table = read_columns(preview, _first_row_of_star(preview), ["", *_STRANDS])
    table = table[~table[""].str.fullmatch(_SUMMARY_ROWS)]
    counts = pd.DataFrame({each: numbers(table[each], source, whole=True, name=each) for each in _STRANDS}, table.index)
    reads = counts[list(_STRANDS[1:])].sum()
    chosen = reads.idxmax() if reads.max() > _STRANDED * reads.sum() else _STRANDS[0]
    log.info("Of the counts in %s, the %s ones are used, as the share of each strand suggests.", source, chosen)
    return _Columns(pd.DataFrame({"": table[""], name: counts[chosen]}), "", [name], "counts")


FORMATS = (
    Format("table", lambda preview: True, _read_table),
    Format("featurecounts", _is_featurecounts, lambda each: _read_table(each)._replace(unit="counts"), ("table",)),
    Format(
        "salmon",
        lambda preview: find_header(preview, ["TPM"], ["EffectiveLength", "eff_length", "Coverage"]),
        _read_salmon,
        special_case_of=("table",),
    ),
    Format("star", _first_row_of_star, _read_star, special_case_of=("table",)),
)
_FILES_OF_SAMPLES = ("quant.genes.sf", "quant.sf", "ReadsPerGene.out.tab", "abundance.tsv", "genes.results")


def _sample_name(source: TableSource) -> str:
    """What the user put before the quantifier's own name for the file, or else the name of its folder."""
    if isinstance(source, pd.DataFrame):
        return "TPM"
    endings = "|".join(map(re.escape, _FILES_OF_SAMPLES))
    found = re.match(rf"(.*?)[._-]*({endings}|isoforms\.results)", Path(source).name)
    return (found[1] if found else re.sub(r"(\.[A-Za-z]\w*)+$", "", Path(source).name)) or Path(
        source
    ).absolute().parent.name


def _read_folder(folder: Path) -> _Listed:
    """One file for each sample, in the folder or one level down."""
    found = (sorted([*folder.glob(f"*{name}*"), *folder.glob(f"*/*{name}*")]) for name in _FILES_OF_SAMPLES)
    if not (files := next(filter(None, found), None)):
        raise InputError(f"{folder} is a folder with no results of salmon, kallisto, RSEM or STAR; give a table.")
    samples = [_read_file(file) for file in files]
    table = pd.concat([each.values.groupby(level=0, sort=False).sum(min_count=1) for each in samples], axis=1)
    if len(twice := table.columns[table.columns.duplicated()]):
        raise InputError(f"{folder} has two files for the sample {twice[0]}; rename or remove one.")
    return _Listed(table, samples[0].unit)
