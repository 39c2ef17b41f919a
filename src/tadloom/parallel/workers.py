"""Places where tasks run. Each yields `(index, outcome)` as tasks finish, and drops the rest when it is closed."""

import logging
import signal
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from tadloom.errors import InputError, TadloomError
from tadloom.parallel.tasks import Outcome, Task, perform, this_process

log = logging.getLogger(__name__)

Finished = Generator[tuple[int, Outcome], None, None]
Relay = Callable[[int, str], None]
"""Shows the user a worker's message, given its log level."""

_POLL_SECONDS = 0.2
_IDLE_SECONDS = 10
_CONNECT_SECONDS = 10
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def in_this_process(tasks: Mapping[int, Task]) -> Finished:
    for index, task in tasks.items():
        yield index, perform(task, this_process())


def on_processes(tasks: Mapping[int, Task], count: int, relay: Relay) -> Finished:
    """Each process has one task at a time, so that its death can be laid to that task."""
    waiting = list(tasks)[::-1]
    running: dict[Future, tuple[int, _Process]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                index, process = waiting.pop(), _idle.pop() if _idle else _Process()
                running[process.submit(tasks[index])] = index, process
            done, _ = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            for _, process in running.values():
                while process.messages.poll():
                    relay(*process.messages.recv())
            for future in sorted(done, key=lambda future: future.exception() is not None):
                index, process = running[future]
                outcome = _outcome(future, tasks[index].name)
                del running[future]
                _idle.append(process)
                yield index, outcome
    finally:
        for _, process in running.values():
            process.pool.shutdown(kill_workers=True)


def on_executor(tasks: Mapping[int, Task], executor: Any, while_waiting: Callable[[], None] | None = None) -> Finished:
    """Any `concurrent.futures` executor, or a Dask client."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    running = {executor.submit(perform, task, this_process()): index for index, task in tasks.items()}
    try:
        while running:
            done, _ = wait(running, 10 * _POLL_SECONDS, FIRST_COMPLETED)
            if not done and while_waiting:
                while_waiting()
            for future in sorted(done, key=running.__getitem__):
                index = running.pop(future)
                yield index, _outcome(future, tasks[index].name, len(running))
    finally:
        for future in running:
            future.cancel()


def on_scheduler(tasks: Mapping[int, Task], address: str, relay: Relay) -> Finished:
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

    def watch() -> None:
        with suppress(OSError):
            if client.status == "running" and not client.nthreads():
                relay(logging.WARNING, f"The scheduler at {address} has no workers; waiting for some to join.")
        if client.status != "running":
            raise TadloomError(f"the scheduler at {address} went away; start it and run the command again.")

    with client:
        yield from on_executor(tasks, client, watch)


def _outcome(future: Future, name: str, others: int = 0) -> Outcome:
    try:
        return future.result()
    except CancelledError:
        raise TadloomError(f"the work on {name} was cancelled, because its scheduler or executor stopped.") from None
    except Exception as error:
        if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
            raise
        # A broken pool fails all its tasks alike, so the one to blame is not known.
        where = (
            f"{name} or one of the {others} other unfinished tasks"
            if others and isinstance(error, BrokenExecutor)
            else name
        )
        raise TadloomError(
            f"a worker died on {where}. The usual cause is too little memory: use fewer processes (-p) or a coarser -r."
        ) from None


class _Process:
    """One local worker. It leaves by itself after a while without work, and so never outlives a killed driver."""

    def __init__(self) -> None:
        import loky

        self.messages, sender = Pipe(duplex=False)
        self.pool = loky.ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(sender,), env=_ONE_THREAD
        )

    def submit(self, task: Task) -> Future:
        with _interrupts_held():
            try:
                return self.pool.submit(perform, task, this_process())
            except BrokenExecutor as error:
                failed: Future = Future()
                failed.set_exception(error)
                return failed


_idle: list[_Process] = []
"""Workers between tasks, kept for a run's next stage."""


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


class _Sender(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__(logging.INFO)
        self.connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        self.connection.send((record.levelno, record.getMessage()))


def _start_worker(sender: Connection) -> None:
    """Pass on what is logged as it happens: a word about compiling is of no use afterwards."""
    logging.getLogger("tadloom").addHandler(_Sender(sender))
