"""Maps in memory: arrays, sparse matrices and DataFrames. They are spooled like text, so workers still get a path."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.limits import check_band, unusable_counts, why_unusable
from tadloom.io.maps.blocks import Block
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.dense import CELLS_AT_ONCE, choose_labels, count_labels, label_of, store_dense
from tadloom.io.maps.labels import place_bins
from tadloom.io.maps.layouts import Layout, layout_of, named_layout
from tadloom.io.maps.options import ReadOptions
from tadloom.io.maps.records import read_records
from tadloom.io.maps.spool import SpoolWriter
from tadloom.io.text import HEAD_LINES

DEFAULT_CHROM = "chr1"
"""The name of an object's chromosome if neither it nor the caller gives one."""


def open_object(source: Any, options: ReadOptions) -> ContactMap:
    options = options | ReadOptions(chrom=options.get("chrom") or DEFAULT_CHROM)
    if isinstance(source, pd.DataFrame):
        return _frame(source, options)
    if hasattr(source, "tocoo"):
        return _sparse(source, options)
    if not isinstance(source, np.ndarray):
        raise InputError(
            f"a {type(source).__name__} is not a map; give a path, a cooler or hictkpy object, an array, "
            "a sparse matrix or a DataFrame."
        )
    return _square(source, [""] * _side(source.shape, "the array"), "array", options)


def _side(shape: tuple[int, ...], owner: str) -> int:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"{owner} has the shape {shape}; give a square matrix, or triplets as a DataFrame.")
    return shape[0]


def _square(matrix: np.ndarray, labels: Sequence[str], name: str, options: ReadOptions) -> ContactMap:
    def locate(row: int) -> str:
        return f"the {name}, row {row}"

    def blocks() -> Iterator[np.ndarray]:
        height = max(1, CELLS_AT_ONCE // len(matrix))
        for first in range(0, len(matrix), height):
            try:
                block = matrix[first : first + height].astype(np.float64)
            except (TypeError, ValueError):
                raise InputError(f"the {name} holds values that are not numbers; give counts.") from None
            yield np.asarray(np.ma.filled(block, np.nan))

    return store_dense(blocks(), place_bins(labels, options, f"the {name}", locate), name, f"the {name}", locate)


def _sparse(matrix: Any, options: ReadOptions) -> ContactMap:
    owner, cells = "the sparse matrix", matrix.tocoo(copy=True)
    last = _side(cells.shape, owner) - 1
    cells.sum_duplicates()
    placement = place_bins(["0"], options, owner, str)
    resolution, chrom = placement.bins.resolution, placement.used["chrom"]
    check_band(Region(chrom, 0, (last + 1) * resolution), resolution, 1)
    if (bad := unusable_counts(cells.data)).any():
        raise InputError(f"{owner}, row {cells.row[bad.argmax()]}: {why_unusable(cells.data[bad.argmax()])}")
    spool = SpoolWriter(owner)
    for first in range(0, cells.nnz, CELLS_AT_ONCE):
        row, col, value = (each[first : first + CELLS_AT_ONCE] for each in (cells.row, cells.col, cells.data))
        spool.add(chrom, row.astype(np.int64), col.astype(np.int64), value.astype(np.float64))
    sizes = {chrom: (last + 1) * resolution}
    return ContactMap(
        "", None, "sparse matrix", resolution, sizes, None, spool.finish(resolution), True, {"chrom": chrom}
    )


def _frame(frame: pd.DataFrame, options: ReadOptions) -> ContactMap:
    """A square with labels in its index, n x (n+3), or a list of contacts laid out as in text."""
    if frame.empty:
        raise InputError("the DataFrame is empty: it holds no contacts.")
    head = _texts(frame.iloc[:HEAD_LINES, :40])
    n_labels = len(frame.columns) - len(frame)
    if 0 <= n_labels <= 4 and len(frame) > 3 and (n_labels == 0 or n_labels == count_labels(head, corner=False)):
        named = frame.iloc[:, :n_labels] if n_labels else frame.index.to_frame()
        labels = choose_labels(list(map(label_of, _texts(named))), list(map(str, frame.columns)), "the DataFrame")
        return _square(frame.iloc[:, n_labels:].to_numpy(na_value=np.nan), labels, "DataFrame", options)
    if (layout := named_layout([list(map(str, frame.columns)), *head]) or layout_of(head, more_follow=True)) is None:
        raise InputError(
            f"the DataFrame has {len(frame):,} rows and {len(frame.columns):,} columns; give a square matrix, "
            "n x (n+3), triplets, five-column contacts or bedGraph2."
        )
    return read_records(layout, _frame_blocks(frame, layout), options, "the DataFrame")


def _texts(frame: pd.DataFrame) -> list[list[str]]:
    return [[str(value) for value in row] for row in frame.itertuples(index=False)]


def _frame_blocks(frame: pd.DataFrame, layout: Layout) -> Iterator[Block]:
    for first in range(0, len(frame), CELLS_AT_ONCE):
        rows = frame.iloc[first : first + CELLS_AT_ONCE]
        block = Block(pd.DataFrame(index=range(len(rows))), lambda row, at=rows.index: f"the DataFrame, row {at[row]}")  # type: ignore[misc]
        for role, at in layout.columns.items():
            column = rows.iloc[:, at]
            if "chrom" in role:
                block.refuse(column.isna().to_numpy(), lambda row: "the chromosome is missing.")
                block.table[role] = pd.Categorical(column.astype(str))
            else:
                numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
                block.refuse(np.isnan(numbers) & column.notna().to_numpy(), lambda row: "a value is not a number.")
                block.table[role] = numbers
        yield block
