"""`tadloom.enrich_peaks`: whether annotations are more or less common at boundaries than at other measurable edges."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tadloom.biology.annotations import Annotation, read_annotations, where_annotated
from tadloom.biology.clustering import wide
from tadloom.biology.genes import Biotypes
from tadloom.biology.groups import Group, contrasted, make_groups
from tadloom.biology.statistics import (
    SIGNIFICANT,
    TEST,
    Shifts,
    compare_boundaries,
    drawn_sums,
    ranked,
    two_sided,
    upper_tail,
    with_floor,
    with_qvalues,
)
from tadloom.drawing import (
    BLUE,
    COLUMN,
    FAINT,
    INK,
    ROW,
    VERMILION,
    colour_limit,
    drawable,
    figure_files,
    fold_heatmap,
    label_width,
    log2,
    plain_bar,
    short,
    wrapped,
)
from tadloom.genome import format_size
from tadloom.intervals import by_chrom
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet, Source
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, Inputs, as_list, check_choice, check_random, size_option
from tadloom.runs.record import Record

CONTRAST_COLUMNS = ["annotation", "grouping", "group", "reference", "observed", "observed_reference", *TEST]
CONTRAST_COLUMNS += ["boundaries", "boundaries_reference"]
_ARCHITECTURAL = re.compile(r"(?<![a-z])(ctcf|rad21|smc3)(?![a-z])", re.IGNORECASE)


def colocalize(
    calls: CallSet,
    groups: Sequence[Group],
    annotations: Sequence[Annotation],
    *,
    flank: int,
    null: str,
    permutations: int,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The tables `enrichment`, of each group against the background, and `contrasts`, of groups against each other."""
    amounts = _amounts(calls.edges, annotations, flank)
    units = np.array([1 if each.measure == "count" else 2 * flank for each in annotations])
    members = [group.edges for group in groups]
    if null == "shift":
        nulls = Shifts.draw(calls.edges["chrom"], permutations, seed).sums(amounts, members)
    else:
        nulls = drawn_sums(amounts, members, permutations, seed)
    tested = [_test(group, sums, amounts, annotations, units) for group, sums in zip(groups, nulls, strict=True)]
    enrichment = with_qvalues(pd.concat(tested, ignore_index=True), within="grouping")
    chroms, contrasts = calls.edges["chrom"].to_numpy(), []
    for group, reference in contrasted(groups):
        rows = np.union1d(group.edges, reference.edges)
        table = {
            "annotation": [each.name for each in annotations],
            "grouping": group.grouping,
            "group": group.name,
            "reference": reference.name,
            "observed": amounts[group.edges].mean(axis=0, dtype=np.float64) / units,
            "observed_reference": amounts[reference.edges].mean(axis=0, dtype=np.float64) / units,
        }
        test = compare_boundaries(amounts[rows], chroms[rows], np.isin(rows, group.edges), permutations, seed)
        sizes = {"boundaries": len(group.edges), "boundaries_reference": len(reference.edges)}
        contrasts.append(pd.DataFrame(table | test | sizes))
    between = pd.concat(contrasts, ignore_index=True) if contrasts else pd.DataFrame(columns=CONTRAST_COLUMNS)
    return {
        "enrichment": with_floor(ranked(enrichment, ["grouping", "group"]), permutations, sides=2),
        "contrasts": with_floor(with_qvalues(between, within="grouping"), permutations, sides=2),
    }


def _amounts(edges: pd.DataFrame, annotations: Sequence[Annotation], flank: int) -> np.ndarray:
    """Edges x annotations: how much of each lies within `flank` of each edge."""
    amounts = np.empty((len(edges), len(annotations)), dtype=np.float32)
    for chrom, rows in by_chrom(edges).items():
        positions = rows["position"].to_numpy()
        columns = [each.within(chrom, positions - flank, positions + flank) for each in annotations]
        amounts[rows.index] = np.column_stack(columns)
    return amounts


def _test(
    group: Group, null: np.ndarray, amounts: np.ndarray, annotations: Sequence[Annotation], units: np.ndarray
) -> pd.DataFrame:
    observed, expected = amounts[group.edges].sum(axis=0, dtype=np.float64), null.mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        fold_change, z = observed / expected, (observed - expected) / null.std(axis=0)
    return pd.DataFrame(
        {
            "annotation": [each.name for each in annotations],
            "group": group.name,
            "observed": observed / len(group.edges) / units,
            "expected": expected / len(group.edges) / units,
            "fold_change": fold_change,
            "pvalue": two_sided(observed, null),
            "pvalue_enrichment": upper_tail(observed, null),
            "pvalue_depletion": upper_tail(-observed, -null),
            "z": z,
            "grouping": group.grouping,
            "boundaries": len(group.edges),
            "measure": [each.measure for each in annotations],
        }
    )


def doubt_assembly(enrichment: pd.DataFrame, calls: CallSet, record: Record) -> None:
    """Close assemblies pass every check of coordinates, but then CTCF and cohesin no longer mark the boundaries."""
    overall = enrichment[(enrichment["grouping"] == "all") & (enrichment["boundaries"] >= 50)]
    known = overall[[bool(_ARCHITECTURAL.search(name)) for name in overall["annotation"]]]
    if len(known) and known["z"].max() < 2.5:
        record.warn(
            f"{known['annotation'].iloc[0]} is not clearly enriched at the boundaries of {calls.name} (fold change "
            f"{known['fold_change'].iloc[0]:.2f}), as it is in vertebrates. Check that both are on the same assembly."
        )


FEW_ANNOTATIONS = 3


def enrichment_figure(table: pd.DataFrame, title: str, row: str = "annotation") -> Figure:
    """Bars for all boundaries and, beside them, a heat map of each grouping."""
    table = drawable(table)
    if table[row].nunique() <= FEW_ANNOTATIONS:
        return _groups_figure(table, title, row)
    overall = table[table["grouping"] == "all"].sort_values("fold_change", ascending=False, kind="stable")
    names = [short(name) for name in overall[row]]
    groupings = dict(list(table[table["grouping"] != "all"].groupby("grouping", sort=False)))
    widths = [1.7, *(0.19 * rows["group"].nunique() for rows in groupings.values())]
    width = label_width(names) + sum(widths) + 0.12 * len(widths) + (0.9 if groupings else 0.3)
    figure = Figure(figsize=(max(width, COLUMN), ROW * max(len(names), 5) + (2.2 if groupings else 1.1)))
    bars, *maps = figure.subplots(1, len(widths), width_ratios=widths, sharey=True, squeeze=False)[0]
    limit = colour_limit(log2(table[["fold_change"]]).to_numpy())
    for ax, (grouping, rows) in zip(maps, groupings.items(), strict=True):
        rows = rows.assign(group=rows["group"] + rows["boundaries"].map(" ({:,})".format))
        folds, qvalues = (wide(rows, row, "group", value).loc[overall[row]] for value in ("fold_change", "qvalue"))
        image = fold_heatmap(ax, log2(folds), limit, qvalues < SIGNIFICANT)
        ax.set_title(grouping, fontsize=7, loc="center")
    if maps:
        label = f"log2 fold change (dot: q < {SIGNIFICANT})"
        plain_bar(figure, image, label, ax=maps, shrink=min(1, 10 / len(names)), aspect=16)
    _fold_bars(bars, overall, names, f"all ({overall['boundaries'].iloc[0]:,})")
    figure.suptitle(title, x=0.01, ha="left", fontsize=9)
    return figure


def _groups_figure(table: pd.DataFrame, title: str, row: str) -> Figure:
    """A few annotations need no heat map: each gets a panel, with a bar for each group."""
    panels = list(table.groupby(row, sort=False))
    groups = panels[0][1]
    names = [f"{short(name)} ({size:,})" for name, size in zip(groups["group"], groups["boundaries"], strict=True)]
    figure = Figure(figsize=(max(label_width(names) + 1.7 * len(panels) + 0.3, COLUMN), ROW * len(names) + 1.3))
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (name, rows) in zip(axes, panels, strict=True):
        _fold_bars(ax, rows, names, wrapped(name, 28))
        for place in np.flatnonzero(rows["grouping"] != rows["grouping"].shift())[1:]:
            ax.axhline(place - 0.5, color=FAINT, linewidth=0.6, zorder=0)
    figure.suptitle(title, x=0.01, ha="left", fontsize=9)
    return figure


def _fold_bars(ax: Axes, rows: pd.DataFrame, names: list[str], title: str) -> None:
    folds = log2(rows[["fold_change"]])["fold_change"].clip(-4, 4)
    fills = np.where(rows["qvalue"] < SIGNIFICANT, np.where(folds > 0, VERMILION, BLUE), FAINT)
    ax.barh(range(len(rows)), folds, color=fills, height=0.7)
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.set_yticks(range(len(rows)), names)
    ax.set(
        ylim=(len(rows) - 0.5, -0.5), xlabel=f"log2 fold change\n(grey: q \N{GREATER-THAN OR EQUAL TO} {SIGNIFICANT})"
    )
    ax.set_title(title, fontsize=7, loc="center")
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def enrich_peaks(
    result: Source,
    *,
    peaks: Inputs | None = None,
    states: Inputs | None = None,
    genes: TableSource | None = None,
    biotype: Biotypes = None,
    gene_list: GeneLists | None = None,
    flank: int | str = 50_000,
    measure: Literal["count", "coverage"] | None = None,
    null: Literal["shift", "independent"] = "shift",
    permutations: int = 10_000,
    by: str | Sequence[str] | None = None,
    intervals: Literal["domains", "boundaries"] | None = None,
    seed: int = 0,
) -> Result:
    """Test whether peaks, chromatin states or start sites are enriched or depleted at boundaries.

    Args:
        result: A result of `call`, `compare`, `consensus` or `timecourse`, its folder, or a BED file or table.
        peaks: BED, narrowPeak or broadPeak files. A chromHMM segmentation is split by state. In Python also tables,
            or a dictionary that names them.
        states: BED files, likewise, to split by the name in their fourth column.
        genes: A BED or GTF file, whose start sites are one more annotation.
        biotype: Use only the genes of these types, such as `protein_coding`.
        gene_list: Files of genes; the start sites of each are one more annotation. In Python also named lists.
        flank: The distance on each side of a boundary.
        measure: `count` intervals, or take their `coverage` in bases. By default peaks are counted and states covered.
        null: `shift` rotates the boundaries along each chromosome; `independent` draws each anew, as TADCompare does.
        permutations: The number of shifts or draws.
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `score`, `level`, `tier`,
            `size`, `compartment` and `name`. By default every grouping that the input has.
        intervals: Whether the rows of a BED file are `domains` or `boundaries`; by default told from their lengths.
        seed: The seed of all random steps.

    Returns:
        `enrichment` (each group of boundaries against the measurable edges) and `contrasts` (groups against each
        other).

    Example:
        tadloom.enrich_peaks("changes", peaks={"CTCF": "CTCF.narrowPeak"}, by="change").enrichment
    """
    flank = size_option("flank", flank)
    check_choice(("shift", "independent"), null=null)
    check_random(permutations, seed)
    record = Record()
    calls = record.calls(result, intervals)
    sources = {"peaks": peaks, "states": states}
    annotations = read_annotations(calls, sources, genes, biotype, gene_list, measure, record)
    calls = where_annotated(calls, annotations)
    groups = make_groups(calls, as_list(by))
    tables = colocalize(calls, groups, annotations, flank=flank, null=null, permutations=permutations, seed=seed)
    doubt_assembly(tables["enrichment"], calls, record)
    title = f"Within {format_size(flank)} of boundaries"
    record.attachments |= figure_files("enrichment", enrichment_figure, tables["enrichment"], title)
    parameters = {"flank": flank, "measure": measure, "null": null, "permutations": permutations}
    return record.result("enrich peaks", tables, **parameters, by=as_list(by), seed=seed)
