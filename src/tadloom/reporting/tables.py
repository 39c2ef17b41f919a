"""The result's tables, as the page holds them."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from tadloom.plots.scene import DRAWN_RESULTS
from tadloom.reporting.glossary import explain
from tadloom.reporting.packing import pack_json
from tadloom.reporting.places import holders, shape_of
from tadloom.results.result import Result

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
