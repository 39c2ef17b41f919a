"""Domains counted by size and by level, and boundaries by type of change."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.results.call_set import CallSet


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


def change_counts(sets: Mapping[str, CallSet]) -> pd.DataFrame:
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
