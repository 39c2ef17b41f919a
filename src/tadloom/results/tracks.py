"""Browser tracks: BED for IGV and UCSC, BEDPE for Juicebox and HiGlass, bigWig for scores.

pybigtools, which reads these files for us, takes its values one at a time; for a genome's edges that took longer than
calling half of it. Both trees of the format are written as a single node, which holds up to 65,535 entries.
"""

import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from tadloom.results.folder import safe_name

Writers = dict[str, Callable[[Path], object]]

_LEVEL_COLORS = ("0,114,178", "0,158,115", "230,159,0", "204,121,167", "86,180,233")
_MOST_IN_BIGWIG = 50_000
_BEDPE_HEADER = ("#chr1", "x1", "x2", "chr2", "y1", "y2", "name", "score", "strand1", "strand2", "color")


def tracks_of(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Writers:
    """The tracks that a result's tables give, by file name. A table of several conditions gives one for each."""
    tracks: Writers = {}
    for suffix, domains in _by_condition(tables.get("domains"), "start", "end"):
        tracks[f"domains{suffix}.bed"] = partial(_write_bed, domains, "id")
        tracks[f"domains{suffix}.bedpe"] = partial(_write_bedpe, domains)
    for suffix, boundaries in _by_condition(tables.get("boundaries"), "start", "end"):
        tracks[f"boundaries{suffix}.bed"] = partial(_write_bed, boundaries, "pattern")
    for suffix, changes in _by_condition(tables.get("changes"), "start", "end", "change"):
        changed = changes[~changes["change"].isin(["unchanged", "untested"])]
        tracks[f"changes{suffix}.bed"] = partial(_write_bed, changed, "change")
    for suffix, scores in _by_condition(tables.get("scores"), "position"):
        score = "score" if "score" in scores else "differential_score"
        for stem, column in {"scores": score, "insulation": "insulation"}.items():
            if column in scores and run.get("chromsizes") and run.get("resolution") and scores[column].notna().any():
                tracks |= _signal_track(f"{stem}{suffix}", scores, column, run)
    return tracks


def why_no_bigwig(chromsizes: Mapping[str, int]) -> str | None:
    """bigWig counts positions in 32 bits, and ours has one node for all chromosomes."""
    if max(chromsizes.values()) >= 2**32:
        return "bigWig cannot hold a chromosome of over 4.29 Gb"
    if len(chromsizes) > _MOST_IN_BIGWIG:
        return f"bigWig is not written for over {_MOST_IN_BIGWIG:,} scaffolds"
    return None


def _signal_track(stem: str, scores: pd.DataFrame, column: str, run: Mapping[str, Any]) -> Writers:
    arguments = scores, column, run["chromsizes"], run["resolution"]
    if why_no_bigwig(run["chromsizes"]):
        return {f"{stem}.bedGraph": partial(_write_bedgraph, *arguments)}
    return {f"{stem}.bw": partial(_write_bigwig, *arguments)}


def _by_condition(table: pd.DataFrame | None, *needed: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if table is None or not {"chrom", *needed} <= set(table.columns):
        return
    if "condition" not in table or (names := contrast_names(table)).nunique() <= 1:
        yield "", table
        return
    groups = {str(condition): rows for condition, rows in table.groupby(names, sort=False)}
    alike = len({safe_name(condition).lower() for condition in groups}) < len(groups)
    for number, (condition, rows) in enumerate(groups.items(), 1):
        yield f".{number}-{safe_name(condition)}" if alike else f".{safe_name(condition)}", rows


def _bed_columns(table: pd.DataFrame, named_by: str) -> pd.DataFrame:
    """BED's six columns, sorted. Its score is a whole number to 1000, so scores beyond 1 are scaled to the largest."""
    scores = np.zeros(len(table))
    if "score" in table:
        scores = np.nan_to_num(table["score"].to_numpy(np.float64, na_value=0), posinf=0).clip(0)
    names = table[named_by].astype(str).str.replace(r"\s", "_", regex=True) if named_by in table else "."
    bed = table[["chrom", "start", "end"]].assign(
        name=names, score=np.rint(1000 * scores / scores.max(initial=1)).astype(int), strand="."
    )
    return bed.assign(level=table.get("level", 1)).sort_values(["chrom", "start", "end"], kind="stable")


def _write_bed(table: pd.DataFrame, named_by: str, path: Path) -> None:
    bed = _bed_columns(table, named_by).drop(columns="level")
    bed.to_csv(path, sep="\t", header=False, index=False, lineterminator="\n", na_rep=".")


def _write_bedpe(domains: pd.DataFrame, path: Path) -> None:
    """Each domain is a square on the diagonal, coloured by level. Juicebox takes the first line for a header."""
    bed = _bed_columns(domains, "id")
    shade = (bed["level"].fillna(1).to_numpy(dtype=int) - 1) % len(_LEVEL_COLORS)
    squares = bed[["chrom", "start", "end", "chrom", "start", "end", "name", "score", "strand", "strand"]]
    squares = squares.assign(color=np.array(_LEVEL_COLORS)[shade])
    squares.to_csv(path, sep="\t", header=list(_BEDPE_HEADER), index=False, lineterminator="\n", na_rep=".")


def _signal_rows(scores: pd.DataFrame, column: str, chromsizes: Mapping[str, int], resolution: int) -> pd.DataFrame:
    """Each edge's score covers half a bin either side of it, as a boundary does."""
    rows = scores.dropna(subset=column).drop_duplicates(["chrom", "position"]).sort_values(["chrom", "position"])
    starts = rows["position"].to_numpy(np.int64) - resolution // 2
    ends = np.minimum(starts + resolution, rows["chrom"].map(chromsizes).to_numpy(np.int64))
    return rows[["chrom"]].assign(start=starts.clip(0), end=ends, value=rows[column])


def _write_bedgraph(
    scores: pd.DataFrame, column: str, chromsizes: Mapping[str, int], resolution: int, path: Path
) -> None:
    rows = _signal_rows(scores, column, chromsizes, resolution)
    rows.to_csv(path, sep="\t", header=False, index=False, lineterminator="\n", float_format="%.6g")


def _write_bigwig(
    scores: pd.DataFrame, column: str, chromsizes: Mapping[str, int], resolution: int, path: Path
) -> None:
    write_bigwig(_signal_rows(scores, column, chromsizes, resolution), chromsizes, path)


def contrast_names(changes: pd.DataFrame) -> pd.Series:
    """Each row's contrast: its condition, with the reference too if there are several."""
    names = changes["condition"].astype(str)
    several = "reference" in changes and changes["reference"].nunique() > 1
    return names + " vs " + changes["reference"].astype(str) if several else names


_FILE, _CHROMS, _INDEX = 0x888FFC26, 0x78CA8C91, 0x2468ACE0
"""The signatures of the file and of its two trees."""
_HEADER, _ZOOM, _SUMMARY = struct.Struct("<IHHQQQHHQQIQ"), struct.Struct("<IIQQ"), struct.Struct("<Q4d")
_SECTION, _BEDGRAPH = struct.Struct("<5IBBH"), 1
_ROWS = 2048
"""In a compressed block."""
_ZOOMS = (16, 128, 1024)
"""Each level summarises windows of this many intervals."""
_INTERVAL = [("start", "<u4"), ("end", "<u4"), ("value", "<f4")]
_WINDOW = [(name, "<u4") for name in ("chrom", "start", "end", "bases")] + [
    (name, "<f4") for name in ("least", "most", "total", "squares")
]


def write_bigwig(rows: pd.DataFrame, chromsizes: Mapping[str, int], path: Path) -> None:
    """`rows` has `chrom`, `start`, `end` and `value`; its intervals are of about one size and do not overlap."""
    names = sorted(chromsizes, key=str.encode)
    rows = rows.assign(chrom=pd.Index(names).get_indexer(rows["chrom"])).sort_values(["chrom", "start"])
    bases, values = rows["end"] - rows["start"], rows["value"]
    rows = rows.assign(bases=bases, least=values, most=values, total=values * bases, squares=values**2 * bases)
    joining = {"start": "min", "end": "max", "least": "min", "most": "max"} | dict.fromkeys(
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
            windows = rows.groupby(["chrom", (rows["start"] // size).rename("window")]).agg(joining).reset_index()
            zooms.append(_ZOOM.pack(size, 0, *_write_level(file, windows, zoomed=True)))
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
