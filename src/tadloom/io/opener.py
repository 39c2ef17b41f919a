"""The one way in for maps."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

import hictkpy
import numpy as np

from tadloom.genome import parse_size
from tadloom.io.contact_map import ContactMap, Pixels, PixelSource


class ReadOptions(TypedDict, total=False):
    """What a map may not say about itself."""

    resolution: int | str | None
    chrom: str | None


@dataclass
class _File(PixelSource):
    path: str
    resolution: int

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        file = hictkpy.File(self.path, self.resolution)
        cells = file.fetch(chrom, count_type="float64", diagonal_band_width=width).to_coo()
        yield Pixels(cells.row, cells.col, cells.data)

    def identity(self) -> Any:
        return self.path


@dataclass
class _Array(PixelSource):
    matrix: np.ndarray
    resolution: int

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        row, col = np.nonzero(np.triu(self.matrix))
        yield Pixels(row, col, self.matrix[row, col])

    def identity(self) -> Any:
        return None


def open_map(source: Any, **options: Unpack[ReadOptions]) -> ContactMap:
    """Open a path or an object that holds contacts."""
    resolution = parse_size(options.get("resolution") or 0)
    if isinstance(source, np.ndarray):
        sizes = {options.get("chrom") or "chr1": len(source) * resolution}
        return ContactMap("array", None, "array", resolution, sizes, None, _Array(source, resolution))
    file = hictkpy.File(str(source), resolution or None)
    path, resolution = Path(source).resolve(), file.resolution()
    return ContactMap(
        path.stem, str(path), path.suffix[1:], resolution, file.chromosomes(), None, _File(str(path), resolution)
    )
