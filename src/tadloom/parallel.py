"""Mapping a function over chromosomes or samples: here, on local processes or on any executor, with checkpoints.

A task is filed under a digest of the package's code, the function and all its arguments, with each map standing for
its contents. So other inputs or parameters never find it. Outcomes are kept without pickle: reading runs no code.
"""

import atexit
import hashlib
import io
import json
import logging
import os
import pickle
import signal
import sys
import threading
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import ThreadpoolController

from tadloom import __version__
from tadloom.errors import InputError, TadloomError

log = logging.getLogger(__name__)


Tables = dict[str, pd.DataFrame]
Columns = dict[str, np.ndarray]
"""A table as arrays of one length. Text is an array of objects, with None where it is missing."""


def as_table(columns: Columns) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.array(values, dtype="str") if values.dtype == object else values for name, values in columns.items()}
    )


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that a task has to say. A task that has only tables may return just those."""

    tables: Tables = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    masked: list[dict[str, Any]] = field(default_factory=list)
    """The entries of `Band.masked` for the bands that it read."""
    skipped: str | None = None
    """Why the task could not work on its region."""
    columns: dict[str, Columns] = field(default_factory=dict)
    """Further tables, which `joined` adds to `tables`. A DataFrame costs more than a small scaffold's arithmetic."""

    @classmethod
    def joined(cls, parts: Iterable["Outcome"]) -> "Outcome":
        """The rows of the tables and arrays of the same name, in order. Empty tables do not decide a column's type."""
        tables, arrays, warnings, masked = defaultdict(list), defaultdict(list), [], []
        columns: dict[str, list[Columns]] = defaultdict(list)
        for part in parts:
            for name, own in part.columns.items():
                columns[name].append(own)
            for name, table in part.tables.items():
                tables[name].append(table)
            for name, array in part.arrays.items():
                arrays[name].append(array)
            warnings += part.warnings
            masked += part.masked
        for name, sets in columns.items():
            tables[name].append(as_table({key: np.concatenate([each[key] for each in sets]) for key in sets[0]}))
        filled = {name: [table for table in pieces if len(table)] or pieces[:1] for name, pieces in tables.items()}
        return cls(
            {name: pd.concat(pieces, ignore_index=True) for name, pieces in filled.items()},
            {name: np.concatenate(pieces) for name, pieces in arrays.items()},
            warnings,
            masked,
        )


Work = Callable[..., Outcome | Tables]


class Task(NamedTuple):
    name: str
    """What messages call it: a region or a sample."""
    function: Work
    arguments: tuple[Any, ...]


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes longer than a small task, so it is done again only after an import."""
    return ThreadpoolController()


def perform(task: Task) -> Outcome:
    """Run a task on one thread, so that its numbers do not depend on the machine's cores."""
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            returned = task.function(*task.arguments)
    except MemoryError:
        raise TadloomError(
            f"out of memory on {task.name}; use fewer processes (-p), a coarser -r or a smaller --region."
        ) from None
    except Exception as error:
        if not isinstance(error, InputError):
            error.add_note(f"It happened on {task.name}.")
        raise
    return returned if isinstance(returned, Outcome) else Outcome(returned)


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


Finished = Generator[tuple[int, Outcome], None, None]

_WATCH_SECONDS = 1
_IDLE_SECONDS = 10
_CONNECT_SECONDS = 10
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_idle_pools: dict[int, tuple[Any, ...]] = {}
"""By its number of processes, a pool and its queue of log lines, kept for the next stage or run."""
atexit.register(_idle_pools.clear)  # A pool that lives on while modules are unloaded ends with a traceback.


def available_cores() -> int:
    """The cores that this process may use, within a container's or a batch job's limits."""
    import loky

    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(loky.cpu_count(), int(granted)), 1) if granted.isdecimal() else loky.cpu_count()


def in_this_process(tasks: Mapping[int, Task]) -> Finished:
    for index, task in tasks.items():
        yield index, perform(task)


def on_executor(
    tasks: Mapping[int, Task], executor: Any, at_once: int | None = None, watch: Callable[[], None] = lambda: None
) -> Finished:
    """Any `concurrent.futures` executor, or a Dask client. `watch` is called while nothing finishes."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    waiting, running = iter(tasks), dict[Future, int]()
    finished: SimpleQueue[Future] = SimpleQueue()
    try:
        while True:
            for index in islice(waiting, at_once and at_once - len(running)):
                running[future := executor.submit(perform, tasks[index])] = index
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_WATCH_SECONDS)
            except Empty:
                watch()
                continue
            index = running[future]
            outcome = future.result()
            del running[future]
            yield index, outcome
    except CancelledError:
        raise TadloomError(
            f"the work on {tasks[index].name} was cancelled, because its scheduler or executor stopped."
        ) from None
    except BrokenExecutor:  # A broken pool fails all its tasks alike, so any of them may be to blame.
        raise _died([tasks[each].name for each in running.values() or [index]]) from None
    except Exception as error:
        if type(error).__name__ == "KilledWorker":  # Dask's, which may not be installed.
            raise _died([tasks[index].name]) from None
        raise
    finally:
        for future in running:
            future.cancel()


def _died(suspects: list[str]) -> TadloomError:
    where = " or ".join(suspects[:8]) + (f" or one of {len(suspects) - 8} others" if len(suspects) > 8 else "")
    return TadloomError(
        f"a worker died on {where}. The usual cause is too little memory: use fewer processes (-p) or a coarser -r."
    )


def on_scheduler(tasks: Mapping[int, Task], address: str) -> Finished:
    """A Dask scheduler, which gives the tasks of a worker that dies to the others."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; in your clone of tadloom, run: pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {address}; give the address that it printed, such as tcp://node1:8786."
        ) from None
    warn_once = cache(log.warning)

    def watch() -> None:
        with suppress(OSError):
            if client.status == "running" and not client.nthreads():
                warn_once("The scheduler at %s has no workers; waiting for some to join.", address)
        if client.status != "running":
            raise TadloomError(f"the scheduler at {address} went away; start it and run the command again.")

    with client:
        yield from on_executor(tasks, client, watch=watch)


def on_processes(tasks: Mapping[int, Task], count: int) -> Finished:
    """A pool of local processes. It is given only the tasks that it can start, so that a death names few suspects."""
    pool, lines = _idle_pools.pop(count, ()) or _new_pool(count)
    try:
        with _showing(lines):
            yield from on_executor(tasks, SimpleNamespace(submit=_interrupts_held()(pool.submit)), at_once=count)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    _idle_pools[count] = pool, lines


def _new_pool(count: int) -> tuple[Any, Any]:
    import loky

    lines = loky.backend.get_context().Queue()
    start = {"initializer": _start_worker, "initargs": (lines, os.getpid())}
    return loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, env=_ONE_THREAD, **start), lines


def _start_worker(lines: Any, driver: int) -> None:
    """Send log lines to the driver, and end this worker as soon as the driver is gone, however that ended."""

    def follow_driver() -> None:
        while os.getppid() == driver:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=follow_driver, daemon=True).start()
    logging.getLogger("tadloom").setLevel(logging.INFO)
    logging.getLogger("tadloom").addHandler(QueueHandler(lines))


@contextmanager
def _showing(lines: Any) -> Iterator[None]:
    """Show each of the workers' log lines once, as it comes: a word about compiling is of no use afterwards."""
    show = cache(log.log)

    class Listener(QueueListener):
        def handle(self, record: logging.LogRecord) -> None:
            show(record.levelno, "%s", record.getMessage())

    (listener := Listener(lines)).start()
    try:
        yield
    finally:
        listener.stop()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started meanwhile inherits the hold, so Ctrl-C reaches only the driver, which ends it quietly."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_MANY_TASKS, _WORTH_KEEPING = 200, 500
"""Among so many tasks, one with fewer rows than this is a small scaffold's, which is as quick to redo as to keep."""


def _rows(outcome: Outcome) -> int:
    first_columns = (next(iter(each.values())) for each in outcome.columns.values())
    return sum(map(len, (*outcome.tables.values(), *outcome.arrays.values(), *first_columns)))


@dataclass(frozen=True)
class Runner:
    """Where tasks run: on `nproc` local processes, on an executor, or at a Dask scheduler's address."""

    nproc: int | None = None
    executor: Executor | None = None
    scheduler: str | None = None
    checkpoint: str | Path | None = None

    def __post_init__(self) -> None:
        places = {"--nproc": self.nproc, "executor": self.executor, "--scheduler": self.scheduler}
        if len(given := [name for name, value in places.items() if value is not None]) > 1:
            raise InputError(f"{' and '.join(given)} each say where to run; give only one of them.")
        if self.nproc is not None and self.nproc < 1:
            raise InputError(f"nproc is {self.nproc}; give 1 or more, or leave it out to use all cores.")

    def join(self, function: Work, tasks: Mapping[str, tuple[Any, ...]], doing: str) -> Outcome:
        """The outcomes of `map`, joined."""
        return Outcome.joined(self.map(function, tasks, doing))

    def map(self, function: Work, tasks: Mapping[str, tuple[Any, ...]], doing: str) -> Iterator[Outcome]:
        """Yield `function(*arguments)` for each task, in order. A task's key names it in error messages."""
        ready: dict[int, Outcome] = {}
        turn = 0
        log.debug(doing, extra={"progress": (0, len(tasks))})
        with closing(self._outcomes([Task(name, function, each) for name, each in tasks.items()])) as outcomes:
            for done, (index, outcome) in enumerate(outcomes, 1):
                ready[index] = outcome
                log.debug(doing, extra={"progress": (done, len(tasks))})
                while turn in ready:
                    yield ready.pop(turn)
                    turn += 1

    def _outcomes(self, tasks: list[Task]) -> Finished:
        """Those that an earlier run kept, then the rest as they finish."""
        to_do = dict(enumerate(tasks))
        checkpoint = Checkpoint(Path(self.checkpoint)) if self.checkpoint and len(tasks) > 1 else None
        paths = checkpoint.paths_of(tasks) if checkpoint else []
        for index, path in enumerate(paths):
            if checkpoint and (outcome := checkpoint.load(path)):
                del to_do[index]
                yield index, outcome
        if len(to_do) < len(tasks):
            log.info("Resuming: %d of %d parts are already done.", len(tasks) - len(to_do), len(tasks))
        with closing(self._start(to_do)) as finished:
            for index, outcome in finished:
                if checkpoint and (len(tasks) <= _MANY_TASKS or _rows(outcome) >= _WORTH_KEEPING):
                    checkpoint.save(paths[index], outcome)
                yield index, outcome

    def _start(self, tasks: Mapping[int, Task]) -> Finished:
        if self.scheduler is not None:
            return on_scheduler(tasks, self.scheduler)
        if self.executor is not None:
            return on_executor(tasks, self.executor)
        if len(tasks) <= 1 or (count := min(self.nproc or available_cores(), len(tasks))) == 1:
            return in_this_process(tasks)
        return on_processes(tasks, count)


__all__ = ["Columns", "Outcome", "Runner", "Tables", "as_table"]
