"""`tadloom plot`."""

import logging
from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import given, nproc_option, output_option, read_options

log = logging.getLogger(__name__)


@click.command(cls=Greedy)
@click.argument("result", metavar="RESULT...", nargs=-1, required=True)
@output_option("FILE", required=True, help="A .png, .svg or .pdf.")
@click.option("--kind", metavar="KIND", help="See above.  [default: mirror for two conditions, else map]")
@click.option("--region", help="The window: chr2:8-12Mb, or a position.  [default: one rich in changes or boundaries]")
@files_option(
    "--condition", metavar="NAME...", help="Conditions or samples to show, in order.  [default: all conditions]"
)
@click.option("--color-by", metavar="COLUMN", help="Colour samples by this column of the sheet.  [default: condition]")
@files_option("--map", metavar="MAP...", help="The maps, if they have moved or RESULT is a BED file.")
@click.option("--genes", metavar="FILE", help="A track of genes, from BED or GTF.")
@files_option("--peaks", help="A track for each BED file.")
@files_option("--signal", help="A track for each bigWig or bedGraph file.")
@files_option("--loops", metavar="BEDPE...", help="Loops to circle: one file for all maps, or one for each.")
@click.option(
    "--insulation/--no-insulation", default=None, help="A track of the insulation score.  [default: for a call]"
)
@click.option("--directionality", is_flag=True, default=None, help="A track of the directionality index.")
@click.option("--by", metavar="change|pattern", help="Split a pileup by type of change, or by pattern.")
@click.option("--cmap", metavar="NAME", help="A matplotlib colour map, or colours such as white,red.")
@click.option(
    "--vmin", type=float, help="Contacts at the first colour (0: a linear scale); log2 for ratios and pileups."
)
@click.option("--vmax", type=float, help="The same for the last colour.  [default: both fit the data]")
@click.option("--variants", metavar="FILE", help="Structural variants to mark, as VCF, BEDPE or BED.")
@click.option("--max-distance", metavar="SIZE", help="Height of the map.  [default: fits the domains]")
@click.option("--dpi", type=int, help="Dots per inch of a PNG, and of the maps in SVG and PDF.  [default: 300]")
@read_options
@nproc_option
@click.option("--force", is_flag=True, help="Replace a figure that tadloom wrote.")
def plot(result: tuple[str, ...], **options: Any) -> None:
    """Draw a result, or any BED file of domains, on its map.

    \b
    Kinds for a region:
      map              each map with its domains, stacked
      mirror           two maps on one scale, one above and one below
      square           one map as a square, or two as its halves
      ratio            the second map over the first
    Kinds for the whole result, or the part in --region:
      boundary-pileup  the average map around boundaries
      domain-pileup    the average map around rescaled domains
      sizes, levels    domains by size, and by level
      counts           boundaries by type of change, or by pattern
      shares           the shares of the types of change, over one RESULT or several
      volcano          size of change against q-value
      trajectories     strength over time, by pattern
      similarity       correlation between samples
      pca, heatmap     samples by the strengths of their boundaries

    \b
    Example:
      tadloom plot calls --region chr20:44Mb-48Mb --genes genes.gtf --peaks CTCF.bed -o locus.pdf
    """
    tadloom.plot(result, **given(options))
    log.info("Wrote %s", options["output"])
