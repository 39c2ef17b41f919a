"""Juicer's .hic files, through hictkpy. Only the observed counts are used, never a stored normalisation."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hictkpy

from tadloom.errors import InputError
from tadloom.io.maps.contact_map import ContactMap, Pixels, PixelSource
from tadloom.io.maps.options import stored_resolution
from tadloom.parallel.checkpoint import file_stamp

_FIRST_ROWS = 256
_CELLS_AT_ONCE = 2**23


@dataclass(frozen=True, eq=False)
class _Hic(PixelSource):
    path: str
    resolution: int

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        with _checked(self.path):
            file = hictkpy.File(self.path, self.resolution)
            length, zero_id = file.chromosomes()[chrom], file.bins().get_id(chrom, 0)

            def span(low: int, high: int) -> str:
                return f"{chrom}\t{low * self.resolution}\t{min(high * self.resolution, length)}"

            reach, rows = min(width or last, last - first), _FIRST_ROWS
            while first < last:
                to = min(first + rows, last)
                strip = span(first, to), span(first, min(to + reach, last))
                cells = file.fetch(*strip, query_type="BED", count_type="float32", diagonal_band_width=width).to_arrow()
                row, col, value = (cells[name].to_numpy() for name in ("bin1_id", "bin2_id", "count"))
                yield Pixels(row - zero_id, col - zero_id, value)
                first, rows = to, max(_FIRST_ROWS, min(8 * rows, _CELLS_AT_ONCE // reach))

    def fingerprint(self) -> Any:
        return [*file_stamp(self.path), self.resolution]


@contextmanager
def _checked(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is truncated or corrupt ({cause}); copy or download it again.") from None


def hic_resolutions(path: Path) -> list[int]:
    with _checked(path):
        return sorted(map(int, hictkpy.MultiResFile(str(path)).resolutions()))


def open_hic(path: Path, asked: int | None) -> ContactMap:
    resolution = stored_resolution(hic_resolutions(path), asked, path)
    with _checked(path):
        file = hictkpy.File(str(path), resolution)
        chromsizes, assembly = file.chromosomes(), file.attributes().get("assembly")
    return ContactMap(path.stem, None, "hic", resolution, chromsizes, assembly, _Hic(str(path.resolve()), resolution))
