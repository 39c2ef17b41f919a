"""Maps in HDF5: .cool, .mcool and .scool, checked against cooler's schema, and HiCExplorer's .h5.

It is read with h5py, which also opens those of early cooler versions and of HiCExplorer that hictkpy rejects.
Only the raw counts are used, never a stored weight.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import h5py
import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.maps.agreement import pool, stated_assembly
from tadloom.io.maps.bins import BinTable, grid_of_intervals, uneven_bins
from tadloom.io.maps.contact_map import (
    MANY_CHROMOSOMES,
    ContactMap,
    FileStamp,
    Pixels,
    PixelSource,
    ReadOptions,
    checksum_of,
    stored_resolution,
)
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.hdf5 import column, group_at, open_hdf5, row_index, row_pieces, sparse_cells, text_of
from tadloom.io.text import corrupt, corrupt_on, listing

log = logging.getLogger(__name__)


_SAMPLES, _SAMPLED_PIXELS = 8, 2**13
"""So many runs of pixels, spread over the file, are checked when it is opened and go into its checksum."""
_STRETCH, _FEW = 2**17, 2**14
"""A draft assembly's scaffolds, if of few pixels, are read from stretches of the file that a process keeps."""


@dataclass(frozen=True, eq=False)
class _Cooler(PixelSource):
    stamp: FileStamp
    group: str
    values: str
    resolution: int
    spans: dict[str, tuple[int, int]]
    """Each chromosome's rows in the table of bins."""
    stated_total: float | None
    checksum: str
    is_draft: bool

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        zero, end = self.spans[chrom]
        if (low := zero + first) >= (high := min(zero + last, end)):
            return
        (offsets,) = self._read(slice(low, high + 1), "indexes/bin1_offset")
        for row, span in row_pieces(offsets.astype(np.int64), low):
            col, values = self._read(span, "pixels/bin2_id", self.values)
            # The index stands in for bin1_id, which is read only if the order of the columns casts doubt on it.
            falls = np.flatnonzero(col[1:] < col[:-1])
            if (below := (col < row).any()) or (row[falls] == row[falls + 1]).any():
                _check_sorted(self._read(span, "pixels/bin1_id")[0], row, self.stamp.path)
            if below:
                raise InputError(
                    f"{self.stamp.path} has pixels below the diagonal, although it says that it stores the upper "
                    "triangle; write it again with `cooler dump` and `cooler load`."
                )
            keep = np.flatnonzero(col < (high if width is None else row + width))
            yield Pixels(row[keep] - zero, col[keep] - np.int64(zero), values[keep])

    def _read(self, span: slice, *names: str) -> list[np.ndarray]:
        if not (self.is_draft and span.stop - span.start <= _FEW):
            return _columns(self.stamp, self.group, names, span.start, span.stop)
        start = int(span.start) // _STRETCH * _STRETCH
        stretch = _kept_columns(self.stamp, self.group, names, start, start + _STRETCH + _FEW)
        return [each[span.start - start : span.stop - start] for each in stretch]

    def on(self, chrom: str) -> "_Cooler":
        return replace(self, spans={chrom: self.spans[chrom]})

    def fingerprint(self) -> Any:
        return [*self.stamp, self.group]

    def total(self) -> float | None:
        return self.stated_total


def _columns(stamp: FileStamp, group: str, names: tuple[str, ...], start: int, stop: int) -> list[np.ndarray]:
    with stamp.unchanged(), open_hdf5(stamp.path) as file:
        return [file[group][name][start:stop] for name in names]


_kept_columns = lru_cache(maxsize=16)(_columns)


def _check_sorted(stated_rows: np.ndarray, rows: np.ndarray, owner: object) -> None:
    if not np.array_equal(stated_rows, rows):
        raise InputError(
            f"{owner} has pixels that are not sorted as its index says, which cooler's schema forbids; "
            "write it again with `cooler dump` and `cooler load`, which sorts them."
        )


def read_cooler(group: h5py.Group, given: MapInput) -> ContactMap:
    """One collection of bins and pixels, checked against the schema."""
    names = [text_of(name) for name in column(group, "chroms/name", "SO")[:]]
    lengths, firsts = (column(group, name)[:].astype(np.int64) for name in ("chroms/length", "indexes/chrom_offset"))
    n_bins, values = len(column(group, "bins/start")), _value_column(group, given)
    bin1, bin2, counts = (column(group, name, most=np.inf) for name in ("pixels/bin1_id", "pixels/bin2_id", values))
    are_even = len(names) == len(lengths) == len(firsts) - 1 and len(bin1) == len(bin2) == len(counts)
    if not are_even or len(set(names)) < len(names):
        raise corrupt(given, "its columns differ in length, or two chromosomes have one name")
    if not n_bins or firsts[0] != 0 or firsts[-1] != n_bins or (np.diff(firsts) < 0).any():
        raise corrupt(given, "its index does not fit its bins")
    offsets = row_index(group, "indexes/bin1_offset", n_bins, len(bin1))
    sampled, has_lower = _sampled(offsets, bin1, bin2, counts, given)
    is_square = has_lower or text_of(group.attrs.get("storage-mode")) == "square"

    size = _stated_size(group)
    is_plain = bool(size) and np.array_equal(np.diff(firsts), -(-lengths // (size or 1)))
    bins = None if is_plain and not is_square else _bin_table(group, names, firsts, given)
    stated = (stated_assembly(text_of(group.attrs.get(name))) for name in ("genome-assembly", "assembly"))
    assembly, sizes = next(filter(None, stated), None), dict(zip(names, lengths.tolist(), strict=True))
    if bins is not None:
        size, sizes = bins.resolution, {name: max(sizes[name], end - 1) for name, end in bins.chromsizes.items()}
    if bins is not None and is_square:  # Either triangle may hold a cell, or both.
        for row, span in row_pieces(offsets):
            _check_sorted(bin1[span], row, given)
        stored = bins.store(sparse_cells(offsets, bin2, counts), given, lambda row: f"{given}, bin {row}")
        return replace(stored, chromsizes=sizes, assembly=assembly)
    assert size
    total = group.attrs.get("sum") if values == "pixels/count" else None
    total = total.item() if isinstance(total, np.integer | np.floating) and 0 <= total < np.inf else None
    spans = dict(zip(names, zip(firsts[:-1].tolist(), firsts[1:].tolist(), strict=True), strict=True))
    stamp = FileStamp.of(group.file.filename)
    checksum = checksum_of([offsets.tobytes(), *sampled, str(float(total or 0)).encode()])
    source = _Cooler(stamp, group.name, values, size, spans, total, checksum, len(names) > MANY_CHROMOSOMES)
    if bins is None:
        return ContactMap(source, size, sizes, assembly)
    return replace(bins.map_of(bins.rebinned(source)), chromsizes=sizes, assembly=assembly)


def _sampled(
    offsets: np.ndarray, bin1: h5py.Dataset, bin2: h5py.Dataset, counts: h5py.Dataset, owner: object
) -> tuple[list[bytes], bool]:
    """The counts of some checked runs of pixels, and whether any of them lies below the diagonal."""
    sampled, has_lower = [], False
    for start in range(0, len(bin1), max(_SAMPLED_PIXELS, len(bin1) // _SAMPLES)):
        span = slice(start, min(start + _SAMPLED_PIXELS, len(bin1)))
        _check_sorted(bin1[span], rows := np.searchsorted(offsets, np.arange(start, span.stop), "right") - 1, owner)
        if (cols := bin2[span]).max() >= len(offsets) - 1 or cols.min() < 0:
            raise corrupt(owner, "a pixel lies outside its bins")
        has_lower |= bool((cols < rows).any())
        sampled.append(counts[span].astype("<f8").tobytes())
    return sampled, has_lower


def _value_column(group: h5py.Group, given: MapInput) -> str:
    if "count" in group["pixels"]:
        return "pixels/count"
    if len(names := [name for name in group["pixels"] if name not in ("bin1_id", "bin2_id")]) != 1:
        raise InputError(
            f"{given} has no column `count`, but {listing(names) or 'none'}; write it with one column of values."
        )
    log.info("%s has no column `count`, so its column `%s` is read.", given, names[0])
    return f"pixels/{names[0]}"


def _bin_table(group: h5py.Group, names: list[str], firsts: np.ndarray, given: MapInput) -> BinTable:
    """For bins that the attributes do not explain: restriction fragments, or those of a file cut to a region."""
    starts, ends = (column(group, f"bins/{name}")[:].astype(np.int64) for name in ("start", "end"))
    codes = np.repeat(np.arange(len(names)), np.diff(firsts))
    if len(starts) != len(ends) or ((np.diff(starts) < 0) & (np.diff(codes) == 0)).any():
        raise corrupt(given, "its bins are not sorted")
    return BinTable.of(pd.Categorical.from_codes(codes, names), starts, ends, given, lambda row: str(given))


def _stated_size(group: h5py.Group) -> int | None:
    size = text_of(group.attrs.get("bin-size")).removesuffix(".0")
    return int(size) or None if size.isdecimal() else None


def bin_size(group: h5py.Group) -> int | None:
    """The size of the bins, if they have one."""
    if size := _stated_size(group):
        return size
    starts, ends = (column(group, f"bins/{name}")[:].astype(np.int64) for name in ("start", "end"))
    if not 0 < len(starts) == len(ends):
        return None
    is_last = np.isin(np.arange(1, len(starts) + 1), group["indexes/chrom_offset"][:])
    return None if uneven_bins(grid := grid_of_intervals(starts, ends), starts, ends, is_last).any() else grid.size


_ZOOM_LEVEL = r"(res[a-z]*_?)?\d+ ?[km]?(bp?)?"


def _collections(group: h5py.Group, depth: int = 3) -> dict[str, h5py.Group]:
    """The coolers in a group, by their address in it."""
    if "pixels" in group:
        return {"": group}
    found: dict[str, h5py.Group] = {}
    for name in group if depth else ():
        if isinstance(link := group.get(name, getlink=True), h5py.ExternalLink) and group.get(name) is None:
            raise InputError(f"{group.file.filename} links {name} to {link.filename}, which is not there; put it back.")
        if isinstance(inner := group.get(name), h5py.Group):
            found |= {f"{name}/{rest}".rstrip("/"): each for rest, each in _collections(inner, depth - 1).items()}
    return found


def _zoom_levels(file: h5py.File, given: MapInput) -> dict[int | None, h5py.Group]:
    """The coolers of one sample, by resolution. The first .mcool files had their levels at the top."""
    if not (found := _collections(group_at(file, given.inside))):
        raise InputError(f"{given} is an HDF5 file but holds no cooler; give a .cool, .mcool or .scool file.")
    levels = {bin_size(each): each for each in found.values()}
    samples = list(dict.fromkeys(re.sub(rf"(?i)(^|/)(resolutions/)?({_ZOOM_LEVEL})$", "", name) for name in found))
    if len(samples) > 1 or len(levels) < len(found):
        names = [f"{given.inside}/{name}".strip("/") for name in (samples if all(samples) else found)]
        raise InputError(
            f"{given} holds several maps: {listing(names, 12)}. Choose one, as in {given.file}::{names[0]}."
        )
    return levels


def _read_cool(given: MapInput) -> ContactMap:
    with open_hdf5(given.file) as file:
        levels, asked = _zoom_levels(file, given), given.resolution
        even = [size for size in levels if size]
        from_fragments = None in levels and (not even or (asked and all(asked % size for size in even)))
        return read_cooler(levels[None if from_fragments else stored_resolution(even, asked, given.file)], given)


def _resolutions(given: MapInput) -> list[int]:
    with open_hdf5(given.file) as file:
        cells = _cells(given)[:1] if _is_scool(given) else [given]
        return sorted(size for each in cells for size in _zoom_levels(file, each) if size)


def _cells(given: MapInput) -> list[MapInput]:
    with open_hdf5(given.file) as file:
        inside = f"{given.inside}/cells".lstrip("/")
        return [replace(given, inside=f"{inside}/{name}") for name in group_at(file, inside)]


def _read_cells(given: MapInput) -> ContactMap:
    if not (cells := _cells(given)):
        raise InputError(f"{given} holds no cells; check the step that wrote it.")
    options = ReadOptions(resolution=given.resolution)
    return pool([given.open_other(str(cell), options) for cell in cells])


def _holds_levels(given: MapInput) -> bool:
    if given.hdf5 is None or given.hdf5 & {"pixels", "cells", "intervals"}:
        return False
    with open_hdf5(given.file) as file:
        return bool(_collections(group_at(file, given.inside)))


def _is_one(given: MapInput) -> bool:
    return "pixels" in (given.hdf5 or ()) and not _is_scool(given)


def _is_level(given: MapInput) -> bool:
    return "resolutions" in given.inside.split("/")


def _is_mcool(given: MapInput) -> bool:
    return _holds_levels(given) or (_is_one(given) and _is_level(given))


def _is_scool(given: MapInput) -> bool:
    return "cells" in (given.hdf5 or ())


_cooler_format = partial(MapFormat, resolutions=_resolutions, has_parts=True, could_be=lambda given: given.hdf5)
COOL = _cooler_format("cool", lambda given: _is_one(given) and not _is_level(given), _read_cool)
MCOOL = _cooler_format("mcool", _is_mcool, _read_cool)
SCOOL = _cooler_format("scool", _is_scool, _read_cells, could_be=_is_scool)


def _read_hicexplorer(given: MapInput) -> ContactMap:
    import hdf5plugin  # noqa: F401 (it lets h5py unpack the blosc compression that HiCExplorer uses)

    def where(row: int) -> str:
        return f"{given}, bin {row}"

    with open_hdf5(given.file) as file:
        with corrupt_on(given, UnicodeDecodeError):
            chroms = np.char.decode(column(file, "intervals/chr_list", "SO")[:].astype("S"), "utf-8")
        starts, ends = (column(file, f"intervals/{name}_list")[:].astype(np.int64) for name in ("start", "end"))
        columns, values = column(file, "matrix/indices", "iu", np.inf), column(file, "matrix/data", most=np.inf)
        if not 0 < len(chroms) == len(starts) == len(ends) or len(columns) != len(values):
            raise corrupt(given, "its lists differ in length")
        cells = sparse_cells(row_index(file, "matrix/indptr", len(chroms), len(values)), columns, values)
        return BinTable.of(chroms, starts, ends, given, where).store(cells, given, where)


def _fits(given: MapInput) -> bool:
    return {"matrix", "intervals"} <= (given.hdf5 or set())


HICEXPLORER = MapFormat("hicexplorer", _fits, _read_hicexplorer, could_be=_fits)
