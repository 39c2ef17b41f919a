"""The table of featureCounts: a gene's place and length, then its reads in each sample. They become TPM."""

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.formats.samples_table import expression_of, from_counts, share_of_numbers
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import describe, find_column, find_header, positions, read_below


def _header(preview: Preview) -> Row | None:
    return find_header(preview, ["Geneid"], ["Chr"], ["Strand"], ["Length"])


def _read(preview: Preview) -> pd.DataFrame:
    if (header := _header(preview)) is None:
        raise InputError(
            f"{describe(preview.source)} lacks the columns Geneid, Chr, Strand and Length of featureCounts."
        )
    table, source = read_below(preview, header), preview.source
    length = find_column(table, "Length")
    further = [name for name in table if not find_column([name], "Geneid", "Chr", "Start", "End", "Strand", "Length")]
    samples = [name for name in further if share_of_numbers(table[name]) > 0.5]
    counts = expression_of(table[samples], table[find_column(table, "Geneid")], source)
    return from_counts(counts, positions(table[length], source), source)


FEATURECOUNTS = Format("featurecounts", _header, _read, special_case_of=("table",))
