"""Genes, peaks, signal and loops, read for one window."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom
from tadloom.intervals import touching
from tadloom.io.annotations.bedgraph import read_bedgraph, sums_up_to
from tadloom.io.annotations.bigwig import BigWig, is_bigwig
from tadloom.io.annotations.intervals import read_genes, read_intervals, read_pairs
from tadloom.io.tables import TableSource, describe
from tadloom.io.text import listing

log = logging.getLogger(__name__)

STEPS = 1200
"""Across a window. Nothing finer can be seen."""


@dataclass(frozen=True)
class Tracks:
    genes: pd.DataFrame | None = None
    peaks: list[tuple[str, pd.DataFrame]] = field(default_factory=list)
    signals: list[tuple[str, np.ndarray]] = field(default_factory=list)
    loops: list[np.ndarray] = field(default_factory=list)
    """One set for all maps, or one for each."""
    insulation: list[tuple[pd.DataFrame, str]] = field(default_factory=list)
    directionality: list[tuple[pd.DataFrame, str]] = field(default_factory=list)
    variants: pd.DataFrame | None = None


def read_tracks(
    window: Region,
    genes: TableSource | None,
    peaks: Mapping[str, TableSource],
    signals: Mapping[str, TableSource],
    loops: Sequence[TableSource],
) -> Tracks:
    return Tracks(
        None if genes is None else _in_window(whole_genes(read_genes(genes)), window, genes),
        [(name, _in_window(read_intervals(source), window, source)) for name, source in peaks.items()],
        [(name, _signal(path, window)) for name, path in signals.items()],
        loops=[_loops(source, window) for source in loops],
    )


def whole_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """One row for the transcripts of a gene: those of one name and strand that overlap, from first to last base."""
    key = ["chrom", "symbol", "strand"]
    genes = genes.sort_values([*key, "start"], ignore_index=True)
    reached = genes.groupby(key).end.cummax().shift()
    first = ~genes.duplicated(key) | (genes.start > reached)
    return genes[first].assign(end=genes.end.groupby(first.cumsum()).transform("max"))


def _spelling(window: Region, chroms: Iterable[str], source: TableSource) -> str:
    chroms = list(chroms)
    if (chrom := find_chrom(window.chrom, chroms)) is None:
        has = listing(chroms) or "nothing"
        raise InputError(f"{describe(source)} has no {window.chrom} (it has {has}); use a file of the same genome.")
    return chrom


def _in_window(table: pd.DataFrame, window: Region, source: TableSource) -> pd.DataFrame:
    chrom = _spelling(window, table.chrom.unique(), source)
    rows = touching(table.drop(columns="position", errors="ignore"), window._replace(chrom=chrom))
    if rows.empty:
        log.warning("%s has nothing in %s.", describe(source), window)
    return rows


def _signal(source: TableSource, window: Region) -> np.ndarray:
    """The mean of each of the window's equal steps."""
    cuts = np.unique(np.linspace(window.start, window.end, STEPS + 1).astype(np.int64))
    if isinstance(source, pd.DataFrame) or not is_bigwig(source):
        return np.diff(sums_up_to(_in_window(read_bedgraph(source), window, source), cuts)) / np.diff(cuts)
    file = BigWig(source)
    means = np.diff(file.sums_up_to(_spelling(window, file.chromsizes, source), cuts)) / np.diff(cuts)
    if not means.any():
        log.warning("%s has nothing in %s.", source, window)
    return means


def _loops(source: TableSource, window: Region) -> np.ndarray:
    """Rows of the two anchors' middles, in order, for the loops within the window's chromosome that lie over it."""
    table = read_pairs(source)
    chrom = _spelling(window, table.chrom1.unique(), source)
    table = table[(table.chrom1 == chrom) & (table.chrom2 == chrom)]
    loops = np.sort(np.column_stack([table.start1 + table.end1, table.start2 + table.end2]) / 2, axis=1)
    loops = loops[(loops.mean(axis=1) >= window.start) & (loops.mean(axis=1) <= window.end)]
    if not len(loops):
        log.warning("%s has nothing in %s.", describe(source), window)
    return loops
