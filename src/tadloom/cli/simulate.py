"""`tadloom simulate`."""

from typing import Any

import click

import tadloom
from tadloom.cli.options import output_options, run, seed_option


@click.command()
@output_options
@click.option(
    "--length",
    multiple=True,
    metavar="SIZE",
    help="A chromosome's length, or `human`. Repeatable.  [default: 30Mb, 20Mb]",
)
@click.option("-r", "--resolution", metavar="SIZE", help="Bin size.  [default: 25kb]")
@click.option("--contacts", type=float, help="Contacts in each map, such as 1e9.  [default: 330,000 a megabase]")
@click.option(
    "--strength", type=float, help="Natural log of the contact gained in a domain; 0 for none.  [default: 0.6]"
)
@click.option("--changes", is_flag=True, default=None, help="Two conditions, with changes of all five types.")
@click.option("--time-points", type=int, metavar="N", help="A time course, with changes of all patterns.")
@click.option("--replicates", type=int, metavar="N", help="Libraries for each condition or time point.  [default: 2]")
@click.option("--dispersion", type=float, help="Spread of a domain's log contact between libraries.  [default: 0.07]")
@seed_option
def simulate(**options: Any) -> None:
    """Simulate maps with planted domains, and write their truth.

    The maps have nested domains with corner peaks, distance decay, compartments, bin biases and gaps.

    \b
    Example:
      tadloom simulate --length human -r 10kb --contacts 1e9 -o genome
    """
    run(tadloom.simulate, **options)
