"""One task, as it runs on a worker."""

import logging
import os
import socket
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from tadloom.errors import InputError, TadloomError
from tadloom.genome import Region
from tadloom.parallel.notes import Note, note, taking_notes

Tables = dict[str, pd.DataFrame]


class Task(NamedTuple):
    name: str
    """What messages call it: a region or a sample."""
    function: Callable[..., Tables]
    arguments: tuple[Any, ...]


class Outcome(NamedTuple):
    tables: Tables
    notes: list[Note]
    process: str = ""
    """Where the task ran. What it logged in another process has yet to be shown."""


def skipped(region: Region, reason: str) -> Tables:
    """What a task returns for a region that it cannot work on. The region goes into the summary and `run.json`."""
    note("skipped", chrom=region.chrom, region=str(region), reason=reason)
    return {}


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def perform(task: Task, driver: str) -> Outcome:
    """Run a task on one thread, so that its numbers do not depend on the machine's cores."""
    if driver != this_process():
        logging.getLogger("tadloom").setLevel(logging.INFO)
    try:
        with taking_notes() as notes, threadpool_limits(1):
            return Outcome(task.function(*task.arguments), notes, this_process())
    except MemoryError:
        raise TadloomError(
            f"out of memory on {task.name}; use fewer processes (-p), a coarser -r or a smaller --region."
        ) from None
    except Exception as error:
        if not isinstance(error, InputError):
            error.add_note(f"It happened on {task.name}.")
        raise
