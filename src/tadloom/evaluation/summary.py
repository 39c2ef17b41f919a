"""Sets of calls side by side: what each is like, and its main figure by each kind of evidence."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tadloom.calling.hierarchy import hierarchy
from tadloom.intervals import SPAN, arrays_by_chrom, covered_bases
from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet

LEVELS = ("level_1_share", "level_2_share", "level_3_share", "deeper_share")
_MAIN = {
    "agreement": ["boundary_f1", "domain_f1", "weighted_similarity"],
    "convergence": ["convergent_share", "expected_share"],
    "fit": ["adjusted_r2", "shifted_r2", "fit_lift"],
    "peaks": ["peaks", "matched", "precision", "chance", "lift"],
}


def side_by_side(sets: Mapping[str, CallSet], measured: Mapping[str, Tables]) -> Tables:
    """The sets' tables of each kind as one, led by `calls` if there are several; then the `summary`."""
    genome = _genome(sets)
    summary = pd.concat([_summary(name, sets[name], genome, own) for name, own in measured.items()], ignore_index=True)
    if len(sets) == 1:
        return next(iter(measured.values())) | {"summary": summary}
    kinds = next(iter(measured.values()))
    joined = {kind: pd.concat({name: own[kind] for name, own in measured.items()}, names=["calls"]) for kind in kinds}
    return {"summary": summary} | {kind: table.reset_index(0).reset_index(drop=True) for kind, table in joined.items()}


def _summary(name: str, calls: CallSet, genome: tuple[pd.DataFrame, pd.DataFrame], tables: Tables) -> pd.DataFrame:
    """A row for each file of peaks. Agreement is that within one bin, and convergence that of all domains."""
    row = pd.DataFrame([{"calls": name, "domains": len(calls.domains), "boundaries": len(calls.boundaries)}])
    row = row.assign(**_shape(calls.domains, *genome))
    for kind in [kind for kind in _MAIN if kind in tables]:
        table = tables[kind].filter(_MAIN[kind])
        if kind == "fit":
            table = table.mean().to_frame().T
        row = row.merge({"agreement": table.tail(1), "convergence": table.head(1)}.get(kind, table), how="cross")
    return row


def _genome(sets: Mapping[str, CallSet]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stretches in which all sets are judged, and the unmeasurable gaps in them.

    Only a result knows them. Without one, a chromosome runs from the first to the last domain of any set.
    """
    results = [calls for calls in sets.values() if calls.is_result and calls.regions]
    if not results:
        domains = pd.concat([calls.domains[SPAN] for calls in sets.values()])
        return domains.groupby("chrom").agg({"start": "min", "end": "max"}).reset_index(), domains.head(0)
    regions = pd.DataFrame(results[0].regions)
    gaps = next((calls.tables["gaps"] for calls in results if "gaps" in calls.tables), regions.assign(reason=""))
    return regions, gaps.loc[gaps["reason"] == "unmeasurable", SPAN]


def _shape(domains: pd.DataFrame, regions: pd.DataFrame, gaps: pd.DataFrame) -> dict[str, float]:
    arranged = [hierarchy(*spans) for spans in arrays_by_chrom(domains, "start", "end").values()]
    levels = pd.Series([level for each in arranged for level in each.level], dtype=float).clip(upper=len(LEVELS))
    bases, unmeasurable = (regions["end"] - regions["start"]).sum(), _covered(gaps, regions)
    in_no_domain = bases - _covered(pd.concat([domains[SPAN], gaps]), regions)
    sizes = (domains["end"] - domains["start"]).astype(float)
    return {
        "median_size": sizes.median(),
        "size_lower_quartile": sizes.quantile(0.25),
        "size_upper_quartile": sizes.quantile(0.75),
        **{name: (levels == level).mean() for level, name in enumerate(LEVELS, 1)},
        "gap_share": in_no_domain / (bases - unmeasurable) if arranged and bases > unmeasurable else np.nan,
        "overlapping_share": np.concatenate([each.overlaps for each in arranged]).mean() if arranged else np.nan,
    }


def _covered(intervals: pd.DataFrame, regions: pd.DataFrame) -> float:
    on, windows = (arrays_by_chrom(table, "start", "end") for table in (intervals, regions))
    return sum(covered_bases(tuple(np.sort(on[chrom])), *windows[chrom]).sum() for chrom in on.keys() & windows.keys())
