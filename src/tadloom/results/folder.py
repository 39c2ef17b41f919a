"""The result folder: which files are ours, and how a new result takes the place of an old one."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.results.files import check_writable, is_ours, is_plain_name, move_all, staging

FORMAT_VERSION = 1
RECORD = "run.json"
_REPORT = "report.html"


def read_record(folder: Path) -> dict[str, Any]:
    """The contents of a result's `run.json`, with the file names in it checked."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist; check the path.")
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} is not a result folder: it has no {RECORD}. Give the folder that -o named.")
    try:
        run = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if run["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format {run['format_version']}, but this tadloom reads up to {FORMAT_VERSION}; "
                "upgrade tadloom."
            )
        names = [*run["tables"], *run["attachments"], *run["files"], run["kind"]]
        if all(map(is_plain_name, names)) and all(isinstance(types, dict) for types in run["tables"].values()):
            return run
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{folder / RECORD} is damaged or was not written by tadloom; use another folder.")


def write_record(run: Mapping[str, Any], folder: Path) -> None:
    text = json.dumps(_plain(run), indent=1, allow_nan=False)
    (folder / RECORD).write_text(text + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    """The value in strict JSON's terms: NaN and infinities become null."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def check_folder(folder: str | Path, force: bool, inputs: Iterable[str | Path] = ()) -> list[str]:
    """Refuse a folder that is not free for a result. Return the earlier result's files, which `force` replaces."""
    folder = Path(folder)
    check_writable(folder)
    if not folder.is_dir() or all(entry.name.startswith(".") for entry in folder.iterdir()):
        return []
    earlier = _own_files(folder) if (folder / RECORD).exists() else []
    if not force:
        holds = "already holds a result" if earlier else "is not empty"
        does = "replace it" if earlier else "write beside its files"
        raise InputError(f"{folder} {holds}; choose another folder, or add --force to {does}.")
    replaced = {os.path.realpath(folder / name) for name in earlier} | (
        {os.path.realpath(folder)} if earlier else set()
    )
    for source in inputs:
        if os.path.realpath(str(source).partition("::")[0]) in replaced:
            raise InputError(f"{source} is an input, but a new result in {folder} would replace it; choose another -o.")
    return earlier


def files_among(value: Any) -> list[str]:
    """The texts in a record's nested values that name a file."""
    if isinstance(value, Mapping | list | tuple):
        return [
            path for each in (value.values() if isinstance(value, Mapping) else value) for path in files_among(each)
        ]
    return [str(value)] if isinstance(value, str | Path) and os.path.isfile(str(value).partition("::")[0]) else []  # noqa: PTH113 (Path.is_file fails on a long text)


def _own_files(folder: Path) -> list[str]:
    """The record first, then what it lists, and the report that describes it."""
    names = [RECORD, *read_record(folder)["files"]]
    if is_ours(folder / _REPORT, "report"):
        names.append(_REPORT)
    return [name for name in dict.fromkeys(names) if (folder / name).is_file()]


@contextmanager
def new_folder(folder: Path, force: bool, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """An empty folder to fill. If the block succeeds, its files become those of `folder`.

    The old record leaves first and the new one arrives last, so no mixture of two results ever looks whole.
    """
    earlier = check_folder(folder, force, inputs)
    with staging(folder if folder.is_dir() else folder.parent, folder) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        old.mkdir()
        yield new
        if not folder.exists():
            new.rename(folder)
            return
        names = sorted((entry.name for entry in new.iterdir()), key=lambda name: name == RECORD)
        for name in names:
            if name not in earlier and os.path.lexists(folder / name):
                raise InputError(f"{folder / name} was not written by tadloom; move it, or choose another folder.")
        move_all([(folder / name, old / name) for name in earlier] + [(new / name, folder / name) for name in names])
