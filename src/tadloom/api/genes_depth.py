"""`tadloom.genes_depth`."""

import pandas as pd

from tadloom.biology.opening import Sources, open_samples
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.style import figure_files
from tadloom.results.result import Result
from tadloom.runs.record import Record


def genes_depth(results: Sources, *, genes: TableSource, anchor: str = "gene") -> Result:
    """Find the domains that hold each gene, and its depth: the highest level among them, or 0.

    Returns the tables `genes` and `gene_domains`.
    """
    record = Record()
    samples = open_samples(record, results, genes, anchor)
    tables = {
        "genes": pd.concat([sample.placed for sample in samples], ignore_index=True),
        "gene_domains": pd.concat([sample.gene_domains() for sample in samples], ignore_index=True),
    }
    record.attachments |= figure_files("depth", figures.depth_figure, tables["genes"])
    return record.result("genes depth", tables, anchor=anchor)
