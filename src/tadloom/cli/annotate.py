"""`tadloom annotate`."""

from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import biotype_option, intervals_option, output_options, run


@click.command(cls=Greedy)
@click.argument("result")
@output_options
@click.option("--regions", metavar="BED", help="Regions, such as enhancers: their domains and nearest boundary.")
@click.option("--pairs", metavar="BEDPE", help="Pairs, such as loops: whether they share a domain.")
@click.option("--variants", metavar="FILE", help="Structural variants, as VCF, BEDPE or BED: what they do to domains.")
@click.option("--genes", metavar="FILE", help="Genes, as BED or GTF: those beside boundaries, in domains, or rewired.")
@biotype_option
@files_option("--compartments", help="An eigenvector of cooltools, FAN-C or Juicer: which boundaries are A/B switches.")
@click.option("--min-strength", type=float, help="Ignore boundaries that are weaker than this.")
@intervals_option
def annotate(result: str, **options: Any) -> None:
    """Place variants, enhancers and genes among the domains.

    RESULT is a result folder, or a BED file of domains or boundaries. A comparison gets an answer for each condition.

    \b
    Example:
      tadloom annotate calls --variants patient.vcf --genes genes.gtf --regions enhancers.bed -o annotated
    """
    run(tadloom.annotate, result, **options)
