"""The `tadloom` command. Its modules import the library inside their functions, so that help is quick."""

import sys
from importlib import import_module

import click

from tadloom import __version__
from tadloom.errors import InputError, TadloomError

COMMANDS = [
    "demo", "info", "call", "compare", "consensus", "timecourse", "enrich", "genes", "evaluate", "plot", "report",
    "simulate", "train",
]  # fmt: skip


class _Commands(click.Group):
    """Each command is the object of its name in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"tadloom.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="tadloom")
@click.pass_context
def tadloom(ctx: click.Context) -> None:
    """Call nested domains (TADs) on Hi-C maps, compare them between conditions, and relate them to genes.

    \b
    Example:
      tadloom call sample.mcool -r 25kb -o calls
    """
    from tadloom.cli.console import console

    ctx.with_resource(console())


def main() -> None:
    try:
        tadloom(prog_name="tadloom")
    except TadloomError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
