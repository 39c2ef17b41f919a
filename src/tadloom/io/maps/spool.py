"""Text and arrays are parsed once, into a temporary binary file from which any worker reads any region."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from tadloom.errors import InputError, TadloomError
from tadloom.io.maps.contact_map import NEAR, Pixels, PixelSource, checksum_of

CELLS_AT_ONCE = 2**20
_UPPER, _DIAGONAL, _LOWER = 1, 0, -1
_CHECKED_CELLS = 2_000_000
_ASYMMETRY = 0.02
"""The share by which two triangles may differ, as rounding and unfinished balancing make them."""
_SEGMENT = np.dtype(
    [
        ("chrom", "i4"), ("side", "i1"), ("near", "?"), ("offset", "i8"), ("cells", "i4"), ("types", "S3"),
        ("first_row", "i4"), ("last_row", "i4"), ("total", "f8"), ("checksum", "u8"),
    ]
)  # fmt: skip
"""A run of cells in the file: of one chromosome and triangle, and all near the diagonal or all far from it. A cell is
its row less `first_row`, its distance from the diagonal and its value, each in the smallest type that holds it."""


@dataclass(frozen=True, eq=False)
class Spool(PixelSource):
    path: str
    resolution: int
    segments: dict[str, np.ndarray]
    checksum: str
    contacts: float

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        if not Path(self.path).exists():
            raise TadloomError(
                f"a worker cannot see {self.path}, which holds a parsed map; "
                "set TMPDIR to a folder that all workers share, or give .cool or .hic files."
            )
        segments = self.segments[chrom]
        wanted = (segments["first_row"] < last) & (segments["last_row"] >= first)
        with Path(self.path).open("rb", buffering=0) as file:
            yield from _read(file, segments[wanted & (segments["near"] | (not width or width > NEAR))])

    def on(self, chrom: str) -> "Spool":
        return replace(self, segments={chrom: self.segments[chrom]})

    def total(self) -> float:
        return self.contacts


class SpoolWriter:
    """Takes cells in any order and from either triangle. The file lasts as long as the `Spool` made from it.

    Unless repeats add up, as reads do, a cell given twice is refused, and of two equal triangles one is kept.
    """

    def __init__(self, owner: object, *, repeats_add_up: bool = False) -> None:
        self.owner, self.repeats_add_up = owner, repeats_add_up
        self._waiting: list[tuple[np.ndarray, ...]] = []
        self._segments = [np.zeros(0, _SEGMENT)]
        self._between = np.zeros(2)
        self._mirrored = False
        with self._room():
            descriptor, self._path = tempfile.mkstemp(prefix="tadloom-", suffix=".cells")
        self._file = os.fdopen(descriptor, "w+b", buffering=0)
        self._discard = weakref.finalize(self, _discard, self._file, self._path)

    def add(self, chrom1: np.ndarray, chrom2: np.ndarray, cells: Pixels) -> None:
        """Chromosomes are numbered. Contacts between two of them are only summed."""
        arrays: tuple[np.ndarray, ...] = (chrom1, *cells)
        if not (kept := (chrom1 == chrom2) & (cells.value != 0)).all():
            finite = np.isfinite(cells.value)
            self._between += [cells.value.sum(where=finite & side) for side in (chrom1 < chrom2, chrom1 > chrom2)]
            arrays = tuple(each[kept] for each in arrays)
        self._waiting.append(arrays)
        if sum(len(each[0]) for each in self._waiting) >= CELLS_AT_ONCE:
            self._flush()

    def finish(self, names: Sequence[str], resolution: int) -> Spool:
        self._flush()
        every = np.concatenate(self._segments)
        every = every[np.argsort(every["chrom"], kind="stable")]
        parts = np.split(every, np.searchsorted(every["chrom"], np.arange(1, len(names))))
        segments = dict(zip(names, parts, strict=False))
        if not self.repeats_add_up:
            segments = {chrom: self._once_each(own, chrom, resolution) for chrom, own in segments.items()}
        self._file.close()
        between = self._between.max() if self._mirrored else self._between.sum()
        contacts = float(between + sum(own["total"].sum() for own in segments.values()))
        checksum = checksum_of(f"{chrom} {segments[chrom]['checksum'].sum()} ".encode() for chrom in sorted(segments))
        spool = Spool(self._path, resolution, segments, checksum, contacts)
        self._discard.detach()
        weakref.finalize(spool, _discard, self._file, self._path)
        return spool

    def _flush(self) -> None:
        if not any(len(each[0]) for each in self._waiting):
            return
        chrom, row, col, value = (np.concatenate(each) for each in zip(*self._waiting, strict=True))
        self._waiting = []
        if self.repeats_add_up:
            sums = pd.Series(value).groupby([chrom, np.minimum(row, col), np.maximum(row, col)], sort=False).sum()
            (chrom, row, col), value = (sums.index.get_level_values(at).to_numpy() for at in range(3)), sums.to_numpy()
        self._segments.append(self._write(chrom, Pixels(row, col, value)))

    def _write(self, chrom: np.ndarray, cells: Pixels) -> np.ndarray:
        """Write the cells of all chromosomes at once, so that the cost does not grow with their number."""
        distance = cells.col.astype(np.int32) - cells.row.astype(np.int32)
        kind = _compact(6 * chrom.astype(np.int32) + 2 * (np.sign(distance) + 1) + (np.abs(distance) < NEAR))
        order = np.argsort(kind, kind="stable")
        kind, distance, value = kind[order], np.abs(distance[order]), cells.value[order]
        row = np.minimum(cells.row, cells.col).astype(np.int32)[order]
        starts = np.flatnonzero(np.append(True, kind[1:] != kind[:-1]))
        segments, kind = np.zeros(len(starts), _SEGMENT), kind[starts].astype(np.int32)
        segments["chrom"], segments["side"], segments["near"] = kind // 6, kind % 6 // 2 - 1, kind % 2
        segments["cells"] = np.diff(starts, append=len(row))
        segments["first_row"], segments["last_row"] = np.minimum.reduceat(row, starts), np.maximum.reduceat(row, starts)
        finite = np.where(np.isfinite(value), value, 0).astype(np.float64)
        segments["total"] = np.add.reduceat(finite, starts)
        # A sum, so that it depends neither on the order of the cells nor on how they were divided into pieces.
        weights = (row * np.int64(1_000_003) + distance + 1).view(np.uint64)
        scaled = np.minimum(finite * 2**30, 2**62).astype(np.int64).view(np.uint64)
        segments["checksum"] = np.add.reduceat(weights * scaled, starts)
        arrays = [
            _compact(each) for each in (row - np.repeat(segments["first_row"], segments["cells"]), distance, value)
        ]
        records = np.rec.fromarrays(arrays)
        segments["types"] = "".join(each.dtype.char for each in arrays)
        segments["offset"] = self._file.seek(0, os.SEEK_END) + starts * records.itemsize
        with self._room():
            records.tofile(self._file)
        return segments

    def _once_each(self, segments: np.ndarray, chrom: str, resolution: int) -> np.ndarray:
        """The segments that hold each cell once. Large maps are judged on every so many rows near the diagonal."""
        diagonal, upper, lower = (segments[segments["side"] == side] for side in (_DIAGONAL, _UPPER, _LOWER))
        if not lower["total"].any():  # A triangle of NA is no triangle.
            lower = lower[:0]
        elif not upper["total"].any():
            upper = upper[:0]
        stride = 1 + int(sum(side["cells"][side["near"]].sum() for side in (upper, lower))) // _CHECKED_CELLS
        above, below = (self._cells(side[side["near"]], stride) for side in (upper, lower))
        on = self._cells(diagonal, 1)
        for cells in (above, below):
            self._refuse_repeats(cells, chrom, resolution)
        if len(below.row) and self._mirror_each_other(above, below, chrom):
            self._mirrored, lower = True, lower[:0]
            if len(once := np.unique(on.row, return_index=True)[1]) < len(on.row):  # A triangle plus its mirror.
                on = Pixels(*(array[once] for array in on))
                diagonal = self._write(np.full(len(once), segments["chrom"][0]), on)
        self._refuse_repeats(on, chrom, resolution)
        return np.concatenate([diagonal, upper, lower], dtype=_SEGMENT)

    def _cells(self, segments: np.ndarray, stride: int) -> Pixels:
        parts = [Pixels(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
        for cells in _read(self._file, segments):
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
        array = array.astype(np.float32)
        if not (array.min() >= 0 and array.max() < 2**16 and (array == np.floor(array)).all()):
            return array
    return array.astype(np.min_scalar_type(int(array.max())))


def _read(file: BinaryIO, segments: np.ndarray) -> Iterator[Pixels]:
    """The cells of segments. Short ones come joined."""
    parts, held = [], 0
    for left, (offset, cells, types, first_row) in enumerate(
        segments[["offset", "cells", "types", "first_row"]].tolist(), 1 - len(segments)
    ):
        kind = np.dtype(list(zip("rdv", types.decode(), strict=True)))
        file.seek(offset)
        records = np.frombuffer(file.read(cells * kind.itemsize), kind)
        row = records["r"] + np.int64(first_row)
        parts.append((row, row + records["d"], records["v"].astype(np.float32)))
        if (held := held + cells) >= CELLS_AT_ONCE // 16 or not left:
            yield Pixels(*map(np.concatenate, zip(*parts, strict=True)))
            parts, held = [], 0


def _discard(file: BinaryIO, path: str) -> None:
    file.close()
    Path(path).unlink(missing_ok=True)
