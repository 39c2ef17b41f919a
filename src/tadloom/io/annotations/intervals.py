"""Intervals, their pairs and genes: BED and its relatives, tables with a header, GTF and GFF."""

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.choosing import read_as
from tadloom.io.annotations.formats import arrowhead, bed, bedpe, gff
from tadloom.io.fields import TableSource
from tadloom.io.tables import describe, find_column

FORMATS = (bed.BED, bed.TABLE, arrowhead.ARROWHEAD, gff.GFF, gff.HICEXPLORER)
EXPECTED = "a chromosome, a start and an end, as in a BED file"


def read_intervals(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start` and `end`, 0-based and half-open, then any other columns, in the file's order of rows."""
    return read_as(FORMATS, source, EXPECTED).table


def read_pairs(source: TableSource) -> pd.DataFrame:
    """Read `chrom1`, `start1`, `end1`, `chrom2`, `start2` and `end2`, then any other columns, in the file's order."""
    expected = "two intervals, each a chromosome, a start and an end, as in a BEDPE file"
    return read_as([bedpe.BEDPE], source, expected).table


def read_genes(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start`, `end`, `strand`, `symbol`, `gene_id` and any `biotype` from BED, GTF or GFF.

    A file with one name for each gene gives it as both symbol and id. An unknown strand is `.`.
    """
    table = read_intervals(source)
    symbol = find_column(table, "symbol", "gene_symbol", "gene_name", "name2", "name", "gene")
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
