"""Pairs of intervals, such as loops, or enhancers with their genes."""

import pandas as pd

from tadloom.io.annotations.choosing import read_as
from tadloom.io.annotations.formats.bedpe import BEDPE
from tadloom.io.fields import TableSource

FORMATS = (BEDPE,)


def read_pairs(source: TableSource) -> pd.DataFrame:
    """Read `chrom1`, `start1`, `end1`, `chrom2`, `start2` and `end2`, then any other columns, in the file's order."""
    return read_as(FORMATS, source, "two intervals, each a chromosome, a start and an end, as in a BEDPE file").table
