"""`tadloom.enrich_motifs`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tadloom.biology.convergence import convergence_tests, default_reach, orient_domains
from tadloom.biology.groups import make_groups
from tadloom.biology.motifs import (
    bound_sites,
    export_windows,
    find_ctcf,
    motif_enrichment,
    open_motifs,
    scan_genome,
    strand_profiles,
)
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.plots.motifs import motif_enrichment_figure, orientation_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, check_range, label, refuse, size_option
from tadloom.runs.matching import read_matching
from tadloom.runs.record import Record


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

    Args:
        result: A result of `call`, `compare`, `consensus` or `timecourse`, its folder, or a BED file or table.
        motifs: Stranded CTCF sites (BED), or matrices (JASPAR, MEME) to scan `fasta` with.
        fasta: The genome, plain or gzipped.
        peaks: CTCF peaks: only the sites within them count for orientation.
        flank: The sequence on each side of a boundary: by default half a bin.
        reach: How far inside a domain its CTCF site may lie: by default a bin, and at least 20 kb.
        threshold: The p-value that a match to a matrix must reach (1e-5).
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `level`, `tier`, `size`,
            `compartment` and `name`. By default every grouping that the input has.
        intervals: Whether the rows of a BED file are `domains` or `boundaries`; by default told from their lengths.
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
    ctcf = find_ctcf(matrices) if sites is None else None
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
    groups, tables = make_groups(calls, as_list(by)), {}
    if "score" in as_list(by):
        record.warn("--by score divides all edges, not the boundaries, so it is left out; `enrich peaks` takes it.")
    if fasta is not None:
        record.uses(fasta, label(fasta, "fasta"), "fasta")
        scan = scan_genome(fasta, calls, matrices, ctcf, record, flank=flank, pvalue=threshold, seed=seed)
        tables["windows"] = export_windows(scan, calls, record)
        if matrices:
            tables["enrichment"] = motif_enrichment(scan, matrices, [g for g in groups if g.grouping != "score"])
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
        record.attachments |= figure_files(
            "orientation", orientation_figure, tables["profiles"], tables.get("convergence")
        )
    parameters = {"flank": flank, "reach": reach, "threshold": threshold, "ctcf": ctcf and ctcf.id}
    return record.result("enrich motifs", tables, **parameters, by=as_list(by), seed=seed)
