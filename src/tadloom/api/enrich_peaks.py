"""`tadloom.enrich_peaks`."""

from collections.abc import Sequence

from tadloom.biology.annotations import read_annotations
from tadloom.biology.colocalization import colocalize, doubt_assembly
from tadloom.biology.groups import make_groups
from tadloom.genome import format_size
from tadloom.io.tables import TableSource
from tadloom.plots.enrichment import enrichment_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source
from tadloom.results.result import Result
from tadloom.runs.arguments import (
    GeneLists,
    Inputs,
    as_list,
    check_choice,
    check_random,
    size_option,
)
from tadloom.runs.record import Record


def enrich_peaks(
    result: Source,
    *,
    peaks: Inputs | None = None,
    states: Inputs | None = None,
    genes: TableSource | None = None,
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

    Returns the tables `enrichment` (each group of boundaries against the measurable edges) and `contrasts` (groups
    against each other).
    """
    flank = size_option("flank", flank)
    check_choice(("shift", "independent"), null=null)
    check_random(permutations, seed)
    record = Record()
    calls = record.calls(result, intervals)
    groups = make_groups(calls, as_list(by))
    annotations = read_annotations(calls, {"peaks": peaks, "states": states}, genes, gene_list, measure, record)
    tables = colocalize(calls, groups, annotations, flank=flank, null=null, permutations=permutations, seed=seed)
    doubt_assembly(tables["enrichment"], calls, record)
    title = f"Within {format_size(flank)} of boundaries"
    record.attachments |= figure_files("enrichment", enrichment_figure, tables["enrichment"], title)
    return record.result(
        "enrich peaks",
        tables,
        flank=flank,
        measure=measure,
        null=null,
        permutations=permutations,
        by=as_list(by),
        seed=seed,
    )
