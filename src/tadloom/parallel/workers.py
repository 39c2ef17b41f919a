"""Places where tasks run. Each yields `(index, outcome)` as tasks finish, and drops the rest when it is closed."""

import atexit
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from logging.handlers import QueueHandler, QueueListener
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

from tadloom.errors import InputError, TadloomError
from tadloom.parallel.tasks import Outcome, Task, perform

log = logging.getLogger(__name__)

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
