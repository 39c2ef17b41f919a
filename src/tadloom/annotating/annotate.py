"""`tadloom.annotate`: the user's regions, pairs and variants among the calls."""

import logging
from collections.abc import Iterator, Mapping
from typing import Literal

import pandas as pd

from tadloom.annotating.layout import Axis, Features, layouts_of, span_names, spell_out
from tadloom.annotating.places import boundary_tables, doubt_signs, open_compartments, pair_table, region_table
from tadloom.annotating.variants import Breaks, gene_table, variant_table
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
    intervals: Literal["domains", "boundaries"] | None = None,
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

    places = None if regions is None else open_regions(regions, calls, record)
    if variants is not None:
        listed = open_variants(variants, calls, record)
        breaks = Breaks.of(listed, axis)
        tables["variants"] = variant_table(listed, breaks, layouts)
        if known is not None:
            named = None if places is None else named_regions(places, axis)
            names, ranked = listed.table["variant"], tables["variants"]["variant"]
            tables["variant_genes"] = gene_table(names, ranked, breaks, layouts, known, named)
    if places is not None:
        tables["regions"] = region_table(places, layouts, known)
    if pairs is not None:
        tables["pairs"] = pair_table(open_pairs(pairs, calls, record), layouts)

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
    check_lengths(lengths, calls, name, record)
    return variants


def named_regions(regions: pd.DataFrame, axis: Axis) -> Features:
    """A region without a name is called by its place."""
    names = regions["name"].astype("str") if "name" in regions else pd.Series(index=regions.index, dtype="str")
    unnamed = names.isna() | names.isin(["", "."])
    return Features.of(regions[SPAN], names.mask(unnamed, span_names(regions[unnamed])), axis)


def findings(tables: Mapping[str, pd.DataFrame], is_comparison: bool) -> Iterator[str]:
    """A sentence for each table of answers and each condition, and one for each reason why rows have none."""
    for name in ("regions", "pairs", "variants"):
        if (table := tables.get(name)) is None:
            continue
        table = table.filter(["condition", "differs", "reason", "depth", "same_domain", "outcome"])
        for condition, rows in (
            table.groupby("condition", observed=True, sort=False) if is_comparison else [(None, table)]
        ):
            if len(answered := rows[rows["reason"].isna()]):
                yield ("" if condition is None else f"{condition}: ") + _summary(name, answered)
        if is_comparison:
            yield f"The conditions differ for {rows['differs'].count():,} of {len(rows):,} {name}."
        for reason, count in rows["reason"].value_counts().loc[lambda counts: counts > 0].items():
            yield f"No answer for {count:,} of {len(rows):,} {name}: {reason}."
    if "compartment_switch" in tables.get("boundaries", ()):
        switches = tables["boundaries"]["compartment_switch"]
        yield f"{switches.sum():,} of {switches.count():,} boundaries with an eigenvector are A/B switches."


def _summary(name: str, rows: pd.DataFrame) -> str:
    if name == "regions":
        return f"{(rows['depth'] > 0).sum():,} of {len(rows):,} regions lie in a domain."
    if name == "pairs":
        return f"{rows['same_domain'].sum():,} of {len(rows):,} pairs share a domain."
    counts = rows["outcome"].value_counts()
    return f"Outcomes of {len(rows):,} variants: {', '.join(f'{kind} {n:,}' for kind, n in counts.items() if n)}."
