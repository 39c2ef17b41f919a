"""HDF5 files, which hold coolers and HiCExplorer's matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tadloom.errors import InputError
from tadloom.io.limits import MAX_ALL_BINS
from tadloom.io.maps.contact_map import Pixels
from tadloom.io.text import corrupt, listing

_FIRST_PIECE, _LARGEST_PIECE = 2**14, 2**20
"""Cells read at once. Pieces start small, for a caller that only wants to know whether there are any."""


@contextmanager
def open_hdf5(path: str | Path) -> Iterator[h5py.File]:
    """Errors that h5py raises within the block are the file's. Any other is passed on."""
    try:
        with h5py.File(path, "r") as file:
            yield file
    except BlockingIOError:
        raise InputError(f"{path} is being written by another program; wait until that has finished.") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if last and last.tb_frame.f_globals.get("__name__", "").startswith("h5py"):
            raise corrupt(path, error) from None
        raise


def group_at(file: h5py.File, inside: str) -> h5py.Group:
    if inside and not isinstance(file.get(inside), h5py.Group):
        parts = [f"{kind}/{name}" for kind in ("resolutions", "cells") for name in file.get(kind, ())]
        has = f"It has {listing(parts or file)}." if "pixels" not in file else "Leave that out."
        raise InputError(f"{file.filename} has no {inside}. {has}")
    return file[inside or "/"]


def column(group: h5py.Group, name: str, kinds: str = "iuf", most: float = MAX_ALL_BINS + 1) -> h5py.Dataset:
    """A list of at most `most` values, of one of NumPy's `kinds` of type."""
    found = group[name]
    if not isinstance(found, h5py.Dataset) or found.ndim != 1 or found.dtype.kind not in kinds:
        raise corrupt(group.file.filename, f"{name} is not a list of the right type")
    if len(found) > most:
        raise InputError(
            f"{group.file.filename} has {len(found):,} rows in {name}, beyond the limit of {MAX_ALL_BINS:,}."
        )
    return found


def row_index(group: h5py.Group, name: str, n_bins: int, n_cells: int) -> np.ndarray:
    """Where the cells of each row of a sparse matrix start, and where the last end."""
    offsets = column(group, name)[:].astype(np.int64)
    steps = np.diff(offsets)
    fits = len(steps) == n_bins and offsets[0] == 0 and offsets[-1] == n_cells
    if not fits or ((steps < 0) | (steps > MAX_ALL_BINS)).any():
        raise corrupt(group.file.filename, "its index does not fit its pixels, which may not be sorted")
    return offsets


def row_pieces(offsets: np.ndarray, first_row: int = 0) -> Iterator[tuple[np.ndarray, slice]]:
    """For one run of whole rows after another, the row of each cell and the place of the cells."""
    at, size = 0, _FIRST_PIECE
    while at < len(offsets) - 1:
        to = max(at + 1, int(np.searchsorted(offsets, offsets[at] + size, side="right")) - 1)
        yield np.repeat(np.arange(at, to) + first_row, np.diff(offsets[at : to + 1])), slice(offsets[at], offsets[to])
        at, size = to, min(4 * size, _LARGEST_PIECE)


def sparse_cells(offsets: np.ndarray, columns: h5py.Dataset, values: h5py.Dataset) -> Iterator[Pixels]:
    """All cells of a square matrix that is stored by rows."""
    for row, span in row_pieces(offsets):
        if (((col := columns[span]) < 0) | (col >= len(offsets) - 1)).any():
            raise corrupt(columns.file.filename, "a cell lies outside the matrix")
        yield Pixels(row, col, values[span].astype(np.float64))


def text_of(value: Any) -> str:
    return "" if value is None else value.decode(errors="replace") if isinstance(value, bytes) else str(value)
