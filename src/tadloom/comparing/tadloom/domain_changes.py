"""Domains gained, lost, or changed in level or internal contact.

Two maps' own calls differ through noise and depth alone, so they are never compared directly. A domain belongs to
both conditions unless a significant change of a boundary says otherwise.
"""

import numpy as np
import pandas as pd

from tadloom.calling.hierarchy import hierarchy
from tadloom.comparing.tadloom.model import Contrast
from tadloom.fdr import qvalues

_KEY = ["chrom", "start", "end"]


def domain_change_table(
    spans: pd.DataFrame,
    called: np.ndarray,
    contact: Contrast,
    changes: pd.DataFrame,
    families: pd.DataFrame,
    fdr: float,
) -> pd.DataFrame:
    """The domains of one contrast. `called` says whether the pool, the reference and the condition call each span.

    `changes` are its boundaries, with `gain_or_loss` (1 gained, -1 lost, else 0) and `only_elsewhere` (only conditions
    outside this contrast have it). `families` are the domains that its splits and merges name: `gain_or_loss` and the
    tests are the boundary's, and `whole` tells the undivided domain from its parts.
    """
    table = spans[_KEY].assign(
        pooled=called[:, 0],
        called_reference=called[:, 1],
        called_condition=called[:, 2],
        log2_change=contact.change,
        pvalue=contact.pvalue,
    )
    table = table.merge(families[_KEY].drop_duplicates(), how="outer", indicator="named")
    table = _with_membership(table, changes, families)
    table["qvalue"] = qvalues(table.pvalue)
    for side in ("reference", "condition"):
        table[f"level_{side}"] = _levels(table[table[f"in_{side}"]]).reindex(table.index)
    relevelled = table.level_reference.ne(table.level_condition).fillna(False).to_numpy(dtype=bool)
    table["change"] = np.select(
        [~table.in_reference, ~table.in_condition, relevelled, table.qvalue < fdr],
        ["gained", "lost", "level", "contact"],
        "unchanged",
    )
    for test in ("pvalue", "qvalue"):
        table[test] = table[test].where(table.in_reference & table.in_condition, table[f"boundary_{test}"])
    return table[[*_KEY, "change", "level_reference", "level_condition", "log2_change", "pvalue", "qvalue"]]


def _with_membership(table: pd.DataFrame, changes: pd.DataFrame, families: pd.DataFrame) -> pd.DataFrame:
    """The domains that either condition has, with `in_reference`, `in_condition` and the deciding boundary's tests."""
    boundaries = changes.set_index(["chrom", "position"])[["gain_or_loss", "only_elsewhere", "pvalue", "qvalue"]]
    first, last = (boundaries.reindex(pd.MultiIndex.from_frame(table[["chrom", side]])) for side in ("start", "end"))
    wholes = families[families.whole].sort_values("pvalue").drop_duplicates(_KEY)
    divided = table[_KEY].merge(wholes, how="left")
    gain_or_loss = np.column_stack([first.gain_or_loss, last.gain_or_loss])
    end_gained, end_lost = (gain_or_loss > 0).any(axis=1), (gain_or_loss < 0).any(axis=1)
    pooled, by_reference, by_condition = (
        table[name].eq(True) for name in ("pooled", "called_reference", "called_condition")
    )
    # A divided domain lives on around its parts only if the condition that has the parts calls it too.
    in_reference = ~end_gained & ~((divided.gain_or_loss < 0) & ~by_reference)
    in_condition = ~end_lost & ~((divided.gain_or_loss > 0) & ~by_condition)
    wanted = pooled | (table.named != "left_only") | (end_gained & by_condition) | (end_lost & by_reference)
    only_elsewhere = first.only_elsewhere.eq(True).to_numpy() | last.only_elsewhere.eq(True).to_numpy()
    tests = {
        f"boundary_{test}": np.fmin.reduce(
            [divided[test], *(end[test].where(end.gain_or_loss != 0) for end in (first, last))], dtype=float
        )
        for test in ("pvalue", "qvalue")
    }
    table = table.assign(in_reference=in_reference, in_condition=in_condition, **tests)
    return table[wanted & ~only_elsewhere & (in_reference | in_condition)].copy()


def _levels(domains: pd.DataFrame) -> pd.Series:
    levels = pd.Series(pd.NA, domains.index, dtype="Int64")
    for _, part in domains.groupby("chrom"):
        levels[part.index] = hierarchy(part.start.to_numpy(), part.end.to_numpy()).level
    return levels
