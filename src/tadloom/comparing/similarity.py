"""How alike samples are in the strengths of their boundaries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.results.call_set import CallSet

MOST_VARIABLE = 500
"""The boundaries that are used, as in DESeq2's plot of genes."""


def correlations(calls: CallSet, samples: Sequence[str]) -> np.ndarray:
    """Samples x samples: Pearson's correlation over the boundaries that both measure."""
    return calls.strengths_by("sample", samples).corr().to_numpy()


def centred_strengths(calls: CallSet, samples: Sequence[str]) -> pd.DataFrame:
    """The most variable boundaries that every sample measures x samples, less each boundary's mean."""
    table = calls.strengths_by("sample", samples).dropna()
    if min(table.shape) < 2:
        raise InputError("this picture needs two samples, and two boundaries that all measure; choose more of them.")
    table = table.loc[table.var(axis=1).nlargest(MOST_VARIABLE).index]
    return table.sub(table.mean(axis=1), axis=0)


def principal_components(centred: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each sample on the first two, with the first sample on their negative sides; and their shares of the variance."""
    _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
    points = directions[:2].T * sizes[:2]
    return points * np.where(points[0] > 0, -1, 1), sizes**2 / (sizes @ sizes or 1)


def ward_trees(centred: pd.DataFrame) -> tuple[dict[str, Any], np.ndarray]:
    """By Ward's clustering: the samples' dendrogram, as SciPy lays it out, and the order of the boundaries."""
    from scipy.cluster import hierarchy

    tree = hierarchy.dendrogram(hierarchy.linkage(centred.T, "ward"), no_plot=True)
    return tree, hierarchy.leaves_list(hierarchy.linkage(centred, "ward"))
