"""The driver's side of a parallel map: order, progress and resuming."""

import logging
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.parallel import workers
from tadloom.parallel.checkpoint import Checkpoint
from tadloom.parallel.tasks import Outcome, Task, Work

log = logging.getLogger(__name__)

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

    def _outcomes(self, tasks: list[Task]) -> workers.Finished:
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

    def _start(self, tasks: Mapping[int, Task]) -> workers.Finished:
        if self.scheduler is not None:
            return workers.on_scheduler(tasks, self.scheduler)
        if self.executor is not None:
            return workers.on_executor(tasks, self.executor)
        if len(tasks) <= 1 or (count := min(self.nproc or workers.available_cores(), len(tasks))) == 1:
            return workers.in_this_process(tasks)
        return workers.on_processes(tasks, count)
