"""`tadloom.enrich_motifs`: known motifs at boundaries against a GC-matched background, and the orientation of CTCF."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import check_strands, convergence_tests, default_reach, orient_domains, read_sites
from tadloom.biology.groups import Group, boundary_groups
from tadloom.biology.peaks import enrichment_figure
from tadloom.biology.profiles import profile, profile_line
from tadloom.biology.scanning import UNKNOWN, Scanner, encode
from tadloom.biology.statistics import ranked, with_qvalues
from tadloom.drawing import BLUE, COLUMN, FAINT, FEW, GREY, INK, PAGE, SKY, VERMILION, figure_files, stacked_bars
from tadloom.errors import InputError
from tadloom.genome import find_chrom
from tadloom.intervals import by_chrom, count_points
from tadloom.io.sequences import Motif, holds_matrices, read_fasta, read_motifs, write_fasta
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet, Source
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, check_range, label, refuse, size_option
from tadloom.runs.matching import check_lengths, match_chroms, match_extents, read_matching
from tadloom.runs.record import Record

log = logging.getLogger(__name__)


MAX_UNKNOWN = 0.05
"""A window with a larger share of N is left out."""
MAX_GC_GAP = 0.02
"""A boundary is left out if no free window comes this close to its GC content."""


def chromosomes(path: str | Path, calls: CallSet, record: Record) -> Iterator[tuple[str, bytes]]:
    """The sequences of the calls' chromosomes. When the last is read, the file is checked against the calls."""
    names, lengths, known = [], {}, calls.chroms
    for name, bases in read_fasta(path):
        names.append(name)
        if (chrom := find_chrom(name, known)) and chrom not in lengths:
            lengths[chrom] = len(bases)
            yield chrom, bases
    match_chroms(names, calls, Path(path).name)
    sizes = calls.chromsizes  # A sequence that stops short at a round length is an excerpt.
    whole = {chrom: length for chrom, length in lengths.items() if length % 1000 or length > sizes.get(chrom, 0)}
    check_lengths(whole, calls, Path(path).name)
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


CTCF_CORE = ("C", "C", "A", "CG", "CT", "A", "G", "AG", "GT", "G", "G", "C")
"""CCASYAGRKGGC. A site that reads so on the forward strand points to the right, into a domain that starts there."""


def find_ctcf(motifs: Sequence[Motif], record: Record) -> Motif | None:
    """The first motif that is called CTCF, turned to the strand of the consensus. HOMER's is on the other strand."""
    called = (
        each for each in motifs if "CTCF" in re.split(r"[ _.(]", re.sub("/.*", "", f"{each.id} {each.name}").upper())
    )
    if (motif := next(called, None)) is None:
        return None
    turned = motif._replace(counts=motif.counts[::-1, ::-1])
    forward, reverse = map(_likeness_to_core, (motif, turned))
    if max(forward, reverse) < 0.6:
        record.warn(f"the matrix {motif.id} does not resemble CTCF's, CCASYAGRKGGC, so its strand is taken as written.")
    elif reverse > forward:
        log.info("The matrix %s is the reverse complement of CTCF's consensus, so it is turned.", motif.id)
        return turned
    return motif


def _likeness_to_core(motif: Motif) -> float:
    """The share of the sites' bases that fit the core, at its best offset: about a third for an unrelated motif."""
    shares = np.pad(motif.counts / motif.counts.sum(axis=1, keepdims=True), [(3, 3), (0, 0)], constant_values=0.25)
    core = np.array([[base in allowed for base in "ACGT"] for allowed in CTCF_CORE])
    offsets = range(len(shares) - len(core) + 1)
    return max(((shares[at : at + len(core)] * core).sum() / len(core) for at in offsets), default=0)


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
                scan.sequences[side][f"{chrom}:{start}-{end}"] = bases[start:end]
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
            parts.append(table)
    return ranked(with_qvalues(pd.concat(parts, ignore_index=True), within="grouping"), ["grouping", "group"])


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


TOP_MOTIFS = 20
_ORIENTATIONS = {
    "convergent": ("> <", VERMILION),
    "forward": ("> >", GREY),
    "reverse": ("< <", FAINT),
    "divergent": ("< >", SKY),
}


def orientation_figure(profiles: pd.DataFrame, convergence: pd.DataFrame | None) -> Figure:
    """Each strand's sites around the boundaries and, if there are domains, the orientations at their two ends."""
    figure = Figure(figsize=(COLUMN if convergence is None else PAGE, 2.6))
    axes = figure.subplots(1, 1 if convergence is None else 2, squeeze=False)[0]
    for (strand, line), colour in zip(profiles.groupby("annotation", sort=False), (VERMILION, BLUE), strict=True):
        profile_line(axes[0], line, colour, f"{strand} strand")
    axes[0].set(
        xlabel="Distance from the boundary", title=f"CTCF motifs at {profiles['boundaries'].iloc[0]:,} boundaries"
    )
    axes[0].legend(loc="upper left")
    if convergence is not None:
        _orientation_bars(axes[1], convergence[(convergence["group"] == "all") | (convergence["with_motifs"] >= FEW)])
    return figure


def _orientation_bars(ax: Axes, table: pd.DataFrame) -> None:
    rows, labels = np.arange(len(table)), {name: f"{name} {arrows}" for name, (arrows, _) in _ORIENTATIONS.items()}
    shares = table[list(labels)].div(table["with_motifs"], axis=0).fillna(0)
    stacked_bars(ax, shares.rename(columns=labels), [colour for _, colour in _ORIENTATIONS.values()])
    for row, share in enumerate(table["convergent_share"]):
        if share > 0.12:
            ax.text(0.015, row, f"{share:.0%}", va="center", color="white", fontsize=7)
    ax.vlines(table["expected_share"], rows - 0.45, rows + 0.45, color=INK, linewidth=1, label="if shifted")
    ax.set_yticks(rows, table["group"] + table["with_motifs"].map(" ({:,})".format))
    ax.set(ylim=(len(table) - 0.5, -0.5), title="Domains with a motif at both ends")
    ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=1.4)


def motif_enrichment_figure(table: pd.DataFrame) -> Figure:
    """The motifs that rank first at all boundaries."""
    names, ids = table["annotation"], table["motif"]
    table = table.assign(label=names.where(names == ids, names + " " + ids)).drop_duplicates(["label", "group"])
    top = table.loc[table["grouping"] == "all", "label"].head(TOP_MOTIFS)
    title = f"The {len(top)} of {table['label'].nunique():,} motifs that differ most\nfrom GC-matched background"
    return enrichment_figure(table[table["label"].isin(top)], title, row="label")


def enrich_motifs(
    result: Source,
    *,
    motifs: Inputs | None = None,
    fasta: str | Path | None = None,
    peaks: TableSource | None = None,
    flank: int | str | None = None,
    reach: int | str | None = None,
    threshold: float | None = None,
    by: str | Sequence[str] | None = None,
    intervals: Literal["domains", "boundaries"] | None = None,
    seed: int = 0,
) -> Result:
    """Find the orientation of CTCF at boundaries, and the known motifs that are enriched there.

    Args:
        result, intervals: As in `enrich_peaks`.
        motifs: Stranded CTCF sites (BED), or matrices (JASPAR, HOMER, MEME) to scan `fasta` with.
        fasta: The genome, plain or gzipped.
        peaks: CTCF peaks: only the sites within them count for orientation.
        flank: The sequence on each side of a boundary: by default half a bin.
        reach: How far inside a domain its CTCF site may lie: by default a bin, and at least 20 kb.
        threshold: The p-value that a match to a matrix must reach (1e-5).
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `level`, `tier`, `size`,
            `compartment` and `name`. By default every grouping that the input has.
        seed: The seed of all random steps.

    Returns:
        For sites, given or found, `profiles`, `convergence` and `orientations`; for matrices `enrichment`; and for
        `fasta`, `windows`, with the sequences of the boundaries and their background as attachments.

    Example:
        tadloom.enrich_motifs("calls", motifs="CTCF-sites.bed", peaks="CTCF.narrowPeak").convergence
    """
    check_range(1e-12, 1e-3, threshold=threshold)
    check_range(0, seed=seed)
    record = Record()
    calls = record.calls(result, intervals)
    matrices, sites = open_motifs(motifs, calls, record)
    ctcf = find_ctcf(matrices, record) if sites is None else None
    if fasta is None and (matrices or sites is None):
        raise InputError("give --motifs as stranded CTCF sites (BED), or --fasta, a genome to scan for the matrices.")
    if fasta is None:
        refuse("without --fasta", flank=flank)
    if not matrices:
        refuse("without motif matrices", threshold=threshold, by=by)
    if sites is None and ctcf is None:
        refuse("without CTCF sites or a matrix called CTCF", peaks=peaks, reach=reach)
    if calls.domains.empty:
        refuse("without domains", reach=reach)
    flank = max(calls.resolution // 2, 1) if flank is None else size_option("flank", flank)
    reach = default_reach(calls.resolution) if reach is None else size_option("reach", reach)
    threshold = threshold or 1e-5
    groups, tables = boundary_groups(calls, as_list(by)), {}
    if fasta is not None:
        record.uses(fasta, label(fasta, "fasta"), "fasta")
        scan = scan_genome(fasta, calls, matrices, ctcf, record, flank=flank, pvalue=threshold, seed=seed)
        tables["windows"] = export_windows(scan, calls, record)
        if matrices:
            tables["enrichment"] = motif_enrichment(scan, matrices, groups)
            record.attachments |= figure_files("enrichment", motif_enrichment_figure, tables["enrichment"])
        if ctcf:
            sites = tables["sites"] = pd.concat(scan.sites, ignore_index=True)
    if sites is not None:
        for name, source in record.named(peaks, "peaks").items():
            sites = bound_sites(sites, read_matching(source, calls, name, record))
        tables["profiles"] = strand_profiles(calls, groups[0], sites)
        if len(calls.domains):
            tables["orientations"] = orient_domains(calls.domains, sites, reach)
            tables["convergence"] = convergence_tests(calls, sites, reach, seed=seed)
            check_strands(tables["convergence"])
        record.attachments |= figure_files(
            "orientation", orientation_figure, tables["profiles"], tables.get("convergence")
        )
    parameters = {"flank": flank, "reach": reach, "threshold": threshold, "ctcf": ctcf and ctcf.id}
    return record.result("enrich motifs", tables, **parameters, by=as_list(by), seed=seed)
