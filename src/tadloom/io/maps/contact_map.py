"""What every opened map offers, and the sources of pixels that are made of others."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom, format_size
from tadloom.io.limits import check_band, unusable_counts, why_unusable


class ReadOptions(TypedDict, total=False):
    """The options of reading. A map records in `options` those that it used; one that no map uses is refused.

    Args:
        resolution: The bin size, such as 25000 or 25kb.
        chrom: The chromosome of a matrix that names none, or its locus: chr3:33.9Mb-35.4Mb.
        bins: The table of bins for a HiC-Pro matrix.
        first_bin: The number of a chromosome's first bin, 0 or 1, in text that gives bins by their numbers.
        format: The format of the maps, such as `dense` or `pairs`. By default it is told from the contents.
        rename_chroms: Rename chromosomes so that maps pair up: I=chr1, '*_mat=*', or a file of two columns.
            In Python also a dictionary.
    """

    resolution: int | str | None
    chrom: str | None
    bins: str | Path | pd.DataFrame | None
    first_bin: int | None
    format: str | None
    rename_chroms: Mapping[str, str] | str | Path | Sequence[str] | None


def stored_resolution(stored: Sequence[int], asked: int | None, owner: object) -> int:
    """The stored resolution to read: the one asked for, or else the coarsest that it is a multiple of."""
    sizes = [format_size(each) for each in sorted(stored)]
    choices = sizes[0] if len(sizes) == 1 else f"{', '.join(sizes[:-1])} and {sizes[-1]}"
    if asked is None and len(stored) > 1:
        raise InputError(f"{owner} has the resolutions {choices}; choose one with -r.")
    if not (usable := [each for each in stored if asked is None or asked % each == 0]):
        raise InputError(
            f"{owner} has no {format_size(asked or 0)} resolution. It has {choices}; "
            f"choose {'that' if len(sizes) == 1 else 'one'} or a multiple of it with -r."
        )
    return max(usable)


NEAR = 1024
"""Diagonals that hold any usual band."""
_MANY_CHROMOSOMES = 200


class Pixels(NamedTuple):
    """Cells of one chromosome's upper triangle, in bins. Cells that repeat add up; NaN or Inf marks a missing one."""

    row: np.ndarray
    col: np.ndarray
    value: np.ndarray


class PixelSource(ABC):
    """Where a map's cells are kept, at the resolution that they are kept at. It is small and picklable."""

    resolution: int
    checksum: str
    """Of the counts. It is stored with a result and compared by later releases, so how it is made must not change."""
    total: float | None
    """The sum of all counts, if it is known without reading them."""

    @abstractmethod
    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        """In bounded pieces, at least the cells of bins `first` to `last - 1` on the first `width` diagonals."""

    @abstractmethod
    def on(self, chrom: str) -> "PixelSource":
        """The same source without what it knows of other chromosomes."""

    def fingerprint(self) -> Any:
        """A JSON value that changes when the contents do, so that a resumed run knows its input."""
        return [self.checksum, self.resolution]


@dataclass(frozen=True, eq=False)
class ContactMap:
    """A map at one resolution. It is small and picklable, so it is what workers are sent.

    Regions start on the bin grid, and may spell their chromosome in any way (`chr1` or `1`).
    """

    source: PixelSource = field(repr=False)
    resolution: int
    chromsizes: dict[str, int]
    assembly: str | None = None
    sizes_known: bool = True
    """False where the file states no lengths, so that a chromosome ends with its last bin."""
    options: dict[str, Any] = field(default_factory=dict)
    """The read options that, with `path`, open this map again."""
    warnings: tuple[str, ...] = ()
    """What the user should know about how it was read. The run that opens it says so."""
    stored_names: dict[str, str] = field(default_factory=dict)
    """For each chromosome that was renamed, what `source` calls it."""
    name: str = ""
    path: str | None = None
    format: str = ""

    def __str__(self) -> str:
        return self.path or f"the {self.name}"

    @property
    def total_contacts(self) -> float | None:
        """The sum of all counts, those between chromosomes included, if the file states it."""
        return self.source.total

    def warned(self, *warnings: str) -> "ContactMap":
        return replace(self, warnings=(*self.warnings, *warnings))

    def renamed(self, new_names: Mapping[str, str]) -> "ContactMap":
        """The map with some chromosomes called otherwise."""
        if not (changed := {old: new for old, new in new_names.items() if old != new}):
            return self
        sizes = {changed.get(name, name): size for name, size in self.chromsizes.items()}
        stored = {changed.get(name, name): self.stored_names.get(name, name) for name in self.chromsizes}
        return replace(self, chromsizes=sizes, stored_names=stored)

    def on(self, chrom: str) -> "ContactMap":
        """The map of one chromosome, so that a task on it does not carry a table of thousands of scaffolds."""
        if (own := find_chrom(chrom, self.chromsizes)) is None:
            return self
        stored = self.stored_names.get(own, own)
        sizes, source = {own: self.chromsizes[own]}, self.source.on(stored)
        return replace(self, chromsizes=sizes, source=source, stored_names={own: stored})

    def band(self, region: Region, width: int) -> Band:
        """The first `width` diagonals of a region."""
        return self.band_of(self.pixels(region, width), region, width)

    def band_of(self, pixels: Iterable[Pixels], region: Region, width: int) -> Band:
        """From the region's `pixels` on the first `width` diagonals."""
        check_band(region, self.resolution, width)
        counts = np.zeros((self._n_bins(region), width), dtype=np.float32)
        missing = None
        for row, col, value in pixels:
            cells = row * width + (col - row)
            if not (finite := np.isfinite(value)).all():
                missing = np.zeros(counts.shape, dtype=bool) if missing is None else missing
                missing.ravel()[cells[~finite]] = True
                cells, value = cells[finite], value[finite]
            np.add.at(counts.ravel(), cells, value)
        if missing is not None:
            missing &= counts == 0  # A coarsened cell is missing only if nothing in it was measured.
        return Band(region, self.resolution, counts, missing)

    def row_sums(self, region: Region) -> np.ndarray:
        """Per bin, its contacts with the whole region, at any distance. Missing cells count as 0."""
        check_band(region, self.resolution, 1)
        sums = np.zeros(self._n_bins(region))
        for row, col, value in self.pixels(region, None):
            value = np.where(np.isfinite(value), value, 0)
            sums += np.bincount(row, value, len(sums)) + np.bincount(col, value * (row != col), len(sums))
        return sums

    def block(self, chrom: str, bins: np.ndarray) -> np.ndarray:
        """The symmetric matrix of a few ascending bins, numbered from the chromosome's start. Missing cells are 0."""
        bins = np.asarray(bins, dtype=np.int64)
        upper = np.zeros((len(bins), len(bins)))
        region = Region(chrom, int(bins[0]) * self.resolution, (int(bins[-1]) + 1) * self.resolution)
        place = np.full(self._n_bins(region), -1)
        place[bins - bins[0]] = np.arange(len(bins))
        for row, col, value in self.pixels(region, None):
            wanted = (place[row] >= 0) & (place[col] >= 0) & np.isfinite(value)
            np.add.at(upper, (place[row[wanted]], place[col[wanted]]), value[wanted].astype(np.float64))
        return upper + np.triu(upper, 1).T

    def has_contacts(self, region: Region) -> bool:
        """Whether any two different bins near each other are in contact. It stops reading at the first such cell."""
        pieces = self.pixels(region, NEAR)
        return any(((value > 0) & (value < np.inf) & (row != col)).any() for row, col, value in pieces)

    def pixels(self, region: Region, width: int | None) -> Iterator[Pixels]:
        """Copies of the region's cells on the first `width` diagonals, at this resolution, from its first bin as 0."""
        if (chrom := find_chrom(region.chrom, self.chromsizes)) is None:
            raise InputError(f"{self} has no chromosome {region.chrom!r}.")
        factor = self.resolution // self.source.resolution
        first, n_bins = region.start // self.resolution, self._n_bins(region)
        stored_last = min((first + n_bins) * factor, -(-self.chromsizes[chrom] // self.source.resolution))
        if first * factor >= stored_last:
            return
        stored = self.stored_names.get(chrom, chrom)
        for row, col, value in self.source.pixels(stored, first * factor, stored_last, width and width * factor):
            if factor > 1:
                row, col = row // factor, col // factor
            row, col = (np.subtract(each, first, dtype=np.int64) for each in (row, col))
            keep = (row >= 0) & (col >= row) & (col < (n_bins if width is None else np.minimum(row + width, n_bins)))
            with np.errstate(over="ignore"):
                value = value.astype(np.float32)  # The same numbers, however the format stored them.
            pixels = Pixels(row, col, value) if keep.all() else Pixels(row[keep], col[keep], value[keep])
            if (unusable := unusable_counts(pixels.value)).any():
                position = region.start + int(pixels.row[at := unusable.argmax()]) * self.resolution
                raise InputError(f"{self}, at {region.chrom}:{position:,}: {why_unusable(pixels.value[at])}")
            yield pixels

    def _n_bins(self, region: Region) -> int:
        return -(-(region.end - region.start) // self.resolution)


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
        try:
            yield
        finally:
            if not Path(self.path).exists():
                raise InputError(f"{self.path} was removed during the run, or a worker cannot see it; put it back.")
            if FileStamp.of(self.path)[1:] != self[1:]:
                raise InputError(f"{self.path} was changed or replaced during the run; run again once it is complete.")


@dataclass(frozen=True, eq=False)
class FileSource(PixelSource):
    """A file with an index, from which each worker reads its own region."""

    stamp: FileStamp
    resolution: int
    spans: dict[str, tuple[int, int]]
    """Where the file has each chromosome."""
    checksum: str
    total: float | None
    n_chromosomes: int

    @property
    def is_draft(self) -> bool:
        """Whether there are so many scaffolds that opening the file for each would cost more than reading it."""
        return self.n_chromosomes > _MANY_CHROMOSOMES

    def on(self, chrom: str) -> "FileSource":
        return replace(self, spans={chrom: self.spans[chrom]})

    def fingerprint(self) -> Any:
        return [*self.stamp, *super().fingerprint()]


@dataclass(frozen=True, eq=False)
class Pooled(PixelSource):
    """The sum of maps of one resolution and spelling: the cells of a sample, or the files of its chromosomes."""

    maps: tuple[ContactMap, ...]
    resolution: int
    checksum: str
    total: float | None

    @classmethod
    def of(cls, maps: Sequence[ContactMap]) -> "Pooled":
        checksum = checksum_of(each.source.checksum.encode() for each in maps)
        totals = [total for each in maps if (total := each.total_contacts) is not None]
        return cls(tuple(maps), maps[0].resolution, checksum, sum(totals) if len(totals) == len(maps) else None)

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


@dataclass(frozen=True, eq=False)
class Rebinned(PixelSource):
    """Another source's bins moved onto a grid: restriction fragments, or the bins of a locus."""

    stored: PixelSource
    bins: dict[str, np.ndarray]
    """By chromosome, the bin of the grid that each stored bin falls in. They never descend."""
    resolution: int
    checksum: str
    total: float | None

    @classmethod
    def of(cls, stored: PixelSource, bins: dict[str, np.ndarray], resolution: int) -> "Rebinned":
        return cls(stored, bins, resolution, stored.checksum, stored.total)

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
