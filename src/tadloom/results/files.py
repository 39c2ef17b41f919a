"""Writing files whole or not at all, and never over someone else's."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tadloom.errors import InputError, TadloomError


def safe_name(text: str) -> str:
    """A user's text as part of a file name that stays in its folder on any system."""
    return re.sub(r"[^\w.+-]+|\.{2,}", "_", text).strip("._-")[:60] or "_"


def is_plain_name(name: object) -> bool:
    """Whether `name` names a file directly inside a folder."""
    return isinstance(name, str) and name not in ("", ".", "..") and not re.search(r"[/\\:\0]", name)


def check_free(path: str | Path, force: bool) -> None:
    """Refuse, before any work, a file that exists or could not be written."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists; choose another name, or add --force to replace it.")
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
def replacing(path: str | Path, *, force: bool = False) -> Iterator[Path]:
    """A path of the same name to write to. The file moves into place only if the block succeeds."""
    path = Path(path)
    check_free(path, force)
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
