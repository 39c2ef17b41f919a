"""STAR's ReadsPerGene.out.tab: one sample's reads, counted on either strand, on the gene's, and on the other."""

import logging
from pathlib import Path

import pandas as pd

from tadloom.io.annotations.formats.samples_table import SUMMARY_ROWS, expression_of, from_counts
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import describe, read_columns

log = logging.getLogger(__name__)

_COUNTS = ("unstranded", "forward", "reverse")
_STRANDED = 0.8
"""A library is stranded if one strand has this share of the reads."""


def _first_row(preview: Preview) -> Row | None:
    """Several samples' columns under a header are a table."""
    first = next((row for row in preview.rows if len(row.fields) == 4), None)
    return first if first and first.fields[0] == "N_unmapped" else None


def _read(preview: Preview) -> pd.DataFrame:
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


STAR = Format("star", _first_row, _read, special_case_of=("table",))
