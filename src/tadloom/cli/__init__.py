"""The `tadloom` command. The library is imported only once a command runs, so that help is quick."""

import gc
import logging
import os
import signal
import sys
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
    ctx.with_resource(showing_log())


def _interrupt(number: int, frame: object) -> NoReturn:
    """A batch system's signal or a closed terminal cleans up as Ctrl-C does. A repeat must not cut that short."""
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    for name in ("SIGTERM", "SIGHUP", "SIGXCPU"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores one.
            signal.signal(number, _interrupt)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Tasks use one thread each, so idle ones need not start.
    logging.getLogger("distributed.client").disabled = True  # It adds a traceback to our word of a lost scheduler.
    # Searching the libraries' objects for garbage, as they are imported and at exit, is a fifth of a short run.
    gc.set_threshold(50_000)
    try:
        tadloom(prog_name="tadloom")
    finally:
        gc.freeze()
