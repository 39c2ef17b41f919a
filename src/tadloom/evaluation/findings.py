"""What `evaluate` found, in words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from tadloom.genome import format_size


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
        share = f" ({row.convergent_share:.0%}, against {row.expected_share:.0%} by chance)" if row.with_motifs else ""
        yield f"Of {row.with_motifs:,} domains with a motif at both ends, {row.convergent:,} are convergent{share}."
    if (fit := tables.get("fit")) is not None:
        shifted = f", against {fit.shifted_r2.mean():.3f} for shifted domains" if "shifted_r2" in fit else ""
        reach = format_size(fit.distance.max())
        yield f"TAD-adjR2 averages {fit.adjusted_r2.mean():.3f} over distances up to {reach}{shifted}."
    if (copies := tables.get("downsampling")) is not None:
        means = copies[copies.fraction < 1].groupby("fraction", sort=False).boundary_f1.mean()
        listed = ", ".join(f"{f1:.2f} with {100 * fraction:g}%" for fraction, f1 in means.items())
        yield f"On thinned maps, boundary F1 within one bin is {listed} of the reads."
