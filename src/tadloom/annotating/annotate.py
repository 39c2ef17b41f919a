"""`tadloom.annotate`: the user's regions, pairs and variants among the calls."""

from typing import Literal

import pandas as pd

from tadloom.annotating.findings import findings
from tadloom.annotating.layout import Axis, Features, layouts_of, span_names, spell_out
from tadloom.annotating.places import boundary_tables, open_compartments, pair_table, phased, region_table
from tadloom.annotating.variants import variant_tables
from tadloom.biology.genes import Biotypes, genes_on, open_genes
from tadloom.errors import InputError
from tadloom.genome import pair_chroms
from tadloom.intervals import SPAN
from tadloom.io.intervals import read_intervals, read_pairs
from tadloom.io.tables import TableSource
from tadloom.io.variants import Variants, read_variants
from tadloom.results.call_set import CallSet, Source
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, check_range, label, refuse
from tadloom.runs.matching import check_genome, check_lengths
from tadloom.runs.record import Record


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
    intervals: Literal["domains", "boundaries"] | None = None,
) -> Result:
    """Place regions, pairs and structural variants among domains and boundaries, and name the genes concerned.

    Args:
        result: A result of `call`, `compare`, `consensus` or `timecourse`, its folder, or a BED file or table.
            A comparison or time course gets an answer for each condition.
        regions: A BED file or table, such as enhancers; gives `regions`.
        pairs: A BEDPE file or table, such as loops; gives `pairs`.
        variants: Deletions, duplications, inversions and translocations, as VCF, BEDPE, or BED with a name and a type;
            gives `variants`, graded and ranked, and with `genes` also `variant_genes`.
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

    places = None if regions is None else open_regions(regions, calls, record)
    if variants is not None:
        named = None if places is None else named_regions(places, axis)
        tables |= variant_tables(open_variants(variants, calls, record), calls, layouts, known, named)
    if places is not None:
        tables["regions"] = region_table(places, layouts, known)
    if pairs is not None:
        tables["pairs"] = pair_table(open_pairs(pairs, calls, record), layouts)

    eigenvector = None if compartments is None else open_compartments(compartments, calls, record)
    if eigenvector is not None and known is not None:
        eigenvector = phased(eigenvector, known.table, record)
    if eigenvector is not None or known is not None:
        tables |= boundary_tables(calls, layouts, known, eigenvector)
    for table in tables.values():
        spell_out(table)
    if variants is not None:
        keep_calls(tables, calls, known, record)
    record.facts["findings"] = findings(tables)
    record.facts |= {fact: calls.run[fact] for fact in ("chromsizes", "regions") if fact in calls.run}
    record.facts |= {} if None in layouts else {"conditions": list(layouts)}
    return record.result("annotate", tables, min_strength=min_strength)


def keep_calls(tables: dict[str, pd.DataFrame], calls: CallSet, genes: Features | None, record: Record) -> None:
    """Add what `plot` and `report` need to show a variant on its map: the calls, their record, and the genes."""
    kept = {name: calls.tables.get(name) for name in ("changes", "presence", "gaps")}
    kept |= {"boundaries": calls.boundaries, "domains": None if calls.domains.empty else calls.domains}
    kept["genes"] = None if genes is None else genes.table[[*SPAN, "symbol", "strand"]].reset_index(drop=True)
    tables |= {name: table for name, table in kept.items() if table is not None and name not in tables}
    own = {fact: value for fact, value in calls.run.items() if fact not in ("tables", "attachments", "files")}
    record.facts["calls"] = own["calls"] if calls.kind == "annotate" and "calls" in own else own | {"kind": calls.kind}


def open_regions(source: TableSource, calls: CallSet, record: Record) -> pd.DataFrame:
    record.uses(source, name := label(source, "regions"), "regions")
    check_genome((table := read_intervals(source))[SPAN], calls, name, record)
    return table


def open_pairs(source: TableSource, calls: CallSet, record: Record) -> pd.DataFrame:
    record.uses(source, name := label(source, "pairs"), "pairs")
    table = read_pairs(source)
    check_genome(
        pd.concat([table[[f"{c}{side}" for c in SPAN]].set_axis(SPAN, axis=1) for side in "12"]), calls, name, record
    )
    return table


def open_variants(source: TableSource, calls: CallSet, record: Record) -> Variants:
    record.uses(source, name := label(source, "variants"), "variants")
    variants = read_variants(source)
    mates = variants.table[["mate_chrom", "mate_position", "mate_position"]].set_axis(SPAN, axis=1).dropna()
    check_genome(pd.concat([variants.table[SPAN], mates.astype({"start": int, "end": int})]), calls, name, record)
    stated = variants.chromsizes
    lengths = {chrom: stated[found] for chrom, found in pair_chroms(calls.chroms, stated).items()}
    check_lengths(lengths, calls, name)
    return variants


def named_regions(regions: pd.DataFrame, axis: Axis) -> Features:
    """A region without a name is called by its place."""
    names = regions["name"].astype("str") if "name" in regions else pd.Series(index=regions.index, dtype="str")
    unnamed = names.isna() | names.isin(["", "."])
    return Features.of(regions[SPAN], names.mask(unnamed, span_names(regions[unnamed])), axis)
