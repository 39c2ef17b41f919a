"""Structural variants in VCF: symbolic alleles with SVTYPE and END, breakends, and deletions that are spelled out."""

import re

import numpy as np
import pandas as pd

from tadloom.io.annotations.variant_types import (
    BREAKEND,
    DELETION,
    EITHER,
    LEFT,
    RIGHT,
    TRANSLOCATION,
    Variants,
    types_of,
    variants_of,
)
from tadloom.io.fields import Preview
from tadloom.io.formats import Format
from tadloom.io.tables import chrom_names, find_column, find_header, positions, read_named, refuse

_COLUMNS = ("CHROM", "POS", "ID", "REF", "ALT", "INFO")
_HEADER = [[name] for name in _COLUMNS]
_MATE = r"^(?P<before>[^\[\],]*)(?P<bracket>[\[\]])(?P<chrom>[^\[\]]+):(?P<position>\d+)[\[\]]"
_SIDES = {"+": LEFT, "3": LEFT, "-": RIGHT, "5": RIGHT}
"""As STRANDS and Delly's CT spell them."""


def _read(preview: Preview) -> Variants:
    """POS is the base before a variant, so it is also the variant's start when counted from 0."""
    source = preview.source
    table = read_named(preview, *_HEADER, lacks="the line of a VCF file that starts with #CHROM")
    chrom, pos, name, ref, alt, info = (table[find_column(table, each)].astype("str").fillna("") for each in _COLUMNS)
    chrom = chrom_names(chrom)
    refuse(source, table.index, (chrom == "") | (info == ""), "expected VCF's eight fields, from CHROM to INFO.")
    start = pd.Series(positions(pos, source), table.index)

    def field(key: str) -> pd.Series:
        values = info.str.extract(rf"(?:^|;){key}=([^;,]*)", expand=False)
        return values.mask(values.isin([".", ""]))

    def number(texts: pd.Series) -> pd.Series:
        given = texts.dropna()
        return pd.Series(positions(given, source), given.index).reindex(table.index)

    mate = alt.str.extract(_MATE)
    lost = (ref.str.len() - alt.str.len()).where(alt.str.fullmatch("[ACGTNacgtn]+"))
    spelled = pd.Series(np.select([lost > 0, lost < 0, lost == 0], [DELETION, "INS", "SNV"], ""), table.index)
    spelled = spelled.mask(mate["chrom"].notna() | alt.str.fullmatch(r"\.\w+|\w+\."), BREAKEND)
    # The allele is the more exact: <DUP:INT>, or <DEL> with SVTYPE=CNV.
    symbol = alt.str.extract(r"^<([^>]*)>$", expand=False)
    words = (
        symbol.mask(symbol.str.match("CN")).fillna(field("SVTYPE")).fillna(symbol).fillna(spelled.replace("", "other"))
    )
    is_junction = types_of(words).isin([BREAKEND, TRANSLOCATION])
    end = number(field("POS2")).fillna(number(field("END")))
    end = end.fillna((start + number(field("SVLEN").str.lstrip("-")).fillna(lost.where(lost > 0))).mask(is_junction))
    strands = field("STRANDS?").fillna(field("CT").str.replace("to", ""))
    ends = pd.DataFrame(
        {
            "name": name,
            "type": words,
            "chrom1": chrom,
            "position1": start,
            "chrom2": field("CHR2").fillna(chrom.mask(is_junction)).where(end.notna()),
            "position2": end.fillna(start),
        }
        | {f"side{at + 1}": strands.str.slice(at, at + 1).map(_SIDES).fillna(EITHER) for at in (0, 1)}
    )
    ends = ends.mask(mate["chrom"].notna(), _breakends(ends, mate, number(mate["position"])), axis=0)
    own = table.drop(columns=[find_column(table, "CHROM"), find_column(table, "ID")])
    own[find_column(table, "POS")] = start
    return variants_of(ends, own)._replace(chromsizes=_lengths(preview))


def _breakends(ends: pd.DataFrame, mate: pd.DataFrame, position: pd.Series) -> pd.DataFrame:
    """In `G[chr2:5[`, bases come first, so this end keeps its left; the bracket opens to the mate's kept side."""
    own, other = np.where(mate["before"] == "", RIGHT, LEFT), np.where(mate["bracket"] == "[", RIGHT, LEFT)
    return ends.assign(
        position1=(ends["position1"] - (own == RIGHT)).clip(0),
        side1=own,
        chrom2=mate["chrom"],
        position2=(position - (other == RIGHT)).clip(0),
        side2=other,
    )


def _lengths(preview: Preview) -> dict[str, int]:
    contigs = (re.search(r"##contig=<ID=([^,>]+).*?,length=(\d+)", row.text) for row in preview.comments)
    return {found[1]: int(found[2]) for found in contigs if found}


VCF = Format(
    "vcf",
    lambda preview: (
        find_header(preview, *_HEADER) or any("##fileformat=VCF" in row.text for row in preview.comments[:1])
    ),
    _read,
    special_case_of=("bed", "bedpe"),
)
