"""What a row of a table is on the map: its shape, and the conditions in which it holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.intervals import EDGE, SPAN
from tadloom.results.result import Result
from tadloom.signal.strength import PRESENT

_ONE_SIDED = ("shifted", "split", "merge", "complex", "non-overlap")
_SWITCHING = "appearing|dynamic"


def shape_of(table: pd.DataFrame) -> str | None:
    """`boundary`, `domain`, `stretch`, or None for rows that lie nowhere."""
    if set(EDGE) <= set(table):
        return "boundary"
    if set(SPAN) <= set(table):
        return "domain" if {"level", "level_reference"} & set(table) else "stretch"
    return None


def holders(name: str, table: pd.DataFrame, result: Result) -> list[list[int]] | None:
    """For each row, the places among the result's conditions of those in which it holds. None if all do."""
    if result.kind not in ("compare", "timecourse") or not shape_of(table):
        return None
    conditions = result.run["conditions"]
    if name == "boundaries":
        held = _over_time(table, result) if "pattern" in table else ~_absences(table, result.changes, conditions)
    elif {"reference", "condition"} <= set(table):
        held = _in_contrast(table, conditions)
    elif "condition" in table:
        held = _is(table.condition, conditions)
    else:
        return None
    return [np.flatnonzero(row).tolist() for row in held]


def _is(column: pd.Series, conditions: Sequence[str]) -> np.ndarray:
    """Rows x conditions: whether the row names it."""
    return np.equal.outer(pd.Index(conditions).get_indexer(column.astype(str)), np.arange(len(conditions)))


def _sides(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each row of a contrast, whether the reference has it and whether the condition does."""
    if "level_reference" in table:
        return (table.change != "gained").to_numpy(bool), (table.change != "lost").to_numpy(bool)
    if "strength_reference" not in table:
        return np.ones(len(table), dtype=bool), np.ones(len(table), dtype=bool)
    both = ~table.change.isin(_ONE_SIDED).to_numpy()
    gained = (table.strength_condition > table.strength_reference).to_numpy(bool)
    return both | ~gained, both | gained


def _in_contrast(table: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    reference, condition = _is(table.reference, conditions), _is(table.condition, conditions)
    before, after = _sides(table)
    return reference & before[:, None] | condition & after[:, None]


def _absences(boundaries: pd.DataFrame, changes: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    """Boundaries x conditions: where it was gained from or lost to, and the conditions unchanged from those."""
    rows = pd.MultiIndex.from_frame(boundaries[EDGE]).get_indexer(pd.MultiIndex.from_frame(changes[EDGE]))
    changes, rows = changes[rows >= 0], rows[rows >= 0]
    reference, condition = _is(changes.reference, conditions), _is(changes.condition, conditions)
    before, after = _sides(changes)
    absent = np.zeros((len(boundaries), len(conditions)), dtype=bool)
    np.logical_or.at(absent, rows, reference & ~before[:, None] | condition & ~after[:, None])
    alike = (changes.change == "unchanged").to_numpy(bool) & (absent[rows] & reference).any(axis=1)
    np.logical_or.at(absent, rows, condition & alike[:, None])
    return absent


def _over_time(boundaries: pd.DataFrame, result: Result) -> np.ndarray:
    """Boundaries x time points. One that appears or disappears holds where its pattern took it to be present."""
    cutoff = result.run["parameters"].get("boundary_cutoff")
    strengths = result.strengths.pivot_table("strength", EDGE, "condition", "median" if cutoff else "mean")
    values = strengths.reindex(pd.MultiIndex.from_frame(boundaries[EDGE]), columns=result.run["conditions"]).to_numpy()
    present = values >= (cutoff or np.fmax(PRESENT, np.fmax.reduce(values, axis=1, keepdims=True) / 2))
    return present | ~boundaries.pattern.astype(str).str.contains(_SWITCHING).to_numpy(bool)[:, None]
