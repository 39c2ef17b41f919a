"""`tadloom compare`."""

from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import columns_option, map_options, output_options
from tadloom.cli.series import design_options, run_series, score_options, test_options


@click.command(cls=Greedy)
@click.argument("maps", nargs=-1, metavar="[A B]")
@output_options
@design_options
@files_option("--domains", metavar="BED...", help="Test the ends of these domains: one list, or one per condition.")
@test_options
@click.option(
    "--contrast",
    multiple=True,
    metavar="TERM",
    help="What to test: condition:PUR:CHS (reference last), or a term such as age. Repeatable.",
)
@click.option("--shift", type=int, metavar="BINS", help="The farthest that a shifted boundary moves.  [default: 5]")
@score_options(1.5)
@click.option(
    "--differential-cutoff", type=float, metavar="Z", help="Differential score of a change (tadcompare).  [default: 2]"
)
@columns_option("tadcompare")
@map_options
def compare(maps: tuple[str, ...], **options: Any) -> None:
    """Find the boundaries and domains that change from A to B.

    Replicates, batches and more conditions go in a sample sheet, whose first condition is the reference.

    \b
    Example:
      tadloom compare control.mcool knockout.mcool -r 25kb -o changes
      tadloom compare --samples samples.tsv -r 25kb -o changes
      tadloom compare --samples cohort.tsv --design "~ sex + age" --contrast age -o ageing
    """
    if len(maps) > 2:
        raise click.UsageError(f"{len(maps)} maps were given; for replicates or more conditions, use --samples.")
    run_series(tadloom.compare, maps, options)
