"""`tadloom enrich`."""

from typing import Any

import click

import tadloom
from tadloom.cli.greedy import Greedy, files_option
from tadloom.cli.options import biotype_option, group, intervals_option, output_options, run, seed_option

annotation_options = group(
    files_option("--peaks", help="Peaks: BED, narrowPeak or broadPeak. A chromHMM segmentation is split by state."),
    files_option("--states", help="BED files to split by the name in their fourth column."),
    click.option("--genes", metavar="FILE", help="Genes, as BED or GTF: their start sites are one more annotation."),
    biotype_option,
    files_option("--gene-list", help="Lists of genes: the start sites of each are one more annotation."),
    click.option(
        "--measure",
        type=click.Choice(["count", "coverage"]),
        help="Count intervals, or the bases that they cover.  [default: count; coverage for states]",
    ),
)
boundary_options = group(
    click.option(
        "--by",
        multiple=True,
        type=click.Choice(
            ["change", "pattern", "consensus", "support", "score", "level", "tier", "size", "compartment", "name"]
        ),
        metavar="GROUPING",
        help="Group boundaries by change, pattern, consensus, support, score, level, tier, size, compartment or name. "
        "Repeatable.  [default: all that the input has]",
    ),
    intervals_option,
    seed_option,
)


@click.group()
def enrich() -> None:
    """Find the peaks, signal, motifs or gene sets at boundaries.

    RESULT is a result folder, or a BED file of domains or boundaries.

    \b
    Example:
      tadloom enrich peaks calls --peaks CTCF.narrowPeak RAD21.narrowPeak -o enriched
    """


@enrich.command(cls=Greedy)
@click.argument("result")
@output_options
@annotation_options
@click.option("--flank", metavar="SIZE", help="Distance on each side of a boundary.  [default: 50kb]")
@click.option(
    "--null",
    type=click.Choice(["shift", "independent"]),
    help="Rotate the boundaries along each chromosome, or draw each anew as TADCompare does.  [default: shift]",
)
@click.option("--permutations", type=int, help="Number of permutations.  [default: 10000]")
@boundary_options
def peaks(result: str, **options: Any) -> None:
    """Test peaks, states or start sites for enrichment and depletion.

    \b
    Example:
      tadloom enrich peaks calls --peaks peaks/*.narrowPeak chromHMM.bed -o enriched
    """
    run(tadloom.enrich_peaks, result, **options)


@enrich.command(cls=Greedy)
@click.argument("result")
@output_options
@files_option("--signal", help="Signal, as bigWig.")
@annotation_options
@click.option("--flank", metavar="SIZE", help="Distance on each side.  [default: 500kb, or 5 bins if that is more]")
@click.option("--clusters", type=int, help="Number of clusters of factors and of boundaries.  [default: 4]")
@boundary_options
def profile(result: str, **options: Any) -> None:
    """Average signal or peaks around boundaries, and cluster them.

    \b
    Example:
      tadloom enrich profile calls --signal CTCF.bw --peaks H3K4me3.broadPeak -o profiles
    """
    run(tadloom.enrich_profile, result, **options)


@enrich.command(cls=Greedy)
@click.argument("result")
@output_options
@files_option("--motifs", help="Stranded CTCF sites (BED), or matrices (JASPAR, MEME) to scan --fasta with.")
@click.option("--fasta", metavar="FILE", help="The genome; also gives boundaries.fa and background.fa.")
@click.option("--peaks", metavar="FILE", help="CTCF peaks: only the sites within them count for orientation.")
@click.option("--flank", metavar="SIZE", help="Sequence on each side of a boundary.  [default: half a bin]")
@click.option(
    "--reach", metavar="SIZE", help="How far inside a domain its CTCF site may lie.  [default: a bin, at least 20kb]"
)
@click.option("--threshold", type=float, help="P-value that a match to a matrix must reach.  [default: 1e-5]")
@boundary_options
def motifs(result: str, **options: Any) -> None:
    """Find the orientation of CTCF, and enriched known motifs.

    \b
    Example:
      tadloom enrich motifs calls --motifs JASPAR.meme --fasta hg19.fa.gz -o motifs
    """
    run(tadloom.enrich_motifs, result, **options)


@enrich.command(cls=Greedy)
@click.argument("result", required=False)
@output_options
@files_option("--gmt", required=True, help="Gene sets.")
@click.option("--genes", metavar="FILE", help="Genes, as BED or GTF; needed to find those at boundaries.")
@biotype_option
@files_option("--gene-list", help="Lists of genes to test, in place of RESULT.")
@click.option("--universe", metavar="FILE", help="A list of the only genes to count, such as the expressed ones.")
@click.option("--extension", metavar="SIZE", help="How far a gene's territory may extend.  [default: 1Mb]")
@click.option("--min-size", type=int, help="Fewest genes of a set within the universe.  [default: 5]")
@boundary_options
def genesets(result: str | None, **options: Any) -> None:
    """Test gene sets among the genes at boundaries, or in lists.

    RESULT may also be a result of `tadloom genes hierarchy`.

    \b
    Example:
      tadloom enrich genesets changes --genes genes.gtf --gmt GO.gmt -o genesets
    """
    run(tadloom.enrich_genesets, result, **options)
