"""`tadloom genes`."""

from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import Decorator, biotype_option, group, output_options, run, seed_option

gene_options = group(
    click.argument("results", metavar="RESULT...", nargs=-1, required=True),
    output_options,
    click.option("--genes", required=True, metavar="FILE", help="Genes, as BED or GTF."),
    biotype_option,
    click.option(
        "--anchor",
        type=click.Choice(["gene", "tss"]),
        help="What a domain must hold: the whole gene or its start site.  [default: gene]",
    ),
)


def expression_options(required: bool) -> Decorator:
    return group(
        click.option(
            "--expression", required=required, metavar="TABLE", help="Genes x samples, as TPM or RPKM, with a header."
        ),
        files_option(
            "--expression-columns",
            metavar="NAME...",
            help="Each sample's column of the table; a,b averages replicates.  [default: the samples' names]",
        ),
        seed_option,
    )


@click.group()
def genes() -> None:
    """Relate domains to genes and their expression.

    Each RESULT is a result folder or a BED file of domains; give them in the order of their path. A comparison or time
    course counts as one sample for each condition.

    \b
    Example:
      tadloom genes depth calls --genes genes.gtf -o depth
    """


@genes.command(cls=Greedy)
@gene_options
def depth(results: tuple[str, ...], **options: Any) -> None:
    """List each gene's domains and its depth.

    \b
    Example:
      tadloom genes depth calls --genes genes.gtf -o depth
    """
    run(tadloom.genes_depth, results, **options)


@genes.command(cls=Greedy)
@gene_options
@expression_options(required=True)
def expression(results: tuple[str, ...], **options: Any) -> None:
    """Compare expression by domain level and length.

    \b
    Example:
      tadloom genes expression calls --genes genes.gtf --expression tpm.tsv --expression-columns GM12878 -o expression
    """
    run(tadloom.genes_expression, results, **options)


@genes.command(cls=Greedy)
@gene_options
@expression_options(required=False)
@click.option(
    "--min-thc", type=int, help="Change in depth from which a gene is up or down.  [default: beyond the median change]"
)
@files_option("--gene", metavar="NAME...", help="Genes to follow one by one, and to name in the figures.")
@files_option("--gene-list", help="Lists of genes to follow, each as a group.")
def hierarchy(results: tuple[str, ...], **options: Any) -> None:
    """Follow the depth of genes between samples or along a path.

    \b
    Example:
      tadloom genes hierarchy stem progenitor mature --genes genes.gtf --expression tpm.tsv -o hierarchy
    """
    run(tadloom.genes_hierarchy, results, **options)


@genes.command(cls=Greedy)
@gene_options
@expression_options(required=True)
@click.option("--fold", type=float, help="Fold change from which a gene is up or down.  [default: 2]")
@click.option("--min-expression", type=float, help="Expression from which a gene is active.  [default: 1]")
@click.option("--min-genes", type=int, help="Fewest genes in a domain.  [default: 3]")
@click.option("--permutations", type=int, help="Number of permutations.  [default: 200]")
def coregulation(results: tuple[str, ...], **options: Any) -> None:
    """Count domains whose genes change, or are active, together.

    \b
    Example:
      tadloom genes coregulation stem mature --genes genes.gtf --expression tpm.tsv -o coregulation
    """
    run(tadloom.genes_coregulation, results, **options)
