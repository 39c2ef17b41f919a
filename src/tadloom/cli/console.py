"""Log lines and progress bars on stderr."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

_SECONDS_BETWEEN_LINES = 10


class _Handler(logging.Handler):
    """Shows each message once. Progress is a bar on a terminal, and an occasional line in a log file."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()
        self.bar: Any = None
        self.quiet_since, self.last_progress = time.monotonic(), ""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if progress := getattr(record, "progress", None):
            (self.draw_bar if sys.stderr.isatty() else self.write_progress)(message, *progress)
        elif record.levelno >= logging.INFO and message not in self.shown:
            self.shown.add(message)
            line = ("warning: " if record.levelno >= logging.WARNING else "") + message
            if self.bar:
                self.bar.console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)
            else:
                click.echo(line, err=True)

    def write_progress(self, doing: str, done: int, total: int) -> None:
        """A line when a step ends, and now and then within a long one."""
        line, now = f"{doing}: {done} of {total}", time.monotonic()
        if not done:
            self.quiet_since = now
        elif (
            total > 1
            and line != self.last_progress
            and (done == total or now - self.quiet_since > _SECONDS_BETWEEN_LINES)
        ):
            self.quiet_since, self.last_progress = now, line
            click.echo(line, err=True)

    def draw_bar(self, doing: str, done: int, total: int) -> None:
        if done == total or (self.bar and self.bar.tasks[0].description != doing):
            self.remove_bar()
        if done < total:
            self.bar = self.bar or _start_bar(doing, total)
            self.bar.update(self.bar.task_ids[0], completed=done)

    def remove_bar(self) -> None:
        if self.bar:
            self.bar.stop()
            self.bar = None


def _start_bar(doing: str, total: int) -> Any:
    from rich import progress
    from rich.console import Console

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(doing, total=total)
    bar.start()
    return bar


@contextmanager
def showing_log() -> Iterator[None]:
    """Show what the library logs."""
    logger, handler = logging.getLogger("tadloom"), _Handler()
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        handler.remove_bar()
        logger.removeHandler(handler)
        logger.setLevel(level)
