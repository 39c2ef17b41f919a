"""Options that commands share, and the way that a command writes its result."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

log = logging.getLogger(__name__)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def group(*options: Decorator) -> Decorator:
    """One decorator that adds all the given options."""

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


force_option = click.option("--force", is_flag=True, help="Replace an earlier result.")
seed_option = click.option("--seed", type=click.IntRange(min=0), help="Seed of all random steps.  [default: 0]")
output_options = group(
    click.option(
        "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Result folder."
    ),
    force_option,
)
map_options = group(
    click.option("-r", "--resolution", metavar="SIZE", help="Bin size, such as 25000 or 25kb."),
    click.option("--region", multiple=True, help="Work on this only: chr2 or chr2:8,000,000-48Mb. Repeatable."),
    click.option("--view", metavar="BED", help="Work on these regions only."),
    click.option("--chrom", metavar="NAME", help="Chromosome of a text map that names none."),
    click.option("-p", "--nproc", type=click.IntRange(min=1), help="Processes.  [default: all cores]"),
    seed_option,
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set. The rest take the Python function's defaults, so the two cannot differ."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def run(function: Callable[..., Any], *arguments: Any, output: Path, force: bool, **options: Any) -> Any:
    """Call a public function with a command's options, and write its result."""
    result = function(*arguments, **given(options))
    result.write(output, force=force)
    log.info("Wrote %s", output)
    return result
