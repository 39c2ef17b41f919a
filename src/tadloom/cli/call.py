"""`tadloom call`."""

from typing import Any

import click

import tadloom
from tadloom.cli.options import columns_option, map_options, normalization_option, output_options, run


@click.command()
@click.argument("map", required=False)
@output_options
@click.option("--samples", metavar="SHEET", help="In place of MAP, a sheet of single cells: sample and path.")
@click.option("--method", type=click.Choice(["tadloom", "binder"]), help="Calling method.  [default: tadloom]")
@click.option(
    "--min-score",
    type=float,
    help="Lowest boundary score, from 0 to 1: higher gives fewer, surer calls (tadloom).  [default: 0.5]",
)
@click.option("--min-size", metavar="SIZE", help="Leave out smaller domains.")
@click.option("--max-size", metavar="SIZE", help="Leave out larger domains; beyond 3.6Mb, also search that far.")
@click.option("--flat", is_flag=True, default=None, help="Keep one set of domains that do not overlap.")
@click.option("--model", metavar="FILE", help="A model from `tadloom train`, in place of the shipped one.")
@normalization_option
@click.option(
    "--window",
    metavar="SIZE",
    help="Window of the insulation score (tadloom), or of the votes (binder).  [default: 10 bins; 2Mb]",
)
@click.option(
    "--thresholds",
    type=float,
    nargs=5,
    metavar="S P P P S",
    help="Score or percentile needed at 0, 1, 2, 3-8 and more votes (binder).  [default: 0.77 85 80 30 0]",
)
@columns_option("binder")
@map_options
def call(map: str | None, **options: Any) -> None:
    """Call nested domains and their boundaries.

    Without -r, a file with several resolutions is read at the finest that its depth supports, from 10 kb.

    \b
    Example:
      tadloom call sample.mcool -r 25kb -o calls
    """
    run(tadloom.call, map, resume=True, **options)
