"""What `evaluate` found: sets of calls side by side, in words and in figures."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tadloom.domains import hierarchy
from tadloom.drawing import (
    BLUE,
    COLUMN,
    FAINT,
    GREY,
    MARKERS,
    PAGE,
    SKY,
    dumbbells,
    genomic_axis,
    plain,
    reads_axis,
    series_colours,
    short,
    short_labels,
    stacked_bars,
)
from tadloom.genome import format_size
from tadloom.intervals import SPAN, arrays_by_chrom, covered_bases
from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet

LEVELS = ("level_1_share", "level_2_share", "level_3_share", "deeper_share")
_MAIN = {
    "agreement": ["boundary_f1", "domain_f1", "weighted_similarity"],
    "convergence": ["convergent_share", "expected_share"],
    "fit": ["adjusted_r2", "shifted_r2", "fit_lift"],
    "peaks": ["peaks", "matched", "precision", "chance", "lift"],
}


def side_by_side(sets: Mapping[str, CallSet], measured: Mapping[str, Tables]) -> Tables:
    """The sets' tables of each kind as one, led by `calls` if there are several; then the `summary`."""
    genome = _genome(sets)
    summary = pd.concat([_summary(name, sets[name], genome, own) for name, own in measured.items()], ignore_index=True)
    if len(sets) == 1:
        return next(iter(measured.values())) | {"summary": summary}
    kinds = next(iter(measured.values()))
    joined = {kind: pd.concat({name: own[kind] for name, own in measured.items()}, names=["calls"]) for kind in kinds}
    return {"summary": summary} | {kind: table.reset_index(0).reset_index(drop=True) for kind, table in joined.items()}


def _summary(name: str, calls: CallSet, genome: tuple[pd.DataFrame, pd.DataFrame], tables: Tables) -> pd.DataFrame:
    """A row for each file of peaks. Agreement is that within one bin, and convergence that of all domains."""
    row = pd.DataFrame([{"calls": name, "domains": len(calls.domains), "boundaries": len(calls.boundaries)}])
    row = row.assign(**_shape(calls.domains, *genome))
    for kind in [kind for kind in _MAIN if kind in tables]:
        table = tables[kind].filter(_MAIN[kind])
        if kind == "fit":
            table = table.mean().to_frame().T
        row = row.merge({"agreement": table.tail(1), "convergence": table.head(1)}.get(kind, table), how="cross")
    return row


def _genome(sets: Mapping[str, CallSet]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stretches in which all sets are judged, and the unmeasurable gaps in them.

    Only a result knows them. Without one, a chromosome runs from the first to the last domain of any set.
    """
    results = [calls for calls in sets.values() if calls.is_result and calls.regions]
    if not results:
        domains = pd.concat([calls.domains[SPAN] for calls in sets.values()])
        return domains.groupby("chrom").agg({"start": "min", "end": "max"}).reset_index(), domains.head(0)
    regions = pd.DataFrame(results[0].regions)
    gaps = next((calls.tables["gaps"] for calls in results if "gaps" in calls.tables), regions.assign(reason=""))
    return regions, gaps.loc[gaps["reason"] == "unmeasurable", SPAN]


def _shape(domains: pd.DataFrame, regions: pd.DataFrame, gaps: pd.DataFrame) -> dict[str, float]:
    arranged = [hierarchy(*spans) for spans in arrays_by_chrom(domains, "start", "end").values()]
    levels = pd.Series([level for each in arranged for level in each.level], dtype=float).clip(upper=len(LEVELS))
    bases, unmeasurable = (regions["end"] - regions["start"]).sum(), _covered(gaps, regions)
    in_no_domain = bases - _covered(pd.concat([domains[SPAN], gaps]), regions)
    sizes = (domains["end"] - domains["start"]).astype(float)
    return {
        "median_size": sizes.median(),
        "size_lower_quartile": sizes.quantile(0.25),
        "size_upper_quartile": sizes.quantile(0.75),
        **{name: (levels == level).mean() for level, name in enumerate(LEVELS, 1)},
        "gap_share": in_no_domain / (bases - unmeasurable) if arranged and bases > unmeasurable else np.nan,
        "overlapping_share": np.concatenate([each.overlaps for each in arranged]).mean() if arranged else np.nan,
    }


def _covered(intervals: pd.DataFrame, regions: pd.DataFrame) -> float:
    on, windows = (arrays_by_chrom(table, "start", "end") for table in (intervals, regions))
    return sum(covered_bases(tuple(np.sort(on[chrom])), *windows[chrom]).sum() for chrom in on.keys() & windows.keys())


def findings(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """A sentence for each measure of an evaluation; of several sets of calls, for each in turn."""
    summary = tables.get("summary")
    if summary is None or summary["calls"].nunique() == 1:
        yield from _sentences(tables)
        return
    for name in summary["calls"].unique():
        own = {kind: rows for kind, table in tables.items() if len(rows := table[table["calls"] == name])}
        yield from (f"{name}: {sentence}" for sentence in _sentences(own))


def _sentences(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    none = pd.DataFrame()
    for row in tables.get("summary", none).head(1).itertuples():
        if row.domains:
            yield (
                f"{row.domains:,} domains leave {row.gap_share:.1%} of the genome in gaps, and "
                f"{row.overlapping_share:.1%} of them cross another."
            )
    for row in tables.get("peaks", none).itertuples():
        yield (
            f"{row.matched:,} of {row.boundaries:,} boundaries ({row.precision:.1%}) have a peak of {row.peaks}, "
            f"against {row.chance:.1%} by chance."
        )
    for row in tables.get("agreement", none).itertuples():
        domains = f" and {row.domain_f1:.3f} for domains" if hasattr(row, "domain_f1") else ""
        matching = f"within {format_size(row.tolerance)}" if row.tolerance else "exactly"
        yield f"Matching {row.against} {matching}, F1 is {row.boundary_f1:.3f} for boundaries{domains}."
    for row in tables.get("convergence", none).head(1).itertuples():
        share = f" ({row.convergent_share:.0%}, against {row.expected_share:.0%} by chance)" if row.with_motifs else ""
        yield f"Of {row.with_motifs:,} domains with a motif at both ends, {row.convergent:,} are convergent{share}."
    if (fit := tables.get("fit")) is not None:
        shifted = f", against {fit.shifted_r2.mean():.3f} for shifted domains" if "shifted_r2" in fit else ""
        reach = format_size(fit.distance.max())
        yield f"TAD-adjR2 averages {fit.adjusted_r2.mean():.3f} over distances up to {reach}{shifted}."
    if (copies := tables.get("downsampling")) is not None:
        means = copies[copies.fraction < 1].groupby("fraction", sort=False).boundary_f1.mean()
        listed = ", ".join(f"{f1:.2f} with {100 * fraction:g}%" for fraction, f1 in means.items())
        yield f"On thinned maps, boundary F1 within one bin is {listed} of the reads."


def peaks_figure(table: pd.DataFrame) -> Figure:
    figure = Figure((5, 0.9 + 0.28 * len(table)))
    ax = figure.add_subplot()
    for points, label in zip(
        dumbbells(ax, table.precision, table.chance), ("moved by 5 to 20 bins", "as called"), strict=True
    ):
        points.set_label(label)
    ax.set_yticks(range(len(table)), short_labels(table.peaks, 32))
    ax.set(xlim=(0, 1), ylim=(len(table) - 0.5, -0.5), xlabel="Share of boundaries with a peak within half a bin")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, handletextpad=0)
    return figure


def fit_figure(table: pd.DataFrame) -> Figure:
    figure = Figure((COLUMN, 2.5))
    ax = figure.add_subplot()
    ax.plot(table.distance, table.adjusted_r2, label="as called")
    ax.plot(table.distance, table.shifted_r2, color=GREY, label="shifted")
    ax.legend()
    ax.set(xlabel="Distance", ylabel="TAD-adjR²", title=f"Mean over distances: {table.adjusted_r2.mean():.2f}")
    ax.set(xlim=(0, None), ylim=(min(0, table.adjusted_r2.min(), table.shifted_r2.min()), 1))
    genomic_axis(ax.xaxis, ticks=4)
    return figure


def downsampling_figure(table: pd.DataFrame) -> Figure:
    """Means over the repeats, with their range."""
    panels = {"Number called": ["domains", "boundaries"]}
    panels["Agreement"] = [name for name in ("boundary_f1", "domain_f1", "weighted_similarity") if name in table]
    series = {
        title: {name.replace("_", " ").replace("f1", "F1"): table[name] for name in names}
        for title, names in panels.items()
    }
    if "peaks" in table:
        series["Precision"] = {plain(name): rows.precision for name, rows in table.groupby("peaks", sort=False)}
    figure = Figure((PAGE, 2.7))
    for ax, (title, lines) in zip(figure.subplots(1, len(series)), series.items(), strict=True):
        for (name, values), marker in zip(lines.items(), cycle(MARKERS), strict=False):
            spread = values.groupby(table.fraction).agg(["mean", "min", "max"])
            (line,) = ax.plot(spread["mean"], marker=marker, markersize=3, label=name, clip_on=False)
            ax.fill_between(spread.index, spread["min"], spread["max"], color=line.get_color(), alpha=0.2, linewidth=0)
        reads_axis(ax, np.unique(table.fraction))
        ax.set(ylabel=title, ylim=(0, None if title == "Number called" else 1))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1.02), borderaxespad=0)
    return figure


_ACROSS = 4
_CHANCE = "open circles: the same calls, shifted"


def summary_figure(summary: pd.DataFrame) -> Figure:
    """A panel for each measure, with a row for each set."""
    sets = summary.drop_duplicates("calls")
    panels: dict[str, Callable[[Axes], object]] = {"Boundaries": partial(_bars, values=sets["boundaries"])}
    if sets["domains"].any():
        panels |= {
            "Domains": partial(_bars, values=sets["domains"]),
            "Size: median, quartiles": partial(_sizes, sets=sets),
            "Levels 1, 2, 3, deeper": partial(_levels, sets=sets),
            "Genome in gaps": partial(_bars, values=sets["gap_share"], form="{:.0%}"),
            "Domains that overlap": partial(_bars, values=sets["overlapping_share"], form="{:.0%}"),
        }
    if "peaks" in summary:
        files = summary["peaks"].unique()
        for name, label in zip(files, short_labels(files, 20), strict=True):
            rows = summary[summary["peaks"] == name]
            panels[f"Precision:\n{label}"] = partial(_against_chance, values=rows["precision"], chance=rows["chance"])
            panels[f"Boundaries with a peak:\n{label}"] = partial(_bars, values=rows["matched"])
    for title, column in (("Boundary F1", "boundary_f1"), ("Domain F1", "domain_f1")):
        if column in sets:
            panels[title] = partial(_bars, values=sets[column], form="{:.2f}")
    pairs = {"Convergent": ("convergent_share", "expected_share"), "Fit (TAD-adjR²)": ("adjusted_r2", "shifted_r2")}
    for title, (column, chance) in pairs.items():
        if column in sets:
            panels[title] = partial(_against_chance, values=sets[column], chance=sets[chance])
    if "fit_lift" in sets:
        panels["Fit less that of shifted"] = partial(_bars, values=sets["fit_lift"], form="{:.3f}")

    across = min(_ACROSS, len(panels))
    down = -(-len(panels) // across)
    figure = Figure((PAGE if across > 1 else COLUMN, down * (0.65 + 0.2 * len(sets)) + 0.2))
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for ax, (title, draw) in zip(axes, panels.items(), strict=False):
        draw(ax)
        ax.set_title(title, fontsize=7.5)
        ax.tick_params(left=False)
    for ax in axes[len(panels) :]:
        ax.remove()
    axes[0].set_yticks(range(len(sets)), short_labels(sets["calls"], 24))
    axes[0].set_ylim(len(sets) - 0.4, -0.6)
    if {"chance", "expected_share", "shifted_r2"} & set(summary):
        figure.supxlabel(_CHANCE, x=0.99, ha="right", fontsize=7, color=GREY)
    return figure


def _bars(ax: Axes, values: pd.Series, form: str = "{:,.0f}") -> None:
    bars = ax.barh(range(len(values)), values.fillna(0), 0.7, color=SKY)
    ax.bar_label(bars, ["" if pd.isna(value) else form.format(value) for value in values], padding=2, fontsize=6.5)
    low, high = min(values.fillna(0).min(), 0), max(values.fillna(0).max(), 0)
    ax.set(xlim=(low - 0.4 * (high - low) * (low < 0), high + 0.35 * ((high - low) or 1)), xticks=[])
    ax.spines["bottom"].set_visible(False)


def _against_chance(ax: Axes, values: pd.Series, chance: pd.Series) -> None:
    dumbbells(ax, values, chance, markersize=4)
    ax.set_xlim(min(0, chance.min(), values.min()), None)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))


def _sizes(ax: Axes, sets: pd.DataFrame) -> None:
    rows = np.arange(len(sets))
    ax.hlines(rows, sets["size_lower_quartile"], sets["size_upper_quartile"], color=SKY, linewidth=2.5)
    ax.plot(sets["median_size"], rows, "o", color=BLUE, markersize=4)
    ax.set_xlim(0, None)
    genomic_axis(ax.xaxis, ticks=3)


def _levels(ax: Axes, sets: pd.DataFrame) -> None:
    stacked_bars(ax, sets[list(LEVELS)].fillna(0), series_colours(len(LEVELS), ordered=True))
    ax.set_xticks([0, 0.5, 1])


def fits_figure(table: pd.DataFrame) -> Figure:
    figure, panels = Figure((PAGE, 2.6)), {"adjusted_r2": "TAD-adjR²", "fit_lift": "Less that of shifted domains"}
    for ax, (column, name) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        _lines(ax, table, "distance", column, markers=False)
        ax.axhline(0, color=FAINT, linewidth=0.6, zorder=0)
        ax.set(xlabel="Distance", ylabel=name, xlim=(0, None))
        genomic_axis(ax.xaxis, ticks=4)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper")
    return figure


def robustness_figure(table: pd.DataFrame) -> Figure:
    """Means over the repeats. Of several files of peaks, the first is shown."""
    panels = {"domains": "Domains", "weighted_similarity": "Weighted similarity"}
    if "peaks" in table:
        table = table[table["peaks"] == table["peaks"].iloc[0]]
        panels |= {"precision": f"Precision: {short(table['peaks'].iloc[0], 20)}", "matched": "Boundaries with a peak"}
    figure = Figure((PAGE, 2.5))
    for ax, (column, name) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        _lines(ax, table, "fraction", column, markers=True)
        reads_axis(ax, np.unique(table["fraction"]))
        ax.set(ylabel=name, ylim=(0, None))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=_ACROSS)
    return figure


def _lines(ax: Axes, table: pd.DataFrame, x: str, y: str, markers: bool) -> None:
    names = table["calls"].unique()
    looks = zip(names, short_labels(names, 24), series_colours(len(names)), cycle(MARKERS), strict=False)
    for name, label, colour, marker in looks:
        means = table[table["calls"] == name].groupby(x)[y].mean()
        ax.plot(means, color=colour, marker=marker if markers else "", markersize=3, label=label)
