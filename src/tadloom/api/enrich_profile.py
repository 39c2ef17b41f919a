"""`tadloom.enrich_profile`."""

from collections.abc import Sequence

from tadloom.biology.annotations import read_annotations
from tadloom.biology.clustering import cluster_boundaries, cluster_factors
from tadloom.biology.genes import Biotypes
from tadloom.biology.groups import make_groups
from tadloom.biology.profiles import profile
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.tables import TableSource
from tadloom.plots.clusters import boundary_clusters_figure, factor_clusters_figure
from tadloom.plots.enrichment import profiles_figure
from tadloom.plots.parts import drawable
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, Inputs, as_list, check_range, refuse, size_option
from tadloom.runs.record import Record


def enrich_profile(
    result: Source,
    *,
    signal: Inputs | None = None,
    peaks: Inputs | None = None,
    states: Inputs | None = None,
    genes: TableSource | None = None,
    biotype: Biotypes = None,
    gene_list: GeneLists | None = None,
    flank: int | str | None = None,
    measure: str | None = None,
    clusters: int | None = None,
    by: str | Sequence[str] | None = None,
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Average signal, peaks or start sites around boundaries, and cluster the factors and the boundaries.

    Args:
        result: A result of `call`, `compare`, `consensus` or `timecourse`, its folder, or a BED file or table.
        signal: bigWig files: one, a list, or a dictionary that names them.
        peaks: BED, narrowPeak or broadPeak files or tables: one, a list, or a dictionary that names them. A chromHMM
            segmentation is split by state.
        states: BED files, likewise, to split by the name in their fourth column.
        genes: A BED or GTF file, whose start sites are one more annotation.
        biotype: Use only the genes of these types, such as `protein_coding`.
        gene_list: Files or named lists of genes; the start sites of each are one more annotation.
        flank: The distance on each side: by default 500 kb, or 5 bins if that is more.
        measure: `count` intervals, or take their `coverage` in bases. By default peaks are counted and states covered.
        clusters: The number of clusters of factors and of boundaries (4).
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `level`, `tier`, `size`,
            `compartment` and `name`. By default every grouping that the input has.
        intervals: Whether the rows of a BED file are `domains` or `boundaries`; by default told from their lengths.
        seed: The seed of all random steps.

    Returns:
        `profiles`, `fold_changes` and `marks`; for several annotations also `factor_clusters` and `boundary_clusters`.

    Example:
        tadloom.enrich_profile("calls", peaks="CTCF.narrowPeak", genes="genes.bed").fold_changes
    """
    check_range(1, clusters=clusters)
    check_range(0, seed=seed)
    if "score" in as_list(by):
        raise InputError("--by score divides all edges, not the boundaries; use it with `tadloom enrich peaks`.")
    record = Record()
    calls = record.calls(result, intervals)
    flank = max(500_000, 5 * calls.resolution) if flank is None else size_option("flank", flank)
    if flank < 2 * calls.resolution:
        raise InputError(f"--flank must be at least two bins, {format_size(2 * calls.resolution)}.")
    groups = [group for group in make_groups(calls, as_list(by)) if group.grouping != "score"]
    sources = {"signal": signal, "peaks": peaks, "states": states}
    annotations = read_annotations(calls, sources, genes, biotype, gene_list, measure, record)
    if len(annotations) == 1:
        refuse("with a single annotation", clusters=clusters)
    tables = profile(calls, groups, annotations, flank)
    for grouping in drawable(tables["fold_changes"])["grouping"].unique():
        name = "profiles" if grouping == "all" else f"profiles_by_{grouping}"
        record.attachments |= figure_files(name, profiles_figure, drawable(tables["profiles"]), grouping)
    if len(annotations) > 1:
        clusters = clusters or 4
        tables["factor_clusters"] = cluster_factors(tables["fold_changes"], clusters)
        tables["boundary_clusters"] = cluster_boundaries(tables["marks"], clusters, seed)
        record.attachments |= figure_files(
            "boundary_clusters", boundary_clusters_figure, tables["marks"], tables["boundary_clusters"]
        )
        if clustered := list(tables["factor_clusters"]["grouping"].unique()):
            record.attachments |= figure_files(
                "factor_clusters", factor_clusters_figure, tables["fold_changes"], clustered
            )
    return record.result(
        "enrich profile", tables, flank=flank, measure=measure, clusters=clusters, by=as_list(by), seed=seed
    )
