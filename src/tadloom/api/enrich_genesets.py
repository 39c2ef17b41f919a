"""`tadloom.enrich_genesets`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tadloom.biology.gene_groups import at_boundaries, genes_named_by, on_lists
from tadloom.biology.genes import Biotypes, distinct_genes, open_genes
from tadloom.biology.genesets import Collection, over_representation
from tadloom.biology.hierarchy_change import class_lists
from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.io.annotations.gene_sets import read_gene_list, read_gmt
from tadloom.io.tables import TableSource
from tadloom.plots.enrichment import gene_sets_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source, result_in
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, as_list, check_range, label, refuse
from tadloom.runs.record import Record


def enrich_genesets(
    result: Source | None = None,
    *,
    gmt: str | Path | Sequence[str | Path] | Mapping[str, str | Path],
    genes: TableSource | None = None,
    biotype: Biotypes = None,
    gene_list: GeneLists | None = None,
    universe: str | Path | Iterable[str] | None = None,
    extension: int | str | None = None,
    min_size: int = 5,
    by: str | Sequence[str] | None = None,
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Test gene sets among the genes at boundaries, the classes of `genes_hierarchy`, or any lists of genes.

    Args:
        result: Calls, as for `enrich_peaks`, or a result of `genes_hierarchy`.
        gmt: Files of gene sets: one, a list, or a dictionary that names them.
        genes: A BED or GTF file; needed to find the genes at boundaries.
        biotype: Use only the genes of these types, such as `protein_coding`.
        gene_list: In place of `result`, files or named lists of genes to test.
        universe: A file or list of the only genes to count, such as the expressed ones.
        extension: How far a gene's territory may extend (1 Mb).
        min_size: The fewest genes of a set within the universe.
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `score`, `level`, `tier`,
            `size`, `compartment` and `name`. By default every grouping that the input has.
        intervals: Whether the rows of a BED file are `domains` or `boundaries`; by default told from their lengths.
        seed: The seed of all random steps.

    Returns:
        `enrichment`, and `genes`: the genes of each group.

    Example:
        tadloom.enrich_genesets("changes", genes="genes.bed", gmt="GO.gmt").enrichment.query("qvalue < 0.05")
    """
    check_range(1, min_size=min_size)
    check_range(0, seed=seed)
    if (result is None) == (gene_list is None):
        raise InputError("give either a result or BED file, or --gene-list, but not both.")
    if genes is None:
        refuse("without --genes", biotype=biotype)
    record = Record()
    if not (sets := {name: read_gmt(path) for name, path in record.named(gmt, "gmt").items()}):
        raise InputError("--gmt names no file of gene sets.")
    allowed = None if universe is None else read_gene_list(universe)
    if universe is not None:
        record.uses(universe, label(universe, "universe"), "universe")
    loaded = result_in(result)
    hierarchy = loaded if loaded is not None and loaded.kind == "genes hierarchy" else None
    if result is not None and hierarchy is None:
        if genes is None:
            raise InputError("--genes, a BED or GTF file, is needed to find the genes at boundaries.")
        extension = parse_size(1_000_000 if extension is None else extension)
        calls = record.calls(result, intervals)
        known, tested, groups = at_boundaries(calls, genes, biotype, allowed, extension, as_list(by), seed, record)
    else:
        refuse("on lists of genes", extension=extension, by=by, intervals=intervals)
        if hierarchy is None:
            lists = {name: read_gene_list(each) for name, each in record.named(gene_list, "gene_list").items()}
            known = genes_named_by(sets) if genes is None else open_genes(genes, record, biotype)
        else:
            refuse("on a result of `tadloom genes hierarchy`, which holds its genes", genes=genes)
            record.uses(result, label(result, "hierarchy"), "gene_list")
            lists, known = class_lists(hierarchy.tables["genes"]), distinct_genes(hierarchy.tables["genes"])
        known, tested, groups = on_lists(lists, known, allowed, None if hierarchy is None else seed, record)
    collections = [Collection.of(name, each, known, tested.index, min_size, record.warn) for name, each in sets.items()]
    tables = over_representation(groups, collections, tested["symbol"].to_numpy(object))
    record.attachments |= figure_files("enrichment", gene_sets_figure, tables["enrichment"])
    return record.result("enrich genesets", tables, extension=extension, min_size=min_size, by=as_list(by), seed=seed)
