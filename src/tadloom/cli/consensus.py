"""`tadloom consensus`."""

from typing import Any

import click

import tadloom
from tadloom.cli.options import columns_option, map_options, output_options
from tadloom.cli.series import design_options, run_series, score_options


@click.command()
@click.argument("maps", nargs=-1, metavar="[MAP]...")
@output_options
@design_options
@click.option("--union", is_flag=True, default=None, help="Keep the boundaries that any map supports.")
@score_options(3)
@columns_option("tadcompare")
@map_options
def consensus(maps: tuple[str, ...], **options: Any) -> None:
    """Find the boundaries and domains that most maps support.

    \b
    Example:
      tadloom consensus rep1.mcool rep2.mcool rep3.mcool -r 25kb -o consensus
    """
    run_series(tadloom.consensus, maps, options)
