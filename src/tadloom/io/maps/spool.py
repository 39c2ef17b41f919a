"""Text and arrays are parsed once, into a temporary binary file from which any worker reads any region."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.errors import InputError, TadloomError
from tadloom.io.maps.contact_map import NEAR, Pixels, PixelSource, checksum_of

CELLS_AT_ONCE = 2**20
_CHECKED_CELLS = 2_000_000
_ASYMMETRY = 0.02
"""The share by which two triangles may differ, as rounding and unfinished balancing make them."""
_SEGMENT = np.dtype(
    [
        ("chrom", "i4"), ("side", "i1"), ("near", "?"), ("offset", "i8"), ("cells", "i4"), ("types", "S3"),
        ("first_row", "i4"), ("last_row", "i4"), ("total", "f8"), ("checksum", "u8"),
    ]
)  # fmt: skip
"""A run of cells in the file: of one chromosome and side of the diagonal, and all near it or all far from it. A cell is
its row less `first_row`, its distance from the diagonal and its value, each in the smallest type that holds it."""


@dataclass(frozen=True, eq=False)
class Spool(PixelSource):
    path: str
    resolution: int
    segments: dict[str, np.ndarray]
    checksum: str
    total: float

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        if not Path(self.path).exists():
            raise TadloomError(
                f"a worker cannot see {self.path}, which holds a parsed map; "
                "set TMPDIR to a folder that all workers share, or give .cool or .hic files."
            )
        segments = self.segments[chrom]
        wanted = (segments["first_row"] < last) & (segments["last_row"] >= first)
        return _read(self.path, segments[wanted & (segments["near"] | (not width or width > NEAR))])

    def on(self, chrom: str) -> "Spool":
        return replace(self, segments={chrom: self.segments[chrom]})


class SpoolWriter:
    """Takes cells in any order and from either triangle. The file lasts as long as the `Spool` made from it.

    Unless repeats add up, as reads do, a cell given twice is refused, and of two equal triangles one is kept.
    """

    def __init__(self, owner: object, *, repeats_add_up: bool = False) -> None:
        self.owner, self.repeats_add_up, self._mirrored = owner, repeats_add_up, False
        self._waiting: list[list[np.ndarray]] = []
        self._segments, self._between = [np.zeros(0, _SEGMENT)], np.zeros(2)
        with self._room():
            descriptor, self._path = tempfile.mkstemp(prefix="tadloom-", suffix=".cells")
        os.close(descriptor)
        self._discard = weakref.finalize(self, Path(self._path).unlink, missing_ok=True)

    def add(self, chrom1: np.ndarray, chrom2: np.ndarray, cells: Pixels) -> None:
        """Chromosomes are numbered. Contacts between two of them are only summed."""
        if not (kept := (chrom1 == chrom2) & (cells.value != 0)).all():
            finite = np.isfinite(cells.value)
            self._between += [cells.value.sum(where=finite & side) for side in (chrom1 < chrom2, chrom1 > chrom2)]
        self._waiting.append([each if kept.all() else each[kept] for each in (chrom1, *cells)])
        if sum(len(each[0]) for each in self._waiting) >= CELLS_AT_ONCE:
            self._flush()

    def finish(self, names: Sequence[str], resolution: int) -> Spool:
        self._flush()
        every = np.concatenate(self._segments)
        every = every[np.argsort(every["chrom"], kind="stable")]
        segments = dict(
            zip(names, np.split(every, np.searchsorted(every["chrom"], range(1, len(names)))), strict=False)
        )
        if not self.repeats_add_up:
            segments = {chrom: self._once_each(own, chrom, resolution) for chrom, own in segments.items()}
        between = self._between.max() if self._mirrored else self._between.sum()
        total = float(between + sum(own["total"].sum() for own in segments.values()))
        checksum = checksum_of(f"{chrom} {segments[chrom]['checksum'].sum()} ".encode() for chrom in sorted(segments))
        spool = Spool(self._path, resolution, segments, checksum, total)
        self._discard.detach()
        weakref.finalize(spool, Path(self._path).unlink, missing_ok=True)
        return spool

    def _flush(self) -> None:
        if any(len(each[0]) for each in self._waiting):
            chrom, row, col, value = map(np.concatenate, zip(*self._waiting, strict=True))
            self._waiting = []
            if self.repeats_add_up:
                sums = pd.Series(value).groupby([chrom, np.minimum(row, col), np.maximum(row, col)], sort=False).sum()
                chrom, row, col, value = (
                    *(sums.index.get_level_values(at).to_numpy() for at in range(3)),
                    sums.to_numpy(),
                )
            self._segments.append(self._write(chrom, row, col, value))

    def _write(self, chrom: np.ndarray, row: np.ndarray, col: np.ndarray, value: np.ndarray) -> np.ndarray:
        """Write the cells of all chromosomes at once, so that the cost does not grow with their number."""
        distance = col.astype(np.int32) - row.astype(np.int32)
        kind = _compact(6 * chrom.astype(np.int32) + 2 * (np.sign(distance) + 1) + (np.abs(distance) < NEAR))
        order = np.argsort(kind, kind="stable")
        kind, distance, value = kind[order], np.abs(distance[order]), value[order]
        row = np.minimum(row, col).astype(np.int32)[order]
        starts = np.flatnonzero(np.append(True, kind[1:] != kind[:-1]))
        segments, kind = np.zeros(len(starts), _SEGMENT), kind[starts].astype(np.int32)
        segments["chrom"], segments["side"], segments["near"] = kind // 6, kind % 6 // 2 - 1, kind % 2
        segments["cells"] = np.diff(starts, append=len(row))
        segments["first_row"], segments["last_row"] = np.minimum.reduceat(row, starts), np.maximum.reduceat(row, starts)
        finite = np.where(np.isfinite(value), value, 0).astype(np.float64)
        segments["total"] = np.add.reduceat(finite, starts)
        # The checksum is a sum, so that it depends neither on the order of the cells nor on the size of the pieces.
        weights = (row * np.int64(1_000_003) + distance + 1).view(np.uint64)
        segments["checksum"] = np.add.reduceat(weights * np.minimum(finite * 2**30, 2**62).astype(np.uint64), starts)
        arrays = list(map(_compact, (row - np.repeat(segments["first_row"], segments["cells"]), distance, value)))
        records, segments["types"] = np.rec.fromarrays(arrays), "".join(each.dtype.char for each in arrays)
        with self._room(), Path(self._path).open("ab") as file:
            segments["offset"] = file.tell() + starts * records.itemsize
            file.write(records.data)
        return segments

    def _once_each(self, segments: np.ndarray, chrom: str, resolution: int) -> np.ndarray:
        """The segments that hold each cell once. Large maps are judged on every so many rows near the diagonal."""
        diagonal, upper, lower = (segments[segments["side"] == side] for side in (0, 1, -1))
        if not lower["total"].any():  # A triangle of NA is no triangle.
            lower = lower[:0]
        elif not upper["total"].any():
            upper = upper[:0]
        stride = 1 + int(sum(side["cells"][side["near"]].sum() for side in (upper, lower))) // _CHECKED_CELLS
        on, above, below = self._sample(diagonal, 1), self._sample(upper, stride), self._sample(lower, stride)
        _, here, there = np.intersect1d(above[0], below[0], assume_unique=False, return_indices=True)
        if len(here) and len(once := np.unique(on[0], return_index=True)[1]) < len(on[0]):  # A list and its mirror.
            on = on[0][once], on[1][once]
            diagonal = self._write(np.full(len(once), segments["chrom"][0]), on[0] // NEAR, on[0] // NEAR, on[1])
        for keys in (np.sort(each[0]) for each in (on, above, below)):
            if len(repeated := keys[1:][keys[1:] == keys[:-1]]):
                row, distance = divmod(int(repeated[0]), NEAR)
                raise InputError(
                    f"{self.owner} gives the cell of {chrom}:{row * resolution:,} and {(row + distance) * resolution:,}"
                    " more than once. If it joins several chromosomes or samples, split it; otherwise sum the repeats."
                )
        if len(here):  # Otherwise each pair of bins is given once, in either order.
            agreed = 2 * np.minimum(above[1][here], below[1][there]).sum(dtype=float)
            if agreed < (1 - _ASYMMETRY) * (above[1].sum(dtype=float) + below[1].sum(dtype=float)):
                raise InputError(
                    f"{self.owner} is not symmetric: its two triangles differ on {chrom}. "
                    "Give a symmetric matrix of one chromosome against itself, or only one triangle."
                )
            self._mirrored, lower = True, lower[:0]
        return np.concatenate([diagonal, upper, lower], dtype=_SEGMENT)

    def _sample(self, segments: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
        """A key for each measured cell near the diagonal in every so many rows, and its value."""
        keys, values = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
        for row, col, value in _read(self._path, segments[segments["near"]]):
            kept = (row % stride == 0) & np.isfinite(value)
            keys.append((row * NEAR + col - row)[kept])
            values.append(value[kept])
        return np.concatenate(keys), np.concatenate(values)

    @contextmanager
    def _room(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TadloomError(
                f"could not keep the parsed cells of {self.owner} in a temporary file ({error.strerror or error}); "
                "set TMPDIR to a writable folder with room."
            ) from None


def _compact(array: np.ndarray) -> np.ndarray:
    """The values in the smallest type that holds them."""
    if array.dtype.kind == "f":
        array = array.astype(np.float32)
        if not (array.min() >= 0 and array.max() < 2**16 and (array == np.floor(array)).all()):
            return array
    return array.astype(np.min_scalar_type(int(array.max())))


def _read(path: str, segments: np.ndarray) -> Iterator[Pixels]:
    """The cells of segments. Short ones come joined."""
    parts, held = [], 0
    with Path(path).open("rb", buffering=0) as file:
        for number, (offset, cells, types, first) in enumerate(
            segments[["offset", "cells", "types", "first_row"]].tolist()
        ):
            kind = np.dtype(list(zip("rdv", types.decode(), strict=True)))
            records = np.frombuffer(os.pread(file.fileno(), cells * kind.itemsize, offset), kind)
            parts.append((row := records["r"] + np.int64(first), row + records["d"], records["v"].astype(np.float32)))
            if (held := held + cells) >= CELLS_AT_ONCE // 16 or number == len(segments) - 1:
                yield Pixels(*map(np.concatenate, zip(*parts, strict=True)))
                parts, held = [], 0
