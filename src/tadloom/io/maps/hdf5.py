"""HDF5 files, which hold coolers and HiCExplorer's matrices, opened so that damage gives a message."""

import atexit
import json
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import h5py
import numpy as np

from tadloom.errors import InputError
from tadloom.io.limits import MAX_ALL_BINS
from tadloom.io.maps import hdf5_texts
from tadloom.io.maps.contact_map import FileStamp, Pixels
from tadloom.io.text import corrupt, corrupt_on, listing

_FIRST_PIECE, _LARGEST_PIECE = 2**14, 2**20
"""Cells read at once. Pieces start small, for a caller that only wants to know whether there are any."""
_idle_readers: dict[int, list[Popen]] = defaultdict(list)
"""The processes of `refuse_endless`, by the id of the process that started them."""


@contextmanager
def open_hdf5(path: str | Path, inside: str = "") -> Iterator[h5py.Group]:
    """The group at an address in the file. Within the block, the kinds of error that h5py raises are the file's."""
    with corrupt_on(path, OSError, KeyError, ValueError, TypeError, RuntimeError):
        try:
            file = h5py.File(path, "r")
        except BlockingIOError:
            raise InputError(f"{path} is being written by another program; wait until that has finished.") from None
        with file:
            if not isinstance(group := file.get(inside) if inside else file, h5py.Group):
                parts = [f"{kind}/{name}" for kind in ("resolutions", "cells") for name in file.get(kind, ())]
                has = f"It has {listing(parts or file)}." if "pixels" not in file else "Leave that out."
                raise InputError(f"{path} has no {inside}. {has}")
            yield group


@cache
def refuse_endless(stamp: FileStamp) -> None:
    """Damage to the heap that holds a file's texts makes HDF5 loop for ever, where no thread or handler can stop it.

    So another process reads the texts first. It is not a fork, which can inherit a lock that another thread holds.
    """
    try:
        reader = _idle_readers[os.getpid()].pop()
    except IndexError:
        command = [sys.executable, "-P", hdf5_texts.__file__]
        reader = Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)
        atexit.register(reader.kill)
    assert reader.stdin and reader.stdout
    with suppress(BrokenPipeError):
        reader.stdin.write(json.dumps(stamp.path).encode() + b"\n")
    if reader.stdout.read(1):
        _idle_readers[os.getpid()].append(reader)
    elif -reader.wait() in (signal.SIGVTALRM, signal.SIGSEGV, signal.SIGABRT):
        raise corrupt(stamp.path, "HDF5 cannot finish reading its attributes")


def column(group: h5py.Group, name: str, kinds: str = "iuf", most: float = MAX_ALL_BINS + 1) -> h5py.Dataset:
    """A list of at most `most` values, of one of NumPy's `kinds` of type."""
    found, path = group[name], group.file.filename
    if not isinstance(found, h5py.Dataset) or found.ndim != 1 or found.dtype.kind not in kinds:
        raise corrupt(path, f"{name} is not a list of the right type")
    if len(found) > most:
        raise InputError(f"{path} has {len(found):,} rows in {name}, beyond the limit of {MAX_ALL_BINS:,}.")
    return found


def integers(group: h5py.Group, name: str) -> np.ndarray:
    return column(group, name)[:].astype(np.int64)


def row_index(group: h5py.Group, name: str, n_bins: int, n_cells: int) -> np.ndarray:
    """Where the cells of each row of a sparse matrix start, and where the last end."""
    steps = np.diff(offsets := integers(group, name))
    if len(steps) != n_bins or offsets[0] or offsets[-1] != n_cells or ((steps < 0) | (steps > MAX_ALL_BINS)).any():
        raise corrupt(group.file.filename, "its index does not fit its pixels, which may not be sorted")
    return offsets


def row_runs(offsets: np.ndarray, largest: int = _LARGEST_PIECE) -> Iterator[tuple[int, int]]:
    """The first and the end of one run of whole rows after another."""
    at, size = 0, _FIRST_PIECE
    while at < len(offsets) - 1:
        to = max(at + 1, int(np.searchsorted(offsets, offsets[at] + size, side="right")) - 1)
        yield at, to
        at, size = to, min(4 * size, largest)


def row_pieces(
    offsets: np.ndarray, first_row: int = 0, largest: int = _LARGEST_PIECE
) -> Iterator[tuple[np.ndarray, slice]]:
    """For each such run, the row of each cell and the place of the cells."""
    for at, to in row_runs(offsets, largest):
        yield np.repeat(np.arange(at, to) + first_row, np.diff(offsets[at : to + 1])), slice(offsets[at], offsets[to])


def sparse_cells(offsets: np.ndarray, columns: h5py.Dataset, values: h5py.Dataset) -> Iterator[Pixels]:
    """All cells of a square matrix that is stored by rows."""
    for row, span in row_pieces(offsets):
        if (((col := columns[span]) < 0) | (col >= len(offsets) - 1)).any():
            raise corrupt(columns.file.filename, "a cell lies outside the matrix")
        yield Pixels(row, col, values[span].astype(np.float64))


def text_of(value: Any) -> str:
    return "" if value is None else value.decode(errors="replace") if isinstance(value, bytes) else str(value)
