"""Pieces that several figures use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from tadloom.biology.groups import FEW
from tadloom.plots.labels import short, wrapped
from tadloom.plots.style import BLUE, DIVERGING, FAINT, GREY, INK

ROW = 0.16
"""The height of a labelled row, in inches."""
ORDERED = ("level", "tier", "size", "support", "score")


def drawable(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table by group, less the ordered classes with few boundaries and the groupings left undivided."""
    table = table[~table["grouping"].isin(ORDERED) | (table["boundaries"] >= FEW)]
    return table[~table["grouping"].isin(ORDERED) | (table.groupby("grouping")["group"].transform("nunique") > 1)]


def fold_heatmap(ax: Axes, log2_folds: pd.DataFrame, limit: float, marked: pd.DataFrame | None = None) -> AxesImage:
    """Rows x groups, with a dot on the marked cells."""
    image = ax.imshow(log2_folds.clip(-limit, limit), cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
    if marked is not None:
        rows, columns = np.nonzero(marked.to_numpy())
        dark = abs(log2_folds.to_numpy()[rows, columns]) > 0.65 * limit
        ax.scatter(columns, rows, s=5, c=np.where(dark, "white", INK), linewidths=0)
    ax.set_xticks(range(log2_folds.shape[1]), map(short, log2_folds.columns), rotation=90)
    ax.set_yticks(range(len(log2_folds)), map(short, log2_folds.index))
    bare(ax)
    return image


def bare(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def plain_bar(figure: Figure, image: ScalarMappable, label: str, **placing: Any) -> None:
    """A colour bar without a frame, for which the figure makes room."""
    figure.colorbar(image, label=label, **placing).outline.set_visible(False)


def symbol(marker: Any, colour: Any, label: str = "", **style: Any) -> Line2D:
    """An entry for a legend."""
    return Line2D([], [], linestyle="", marker=marker, color=colour, label=label, **style)


def dumbbells(ax: Axes, values: pd.Series, chance: pd.Series, **style: Any) -> list[Line2D]:
    """A row for each value, joined to an open circle at its level by chance. Returns those circles and the dots."""
    rows = np.arange(len(values))
    ax.hlines(rows, chance, values, color=FAINT, linewidth=2.5)
    circles = ax.plot(chance, rows, "o", color=GREY, markerfacecolor="white", clip_on=False, **style)
    return circles + ax.plot(values, rows, "o", color=BLUE, clip_on=False, **style)


def stacked_bars(ax: Axes, shares: pd.DataFrame, colours: Sequence[str]) -> None:
    """A bar from 0 to 100% for each row, in which each column is a part, labelled with its name."""
    starts = shares.cumsum(axis=1) - shares
    for name, colour in zip(shares, colours, strict=True):
        ax.barh(range(len(shares)), shares[name], 0.7, left=starts[name], color=colour, label=name)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def colour_limit(log2_folds: np.ndarray) -> float:
    """A symmetric range that holds nearly all values."""
    finite = abs(log2_folds[np.isfinite(log2_folds)])
    return float(np.clip(np.ceil(2 * np.quantile(finite, 0.98)) / 2, 0.5, 4)) if len(finite) else 1.0


def log2(values: pd.DataFrame) -> pd.DataFrame:
    """Logarithms of fold changes, in which nothing observed is very low and not undefined."""
    return np.log2(values.astype(float).clip(lower=2**-10))


def boxes(ax: Axes, samples: Sequence[pd.Series], positions: np.ndarray, width: float, fills: Sequence[str]) -> list:
    """Quartiles and 1.5 times their range, without the outliers."""
    line = {"color": INK, "linewidth": 0.6}
    drawn = ax.boxplot(
        [sample.dropna() for sample in samples],
        positions=positions,
        widths=width,
        patch_artist=True,
        showfliers=False,
        showcaps=False,
        manage_ticks=False,
        whiskerprops=line,
        medianprops=line | {"linewidth": 1},
    )
    for box, fill in zip(drawn["boxes"], fills, strict=True):
        box.set(facecolor=fill, edgecolor=INK, linewidth=0.6)
    return drawn["boxes"]


def brackets(ax: Axes, tests: pd.DataFrame, order: Sequence[str], offset: float = 0) -> None:
    """Join the two classes of each test, with its p-value."""
    low, high = ax.get_ylim()
    step = 0.085 * (high - low)
    for at, test in enumerate(tests.itertuples()):
        ends = np.sort([order.index(test.group), order.index(test.reference)]) + offset
        height = high + step * (at % 2 if np.ptp(ends) == 1 else 2.2)
        ax.plot(np.repeat(ends, 2), height - step * np.array([0.2, 0, 0, 0.2]), color=INK, linewidth=0.5)
        ax.text(ends.mean(), height, f"p = {test.pvalue:.2g}", ha="center", va="bottom", fontsize=6)
    ax.set_ylim(low, high + step * (3.4 if len(tests) > 2 else 2.2))


def sample_ticks(ax: Axes, names: list[str]) -> None:
    if sum(map(len, names)) > 16:
        ax.set_xticks(range(len(names)), [wrapped(name, 20) for name in names], rotation=90)
    else:
        ax.set_xticks(range(len(names)), map(short, names))
    ax.set_xlim(-0.6, len(names) - 0.4)


def name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Ring the points at `x` and `y`, and lead a line from each to its `name` in a column beside the axis."""
    ax.scatter(points["x"], points["y"], s=14, facecolors="none", edgecolors=INK, linewidths=0.5)
    heights = np.linspace(0, 1, len(points) + 2)[1:-1]
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "shrinkA": 1, "shrinkB": 2, "relpos": (0, 0.5)}
    for (x, y, name), height in zip(points.sort_values("y")[["x", "y", "name"]].to_numpy(), heights, strict=True):
        text, place = short(name, 20), (1.03, height)
        ax.annotate(text, (x, y), place, "data", "axes fraction", line, va="center", fontsize=6, style="italic")
