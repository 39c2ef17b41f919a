"""`tadloom.enrich_peaks`."""

from collections.abc import Sequence

from tadloom.biology.annotations import read_annotations
from tadloom.biology.colocalization import colocalize, doubt_assembly
from tadloom.biology.genes import Biotypes
from tadloom.biology.groups import make_groups
from tadloom.genome import format_size
from tadloom.io.tables import TableSource
from tadloom.plots.enrichment import enrichment_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source
from tadloom.results.result import Result
from tadloom.runs.arguments import GeneLists, Inputs, as_list, check_choice, check_random, size_option
from tadloom.runs.record import Record


def enrich_peaks(
    result: Source,
    *,
    peaks: Inputs | None = None,
    states: Inputs | None = None,
    genes: TableSource | None = None,
    biotype: Biotypes = None,
    gene_list: GeneLists | None = None,
    flank: int | str = 50_000,
    measure: str | None = None,
    null: str = "shift",
    permutations: int = 10_000,
    by: str | Sequence[str] | None = None,
    intervals: str | None = None,
    seed: int = 0,
) -> Result:
    """Test whether peaks, chromatin states or start sites are enriched or depleted at boundaries.

    Args:
        result: A result of `call`, `compare`, `consensus` or `timecourse`, its folder, or a BED file or table.
        peaks: BED, narrowPeak or broadPeak files or tables: one, a list, or a dictionary that names them. A chromHMM
            segmentation is split by state.
        states: BED files, likewise, to split by the name in their fourth column.
        genes: A BED or GTF file, whose start sites are one more annotation.
        biotype: Use only the genes of these types, such as `protein_coding`.
        gene_list: Files or named lists of genes; the start sites of each are one more annotation.
        flank: The distance on each side of a boundary.
        measure: `count` intervals, or take their `coverage` in bases. By default peaks are counted and states covered.
        null: `shift` rotates the boundaries along each chromosome; `independent` draws each anew, as TADCompare does.
        permutations: The number of shifts or draws.
        by: How to group the boundaries: any of `change`, `pattern`, `consensus`, `support`, `score`, `level`, `tier`,
            `size`, `compartment` and `name`. By default every grouping that the input has.
        intervals: Whether the rows of a BED file are `domains` or `boundaries`; by default told from their lengths.
        seed: The seed of all random steps.

    Returns:
        `enrichment` (each group of boundaries against the measurable edges) and `contrasts` (groups against each
        other).

    Example:
        tadloom.enrich_peaks("changes", peaks={"CTCF": "CTCF.narrowPeak"}, by="change").enrichment
    """
    flank = size_option("flank", flank)
    check_choice(("shift", "independent"), null=null)
    check_random(permutations, seed)
    record = Record()
    calls = record.calls(result, intervals)
    groups = make_groups(calls, as_list(by))
    annotations = read_annotations(
        calls, {"peaks": peaks, "states": states}, genes, biotype, gene_list, measure, record
    )
    tables = colocalize(calls, groups, annotations, flank=flank, null=null, permutations=permutations, seed=seed)
    doubt_assembly(tables["enrichment"], calls, record)
    title = f"Within {format_size(flank)} of boundaries"
    record.attachments |= figure_files("enrichment", enrichment_figure, tables["enrichment"], title)
    parameters = {"flank": flank, "measure": measure, "null": null, "permutations": permutations}
    return record.result("enrich peaks", tables, **parameters, by=as_list(by), seed=seed)
