"""The tables for each kind of evidence."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import convergence_tests, default_reach
from tadloom.biology.groups import make_groups
from tadloom.biology.profiles import profile
from tadloom.errors import InputError
from tadloom.evaluation import downsampling
from tadloom.evaluation.agreement import agreement
from tadloom.evaluation.fit import fit_table
from tadloom.evaluation.peaks import peak_support
from tadloom.evaluation.scope import on_map
from tadloom.genome import pair_chroms
from tadloom.intervals import intersection
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs
from tadloom.runs.matching import match_chroms, read_matching
from tadloom.runs.options import MapOptions, runner_of
from tadloom.runs.record import Record

FLANK = 500_000


def read_peaks(sources: Inputs | None, calls: CallSet, record: Record) -> list[Intervals]:
    return [
        Intervals.of(read_matching(source, calls, name, record), name, "count")
        for name, source in record.named(sources, "peaks").items()
    ]


def peaks_table(calls: CallSet, peaks: Sequence[Intervals]) -> pd.DataFrame:
    rows = [{"peaks": each.name, **peak_support(calls, each)} for each in peaks]
    everything = make_groups(calls)[0]
    profiles = profile(calls, [everything], peaks, max(FLANK, 3 * calls.resolution))
    return pd.DataFrame(rows).assign(fold_change=profiles["fold_changes"].fold_change)


def agreement_table(calls: CallSet, other: CallSet, record: Record) -> pd.DataFrame:
    """Exact agreement, and that within one bin, where both sets are known to have been called."""
    match_chroms(other.chroms, calls, other.name, record)
    with_domains = not (calls.domains.empty or other.domains.empty)
    ours = [*calls.chroms, *(region.chrom for region in calls.regions)]
    theirs = [*other.chroms, *other.chromsizes]
    other = other.respelled({chrom: chrom for chrom in theirs} | pair_chroms(theirs, ours))
    if calls.regions or other.regions:
        regions = intersection(calls.covered, other.regions) if other.regions else calls.covered
        calls, other = calls.inside(regions), other.inside(regions)
    if calls.boundaries.empty or other.boundaries.empty:
        raise InputError(f"{calls.name} and {other.name} cover different regions, so they cannot be compared.")
    if lone := sorted(calls.boundaries_on.keys() ^ other.boundaries_on.keys()):
        record.warn(
            f"only one of {calls.name} and {other.name} has calls on {', '.join(lone)}, and they count as "
            "unmatched; choose chromosomes with --region to leave them out."
        )
    one_bin = max(calls.resolution, other.resolution if other.is_result else 0)
    return pd.DataFrame([{"against": other.name, **row} for row in agreement(calls, other, [0, one_bin], with_domains)])


def convergence_table(calls: CallSet, sites: pd.DataFrame, name: str, seed: int) -> pd.DataFrame:
    table = convergence_tests(calls, sites, default_reach(calls.resolution), seed=seed)
    table.insert(0, "motifs", name)
    return table


def map_tables(
    calls: CallSet,
    contact_map: ContactMap,
    plan: Mapping[float, int],
    model: str | Path | None,
    peaks: Sequence[Intervals],
    options: MapOptions,
    record: Record,
) -> Tables:
    """`fit` and, if there is a `plan` of thinned copies, `downsampling`."""
    if not any(entry["role"] == "map" and entry["name"] == contact_map.name for entry in record.inputs):
        record.uses(contact_map.path, contact_map.name, "map")
    runner, regions, seed = runner_of(options), on_map(calls, contact_map, record), options.get("seed") or 0
    tables = {"fit": fit_table(contact_map, regions, calls, runner)}
    if plan:
        caller, choice = downsampling.caller_of(calls, model, seed, record), downsampling.choice_of(calls)
        thinned = downsampling.call_copies(contact_map, regions, caller, choice, plan, seed, runner)
        tables["downsampling"] = downsampling.score_copies(thinned, plan, calls.inside(regions), peaks)
        record.parameters |= {"fractions": list(plan)[1:], "repeats": max(plan.values())}
    return tables
