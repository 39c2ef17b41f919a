"""Writing files whole or not at all, and never over someone else's."""

import mmap
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tadloom.errors import InputError, TadloomError

_MARKS = {
    "report": rb'<!doctype html>\s+<html lang="en">.{0,400}<link rel="icon" href="data:,">.{0,400}'
    rb"<title>[^<]* \xc2\xb7 tadloom</title>",
    "figure": rb"\x89PNG.{0,200}Software\0tadloom|<\?xml.{0,2000}<dc:title>tadloom</|%PDF.*/Creator \(tadloom\)",
    "model": rb"PK\x03\x04.{26}card\.npy",
}
"""What each kind of single file that we write begins with. Files of earlier releases must go on matching."""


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


def check_free(path: str | Path, force: bool, kind: str) -> None:
    """Refuse, before any work, a file that could not be written or that exists. `force` replaces only our own."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists; choose another name, or add --force to replace it.")
    if path.exists() and not is_ours(path, kind):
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
