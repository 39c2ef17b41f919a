"""The table of featureCounts: a gene's place and length, then its reads in each sample. They become TPM."""

import pandas as pd

from tadloom.io.annotations.formats.samples_table import expression_of, from_counts, share_of_numbers
from tadloom.io.fields import Preview
from tadloom.io.formats import Format
from tadloom.io.tables import find_column, find_header, positions, read_named

_HEADER = (["Geneid"], ["Chr"], ["Strand"], ["Length"])


def _read(preview: Preview) -> pd.DataFrame:
    source = preview.source
    table = read_named(preview, *_HEADER, lacks="the columns Geneid, Chr, Strand and Length of featureCounts")
    length = find_column(table, "Length")
    further = [name for name in table if not find_column([name], "Geneid", "Chr", "Start", "End", "Strand", "Length")]
    samples = [name for name in further if share_of_numbers(table[name]) > 0.5]
    counts = expression_of(table[samples], table[find_column(table, "Geneid")], source)
    return from_counts(counts, positions(table[length], source), source)


FEATURECOUNTS = Format(
    "featurecounts", lambda preview: find_header(preview, *_HEADER), _read, special_case_of=("table",)
)
