"""Pictures of a result's tables as a whole. They need no map."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from tadloom.comparing.methods import METHODS
from tadloom.drawing import (
    COLUMN,
    FAINT,
    GREY,
    INK,
    PAGE,
    PALETTE,
    Picture,
    count_axis,
    plain,
    short_labels,
    size_axis,
    small_legend,
    stacked_bars,
    tile,
)
from tadloom.errors import InputError
from tadloom.intervals import EDGE
from tadloom.plots.scene import CHANGES, LEVEL_COLOURS, LEVEL_NAMES, MARKS, PATTERNS, Scene, kinds_of, level_index
from tadloom.results.call_set import CallSet, Source, load_calls

MOST_SINGLE = 4
"""Trajectories in one panel that are told apart by colour."""
_RARE = ("deleted", "compartment", "non-overlap")
"""Types of change that are listed only where they occur."""


def size_cuts(domains: pd.DataFrame, resolution: int) -> np.ndarray:
    """The limits of classes that are equally wide on a logarithmic scale, and hold all the domains."""
    sizes = domains.end - domains.start
    smallest = max(sizes.min() - resolution / 2, sizes.min() / 2)
    return np.geomspace(smallest, sizes.max() + resolution / 2, 15 if len(sizes) < 2000 else 25)


def size_counts(domains: pd.DataFrame, cuts: np.ndarray, resolution: int) -> np.ndarray:
    """A size stands for half a bin either way; else narrow classes would be empty or full by the grid alone."""
    spread = np.add.outer((domains.end - domains.start).to_numpy(), np.linspace(-0.45, 0.45, 10) * resolution)
    return np.histogram(spread.clip(cuts[0]), cuts)[0] / 10


def level_counts(domains: pd.DataFrame, deepest: int) -> np.ndarray:
    """For the levels 1 to `deepest`."""
    return np.bincount(domains.level.to_numpy(int), minlength=deepest + 1)[1:]


def sizes(scene: Scene) -> Picture:
    """Domain sizes: stacked by level for one map, and a line for each of several."""
    cuts = size_cuts(scene.domains, scene.calls.resolution)
    histogram = partial(size_counts, cuts=cuts, resolution=scene.calls.resolution)

    def draw(ax: Axes) -> None:
        if len(scene.layers) == 1:
            below = np.zeros(len(cuts) - 1)
            for i, domains in scene.domains.groupby(level_index(scene.domains.level)):
                above, name = below + histogram(domains), f"level {LEVEL_NAMES[i]}"
                ax.stairs(above, cuts, baseline=below, fill=True, color=LEVEL_COLOURS[i], label=name, linewidth=0)
                below = above
        else:
            for layer, name in zip(scene.layers, scene.labels(24), strict=True):
                ax.plot(np.sqrt(cuts[1:] * cuts[:-1]), histogram(layer.domains), ".-", color=layer.colour, label=name)
        ax.set(xscale="log", xlabel="Domain size", ylabel="Domains", ylim=(0, None))
        size_axis(ax.xaxis)
        count_axis(ax.yaxis)
        _legend_above(ax)

    return Picture((COLUMN, 2.6), draw)


def levels(scene: Scene) -> Picture:
    """The number of domains at each level."""
    deepest = int(max(layer.domains.level.to_numpy(int).max(initial=1) for layer in scene.layers))
    x, width = np.arange(1, deepest + 1), 0.8 / len(scene.layers)

    def draw(ax: Axes) -> None:
        for i, layer in enumerate(scene.layers):
            counts = level_counts(layer.domains, deepest)
            colour = [LEVEL_COLOURS[i] for i in level_index(pd.Series(x))] if len(scene.layers) == 1 else layer.colour
            bars = ax.bar(x - 0.4 + (i + 0.5) * width, counts, width, color=colour, label=scene.labels(24)[i])
            if deepest * len(scene.layers) <= 12:
                ax.bar_label(bars, fmt="{:,.0f}", padding=1.5, fontsize="small")
        ax.set(xlabel="Level (1 is outermost)", ylabel="Domains", xticks=x)
        count_axis(ax.yaxis)
        ax.margins(y=0.1)
        if len(scene.layers) > 1:
            _legend_above(ax)

    return Picture((COLUMN, 2.6), draw)


def counts(scene: Scene) -> Picture:
    """Boundaries by type of change, a panel for each contrast, or by pattern."""
    is_course, present = scene.calls.kind == "timecourse", set(scene.marks.kind)
    kinds = list(PATTERNS) if is_course else [kind for kind in CHANGES if kind not in _RARE or kind in present]
    tracks = list(scene.marks.groupby("track", sort=False))
    columns, titles = min(len(tracks), 3), short_labels([name for name, _ in tracks], 32)

    def draw(ax: Axes) -> None:
        for each, (_, marks), title in zip(tile(ax, len(tracks), columns), tracks, titles, strict=True):
            found = marks.kind.value_counts().reindex(kinds, fill_value=0)
            bars = each.barh(kinds, found, 0.7, color=[MARKS[kind].colour for kind in kinds])
            each.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small")
            tested = (marks.kind != "untested").sum()
            each.set_xlabel("Boundaries" if is_course else f"Boundaries, of {tested:,} tested")
            each.set_title(title if len(tracks) > 1 else "")
            each.tick_params(left=False)
        most = scene.marks[scene.marks.kind.isin(kinds)].groupby(["track", "kind"]).size().to_numpy().max(initial=1)
        ax.set(xlim=(0, 1.15 * most), ylim=(len(kinds) - 0.4, -0.6))
        count_axis(ax.xaxis)

    return Picture((COLUMN if columns == 1 else PAGE, 2.6 * -(-len(tracks) // columns)), draw)


def volcano(scene: Scene) -> Picture:
    """Each tested boundary's change against its q-value, a panel for each contrast."""
    changes, fdr = scene.changes, scene.calls.run["parameters"].get("fdr")
    contrasts = list(changes.groupby(["reference", "condition"], sort=False))
    columns, conditions = min(len(contrasts), 3), scene.calls.run["conditions"]
    names = dict(zip(conditions, short_labels(conditions, 24 if columns == 1 else 17), strict=True))
    heights = -np.log10(changes.qvalue.clip(lower=1e-300))
    ceiling = max(min(heights.max(), 2 * heights.quantile(0.98) + 5), 2)
    reach = max(1.08 * changes.log2_change.abs().max(), 0.5)
    order = ("inconclusive", "stable", "unchanged", *CHANGES)

    def draw(ax: Axes) -> None:
        axes, handles = tile(ax, len(contrasts), columns), {}
        for each, ((reference, condition), rows) in zip(axes, contrasts, strict=True):
            for kind in order:
                if len(points := rows[(kinds_of(rows) == kind) & rows.qvalue.notna()]):
                    colour, marker = MARKS[kind][:2]
                    handles[kind] = each.scatter(
                        points.log2_change,
                        heights[points.index].clip(upper=ceiling),
                        s=(14 if len(rows) < 1000 else 5) * (1 if kind in CHANGES else 0.6),
                        color=colour,
                        marker=marker,
                        linewidths=0,
                        rasterized=len(points) > 2000,
                        label=kind,
                    )
            if fdr:
                each.axhline(-np.log10(fdr), color=GREY, linewidth=0.6, linestyle="--")
            each.axvline(0, color=FAINT, linewidth=0.6, zorder=0)
            each.set_xlabel(f"log₂ change in strength\n{names[condition]} vs {names[reference]}")
        capped = f" (capped at {ceiling:.0f})" if heights.max() > ceiling else ""
        ax.set(xlim=(-reach, reach), ylim=(-0.03 * ceiling, 1.05 * ceiling), ylabel=f"\N{MINUS SIGN}log₁₀ q{capped}")
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        _legend_above(ax, [handles[kind] for kind in order if kind in handles])

    return Picture((COLUMN if columns == 1 else PAGE, 2.9 * -(-len(contrasts) // columns)), draw)


def trajectories(scene: Scene) -> Picture:
    """Strength over time, in a panel for each pattern.

    A few boundaries each have their standard errors. Of more, the median is drawn on top, with the quartiles.
    """
    run = scene.calls.run
    table, errors = scene.calls.strengths_by("condition", run["conditions"]), _standard_errors(scene.calls)
    pattern = scene.marks.set_index(EDGE).kind.reindex(table.index)
    groups = {name: table[pattern == name] for name in PATTERNS if (pattern == name).any()}
    times = run.get("times")
    x = np.array(times if times and None not in times else range(table.shape[1]), dtype=float)
    if np.diff(x).min() < np.ptp(x) / 12:  # Their names would collide.
        x = np.arange(len(x), dtype=float)
    columns = len(groups) if len(groups) <= 4 else -(-len(groups) // 2)

    def draw(ax: Axes) -> None:
        for i, (each, (name, rows)) in enumerate(zip(tile(ax, len(groups), columns), groups.items(), strict=True)):
            style: dict[str, Any] = {"fmt": "o-", "markersize": 2.5, "elinewidth": 0.7, "capsize": 1.5}
            if len(rows) <= MOST_SINGLE and errors is not None:
                for n, (edge, values) in enumerate(rows.iterrows()):
                    shifted = x + (n - (len(rows) - 1) / 2) * np.ptp(x) / 70
                    label = plain(f"{edge[0]}:{edge[1]:,}")
                    each.errorbar(shifted, values, errors.loc[edge], color=PALETTE[n], label=label, **style)
                each.legend(title="± standard error", fontsize="x-small", title_fontsize="x-small", frameon=False)
            else:
                lines = [np.column_stack([x, values]) for values in rows.to_numpy()[:: -(-len(rows) // 300)]]
                alpha = float(np.clip(2 / np.sqrt(len(lines)), 0.12, 0.6))
                each.add_collection(
                    LineCollection(lines, colors=MARKS[name].colour, linewidths=0.6, alpha=alpha, zorder=1)
                )
                spread = abs(rows.quantile([0.25, 0.75]) - rows.median())
                each.errorbar(x, rows.median(), spread, color=INK, label="median, quartiles", **style)
                each.legend(fontsize="x-small", frameon=False, loc="upper left")
            each.margins(y=0.16)
            each.set_title(f"{name} ({len(rows):,})", fontsize="medium")
            each.set_xticks(x, short_labels(table, 16), rotation=45, ha="right", rotation_mode="anchor")
            if i % columns == 0:
                each.set_ylabel(METHODS[run["parameters"]["method"]].strength_label)

    return Picture((max(COLUMN, PAGE * columns / 4), 1.9 * -(-len(groups) // columns) + 0.6), draw)


def _standard_errors(calls: CallSet) -> pd.DataFrame | None:
    """Boundaries x conditions, of the mean strength: from counting noise or, if larger, the replicates' spread."""
    if "standard_error" not in (table := calls.tables["strengths"]):
        return None
    groups = table.assign(variance=table["standard_error"] ** 2).groupby([*EDGE, "condition"])
    variances = np.fmax(groups["variance"].mean(), groups["strength"].var()) / groups["strength"].count()
    return np.sqrt(variances).unstack().reindex(columns=calls.run["conditions"])


def shares(sources: Mapping[str, Source]) -> Picture:
    """A bar for each contrast, with the share that changes beside it."""
    counts = _change_counts({name: load_calls(source) for name, source in sources.items()})
    counts = counts.reindex(columns=[*CHANGES, "unchanged"], fill_value=0)
    tested, changed = counts.sum(axis=1), counts.drop(columns=["unchanged", "non-overlap"]).sum(axis=1)
    shares = counts.loc[:, counts.any() | ~counts.columns.isin(_RARE)].div(tested.clip(1), axis=0)
    rows = range(len(counts))

    def draw(ax: Axes) -> None:
        stacked_bars(ax, shares, [CHANGES[kind].colour if kind in CHANGES else FAINT for kind in shares])
        ax.set_yticks(rows, short_labels(counts.index, 40))
        totals = ax.secondary_yaxis("right")
        totals.set_yticks(
            rows, [f"{a / b:.0%} of {b:,} change" if b else "none tested" for a, b in zip(changed, tested, strict=True)]
        )
        totals.spines["right"].set_visible(False)
        for each in (ax, totals):
            each.tick_params(axis="y", length=0)
        ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Share of the tested boundaries")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=7, handlelength=1, handletextpad=0.4, columnspacing=1)

    return Picture((PAGE, 0.9 + 0.26 * len(rows)), draw)


def _change_counts(sets: Mapping[str, CallSet]) -> pd.DataFrame:
    """Contrasts x types of change: the numbers of boundaries, over one comparison or several."""
    names, rows = [], []
    for name, calls in sets.items():
        if "changes" not in calls.tables:
            raise InputError(f"--kind shares needs results of compare or timecourse, and {calls.name} has no changes.")
        contrasts = calls.tables["changes"].groupby(["reference", "condition"], sort=False)
        for (reference, condition), changes in contrasts:
            contrast = f"{reference} to {condition}"
            names.append(contrast if len(sets) == 1 else name if len(contrasts) == 1 else f"{name}: {contrast}")
            rows.append(changes["change"].value_counts())
    return pd.DataFrame(rows, names).fillna(0).astype(int)


def _legend_above(ax: Axes, handles: list | None = None) -> None:
    handles = handles or ax.get_legend_handles_labels()[0]
    small_legend(
        ax, handles, "lower left", (0, 1), borderaxespad=0.2, columnspacing=1, handlelength=1.2, handletextpad=0.4
    )
