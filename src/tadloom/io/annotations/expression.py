"""Expression: a row for each gene and a column for each sample."""

from pathlib import Path

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.choosing import read_as
from tadloom.io.annotations.formats import featurecounts, salmon, samples_table, star
from tadloom.io.fields import TableSource
from tadloom.io.tables import warned, warnings_of

FORMATS = (samples_table.SAMPLES_TABLE, featurecounts.FEATURECOUNTS, salmon.SALMON, star.STAR)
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
