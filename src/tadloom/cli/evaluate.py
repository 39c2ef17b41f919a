"""`tadloom evaluate`."""

from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import intervals_option, map_options, output_options, run


@click.command(cls=Greedy)
@click.argument("result", metavar="RESULT...", nargs=-1, required=True)
@output_options
@files_option("--peaks", help="Peaks, such as CTCF's: precision, chance level and fold change.")
@click.option("--against", metavar="RESULT", help="Other calls, or the truth: F1, Jaccard, weighted similarity, MoC.")
@intervals_option
@click.option("--motifs", metavar="BED", help="CTCF motif sites with strands: the share of convergent domains.")
@click.option("--map", metavar="MAP", help="The map: how much of it the domains explain (TAD-adjR2).")
@click.option("--downsample", is_flag=True, default=None, help="Thin the map and call again.")
@files_option("--fractions", metavar="SHARE...", type=float, help="Reads to keep.  [default: 0.5 0.2 0.1 0.01]")
@click.option("--repeats", type=int, help="Thinned copies for each fraction.  [default: 10]")
@click.option("--model", metavar="FILE", help="The model that RESULT was called with, if not the shipped one.")
@map_options
def evaluate(result: tuple[str, ...], **options: Any) -> None:
    """Measure how good a result, or any BED file of domains, is.

    Several are judged side by side, in one table and figure.

    \b
    Example:
      tadloom evaluate calls --peaks CTCF.bed --against other.bed --downsample -o evaluation
      tadloom evaluate calls topdom.bed arrowhead.bedpe --peaks CTCF.bed --map sample.mcool -o callers
    """
    run(tadloom.evaluate, result, resume=bool(options["map"] or options["downsample"]), **options)
