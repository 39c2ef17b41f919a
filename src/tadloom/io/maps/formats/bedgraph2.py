"""bedGraph2, as `cooler dump --join` writes it: two intervals and a count. A balanced value may follow."""

from dataclasses import replace

import numpy as np

from tadloom.errors import InputError
from tadloom.io.maps.bin_table import size_for_uneven
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.grid import grid_of_intervals, uneven_bins
from tadloom.io.maps.layouts import ListLayout, ListShapes
from tadloom.io.maps.lists import ListCollector, parsed_blocks
from tadloom.io.tables import locate, refuse

_ROWS = ListShapes("bedgraph2", {"cnncnnvv?": "chrom1 pos1 end1 chrom2 pos2 end2 value -"})


def _fits(given: MapInput) -> bool:
    layout = _ROWS.fitted(given.preview)
    return layout is not None and all(
        np.median(layout.numbers(f"end{n}") - layout.numbers(f"pos{n}")) > 30 for n in "12"
    )


def _read(given: MapInput) -> ContactMap:
    layout = _ROWS.layout(given.preview)
    try:
        return _read_even(given, layout)
    except _UnevenBins as found:
        size, warnings = size_for_uneven(given, *found.args)
    return _read_fragments(given, layout, size).warned(*warnings)


class _UnevenBins(Exception):
    """Holds the lengths of some bins, and the place of the first that is off the grid."""


def _read_even(given: MapInput, layout: ListLayout) -> ContactMap:
    first, blocks = parsed_blocks(layout, given)
    grid = grid_of_intervals(first[["pos1", "pos2"]].to_numpy(), first[["end1", "end2"]].to_numpy())
    collector, short_ends = None, dict[str, int]()
    for block in blocks:
        starts, ends = block[["pos1", "pos2"]].to_numpy(), block[["end1", "end2"]].to_numpy()
        refuse(layout.preview.source, block.index, (ends < starts).any(axis=1), "a bin ends before it starts.")
        if (uneven := uneven_bins(grid, starts, ends, np.array(True)).any(axis=1)).any():
            raise _UnevenBins(ends - starts, locate(layout.preview.source, block.index[uneven.argmax()]))
        for side, short in enumerate((ends - starts < grid.size - 1).T):
            for chrom, end in set(zip(block[f"chrom{side + 1}"][short], ends[short, side].tolist(), strict=True)):
                short_ends[str(chrom)] = min(end, short_ends.get(str(chrom), end))
        collector = collector or ListCollector(given, layout, grid.size)
        collector.add(block, *(starts // grid.size).T)
    assert collector
    opened = collector.finish()
    if any(end <= opened.chromsizes[chrom] - grid.size for chrom, end in short_ends.items()):
        raise _UnevenBins(ends - starts, str(given))  # Only a chromosome's last bin may be short.
    return replace(opened, chromsizes=opened.chromsizes | short_ends)


def _read_fragments(given: MapInput, layout: ListLayout, size: int) -> ContactMap:
    collector, sides = ListCollector(given, layout, size, repeats_add_up=True), set()
    for block in parsed_blocks(layout, given)[1]:
        within = block[block["chrom1"] == block["chrom2"]]
        sides |= set(np.unique(np.sign(within["pos2"] - within["pos1"])))
        collector.add(block, *((block[f"pos{n}"] + block[f"end{n}"]).to_numpy() // 2 // size for n in "12"))
    if sides >= {-1, 1}:
        raise InputError(f"{given} has bins of unequal size in both triangles; keep only the upper triangle.")
    return collector.finish()


BEDGRAPH2 = MapFormat("bedgraph2", _fits, _read)
