"""The result's tables as the page holds them, with each row's place on the map and each column's meaning."""

import base64
import json
import math
import tomllib
import zlib
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from tadloom.annotating.findings import variant_sentences
from tadloom.comparing.findings import best_changes, is_changed, presence_of
from tadloom.intervals import EDGE, SPAN
from tadloom.plots.scene import DRAWN_RESULTS, Scene
from tadloom.results.result import Result

ROOM = 5_000_000
"""Bytes of the page. Tables that would take more are cut to their first rows."""
MAX_ROWS = 100_000
MAX_SENTENCES = 2000
"""So many of the best variants are told in a sentence. The others have their facts."""
MAX_CHOICES = 200

_ON_THE_MAP = ("scores", "sample_scores", "decay")
_FIRST = ("changes", "boundaries", "domains", "domain_changes", "loop_changes", "loops", "compartment_changes")
_LEADING = (
    "chrom",
    "position",
    "start",
    "end",
    "change",
    "pattern",
    "qvalue",
    "log2_change",
    "caution",
    "verdict",
    "genes",
)
"""In a table of changes these come first, so that a narrow screen shows them."""
_CHOICES = ("chrom", "change", "pattern")
_FURTHER_CHOICES = (
    "verdict", "caution", "grade", "effect", "type", "presence", "level", "sample", "cell", "annotation", "grouping",
    "group", "kind", "thc_class",
)  # fmt: skip
_PLACES = {
    "boundary": ["chrom", "position", "position"],
    "stretch": SPAN,
    "loop": ["chrom1", "start1", "end2"],
    "gene": ["gene_chrom", "gene_start", "gene_end"],
}
"""The columns that say where a row of each shape lies."""


@cache
def glossary() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("tadloom.reporting").joinpath("glossary.toml").read_text("utf-8"))


def explain(section: str, name: str, within: str = "") -> str:
    """The meaning of a name: the one that it has `within` a table or kind of result, else its usual one, else none."""
    entries = glossary()[section]
    return entries.get(f"{within}.{name}") or entries.get(name, "")


def pack_bytes(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()


def pack_json(value: Any) -> str:
    return pack_bytes(json.dumps(value, separators=(",", ":"), allow_nan=False, default=int).encode())


def pack_tables(result: Result, scene: Scene | None) -> str:
    """Every table but those that the page draws as curves."""
    first = [*["boundaries"] * (result.kind == "timecourse"), *_FIRST] if result.kind in DRAWN_RESULTS else []
    names = [name for name in dict.fromkeys([*first, *result.tables]) if name in result.tables]
    presence = stored_presence(scene) if scene else None
    entries = [_entry(name, result, presence) for name in names if name not in _ON_THE_MAP]
    limit = MAX_ROWS
    while len(packed := pack_json([_cut(entry, limit) for entry in entries])) > ROOM and limit > 10:
        limit //= 2
    return packed


def stored_presence(scene: Scene) -> pd.DataFrame | None:
    """Boundaries x the scene's layers: present, absent or unclear. None unless the calls compare conditions."""
    if "changes" not in scene.calls.tables:
        return None
    table = presence_of(scene.calls).astype({"chrom": str, "condition": str, "presence": str})
    return table.pivot(index=EDGE, columns="condition", values="presence").reindex(
        columns=[layer.name for layer in scene.layers]
    )


def ordered(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A table in the page's order: where there are changes, they come first, the best at the top."""
    if "change" not in table and not {"pattern", "qvalue"} <= set(table):
        return table
    keys = table.filter(["rank", "qvalue", "pvalue"]).assign(quiet=~changed(name, table))
    if name == "changes" and "rank" not in table:
        best = best_changes(table, len(table))
        keys.insert(0, "best", pd.Series(range(len(best)), best.index))
    return table.loc[keys.sort_values(["quiet", *keys.columns[:-1]]).index]


def changed(name: str, table: pd.DataFrame) -> pd.Series:
    """Whether each row of changes, domain changes or patterns is shown to change. Older folders have no verdict."""
    if name == "changes":
        return pd.Series(is_changed(table), table.index)
    if "verdict" in table:
        return table.verdict.astype(str).str.startswith("change")
    if "pattern" in table:
        return table.pattern.astype(str).str.contains("appearing|dynamic")
    return ~table.change.isin(["unchanged", "untested"])


def _entry(name: str, result: Result, presence: pd.DataFrame | None) -> dict[str, Any]:
    table = ordered(name, result.tables[name]).head(MAX_ROWS)
    shape = next((shape for shape, columns in _PLACES.items() if set(columns) <= set(table)), None)
    shape = None if name == "pairs" else shape  # Those may join two chromosomes.
    is_domain = shape == "stretch" and not {"level", "level_reference"}.isdisjoint(table)
    extras = {"tags": _tags(name, table, result, presence)}
    if presence is not None and shape and name not in ("variants", "variant_genes"):
        extras["presence"] = _presence_codes(table, presence)
    if name == "variants":
        extras["sentence"] = variant_sentences(result.tables, MAX_SENTENCES).tolist()
    return {
        "name": name,
        "title": name.replace("_", " ").capitalize(),
        "about": explain("tables", name, result.kind),
        "total": len(result.tables[name]),
        "shape": "domain" if is_domain else shape,
        "place": shape and _PLACES[shape],
        "columns": [_column(str(column), table[column], name) for column in table],
        "shown": _shown(table),
        "choices": _choices(table),
        "rows": list(zip(*(_values(table[column]) for column in table), strict=True)),
        "extras": {key: values for key, values in extras.items() if values is not None},
    }


def _cut(entry: dict[str, Any], limit: int) -> dict[str, Any]:
    extras = {key: values[:limit] for key, values in entry["extras"].items()}
    return entry | {"rows": entry["rows"][:limit], "extras": extras}


def _presence_at(table: pd.DataFrame, presence: pd.DataFrame) -> np.ndarray:
    """Rows x conditions."""
    return presence.reindex(pd.MultiIndex.from_frame(table[EDGE].astype({"chrom": str}))).to_numpy(str)


def _named(table: pd.DataFrame, column: str, presence: pd.DataFrame) -> np.ndarray:
    """Rows x conditions: whether the row names it in this column."""
    return np.equal.outer(presence.columns.get_indexer(table[column].astype(str)), np.arange(presence.shape[1]))


def _presence_codes(table: pd.DataFrame, presence: pd.DataFrame) -> list[str]:
    """For each row a letter for each condition: p if it is present there, u if that is unclear, and otherwise a."""
    codes = np.full((len(table), presence.shape[1]), "p")
    if "position" in table:
        words = _presence_at(table, presence)
        codes = np.select([words == "absent", words == "unclear"], ["a", "u"], "p")
    if roles := [role for role in ("reference", "condition") if role in table]:
        has_level = table.reindex(columns=[f"level_{role}" for role in roles], fill_value=1).notna().to_numpy()
        own = [_named(table, role, presence) & has_level[:, [i]] for i, role in enumerate(roles)]
        codes = np.where(np.any(own, axis=0), codes, "a")
    return ["".join(row) for row in codes.tolist()]


def _tags(name: str, table: pd.DataFrame, result: Result, presence: pd.DataFrame | None) -> list[str] | None:
    """For each row, which of the words changed, stronger, weaker, gained and lost a search finds it by."""
    if name == "boundaries" and "pattern" not in table and (changes := result.tables.get("changes")) is not None:
        of_all = changes[EDGE].assign(tags=_tags("changes", changes, result, presence)).groupby(EDGE).tags.sum()
        return table.join(of_all, on=EDGE).tags.fillna("").tolist()
    if "change" not in table and not (name == "boundaries" and "pattern" in table):
        return None
    sizes = table.reindex(columns=["log2_change", "strength_reference", "strength_condition"]).astype(float)
    rise = sizes.log2_change.fillna(sizes.strength_condition - sizes.strength_reference)
    kind = table["pattern" if "pattern" in table else "change"].astype(str)
    gained, lost = kind.str.contains("gained| appearing"), kind.str.contains("lost|deleted|disappearing")
    if name == "changes" and presence is not None:
        words = _presence_at(table, presence)
        sides = [_named(table, role, presence) for role in ("reference", "condition")]
        had, has = (((words == "present") & side).any(axis=1) for side in sides)
        lacked, lacks = (((words == "absent") & side).any(axis=1) for side in sides)
        gained, lost = gained | (lacked & has), lost | (had & lacks)
    tags = pd.Series("changed ", table.index)
    for word, holds in {"stronger": rise > 0, "weaker": rise < 0, "gained": gained, "lost": lost}.items():
        tags += np.where(holds, f"{word} ", "")
    return tags.where(changed(name, table), "").tolist()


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
    names = [str(name) for name in table if name not in hidden and (table.empty or table[name].notna().any())]
    leading: tuple[str, ...] = (
        _LEADING if "chrom" in table and "chrom1" not in table and {"change", "pattern"} & set(table) else ()
    )
    leading = ("variant", "grade", "genes") if "grade" in table and "variant" in table else leading
    return list(dict.fromkeys([*(name for name in leading if name in names), *names]))


def _choices(table: pd.DataFrame) -> list[str]:
    """The columns whose values are offered in a list."""
    further = _FURTHER_CHOICES if "reference" in table else ("condition", *_FURTHER_CHOICES)
    varied = [name for name in further if name in table and 1 < table[name].nunique(dropna=False) <= MAX_CHOICES]
    return [*(name for name in _CHOICES if name in table), *varied[:2]]


def _values(column: pd.Series) -> list[Any]:
    """JSON values. Fractions are rounded, NA becomes null, and infinities become the words that JavaScript reads."""
    if column.dtype.kind != "f":
        return json.loads(column.to_json(orient="values"))
    return list(map(_number, column.to_numpy(float, na_value=np.nan).tolist()))


def _number(value: float) -> float | str | None:
    if math.isfinite(value):
        return int(value) if value.is_integer() else float(f"{value:.6g}")
    return None if math.isnan(value) else json.dumps(value)
