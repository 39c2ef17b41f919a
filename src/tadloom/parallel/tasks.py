"""One task, as it runs on a worker, and what it returns."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from tadloom.errors import InputError, TadloomError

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
