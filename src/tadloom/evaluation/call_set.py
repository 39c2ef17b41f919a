"""A set of calls, reduced to the positions that the measures need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadloom.evaluation.scope import inside
from tadloom.genome import Region, find_chrom

Spans = dict[str, np.ndarray]
"""Per chromosome that has any, the distinct items as sorted rows: a boundary's position, or a domain's two ends."""


@dataclass(frozen=True)
class CallSet:
    boundaries: Spans
    domains: Spans
    has_domains: bool = True
    """False for a list of boundaries, as opposed to a caller that found no domain."""

    @classmethod
    def of(cls, domains: pd.DataFrame, boundaries: pd.DataFrame | None = None) -> "CallSet":
        """Without a table of boundaries, they are the ends of the domains."""
        spans = _spans(domains[domains.end > domains.start], ["start", "end"])
        if boundaries is None:
            return cls({chrom: np.unique(rows)[:, None] for chrom, rows in spans.items()}, spans)
        return cls(_spans(boundaries, ["position"]), spans, has_domains=bool(spans))

    def spelled_as(self, chroms: Iterable[str]) -> "CallSet":
        known = list(chroms)
        boundaries, domains = (
            {find_chrom(chrom, known) or chrom: rows for chrom, rows in side.items()}
            for side in (self.boundaries, self.domains)
        )
        return CallSet(boundaries, domains, self.has_domains)

    def inside(self, regions: Sequence[Region]) -> "CallSet":
        """The calls that lie wholly in one of the regions."""
        return CallSet(_inside(self.boundaries, regions), _inside(self.domains, regions), self.has_domains)


def count(spans: Spans) -> int:
    return sum(map(len, spans.values()))


def _spans(table: pd.DataFrame, columns: list[str]) -> Spans:
    return {
        str(chrom): np.unique(rows[columns].to_numpy(np.int64), axis=0)
        for chrom, rows in table.groupby("chrom", sort=False)
    }


def _inside(spans: Spans, regions: Sequence[Region]) -> Spans:
    kept = {chrom: rows[inside(regions, chrom, rows[:, 0], rows[:, -1])] for chrom, rows in spans.items()}
    return {chrom: rows for chrom, rows in kept.items() if len(rows)}
