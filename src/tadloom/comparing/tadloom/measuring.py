"""The work on one region for a comparison or time course. The tests need the whole genome, and come later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.calling.calls import Caller, Calls
from tadloom.calling.hierarchy import boundary_levels
from tadloom.calling.tables import boundary_table, call_tables
from tadloom.comparing.design import Design
from tadloom.comparing.given import edges_within
from tadloom.comparing.tadloom.candidates import Candidates, snap
from tadloom.comparing.tadloom.region_maps import RegionMaps
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome
from tadloom.signal.strength import Measured, contacts

NO_COMMON_BINS = "no bins that every map can measure"


def measure_region(
    region: Region, maps: Sequence[ContactMap], design: Design, caller: Caller, window: int, given: pd.DataFrame | None
) -> Outcome:
    """Each condition's `domains`, `scores` and `gaps`, and what `changes` and `domain_changes` are made from.

    The tables `boundaries` and `spans` each have an array of the same name with each map's measurements, which
    `measured_in` reads. The array `called` is spans x sets of calls: the pool's, then each condition's. `stretches`
    are the parts between gaps.
    """
    all_maps = RegionMaps.of(region, maps, design.groups, caller, window)
    if not all_maps.measurable.any():
        return Outcome(skipped=NO_COMMON_BINS)
    band, pooled, own = all_maps.pooled, caller(all_maps.pooled), all_maps.calls
    if given is None:
        edges, measured = Candidates(all_maps).find(np.union1d(pooled.starts, pooled.ends))
    else:
        domains = edges_within(given, region, band.resolution)
        edges = np.setdiff1d(domains[["start", "end"]], -1)
        measured = Candidates(all_maps).measure(edges)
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
    )
    called = {name: call_tables(band, own[name]) for name in design.conditions}
    starts, ends, called_by = _spans(all_maps, edges, [pooled, *(own[name] for name in design.conditions)])
    inside = np.stack([contacts(library, starts, ends) for library in all_maps.libraries], axis=-1)
    arrays = {"boundaries": np.stack(measured, axis=1), "spans": np.stack(list(inside), axis=1), "called": called_by}
    tables = {
        "boundaries": boundaries,
        "spans": pd.DataFrame({"chrom": region.chrom, "start": band.positions(starts), "end": band.positions(ends)}),
        "stretches": pd.DataFrame(band.positions(all_maps.stretches), columns=["start", "end"]).assign(
            chrom=region.chrom
        ),
        "normalised": pd.DataFrame({"sample": all_maps.normalised}, dtype=str),
        "gaps": call_tables(band, pooled)["gaps"],
        "domains": pd.concat(_named(tables["domains"], name) for name, tables in called.items()),
        "scores": pd.concat(
            tables["scores"][["chrom", "position", "score"]].assign(condition=name) for name, tables in called.items()
        ),
    }
    return Outcome(tables, arrays, masked=all_maps.masked)


def measured_in(measurements: Outcome, table: str) -> Measured:
    """Rows x maps, for the table `boundaries` or `spans` of `measure_region`."""
    return Measured(*measurements.arrays[table].transpose(1, 0, 2))


def _with_domains(calls: Calls, domains: pd.DataFrame) -> Calls:
    whole = domains.loc[(domains.start >= 0) & (domains.end > domains.start), ["start", "end"]].drop_duplicates()
    starts, ends = whole.to_numpy().T
    return replace(calls, starts=starts, ends=ends, domain_scores=np.full(len(starts), np.nan), domain_pvalues=None)


def _named(domains: pd.DataFrame, condition: str) -> pd.DataFrame:
    """A condition's domains, with ids that differ from those of the same span in another condition."""
    labels = {name: domains[name] + f"@{condition}" for name in ("id", "parent")}
    return domains.drop(columns="pvalue", errors="ignore").assign(**labels, condition=condition)


def _spans(
    all_maps: RegionMaps, edges: np.ndarray, call_sets: list[Calls]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start and end of every called domain whose ends are measured edges or gaps, and which sets call it."""
    targets = np.union1d(edges, all_maps.stretches)
    sets = [
        {(start, end) for start, end in zip(snap(calls.starts, targets), snap(calls.ends, targets), strict=True)}
        for calls in call_sets
    ]
    spans = sorted((start, end) for start, end in set().union(*sets) if 0 <= start < end)
    starts, ends = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return starts, ends, np.array([[span in each for span in spans] for each in sets], dtype=bool).T
