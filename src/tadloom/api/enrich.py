"""`tadloom.enrich_peaks` and `tadloom.enrich_profile`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tadloom.api.analysis import Analysis
from tadloom.biology.annotations import Annotation, Intervals, Signal, interval_annotations
from tadloom.biology.clustering import cluster_boundaries, cluster_factors
from tadloom.biology.colocalization import colocalize
from tadloom.biology.features import Features, Source
from tadloom.biology.genes import match_genes, start_sites
from tadloom.biology.groups import make_groups
from tadloom.biology.matching import match_intervals
from tadloom.biology.profiles import profile
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.annotations.bigwig import is_bigwig
from tadloom.io.annotations.gene_sets import read_gene_list
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.tables import TableSource
from tadloom.plots.clusters import boundary_clusters_figure, factor_clusters_figure
from tadloom.plots.enrichment import enrichment_figure, profiles_figure
from tadloom.plots.parts import drawable
from tadloom.results.result import Result
from tadloom.runs.arguments import (
    GeneLists,
    Inputs,
    as_list,
    check_choice,
    check_random,
    check_range,
    label,
    refuse,
    size_option,
)


def enrich_peaks(
    result: Source,
    *,
    peaks: Inputs | None = None,
    states: Inputs | None = None,
    genes: TableSource | None = None,
    gene_list: GeneLists | None = None,
    flank: int | str = 50_000,
    measure: str | None = None,
    null: str = "shift",
    permutations: int = 10_000,
    by: str | Sequence[str] | None = None,
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Test whether peaks, chromatin states or start sites are enriched or depleted at boundaries.

    Returns the tables `enrichment` (each group of boundaries against the measurable edges) and `contrasts` (groups
    against each other).
    """
    flank = size_option("flank", flank)
    check_choice(("shift", "independent"), null=null)
    check_random(permutations, seed)
    analysis = Analysis("enrich peaks")
    features = analysis.open(result, intervals)
    groups = make_groups(features, as_list(by))
    annotations = _annotations(analysis, features, {"peaks": peaks, "states": states}, genes, gene_list, measure)
    tables = colocalize(features, groups, annotations, flank=flank, null=null, permutations=permutations, seed=seed)
    analysis.figure("enrichment", enrichment_figure, tables["enrichment"], f"Within {format_size(flank)} of boundaries")
    return analysis.result(
        tables, flank=flank, measure=measure, null=null, permutations=permutations, by=as_list(by), seed=seed
    )


def enrich_profile(
    result: Source,
    *,
    signal: Inputs | None = None,
    peaks: Inputs | None = None,
    states: Inputs | None = None,
    genes: TableSource | None = None,
    gene_list: GeneLists | None = None,
    flank: int | str | None = None,
    measure: str | None = None,
    clusters: int | None = None,
    by: str | Sequence[str] | None = None,
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Average signal, peaks or start sites around boundaries, and cluster the factors and the boundaries.

    Returns the tables `profiles`, `fold_changes` and `marks`; for several annotations also `factor_clusters` and
    `boundary_clusters`.
    """
    check_range(1, clusters=clusters)
    check_range(0, seed=seed)
    if "score" in as_list(by):
        raise InputError("--by score divides all edges, not the boundaries; use it with `tadloom enrich peaks`.")
    analysis = Analysis("enrich profile")
    features = analysis.open(result, intervals)
    flank = max(500_000, 5 * features.resolution) if flank is None else size_option("flank", flank)
    if flank < 2 * features.resolution:
        raise InputError(f"--flank must be at least two bins, {format_size(2 * features.resolution)}.")
    groups = [group for group in make_groups(features, as_list(by)) if group.grouping != "score"]
    sources = {"signal": signal, "peaks": peaks, "states": states}
    annotations = _annotations(analysis, features, sources, genes, gene_list, measure)
    if len(annotations) == 1:
        refuse("with a single annotation", clusters=clusters)
    tables = profile(features, groups, annotations, flank)
    for grouping in drawable(tables["fold_changes"])["grouping"].unique():
        name = "profiles" if grouping == "all" else f"profiles_by_{grouping}"
        analysis.figure(name, profiles_figure, drawable(tables["profiles"]), grouping)
    if len(annotations) > 1:
        clusters = clusters or 4
        tables["factor_clusters"] = cluster_factors(tables["fold_changes"], clusters)
        tables["boundary_clusters"] = cluster_boundaries(tables["marks"], clusters, seed)
        analysis.figure("boundary_clusters", boundary_clusters_figure, tables["marks"], tables["boundary_clusters"])
        if clustered := list(tables["factor_clusters"]["grouping"].unique()):
            analysis.figure("factor_clusters", factor_clusters_figure, tables["fold_changes"], clustered)
    return analysis.result(tables, flank=flank, measure=measure, clusters=clusters, by=as_list(by), seed=seed)


def _annotations(
    analysis: Analysis,
    features: Features,
    sources: dict[str, Inputs | None],
    genes: TableSource | None,
    gene_list: GeneLists | None,
    measure: str | None,
) -> list[Annotation]:
    """Read every annotation; `sources` holds the files of each option."""
    check_choice(("count", "coverage"), measure=measure)
    found: list[Annotation] = []
    for role, files in sources.items():
        for name, source in analysis.named(files, role).items():
            if not (isinstance(source, str | Path) and is_bigwig(source)):
                table = read_intervals(source)
                found += interval_annotations(table, name, features, measure, states=role == "states")
            elif role == "signal":
                found.append(Signal.open(source, name, features))
            else:
                raise InputError(f"{source} is a bigWig, not intervals; give it to `tadloom enrich profile --signal`.")
    if all(each.measure == "signal" for each in found):
        refuse("without peaks or states", measure=measure)
    if genes is not None:
        found += _start_sites(analysis, features, genes, gene_list)
    elif gene_list is not None:
        raise InputError("--gene-list needs --genes, a BED or GTF file that says where the genes start.")
    if not found:
        raise InputError(f"there is nothing to measure; give {', '.join(f'--{role}' for role in sources)} or --genes.")
    names = [each.name for each in found]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two annotations are called {twice[0]}; give each once, under a name of its own.")
    return found


def _start_sites(
    analysis: Analysis, features: Features, source: TableSource, gene_list: GeneLists | None
) -> Iterator[Intervals]:
    """The start sites of all genes, then of those on each list."""
    genes = analysis.genes(source)
    sites = match_intervals(start_sites(genes).assign(gene=genes.index), features, label(source, "genes"))
    yield Intervals.of(sites, "TSS", "count")
    for name, names in analysis.named(gene_list, "gene_list").items():
        on_list = sites["gene"].isin(match_genes(read_gene_list(names), genes, name, analysis.warn))
        yield Intervals.of(sites[on_list], f"TSS: {name}", "count")
