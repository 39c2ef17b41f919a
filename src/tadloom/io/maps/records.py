"""Lists of contacts: triplets, HiC-Pro, bedGraph2, five-column contacts, and pairs that are binned as they are read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.limits import MAX_BINS, MAX_POSITION, unusable_counts, why_unusable
from tadloom.io.maps.bin_table import read_bin_table
from tadloom.io.maps.blocks import Block
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.grid import (
    Grid,
    grid_of_intervals,
    grid_of_positions,
    in_natural_order,
    unequal_bins_error,
    uneven_bins,
)
from tadloom.io.maps.layouts import Layout
from tadloom.io.maps.options import ReadOptions, ask_for, asked_resolution, stored_resolution
from tadloom.io.maps.spool import SpoolWriter

_SMALLEST_BIN = 10
"""Positions on a finer grid than this are bin numbers."""


class _Cells(NamedTuple):
    """A block's rows as bins. Chromosomes are indices into `names`."""

    names: list[str]
    chrom1: np.ndarray
    chrom2: np.ndarray
    bin1: np.ndarray
    bin2: np.ndarray


class _Reader:
    """Gathers blocks into a map. A subclass says how rows become bins."""

    def __init__(self, layout: Layout, first: Block, options: ReadOptions, owner: object) -> None:
        self.format, self.options, self.owner = layout.format, options, owner
        self.used: dict[str, Any] = {}
        self.stated_sizes: Mapping[str, int] = {}
        self.sizes: dict[str, int] = {}
        self.resolution = self.start(first)
        stored_resolution([self.resolution], asked_resolution(options), owner)

    def start(self, first: Block) -> int:
        """Learn the grid from the first block, and return its bin size."""
        raise NotImplementedError

    def bins(self, block: Block, end: str) -> np.ndarray:
        """The bins of the rows' end `1` or `2`."""
        raise NotImplementedError

    def cells(self, block: Block) -> _Cells:
        first, second = block.table["chrom1"].cat, block.table["chrom2"].cat
        block.refuse(
            (block.table[["chrom1", "chrom2"]] == "").any(axis=1).to_numpy(), lambda row: "a chromosome is missing."
        )
        names = first.categories.union(second.categories)
        codes = (names.get_indexer(each.categories)[each.codes] for each in (first, second))
        return _Cells(names.tolist(), *codes, self.bins(block, "1"), self.bins(block, "2"))  # type: ignore[call-arg]

    def read(self, blocks: Iterator[Block]) -> ContactMap:
        spool, counted = SpoolWriter(self.owner), False
        for block in blocks:
            counted = "value" not in block.table
            cells, values = self.cells(block), np.ones(len(block.table)) if counted else _values(block)
            self._extend_chromosomes(block, cells)
            within = cells.chrom1 == cells.chrom2
            spool.between_chromosomes += float(values.sum(where=~within & np.isfinite(values)))
            rows = np.flatnonzero(within)
            for code, chosen in pd.Series(rows).groupby(cells.chrom1[rows]).indices.items():
                row, col, value = (each[rows[chosen]] for each in (cells.bin1, cells.bin2, values))
                spool.add(cells.names[code], *(_tally(row, col) if counted else (row, col, value)))
        self.sizes.pop("!", None)  # The name that pairs files give to unmapped reads.
        source = spool.finish(self.resolution, repeats_add_up=counted)
        sizes = dict(self.stated_sizes) | {
            name: size for name, size in in_natural_order(self.sizes).items() if name not in self.stated_sizes
        }
        known = self.sizes.keys() <= self.stated_sizes.keys()
        return ContactMap("", None, self.format, self.resolution, sizes, None, source, known, self.used)

    def _extend_chromosomes(self, block: Block, cells: _Cells) -> None:
        n_bins = np.array([-(-self.stated_sizes.get(name, MAX_POSITION) // self.resolution) for name in cells.names])
        for codes, bins in ((cells.chrom1, cells.bin1), (cells.chrom2, cells.bin2)):
            block.refuse(
                bins >= np.minimum(n_bins, MAX_BINS)[codes],
                lambda row, codes=codes, bins=bins: self._beyond(cells.names[codes[row]], bins[row]),  # type: ignore[misc]
            )
            for code, last in pd.Series(bins).groupby(codes).max().items():
                name = cells.names[code]
                self.sizes[name] = max(self.sizes.get(name, 0), (last + 1) * self.resolution)

    def _beyond(self, chrom: str, number: int) -> str:
        where = f"bin {number:,} of {format_size(self.resolution)} lies beyond"
        if number * self.resolution >= self.stated_sizes.get(chrom, np.inf):
            return f"{where} the end of {chrom}, at {self.stated_sizes[chrom]:,}; check the position and the assembly."
        return f"{where} the limit of {MAX_BINS:,} bins and {MAX_POSITION:,} bp; check the position and the bin size."


class _Pairs(_Reader):
    """Single contacts at positions that count from 1."""

    def start(self, first: Block) -> int:
        if (resolution := asked_resolution(self.options)) is None:
            raise InputError(f"{self.owner} lists single contacts; give the size to bin them at with -r/--resolution.")
        return resolution

    def bins(self, block: Block, end: str) -> np.ndarray:
        return np.maximum(_whole(block, "pos" + end) - 1, 0) // self.resolution


class _Positions(_Reader):
    """Counts at the positions or numbers of bins."""

    def start(self, first: Block) -> int:
        positions, asked = np.append(_whole(first, "pos1"), _whole(first, "pos2")), asked_resolution(self.options)
        grid, unnamed = grid_of_positions(positions), "chrom1" not in first.table
        self.numbered = positions.max() <= MAX_BINS if grid is None else grid.size < _SMALLEST_BIN
        hint = ", or for a HiC-Pro matrix its table of bins with --bins" if self.numbered and unnamed else ""
        ask_for(self.options, self.owner, chrom=unnamed, resolution=self.numbered or grid is None, hint=hint)
        if unnamed:
            self.used["chrom"] = self.options["chrom"]
        self.grid = grid if grid and not self.numbered else Grid(asked or 1, 0)
        self.lowest = MAX_POSITION
        if self.numbered and (first_bin := self.options.get("first_bin")) is not None:
            self.used["first_bin"] = first_bin
        return self.grid.size

    def cells(self, block: Block) -> _Cells:
        if "chrom1" in block.table:
            return super().cells(block)
        same = np.zeros(len(block.table), dtype=np.int8)
        return _Cells([self.used["chrom"]], same, same, self.bins(block, "1"), self.bins(block, "2"))

    def bins(self, block: Block, end: str) -> np.ndarray:
        positions = _whole(block, "pos" + end)
        if self.numbered:
            first_bin, self.lowest = self.used.get("first_bin", 0), min(self.lowest, positions.min())
            block.refuse(positions < first_bin, lambda row: "there is a bin 0, so leave out --first-bin 1.")
            return positions - first_bin
        block.refuse(
            self.grid.misses(positions),
            lambda row: (
                f"the position {positions[row]} is off the file's grid of {format_size(self.grid.size)}; "
                "correct or remove the line."
            ),
        )
        return positions // self.grid.size

    def read(self, blocks: Iterator[Block]) -> ContactMap:
        contact_map = super().read(blocks)
        if self.numbered and self.lowest > 0 and "first_bin" not in self.used:
            self.used["first_bin"] = 0
            doubt = "has bin numbers but no bin 0. They are taken to count from 0; say which with --first-bin 0 or 1."
            return replace(contact_map, warnings=(f"{self.owner} {doubt}",))
        return contact_map


class _Intervals(_Reader):
    """bedGraph2: counts between two intervals."""

    def start(self, first: Block) -> int:
        self.grid = grid_of_intervals(
            *(np.append(_whole(first, f"{at}1"), _whole(first, f"{at}2")) for at in ("pos", "end"))
        )
        self.short_ends: dict[str, int] = {}
        return self.grid.size

    def bins(self, block: Block, end: str) -> np.ndarray:
        starts, ends = _whole(block, "pos" + end), _whole(block, "end" + end)
        if (uneven := uneven_bins(self.grid, starts, ends, np.ones(len(starts), dtype=bool))).any():
            raise unequal_bins_error(block.locate(int(uneven.argmax())))
        short = ends - starts < self.grid.size - 1
        for chrom, position in set(zip(block.table["chrom" + end][short], ends[short].tolist(), strict=True)):
            self.short_ends[chrom] = min(position, self.short_ends.get(chrom, position))
        return starts // self.grid.size

    def read(self, blocks: Iterator[Block]) -> ContactMap:
        contact_map = super().read(blocks)
        for chrom, end in self.short_ends.items():  # Only a chromosome's last bin may be short.
            if end <= contact_map.chromsizes.get(chrom, 0) - self.resolution:
                raise unequal_bins_error(self.owner)
            contact_map.chromsizes[chrom] = end
        return contact_map


class _HicPro(_Reader):
    """Counts between the ids of a table of bins."""

    def start(self, first: Block) -> int:
        bins: Any = self.options["bins"]
        self.format, self.table = "hic-pro", read_bin_table(bins)
        self.used["bins"] = None if isinstance(bins, pd.DataFrame) else str(Path(bins).resolve())
        self.sizes = dict(self.table.chromsizes)
        if any(size % self.table.resolution for size in self.sizes.values()):
            self.stated_sizes = self.table.chromsizes
        return self.table.resolution

    def cells(self, block: Block) -> _Cells:
        first, second = self.bins(block, "1"), self.bins(block, "2")
        chrom, number = self.table.chrom, self.table.number
        return _Cells(list(self.table.chromsizes), chrom[first], chrom[second], number[first], number[second])

    def bins(self, block: Block, end: str) -> np.ndarray:
        ids = _whole(block, "pos" + end)
        rows = self.table.ids.get_indexer(ids)
        block.refuse(
            rows < 0, lambda row: f"the bin {ids[row]} is not in --bins; give the table made with this matrix."
        )
        return rows


def read_records(
    layout: Layout, blocks: Iterator[Block], options: ReadOptions, owner: object, sizes: Mapping[str, int] | None = None
) -> ContactMap:
    """The map of a list of contacts, given any chromosome sizes that its header states."""
    if (first := next(blocks, None)) is None:
        raise InputError(f"{owner} holds no contacts; check the step that wrote it.")
    kind: type[_Reader] = _Positions
    if "value" not in layout.columns:
        kind = _Pairs
    elif "end1" in layout.columns:
        kind = _Intervals
    elif layout.format == "triplets" and options.get("bins") is not None:
        kind = _HicPro
    reader = kind(layout, first, options, owner)
    reader.stated_sizes = sizes or reader.stated_sizes
    return reader.read(chain([first], blocks))


def _whole(block: Block, role: str) -> np.ndarray:
    values = block.table[role].to_numpy()
    block.refuse(
        ~((values >= 0) & (values <= MAX_POSITION) & (values == np.floor(values))),
        lambda row: f"{values[row]:.15g} is not a position; positions are whole numbers from 0 to {MAX_POSITION:,}.",
    )
    return values.astype(np.int64)


def _values(block: Block) -> np.ndarray:
    values = block.table["value"].to_numpy()
    block.refuse(unusable_counts(values), lambda row: why_unusable(values[row]))
    return values


def _tally(row: np.ndarray, col: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    keys, counts = np.unique(np.minimum(row, col) * MAX_BINS + np.maximum(row, col), return_counts=True)
    return keys // MAX_BINS, keys % MAX_BINS, counts
