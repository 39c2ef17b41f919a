"""Structural variants, from VCF, BEDPE, or BED with a name and a type."""

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.choosing import read_as
from tadloom.io.annotations.formats import bed, bedpe, vcf
from tadloom.io.annotations.variant_types import (
    BREAKEND,
    EITHER,
    LEFT,
    RIGHT,
    TRANSLOCATION,
    Variants,
    type_column,
    types_of,
    variants_of,
)
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import Format
from tadloom.io.tables import describe, find_column

_TYPE = ("svtype", "sv_type", "svclass", "variant_type", "type")
_NAME = ("name", "variant", "id", "sv_id", "variant_id")
_SIDES = {"+": LEFT, "-": RIGHT}


def _names(table: pd.DataFrame) -> pd.Series:
    return table[name] if (name := find_column(table, *_NAME)) else pd.Series("", table.index)


def _from_intervals(preview: Preview) -> Variants:
    table = bed.BED_OR_TABLE.read(preview)
    own = table.iloc[:, 3:]
    words = type_column(own, find_column(own, *_TYPE))
    if len(table) and (words == "").all():
        raise InputError(
            f"{describe(preview.source)} does not say what its variants are; "
            "put a name in the fourth column, and DEL, DUP or INV in the fifth."
        )
    ends = pd.DataFrame({"name": _names(own), "type": words, "side1": EITHER, "side2": EITHER})
    mates = table["chrom"].mask(types_of(words).isin([BREAKEND, TRANSLOCATION]))
    ends = ends.assign(chrom1=table["chrom"], position1=table["start"], chrom2=mates, position2=table["end"])
    if not bed.TABLE.fits(preview) and words.name == "score":  # BED's names do not fit from the fifth column on.
        own = own.rename(columns={"score": "column_5", "strand": "column_6"})
    return variants_of(ends, own)


def _from_pairs(preview: Preview) -> Variants:
    """A breakpoint is the middle of its interval. On the strand +, the junction joins the sequence to its left."""
    table = bedpe.BEDPE.read(preview)
    others = table.iloc[:, 6:]
    ends = pd.DataFrame({"name": _names(others), "type": type_column(others, find_column(others, *_TYPE))})
    for side, letter in ("1A", "2B"):
        strands = find_column(others, f"strand{side}", f"strand{letter}")
        ends[f"side{side}"] = table[strands].map(_SIDES).fillna(EITHER) if strands else EITHER
        ends[f"chrom{side}"], ends[f"position{side}"] = table[f"chrom{side}"], bedpe.middles(table, side)
    return variants_of(ends.assign(chrom2=ends["chrom2"].mask(ends["chrom2"] == bedpe.UNKNOWN)), table)


FORMATS = (
    vcf.VCF,
    Format("bedpe", bedpe.BEDPE.fits, _from_pairs, special_case_of=("bed",)),
    Format("bed", bed.BED_OR_TABLE.fits, _from_intervals),
)


def read_variants(source: TableSource) -> Variants:
    """Read every row of the file, in its order. One that cannot be judged has a reason."""
    return read_as(FORMATS, source, "variants as VCF, as BEDPE, or as BED with a name and DEL, DUP or INV").table
