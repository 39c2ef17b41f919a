"""The result's tables, as the page holds them."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from tadloom.reporting.packing import pack_json
from tadloom.results.result import Result

ROOM = 5_000_000
"""Bytes of the page. Tables that would take more are cut to their first rows."""
MAX_ROWS = 100_000

_DRAWN = ("scores", "sample_scores")
_ABOUT = {
    "changes": "Each boundary in each contrast. log2_change is positive where it is stronger than in the reference.",
    "boundaries": "A boundary is the edge between two bins, at its position.",
    "domains": "Level 1 is outermost; a parent is the domain that most closely contains it.",
    "domain_changes": "Each domain of either condition, and what became of it.",
    "strengths": "Each boundary's strength in each sample.",
    "gaps": "Stretches that lie in no domain, and why.",
}


def pack_tables(result: Result) -> str:
    """Every table but the scores of all edges, which the map shows as a curve."""
    leading = ["boundaries"] if result.kind == "timecourse" else []
    names = [name for name in dict.fromkeys([*leading, *_ABOUT, *result.tables]) if name in result.tables]
    tables = {name: _ordered(name, result.tables[name]) for name in names if name not in _DRAWN}
    limit = MAX_ROWS
    while len(packed := pack_json([_entry(name, table, limit) for name, table in tables.items()])) > ROOM and limit:
        limit //= 2
    return packed


def _ordered(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Where there are changes, they come first, the surest at the top."""
    if "pattern" in table and "qvalue" in table:
        return table.sort_values("qvalue", kind="stable")
    if name not in ("changes", "domain_changes"):
        return table
    keys = pd.DataFrame({"quiet": table.change.isin(["unchanged", "untested"]), "qvalue": table.qvalue})
    return table.loc[keys.sort_values(["quiet", "qvalue"]).index]


def _entry(name: str, table: pd.DataFrame, limit: int) -> dict[str, Any]:
    about = f"From {name}.tsv. {_ABOUT.get(name, '')}"
    if len(table) > limit:
        about += f" Only the first {limit:,} of its {len(table):,} rows are in this page; the file has them all."
    if {"position", "start", "end"} <= set(table):
        table = table.drop(columns=["start", "end"])
    table = table.head(limit).dropna(axis=1, how="all") if len(table) else table
    return {
        "title": name.replace("_", " ").capitalize(),
        "about": about,
        "columns": list(map(str, table)),
        "numeric": [table[column].dtype.kind in "iuf" for column in table],
        "fractional": [table[column].dtype.kind == "f" and bool((table[column] % 1 > 0).any()) for column in table],
        "rows": list(zip(*(_values(table[column]) for column in table), strict=True)),
    }


def _values(column: pd.Series) -> list[Any]:
    """JSON values. Fractions keep four significant digits, and NA and infinities become null."""
    if column.dtype.kind != "f":
        return json.loads(column.to_json(orient="values"))
    values = column.to_numpy(float, na_value=np.nan).tolist()
    return [
        None if not math.isfinite(each) else int(each) if each.is_integer() else float(f"{each:.4g}") for each in values
    ]
