"""Matrices in memory: arrays, sparse matrices and DataFrames. They are spooled like text, so workers get a path.

A DataFrame that is a list of contacts is read by the format of that list.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.limits import MAX_ALL_BINS, MAX_BINS
from tadloom.io.maps.contact_map import ContactMap, Pixels
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.labels import by_position, choose_labels, count_labels, label_of, place_bins
from tadloom.io.maps.spool import CELLS_AT_ONCE


def read_array(matrix: Any, given: MapInput, labels: Sequence[str] | None = None) -> ContactMap:
    n, where = _side(matrix, given), lambda row: f"{given}, row {row}"
    bins = place_bins(labels, given, where) if labels else by_position(None, np.arange(n), given, where)

    def cells() -> Iterator[Pixels]:
        height = max(1, CELLS_AT_ONCE // n)
        for first in range(0, n, height):
            try:
                block = matrix[first : first + height].astype(
                    np.float64, casting="same_kind" if matrix.dtype.kind in "cV" else "unsafe"
                )
            except (TypeError, ValueError):
                raise InputError(f"{given} holds values that are not numbers; give counts.") from None
            row, col = np.indices(block.shape, dtype=np.int32).reshape(2, -1)
            yield Pixels(row + first, col, np.asarray(np.ma.filled(block, np.nan)).ravel())

    return bins.store(bins.needed(cells()), given, where)


def read_sparse(matrix: Any, given: MapInput) -> ContactMap:
    n, where = _side(matrix, given), lambda row: f"{given}, row {row}"
    cells = matrix.tocoo(copy=True)
    cells.sum_duplicates()
    spans = (slice(first, first + CELLS_AT_ONCE) for first in range(0, cells.nnz, CELLS_AT_ONCE))
    pieces = (Pixels(cells.row[span], cells.col[span], cells.data[span].astype(np.float64)) for span in spans)
    return by_position(None, np.arange(n), given, where).store(pieces, given, where)


def _side(matrix: Any, given: MapInput) -> int:
    if len(shape := np.shape(matrix)) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"{given} has the shape {shape}; give a square matrix, or triplets as text or a DataFrame.")
    if shape[0] > (limit := MAX_BINS if given.options.get("bins") is None else MAX_ALL_BINS):
        raise InputError(f"{given} has {shape[0]:,} rows, beyond the limit of {limit:,} bins; give a coarser matrix.")
    return shape[0]


def _is_square_frame(given: MapInput) -> bool:
    """A square with labels in its index, or n x (n+3)."""
    if not isinstance(frame := given.data, pd.DataFrame) or len(frame) <= 3:
        return False
    n_labels = len(frame.columns) - len(frame)
    return n_labels == 0 or (0 < n_labels <= 4 and n_labels == count_labels(_texts(frame.iloc[:50, :8]), corner=False))


def _read_frame(given: MapInput) -> ContactMap:
    if not isinstance(frame := given.data, pd.DataFrame):
        raise InputError(f"{given} is not a DataFrame; check --format.")
    n_labels = max(len(frame.columns) - len(frame), 0)
    named = frame.iloc[:, :n_labels] if n_labels else frame.index.to_frame()
    labels = choose_labels(list(map(label_of, _texts(named))), list(map(str, frame.columns)), given)
    return read_array(frame.iloc[:, n_labels:].to_numpy(na_value=np.nan), given, labels)


def _texts(frame: pd.DataFrame) -> list[list[str]]:
    return [[str(value) for value in row] for row in frame.itertuples(index=False)]


ARRAY = MapFormat(
    "array", lambda given: isinstance(given.data, np.ndarray), lambda given: read_array(given.data, given)
)
SPARSE = MapFormat(
    "sparse matrix", lambda given: hasattr(type(given.data), "tocoo"), lambda given: read_sparse(given.data, given)
)
DATAFRAME = MapFormat("DataFrame", _is_square_frame, _read_frame)
