"""Structural variants, from VCF, BEDPE, or BED with a name and a type, all in one form."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.intervals import BED_OR_TABLE, BEDPE, TABLE, UNKNOWN, middles
from tadloom.io.tables import chrom_names, describe, find_column, find_header, positions, read_named, refuse

DELETION, DUPLICATION, INVERSION, TRANSLOCATION = "DEL", "DUP", "INV", "TRA"
BREAKEND = "BND"
"""A junction that does not say what made it. Its sides tell."""
LEFT, EITHER, RIGHT = -1, 0, 1
"""The side of a breakpoint whose sequence a junction joins."""

_SPELLINGS = {
    DELETION: "del|deletion|loss|cn0",
    DUPLICATION: "dup|duplication|gain|(tandem|direct)[ _-]?dup(lication)?|td",
    INVERSION: "(h2h|t2t)?inv|inversion",
    TRANSLOCATION: "tra|ctx|trn|translocation",
    BREAKEND: "bnd|breakend",
}
_OTHER_TYPES = r"(?i)<?(ins|insertion|m?cnv|cpx|complex|mei|alu|line1|sva|snv|snp|dup)(:.*)?>?"
_NOT_IN_TANDEM = r"(?i)<?dup[:_](int|dispersed|inv)"
_BY_SIDES = {(LEFT, RIGHT): DELETION, (RIGHT, LEFT): DUPLICATION, (LEFT, LEFT): INVERSION, (RIGHT, RIGHT): INVERSION}


class Variants(NamedTuple):
    table: pd.DataFrame
    """`variant`, `type`, `chrom`, `start`, `end`, `mate_chrom`, `mate_position`, and a `reason` if it cannot be judged.

    A translocation starts and ends at one breakpoint, and the mate is the other.
    """
    sides: np.ndarray
    """The joined sides of a translocation's own breakpoint, and of its mate."""
    own: pd.DataFrame
    """The file's other columns."""
    chromsizes: Mapping[str, int] = {}
    """Those that the file states."""


def types_of(words: pd.Series) -> pd.Series:
    """Our spelling of each type, from such as `<DUP:TANDEM>` or `deletion`; missing for another."""

    def spelled(word: str) -> str | None:
        stem = word.strip("<> ").partition(":")[0]
        known = (name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, stem, re.IGNORECASE))
        return None if re.match(_NOT_IN_TANDEM, word) else next(known, None)

    words = words.astype("str").fillna("")
    return words.map({word: spelled(word) for word in words.unique()}).astype("str")


def type_column(table: pd.DataFrame, named: str | None) -> pd.Series:
    """The column that is `named`, or else the one with the most types in it; empty texts if there is none."""
    if named is None:
        texts = table.select_dtypes(exclude="number").iloc[:, ::-1]  # Of a name and a type that are alike, the type.
        heads = texts.head(1000).astype("str").items()
        counts = {name: (types_of(words).notna() | words.str.fullmatch(_OTHER_TYPES)).sum() for name, words in heads}
        named = max(counts, key=counts.__getitem__) if any(counts.values()) else None
    return pd.Series("", table.index, dtype="str") if named is None else table[named].astype("str").fillna("")


def variants_of(ends: pd.DataFrame, own: pd.DataFrame) -> Variants:
    """From `name`, the `type` in the file's words, and `chrom`, `position` and `side`, each with 1 and with 2.

    `chrom2` is missing where the second breakpoint is not known.
    """
    ends, own = ends.reset_index(drop=True), own.reset_index(drop=True)
    types, paired = types_of(ends["type"]), ends["chrom2"].notna()
    together = ends["chrom1"] == ends["chrom2"]
    in_order = ends["position1"] <= ends["position2"]
    sides = ends[["side1", "side2"]].to_numpy(np.int64).T
    lower, upper = np.where(in_order, sides, sides[::-1])
    is_junction = types.isin([BREAKEND, TRANSLOCATION]) | ends["type"].isin(["", "."])
    for (one, other), name in _BY_SIDES.items():
        types[is_junction & together & (lower == one) & (upper == other)] = name
    types[(is_junction | types.notna()) & paired & ~together] = TRANSLOCATION
    reasons = pd.Series(index=ends.index, dtype="str")
    reasons[types.isna()] = "not a deletion, tandem duplication, inversion or translocation"
    reasons[is_junction & (types.isna() | (types == BREAKEND))] = "its type is not given, nor told by strands"
    reasons[types.notna() & ~paired] = "its second breakpoint is not given"
    is_span = together & (types != TRANSLOCATION)
    positions = ends[["position1", "position2"]]
    table = pd.DataFrame(
        {
            "type": types.fillna(ends["type"].mask(ends["type"] == "")),
            "chrom": ends["chrom1"],
            "start": positions.min(axis=1).where(is_span, ends["position1"]).astype(np.int64),
            "end": positions.max(axis=1).where(is_span, ends["position1"]).astype(np.int64),
            "mate_chrom": ends["chrom2"].mask(is_span),
            "mate_position": ends["position2"].astype("Int64").mask(is_span | ~paired),
            "reason": reasons,
        }
    )
    table.insert(0, "variant", _distinct_names(ends["name"], table))
    return Variants(table, sides, own)


def _distinct_names(names: pd.Series, table: pd.DataFrame) -> pd.Series:
    """A variant without a name is called by its place. A name's second use ends in `#2`."""
    places = table["chrom"] + ":" + table["start"].astype(str) + "-" + table["end"].astype(str)
    names = names.astype("str").mask(names.isna() | names.isin(["", "."]), places)
    while names.duplicated().any():
        uses = names.groupby(names).cumcount() + 1
        names = names.where(uses == 1, names + "#" + uses.astype(str))
    return names


_COLUMNS = ("CHROM", "POS", "ID", "REF", "ALT", "INFO")
_HEADER = [[name] for name in _COLUMNS]
_MATE = r"^(?P<before>[^\[\],]*)(?P<bracket>[\[\]])(?P<chrom>[^\[\]]+):(?P<position>\d+)[\[\]]"
_VCF_SIDES = {"+": LEFT, "3": LEFT, "-": RIGHT, "5": RIGHT}
"""As STRANDS and Delly's CT spell them."""


def _read_vcf(preview: Preview) -> Variants:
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
        | {f"side{at + 1}": strands.str.slice(at, at + 1).map(_VCF_SIDES).fillna(EITHER) for at in (0, 1)}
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
    _read_vcf,
    special_case_of=("bed", "bedpe"),
)


_TYPE = ("svtype", "sv_type", "svclass", "variant_type", "type")
_NAME = ("name", "variant", "id", "sv_id", "variant_id")
_SIDES = {"+": LEFT, "-": RIGHT}


def _names(table: pd.DataFrame) -> pd.Series:
    return table[name] if (name := find_column(table, *_NAME)) else pd.Series("", table.index)


def _from_intervals(preview: Preview) -> Variants:
    table = BED_OR_TABLE.read(preview)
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
    if not TABLE.fits(preview) and words.name == "score":  # BED's names do not fit from the fifth column on.
        own = own.rename(columns={"score": "column_5", "strand": "column_6"})
    return variants_of(ends, own)


def _from_pairs(preview: Preview) -> Variants:
    """A breakpoint is the middle of its interval. On the strand +, the junction joins the sequence to its left."""
    table = BEDPE.read(preview)
    others = table.iloc[:, 6:]
    ends = pd.DataFrame({"name": _names(others), "type": type_column(others, find_column(others, *_TYPE))})
    for side, letter in ("1A", "2B"):
        strands = find_column(others, f"strand{side}", f"strand{letter}")
        ends[f"side{side}"] = table[strands].map(_SIDES).fillna(EITHER) if strands else EITHER
        ends[f"chrom{side}"], ends[f"position{side}"] = table[f"chrom{side}"], middles(table, side)
    return variants_of(ends.assign(chrom2=ends["chrom2"].mask(ends["chrom2"] == UNKNOWN)), table)


FORMATS = (
    VCF,
    Format("bedpe", BEDPE.fits, _from_pairs, special_case_of=("bed",)),
    Format("bed", BED_OR_TABLE.fits, _from_intervals),
)


def read_variants(source: TableSource) -> Variants:
    """Read every row of the file, in its order. One that cannot be judged has a reason."""
    return read_as(FORMATS, source, "variants as VCF, as BEDPE, or as BED with a name and DEL, DUP or INV").table
