"""The `tadloom` command. The library is imported only once a command runs, so that help is quick."""

import gc
import logging
import os
import select
import signal
import sys
import time
from typing import Any, NoReturn

import click

from tadloom import __version__
from tadloom.cli.commands import COMMANDS
from tadloom.cli.console import showing_log
from tadloom.errors import InputError, TadloomError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Turn the failures that are not our bugs into one message and an exit code."""
        try:
            return super().invoke(ctx)
        except TadloomError as error:
            _fail(ctx, str(error), 2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            _fail(ctx, "interrupted.", 130)
        except MemoryError:
            _fail(ctx, "out of memory; use a coarser -r or a smaller --region.", 1)
        except BrokenPipeError:
            raise
        except OSError as error:
            _fail(ctx, str(error), 1)


def _fail(ctx: click.Context, message: str, code: int) -> NoReturn:
    ctx.close()
    click.echo(f"error: {message}", err=True)
    sys.exit(code)


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="tadloom")
@click.pass_context
def tadloom(ctx: click.Context) -> None:
    """Call nested domains (TADs) on Hi-C maps, compare them between conditions, and relate them to genes.

    \b
    Example:
      tadloom call sample.mcool -r 25kb -o calls
    """
    ctx.obj = ctx.with_resource(showing_log())


GRACE_SECONDS = 4
"""How long a library's C code may keep the run from noticing a signal."""


def _end_on_signals() -> None:
    """Let a batch system's signal or a closed terminal clean up as Ctrl-C does, and end a run that is stuck.

    Python's handlers wait while C code runs, as in an endless loop of HDF5. Each signal is also written to a pipe at
    once, so a small second process can watch for one that no handler answers.
    """
    alarm = _start_watchdog() if hasattr(os, "fork") else None

    def interrupt(number: int, frame: object) -> NoReturn:
        if number != signal.SIGINT:
            signal.signal(number, signal.SIG_IGN)  # A repeat must not cut the cleaning short.
        if alarm:
            os.write(alarm, b"\0")
        raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGXCPU"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores one.
            signal.signal(number, interrupt)


def _start_watchdog() -> int:
    """Return the pipe to a process that kills this one unless a zero byte soon follows each signal's number."""
    (heard, alarm), run = os.pipe(), os.getpid()
    if os.fork():
        os.close(heard)
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm)
        return alarm
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        os.close(alarm)
        deadline = None
        while select.select([heard], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
            if not (byte := os.read(heard, 1)):
                break  # The run has ended.
            deadline = None if byte == b"\0" else deadline or time.monotonic() + GRACE_SECONDS
        else:
            if os.getppid() == run:
                os.kill(run, signal.SIGKILL)
                click.echo("error: interrupted. The run did not respond, so it was killed.", err=True)
    finally:
        os._exit(0)


def main() -> None:
    _end_on_signals()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Tasks use one thread each, so idle ones need not start.
    logging.getLogger(
        "distributed.client"
    ).disabled = True  # It adds a traceback to our message about a lost scheduler.
    # Searching the libraries' objects for garbage, as they are imported and at exit, is a fifth of a short run.
    gc.set_threshold(50_000)
    try:
        tadloom(prog_name="tadloom")
    finally:
        gc.freeze()
