"""Mapping a function over chromosomes or samples: here, on local processes or on any executor."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import loky
import pandas as pd
from threadpoolctl import threadpool_limits

log = logging.getLogger(__name__)

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Runner:
    """Where tasks run."""

    nproc: int | None = None
    executor: Executor | None = None

    def map(
        self, function: Callable[..., Tables], tasks: Mapping[str, tuple[Any, ...]], doing: str
    ) -> Iterator[Tables]:
        """Yield `function(*arguments)` for each task, in order. A task's key names it in error messages."""
        workers = min(self.nproc or loky.cpu_count(), len(tasks))
        if self.executor is None and workers <= 1:
            results = (_run(function, arguments) for arguments in tasks.values())
        else:
            pool = self.executor or loky.get_reusable_executor(workers)
            futures = [pool.submit(_run, function, arguments) for arguments in tasks.values()]
            results = (future.result() for future in futures)
        for done, tables in enumerate(results, 1):
            log.debug(doing, extra={"progress": (done, len(tasks))})
            yield tables


def _run(function: Callable[..., Tables], arguments: tuple[Any, ...]) -> Tables:
    with threadpool_limits(1):
        return function(*arguments)
