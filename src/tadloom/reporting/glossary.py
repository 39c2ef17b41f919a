"""What the page's words mean. The explanations are in glossary.toml."""

import tomllib
from functools import cache
from importlib.resources import files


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
