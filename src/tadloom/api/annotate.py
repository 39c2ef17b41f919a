"""`tadloom.annotate`."""

import logging

import pandas as pd

from tadloom.annotating import opening
from tadloom.annotating.axis import Axis
from tadloom.annotating.conditions import layouts_of
from tadloom.annotating.findings import findings
from tadloom.annotating.lists import Features, spell_out
from tadloom.annotating.neighbours import boundary_tables
from tadloom.annotating.places import pair_table, region_table
from tadloom.annotating.rewiring import gene_table
from tadloom.annotating.variants import Breaks, variant_table
from tadloom.biology.compartments import doubt_signs, open_compartments
from tadloom.biology.genes import Biotypes, genes_on, open_genes
from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.results.loading import Source
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, check_range, refuse
from tadloom.runs.record import Record

log = logging.getLogger(__name__)


def annotate(
    result: Source,
    *,
    regions: TableSource | None = None,
    pairs: TableSource | None = None,
    variants: TableSource | None = None,
    genes: TableSource | None = None,
    biotype: Biotypes = None,
    compartments: Inputs | None = None,
    min_strength: float | None = None,
    intervals: str | None = None,
) -> Result:
    """Place regions, pairs and structural variants among domains and boundaries, and name the genes concerned.

    Args:
        result: A result of `call`, `compare`, `consensus` or `timecourse`, its folder, or a BED file or table.
            A comparison or time course gets an answer for each condition.
        regions: A BED file or table, such as enhancers; gives `regions`.
        pairs: A BEDPE file or table, such as loops; gives `pairs`.
        variants: Deletions, duplications, inversions and translocations, as VCF, BEDPE, or BED with a name and a type;
            gives `variants`, and with `genes` also `variant_genes`.
        genes: A BED or GTF file, or a table; gives `boundaries`, and a comparison's `changes`, with the genes beside.
        biotype: Use only the genes of these types, such as `protein_coding`.
        compartments: An eigenvector from cooltools, FAN-C or Juicer, in one file or one for each chromosome. It adds
            to `boundaries` and `changes` whether each is an A/B switch.
        min_strength: Ignore boundaries that are weaker than this. The domains stay as they are.
        intervals: Whether the rows of a BED file are `domains` or `boundaries`; by default told from their lengths.

    Example:
        tadloom.annotate("calls", variants="patient.vcf", genes="genes.bed").variant_genes
    """
    if all(each is None for each in (regions, pairs, variants, genes)):
        if compartments is None:
            raise InputError("say what to annotate: --regions, --pairs, --variants, --genes or --compartments.")
        refuse("on compartments", min_strength=min_strength)
    check_range(0, min_strength=min_strength)
    record = Record()
    calls = record.calls(result, intervals)
    axis, tables = Axis.of(calls), dict[str, pd.DataFrame]()
    layouts = layouts_of(calls, axis, min_strength)
    known = None
    if genes is None:
        refuse("without --genes", biotype=biotype)
    else:
        table = genes_on(calls, open_genes(genes, record, biotype), genes, record)
        known = Features.of(table, table["symbol"], axis)

    places = None if regions is None else opening.open_regions(regions, calls, record)
    if variants is not None:
        listed = opening.open_variants(variants, calls, record)
        breaks = Breaks.of(listed, axis)
        tables["variants"] = variant_table(listed, breaks, layouts)
        if known is not None:
            named = None if places is None else opening.named_regions(places, axis)
            names, ranked = listed.table["variant"], tables["variants"]["variant"]
            tables["variant_genes"] = gene_table(names, ranked, breaks, layouts, known, named)
    if places is not None:
        tables["regions"] = region_table(places, layouts, known)
    if pairs is not None:
        tables["pairs"] = pair_table(opening.open_pairs(pairs, calls, record), layouts)

    eigenvector = None if compartments is None else open_compartments(compartments, calls, record)
    if eigenvector is not None and known is not None:
        doubt_signs(eigenvector, known.table, record)
    if eigenvector is not None or known is not None:
        tables |= boundary_tables(calls, layouts, known, eigenvector)
    for table in tables.values():
        spell_out(table)
    for sentence in findings(tables, None not in layouts):
        log.info("%s", sentence)
    record.facts |= {fact: calls.run[fact] for fact in ("chromsizes", "regions") if fact in calls.run}
    record.facts |= {} if None in layouts else {"conditions": list(layouts)}
    return record.result("annotate", tables, min_strength=min_strength)
