"""Maps in HDF5: .cool, .mcool and .scool, checked against cooler's schema, and HiCExplorer's .h5.

They are read with h5py, which also opens those of early cooler versions and of HiCExplorer that hictkpy rejects.
Only the raw counts are used, never a stored weight.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import h5py
import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.maps.agreement import stated_assembly
from tadloom.io.maps.bins import BinGrid, BinTable
from tadloom.io.maps.contact_map import ContactMap, FileSource, FileStamp, Pixels, checksum_of, stored_resolution
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.hdf5 import (
    column,
    integers,
    open_hdf5,
    refuse_endless,
    row_index,
    row_pieces,
    row_runs,
    sparse_cells,
    text_of,
)
from tadloom.io.text import corrupt, listing

log = logging.getLogger(__name__)

_ZOOM_LEVEL = re.compile(r"(?i)(^|/)(resolutions/)?(res[a-z]*_?)?\d+ ?[km]?(bp?)?$")
_SAMPLES, _SAMPLED_PIXELS = 8, 2**13
"""So many runs of pixels, spread over the file, are checked when it is opened and go into its checksum."""
_IN_CACHE = 2**15
"""Pixels are handed on in pieces that fit a processor's cache."""
_STRETCH, _FEW = 2**17, 2**14
"""A draft assembly's scaffolds, if of few pixels, are read from stretches of the file that a process keeps."""


@dataclass(frozen=True, eq=False)
class _Cooler(FileSource):
    """The span of a chromosome is its rows in the table of bins."""

    group: str
    values: str

    def pixels(self, chrom: str, first: int, last: int, width: int | None) -> Iterator[Pixels]:
        zero, end = self.spans[chrom]
        if (low := zero + first) >= (high := min(zero + last, end)):
            return
        (offsets,) = self._read(slice(low, high + 1), "indexes/bin1_offset")
        for at, to in row_runs(offsets := offsets.astype(np.int64)):
            columns, values = self._read(slice(offsets[at], offsets[to]), "pixels/bin2_id", self.values)
            for row, span in row_pieces(offsets[at : to + 1] - offsets[at], low + at, _IN_CACHE):
                self._check(row, col := columns[span], offsets[at] + span.start)
                near = col < (high if width is None else row + width)
                keep = slice(None) if near.all() else np.flatnonzero(near)
                yield Pixels(row[keep] - zero, col[keep] - np.int64(zero), values[span][keep])

    def _check(self, row: np.ndarray, col: np.ndarray, start: int) -> None:
        """The index stands in for bin1_id, which is read only if the order of the columns casts doubt on it."""
        falls = np.flatnonzero(col[1:] < col[:-1])
        if (below := (col < row).any()) or (row[falls] == row[falls + 1]).any():
            _check_sorted(self._read(slice(start, start + len(row)), "pixels/bin1_id")[0], row, self.stamp.path)
        if below:
            raise InputError(
                f"{self.stamp.path} has pixels below the diagonal, although it says that it stores the upper "
                "triangle; write it again with `cooler dump` and `cooler load`."
            )

    def _read(self, span: slice, *names: str) -> list[np.ndarray]:
        if not (self.is_draft and span.stop - span.start <= _FEW):
            return _columns(self.stamp, self.group, names, span.start, span.stop)
        start = int(span.start) // _STRETCH * _STRETCH
        stretch = _kept_columns(self.stamp, self.group, names, start, start + _STRETCH + _FEW)
        return [each[span.start - start : span.stop - start] for each in stretch]


def _columns(stamp: FileStamp, group: str, names: tuple[str, ...], start: int, stop: int) -> list[np.ndarray]:
    with stamp.unchanged(), open_hdf5(stamp.path, group) as opened:
        return [opened[name][start:stop] for name in names]


_kept_columns = lru_cache(maxsize=16)(_columns)


def _check_sorted(stated_rows: np.ndarray, rows: np.ndarray, owner: object) -> None:
    if not np.array_equal(stated_rows, rows):
        raise InputError(
            f"{owner} has pixels that are not sorted as its index says, which cooler's schema forbids; "
            "write it again with `cooler dump` and `cooler load`, which sorts them."
        )


def hdf5_format(given: MapInput) -> str | None:
    """The format of what an HDF5 file holds at the address."""
    refuse_endless(FileStamp.of(given.file))
    with open_hdf5(given.file, given.inside) as group:
        if "cells" in group:
            return "scool"
        if "matrix" in group and "intervals" in group:
            return "hicexplorer"
        if "pixels" in group:
            return "mcool" if "resolutions" in given.inside.split("/") else "cool"
        if "regions" in group or "edges" in group:
            raise InputError(f"{given} is in FAN-C's format; convert it with `fanc to-cooler {given} out.mcool`.")
        return "mcool" if _collections(group) else None


def cell_addresses(given: MapInput) -> list[MapInput]:
    with open_hdf5(given.file, inside := f"{given.inside}/cells".lstrip("/")) as group:
        if not len(group):
            raise InputError(f"{given} holds no cells; check the step that wrote it.")
        return [replace(given, inside=f"{inside}/{name}") for name in group]


def cooler_resolutions(given: MapInput) -> list[int]:
    with open_hdf5(given.file, given.inside) as group:
        return sorted(filter(None, _zoom_levels(group, given)))


def read_cooler(given: MapInput) -> ContactMap:
    with open_hdf5(given.file, given.inside) as group:
        levels, asked = _zoom_levels(group, given), given.resolution
        even = list(filter(None, levels))
        from_fragments = None in levels and (not even or (asked and all(asked % size for size in even)))
        return _read_collection(levels[None if from_fragments else stored_resolution(even, asked, given.file)], given)


def _zoom_levels(group: h5py.Group, given: MapInput) -> dict[int | None, h5py.Group]:
    """The coolers of one sample, by resolution. The first .mcool files had their levels at the top."""
    found = _collections(group)
    levels = {_bin_size(each): each for each in found.values()}
    samples = list(dict.fromkeys(_ZOOM_LEVEL.sub("", name) for name in found))
    if len(samples) > 1 or len(levels) < len(found):
        names = [f"{given.inside}/{name}".strip("/") for name in (samples if all(samples) else found)]
        raise InputError(
            f"{given} holds several maps: {listing(names, 12)}. Choose one, as in {given.file}::{names[0]}."
        )
    return levels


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


def _bin_size(group: h5py.Group) -> int | None:
    """The size of the bins, if they have one."""
    if (stated := text_of(group.attrs.get("bin-size")).removesuffix(".0")).isdecimal() and int(stated):
        return int(stated)
    starts, ends = integers(group, "bins/start"), integers(group, "bins/end")
    return None if (grid := BinGrid.of_intervals(starts, ends)).uneven(starts, ends).any() else grid.size


def _read_collection(group: h5py.Group, given: MapInput) -> ContactMap:
    """One collection of bins and pixels, checked against the schema."""
    names = list(map(text_of, column(group, "chroms/name", "SO")[:]))
    lengths, firsts = integers(group, "chroms/length"), integers(group, "indexes/chrom_offset")
    n_bins, values = len(column(group, "bins/start")), _value_column(group, given)
    bin1, bin2, counts = (column(group, name, most=np.inf) for name in ("pixels/bin1_id", "pixels/bin2_id", values))
    if not (len(set(names)) == len(names) == len(lengths) == len(firsts) - 1 and len(bin1) == len(bin2) == len(counts)):
        raise corrupt(given, "its columns differ in length, or two chromosomes have one name")
    if not n_bins or firsts[0] != 0 or firsts[-1] != n_bins or (np.diff(firsts) < 0).any():
        raise corrupt(given, "its index does not fit its bins")
    offsets = row_index(group, "indexes/bin1_offset", n_bins, len(bin1))
    sampled, has_lower = _sampled(offsets, bin1, bin2, counts, given)
    is_square = has_lower or text_of(group.attrs.get("storage-mode")) == "square"
    stated = (stated_assembly(text_of(group.attrs.get(name))) for name in ("genome-assembly", "assembly"))
    assembly, sizes = next(filter(None, stated), None), dict(zip(names, lengths.tolist(), strict=True))

    total = group.attrs.get("sum") if values == "pixels/count" else None
    total = total.item() if isinstance(total, np.integer | np.floating) and 0 <= total < np.inf else None
    spans = dict(zip(names, zip(firsts[:-1].tolist(), firsts[1:].tolist(), strict=True), strict=True))
    stamp, size = FileStamp.of(group.file.filename), _bin_size(group) or 0
    checksum = checksum_of([offsets.tobytes(), *sampled, str(float(total or 0)).encode()])
    source = _Cooler(stamp, size, spans, checksum, total, len(names), group.name, values)
    if size and not is_square and np.array_equal(np.diff(firsts), -(-lengths // size)):
        return ContactMap(source, size, sizes, assembly)

    # The attributes do not explain the bins of restriction fragments, or those of a file that was cut to a region.
    starts, codes = integers(group, "bins/start"), np.repeat(np.arange(len(names)), np.diff(firsts))
    if ((np.diff(starts) < 0) & (np.diff(codes) == 0)).any():
        raise corrupt(given, "its bins are not sorted")
    bins = BinTable.of(pd.Categorical.from_codes(codes, names), starts, integers(group, "bins/end"), given, given.row)
    sizes = {name: max(sizes[name], end - 1) for name, end in bins.chromsizes.items()}
    if not is_square:
        return replace(bins.map_of(source, on_grid=False), chromsizes=sizes, assembly=assembly)
    for row, span in row_pieces(offsets):  # Either triangle may hold a cell, or both.
        _check_sorted(bin1[span], row, given)
    return replace(
        bins.store(sparse_cells(offsets, bin2, counts), given, given.row), chromsizes=sizes, assembly=assembly
    )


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


def read_hicexplorer(given: MapInput) -> ContactMap:
    import hdf5plugin  # noqa: F401 (it lets h5py unpack the blosc compression that HiCExplorer uses)

    with open_hdf5(given.file) as file:
        chroms = np.char.decode(column(file, "intervals/chr_list", "SO")[:].astype("S"), "utf-8")
        starts, ends = integers(file, "intervals/start_list"), integers(file, "intervals/end_list")
        columns, values = column(file, "matrix/indices", "iu", np.inf), column(file, "matrix/data", most=np.inf)
        if not 0 < len(chroms) == len(starts) == len(ends) or len(columns) != len(values):
            raise corrupt(given, "its lists differ in length")
        cells = sparse_cells(row_index(file, "matrix/indptr", len(chroms), len(values)), columns, values)
        return BinTable.of(chroms, starts, ends, given, given.row).store(cells, given, given.row)
