"""Signal in bedGraph files."""

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.fields import TableSource
from tadloom.io.tables import describe, numbers_in


def read_bedgraph(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start`, `end` and `value`. A missing or infinite value is 0, as is a base without a row."""
    table = read_intervals(source)
    if table.empty:
        return table.assign(value=0.0)
    if len(table.columns) != 4:
        raise InputError(
            f"{describe(source)} has {len(table.columns)} columns, but a signal is a bigWig or a bedGraph, which has "
            "four: chromosome, start, end and value. Give intervals with --peaks."
        )
    values, unreadable = numbers_in(table.iloc[:, 3])
    if unreadable.any():
        raise InputError(
            f"{describe(source)} has {table.iloc[unreadable.argmax(), 3]!r} where a bedGraph has a number. "
            "Give named intervals with --peaks."
        )
    return table[["chrom", "start", "end"]].assign(value=np.nan_to_num(values, posinf=0, neginf=0))


def sums_up_to(rows: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
    """Running sums of one chromosome's signal at positions."""
    if rows.empty:
        return np.zeros(len(positions))
    corners, place = np.unique(np.append(rows["start"], rows["end"]), return_inverse=True)
    levels = np.cumsum(np.bincount(place, np.append(rows["value"], -rows["value"])))
    return np.interp(positions, corners, np.append(0, np.cumsum(levels[:-1] * np.diff(corners))))
