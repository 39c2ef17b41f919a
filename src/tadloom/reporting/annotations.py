"""The genes and peaks of `--genes` and `--peaks`, as the page holds them."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from tadloom.genome import format_size
from tadloom.intervals import by_chrom, in_regions, joined
from tadloom.io.annotations.intervals import read_genes
from tadloom.io.tables import TableSource
from tadloom.plots.annotations import whole_genes
from tadloom.plots.style import TRACK_COLOURS
from tadloom.reporting.packing import pack_json, rows_by_chrom
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs, by_name, label
from tadloom.runs.matching import match_intervals, read_matching
from tadloom.runs.record import Record

MAX_SITES = 500_000
"""Peaks over all files; they take under 6 bytes each. Beyond this, neighbours are joined."""
MAX_GENES = 120_000


def pack_annotations(
    calls: CallSet, genes: TableSource | None, peaks: Inputs | None, record: Record
) -> tuple[str, list[str]]:
    """What lies in the analysed regions, and what to tell the reader about it."""
    notes, sources = [], by_name(peaks, "peaks")
    data: dict[str, Any] = {"genes": None, "peaks": []}
    if genes is not None:
        matched = match_intervals(read_genes(genes), calls, label(genes, "genes"), record)
        table = in_regions(whole_genes(matched), calls.regions, wholly=False)
        if len(table) > MAX_GENES:
            notes.append(f"Of {len(table):,} genes, the page holds the {MAX_GENES:,} longest.")
        table = table.loc[(table.end - table.start).nlargest(MAX_GENES).index].sort_values("start")
        table["gene_id"] = table.gene_id.mask(table.gene_id == table.symbol, "")
        data["genes"] = rows_by_chrom(table, "start", "end", "strand", "symbol", "gene_id")
    for (name, source), colour in zip(sources.items(), cycle(TRACK_COLOURS), strict=False):
        table = in_regions(read_matching(source, calls, name, record), calls.regions, wholly=False)
        sites, grain = _sites(table, MAX_SITES // len(sources))
        data["peaks"].append({"name": name, "colour": colour, "sites": sites})
        if grain:
            notes.append(f"To keep this page small, the peaks of {name} are joined where {format_size(grain)} apart.")
    return pack_json(data), notes


def _sites(peaks: pd.DataFrame, most: int) -> tuple[dict[str, dict[str, list[int]]], int]:
    """By chromosome and strand, each start and end less the one before; and the gap that had to be closed."""
    grain, chroms = 0, by_chrom(peaks)
    while True:
        found = {chrom: _joined_sites(rows, grain) for chrom, rows in chroms.items()}
        counts = [len(rows) for strands in found.values() for rows in strands.values()]
        if sum(counts) <= max(most, len(counts)):
            break
        grain = 2 * grain or 250
    steps = {
        chrom: {sign: np.diff(rows.ravel(), prepend=0).tolist() for sign, rows in strands.items()}
        for chrom, strands in found.items()
    }
    return steps, grain


def _joined_sites(peaks: pd.DataFrame, grain: float) -> dict[str, np.ndarray]:
    """For `+`, `-` and `.`, rows of start and end: one chromosome's peaks, joined where they are `grain` apart."""
    strand = peaks.strand.where(peaks.strand.isin(["+", "-"]), ".") if "strand" in peaks else np.full(len(peaks), ".")
    return {
        sign: joined((np.sort(rows.start), np.sort(rows.end)), grain) for sign, rows in peaks.groupby(strand, sort=True)
    }
