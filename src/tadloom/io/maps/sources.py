"""Sources of pixels that are made of others, and the guard of those that stay in a file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap, Pixels, PixelSource

MANY_CHROMOSOMES = 200
"""With more, as in a draft assembly, opening the file for each would cost more than reading it."""


def checksum_of(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]


class FileStamp(NamedTuple):
    """A file as it was when it was opened."""

    path: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: str | Path) -> "FileStamp":
        status = Path(path).stat()
        return cls(str(Path(path).resolve()), status.st_size, status.st_mtime_ns)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Refuse what the block reads, unless the file is still the same. A change also explains a failure to read."""
        self._check()
        try:
            yield
        except InputError:
            self._check()
            raise
        self._check()

    def _check(self) -> None:
        try:
            status = Path(self.path).stat()
        except OSError:
            raise InputError(
                f"{self.path} was removed during the run, or a worker cannot see it; put it back."
            ) from None
        if (status.st_size, status.st_mtime_ns) != self[1:]:
            raise InputError(f"{self.path} was changed or replaced during the run; run again once it is complete.")


@dataclass(frozen=True, eq=False)
class Pooled(PixelSource):
    """The sum of maps of one resolution and spelling: the cells of a sample, or the files of its chromosomes."""

    maps: tuple[ContactMap, ...]
    resolution: int
    checksum: str

    @classmethod
    def of(cls, maps: Sequence[ContactMap]) -> "Pooled":
        return cls(tuple(maps), maps[0].resolution, checksum_of(each.source.checksum.encode() for each in maps))

    @cached_property
    def _holders(self) -> dict[str, list[ContactMap]]:
        holders: dict[str, list[ContactMap]] = {}
        for each in self.maps:
            for chrom in each.chromsizes:
                holders.setdefault(chrom, []).append(each)
        return holders

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        for each in self._holders[chrom]:
            for row, col, value in each.pixels(Region(chrom, first * self.resolution, last * self.resolution), width):
                yield Pixels(row + first, col + first, value)

    def on(self, chrom: str) -> "Pooled":
        return replace(self, maps=tuple(each.on(chrom) for each in self._holders[chrom]))

    def fingerprint(self) -> Any:
        return [each.source.fingerprint() for each in self.maps]

    def total(self) -> float | None:
        totals = [total for each in self.maps if (total := each.total_contacts) is not None]
        return sum(totals) if len(totals) == len(self.maps) else None


@dataclass(frozen=True, eq=False)
class Rebinned(PixelSource):
    """Another source's bins moved onto a grid: restriction fragments, or the bins of a locus."""

    stored: PixelSource
    bins: dict[str, np.ndarray]
    """By chromosome, the bin of the grid that each stored bin falls in. They never descend."""
    resolution: int
    checksum: str

    @classmethod
    def of(cls, stored: PixelSource, bins: dict[str, np.ndarray], resolution: int) -> "Rebinned":
        return cls(stored, bins, resolution, stored.checksum)

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        bins = self.bins[chrom]
        low, high = np.searchsorted(bins, [first, last]).tolist()
        if low == high:
            return
        reach = width and int((np.searchsorted(bins, bins[low:high] + width) - np.arange(low, high)).max())
        for row, col, value in self.stored.pixels(chrom, low, high, reach):
            inside = col < high
            yield Pixels(bins[row[inside]], bins[col[inside]], value[inside])

    def on(self, chrom: str) -> "Rebinned":
        return replace(self, stored=self.stored.on(chrom), bins={chrom: self.bins[chrom]})

    def fingerprint(self) -> Any:
        return [self.stored.fingerprint(), self.resolution, checksum_of(each.tobytes() for each in self.bins.values())]

    def total(self) -> float | None:
        return self.stored.total()
