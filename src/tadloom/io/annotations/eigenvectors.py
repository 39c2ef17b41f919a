"""The eigenvector that tells A from B compartments, as cooltools, FAN-C and Juicer write it."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import chroms_in_name, find_chrom, parse_size
from tadloom.io.annotations.bigwig import BigWig, is_bigwig
from tadloom.io.annotations.choosing import read_as
from tadloom.io.annotations.formats import bed
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import Format
from tadloom.io.numbers import why_unreadable
from tadloom.io.tables import describe, find_column, numbers, numbers_in, read_fields

_VALUES = ("E1", "PC1", "EV1", "eigenvector", "eigen", "eig", "ev", "value")
_BIN_SIZES = [size * 10**power for power in range(2, 7) for size in (10, 20, 25, 40, 50)]


def _from_intervals(preview: Preview) -> pd.DataFrame:
    """cooltools' E1; a bedGraph's fourth column; FAN-C's fifth, with starts from 1; or just the letters A and B."""
    table = bed.BED_OR_TABLE.read(preview)
    named = find_column(table, *_VALUES)
    for _, column in (table[[named]] if named else table.iloc[:, 3:]).items():
        values, unreadable = numbers_in(column)
        if column.isin(["A", "B"]).mean() > 0.5:
            values = column.map({"A": 1.0, "B": -1.0}).to_numpy(float)
        elif named and unreadable.any():
            cause = why_unreadable(str(column[unreadable].iloc[0]))
            raise InputError(f"{describe(preview.source)}: in column {named}, {cause}")
        elif unreadable.any() or not (named or (values < 0).any()):
            continue
        from_one = int((table["start"] % 100 == 1).all())
        return table[["chrom"]].assign(start=table["start"] - from_one, end=table["end"], value=values)
    raise InputError(
        f"{describe(preview.source)} has no eigenvector: a column E1, or one of numbers of both signs, or of A and B."
    )


def _from_column(preview: Preview) -> pd.DataFrame:
    """Juicer's: a value for each bin of one chromosome, and nothing else."""
    return pd.DataFrame({"value": numbers(read_fields(preview, 1)[0], preview.source)})


FORMATS = (
    Format("bed", bed.BED_OR_TABLE.fits, _from_intervals),
    Format("juicer", lambda preview: {row.kinds.rstrip("e") for row in preview.rows} == {"n"}, _from_column),
)


def read_eigenvector(source: TableSource, chromsizes: Mapping[str, int | None]) -> pd.DataFrame:
    """Read `chrom`, `start`, `end` and `value`, which is NaN in masked bins. `chromsizes` place Juicer's values."""
    if not isinstance(source, pd.DataFrame) and is_bigwig(source):
        table = BigWig(source).intervals()
    else:
        table = read_as(FORMATS, source, "an eigenvector as cooltools, FAN-C or Juicer write it").table
    if "chrom" not in table:
        table = _placed(table, describe(source), chromsizes)
    return table.assign(value=table["value"].mask(table["value"] == 0))


def _placed(table: pd.DataFrame, path: str, chromsizes: Mapping[str, int | None]) -> pd.DataFrame:
    """The chromosome is in the file's name, or the only one. The bin size is there too, or gives so many bins."""
    name, remedy = Path(path).name, "name the file for both, as in chr1_100kb.txt."
    if len(chroms := chroms_in_name(name) or list(chromsizes)) != 1:
        raise InputError(f"{path} states neither its chromosome nor its bin size; {remedy}")
    length = chromsizes.get(find_chrom(chroms[0], chromsizes) or "")
    stated = re.findall(r"(?i)(?<![a-z\d])(\d+[km]b?|[1-9]\d*000)(?![a-z\d])", name)
    sizes = [size for size in map(parse_size, stated) if size]
    if length:
        sizes = [size for size in sizes or _BIN_SIZES if 0 <= len(table) - length // size <= 1]
    if len(sizes) != 1:
        bases = f" for the {length:,} bp of {chroms[0]}" if length else ""
        check = "check the assembly and the file's name." if stated and length else remedy
        raise InputError(f"{path} has {len(table):,} values, which do not tell a bin size{bases}; {check}")
    starts = np.arange(len(table)) * sizes[0]
    return pd.DataFrame({"chrom": chroms[0], "start": starts, "end": starts + sizes[0], "value": table["value"]})
