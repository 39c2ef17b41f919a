"""What a row of a table is on the map: its shape, and the conditions in which it holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.comparing.holding import compared, holding, lacking, named_in
from tadloom.intervals import EDGE, SPAN
from tadloom.results.result import Result
from tadloom.signal.strength import PRESENT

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
    if name == "boundaries" and "pattern" in table:
        held = _over_time(table, result)
    elif name == "boundaries":
        held = holding(table, result.changes, result.tables.get("domains"), conditions)
    elif {"reference", "condition"} <= set(table):
        held = _in_contrast(table, conditions)
    elif "condition" in table:
        held = named_in(table.condition, conditions)
    else:
        return None
    return [np.flatnonzero(row).tolist() for row in held]


def _in_contrast(table: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    held = compared(table, conditions)
    if "level_reference" in table:
        for role, change in (("reference", "gained"), ("condition", "lost")):
            held &= ~(named_in(table[role], conditions) & table.change.isin([change]).to_numpy()[:, None])
    return held & ~lacking(table, conditions) if "strength_reference" in table else held


def _over_time(boundaries: pd.DataFrame, result: Result) -> np.ndarray:
    """Boundaries x time points. One that appears or disappears holds where its pattern took it to be present."""
    cutoff = result.run["parameters"].get("boundary_cutoff")
    strengths = result.strengths.pivot_table("strength", EDGE, "condition", "median" if cutoff else "mean")
    values = strengths.reindex(pd.MultiIndex.from_frame(boundaries[EDGE]), columns=result.run["conditions"]).to_numpy()
    present = values >= (cutoff or np.fmax(PRESENT, np.fmax.reduce(values, axis=1, keepdims=True) / 2))
    return present | ~boundaries.pattern.astype(str).str.contains(_SWITCHING).to_numpy(bool)[:, None]
