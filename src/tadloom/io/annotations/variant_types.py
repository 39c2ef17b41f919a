"""The one form that structural variants take, whichever file they come from."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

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
