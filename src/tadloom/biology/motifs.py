"""Motifs at boundaries: known motifs against a GC-matched background, and the orientation of CTCF."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import read_sites
from tadloom.biology.groups import Group
from tadloom.biology.profiles import profile
from tadloom.biology.scanning import Scanner, encode
from tadloom.biology.sequences import chromosomes, matched_windows
from tadloom.biology.significance import with_qvalues
from tadloom.errors import InputError
from tadloom.intervals import by_chrom
from tadloom.io.annotations.motifs import Motif, holds_matrices, read_motifs
from tadloom.io.fasta import write_fasta
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs
from tadloom.runs.record import Record

log = logging.getLogger(__name__)

SIDES = {"boundaries": "position", "background": "background_position"}
"""The two sets of windows, and the column that locates each."""


@dataclass
class Scan:
    """What one pass over a genome collects."""

    windows: list[pd.DataFrame] = field(default_factory=list)
    sequences: dict[str, dict[str, bytes]] = field(default_factory=lambda: {side: {} for side in SIDES})
    counts: dict[str, list[np.ndarray]] = field(default_factory=lambda: {side: [] for side in SIDES})
    """For each window of each side, the matches of each motif."""
    sites: list[pd.DataFrame] = field(default_factory=list)
    """The matches of CTCF along whole chromosomes."""


def open_motifs(sources: Inputs | None, calls: CallSet, record: Record) -> tuple[list[Motif], pd.DataFrame | None]:
    """The matrices, and the sites if there are any, among the files."""
    matrices, sites = [], []
    for name, source in record.named(sources, "motifs").items():
        if isinstance(source, str | Path) and holds_matrices(source):
            matrices += read_motifs(source)
        else:
            sites.append(read_sites(source, calls, name, record))
    return matrices, pd.concat(sites, ignore_index=True) if sites else None


def find_ctcf(motifs: Sequence[Motif]) -> Motif | None:
    """The first motif that is called CTCF."""
    called = (motif for motif in motifs for name in motif[:2] if str(name).upper().split("_")[0] == "CTCF")
    return next(called, None)


def scan_genome(
    path: str | Path,
    calls: CallSet,
    motifs: Sequence[Motif],
    ctcf: Motif | None,
    record: Record,
    *,
    flank: int,
    pvalue: float,
    seed: int,
) -> Scan:
    """Read the genome once, for the matched windows, their matches of `motifs`, and all sites of `ctcf`."""
    scan, scanner = Scan(), Scanner.of(motifs, pvalue) if motifs else None
    for chrom, bases in chromosomes(path, calls, record):
        log.info("Working on the sequence of %s.", chrom)
        codes = encode(bases)
        scan.windows.append(windows := matched_windows(calls, chrom, codes, flank, seed))
        for side, column in SIDES.items():
            for start, end in zip(windows[column] - flank, windows[column] + flank, strict=True):
                scan.sequences[side][f"{chrom}:{start}-{end}"] = bytes(bases[start:end])
                if scanner:
                    found = scanner.matches(codes[start:end])[:, 1] // 2
                    scan.counts[side].append(np.bincount(found, minlength=len(motifs)).astype(np.int32))
        if ctcf:
            starts, patterns = Scanner.of([ctcf], pvalue).matches(codes).T
            sites = {"chrom": chrom, "start": starts, "end": starts + len(ctcf.counts), "name": ctcf.id}
            scan.sites.append(pd.DataFrame(sites).assign(strand=np.array(["+", "-"])[patterns]).sort_values("start"))
    return scan


def export_windows(scan: Scan, calls: CallSet, record: Record) -> pd.DataFrame:
    """Attach the sequences, and return the table of their windows."""
    windows = pd.concat(scan.windows, ignore_index=True)
    message = (
        f"{len(windows):,} of {len(calls.boundaries):,} boundaries have a known sequence and a free background "
        "window of the same GC content"
    )
    if windows.empty:
        raise InputError(f"{message}; check the FASTA file, or lower --flank.")
    if len(windows) < 0.7 * len(calls.boundaries):
        record.warn(f"{message}; only those are used.")
    else:
        log.info("%s; only those are used.", message)
    record.attachments |= {f"{side}.fa": partial(write_fasta, records) for side, records in scan.sequences.items()}
    return windows


def motif_enrichment(scan: Scan, motifs: Sequence[Motif], groups: Sequence[Group]) -> pd.DataFrame:
    """For each group and motif, matches per window against the group's own background, with a rank-sum test."""
    edges, parts = pd.concat(scan.windows).index, []
    counts = {side: np.array(rows) for side, rows in scan.counts.items()}
    for group in groups:
        if (chosen := edges.isin(group.edges)).any():
            own, background = counts["boundaries"][chosen], counts["background"][chosen]
            table = pd.DataFrame({"annotation": [motif.name for motif in motifs], "group": group.name})
            table = table.assign(observed=own.mean(axis=0), expected=background.mean(axis=0))
            table = table.assign(
                fold_change=table["observed"] / table["expected"],
                pvalue=np.nan_to_num(stats.mannwhitneyu(own, background, method="asymptotic").pvalue, nan=1),
                motif=[motif.id for motif in motifs],
                grouping=group.grouping,
                boundaries=chosen.sum(),
            )
            parts.append(table.sort_values("pvalue", kind="stable"))
    return with_qvalues(pd.concat(parts, ignore_index=True), within="grouping")


def bound_sites(sites: pd.DataFrame, peaks: pd.DataFrame) -> pd.DataFrame:
    """The sites that overlap a peak."""
    bound = Intervals.of(peaks, "peaks", "count")
    kept = [
        rows[bound.within(chrom, *rows[["start", "end"]].to_numpy().T) > 0] for chrom, rows in by_chrom(sites).items()
    ]
    return pd.concat(kept or [sites], ignore_index=True)


def strand_profiles(calls: CallSet, everything: Group, sites: pd.DataFrame) -> pd.DataFrame:
    """The sites of each strand around all boundaries."""
    strands = [
        Intervals.of(sites[sites["strand"] == strand], name, "count")
        for strand, name in (("+", "forward"), ("-", "reverse"))
    ]
    return profile(calls, [everything], strands, 10 * calls.resolution)["profiles"]
