"""What the readers of lists of contacts share: rows become cells, and the chromosomes are learnt on the way."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.limits import MAX_BINS, MAX_POSITION, unusable_counts, why_unusable
from tadloom.io.maps.contact_map import ContactMap, Pixels
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.grid import BinGrid, grid_of_positions, in_natural_order
from tadloom.io.maps.layouts import ListLayout, header_values
from tadloom.io.maps.options import stored_resolution
from tadloom.io.maps.spool import SpoolWriter
from tadloom.io.numbers import chrom_name
from tadloom.io.tables import numbers, positions, refuse

log = logging.getLogger(__name__)

_SMALLEST_BIN = 10
"""Positions on a finer grid than this are bin numbers."""


def parsed_blocks(layout: ListLayout, given: MapInput) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """The first block, from which the grid is learnt, and all blocks. Positions and values are checked numbers."""
    source = layout.preview.source

    def parsed(block: pd.DataFrame) -> pd.DataFrame:
        block = block.assign(**{role: positions(block[role], source) for role in block if role[:3] in ("pos", "end")})
        if "value" in block:
            block["value"] = values = numbers(block["value"], source)
            refuse(source, block.index, unusable_counts(values), lambda row: why_unusable(values[row]))
        return block

    blocks = map(parsed, layout.blocks())
    if (first := next(blocks, None)) is None:
        raise InputError(f"{given} holds no contacts; check the step that wrote it.")
    return first, chain([first], blocks)


class ListCollector:
    """Gathers the binned rows of a list into a map."""

    def __init__(self, given: MapInput, layout: ListLayout, resolution: int, *, repeats_add_up: bool = False) -> None:
        stored_resolution([resolution], given.resolution, given)
        self.source, self.resolution = layout.preview.source, resolution
        stated = (words for words in header_values(layout.preview, "chromsize") if len(words) == 2)
        self._stated = {name: int(size) for name, size in stated if re.fullmatch("[0-9]{1,10}", size) and int(size)}
        self._assembly = " ".join(next(header_values(layout.preview, "genome_assembly"), []))
        self._codes = {name: code for code, name in enumerate(self._stated)}
        self._last_bins = np.zeros(0, dtype=np.int64)
        self._spool = SpoolWriter(given, repeats_add_up=repeats_add_up)

    def add(self, block: pd.DataFrame, bins1: np.ndarray, bins2: np.ndarray) -> None:
        """A row without a value is one contact."""
        chrom1, chrom2 = self._number(block["chrom1"], bins1), self._number(block["chrom2"], bins2)
        values = block["value"].to_numpy() if "value" in block else np.ones(len(block), dtype=np.int32)
        self._spool.add(chrom1, chrom2, Pixels(bins1, bins2, values))

    def finish(self, used: Mapping[str, Any] = {}) -> ContactMap:
        source = self._spool.finish(list(self._codes), self.resolution)
        reached = zip(self._codes, ((self._last_bins + 1) * self.resolution).tolist(), strict=False)
        unstated = in_natural_order({name: size for name, size in reached if name not in self._stated})
        sizes = self._stated | unstated
        return ContactMap(source, self.resolution, sizes, self._assembly, not unstated, dict(used))

    def _number(self, chroms: pd.Series, bins: np.ndarray) -> np.ndarray:
        """The chromosomes' numbers, once the bins are known to lie on them."""
        local, found = pd.factorize(chroms)
        names = [chrom_name(str(name)) for name in found.tolist()]
        is_missing = np.array([*(not name for name in names), True])[local]
        refuse(self.source, chroms.index, is_missing, "a chromosome is missing.")
        ends = np.array([self._stated.get(name, MAX_POSITION) for name in names], dtype=np.int64)
        beyond = bins >= np.minimum(-(-ends // self.resolution), MAX_BINS)[local]
        refuse(self.source, chroms.index, beyond, lambda row: self._beyond(names[local[row]], int(bins[row])))
        codes = np.array([self._codes.setdefault(name, len(self._codes)) for name in names], dtype=np.int32)[local]
        self._last_bins = np.pad(self._last_bins, (0, len(self._codes) - len(self._last_bins)))
        np.maximum.at(self._last_bins, codes, bins)
        return codes

    def _beyond(self, chrom: str, number: int) -> str:
        where = f"bin {number:,} of {format_size(self.resolution)} lies beyond"
        if number * self.resolution >= self._stated.get(chrom, np.inf):
            return f"{where} the end of {chrom}, at {self._stated[chrom]:,}; check the position and the assembly."
        return f"{where} the limit of {MAX_BINS:,} bins and {MAX_POSITION:,} bp; check the position and the bin size."


def read_counts(given: MapInput, layout: ListLayout) -> ContactMap:
    """Counts at the positions or the numbers of bins."""
    first, blocks = parsed_blocks(layout, given)
    ends = first[["pos1", "pos2"]].to_numpy()
    grid, unnamed = grid_of_positions(ends), "chrom1" not in first
    numbered = ends.max() <= MAX_BINS if grid is None else grid.size < _SMALLEST_BIN
    hint = ", or for a HiC-Pro matrix its table of bins with --bins" if numbered and unnamed else ""
    given.need(chrom=unnamed, resolution=numbered or grid is None, hint=hint)
    used: dict[str, Any] = {"chrom": given.options["chrom"]} if unnamed else {}
    if numbered and given.options.get("first_bin") is not None:
        used["first_bin"] = given.options["first_bin"]
    if numbered or grid is None:
        grid = BinGrid(given.resolution or 1, 0)
    collector, lowest = ListCollector(given, layout, grid.size), MAX_POSITION
    for block in blocks:
        if unnamed and given.locus:
            chrom = pd.Categorical.from_codes(np.zeros(len(block), dtype=np.int8), [given.locus.chrom])
            block = block.assign(chrom1=chrom, chrom2=chrom)
        ends = block[["pos1", "pos2"]].to_numpy()
        lowest = min(lowest, ends.min())
        if numbered:
            bins = ends - used.get("first_bin", 0)
            refuse(
                collector.source, block.index, (bins < 0).any(axis=1), "there is a bin 0, so leave out --first-bin 1."
            )
        else:
            bins, why = ends // grid.size, f"a position is off the file's grid of {format_size(grid.size)}"
            refuse(collector.source, block.index, grid.misses(ends).any(axis=1), f"{why}; correct or remove the line.")
        collector.add(block, *bins.T)
    if numbered and lowest > 0 and "first_bin" not in used:
        used["first_bin"] = 0
        doubt = "has bin numbers but no bin 0. They are taken to count from 0; say which with --first-bin 0 or 1."
        return collector.finish(used).warned(f"{given} {doubt}")
    return collector.finish(used)


def read_pairs(given: MapInput, layout: ListLayout) -> ContactMap:
    """Single contacts, perhaps with a weight, at positions that count from 1. Those that are marked are left out."""
    first, blocks = parsed_blocks(layout, given)
    distinct = np.unique(first[["pos1", "pos2"]].to_numpy())
    # Some pipelines write pairs that are already binned, at the starts of their bins.
    step = int(np.gcd.reduce(distinct)) if len(distinct) >= 10 else 1
    binned = step % 100 == 0 and 2 * np.median(np.diff(distinct)) <= 3 * step
    if (size := given.resolution or (step if binned else None)) is None:
        raise InputError(f"{given} lists single contacts; give the size to bin them at with -r/--resolution.")
    if binned and step >= 1000:
        stored_resolution([step], size, given)
    collector, unmapped, duplicates = ListCollector(given, layout, size, repeats_add_up=True), 0, 0
    for block in blocks:
        lost = ((block["chrom1"] == "!") | (block["chrom2"] == "!")).to_numpy()
        again = (block["type"] == "DD").to_numpy() & ~lost if "type" in block else np.zeros(len(block), dtype=bool)
        unmapped, duplicates = unmapped + int(lost.sum()), duplicates + int(again.sum())
        block = block[~(lost | again)] if lost.any() or again.any() else block
        collector.add(block, *(np.maximum(block[end].to_numpy() - (not binned), 0) // size for end in ("pos1", "pos2")))
    if unmapped or duplicates:
        log.info("Left out of %s: %s unmapped pairs and %s duplicates.", given, f"{unmapped:,}", f"{duplicates:,}")
    return collector.finish()
