"""Which conditions have each boundary, as the tables of a finished comparison tell it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES
from tadloom.intervals import EDGE

_ONE_SIDED = ("shifted", "split", "merge", "complex", "non-overlap")


def named_in(column: pd.Series, conditions: Sequence[str]) -> np.ndarray:
    """Rows x conditions: whether the row names it."""
    return np.equal.outer(pd.Index(conditions).get_indexer(column.astype(str)), np.arange(len(conditions)))


def weaker_side(changes: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    """Rows x conditions: the one of the row's two in which the boundary is weaker."""
    rises = (changes.strength_condition > changes.strength_reference).to_numpy(bool)
    return named_in(changes.reference.astype(str).where(rises, changes.condition.astype(str)), conditions)


def lacking(changes: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    """Rows x conditions: the one that the boundary was gained from or lost to, if any."""
    return weaker_side(changes, conditions) & changes.change.isin(_ONE_SIDED).to_numpy()[:, None]


def compared(table: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    """Rows x conditions: the row's reference and its condition."""
    return named_in(table.reference, conditions) | named_in(table.condition, conditions)


def holding(
    boundaries: pd.DataFrame, changes: pd.DataFrame, domains: pd.DataFrame | None, conditions: Sequence[str]
) -> np.ndarray:
    """Boundaries x conditions.

    A condition lacks a boundary if a contrast says so, or finds no change from a condition that lacks it. It has it
    all the same if another contrast finds it stronger there, or if one of its domains ends there.
    """
    edges = pd.MultiIndex.from_frame(boundaries[EDGE])

    def in_any(places: pd.DataFrame, marks: np.ndarray) -> np.ndarray:
        found = np.zeros((len(edges) + 1, len(conditions)), dtype=bool)  # The last row is for other places.
        np.logical_or.at(found, edges.get_indexer(pd.MultiIndex.from_frame(places)), marks)
        return found

    pair, changed = compared(changes, conditions), changes.change.isin(CHANGES).to_numpy()[:, None]
    absent = in_any(changes[EDGE], own := lacking(changes, conditions))
    from_others = absent[edges.get_indexer(pd.MultiIndex.from_frame(changes[EDGE]))] & pair & ~own
    absent |= in_any(changes[EDGE], pair & ~changed & from_others.any(axis=1, keepdims=True))
    absent &= ~in_any(changes[EDGE], pair & changed & ~weaker_side(changes, conditions))
    if domains is not None and "condition" in domains:
        for end in ("start", "end"):
            absent &= ~in_any(domains[["chrom", end]], named_in(domains.condition, conditions))
    return ~absent[:-1]
