"""Finished tasks on disk, so that an interrupted run resumes.

A task is filed under a digest of the package's code, the function and all its arguments, with each map standing for
its contents. So other inputs or parameters never find it. Outcomes are kept without pickle: reading runs no code.
"""

import hashlib
import io
import json
import logging
import pickle
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tadloom import __version__
from tadloom.parallel.tasks import Columns, Outcome, Task

log = logging.getLogger(__name__)

_WORDS = ("warnings", "masked", "skipped")
_SUFFIX = ".tadloom-task"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    def paths_of(self, tasks: Sequence[Task]) -> list[Path]:
        """Where each task is kept. An argument that they share, such as a method with its model, is digested once."""
        distinct = {id(argument): argument for task in tasks for argument in task.arguments}
        digests = {key: _digest(each, _is_method(each) and each.describe()) for key, each in distinct.items()}
        keys = (_digest(_code_stamp(), name, work, [digests[id(each)] for each in own]) for name, work, own in tasks)
        return [self.folder / (key + _SUFFIX) for key in keys]

    def load(self, path: Path) -> Outcome | None:
        """A finished task's outcome, or None if it is absent or damaged."""
        try:
            with zipfile.ZipFile(path) as archive:
                index = json.loads(archive.read("index.json"))
                stored = {name: pa.ipc.open_stream(archive.read(name)) for name in index["tables"] + index["columns"]}
                tables = {name: stored[name].read_pandas() for name in index["tables"]}
                columns = {name: _columns_of(stored[name].read_all()) for name in index["columns"]}
                arrays = {name: np.load(archive.open(f"{name}.npy"), allow_pickle=False) for name in index["arrays"]}
                return Outcome(tables, arrays, columns=columns, **{name: index[name] for name in _WORDS})
        except (OSError, KeyError, ValueError, zipfile.BadZipFile, pa.ArrowException):
            return None

    def save(self, path: Path, outcome: Outcome) -> None:
        """Keep an outcome if that is possible: failing to costs only the chance to resume."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(path, "w") as archive:
                tables = {name: pa.Table.from_pandas(frame, nthreads=1) for name, frame in outcome.tables.items()}
                for name, table in (tables | {name: pa.table(each) for name, each in outcome.columns.items()}).items():
                    with archive.open(name, "w") as file, pa.ipc.new_stream(file, table.schema) as stream:
                        stream.write_table(table)
                for name, array in outcome.arrays.items():
                    with archive.open(f"{name}.npy", "w") as file:
                        np.save(file, array, allow_pickle=False)
                index = {kind: list(getattr(outcome, kind)) for kind in ("tables", "arrays", "columns")}
                archive.writestr("index.json", json.dumps(index | {name: getattr(outcome, name) for name in _WORDS}))
        except (OSError, TypeError, ValueError, pa.ArrowException) as error:
            log.debug("Could not keep a finished task in %s: %s", self.folder, error)
            with suppress(OSError):
                path.unlink()

    def kept(self) -> list[Path]:
        return list(self.folder.glob(f"*{_SUFFIX}"))

    def clear(self) -> None:
        """Remove the kept tasks, and the folder if nothing else is in it."""
        with suppress(OSError):
            for path in self.kept():
                path.unlink()
            self.folder.rmdir()


def _columns_of(table: pa.Table) -> Columns:
    return {name: table[name].to_numpy() for name in table.column_names}


def _digest(*values: Any) -> str:
    _Fingerprinter(buffer := io.BytesIO()).dump(values)
    return hashlib.sha256(buffer.getvalue()).hexdigest()


class _Fingerprinter(pickle.Pickler):
    """Writes equal bytes for equal values. They are only hashed, never loaded."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.fast = True  # No memo, so that it does not matter which equal objects are the same object.

    def persistent_id(self, value: Any) -> Any:
        if hasattr(type(value), "fingerprint"):
            return json.dumps(value.fingerprint())
        return json.dumps(file_stamp(value)) if isinstance(value, Path) and value.is_file() else None


def _is_method(argument: Any) -> bool:
    """Methods describe themselves with a digest of their model, which their fields may only name."""
    return callable(argument) and hasattr(argument, "describe") and not isinstance(argument, type)


def file_stamp(path: str | Path) -> list[str | int]:
    """What changes whenever a file is rewritten or replaced."""
    status = Path(path).stat()
    return [str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@cache
def _code_stamp() -> str:
    digest = hashlib.sha256(__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".npz"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
