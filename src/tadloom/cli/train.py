"""`tadloom train`."""

import logging
from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import given, map_options, normalization_option, output_option

log = logging.getLogger(__name__)


@click.command(cls=Greedy)
@click.argument("maps", metavar="MAP...", nargs=-1, required=True)
@files_option(
    "--peaks", required=True, help="BED or narrowPeak of the same cells, usually CTCF. Several count equally."
)
@output_option("MODEL", required=True, help="File to write.")
@click.option("--force", is_flag=True, help="Replace an earlier model.")
@click.option(
    "--method", type=click.Choice(["tadloom", "binder"]), help="The method that will use it.  [default: tadloom]"
)
@normalization_option
@map_options
def train(maps: tuple[str, ...], **options: Any) -> None:
    """Train a boundary network for `tadloom call --model`.

    An edge is a positive example if a peak lies within half a bin. A fifth of the chromosomes are held out, so at
    least two are needed; the report on them is printed, and kept in the model.

    \b
    Example:
      tadloom train sample.mcool -r 25kb --peaks CTCF.narrowPeak -o sample.npz
    """
    report = tadloom.train(maps, **given(options))
    click.echo(report.to_csv(sep="\t", index=False, na_rep="NA", lineterminator="\n"), nl=False)
    log.info("Wrote %s", options["output"])
