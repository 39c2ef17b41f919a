"""Juicer's .hic files, through hictkpy. Only the observed counts are used, never a stored normalisation."""

import mmap
import re
import struct
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.io.maps.contact_map import ContactMap, FileSource, FileStamp, Pixels, checksum_of, stored_resolution
from tadloom.io.maps.given import MapInput
from tadloom.io.text import corrupt, corrupt_on

_FIRST_ROWS = 256
_CELLS_AT_ONCE = 2**23
_ERRORS = RuntimeError, ValueError, IndexError, OverflowError, MemoryError
"""What hictkpy raises on a damaged file."""
_MATRIX = re.compile(rb"(\d+)_(\d+)\0(.{8}).{4}", re.DOTALL)
_LEVEL = re.compile(rb"(?:BP|FRAG)\0.{20}(.{16})", re.DOTALL)
_BLOCK = np.dtype([("number", "<i4"), ("position", "<i8"), ("size", "<i4")])


class _Hic(FileSource):
    """The span of a chromosome is the id of its first bin, and its length."""

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        zero_id, length = self.spans[chrom]

        def span(low: int, high: int) -> str:
            return f"{chrom}\t{low * self.resolution}\t{min(high * self.resolution, length)}"

        reach, rows, file = min(width or last, last - first), _FIRST_ROWS, None
        while first < last:
            to = min(first + rows, last)
            strip = span(first, to), span(first, min(to + reach, last))
            with self.stamp.unchanged(), corrupt_on(self.stamp.path, *_ERRORS):
                file = file or (_kept if self.is_draft else _open)(self.stamp, self.resolution, threading.get_ident())
                cells = file.fetch(*strip, query_type="BED", count_type="float32", diagonal_band_width=width).to_arrow()
            row, col, value = (cells[name].to_numpy() for name in ("bin1_id", "bin2_id", "count"))
            yield Pixels(row - zero_id, col - zero_id, value)
            first, rows = to, max(_FIRST_ROWS, min(8 * rows, _CELLS_AT_ONCE // reach))


def _open(stamp: FileStamp, resolution: int, thread: int = 0) -> Any:
    """A handle must not cross threads, so the cache tells them apart."""
    import hictkpy

    return hictkpy.File(stamp.path, resolution)


_kept = lru_cache(maxsize=8)(_open)


def hic_resolutions(given: MapInput) -> list[int]:
    import hictkpy

    with corrupt_on(given.file, *_ERRORS):
        sizes = sorted(map(int, hictkpy.MultiResFile(given.file).resolutions()))
        if min(sizes) <= 0:
            raise corrupt(given.file, "its header lists a resolution of 0")
    return sizes


def read_hic(given: MapInput) -> ContactMap:
    with corrupt_on(given.file, *_ERRORS, struct.error):
        checksum, stamp = checksum_of(_block_sizes(given.file)), FileStamp.of(given.file)
        file = _open(stamp, resolution := stored_resolution(hic_resolutions(given), given.resolution, given))
        sizes, assembly, bins = file.chromosomes(), file.attributes().get("assembly"), file.bins()
        spans = {chrom: (bins.get_id(chrom, 0), length) for chrom, length in sizes.items()}
    return ContactMap(_Hic(stamp, resolution, spans, checksum, None, len(sizes)), resolution, sizes, assembly)


def _block_sizes(path: Path) -> Iterator[bytes]:
    """The sizes of each chromosome's blocks of cells at each resolution, which make the checksum, from the index.

    hictkpy does not give them, and takes a chromosome or a block that a damaged index has lost for an empty one.
    """
    damaged = corrupt(path, "its index is damaged")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        version, footer = struct.unpack_from("<iq", data, 4)
        (n_matrices,) = struct.unpack_from("<i", data, place := max(footer, 0) + (8 if version >= 9 else 4))
        place += 4
        for _ in range(max(n_matrices, 1)):
            if (matrix := _MATRIX.match(data, place)) is None:
                raise damaged
            place, at = matrix.end(), int.from_bytes(matrix[3], "little")
            if not matrix[1] == matrix[2] != b"0":
                continue
            *chroms, n_levels = struct.unpack_from("<iii", data, at)
            at += 12
            for _ in range(max(n_levels, 1)):
                if chroms != 2 * [int(matrix[1])] or not n_levels or (level := _LEVEL.match(data, at)) is None:
                    raise damaged
                *grid, n_blocks = struct.unpack("<iiiI", level[1])
                if min(grid) <= 0 or (at := level.end() + n_blocks * _BLOCK.itemsize) > len(data):
                    raise damaged
                starts, sizes = (np.frombuffer(data[level.end() : at], _BLOCK)[name] for name in ("position", "size"))
                if ((starts <= 0) | (sizes <= 0) | (starts > len(data) - sizes.astype(np.int64))).any():
                    raise damaged
                yield sizes.tobytes()
