"""`tadloom.enrich_motifs`."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from tadloom.api.analysis import Analysis
from tadloom.biology.convergence import convergence_tests, default_reach, orient_domains, stranded
from tadloom.biology.features import Features, Source
from tadloom.biology.groups import make_groups
from tadloom.biology.matching import match_intervals
from tadloom.biology.motifs import (
    Scan,
    bound_sites,
    find_ctcf,
    motif_enrichment,
    scan_genome,
    strand_profiles,
)
from tadloom.errors import InputError
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.annotations.motifs import Motif, holds_matrices, read_motifs
from tadloom.io.fasta import write_fasta
from tadloom.io.tables import TableSource
from tadloom.plots.motifs import motif_enrichment_figure, orientation_figure
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, check_random, check_range, label, refuse, size_option

log = logging.getLogger(__name__)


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
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Find the orientation of CTCF at boundaries, and the known motifs that are enriched there.

    `motifs` are stranded CTCF sites (BED), or matrices (JASPAR, MEME) to scan `fasta` with. Sites, given or found,
    yield the tables `profiles`, `convergence` and `orientations`; matrices yield `enrichment`; and `fasta` yields
    `windows`, with the sequences of the boundaries and their background as attachments.
    """
    check_range(1e-12, 1e-3, threshold=threshold)
    check_random(None, seed)
    analysis = Analysis("enrich motifs")
    features = analysis.open(result, intervals)
    matrices, sites = _read_motifs(analysis, features, motifs)
    ctcf = find_ctcf(matrices) if sites is None else None
    if fasta is None and (matrices or sites is None):
        raise InputError("give --motifs as stranded CTCF sites (BED), or --fasta, a genome to scan for the matrices.")
    if fasta is None:
        refuse("without --fasta", flank=flank)
    if not matrices:
        refuse("without motif matrices", threshold=threshold, by=by)
    if sites is None and ctcf is None:
        refuse("without CTCF sites or a matrix called CTCF", peaks=peaks, reach=reach)
    if features.domains.empty:
        refuse("without domains", reach=reach)
    flank = max(features.resolution // 2, 1) if flank is None else size_option("flank", flank)
    reach = default_reach(features.resolution) if reach is None else size_option("reach", reach)
    threshold = threshold or 1e-5
    groups, tables = make_groups(features, as_list(by)), {}
    if fasta is not None:
        analysis.uses(fasta, label(fasta, "fasta"), "fasta")
        scan = scan_genome(fasta, features, matrices, ctcf, flank=flank, pvalue=threshold, seed=seed)
        tables["windows"] = _export(analysis, features, scan)
        if matrices:
            tables["enrichment"] = motif_enrichment(scan, matrices, [g for g in groups if g.grouping != "score"])
            analysis.figure("enrichment", motif_enrichment_figure, tables["enrichment"])
        if ctcf:
            sites = tables["sites"] = pd.concat(scan.sites, ignore_index=True)
    if sites is not None:
        for name, source in analysis.named(peaks, "peaks").items():
            sites = bound_sites(sites, match_intervals(read_intervals(source), features, name))
        tables["profiles"] = strand_profiles(features, groups[0], sites)
        if len(features.domains):
            tables["orientations"] = orient_domains(features.domains, sites, reach)
            tables["convergence"] = convergence_tests(features, sites, reach, seed=seed)
        analysis.figure("orientation", orientation_figure, tables["profiles"], tables.get("convergence"))
    return analysis.result(
        tables, flank=flank, reach=reach, threshold=threshold, ctcf=ctcf and ctcf.id, by=as_list(by), seed=seed
    )


def _read_motifs(
    analysis: Analysis, features: Features, sources: Inputs | None
) -> tuple[list[Motif], pd.DataFrame | None]:
    """The matrices, and the sites if there are any, among the files."""
    matrices, sites = [], []
    for name, source in analysis.named(sources, "motifs").items():
        if isinstance(source, str | Path) and holds_matrices(source):
            matrices += read_motifs(source)
        else:
            sites.append(match_intervals(stranded(read_intervals(source), name), features, name))
    return matrices, pd.concat(sites, ignore_index=True) if sites else None


def _export(analysis: Analysis, features: Features, scan: Scan) -> pd.DataFrame:
    """Attach the sequences, and return the table of their windows."""
    windows = pd.concat(scan.windows, ignore_index=True)
    message = (
        f"{len(windows):,} of {len(features.boundaries):,} boundaries have a known sequence and a free background "
        "window of the same GC content"
    )
    if windows.empty:
        raise InputError(f"{message}; check the FASTA file, or lower --flank.")
    (analysis.warn if len(windows) < 0.7 * len(features.boundaries) else log.info)(f"{message}; only those are used.")
    analysis.attachments |= {f"{side}.fa": partial(write_fasta, records) for side, records in scan.sequences.items()}
    return windows
