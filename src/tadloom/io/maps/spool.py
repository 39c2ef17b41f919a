"""Text and arrays are parsed once, into a temporary binary file from which any worker reads any region."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from tadloom.errors import InputError, TadloomError
from tadloom.io.maps.contact_map import NEAR, Pixels, PixelSource

_UPPER, _DIAGONAL, _LOWER = 1, 0, -1
_CHECKED_CELLS = 2_000_000
_ASYMMETRY = 0.02
"""The share by which two triangles may differ, as rounding and unfinished balancing make them."""


class _Piece(NamedTuple):
    """Cells of one triangle, all near the diagonal or all far from it, stored as those of the upper one."""

    offset: int
    cells: int
    first_row: int
    last_row: int
    side: int
    near: bool
    total: float


@dataclass(frozen=True, eq=False)
class Spool(PixelSource):
    path: str
    resolution: int
    pieces: dict[str, list[_Piece]]
    digest: str
    contacts: float

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        if not Path(self.path).exists():
            raise TadloomError(
                f"a worker cannot see {self.path}, which holds a parsed map; "
                "set TMPDIR to a folder that all workers share, or give .cool or .hic files."
            )
        with Path(self.path).open("rb") as file:
            for piece in self.pieces.get(chrom, ()):
                if piece.first_row < last and piece.last_row >= first and (piece.near or not width or width > NEAR):
                    yield _read(file, piece)

    def fingerprint(self) -> Any:
        return [self.digest, self.resolution]

    def total(self) -> float:
        return self.contacts


class SpoolWriter:
    """Takes cells in any order and from either triangle. The file lasts as long as the `Spool` made from it."""

    def __init__(self, owner: object) -> None:
        self.owner = owner
        self.between_chromosomes = 0.0
        self._pieces: dict[str, list[_Piece]] = {}
        self._digest = hashlib.sha256()
        with self._room():
            descriptor, self._path = tempfile.mkstemp(prefix="tadloom-", suffix=".cells")
        self._file = os.fdopen(descriptor, "w+b", buffering=0)
        self._discard = weakref.finalize(self, _discard, self._file, self._path)

    def add(self, chrom: str, row: np.ndarray, col: np.ndarray, value: np.ndarray) -> None:
        distance = col - row
        kind = np.where(value == 0, np.int8(-9), 2 * np.sign(distance).astype(np.int8) + (np.abs(distance) < NEAR))
        for side, near in ((_DIAGONAL, True), (_UPPER, True), (_UPPER, False), (_LOWER, True), (_LOWER, False)):
            if len(chosen := np.flatnonzero(kind == 2 * side + near)):
                low, high = (col, row) if side == _LOWER else (row, col)
                self._write(chrom, Pixels(low[chosen], high[chosen], value[chosen]), side, near)

    def finish(self, resolution: int, *, repeats_add_up: bool = False) -> Spool:
        """Unless repeats add up, as reads do, a cell given twice is refused, and of two equal triangles one is kept."""
        if not repeats_add_up:
            self._pieces = {chrom: self._once_each(chrom, resolution) for chrom in list(self._pieces)}
        self._file.close()
        contacts = self.between_chromosomes + sum(piece.total for each in self._pieces.values() for piece in each)
        spool = Spool(self._path, resolution, self._pieces, self._digest.hexdigest(), contacts)
        self._discard.detach()
        weakref.finalize(spool, _discard, self._file, self._path)
        return spool

    def _write(self, chrom: str, cells: Pixels, side: int, near: bool) -> _Piece:
        first, total = int(cells.row.min()), float(cells.value.sum(where=np.isfinite(cells.value), dtype=np.float64))
        piece = _Piece(self._file.seek(0, 2), len(cells.row), first, int(cells.row.max()), side, near, total)
        self._digest.update(repr((chrom, piece)).encode())
        for array in map(_compact, (cells.row - first, cells.col - first, cells.value)):
            with self._room():
                np.save(self._file, array)
            self._digest.update(array.data)
        self._pieces.setdefault(chrom, []).append(piece)
        return piece

    def _once_each(self, chrom: str, resolution: int) -> list[_Piece]:
        """The pieces that hold each cell once. Large maps are judged on every so many rows near the diagonal."""
        diagonal, upper, lower = (
            [p for p in self._pieces[chrom] if p.side == side] for side in (_DIAGONAL, _UPPER, _LOWER)
        )
        if not any(piece.total for piece in lower):  # A triangle of NA is no triangle.
            lower = []
        elif not any(piece.total for piece in upper):
            upper = []
        stride = 1 + sum(piece.cells for piece in upper + lower if piece.near) // _CHECKED_CELLS
        above, below = (self._cells([p for p in pieces if p.near], stride) for pieces in (upper, lower))
        for cells in (above, below):
            self._refuse_repeats(cells, chrom, resolution)
        if self._mirror_each_other(above, below, chrom):
            lower, on = [], self._cells(diagonal, 1)
            if len(once := np.unique(on.row, return_index=True)[1]) < len(
                on.row
            ):  # The file is a triangle plus its mirror.
                diagonal = [self._write(chrom, Pixels(*(array[once] for array in on)), _DIAGONAL, True)]
        self._refuse_repeats(self._cells(diagonal, 1), chrom, resolution)
        return diagonal + upper + lower

    def _cells(self, pieces: Iterable[_Piece], stride: int) -> Pixels:
        parts = [Pixels(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
        for piece in pieces:
            cells = _read(self._file, piece)
            keep = (cells.row % stride == 0) & np.isfinite(cells.value)
            parts.append(Pixels(*(array[keep] for array in cells)))
        return Pixels(*map(np.concatenate, zip(*parts, strict=True)))

    def _refuse_repeats(self, cells: Pixels, chrom: str, resolution: int) -> None:
        keys = np.sort(_keys(cells))
        if len(repeated := keys[1:][keys[1:] == keys[:-1]]):
            row, distance = divmod(int(repeated[0]), NEAR)
            raise InputError(
                f"{self.owner} gives the cell of {chrom}:{row * resolution:,} and {(row + distance) * resolution:,} "
                "more than once. If it joins several chromosomes or samples, split it; otherwise sum the repeats."
            )

    def _mirror_each_other(self, above: Pixels, below: Pixels, chrom: str) -> bool:
        """False if they share no cell, so that each pair of bins is given once, in either order."""
        _, here, there = np.intersect1d(_keys(above), _keys(below), assume_unique=True, return_indices=True)
        agreed = 2 * np.minimum(above.value[here], below.value[there]).sum(dtype=np.float64)
        if len(here) and agreed < (1 - _ASYMMETRY) * sum(cells.value.sum(dtype=np.float64) for cells in (above, below)):
            raise InputError(
                f"{self.owner} is not symmetric: its two triangles differ on {chrom}. "
                "Give a symmetric matrix of one chromosome against itself, or only one triangle."
            )
        return len(here) > 0

    @contextmanager
    def _room(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TadloomError(
                f"could not keep the parsed cells of {self.owner} in a temporary file ({error.strerror or error}); "
                "set TMPDIR to a writable folder with room."
            ) from None


def _keys(cells: Pixels) -> np.ndarray:
    return cells.row * NEAR + (cells.col - cells.row)


def _compact(array: np.ndarray) -> np.ndarray:
    """The values in the smallest type that holds them."""
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
        if not (array.min() >= 0 and array.max() < 2**16 and (array == np.floor(array)).all()):
            return array
    return array.astype(np.min_scalar_type(int(array.max())))


def _read(file: BinaryIO, piece: _Piece) -> Pixels:
    file.seek(piece.offset)
    row, col, value = (np.load(file) for _ in Pixels._fields)
    return Pixels(row + np.int64(piece.first_row), col + np.int64(piece.first_row), value.astype(np.float32))


def _discard(file: BinaryIO, path: str) -> None:
    file.close()
    Path(path).unlink(missing_ok=True)
