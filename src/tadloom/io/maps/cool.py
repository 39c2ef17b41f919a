"""Coolers: .cool, .mcool and .scool.

They are read with h5py, which also opens those of early cooler versions and of HiCExplorer that hictkpy rejects.
Only the raw counts are used, never a stored weight.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from tadloom.errors import InputError
from tadloom.io.maps.contact_map import ContactMap, Pixels, PixelSource
from tadloom.io.maps.grid import grid_of_intervals, unequal_bins_error, uneven_bins
from tadloom.io.maps.options import stored_resolution
from tadloom.io.text import listing
from tadloom.parallel.checkpoint import file_stamp

_FIRST_PIECE, _LARGEST_PIECE = 2**14, 2**20
"""Pixels read at once. Pieces start small, for a caller that only wants to know whether there are any."""


class _Span(NamedTuple):
    """A chromosome's rows in the table of bins."""

    first_id: int
    last_id: int
    zero_id: int
    """The id that the chromosome's bin 0 has, or would have in a file cut to a region."""


@dataclass(frozen=True, eq=False)
class _Cooler(PixelSource):
    path: str
    group: str
    resolution: int
    spans: dict[str, _Span]
    stated_total: float | None

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        span = self.spans[chrom]
        low, high = max(span.zero_id + first, span.first_id), min(span.zero_id + last, span.last_id)
        if low >= high:
            return
        with _opened(self.path) as file:
            group = file[self.group]
            offsets = group["indexes/bin1_offset"][low : high + 1].astype(np.int64)
            bin2, count = group["pixels/bin2_id"], group["pixels/count"]
            if len(offsets) != high - low + 1 or (np.diff(offsets) < 0).any() or offsets[-1] > len(bin2):
                raise ValueError("its index does not fit its pixels")
            at, size = 0, _FIRST_PIECE
            while at < high - low:
                to = max(at + 1, int(np.searchsorted(offsets, offsets[at] + size, side="right")) - 1)
                row = np.repeat(np.arange(low + at, low + to), np.diff(offsets[at : to + 1]))
                col = bin2[offsets[at] : offsets[to]]
                keep = np.flatnonzero(col < (high if width is None else row + width))
                yield Pixels(
                    row[keep] - span.zero_id, col[keep] - np.int64(span.zero_id), count[offsets[at] : offsets[to]][keep]
                )
                at, size = to, min(4 * size, _LARGEST_PIECE)

    def fingerprint(self) -> Any:
        return [*file_stamp(self.path), self.group]

    def total(self) -> float | None:
        return self.stated_total


@contextmanager
def _opened(path: str | Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except InputError:
        raise
    except BlockingIOError:
        raise InputError(f"{path} is being written by another program; wait until that has finished.") from None
    except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError) as error:
        raise InputError(f"{path} is truncated or corrupt ({error}); copy or download it again.") from None


def cooler_resolutions(path: Path, inside: str) -> list[int]:
    with _opened(path) as file:
        group = _group(file, path, inside)
        if "cells" in group:
            return [_grid(group["cells"][name], path)[0] for name in list(group["cells"])[:1]]
        return sorted(_zoom_levels(group, path))


def cell_names(path: Path, inside: str) -> list[str] | None:
    """The cells of a .scool, or None for another kind of cooler."""
    with _opened(path) as file:
        group = _group(file, path, inside)
        return list(group["cells"]) if "cells" in group else None


def open_cooler(path: Path, inside: str, asked: int | None) -> ContactMap:
    """Open the cooler at `inside`, or the one of its resolutions that serves `asked`."""
    with _opened(path) as file:
        levels = _zoom_levels(_group(file, path, inside), path)
        group = levels[stored_resolution(list(levels), asked, path)]
        resolution, spans = _grid(group, path)
        chromsizes = dict(zip(spans, group["chroms/length"][:].tolist(), strict=True))
        total = group.attrs.get("sum")
        one_triangle = _text(group.attrs.get("storage-mode")) != "square"
        known = one_triangle and isinstance(total, np.number) and 0 <= total < np.inf
        source = _Cooler(str(path.resolve()), group.name, resolution, spans, total.item() if known else None)
        kind = "scool" if "cells" in file else "mcool" if "pixels" not in file else "cool"
        assembly = _text(group.attrs.get("genome-assembly"))
    return ContactMap(path.stem, None, kind, resolution, chromsizes, assembly, source)


def _group(file: h5py.File, path: Path, inside: str) -> h5py.Group:
    if inside and not isinstance(file.get(inside), h5py.Group):
        parts = [f"{kind}/{name}" for kind in ("resolutions", "cells") for name in file.get(kind, ())]
        raise InputError(f"{path} has no {inside}. " + (f"It has {listing(parts)}." if parts else "Leave that out."))
    return file[inside or "/"]


def _zoom_levels(group: h5py.Group, path: Path) -> dict[int, h5py.Group]:
    if "pixels" in group:
        return {_grid(group, path)[0]: group}
    if "matrix" in group and "intervals" in group:
        raise InputError(
            f"{path} is in HiCExplorer's .h5 format, which tadloom does not read. Convert it with "
            f"`hicConvertFormat -m {path} --inputFormat h5 --outputFormat cool -o {path.stem}.cool`."
        )
    inner = group.get("resolutions", group).values()  # The first .mcool files had their levels at the top.
    coolers = [each for each in inner if isinstance(each, h5py.Group) and "pixels" in each]
    if not coolers:
        raise InputError(f"{path} is an HDF5 file but holds no cooler; give a .cool, .mcool or .scool file.")
    return {_stated_size(each) or _grid(each, path)[0]: each for each in coolers}


def _stated_size(group: h5py.Group) -> int | None:
    size = _text(group.attrs.get("bin-size")) or ""
    return int(size) or None if size.isdecimal() else None


def _grid(group: h5py.Group, path: Path) -> tuple[int, dict[str, _Span]]:
    """The bin size and each chromosome's bins. The table of bins is read only if the attributes do not explain it."""
    names = [str(_text(name)) for name in group["chroms/name"][:]]
    offsets = group["indexes/chrom_offset"][:].astype(np.int64)
    size, zero_ids = _stated_size(group), offsets[:-1]
    if not size or not np.array_equal(np.diff(offsets), -(-group["chroms/length"][:].astype(np.int64) // size)):
        starts, ends = (group["bins"][name][:].astype(np.int64) for name in ("start", "end"))
        grid, is_last = grid_of_intervals(starts, ends), np.isin(np.arange(1, len(starts) + 1), offsets)
        if uneven_bins(grid, starts, ends, is_last).any() or (np.diff(starts) != grid.size)[~is_last[:-1]].any():
            raise unequal_bins_error(path)
        size, zero_ids = grid.size, zero_ids - starts[np.minimum(zero_ids, len(starts) - 1)] // grid.size
    spans = map(_Span, offsets[:-1].tolist(), offsets[1:].tolist(), zero_ids.tolist())
    return size, dict(zip(names, spans, strict=True))


def _text(value: Any) -> str | None:
    return None if value is None else value.decode() if isinstance(value, bytes) else str(value)
