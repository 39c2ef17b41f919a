"""Clusters of factors, of boundaries and of samples."""

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.cluster.vq import vq

from tadloom.biology.groups import FEW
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
