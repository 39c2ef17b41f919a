"""The tables for each kind of evidence that needs no map, and all findings in words."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import convergence_tests, default_reach
from tadloom.biology.groups import make_groups
from tadloom.biology.profiles import profile
from tadloom.errors import InputError
from tadloom.evaluation.agreement import agreement
from tadloom.evaluation.peaks import peak_support
from tadloom.genome import Region, format_size, pair_chroms
from tadloom.intervals import intersection
from tadloom.io.limits import MAX_POSITION
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs
from tadloom.runs.matching import match_chroms, read_matching
from tadloom.runs.record import Record

FLANK = 500_000


def read_peaks(sources: Inputs | None, calls: CallSet, record: Record) -> list[Intervals]:
    return [
        Intervals.of(read_matching(source, calls, name, record), name, "count")
        for name, source in record.named(sources, "peaks").items()
    ]


def peaks_table(calls: CallSet, peaks: Sequence[Intervals]) -> pd.DataFrame:
    rows = [{"peaks": each.name, **peak_support(calls, each)} for each in peaks]
    profiles = profile(calls, make_groups(calls, []), peaks, max(FLANK, 3 * calls.resolution))
    return pd.DataFrame(rows).assign(fold_change=profiles["fold_changes"].fold_change)


def agreement_table(calls: CallSet, other: CallSet, record: Record) -> pd.DataFrame:
    """Exact agreement, and that within one bin, where both sets are known to have been called."""
    match_chroms(other.chroms, calls, other.name, record)
    with_domains = not (calls.domains.empty or other.domains.empty)
    ours = [*calls.chroms, *(region.chrom for region in calls.regions)]
    theirs = [*other.chroms, *other.chromsizes]
    other = other.respelled({chrom: chrom for chrom in theirs} | pair_chroms(theirs, ours))
    if calls.regions or other.regions:
        regions = calls.regions or [Region(chrom, 0, MAX_POSITION) for chrom in calls.chroms]
        regions = intersection(regions, other.regions) if other.regions else regions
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


def findings(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """A sentence for each measure of an evaluation; of several sets of calls, for each in turn."""
    summary = tables.get("summary")
    if summary is None or summary["calls"].nunique() == 1:
        yield from _sentences(tables)
        return
    for name in summary["calls"].unique():
        own = {kind: rows for kind, table in tables.items() if len(rows := table[table["calls"] == name])}
        yield from (f"{name}: {sentence}" for sentence in _sentences(own))


def _sentences(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    none = pd.DataFrame()
    for row in tables.get("summary", none).head(1).itertuples():
        if row.domains:
            yield (
                f"{row.domains:,} domains leave {row.gap_share:.1%} of the genome in gaps, and "
                f"{row.overlapping_share:.1%} of them cross another."
            )
    for row in tables.get("peaks", none).itertuples():
        yield (
            f"{row.matched:,} of {row.boundaries:,} boundaries ({row.precision:.1%}) have a peak of {row.peaks}, "
            f"against {row.chance:.1%} by chance."
        )
    for row in tables.get("agreement", none).itertuples():
        domains = f" and {row.domain_f1:.3f} for domains" if hasattr(row, "domain_f1") else ""
        matching = f"within {format_size(row.tolerance)}" if row.tolerance else "exactly"
        yield f"Matching {row.against} {matching}, F1 is {row.boundary_f1:.3f} for boundaries{domains}."
    for row in tables.get("convergence", none).head(1).itertuples():
        yield (
            f"Of {row.with_motifs:,} domains with a motif at both ends, {row.convergent:,} are convergent"
            + (
                f" ({row.convergent_share:.0%}, against {row.expected_share:.0%} by chance)."
                if row.with_motifs
                else "."
            )
        )
    if (fit := tables.get("fit")) is not None:
        shifted = f", against {fit.shifted_r2.mean():.3f} for shifted domains" if "shifted_r2" in fit else ""
        reach = format_size(fit.distance.max())
        yield f"TAD-adjR2 averages {fit.adjusted_r2.mean():.3f} over distances up to {reach}{shifted}."
    if (copies := tables.get("downsampling")) is not None:
        means = copies[copies.fraction < 1].groupby("fraction", sort=False).boundary_f1.mean()
        listed = ", ".join(f"{f1:.2f} with {100 * fraction:g}%" for fraction, f1 in means.items())
        yield f"On thinned maps, boundary F1 within one bin is {listed} of the reads."
