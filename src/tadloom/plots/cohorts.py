"""Pictures of many samples by the strengths of their boundaries, coloured by a column of the sample sheet."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from tadloom.comparing.formula import ALWAYS_CATEGORIES
from tadloom.comparing.methods import METHODS
from tadloom.comparing.similarity import MOST_VARIABLE, centred_strengths, principal_components, ward_trees
from tadloom.drawing import (
    COLUMN,
    FAINT,
    GREY,
    MARKERS,
    PALETTE,
    Colours,
    Picture,
    bare,
    label_width,
    short,
    short_labels,
    symbol,
)
from tadloom.errors import InputError
from tadloom.io.tables import find_column
from tadloom.plots.scene import Scene

MOST_NAMED = 60
"""The most samples whose names fit beside a heatmap; a scatter plot has room for a sixth of them."""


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
        if len(points) <= MOST_NAMED // 6:
            for name, point in zip(short_labels(centred.columns, 16), points, strict=True):
                ax.annotate(name, point, (0, 4), textcoords="offset points", ha="center", fontsize="x-small")
        ax.set(xlabel=f"PC1 ({shares[0]:.0%} of variance)", ylabel=f"PC2 ({shares[1]:.0%})")
        ax.set_title(_subject(centred), fontsize="medium")
        ax.margins(0.12)
        key.draw(ax, 1)

    return Picture((COLUMN + key.width, 3.1), draw)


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
