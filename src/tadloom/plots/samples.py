"""Pictures of how alike samples are: in the strengths of their boundaries, and in the decay of their contacts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from tadloom.comparing.formula import ALWAYS_CATEGORIES
from tadloom.comparing.methods import METHODS
from tadloom.comparing.similarity import (
    MOST_VARIABLE,
    centred_strengths,
    correlations,
    principal_components,
    ward_trees,
)
from tadloom.drawing import (
    COLUMN,
    FAINT,
    GREY,
    INK,
    MARKERS,
    PALETTE,
    Colours,
    Picture,
    bare,
    colour_bar,
    divide,
    label_width,
    series_colours,
    short,
    short_labels,
    size_axis,
    symbol,
)
from tadloom.errors import InputError
from tadloom.io.tables import find_column
from tadloom.io.text import listing
from tadloom.plots.scene import Scene

MOST_NAMED = 60
"""The most samples whose names fit beside a heatmap; a scatter plot has room for half of them."""


class _Key(NamedTuple):
    """A colour and a marker for each sample."""

    title: str
    colours: np.ndarray
    markers: np.ndarray
    legend: list[Line2D] | ScalarMappable

    def draw(self, ax: Axes, height: float) -> None:
        """To the right of the axis, in the top `height` of it."""
        if isinstance(self.legend, ScalarMappable):
            place = ax.inset_axes((1.04, 1 - 0.9 * height, 0.035, 0.85 * height))
            ax.figure.colorbar(self.legend, cax=place, label=self.title).outline.set_linewidth(0.5)
        elif self.legend:
            placing: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
            columns = -(-len(self.legend) // 14)
            ax.legend(
                handles=self.legend, title=self.title, ncols=columns, alignment="left", handletextpad=0.1, **placing
            )

    @property
    def width(self) -> float:
        """In inches."""
        labels = [str(each.get_label()) for each in self.legend] if isinstance(self.legend, list) else [""]
        return max(-(-len(labels) // 14) * (label_width(labels) + 0.4), 0.8)


def pca(scene: Scene, color_by: str | None) -> Picture:
    """The samples on the first two principal components of their boundaries' strengths."""
    centred = _centred(scene)
    key = _key(scene, centred.columns, color_by)
    points, shares = principal_components(centred)

    def draw(ax: Axes) -> None:
        for marker in dict.fromkeys(key.markers):
            rows = key.markers == marker
            x, y = points[rows].T
            ax.scatter(x, y, 26, key.colours[rows], marker=marker, edgecolors="white", linewidths=0.4)
        ax.set(xlabel=f"PC1 ({shares[0]:.0%} of variance)", ylabel=f"PC2 ({shares[1]:.0%})")
        ax.set_title(_subject(centred), fontsize="medium")
        ax.margins(0.16)
        if len(points) <= MOST_NAMED // 2:
            _label_points(ax, points, short_labels(centred.columns, 16))
        key.draw(ax, 1)

    side = COLUMN if len(points) <= 8 else 4.6
    return Picture((side + key.width, 0.85 * side), draw)


def _label_points(ax: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    """Each name goes to the nearest spot around its point that covers no other point or name, and is led to if far."""
    ax.autoscale_view()
    spots = ax.transData.transform(points) * 72 / ax.figure.dpi  # In points, as the sizes below are.
    frame = ax.bbox.get_points() * 72 / ax.figure.dpi
    taken, halves = spots, np.full(spots.shape, 3.0)
    angles = np.radians([90, 270, 0, 180, 45, 135, 225, 315])
    ways = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (4, 1))
    gaps = np.repeat([5, 12, 20, 30], len(angles))
    for name, point, spot in zip(names, points, spots, strict=True):
        half = np.array([1.8 * len(name), 3.2])
        offsets = ways * gaps[:, None] + np.sign(ways.round(6)) * half
        clashes = (abs((spot + offsets)[:, None] - taken) < half + halves).all(axis=2).sum(axis=1)
        clashes += ((spot + offsets - half < frame[0]) | (spot + offsets + half > frame[1])).any(axis=1)
        best = clashes.argmin()
        taken, halves = np.vstack([taken, spot + offsets[best]]), np.vstack([halves, half])
        lead = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "shrinkA": 0} if gaps[best] > gaps[0] else None
        ax.annotate(name, point, offsets[best], "data", "offset points", lead, ha="center", va="center", size="x-small")


def heatmap(scene: Scene, color_by: str | None, colours: Colours) -> Picture:
    """Samples x boundaries, each ordered by Ward's clustering, as differences from the boundary's mean strength."""
    centred = _centred(scene)
    key, (width, height) = _key(scene, centred.columns, color_by), centred.shape
    tree, boundaries = ward_trees(centred)
    samples = tree["leaves"]
    reach = float(np.quantile(centred.abs(), 0.98)) or 1.0
    names = short_labels(centred.columns[samples], 22) if height <= MOST_NAMED else []
    # Left to right, in units of the heatmap's width: the tree, the strip of colours, and the heatmap from 0 to 1.
    depths = np.array(tree["dcoord"]) / (np.max(tree["dcoord"]) or 1)
    branches = np.stack([-0.05 - 0.15 * depths, np.array(tree["icoord"]) / 10], axis=-1)
    label = METHODS[scene.calls.parameters["method"]].strength_label

    def draw(ax: Axes) -> None:
        style: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}
        values = centred.to_numpy()[np.ix_(boundaries, samples)].T
        image = ax.imshow(values, *colours.of_ratios(reach), extent=(0, 1, height, 0), **style)
        ax.imshow(key.colours[samples][:, None], extent=(-0.045, -0.01, height, 0), **style)
        ax.add_collection(LineCollection(list(branches), colors=GREY, linewidths=0.6))
        ax.set(xlim=(-0.205, 1), ylim=(height, 0), xticks=[], xlabel=_subject(centred))
        ax.set_yticks(np.arange(len(names)) + 0.5, names, fontsize="small")
        bare(ax)
        key.draw(ax, 0.6)
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((0.62, 1.03, 0.38, 0.12 / inches)), location="top")
        bar.set_label(f"{label}, from the mean", fontsize="small")
        bar.outline.set_linewidth(0.5)

    inches = float(np.clip(0.12 * height, 2.2, 7))
    return Picture((min(4.4, 2.6 + width / 40) + label_width(names) + key.width, inches + 0.9), draw)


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


def decay(tables: Mapping[str, pd.DataFrame], names: Sequence[str]) -> Picture:
    """Each sample's contact by distance, and that over the median sample's. Flagged libraries are dashed."""
    if (table := tables.get("decay")) is None:
        raise InputError("--kind decay needs a result of info, or of compare or timecourse with the default method.")
    groups = table["condition"].fillna(table["sample"]).astype(str).groupby(table["sample"], sort=False).first()
    if unknown := set(names) - {*groups, *groups.index}:
        raise InputError(
            f"the result has no condition or sample {unknown.pop()!r}; it has {listing(groups.index, 20)}."
        )
    groups = groups[groups.isin(names) | groups.index.isin(names)] if names else groups
    curves = table[table["contact"] > 0].pivot_table("contact", "distance", "sample").reindex(columns=groups.index)
    flagged = set(tables["libraries"].dropna(subset="flag")["sample"]) if "libraries" in tables else set()
    colours = dict(zip(groups.unique(), series_colours(groups.nunique()), strict=True))
    labels = short_labels(colours, 24)
    handles = [Line2D([], [], color=colour, label=name) for name, colour in zip(labels, colours.values(), strict=True)]
    handles = handles[: MOST_NAMED // 3 * (len(handles) <= MOST_NAMED // 3)] + [
        Line2D([], [], color=colours[groups[name]], linestyle="--", label=f"{short(name, 24)} (flagged)")
        for name in groups.index
        if name in flagged
    ]
    panels = {"Contact probability, relative": curves}
    panels |= (
        {"log₂ over the\nmedian sample": np.log2(curves.div(curves.median(axis=1), axis=0))} if len(groups) > 1 else {}
    )

    def draw(ax: Axes) -> None:
        axes = divide(ax, [2, 1][: len(panels)])
        for each, (label, values) in zip(axes, panels.items(), strict=True):
            for name, group in groups.items():
                each.plot(
                    values[name].dropna(),
                    color=colours[group],
                    linestyle="--" if name in flagged else "-",
                    linewidth=0.9,
                )
            each.set(ylabel=label, xscale="log")
            each.tick_params(labelbottom=each is axes[-1])
        ax.set_yscale("log")
        axes[-1].set_xlabel("Distance")
        size_axis(axes[-1].xaxis)
        ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)

    return Picture((COLUMN + 0.7 + label_width([str(each.get_label()) for each in handles]), 1.5 + len(panels)), draw)


def _centred(scene: Scene) -> pd.DataFrame:
    """Unless some were chosen, all samples count, also those in no contrast."""
    listed = scene.calls.tables["strengths"]["sample"].unique()
    is_whole = [layer.name for layer in scene.layers] == scene.calls.run["conditions"]
    return centred_strengths(scene.calls, listed if is_whole else scene.samples)


def _subject(centred: pd.DataFrame) -> str:
    count = len(centred)
    return f"The {count} most variable boundaries" if count == MOST_VARIABLE else f"{count} boundaries"


def _key(scene: Scene, samples: pd.Index, asked: str | None) -> _Key:
    run = scene.calls.run
    sheet = pd.DataFrame(run.get("samples") or run["inputs"]).drop_duplicates("sample").set_index("sample", drop=False)
    sheet = sheet if "samples" in run else sheet.filter(["sample", "condition", "time", "batch"])
    sheet = sheet.dropna(axis=1, how="all")
    if (column := find_column(sheet.columns, asked or "condition")) is None:
        raise InputError(f"--color-by {asked} is no column of the result's samples; they have {', '.join(sheet)}.")
    values = sheet[column].reindex(samples).replace(["", "NA"], None)
    numbers, (codes, names) = pd.to_numeric(values, errors="coerce"), pd.factorize(values)
    if column not in ALWAYS_CATEGORIES and len(names) > 2 and numbers.count() == values.count():
        scale = ScalarMappable(Normalize(numbers.min(), numbers.max()), "viridis")
        colours = np.where(numbers.isna().to_numpy()[:, None], to_rgba_array(FAINT), scale.to_rgba(numbers.to_numpy()))
        return _Key(short(column), colours, np.full(len(codes), "o"), scale)
    places = np.arange(len(names))
    colours = to_rgba_array([*np.take(PALETTE, places, mode="wrap"), FAINT])
    markers = np.append(np.take(list(MARKERS), places // len(PALETTE), mode="wrap"), "o")
    labels = [*short_labels(names, 22), *["missing"] * bool((codes < 0).any())]
    handles = [symbol(markers[n], colours[n], each) for n, each in enumerate(labels)]
    return _Key(short(column), colours[codes], markers[codes], handles[: 0 if len(places) > 40 else None])
