"""The record of a run, as small tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tadloom.genome import Region, format_size
from tadloom.reporting.glossary import explain

_INPUT_COLUMNS = ("role", "name", "condition", "time", "batch", "format", "total_contacts", "depth", "path")
_MAX_LISTED = 30


class FactTable(NamedTuple):
    title: str
    columns: dict[str, str]
    """Each with its meaning, unless that is plain."""
    rows: list[list[str]]


def blocks(run: Mapping[str, Any], depths: Mapping[int, float]) -> list[FactTable]:
    """`depths` holds the depth of the inputs for which it is known, by their place."""
    inputs = [entry | {"depth": depths.get(i) and round(depths[i])} for i, entry in enumerate(run.get("inputs", []))]
    settings = {"resolution": run.get("resolution") and format_size(run["resolution"]), "assembly": run.get("assembly")}
    settings["regions"] = name_regions(run) or None
    settings |= run.get("parameters", {}) | {"model": (run.get("model") or {}).get("name")}
    explained = [[name, _text(value), explain("settings", name)] for name, value in settings.items() if _text(value)]
    skipped: dict[str, list[str]] = {}
    for entry in run.get("skipped", []):
        skipped.setdefault(entry["reason"], []).append(entry.get("chrom") or entry.get("region", ""))
    return [
        _listing("Inputs", inputs, _INPUT_COLUMNS),
        _listing("Annotations", run.get("annotations", []), ("name", "match_rate")),
        FactTable("Settings", dict.fromkeys(["setting", "value", "meaning"], ""), explained),
        FactTable("Skipped", dict.fromkeys(["reason", "where"], ""), [[why, _text(at)] for why, at in skipped.items()]),
    ]


def name_regions(run: Mapping[str, Any]) -> list[str]:
    """What was analysed; a whole chromosome by its name alone."""
    sizes = run.get("chromsizes", {})
    regions = [Region(*each) for each in run.get("regions", [])]
    named = [each.chrom if each[1:] == (0, sizes.get(each.chrom)) else str(each) for each in regions]
    return named or list(run.get("parameters", {}).get("regions") or [])


def _listing(title: str, entries: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> FactTable:
    filled = [name for name in columns if any(entry.get(name) is not None for entry in entries)]
    rows = [[_text(entry.get(name)) for name in filled] for entry in entries]
    return FactTable(title, {name.replace("_", " "): explain("settings", name) for name in filled}, rows)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        more = f" and {len(value) - _MAX_LISTED:,} more" if len(value) > _MAX_LISTED else ""
        return ", ".join(map(_text, value[:_MAX_LISTED])) + more
    if isinstance(value, dict):
        return _text([f"{name}: {_text(each)}" for name, each in value.items()])
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:g}"
    return "" if value is None else str(value)
