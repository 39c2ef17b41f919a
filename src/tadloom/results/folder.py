"""The result folder and other outputs: written whole or not at all, and never over someone else's files."""

import json
import logging
import math
import mmap
import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError, TadloomError

log = logging.getLogger(__name__)


_MARKS = {
    "report": rb'<!doctype html>\s+<html lang="en">.{0,400}<link rel="icon" href="data:,">.{0,400}'
    rb"<title>[^<]* \xc2\xb7 tadloom</title>",
    "figure": rb"\x89PNG.{0,200}Software\0tadloom|<\?xml.{0,2000}<dc:title>tadloom</|%PDF.*/Creator \(tadloom\)",
    "model": rb"PK\x03\x04.{26}card\.npy",
}
"""What each kind of single file that we write begins with. Files of earlier releases must go on matching."""
_UNDATED = rb"<\?xml(?!.{0,2000}<dc:date>).{0,2000}<dc:title>Matplotlib|%PDF(?!.*/CreationDate).*/Creator \(Matplotlib"
_PNG = rb"\x89PNG.{12}(.{4}).{0,200}Software\0Matplotlib.{0,200}?pHYs(.{4})"
"""With the width in pixels, and the pixels in a metre."""
_FIRST_WIDTHS = (3.5, 3.6, 5.4, 7.2)
"""Inches: those of the figures of release 0.1."""


def safe_name(text: str) -> str:
    """A user's text as part of a file name that stays in its folder on any system."""
    return re.sub(r"[^\w.+-]+|\.{2,}", "_", text).strip("._-")[:60] or "_"


def is_plain_name(name: object) -> bool:
    """Whether `name` names a file directly inside a folder."""
    return isinstance(name, str) and name not in ("", ".", "..") and not re.search(r"[/\\:\0]", name)


def is_ours(path: Path, kind: str) -> bool:
    """Whether a file is a `report`, `figure` or `model` that tadloom wrote. An empty file has nothing to lose."""
    if not path.is_file() or not path.stat().st_size:
        return path.is_file()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return re.match(_MARKS[kind], content, re.DOTALL) is not None


def _may_be_first_figure(path: Path) -> bool:
    """Release 0.1 did not mark its figures. They are Matplotlib's, without its usual date or of a few widths."""
    if not path.is_file() or is_ours(path, "figure"):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (png := re.match(_PNG, content[:500], re.DOTALL)) is None:
            return re.match(_UNDATED, content, re.DOTALL) is not None
    pixels, per_metre = struct.unpack(">II", png[1] + png[2])
    return any(abs(pixels - inches * 0.0254 * per_metre) < 1.5 for inches in _FIRST_WIDTHS)


def check_free(path: str | Path, force: bool, kind: str) -> None:
    """Refuse, before any work, a file that could not be written or that exists. `force` replaces only our own."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists; choose another name, or add --force to replace it.")
    if path.exists() and not (is_ours(path, kind) or (kind == "figure" and _may_be_first_figure(path))):
        raise InputError(
            f"{path} is not a {kind} that tadloom wrote, and an input or a file of yours is never replaced; "
            "choose another name with -o, or move it."
        )
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written to nor created."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder; choose another place for the output.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} is not writable; choose another place for the output.")


@contextmanager
def staging(beside: Path, target: Path) -> Iterator[Path]:
    """A hidden scratch folder in `beside`, removed afterwards. A failure to write is reported for `target`."""
    try:
        beside.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".tadloom-", dir=beside))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise TadloomError(
            f"could not write {target}: {cause}. Nothing was changed; make room or choose another place."
        ) from None


@contextmanager
def replacing(path: str | Path, kind: str, *, force: bool = False) -> Iterator[Path]:
    """A path of the same name to write to. The file moves into place only if the block succeeds."""
    path = Path(path)
    check_free(path, force, kind)
    with staging(path.parent, path) as scratch:
        yield scratch / path.name
        if kind == "figure" and _may_be_first_figure(path):  # It may also be the user's, so it is not lost.
            names = (path.with_stem(f"{path.stem}.old{number or ''}") for number in count())
            kept = next(name for name in names if not os.path.lexists(name))
            move_all([(path, kept), (scratch / path.name, path)])
            log.warning("%s had no mark of tadloom, like the figures of version 0.1, so it is kept as %s.", path, kept)
        else:
            (scratch / path.name).replace(path)


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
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


def paths_among(value: Any) -> list[str]:
    """The texts in nested lists and dictionaries, any of which may name an input."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [path for each in value for path in paths_among(each)]
    return [str(value)] if isinstance(value, str | Path) else []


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
