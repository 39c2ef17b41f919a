"""The work on one region for a comparison or time course. The tests need the whole genome, and come later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.calling.calls import Caller, Calls
from tadloom.calling.hierarchy import boundary_levels
from tadloom.calling.tables import boundary_table, call_tables
from tadloom.comparing.candidates import Candidates, snap
from tadloom.comparing.design import Design
from tadloom.comparing.given import edges_within
from tadloom.comparing.survey import Survey
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Tables, skipped
from tadloom.signal.strength import Measured, contacts

NO_COMMON_BINS = "no bins that every map can measure"


def measure_region(
    region: Region, maps: Sequence[ContactMap], design: Design, caller: Caller, window: int, given: pd.DataFrame | None
) -> Tables:
    """Each condition's `domains`, `scores` and `gaps`, and what `changes` and `domain_changes` are made from.

    `boundaries` and `spans` hold each map's measurements, which `measured_in` reads. `stretches` are the parts
    between gaps.
    """
    survey = Survey.of(region, maps, design.groups, caller, window)
    if not survey.measurable.any():
        return skipped(region, NO_COMMON_BINS)
    band, pooled, own = survey.pooled, caller(survey.pooled), survey.calls
    if given is None:
        edges, measured = Candidates(survey).find(np.union1d(pooled.starts, pooled.ends))
    else:
        domains = edges_within(given, region, band.resolution)
        edges = np.setdiff1d(domains[["start", "end"]], -1)
        measured = Candidates(survey).measure(edges)
        pooled = _with_domains(pooled, domains)
        own = {name: _with_domains(calls, domains[domains.condition == name]) for name, calls in own.items()}

    ends, levels = boundary_levels(pooled.starts, pooled.ends)
    as_called = snap(edges, ends)
    boundaries = boundary_table(
        region,
        band.resolution,
        band.positions(edges),
        score=np.nan_to_num(pooled.edge_scores[np.where(as_called < 0, edges, as_called)]),
        qvalue=np.nan,
        boundary_level=pd.Series(levels, ends).reindex(as_called, fill_value=0).to_numpy(),
        **_as_columns(measured),
    )
    called = {name: call_tables(band, own[name]) for name in design.conditions}
    return {
        "boundaries": boundaries,
        "spans": _span_table(survey, edges, [pooled, *(own[name] for name in design.conditions)]),
        "stretches": pd.DataFrame(band.positions(survey.stretches), columns=["start", "end"]).assign(
            chrom=region.chrom
        ),
        "normalised": pd.DataFrame({"sample": survey.normalised}, dtype=str),
        "gaps": call_tables(band, pooled)["gaps"],
        "domains": pd.concat(_named(tables["domains"], name) for name, tables in called.items()),
        "scores": pd.concat(
            tables["scores"][["chrom", "position", "score"]].assign(condition=name) for name, tables in called.items()
        ),
    }


def measured_in(table: pd.DataFrame) -> Measured:
    """Rows x maps, from a table of `measure_region`."""
    return Measured(*(table.filter(regex=rf"^{field}_\d+$").to_numpy(dtype=np.float64) for field in Measured._fields))


def _as_columns(measured: Measured) -> dict[str, np.ndarray]:
    return {
        f"{field}_{index}": column
        for field, array in measured._asdict().items()
        for index, column in enumerate(array.T)
    }


def _with_domains(calls: Calls, domains: pd.DataFrame) -> Calls:
    whole = domains.loc[(domains.start >= 0) & (domains.end > domains.start), ["start", "end"]].drop_duplicates()
    starts, ends = whole.to_numpy().T
    return replace(calls, starts=starts, ends=ends, domain_scores=np.full(len(starts), np.nan), domain_pvalues=None)


def _named(domains: pd.DataFrame, condition: str) -> pd.DataFrame:
    """A condition's domains, with ids that differ from those of the same span in another condition."""
    labels = {name: domains[name] + f"@{condition}" for name in ("id", "parent")}
    return domains.drop(columns="pvalue", errors="ignore").assign(**labels, condition=condition)


def _span_table(survey: Survey, edges: np.ndarray, call_sets: list[Calls]) -> pd.DataFrame:
    """Every called domain whose ends are measured edges or gaps. `called_0` marks the pool's, then the conditions'."""
    targets = np.union1d(edges, survey.stretches)
    sets = [
        {(start, end) for start, end in zip(snap(calls.starts, targets), snap(calls.ends, targets), strict=True)}
        for calls in call_sets
    ]
    spans = sorted((start, end) for start, end in set().union(*sets) if 0 <= start < end)
    starts, ends = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    measured = Measured(*np.stack([contacts(library, starts, ends) for library in survey.libraries], axis=-1))
    band = survey.pooled
    return pd.DataFrame(
        {"chrom": band.region.chrom, "start": band.positions(starts), "end": band.positions(ends)}
        | {f"called_{place}": np.array([span in each for span in spans], bool) for place, each in enumerate(sets)}
        | _as_columns(measured)
    )
