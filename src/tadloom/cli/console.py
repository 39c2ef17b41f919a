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
    """Shows each message once. Progress is a rich bar on a terminal, and an occasional line in a log file."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()
        self.warnings: list[str] = []
        self.bar: Any = None
        self.quiet_since, self.last_progress = time.monotonic(), ""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if progress := getattr(record, "progress", None):
            (self.draw_bar if sys.stderr.isatty() else self.write_progress)(message, *progress)
        elif record.levelno >= logging.INFO and message not in self.shown:
            self.shown.add(message)
            if record.levelno >= logging.WARNING:
                self.warnings.append(message)
                message = f"warning: {message}"
            if self.bar:
                self.bar.console.out(click.format_filename(message), highlight=False)
            else:
                click.echo(click.format_filename(message), err=True)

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
        from rich import console, progress

        if done in (0, total):
            self.remove_bar()
        if done < total and not self.bar:
            label = progress.TextColumn("{task.description}", markup=False)
            columns = label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
            self.bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
            self.bar.add_task(doing)
            self.bar.start()
        if self.bar:
            self.bar.update(self.bar.task_ids[0], description=doing, completed=done, total=total)

    def remove_bar(self) -> None:
        if self.bar:
            self.bar.stop()
            self.bar = None


@contextmanager
def showing_log() -> Iterator[list[str]]:
    """Show what the library logs, and yield the list of the warnings that were shown."""
    logger, handler = logging.getLogger("tadloom"), _Handler()
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield handler.warnings
    finally:
        handler.remove_bar()
        logger.removeHandler(handler)
        logger.setLevel(level)
