"""Results in the columns of BINDER and TADCompare, for scripts that were written around those tools.

Only the layout is theirs: coordinates, levels and the names of changes stay ours. Neither tool's tables name a
chromosome, so `chrom` comes last.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.parallel import Tables

_TYPES = {"unchanged": "Non-Differential", "non-overlap": "Non-Overlap", "strength": "Strength Change"}


def check_columns(columns: str | None, kind: str, method: str | None) -> None:
    """Refuse a layout that does not fit a result of that kind and method."""
    if columns not in (None, "binder", "tadcompare"):
        raise InputError(f"columns is {columns!r}; choose binder or tadcompare.")
    if columns == "binder" and kind != "call":
        raise InputError(f"BINDER's columns are those of domains, but this is a result of {kind}; leave them out.")
    if columns == "tadcompare" and method != "tadcompare":
        raise InputError("--columns tadcompare holds that method's scores, so it needs --method tadcompare.")


def published_tables(columns: str | None, kind: str, tables: Tables, run: Mapping[str, Any]) -> Tables:
    """The further tables that `columns` asks for, by name."""
    check_columns(columns, kind, run.get("parameters", {}).get("method"))
    if columns is None:
        return {}
    return {"call": _binder, "compare": _compare, "consensus": _consensus, "timecourse": _timecourse}[kind](tables)


def _binder(tables: Tables) -> Tables:
    domains = tables["domains"].assign(Level=tables["domains"]["level"].astype(str), Type="domain")
    rows = pd.concat([domains, tables["gaps"].assign(Level="non-level", Type="gap")])
    rows = rows.assign(order=pd.factorize(rows["chrom"])[0]).sort_values(["order", "start", "end"])
    rows = rows.rename(columns={"start": "Left_position", "end": "Right_position"})
    return {"binder": rows[["Left_position", "Right_position", "Level", "Type", "chrom"]]}


def _compare(tables: Tables) -> Tables:
    changes, scores = tables["changes"], tables["scores"]
    changes = changes[changes["change"] != "untested"]
    last = ["chrom", "condition"] if scores["condition"].nunique() > 1 else ["chrom"]
    differs = ~changes["change"].isin(["unchanged", "non-overlap"])
    frame = {
        "Boundary": changes["position"],
        "Gap_Score": changes["differential_score"],
        "TAD_Score1": changes["strength_reference"],
        "TAD_Score2": changes["strength_condition"],
        "Differential": np.select(
            [changes["change"] == "shifted", differs], ["Shifted", "Differential"], "Non-Differential"
        ),
        "Enriched_In": np.where(changes["differential_score"] > 0, "Matrix 1", "Matrix 2"),
        "Type": changes["change"].map(lambda change: _TYPES.get(change, change.title())),
    }
    names = {
        "position": "Boundary",
        "score_1": "TAD_Score1",
        "score_2": "TAD_Score2",
        "differential_score": "Gap_Score",
    }
    return {
        "TAD_Frame": pd.DataFrame(frame).join(changes[last]),
        "Boundary_Scores": scores[[*names, *last]].rename(columns=names),
    }


def _consensus(tables: Tables) -> Tables:
    every = _by_sample(tables["sample_scores"], "sample")
    kept = tables["boundaries"][["chrom", "position"]].merge(every)
    return {"Consensus": _as_published(kept), "All_Regions": _as_published(every)}


def _timecourse(tables: Tables) -> Tables:
    patterns = tables["boundaries"][["chrom", "position"]].assign(
        Category=tables["boundaries"]["pattern"].str.title() + " TAD"
    )
    every = _by_sample(tables["scores"], "condition").merge(patterns, how="left")
    return {"TAD_Bounds": _as_published(every.dropna(subset="Category")), "All_Bounds": _as_published(every)}


def _by_sample(scores: pd.DataFrame, by: str) -> pd.DataFrame:
    """A column of scores for each sample or time point, in order, and their median."""
    wide = scores.pivot(index=["chrom", "position"], columns=by, values="score")[scores[by].unique()]
    wide.columns = [f"Sample {number}" for number in range(1, len(wide.columns) + 1)]
    edges = scores[["chrom", "position"]].drop_duplicates()
    return edges.merge(wide.assign(Consensus_Score=wide.median(axis=1)).reset_index())


def _as_published(table: pd.DataFrame) -> pd.DataFrame:
    return table[[*table.columns.drop("chrom"), "chrom"]].rename(columns={"position": "Coordinate"})
