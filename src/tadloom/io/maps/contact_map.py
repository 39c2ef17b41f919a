"""What every opened map offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tadloom.band import Band
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom
from tadloom.io.limits import check_band, unusable_counts, why_unusable

NEAR = 1024
"""Diagonals that hold any usual band."""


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

    @abstractmethod
    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        """In bounded pieces, at least the cells of bins `first` to `last - 1` on the first `width` diagonals."""

    @abstractmethod
    def on(self, chrom: str) -> "PixelSource":
        """The same source without what it knows of other chromosomes."""

    def fingerprint(self) -> Any:
        """A JSON value that changes when the contents do, so that a resumed run knows its input."""
        return [self.checksum, self.resolution]

    def total(self) -> float | None:
        """The sum of all counts, if it is known without reading them."""
        return None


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
        return self.source.total()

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
        check_band(region, self.resolution, width)
        counts = np.zeros((self._n_bins(region), width), dtype=np.float32)
        missing = None
        for row, col, value in self.pixels(region, width):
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
        """Exactly the region's cells on the first `width` diagonals, at this resolution, from its first bin as 0."""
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
            row, col = row.astype(np.int64) - first, col.astype(np.int64) - first
            keep = (row >= 0) & (col >= row) & (col < (n_bins if width is None else np.minimum(row + width, n_bins)))
            with np.errstate(over="ignore"):
                value = value.astype(np.float32, copy=False)  # The same numbers, however the format stored them.
            pixels = Pixels(row, col, value) if keep.all() else Pixels(row[keep], col[keep], value[keep])
            self._refuse_unusable(pixels, region)
            yield pixels

    def _n_bins(self, region: Region) -> int:
        return -(-(region.end - region.start) // self.resolution)

    def _refuse_unusable(self, pixels: Pixels, region: Region) -> None:
        if (unusable := unusable_counts(pixels.value)).any():
            position = region.start + int(pixels.row[at := unusable.argmax()]) * self.resolution
            raise InputError(f"{self}, at {region.chrom}:{position:,}: {why_unusable(pixels.value[at])}")
