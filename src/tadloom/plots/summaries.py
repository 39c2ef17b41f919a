"""Pictures of a result's tables as a whole. They need no map."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from tadloom.comparing.methods import METHODS
from tadloom.comparing.similarity import correlations
from tadloom.evaluation.counts import level_counts, size_counts, size_cuts
from tadloom.plots.colours import Colours
from tadloom.plots.heatmap import LEVEL_COLOURS, LEVEL_NAMES, level_index
from tadloom.plots.labels import short_labels
from tadloom.plots.marks import CHANGES, MARKS, PATTERNS
from tadloom.plots.panels import colour_bar, small_legend, tile
from tadloom.plots.parts import bare
from tadloom.plots.scene import Scene
from tadloom.plots.style import COLUMN, FAINT, GREY, INK, PAGE, Picture, count_axis, size_axis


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
    kinds = list(PATTERNS) if is_course else [kind for kind in CHANGES if kind != "non-overlap" or kind in present]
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

    def draw(ax: Axes) -> None:
        axes, handles = tile(ax, len(contrasts), columns), {}
        for each, ((reference, condition), rows) in zip(axes, contrasts, strict=True):
            for kind in ("unchanged", *CHANGES):
                if len(points := rows[rows.change == kind]):
                    colour, marker = ("#b5b5b5", "o") if kind == "unchanged" else MARKS[kind][:2]
                    handles[kind] = each.scatter(
                        points.log2_change,
                        heights[points.index].clip(upper=ceiling),
                        s=(14 if len(rows) < 1000 else 5) * (0.6 if kind == "unchanged" else 1),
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
        _legend_above(ax, [handles[kind] for kind in ("unchanged", *CHANGES) if kind in handles])

    return Picture((COLUMN if columns == 1 else PAGE, 2.9 * -(-len(contrasts) // columns)), draw)


def trajectories(scene: Scene) -> Picture:
    """Every boundary's strength over time, and the median, in a panel for each pattern."""
    run = scene.calls.run
    table = scene.calls.strengths_by("condition", run["conditions"])
    pattern = scene.marks.set_index(["chrom", "position"]).kind.reindex(table.index)
    groups = {name: table[pattern == name] for name in PATTERNS if (pattern == name).any()}
    times = run.get("times")
    x = np.array(times if times and None not in times else range(table.shape[1]), dtype=float)
    if np.diff(x).min() < np.ptp(x) / 12:  # Their names would collide.
        x = np.arange(len(x), dtype=float)
    columns = len(groups) if len(groups) <= 4 else -(-len(groups) // 2)

    def draw(ax: Axes) -> None:
        for i, (each, (name, rows)) in enumerate(zip(tile(ax, len(groups), columns), groups.items(), strict=True)):
            lines = [np.column_stack([x, values]) for values in rows.to_numpy()[:: -(-len(rows) // 300)]]
            alpha = float(np.clip(3 / np.sqrt(len(lines)), 0.15, 0.7))
            each.add_collection(LineCollection(lines, colors=MARKS[name].colour, linewidths=0.6, alpha=alpha))
            each.plot(x, rows.median(), "o-", color=INK, markersize=3)
            each.set_title(f"{name} ({len(rows):,})", fontsize="medium")
            each.set_xticks(x, short_labels(table, 16), rotation=45, ha="right", rotation_mode="anchor")
            if i % columns == 0:
                each.set_ylabel(METHODS[run["parameters"]["method"]].strength_label)

    return Picture((max(COLUMN, PAGE * columns / 4), 1.7 * -(-len(groups) // columns) + 0.6), draw)


def similarity(scene: Scene, colours: Colours) -> Picture:
    """Pearson's correlation between the samples' boundary strengths."""
    samples = scene.samples
    matrix = correlations(scene.calls, samples)
    lowest = min(np.floor(20 * np.nanmin(matrix, initial=1)) / 20, 0.95)
    names, (cmap, norm) = short_labels(samples, 18), colours.between(colormaps["Blues"], lowest, 1)

    def draw(ax: Axes) -> None:
        image = ax.imshow(matrix, cmap, norm, interpolation="nearest")
        if len(names) <= 40:
            ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
            ax.set_yticks(range(len(names)), names)
        for (row, column), value in np.ndenumerate(matrix if len(names) <= 10 else np.zeros((0, 0))):
            colour = "white" if np.dot(cmap(norm(value))[:3], (0.3, 0.6, 0.1)) < 0.55 and not np.isnan(value) else INK
            text = "NA" if np.isnan(value) else f"{value:.2f}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
        bare(ax)
        colour_bar(ax, image, "Correlation of boundary strengths", width=0.05)

    margin = 0.055 * max(map(len, names))
    side = float(np.clip(0.3 * len(names), 1.9, 4.8))
    return Picture((side + margin + 1.0, side + 0.7 * margin + 0.3), draw)


def _legend_above(ax: Axes, handles: list | None = None) -> None:
    handles = handles or ax.get_legend_handles_labels()[0]
    small_legend(
        ax, handles, "lower left", (0, 1), borderaxespad=0.2, columnspacing=1, handlelength=1.2, handletextpad=0.4
    )
