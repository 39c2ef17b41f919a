"""`tadloom.genes_expression`."""

from tadloom.biology.expression import expression_by_domain
from tadloom.biology.genes import Biotypes
from tadloom.biology.opening import Columns, open_samples
from tadloom.biology.rank_tests import PERMUTATIONS
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.plots import genes as figures
from tadloom.plots.style import figure_files
from tadloom.results.loading import Sources
from tadloom.results.result import Result
from tadloom.runs.arguments import check_range
from tadloom.runs.record import Record


def genes_expression(
    results: Sources,
    *,
    genes: TableSource,
    biotype: Biotypes = None,
    expression: TableSource,
    expression_columns: Columns = None,
    anchor: str = "gene",
    seed: int = 0,
) -> Result:
    """Compare expression between the levels and the lengths of domains.

    Args:
        results: Results, folders or BED files of domains: one, a list in the order of their path, or a dictionary that
            names them. A comparison or time course is one sample for each condition.
        genes: A BED or GTF file, or a table.
        biotype: Use only the genes of these types, such as `protein_coding`.
        expression: A table of genes x samples, as TPM or RPKM.
        expression_columns: Each sample's column of that table; `a,b` averages replicates. By default the samples'
            names.
        anchor: What a domain must hold: the whole `gene`, or its start site (`tss`).
        seed: The seed of all random steps.

    Returns:
        `domain_expression`, `genes` and `tests`.

    Example:
        tadloom.genes_expression("calls", genes="genes.bed", expression="tpm.tsv", expression_columns="control").tests
    """
    check_range(0, seed=seed)
    record = Record()
    samples = open_samples(record, results, genes, biotype, anchor, expression, expression_columns)
    tables = expression_by_domain(samples, samples[0].calls.resolution, PERMUTATIONS, seed)
    if tables["genes"].empty:
        raise InputError("no expressed gene lies in a domain; check the genes, the expression table and the assembly.")
    record.attachments |= figure_files(
        "expression", figures.expression_figure, tables["domain_expression"], tables["genes"], tables["tests"]
    )
    return record.result("genes expression", tables, anchor=anchor, seed=seed)
