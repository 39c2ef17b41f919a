"""The driver's side of a parallel map: order, progress, notes and resuming."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.parallel import workers
from tadloom.parallel.checkpoint import Checkpoint, default_checkpoint
from tadloom.parallel.notes import Note
from tadloom.parallel.tasks import Outcome, Tables, Task, this_process

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    """Where tasks run: on `nproc` local processes, on an executor, or at a Dask scheduler's address."""

    nproc: int | None = None
    executor: Executor | None = None
    scheduler: str | None = None
    checkpoint: str | Path | None = None
    notes: list[Note] = field(default_factory=list)
    """Those of all tasks so far, in the tasks' order."""
    _shown: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        places = {"--nproc": self.nproc, "executor": self.executor, "--scheduler": self.scheduler}
        if len(given := [name for name, value in places.items() if value is not None]) > 1:
            raise InputError(f"{' and '.join(given)} each say where to run; give only one of them.")
        if self.nproc is not None and self.nproc < 1:
            raise InputError(f"nproc is {self.nproc}; give 1 or more, or leave it out to use all cores.")

    def map(
        self, function: Callable[..., Tables], tasks: Mapping[str, tuple[Any, ...]], doing: str
    ) -> Iterator[Tables]:
        """Yield `function(*arguments)` for each task, in order. A task's key names it in error messages."""
        ready: dict[int, Outcome] = {}
        turn = 0
        log.debug(doing, extra={"progress": (0, len(tasks))})
        with closing(self._outcomes([Task(name, function, each) for name, each in tasks.items()])) as outcomes:
            for done, (index, outcome) in enumerate(outcomes, 1):
                ready[index] = outcome
                log.debug(doing, extra={"progress": (done, len(tasks))})
                while turn in ready:
                    yield self._receive(ready.pop(turn))
                    turn += 1

    def _outcomes(self, tasks: list[Task]) -> workers.Finished:
        """Those that an earlier run kept, then the rest as they finish."""
        to_do = dict(enumerate(tasks))
        folder = self.checkpoint or default_checkpoint.get()
        checkpoint = Checkpoint(Path(folder)) if folder and len(tasks) > 1 else None
        paths = [checkpoint.path_of(task) for task in tasks] if checkpoint else []
        for index, path in enumerate(paths):
            if checkpoint and (outcome := checkpoint.load(path)):
                del to_do[index]
                yield index, outcome
        if len(to_do) < len(tasks):
            log.info("Resuming: %d of %d parts are already done.", len(tasks) - len(to_do), len(tasks))
        with closing(self._start(to_do)) as finished:
            for index, outcome in finished:
                if checkpoint:
                    checkpoint.save(paths[index], outcome)
                yield index, outcome

    def _start(self, tasks: Mapping[int, Task]) -> workers.Finished:
        if self.scheduler is not None:
            return workers.on_scheduler(tasks, self.scheduler, self._show)
        if self.executor is not None:
            return workers.on_executor(tasks, self.executor)
        if len(tasks) <= 1 or (count := self.nproc or _cores()) == 1:
            return workers.in_this_process(tasks)
        return workers.on_processes(tasks, count, self._show)

    def _receive(self, outcome: Outcome) -> Tables:
        self.notes.extend(outcome.notes)
        if outcome.process != this_process():
            least = logging.INFO if outcome.process else logging.WARNING  # An earlier run's news is stale.
            for note in outcome.notes:
                if note["about"] == "log" and note["level"] >= least:
                    self._show(note["level"], note["message"])
        return outcome.tables

    def _show(self, level: int, message: str) -> None:
        """Log a worker's message here, once however many workers say it."""
        if message not in self._shown:
            self._shown.add(message)
            log.log(level, "%s", message)


def _cores() -> int:
    """The cores that this process may use, within a container's or a batch job's limits."""
    import loky

    return loky.cpu_count()
