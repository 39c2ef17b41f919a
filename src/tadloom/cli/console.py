"""Log lines and progress bars on stderr."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO:
            click.echo(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), err=True)


@contextmanager
def console() -> Iterator[None]:
    """Show what the library logs."""
    logger, handler = logging.getLogger("tadloom"), _Handler()
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
