"""A report is made to be mailed, so it names files without their folders, which hold the names of people."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tadloom.results.result import Result

_START = r"""(?<![^\s'"`(\[=,;])"""
_FOLDERS = r"(?:[^\s/'\"`]+/)*"
_RELATIVE = re.compile(rf"{_START}(?:[^\s/'\"`(\[=,;:]+/)+(?=[^\s/]+\.[A-Za-z])")
"""The folders of a relative path, which is told from such words as A/B by the ending of its file."""
_SENTENCES = ("warnings", "reason")
_NAMING = ("design", "contrast", "reference", "regions", "expression_columns", "gene", "biotype")


class FileNames:
    """Takes the folders out of text. The given paths tell which folders have spaces in their names."""

    def __init__(self, *paths: Any) -> None:
        known = [Path.cwd() / "file", *(Path(each).absolute() for each in _strings(paths) if "/" in each)]
        spaced = {str(folder) for path in known for folder in path.parents if " " in folder.name}
        starts = [*map(re.escape, sorted(spaced, key=len, reverse=True)), r"~\w*", r"\.\.?", ""]
        self._absolute = re.compile(rf"{_START}(?:{'|'.join(starts)})/{_FOLDERS}(?=[^\s/])")

    def in_text(self, text: str) -> str:
        return _RELATIVE.sub("", self._absolute.sub("", text))

    def in_result(self, result: Result) -> Result:
        """The result as the page may show it. Names of samples and conditions keep their slashes."""
        tables = {name: table.assign(**self._columns(table)) for name, table in result.tables.items()}
        return replace(result, tables=tables, run=self._in_record(result.run, ""))

    def _in_record(self, value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: self._in_record(each, _role(key, name)) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._in_record(each, key) for each in value]
        if not isinstance(value, str | Path):
            return value
        return self._in_value(str(value), key)

    def _in_value(self, text: str, key: str) -> str:
        if key == "path":
            file, separator, part = text.partition("::")
            return Path(file).name + separator + part if "/" in file else text
        return self.in_text(text) if key in _SENTENCES else self._absolute.sub("", text)

    def _columns(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        changed = {}
        for name, column in table.items():
            values = column.unique() if column.dtype.kind == "O" else ()
            short = {each: self._in_value(each, str(name)) for each in values if isinstance(each, str) and "/" in each}
            if short:
                changed[str(name)] = column.astype(object).replace(short)
        return changed


def _role(outer: str, key: str) -> str:
    """A parameter with a slash is a path, unless it is one of the few that hold a formula or the user's names."""
    return "path" if outer == "path" or (outer == "parameters" and key not in _NAMING) else key


def _strings(value: Any) -> Iterator[str]:
    """The text and paths in nested lists and dictionaries."""
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, dict | list | tuple):
        parts: Iterable[Any] = value.values() if isinstance(value, dict) else value
        for part in parts:
            yield from _strings(part)
