"""`tadloom report`."""

import logging
from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import given, nproc_option, output_option

log = logging.getLogger(__name__)


@click.command(cls=Greedy)
@click.argument("result")
@output_option("FILE", help="[default: RESULT/report.html]")
@files_option("--map", metavar="MAP...", help="The maps, if they have moved.")
@click.option("--genes", metavar="FILE", help="Genes, from BED or GTF, to show and to search for.")
@files_option("--peaks", help="A row under the map for each BED file.")
@nproc_option
@click.option("--force", is_flag=True, help="Replace an earlier report named by -o.")
def report(result: str, **options: Any) -> None:
    """Write one HTML page that shows a result and needs no network.

    \b
    Example:
      tadloom report calls --genes genes.gtf --peaks CTCF.bed
    """
    log.info("Wrote %s", tadloom.report(result, **given(options)))
