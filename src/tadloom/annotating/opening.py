"""The user's regions, pairs and variants, read and held against the calls' genome."""

import pandas as pd

from tadloom.annotating.axis import Axis
from tadloom.annotating.layout import span_names
from tadloom.annotating.lists import Features
from tadloom.genome import pair_chroms
from tadloom.intervals import SPAN
from tadloom.io.annotations.intervals import read_intervals, read_pairs
from tadloom.io.annotations.variant_types import Variants
from tadloom.io.annotations.variants import read_variants
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import label
from tadloom.runs.matching import check_genome, check_lengths
from tadloom.runs.record import Record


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
