"""The result's tables as the page holds them, with each row's place on the map and each column's meaning."""

import base64
import json
import math
import tomllib
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.holding import compared, holding, lacking, named_in
from tadloom.intervals import EDGE, SPAN
from tadloom.plots.scene import DRAWN_RESULTS
from tadloom.results.result import Result
from tadloom.signal.strength import PRESENT


def explain(section: str, name: str, within: str = "") -> str:
    """The meaning of a name: the one that it has `within` a table or kind of result, else its usual one, else none."""
    entries = _glossary()[section]
    return entries.get(f"{within}.{name}") or entries.get(name, "")


def terms() -> dict[str, str]:
    """The types of change and the patterns."""
    return _glossary()["terms"]


@cache
def _glossary() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("tadloom.reporting").joinpath("glossary.toml").read_text("utf-8"))


def pack_bytes(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()


def pack_json(value: Any) -> str:
    return pack_bytes(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def rows_by_chrom(table: pd.DataFrame, *columns: str) -> dict[str, list[list[Any]]]:
    """For each chromosome, the rows as lists of JSON values."""
    values = table[list(columns)].to_numpy(object)
    return {chrom: values[rows].tolist() for chrom, rows in table.groupby("chrom", observed=True).indices.items()}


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


ROOM = 5_000_000
"""Bytes of the page. Tables that would take more are cut to their first rows."""
MAX_ROWS = 100_000

_DRAWN = ("scores", "sample_scores")
_FIRST = ("changes", "boundaries", "domains", "domain_changes", "strengths", "gaps")
_LEADING = ("chrom", "position", "start", "end", "change", "pattern", "qvalue", "log2_change")
"""In a table of changes these come first, so that a narrow screen shows them."""
_CHOICES = ("chrom", "change", "pattern")
_FURTHER_CHOICES = ("caution", "level", "sample", "cell", "annotation", "grouping", "group", "kind", "thc_class")
_MAX_CHOICES = 200
_DIGITS = 6


def pack_tables(result: Result) -> str:
    """Every table but the scores of all edges, which the map shows as a curve."""
    leading = ["boundaries"] if result.kind == "timecourse" else []
    names = dict.fromkeys([*leading, *(_FIRST if result.kind in DRAWN_RESULTS else ()), *result.tables])
    entries = [_entry(name, result) for name in names if name in result.tables and name not in _DRAWN]
    limit = MAX_ROWS
    while len(packed := pack_json([_cut(entry, limit) for entry in entries])) > ROOM and limit:
        limit //= 2
    return packed


def _ordered(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Where there are changes, they come first, the surest at the top."""
    if "pattern" in table and "qvalue" in table:
        return table.sort_values("qvalue", kind="stable")
    if name not in ("changes", "domain_changes"):
        return table
    keys = pd.DataFrame({"quiet": table.change.isin(["unchanged", "untested"]), "qvalue": table.qvalue})
    keys["pvalue"] = table.get("pvalue", 0)
    return table.loc[keys.sort_values(["quiet", "qvalue", "pvalue"]).index]


def _entry(name: str, result: Result) -> dict[str, Any]:
    table = _ordered(name, result.tables[name]).head(MAX_ROWS)
    return {
        "name": name,
        "title": name.replace("_", " ").capitalize(),
        "about": explain("tables", name, result.kind),
        "total": len(result.tables[name]),
        "shape": shape_of(table),
        "columns": [_column(str(column), table[column], name) for column in table],
        "shown": [table.columns.get_loc(column) for column in _shown(table)],
        "choices": [table.columns.get_loc(column) for column in _choices(table)],
        "rows": list(zip(*(_values(table[column]) for column in table), strict=True)),
        "holders": holders(name, table, result),
    }


def _cut(entry: dict[str, Any], limit: int) -> dict[str, Any]:
    return entry | {part: entry[part] and entry[part][:limit] for part in ("rows", "holders")}


def _column(name: str, values: pd.Series, table: str) -> dict[str, Any]:
    return {
        "name": name,
        "about": explain("columns", name, table) or "A column of the input, as it was given.",
        "numeric": values.dtype.kind in "iuf",
        "fractional": values.dtype.kind == "f" and bool((values[np.isfinite(values)] % 1 > 0).any()),
    }


def _shown(table: pd.DataFrame) -> list[str]:
    """The columns to show, in order. The others are empty or say nothing new, and are only saved."""
    hidden = {"start", "end"} if "position" in table else set()
    names = [name for name in table if name not in hidden and (table.empty or table[name].notna().any())]
    leading = _LEADING if "chrom" in table and {"change", "pattern"} & set(table) else ()
    return list(dict.fromkeys([*(name for name in leading if name in names), *names]))


def _choices(table: pd.DataFrame) -> list[str]:
    """The columns whose values are offered in a list."""
    further = _FURTHER_CHOICES if "reference" in table else ("condition", *_FURTHER_CHOICES)
    varied = [name for name in further if name in table and 1 < table[name].nunique(dropna=False) <= _MAX_CHOICES]
    return [*(name for name in _CHOICES if name in table), *varied[:2]]


def _values(column: pd.Series) -> list[Any]:
    """JSON values. Fractions are rounded, NA becomes null, and infinities become the words that JavaScript reads."""
    if column.dtype.kind != "f":
        return json.loads(column.to_json(orient="values"))
    return list(map(_number, column.to_numpy(float, na_value=np.nan).tolist()))


def _number(value: float) -> float | str | None:
    if math.isfinite(value):
        return int(value) if value.is_integer() else float(f"{value:.{_DIGITS}g}")
    return None if math.isnan(value) else json.dumps(value)
