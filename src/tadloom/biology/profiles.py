"""`tadloom.enrich_profile`: the mean of an annotation at each distance from the boundaries."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tadloom.biology.annotations import Annotation, read_annotations, where_annotated
from tadloom.biology.clustering import (
    boundary_clusters_figure,
    cluster_boundaries,
    cluster_factors,
    factor_clusters_figure,
)
from tadloom.biology.genes import Biotypes
from tadloom.biology.groups import Group, boundary_groups
from tadloom.drawing import (
    BLUE,
    COLUMN,
    FAINT,
    ORDERED,
    PAGE,
    drawable,
    figure_files,
    genomic_axis,
    series_colours,
    short,
    wrapped,
)
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.intervals import by_chrom, count_points
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet, Source
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, Inputs, as_list, check_range, refuse, size_option
from tadloom.runs.record import Record

BACKGROUND = 0.8
"""The background starts at this share of the flank: 400 to 500 kb by default."""


def profile(
    calls: CallSet, groups: Sequence[Group], annotations: Sequence[Annotation], flank: int
) -> dict[str, pd.DataFrame]:
    """The tables `profiles`, `fold_changes` and `marks` (each annotation within one bin of each boundary).

    Windows are half a bin wide. Those that are not measurable are left out of the means.
    """
    step = max(calls.resolution // 2, 1)
    cuts = np.arange(-(flank // step), flank // step + 1) * step
    offsets = cuts[:-1] + step // 2
    centre, background = abs(offsets) < calls.resolution, abs(offsets) >= BACKGROUND * cuts[-1]
    background[[0, -1]] = True
    places = calls.edges.iloc[groups[0].edges]
    unmeasured = _unmeasured(calls, places, offsets)
    members = [(group, np.searchsorted(groups[0].edges, group.edges)) for group in groups]
    profiles, folds, marks = [], [], []
    for annotation in annotations:
        values = pd.DataFrame(_windows(annotation, places, cuts)).mask(unmeasured)
        marks.append(places.assign(annotation=annotation.name, value=values.loc[:, centre].mean(axis=1).to_numpy()))
        for group, rows in members:
            labels = {"annotation": annotation.name, "group": group.name}
            about = {"grouping": group.grouping, "boundaries": len(rows), "measure": annotation.measure}
            means, errors = values.iloc[rows].mean(), values.iloc[rows].sem()
            profiles.append(pd.DataFrame(labels | {"offset": offsets, "mean": means, "standard_error": errors} | about))
            near, far = means[centre].mean(), means[background].mean()
            fold = {"centre": near, "background": far, "fold_change": near / far if far > 0 else np.nan}
            folds.append(labels | fold | about)
    return {
        "profiles": pd.concat(profiles, ignore_index=True),
        "fold_changes": pd.DataFrame(folds),
        "marks": pd.concat(marks, ignore_index=True),
    }


def _windows(annotation: Annotation, places: pd.DataFrame, cuts: np.ndarray) -> np.ndarray:
    """Boundaries x windows: intervals in each, the share covered, or the mean signal."""
    parts = []
    for chrom, rows in by_chrom(places).items():
        grid = rows["position"].to_numpy()[:, None] + cuts
        parts.append(annotation.within(chrom, grid[:, :-1], grid[:, 1:]))
    return np.concatenate(parts) / (1 if annotation.measure == "count" else cuts[1] - cuts[0])


def _unmeasured(calls: CallSet, places: pd.DataFrame, offsets: np.ndarray) -> np.ndarray:
    """Boundaries x windows: whether the window is over a bin from every measurable edge, or off the chromosome."""
    parts = []
    for chrom, rows in by_chrom(places).items():
        centres, positions = rows["position"].to_numpy()[:, None] + offsets, calls.edges_on[chrom]
        near = count_points(positions, centres - calls.resolution, centres + calls.resolution)
        parts.append((near == 0) | (centres < 0))
    return np.concatenate(parts)


def profiles_figure(profiles: pd.DataFrame, grouping: str) -> Figure:
    """A panel for each annotation, with a line for each group of one grouping."""
    panels = list(profiles[profiles["grouping"] == grouping].groupby("annotation", sort=False))
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(COLUMN if columns == 1 else PAGE, (2.2 if columns < 3 else 1.5) * rows + 0.6))
    for at, (name, panel) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, at)
        groups = dict(list(panel.groupby("group", sort=False)))
        for (group, line), colour in zip(groups.items(), series_colours(len(groups), grouping in ORDERED), strict=True):
            profile_line(
                ax, line, BLUE if len(groups) == 1 else colour, f"{short(group)} ({line['boundaries'].iloc[0]:,})"
            )
        ax.set_title(wrapped(name, 26 if columns > 2 else 48), fontsize=7.5)
    figure.supxlabel("Distance from the boundary (mean and standard error)", fontsize=8)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2 if columns == 1 else 4
    )
    return figure


def profile_line(ax: Axes, line: pd.DataFrame, colour: str, label: str) -> None:
    offsets, means, errors = line["offset"], line["mean"], line["standard_error"]
    ax.fill_between(offsets, means - errors, means + errors, color=colour, alpha=0.18, linewidth=0)
    ax.plot(offsets, means, color=colour, label=label, linewidth=0.9)
    ax.axvline(0, color=FAINT, linewidth=0.6, zorder=0)
    step = format_size(offsets.iloc[1] - offsets.iloc[0])
    units = {"count": f"Count in {step}", "coverage": "Share covered", "signal": "Signal"}
    ax.set_ylabel(units[line["measure"].iloc[0]], fontsize=7)
    genomic_axis(ax.xaxis, ticks=3)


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
    measure: Literal["count", "coverage"] | None = None,
    clusters: int | None = None,
    by: str | Sequence[str] | None = None,
    intervals: Literal["domains", "boundaries"] | None = None,
    seed: int = 0,
) -> Result:
    """Average signal, peaks or start sites around boundaries, and cluster the factors and the boundaries.

    Args:
        result, peaks, states, genes, biotype, gene_list, measure, intervals: As in `enrich_peaks`.
        signal: bigWig files. In Python also a dictionary that names them.
        flank: The distance on each side: by default 500 kb, or 5 bins if that is more.
        clusters: The number of clusters of factors and of boundaries (4).
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `level`, `tier`, `size`,
            `compartment` and `name`. By default every grouping that the input has.
        seed: The seed of all random steps.

    Returns:
        `profiles`, `fold_changes` and `marks`; for several annotations also `factor_clusters` and `boundary_clusters`.

    Example:
        tadloom.enrich_profile("calls", peaks="CTCF.narrowPeak", genes="genes.bed").fold_changes
    """
    check_range(1, clusters=clusters)
    check_range(0, seed=seed)
    record = Record()
    calls = record.calls(result, intervals)
    flank = max(500_000, 5 * calls.resolution) if flank is None else size_option("flank", flank)
    if flank < 2 * calls.resolution:
        raise InputError(f"--flank must be at least two bins, {format_size(2 * calls.resolution)}.")
    sources = {"signal": signal, "peaks": peaks, "states": states}
    annotations = read_annotations(calls, sources, genes, biotype, gene_list, measure, record)
    if len(annotations) == 1:
        refuse("with a single annotation", clusters=clusters)
    calls = where_annotated(calls, annotations)
    tables = profile(calls, boundary_groups(calls, as_list(by)), annotations, flank)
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
