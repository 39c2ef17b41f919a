"""The one way in for maps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

import hictkpy
import numpy as np

from tadloom.band import Band, from_square
from tadloom.genome import Region, parse_size
from tadloom.io.contact_map import ContactMap


class ReadOptions(TypedDict, total=False):
    """What a map may not say about itself."""

    resolution: int | str | None
    chrom: str | None


@dataclass(frozen=True, eq=False)
class _FileMap(ContactMap):
    def band(self, region: Region, width: int) -> Band:
        pixels = (
            hictkpy.File(str(self.path), self.resolution)
            .fetch(f"{region.chrom}:{region.start}-{region.end}", count_type="float64", diagonal_band_width=width)
            .to_coo()
        )
        counts = np.zeros((pixels.shape[0], width), dtype=np.float32)
        counts[pixels.row, pixels.col - pixels.row] = pixels.data
        return Band(region, self.resolution, counts)


@dataclass(frozen=True, eq=False)
class _ArrayMap(ContactMap):
    matrix: np.ndarray

    def band(self, region: Region, width: int) -> Band:
        bins = slice(region.start // self.resolution, -(-region.end // self.resolution))
        return Band(region, self.resolution, from_square(self.matrix[bins, bins], width))


def open_map(source: Any, **options: Unpack[ReadOptions]) -> ContactMap:
    """Open a path or an object that holds contacts."""
    resolution = parse_size(options.get("resolution") or 0)
    if isinstance(source, np.ndarray):
        sizes = {options.get("chrom") or "chr1": len(source) * resolution}
        return _ArrayMap("array", None, "array", resolution, sizes, None, source)
    file = hictkpy.File(str(source), resolution or None)
    path = Path(source).resolve()
    return _FileMap(path.stem, str(path), path.suffix[1:], file.resolution(), file.chromosomes(), None)
