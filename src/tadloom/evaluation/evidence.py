"""The tables for each kind of evidence that needs no map, and all findings in words."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import convergence_tests, default_reach, stranded
from tadloom.biology.features import Features
from tadloom.biology.groups import make_groups
from tadloom.biology.matching import match_chroms, match_intervals
from tadloom.biology.profiles import profile
from tadloom.errors import InputError
from tadloom.evaluation.agreement import agreement
from tadloom.evaluation.call_set import CallSet
from tadloom.evaluation.peaks import peak_support
from tadloom.evaluation.scope import analysed, overlaps
from tadloom.genome import Region, format_size
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.limits import MAX_POSITION
from tadloom.io.tables import TableSource

FLANK = 500_000


def read_peaks(sources: Mapping[str, TableSource], features: Features) -> list[Intervals]:
    return [
        Intervals.of(match_intervals(read_intervals(source), features, name), name, "count")
        for name, source in sources.items()
    ]


def peaks_table(features: Features, calls: CallSet, peaks: Sequence[Intervals]) -> pd.DataFrame:
    rows = [{"peaks": each.name, **peak_support(calls.boundaries, each, features.resolution)} for each in peaks]
    profiles = profile(features, make_groups(features, []), peaks, max(FLANK, 3 * features.resolution))
    return pd.DataFrame(rows).assign(fold_change=profiles["fold_changes"].fold_change)


def agreement_table(features: Features, calls: CallSet, other: Features, regions: list[Region] | None) -> pd.DataFrame:
    """Exact agreement, and that within one bin, where both sets are known to have been called."""
    match_chroms(other.chroms, features, other.name)
    chroms = [*features.chroms, *(region.chrom for region in regions or [])]
    reference = CallSet.of(other.domains, other.boundaries).spelled_as(chroms)
    if theirs := analysed(other):
        regions = overlaps(regions or [Region(chrom, 0, MAX_POSITION) for chrom in features.chroms], theirs)
    if regions is not None:
        calls, reference = calls.inside(regions), reference.inside(regions)
    if not calls.boundaries or not reference.boundaries:
        raise InputError(f"{features.name} and {other.name} cover different regions, so they cannot be compared.")
    if lone := sorted(calls.boundaries.keys() ^ reference.boundaries.keys()):
        features.warn(
            f"only one of {features.name} and {other.name} has calls on {', '.join(lone)}, and they count as "
            "unmatched; choose chromosomes with --region to leave them out."
        )
    one_bin = max(features.resolution, other.resolution if other.result else 0)
    return pd.DataFrame([{"against": other.name, **row} for row in agreement(calls, reference, [0, one_bin])])


def convergence_table(features: Features, motifs: TableSource, name: str, seed: int) -> pd.DataFrame:
    sites = match_intervals(stranded(read_intervals(motifs), name), features, name)
    table = convergence_tests(features, sites, default_reach(features.resolution), seed=seed)
    table.insert(0, "motifs", name)
    return table


def findings(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """A sentence for each measure of an evaluation."""
    none = pd.DataFrame()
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
        yield f"TAD-adjR2 averages {fit.adjusted_r2.mean():.3f} over distances up to {format_size(fit.distance.max())}."
    if (copies := tables.get("downsampling")) is not None:
        means = copies[copies.fraction < 1].groupby("fraction", sort=False).boundary_f1.mean()
        listed = ", ".join(f"{f1:.2f} with {100 * fraction:g}%" for fraction, f1 in means.items())
        yield f"On thinned maps, boundary F1 within one bin is {listed} of the reads."
