"""Figures of clustered factors, boundaries and samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from tadloom.biology.clustering import factor_matrix, factor_tree, sample_tree, scaled_marks, wide
from tadloom.plots.labels import label_width, short
from tadloom.plots.parts import ROW, bare, colour_limit, fold_heatmap, plain_bar
from tadloom.plots.style import COLUMN, INK, PAGE


def factor_clusters_figure(fold_changes: pd.DataFrame, groupings: Sequence[str]) -> Figure:
    """For each grouping, the annotations' tree beside their fold changes."""
    matrices = [factor_matrix(fold_changes, grouping) for grouping in groupings]
    limit = colour_limit(np.concatenate([matrix.to_numpy().ravel() for matrix in matrices]))
    widths = [width for matrix in matrices for width in (0.45, 0.19 * matrix.shape[1])]
    labels = label_width([short(name) for name in matrices[0].index]) + 0.2
    figure = Figure(figsize=(max(sum(widths) + labels * len(matrices), COLUMN), ROW * max(len(matrices[0]), 4) + 2.3))
    axes = figure.subplots(1, len(widths), width_ratios=widths)
    for tree_ax, ax, grouping, matrix in zip(axes[::2], axes[1::2], groupings, matrices, strict=True):
        image = fold_heatmap(ax, matrix.iloc[_draw_tree(tree_ax, factor_tree(matrix))], limit)
        ax.yaxis.tick_right()
        ax.set_title(f"By {grouping}")
    label = "log2 fold change, centre over background"
    plain_bar(figure, image, label, ax=axes, location="top", shrink=0.4, aspect=25)
    return figure


def boundary_clusters_figure(marks: pd.DataFrame, clusters: pd.DataFrame) -> Figure:
    """Marks x boundaries, with the boundaries in their clusters."""
    matrix, numbers = scaled_marks(marks), clusters["cluster"].to_numpy()
    ordered = matrix.iloc[np.lexsort((-matrix.sum(axis=1), numbers))].T
    ordered = ordered.iloc[hierarchy.leaves_list(factor_tree(ordered))]
    figure = Figure(figsize=(PAGE, ROW * max(len(ordered), 5) + 0.8))
    ax = figure.add_subplot()
    # Resampled along the boundaries only, so that rows stay sharp.
    columns = ordered.T.groupby(np.arange(len(matrix)) * min(len(matrix), 1500) // len(matrix)).mean().T
    extent = (0, len(matrix), len(ordered) - 0.5, -0.5)
    image = ax.imshow(columns, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    names, sizes = np.unique(numbers, return_counts=True)
    ax.vlines(np.cumsum(sizes)[:-1], -0.5, len(ordered) - 0.5, color=INK, linewidth=0.7)
    ax.set_xticks(
        np.cumsum(sizes) - sizes / 2, [f"{name}\n({size:,})" for name, size in zip(names, sizes, strict=True)]
    )
    ax.set_yticks(range(len(ordered)), map(short, ordered.index))
    ax.set_xlabel("Boundaries, by cluster")
    bare(ax)
    plain_bar(figure, image, "Scaled amount", shrink=min(1, 10 / len(ordered)), pad=0.02)
    return figure


def sample_clusters_figure(correlations: pd.DataFrame) -> Figure:
    """The samples' tree beside their correlations."""
    matrix = wide(correlations, "sample", "other", "correlation")
    side, labels = max(0.3 * len(matrix), 1.4), label_width([short(name) for name in matrix.index])
    figure = Figure(figsize=(side + labels + 1.6, side + labels + 0.5))
    tree_ax, ax = figure.subplots(1, 2, width_ratios=[0.5, side])
    order = _draw_tree(tree_ax, sample_tree(matrix))
    image = ax.imshow(
        matrix.iloc[order, order], cmap="Blues", vmin=min(0.5, matrix.min(axis=None)), vmax=1, aspect="auto"
    )
    names = [short(name) for name in matrix.index[order]]
    ax.set_xticks(range(len(names)), names, rotation=90)
    ax.set_yticks(range(len(names)), names)
    ax.yaxis.tick_right()
    bare(ax)
    ax.set_title("Expression of active genes")
    plain_bar(figure, image, "Pearson's r")
    return figure


def _draw_tree(ax: Axes, tree: np.ndarray) -> list[int]:
    """Draw a tree with its leaves on the right, and return their order from the top."""
    drawn = hierarchy.dendrogram(tree, no_plot=True)
    for heights, places in zip(drawn["dcoord"], drawn["icoord"], strict=True):
        ax.plot(-np.array(heights), places, color=INK, linewidth=0.6)
    ax.set_ylim(10 * len(drawn["leaves"]), 0)
    ax.set_axis_off()
    return drawn["leaves"]
