"""`tadloom timecourse`."""

from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy
from tadloom.cli.options import columns_option, map_options, output_options
from tadloom.cli.series import design_options, run_series, score_options, test_options


@click.command(cls=Greedy)
@click.argument("maps", nargs=-1, metavar="[MAP]...")
@output_options
@design_options
@test_options
@score_options(3)
@columns_option("tadcompare")
@map_options
def timecourse(maps: tuple[str, ...], **options: Any) -> None:
    """Follow boundaries over time, and name their patterns.

    Give one map for each time point, in order, or a sample sheet with a time column.

    \b
    Example:
      tadloom timecourse day0.mcool day2.mcool day4.mcool -r 25kb -o course
    """
    run_series(tadloom.timecourse, maps, options)
