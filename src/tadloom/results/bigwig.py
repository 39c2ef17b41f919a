"""Writing bigWig (Kent et al. 2010) from arrays.

Both trees of the format are written as a single node, which holds up to 65,535 entries.
"""

import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

_FILE, _CHROMS, _INDEX = 0x888FFC26, 0x78CA8C91, 0x2468ACE0
"""The signatures of the file and of its two trees."""
_HEADER, _ZOOM, _SUMMARY = struct.Struct("<IHHQQQHHQQIQ"), struct.Struct("<IIQQ"), struct.Struct("<Q4d")
_SECTION, _BEDGRAPH = struct.Struct("<5IBBH"), 1
_ROWS = 2048
"""In a compressed block."""
_ZOOMS = (16, 128, 1024)
"""Each level summarises windows of this many intervals. It is made from the one before."""
_INTERVAL = [("start", "<u4"), ("end", "<u4"), ("value", "<f4")]
_WINDOW = [(name, "<u4") for name in ("chrom", "start", "end", "bases")] + [
    (name, "<f4") for name in ("least", "most", "total", "squares")
]


def write_bigwig(rows: pd.DataFrame, chromsizes: Mapping[str, int], path: Path) -> None:
    """`rows` has `chrom`, `start`, `end` and `value`; its intervals are of about one size and do not overlap."""
    names = sorted(chromsizes, key=str.encode)
    codes, present = pd.factorize(rows["chrom"])
    rows = rows.assign(chrom=pd.Index(names).get_indexer(present)[codes])
    rows = rows.iloc[np.lexsort((rows["start"], rows["chrom"]))]
    bases, values = rows["end"] - rows["start"], rows["value"]
    rows = rows.assign(bases=bases, least=values, most=values, total=values * bases, squares=values**2 * bases)
    joining = {"chrom": "first", "start": "min", "end": "max", "least": "min", "most": "max"} | dict.fromkeys(
        ("bases", "total", "squares"), "sum"
    )
    sizes = [size for factor in _ZOOMS if (size := factor * int(bases.max())) < 2**32]

    with path.open("wb") as file:
        summary_at = file.seek(_HEADER.size + len(sizes) * _ZOOM.size)
        file.write(_SUMMARY.pack(bases.sum(), values.min(), values.max(), rows["total"].sum(), rows["squares"].sum()))
        chroms_at, longest = file.tell(), max(len(name.encode()) for name in names)
        file.write(struct.pack("<4I2QBBH", _CHROMS, len(names), longest, 8, len(names), 0, 1, 0, len(names)))
        for number, name in enumerate(names):
            file.write(struct.pack(f"<{longest}s2I", name.encode(), number, chromsizes[name]))
        data_at, index_at = _write_level(file, rows, zoomed=False)
        zooms = []
        for size in sizes:
            rows = rows.groupby(rows["chrom"] * 2**32 + rows["start"] // size).agg(joining).reset_index(drop=True)
            zooms.append(_ZOOM.pack(size, 0, *_write_level(file, rows, zoomed=True)))
        file.write(struct.pack("<I", _FILE))
        file.seek(0)
        largest_block = _ROWS * np.dtype(_WINDOW).itemsize
        file.write(
            _HEADER.pack(_FILE, 4, len(sizes), chroms_at, data_at, index_at, 0, 0, 0, summary_at, largest_block, 0)
        )
        file.writelines(zooms)


def _write_level(file: BinaryIO, rows: pd.DataFrame, zoomed: bool) -> tuple[int, int]:
    """Write the blocks of one level and their index, and return where each of the two begins."""
    fields = _WINDOW if zoomed else _INTERVAL
    records = np.asarray(np.rec.fromarrays([rows[name] for name, _ in fields], fields))
    chroms = rows["chrom"].to_numpy()
    firsts = np.flatnonzero(rows.groupby("chrom").cumcount() % _ROWS == 0)
    data_at, leaves = file.tell(), []
    file.write(struct.pack("<I", len(rows)) if zoomed else struct.pack("<Q", len(firsts)))
    stops = np.append(firsts[1:], len(rows))
    blocks = chroms[firsts], records["start"][firsts], records["end"][stops - 1], firsts, stops
    for chrom, start, end, first, stop in np.column_stack(blocks).tolist():
        at, block = file.tell(), records[first:stop]
        head = b"" if zoomed else _SECTION.pack(chrom, start, end, 0, 0, _BEDGRAPH, 0, len(block))
        leaves.append((chrom, start, chrom, end, at, file.write(zlib.compress(head + block.tobytes(), 1))))
    index_at, extent = file.tell(), (*leaves[0][:2], *leaves[-1][2:4])
    file.write(struct.pack("<IIQ4IQII", _INDEX, len(leaves), len(leaves), *extent, index_at, _ROWS, 0))
    file.write(struct.pack("<BBH", 1, 0, len(leaves)))
    file.writelines(struct.pack("<4I2Q", *leaf) for leaf in leaves)
    return data_at, index_at
