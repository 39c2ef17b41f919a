"""Clusters of factors, of boundaries and of samples, with their figures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from scipy.cluster.vq import vq

from tadloom.drawing import COLUMN, FEW, INK, PAGE, ROW, bare, colour_limit, fold_heatmap, label_width, plain_bar, short
from tadloom.intervals import EDGE

MAX_TREE = 4000
"""Ward's method needs all distances, so beyond this many boundaries it runs on a sample."""


def wide(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A long table as a matrix that keeps the table's order."""
    return table.pivot(index=rows, columns=columns, values=values).loc[table[rows].unique(), table[columns].unique()]


def factor_matrix(fold_changes: pd.DataFrame, grouping: str) -> pd.DataFrame:
    """Annotations x the classes of one grouping: log2 fold changes, within +-4, and 0 where there is none."""
    rows = fold_changes[(fold_changes["grouping"] == grouping) & (fold_changes["boundaries"] >= FEW)]
    return np.log2(wide(rows, "annotation", "group", "fold_change").clip(1 / 16, 16).fillna(1))


def factor_tree(matrix: pd.DataFrame) -> np.ndarray:
    return hierarchy.linkage(matrix, "average", optimal_ordering=True)


def cluster_factors(fold_changes: pd.DataFrame, clusters: int) -> pd.DataFrame:
    """For each grouping with two classes or more, the annotations in the order of their tree, with their clusters."""
    parts = [pd.DataFrame(columns=["grouping", "annotation", "cluster"])]
    for grouping in fold_changes["grouping"].unique():
        if min((matrix := factor_matrix(fold_changes, grouping)).shape) >= 2:
            order = hierarchy.leaves_list(tree := factor_tree(matrix))
            numbers = pd.factorize(hierarchy.fcluster(tree, clusters, "maxclust")[order])[0] + 1
            parts.append(pd.DataFrame({"grouping": grouping, "annotation": matrix.index[order], "cluster": numbers}))
    return pd.concat(parts[1:] or parts, ignore_index=True)


def scaled_marks(marks: pd.DataFrame) -> pd.DataFrame:
    """Boundaries x annotations, each from 0 at its least to 1 at its 99th percentile."""
    places = pd.MultiIndex.from_frame(marks[EDGE].drop_duplicates())
    matrix = marks.pivot(index=EDGE, columns="annotation", values="value").loc[places, marks["annotation"].unique()]
    matrix = (matrix - matrix.min()).fillna(0)
    top = matrix.quantile(0.99)
    return (matrix / top.where(top > 0, matrix.max())).clip(upper=1).fillna(0)


def cluster_boundaries(marks: pd.DataFrame, clusters: int, seed: int) -> pd.DataFrame:
    """Each boundary's cluster by Ward's method; cluster 1 has the most marks."""
    matrix = scaled_marks(marks)
    values, labels = matrix.to_numpy(), np.zeros(len(matrix), dtype=np.int64)
    if len(values) > 1:
        sample = np.sort(np.random.default_rng(seed).permutation(len(values))[:MAX_TREE])
        found = hierarchy.fcluster(hierarchy.linkage(values[sample], "ward"), clusters, "maxclust") - 1
        centres = pd.DataFrame(values[sample]).groupby(found).mean().to_numpy()
        labels = vq(values, centres)[0]
        labels[sample] = found
        labels = np.argsort(np.argsort(-centres.sum(axis=1)))[labels]
    return matrix.index.to_frame(index=False).assign(cluster=labels + 1)


def sample_tree(correlations: pd.DataFrame) -> np.ndarray:
    """Average linkage on one minus the correlation."""
    distances = (1 - correlations.fillna(0).to_numpy())[np.triu_indices(len(correlations), 1)]
    return hierarchy.linkage(distances.clip(0), "average", optimal_ordering=True)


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
