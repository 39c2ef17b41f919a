"""`tadloom.genes_depth`."""

import pandas as pd

from tadloom.biology.genes import Biotypes
from tadloom.biology.opening import open_samples
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.style import figure_files
from tadloom.results.loading import Sources
from tadloom.results.result import Result
from tadloom.runs.record import Record


def genes_depth(results: Sources, *, genes: TableSource, biotype: Biotypes = None, anchor: str = "gene") -> Result:
    """Find the domains that hold each gene, and its depth: the highest level among them, or 0.

    Args:
        results: Results, folders or BED files of domains: one, a list in the order of their path, or a dictionary that
            names them. A comparison or time course is one sample for each condition.
        genes: A BED or GTF file, or a table.
        biotype: Use only the genes of these types, such as `protein_coding`.
        anchor: What a domain must hold: the whole `gene`, or its start site (`tss`).

    Returns:
        `genes` and `gene_domains`.

    Example:
        tadloom.genes_depth("calls", genes="genes.bed").genes.query("depth >= 2")
    """
    record = Record()
    samples = open_samples(record, results, genes, biotype, anchor)
    tables = {
        "genes": pd.concat([sample.placed for sample in samples], ignore_index=True),
        "gene_domains": pd.concat([sample.gene_domains() for sample in samples], ignore_index=True),
    }
    record.attachments |= figure_files("depth", figures.depth_figure, tables["genes"])
    return record.result("genes depth", tables, anchor=anchor)
