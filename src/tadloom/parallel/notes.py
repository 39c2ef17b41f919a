"""What a task has to say besides its tables, on its way from any worker to the user and to `run.json`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Note = dict[str, Any]
"""A JSON object whose `about` is `log`, `skipped` or `masked`."""

_notes: ContextVar[list[Note] | None] = ContextVar("notes", default=None)


def note(about: str, **facts: Any) -> None:
    """Leave a note for the record of the run. Outside a task it goes nowhere."""
    if (notes := _notes.get()) is not None:
        notes.append({"about": about, **facts})


class _LogToNotes(logging.Handler):
    def __init__(self, notes: list[Note]) -> None:
        super().__init__(logging.INFO)
        self.notes = notes

    def emit(self, record: logging.LogRecord) -> None:
        if _notes.get() is self.notes:  # Tasks on other threads have handlers of their own.
            note("log", level=record.levelno, message=record.getMessage())


@contextmanager
def taking_notes() -> Iterator[list[Note]]:
    """Collect the notes that this thread leaves, and what it logs."""
    notes: list[Note] = []
    logger, handler, token = logging.getLogger("tadloom"), _LogToNotes(notes), _notes.set(notes)
    logger.addHandler(handler)
    try:
        yield notes
    finally:
        logger.removeHandler(handler)
        _notes.reset(token)
