"""Juicer's .hic files, through hictkpy. Only the observed counts are used, never a stored normalisation."""

import mmap
import re
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.io.maps.contact_map import (
    MANY_CHROMOSOMES,
    ContactMap,
    FileStamp,
    Pixels,
    PixelSource,
    checksum_of,
    stored_resolution,
)
from tadloom.io.maps.given import HIC_SIGNATURE, MapFormat, MapInput
from tadloom.io.text import corrupt, corrupt_on

_FIRST_ROWS = 256
_CELLS_AT_ONCE = 2**23
_ERRORS = RuntimeError, ValueError, IndexError, OverflowError
"""What hictkpy raises on a damaged file."""
_ENTRY = re.compile(rb"(\d+)_(\d+)\0(.{12})", re.DOTALL)
_BLOCK = np.dtype([("number", "<i4"), ("position", "<i8"), ("size", "<i4")])


@dataclass(frozen=True, eq=False)
class _Hic(PixelSource):
    stamp: FileStamp
    resolution: int
    spans: dict[str, tuple[int, int]]
    """Each chromosome's length, and the id of its first bin."""
    keep_open: bool
    checksum: str

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        length, zero_id = self.spans[chrom]

        def span(low: int, high: int) -> str:
            return f"{chrom}\t{low * self.resolution}\t{min(high * self.resolution, length)}"

        reach, rows, file = min(width or last, last - first), _FIRST_ROWS, None
        while first < last:
            to = min(first + rows, last)
            strip = span(first, to), span(first, min(to + reach, last))
            with self.stamp.unchanged(), corrupt_on(self.stamp.path, *_ERRORS):
                file = file or (_kept_open if self.keep_open else _open)(
                    self.stamp, self.resolution, threading.get_ident()
                )
                cells = file.fetch(*strip, query_type="BED", count_type="float32", diagonal_band_width=width).to_arrow()
            row, col, value = (cells[name].to_numpy() for name in ("bin1_id", "bin2_id", "count"))
            yield Pixels(row - zero_id, col - zero_id, value)
            first, rows = to, max(_FIRST_ROWS, min(8 * rows, _CELLS_AT_ONCE // reach))

    def on(self, chrom: str) -> "_Hic":
        return replace(self, spans={chrom: self.spans[chrom]})

    def fingerprint(self) -> Any:
        return [*self.stamp, self.resolution]


def _open(stamp: FileStamp, resolution: int, thread: int = 0) -> Any:
    """A handle must not cross threads, so the cache tells them apart."""
    import hictkpy

    return hictkpy.File(stamp.path, resolution)


_kept_open = lru_cache(maxsize=8)(_open)


def _resolutions(given: MapInput) -> list[int]:
    """Those in the header, if that is whole. hictkpy makes room for as many entries as it says, before it reads any."""
    with given.file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_wide = int.from_bytes(data[4:8], "little") >= 9
        at = data.find(b"\0", 16) + 1 + 16 * is_wide
        # The attributes, the chromosomes and the resolutions: the texts of an entry, and its further bytes.
        for texts, further in ((2, 0), (1, 8 if is_wide else 4), (0, 4)):
            count, at = int.from_bytes(data[at : at + 4], "little"), at + 4
            for _ in range(min(count, len(data))):
                for _ in range(texts):
                    at = data.find(b"\0", at) + 1 or len(data)
                if (at := at + further) >= len(data):
                    raise corrupt(given.file, "its header is damaged")
        sizes = sorted(struct.unpack(f"<{count}i", data[at - 4 * count : at]))
    if not sizes or sizes[0] <= 0:
        raise corrupt(given.file, "its header lists no valid resolution")
    return sizes


def _check_index(path: Path) -> str:
    """The checksum of the file's index, if it is whole. hictkpy takes a matrix that it cannot find for an empty one."""
    parts: list[bytes] = []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            version, at = struct.unpack_from("<iq", data, 4)
            (entries,) = struct.unpack_from("<i", data, at := max(at, 0) + (8 if version >= 9 else 4))
            at += 4
            for _ in range(max(entries, 1)):
                if (entry := _ENTRY.match(data, at)) is None:
                    raise corrupt(path, "its index of matrices is damaged")
                at, (one, other, place) = entry.end(), entry.groups()
                if one == other != b"0":
                    parts += _check_matrix(data, int(one), struct.unpack("<qi", place)[0], path)
        except (struct.error, OverflowError):
            raise corrupt(path, "its index points beyond its end") from None
    return checksum_of(parts)


def _check_matrix(data: mmap.mmap, chrom: int, at: int, path: Path) -> Iterator[bytes]:
    """The sizes of one chromosome's blocks of cells, at each resolution."""
    damaged = corrupt(path, f"the index of its chromosome number {chrom} is damaged")
    *chroms, levels = struct.unpack_from("<iii", data, max(at, 0))
    if chroms != [chrom, chrom] or levels <= 0:
        raise damaged
    at += 12
    for _ in range(levels):
        if (unit := re.match(rb"(BP|FRAG)\0", data[at : at + 5])) is None:
            raise damaged
        size, per_block, columns, n_blocks = struct.unpack_from("<20xiiii", data, at := at + unit.end())
        if min(size, per_block, columns) <= 0 or not 0 <= n_blocks * _BLOCK.itemsize <= len(data) - at - 36:
            raise damaged
        blocks = np.frombuffer(data[at + 36 : (at := at + 36 + n_blocks * _BLOCK.itemsize)], _BLOCK)
        if (
            (blocks["position"] <= 0)
            | (blocks["size"] <= 0)
            | (blocks["position"] > len(data) - blocks["size"].astype(np.int64))
        ).any():
            raise damaged
        yield blocks["size"].tobytes()


def _read(given: MapInput) -> ContactMap:
    resolution, stamp = stored_resolution(_resolutions(given), given.resolution, given), FileStamp.of(given.file)
    checksum = _check_index(given.file)
    with corrupt_on(given.file, *_ERRORS):
        file = _open(stamp, resolution)
        sizes, assembly, bins = file.chromosomes(), file.attributes().get("assembly"), file.bins()
        spans = {chrom: (length, bins.get_id(chrom, 0)) for chrom, length in sizes.items()}
    source = _Hic(stamp, resolution, spans, len(sizes) > MANY_CHROMOSOMES, checksum)
    return ContactMap(source, resolution, sizes, assembly)


def _fits(given: MapInput) -> bool:
    return given.signature.startswith(HIC_SIGNATURE)


HIC = MapFormat("hic", _fits, _read, resolutions=_resolutions, could_be=_fits)
