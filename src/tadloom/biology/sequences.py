"""The DNA at boundaries, and at other measurable edges of the same GC content."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.biology.scanning import UNKNOWN
from tadloom.genome import find_chrom
from tadloom.intervals import by_chrom, count_points
from tadloom.io.fasta import read_fasta
from tadloom.results.call_set import CallSet
from tadloom.runs.matching import check_lengths, match_chroms, match_extents
from tadloom.runs.record import Record

MAX_UNKNOWN = 0.05
"""A window with a larger share of N is left out."""
MAX_GC_GAP = 0.02
"""A boundary is left out if no free window comes this close to its GC content."""


def chromosomes(path: str | Path, calls: CallSet, record: Record) -> Iterator[tuple[str, bytearray]]:
    """The sequences of the calls' chromosomes. When the last is read, the file is checked against the calls."""
    names, lengths, known = [], {}, calls.chroms
    for name, bases in read_fasta(path):
        names.append(name)
        if (chrom := find_chrom(name, known)) and chrom not in lengths:
            lengths[chrom] = len(bases)
            yield chrom, bases
    match_chroms(names, calls, Path(path).name, record)
    check_lengths(lengths, calls, Path(path).name, record)
    match_extents({chrom: (0, length) for chrom, length in lengths.items()}, calls, Path(path).name, record)


def matched_windows(calls: CallSet, chrom: str, codes: np.ndarray, flank: int, seed: int) -> pd.DataFrame:
    """Each boundary's window with a background window of its own on the same chromosome, the nearest in GC content.

    Background windows overlap neither each other nor any boundary's. The index is the row in `calls.edges`.
    """
    edges = by_chrom(calls.edges)[chrom]["position"]
    own = edges[edges.isin(calls.boundaries_on.get(chrom, []))]
    near = count_points(own.to_numpy(), edges - 2 * flank + 1, edges + 2 * flank) > 0
    free = _spaced(edges[~near].to_numpy(), 2 * flank)
    gc, free_gc = _gc_content(codes, own.to_numpy(), flank), _gc_content(codes, free, flank)
    unused, partner = np.nan_to_num(free_gc, nan=np.inf), np.full(len(own), -1)
    for at in np.random.default_rng(seed).permutation(len(own)) if len(free) else ():
        best = abs(unused - gc[at]).argmin()
        if abs(unused[best] - gc[at]) <= MAX_GC_GAP:
            partner[at], unused[best] = best, np.inf
    paired = partner >= 0
    table = pd.DataFrame({"chrom": chrom, "position": own[paired], "gc": gc[paired]})
    return table.assign(background_position=free[partner[paired]], background_gc=free_gc[partner[paired]])


def _spaced(positions: np.ndarray, distance: int) -> np.ndarray:
    kept: list[int] = []
    for position in positions.tolist():
        if not kept or position - kept[-1] >= distance:
            kept.append(position)
    return np.array(kept, dtype=np.int64)


def _gc_content(codes: np.ndarray, positions: np.ndarray, flank: int) -> np.ndarray:
    """NaN where a window leaves the sequence or holds too many unknown bases."""
    content = np.full(len(positions), np.nan)
    for at in np.flatnonzero((positions >= flank) & (positions + flank <= len(codes))):
        window = codes[positions[at] - flank : positions[at] + flank]
        known = np.count_nonzero(window != UNKNOWN)
        if known >= (1 - MAX_UNKNOWN) * len(window):
            content[at] = np.count_nonzero((window == 1) | (window == 2)) / known
    return content
