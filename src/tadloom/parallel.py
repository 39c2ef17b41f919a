"""Running a function on regions or samples: here, on local processes or on any executor, with checkpoints.

A `Runner` packs its tasks into batches, looks each batch up in the `Checkpoint`, and hands the rest to an executor.
"""

import atexit
import gc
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
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import islice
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
from tadloom.genome import Region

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
    """Further tables, which `joined` adds to `tables`. Making a DataFrame takes longer than calling a small region."""
    skips: dict[str, str] = field(default_factory=dict)
    """In what `Runner.join` returns: the `skipped` of each task that has one, by the task's name."""

    @classmethod
    def joined(cls, parts: Iterable["Outcome"]) -> "Outcome":
        """The rows of the tables and arrays of the same name, in order. Empty tables do not decide a column's type."""
        tables, arrays, warnings, masked = defaultdict(list), defaultdict(list), [], []
        skips: dict[str, str] = {}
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
            skips |= part.skips
        for name, sets in columns.items():
            tables[name].append(as_table({key: np.concatenate([each[key] for each in sets]) for key in sets[0]}))
        filled = {name: [table for table in pieces if len(table)] or pieces[:1] for name, pieces in tables.items()}
        return cls(
            {name: pd.concat(pieces, ignore_index=True) for name, pieces in filled.items()},
            {name: np.concatenate(pieces) for name, pieces in arrays.items()},
            warnings,
            masked,
            skips=skips,
        )


Work = Callable[..., Outcome | Tables]


Tasks = Mapping[str, tuple[Any, ...]]
"""The arguments of each task, by the name that messages give it: a region or a sample."""
BATCHES = 200
"""A region that is smaller than one part in this many of all the regions shares its batch with the next ones."""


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

    def map(self, function: Work, tasks: Tasks, doing: str) -> Iterator[Outcome]:
        """Yield `function(*arguments)` for each task, in order."""
        return self._in_order([Batch(function, {name: arguments}) for name, arguments in tasks.items()], doing)

    def join(self, function: Work, tasks: Tasks, doing: str) -> Outcome:
        """The outcomes of all tasks, joined. Those on small regions, such as a draft assembly's, run in batches."""
        regions = [next((each for each in own if isinstance(each, Region)), None) for own in tasks.values()]
        lengths = [region.end - region.start if region else np.inf for region in regions]
        enough, sizes, batches = sum(filter(np.isfinite, lengths)) / BATCHES, list[float](), list[Batch]()
        for (name, arguments), length in zip(tasks.items(), lengths, strict=True):
            if not batches or max(sizes[-1], length) >= enough:
                batches.append(Batch(function, {}))
                sizes.append(0)
            batches[-1].tasks[name] = arguments
            sizes[-1] += length
        order = np.argsort(np.negative(sizes), kind="stable")  # The longest start first, so that all end together.
        outcomes = list(self._in_order([batches[index] for index in order], doing))
        return Outcome.joined(outcomes[turn] for turn in np.argsort(order))

    def _in_order(self, batches: list["Batch"], doing: str) -> Iterator[Outcome]:
        ready: dict[int, Outcome] = {}
        turn, done, total = 0, 0, sum(len(batch.tasks) for batch in batches)
        log.debug(doing, extra={"progress": (done, total)})
        with closing(self._kept_or_run(batches)) as outcomes:
            for index, outcome in outcomes:
                ready[index] = outcome
                log.debug(doing, extra={"progress": (done := done + len(batches[index].tasks), total)})
                while turn in ready:
                    yield ready.pop(turn)
                    turn += 1

    def _kept_or_run(self, batches: list["Batch"]) -> "Finished":
        """The outcomes that an earlier run kept, and then the rest as they finish."""
        to_do = dict(enumerate(batches))
        checkpoint = Checkpoint(Path(self.checkpoint)) if self.checkpoint and len(batches) > 1 else None
        paths = checkpoint.paths_of(batches) if checkpoint else []
        for index, path in enumerate(paths):
            if checkpoint and (outcome := checkpoint.load(path)):
                del to_do[index]
                yield index, outcome
        if len(to_do) < len(batches):
            log.info("Resuming: %d of %d parts are already done.", len(batches) - len(to_do), len(batches))
        with closing(self._run(to_do)) as finished:
            for index, outcome in finished:
                if checkpoint:
                    checkpoint.save(paths[index], outcome)
                yield index, outcome

    def _run(self, batches: Mapping[int, "Batch"]) -> "Finished":
        if self.scheduler is not None:
            return _on_scheduler(batches, self.scheduler)
        if self.executor is not None:
            return _on_executor(batches, self.executor)
        if len(batches) <= 1 or (count := min(self.nproc or available_cores(), len(batches))) == 1:
            return ((index, perform(batch)) for index, batch in batches.items())
        return _on_processes(batches, count)


class Batch(NamedTuple):
    """What a worker is sent, and what a checkpoint keeps, as one."""

    function: Work
    tasks: dict[str, tuple[Any, ...]]

    @property
    def name(self) -> str:
        first, *others = self.tasks
        return f"{first} to {others[-1]}" if others else first


def perform(batch: Batch) -> Outcome:
    """Run a batch on one thread, so that its numbers do not depend on the machine's cores, and join its outcomes."""
    outcomes = []
    for name, arguments in batch.tasks.items():
        try:
            with _thread_pools(len(sys.modules)).limit(limits=1):
                returned = batch.function(*arguments)
        except MemoryError:
            raise TadloomError(
                f"out of memory on {name}; use fewer processes (-p), a coarser -r or a smaller --region."
            ) from None
        except Exception as error:
            if not isinstance(error, InputError):
                error.add_note(f"It happened on {name}.")
            raise
        outcome = returned if isinstance(returned, Outcome) else Outcome(returned)
        outcomes.append(replace(outcome, skips={name: outcome.skipped}) if outcome.skipped else outcome)
    if len(outcomes) == 1 and not outcomes[0].columns:
        return outcomes[0]
    return replace(Outcome.joined(outcomes), skipped=outcomes[0].skipped if len(outcomes) == 1 else None)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes longer than a small task, so it is done again only after an import."""
    return ThreadpoolController()


_WORDS = ("warnings", "masked", "skipped", "skips")
_SUFFIX = ".tadloom-task"


@dataclass(frozen=True)
class Checkpoint:
    """A folder of finished batches. They are kept without pickle, so reading them runs no code.

    A batch is filed under a digest of the package's code, the function and all its arguments, with each map standing
    for its contents. So a run with other inputs or options never finds it.
    """

    folder: Path

    def paths_of(self, batches: Sequence[Batch]) -> list[Path]:
        """Where each batch is kept. An argument that tasks share, such as a method with its model, is digested once."""
        distinct = {id(each): each for batch in batches for own in batch.tasks.values() for each in own}
        digests = {key: _digest(each, _is_method(each) and each.describe()) for key, each in distinct.items()}

        def key(batch: Batch) -> str:
            tasks = {name: [digests[id(each)] for each in own] for name, own in batch.tasks.items()}
            return _digest(_code_stamp(), batch.function, tasks)

        return [self.folder / (key(batch) + _SUFFIX) for batch in batches]

    def load(self, path: Path) -> Outcome | None:
        """A finished batch's outcome, or None if it is absent or damaged."""
        try:
            with zipfile.ZipFile(path) as archive:
                index = json.loads(archive.read("index.json"))
                tables = {name: pa.ipc.open_stream(archive.read(name)).read_pandas() for name in index["tables"]}
                arrays = {name: np.load(archive.open(f"{name}.npy"), allow_pickle=False) for name in index["arrays"]}
                return Outcome(tables, arrays, **{name: index[name] for name in _WORDS})
        except (OSError, KeyError, ValueError, zipfile.BadZipFile, pa.ArrowException):
            return None

    def save(self, path: Path, outcome: Outcome) -> None:
        """Keep an outcome if that is possible: a failure costs only the ability to resume."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(path, "w") as archive:
                for name, frame in outcome.tables.items():
                    table = pa.Table.from_pandas(frame, nthreads=1)
                    with archive.open(name, "w") as file, pa.ipc.new_stream(file, table.schema) as stream:
                        stream.write_table(table)
                for name, array in outcome.arrays.items():
                    with archive.open(f"{name}.npy", "w") as file:
                        np.save(file, array, allow_pickle=False)
                index = {kind: list(getattr(outcome, kind)) for kind in ("tables", "arrays")}
                archive.writestr("index.json", json.dumps(index | {name: getattr(outcome, name) for name in _WORDS}))
        except (OSError, TypeError, ValueError, pa.ArrowException) as error:
            log.debug("Could not keep a finished task in %s: %s", self.folder, error)
            with suppress(OSError):
                path.unlink()

    def kept(self) -> list[Path]:
        return list(self.folder.glob(f"*{_SUFFIX}"))

    def clear(self) -> None:
        """Remove the kept batches, and the folder if nothing else is in it."""
        with suppress(OSError):
            for path in self.kept():
                path.unlink()
            self.folder.rmdir()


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
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.suffix in (".py", ".npz"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


Finished = Generator[tuple[int, Outcome], None, None]

_WATCH_SECONDS = 1
_IDLE_SECONDS = 10
_CONNECT_SECONDS = 10
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def available_cores() -> int:
    """The cores that this process may use, within a container's or a batch job's limits."""
    import loky

    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(loky.cpu_count(), int(granted)), 1) if granted.isdecimal() else loky.cpu_count()


def _on_executor(
    batches: Mapping[int, Batch], executor: Any, at_once: int | None = None, watch: Callable[[], None] = lambda: None
) -> Finished:
    """Any `concurrent.futures` executor, or a Dask client. `watch` is called while nothing finishes."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    waiting, running = iter(batches), dict[Future, int]()
    finished: SimpleQueue[Future] = SimpleQueue()
    try:
        while True:
            for index in islice(waiting, at_once and at_once - len(running)):
                running[future := executor.submit(perform, batches[index])] = index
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
            f"the work on {batches[index].name} was cancelled, because its scheduler or executor stopped."
        ) from None
    except BrokenExecutor:  # A broken pool fails all its tasks alike, so any of them may be to blame.
        raise _died([batches[each].name for each in running.values() or [index]]) from None
    except Exception as error:
        if type(error).__name__ == "KilledWorker":  # Dask's, which may not be installed.
            raise _died([batches[index].name]) from None
        raise
    finally:
        for future in running:
            future.cancel()


def _died(suspects: list[str]) -> TadloomError:
    where = " or ".join(suspects[:8]) + (f" or one of {len(suspects) - 8} others" if len(suspects) > 8 else "")
    return TadloomError(
        f"a worker died on {where}. The usual cause is too little memory: use fewer processes (-p) or a coarser -r."
    )


def _on_scheduler(batches: Mapping[int, Batch], address: str) -> Finished:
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
    say_once = cache(log.warning)

    def watch() -> None:
        with suppress(OSError):
            if client.status == "running" and not client.nthreads():
                say_once("The scheduler at %s has no workers; waiting for some to join.", address)
        if client.status != "running":
            raise TadloomError(f"the scheduler at {address} went away; start it and run the command again.")

    with client:
        yield from _on_executor(batches, client, watch=watch)


def _on_processes(batches: Mapping[int, Batch], count: int) -> Finished:
    """On loky's pool, which stays for the next stage. It gets only what it can start, so a death has few suspects."""
    import loky

    start = {"initializer": _start_worker, "initargs": (_worker_log(), os.getpid())}
    with _interrupts_held():
        pool = loky.get_reusable_executor(count, timeout=_IDLE_SECONDS, env=_ONE_THREAD, **start)
    show_once, lines = cache(log.log), _worker_log()

    def show_lines() -> None:
        while not lines.empty():
            show_once(*lines.get())

    try:
        for finished in _on_executor(
            batches, SimpleNamespace(submit=_interrupts_held()(pool.submit)), count, show_lines
        ):
            show_lines()
            yield finished
    except BaseException:
        pool.shutdown(kill_workers=True)
        _worker_log.cache_clear()  # A killed worker may have left the queue locked.
        raise


@cache
def _worker_log() -> Any:
    """The queue through which workers send their log lines."""
    import loky

    return loky.backend.get_context().SimpleQueue()


def _start_worker(lines: Any, driver: int) -> None:
    """Send log lines to the driver, and end this worker as soon as the driver is gone, however that ended."""

    def follow_driver() -> None:
        while os.getppid() == driver:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    class Sender(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            lines.put((record.levelno, record.getMessage()))

    gc.set_threshold(50_000)  # As in `cli.main`: the libraries' objects need no search for garbage, now or at exit.
    atexit.register(gc.freeze)
    threading.Thread(target=follow_driver, daemon=True).start()
    logging.getLogger("tadloom").setLevel(logging.INFO)
    logging.getLogger("tadloom").addHandler(Sender())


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
