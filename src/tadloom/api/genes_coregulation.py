"""`tadloom.genes_coregulation`."""

from dataclasses import asdict

from tadloom.biology.coregulation import Rules, coregulation
from tadloom.biology.genes import Biotypes
from tadloom.biology.opening import Columns, open_samples
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.style import figure_files
from tadloom.results.loading import Sources
from tadloom.results.result import Result
from tadloom.runs.arguments import check_random, check_range, refuse
from tadloom.runs.record import Record


def genes_coregulation(
    results: Sources,
    *,
    genes: TableSource,
    biotype: Biotypes = None,
    expression: TableSource,
    expression_columns: Columns = None,
    fold: float | None = None,
    min_expression: float = 1.0,
    min_genes: int = 3,
    permutations: int = 200,
    anchor: str = "gene",
    seed: int = 0,
) -> Result:
    """Count the domains whose genes rise, fall, are active or are silent together, against permutations.

    Args:
        results: Results, folders or BED files of domains: one, a list in the order of their path, or a dictionary that
            names them. A comparison or time course is one sample for each condition.
        genes: A BED or GTF file, or a table.
        biotype: Use only the genes of these types, such as `protein_coding`.
        expression: A table of genes x samples, as TPM or RPKM.
        expression_columns: Each sample's column of that table; `a,b` averages replicates. By default the samples'
            names.
        fold: The fold change from which a gene is up or down (2).
        min_expression: The expression from which a gene is active.
        min_genes: The fewest genes in a domain.
        permutations: The number of shifts along the genome.
        anchor: What a domain must hold: the whole `gene`, or its start site (`tss`).
        seed: The seed of all random steps.

    Returns:
        `coregulation` and `coregulated`.

    Example:
        tadloom.genes_coregulation("changes", genes="genes.bed", expression="tpm.tsv").coregulation
    """
    check_range(1.01, fold=fold)
    check_range(1e-9, min_expression=min_expression)
    check_range(2, min_genes=min_genes)
    check_random(permutations, seed)
    record = Record()
    samples = open_samples(record, results, genes, biotype, anchor, expression, expression_columns)
    if len(samples) == 1:
        refuse("on a single sample", fold=fold)
    rules = Rules(fold or 2.0, min_expression, min_genes, permutations, seed)
    tables = coregulation(samples, rules)
    if not tables["coregulation"]["domains"].any():
        raise InputError(f"no domain holds {min_genes} genes with expression values; lower --min-genes.")
    record.attachments |= figure_files("coregulation", figures.coregulation_figure, tables["coregulation"])
    return record.result("genes coregulation", tables, anchor=anchor, **asdict(rules))
