"""Outputs: written whole or not at all, and never over an input. Also `run.json`, the record in a result folder."""

import json
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError, TadloomError

FORMAT_VERSION = 1
RECORD, REPORT = "run.json", "report.html"


def safe_name(text: str) -> str:
    """A user's text as part of a file name that stays in its folder on any system."""
    return re.sub(r"[^\w.+-]+|\.{2,}", "_", text).strip("._-")[:60] or "_"


def is_plain_name(name: object) -> bool:
    """Whether `name` names a file directly inside a folder."""
    return isinstance(name, str) and name not in ("", ".", "..") and not re.search(r"[/\\:\0]", name)


def read_record(folder: Path) -> dict[str, Any]:
    """The contents of a result's `run.json`, in today's form and with the file names in it checked."""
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
            return _migrated(run)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{folder / RECORD} is damaged or was not written by tadloom; use another folder.")


def _migrated(run: dict[str, Any]) -> dict[str, Any]:
    """A record of any release as today's code expects it. This is the only place that knows how they differ."""
    run = {"parameters": {}, "inputs": [], "warnings": []} | run
    for entry in run["inputs"]:
        # Release 0.1, which kept no checksums, took a locus in `--chrom` for the chromosome's name.
        if "checksum" not in entry and ":" in (chrom := str((entry.get("options") or {}).get("chrom"))):
            entry["options"] |= {"chrom": "locus", "rename_chroms": {"locus": chrom}}
    return run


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


def maps_of(run: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The entries of a study's maps. They lead the inputs; any others, such as genes, have a `role`."""
    return [entry for entry in run.get("inputs", []) if "role" not in entry]


def inputs_of(run: Mapping[str, Any]) -> list[str]:
    """The files that a run read: its inputs, and those that its options name."""
    options = [run.get("parameters"), [entry.get("options") for entry in run.get("inputs", [])]]
    paths = [entry["path"] for entry in run.get("inputs", []) if entry.get("path")]
    return paths + list(filter(os.path.isfile, _paths_among(options)))


def _paths_among(value: Any) -> Iterator[str]:
    """Whatever may name a file in nested arguments: each text, and its file if it is `FILE::part` or `NAME=FILE`."""
    if isinstance(value, str | Path):
        yield from {str(value), str(value).rpartition("::")[0], str(value).partition("=")[2]} - {""}
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_among(each)


def _with_contents(inputs: Any) -> Iterator[str | Path]:
    """The inputs with their files. A result's are those that it lists and those that it was made from."""
    for path in _paths_among(inputs):
        yield path
        with suppress(OSError, InputError):
            if (Path(path) / RECORD).exists():
                run = read_record(Path(path))
                yield from (Path(path, name) for name in (RECORD, *run["files"]))
                yield from _paths_among(inputs_of(run))
            else:
                yield from Path(path).iterdir()


def check_file(path: str | Path, force: bool, inputs: Any = ()) -> None:
    """Refuse a file that cannot be written, is among the nested `inputs`, or exists without `force`."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if path.exists() and os.path.realpath(path) in map(os.path.realpath, _with_contents(inputs)):
        raise InputError(f"{path} is an input, which is never replaced; choose another name with -o.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe; name a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists; choose another name, or add --force to replace it.")
    _check_writable(path.parent)


def check_folder(folder: str | Path, force: bool, inputs: Any = ()) -> list[str]:
    """Refuse a folder that is not free for a result. Return the earlier result's files, which `force` replaces."""
    folder = Path(folder)
    _check_writable(folder)
    if not folder.is_dir() or all(entry.name.startswith(".") for entry in folder.iterdir()):
        return []
    earlier = _own_files(folder) if (folder / RECORD).exists() else []
    if not force:
        holds = "already holds a result" if earlier else "is not empty"
        does = "replace it" if earlier else "write beside its files"
        raise InputError(f"{folder} {holds}; choose another folder, or add --force to {does}.")
    replaced = {os.path.realpath(folder / name) for name in [".", *earlier]} if earlier else set()
    for source in _paths_among(inputs):
        if os.path.realpath(source) in replaced:
            raise InputError(f"{source} is an input, but a new result in {folder} would replace it; choose another -o.")
    return earlier


def _check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written to nor created."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder; choose another place for the output.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} is not writable; choose another place for the output.")


def _own_files(folder: Path) -> list[str]:
    """The record first, then what it lists, and the report that describes it."""
    names = [RECORD, *read_record(folder)["files"], *[REPORT] * has_report(folder)]
    return [name for name in dict.fromkeys(names) if (folder / name).is_file()]


def has_report(folder: Path) -> bool:
    """Whether `report.html` is ours. It is replaced without being named, so a user's own page must be told apart."""
    return (folder / REPORT).is_file() and " · tadloom</title>".encode() in (folder / REPORT).read_bytes()[:4000]


@contextmanager
def new_file(path: str | Path, force: bool) -> Iterator[Path]:
    """A path of the same name to write to. The file moves into place only if the block succeeds."""
    check_file(path := Path(path), force)
    with _staging(path.parent, path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def new_folder(folder: Path, force: bool, inputs: Any = ()) -> Iterator[Path]:
    """An empty folder to fill. If the block succeeds, its files become those of `folder`.

    The old record leaves first and the new one arrives last, so no mixture of two results ever looks whole.
    """
    earlier = check_folder(folder, force, inputs)
    with _staging(folder if folder.is_dir() else folder.parent, folder) as scratch:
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
        _move_all([(folder / name, old / name) for name in earlier] + [(new / name, folder / name) for name in names])


@contextmanager
def _staging(beside: Path, target: Path) -> Iterator[Path]:
    """A hidden scratch folder in `beside`, removed afterwards. A failure to write is reported for `target`."""
    try:
        beside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tadloom-", dir=beside, ignore_cleanup_errors=True) as scratch:
            yield Path(scratch)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise TadloomError(
            f"could not write {target}: {cause}. Nothing was changed; make room or choose another place."
        ) from None


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Rename files in order. If anything intervenes, Ctrl-C included, put them all back."""
    begun: list[tuple[Path, Path]] = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        raise
