"""Called domains: what a caller returns, their hierarchy, the user's choice among them, and their tables."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.errors import InputError
from tadloom.fdr import qvalues
from tadloom.genome import Region, format_size, parse_size
from tadloom.parallel import Columns, Tables, as_table
from tadloom.signal.background import Background, runs, segments


@dataclass(frozen=True)
class Calls:
    """The domains and boundaries of one band, in edge numbers."""

    measurable: np.ndarray
    """Per bin: whether the method could use it."""
    edge_scores: np.ndarray
    """Per edge, 0 to `n_bins`: the score, NaN where it cannot be measured."""
    starts: np.ndarray
    ends: np.ndarray
    domain_scores: np.ndarray
    edge_pvalues: np.ndarray | None = None
    domain_pvalues: np.ndarray | None = None
    edge_columns: dict[str, np.ndarray] = field(default_factory=dict)
    """Further values per edge, for the tables of scores and boundaries."""
    sure_edges: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """Edges that are boundaries whether or not a domain ends there."""
    likely_spans: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), dtype=np.int64))
    """Rows of start and end: all that the method weighed as domains. Loops are sought at their corners."""
    likely_log_odds: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    """For each of those: of its start and its end as boundaries, and of itself as a domain."""
    loop_prior: np.ndarray = field(default_factory=lambda: np.zeros(4))
    """The log odds that such a span is a loop rise by these, times the log odds of its ends and its own, its log size,
    and the log contact on its arms."""

    @cached_property
    def boundaries(self) -> np.ndarray:
        """The ends of the domains and the sure edges, sorted."""
        return np.unique(np.concatenate([self.starts, self.ends, self.sure_edges])).astype(np.int64)

    def keeping(self, domains: np.ndarray) -> "Calls":
        """With only the marked domains."""
        pvalues = None if self.domain_pvalues is None else self.domain_pvalues[domains]
        starts, ends, scores = self.starts[domains], self.ends[domains], self.domain_scores[domains]
        return replace(self, starts=starts, ends=ends, domain_scores=scores, domain_pvalues=pvalues)


class Caller(Protocol):
    """A calling method with its options. It is picklable, and the same band always gives the same calls."""

    def band_width(self, resolution: int) -> int:
        """The number of diagonals that the method reads."""

    def __call__(self, band: Band, background: Background | None = None) -> Calls:
        """`background` is the band's, if it has been fitted already."""

    def describe(self) -> dict[str, Any]:
        """The options, for `run.json`; the entry `model` names the network."""


class Hierarchy(NamedTuple):
    level: np.ndarray
    """1 for a domain that nothing contains, else 1 more than its deepest container."""
    parent: np.ndarray
    """Index of the deepest container, then the smallest, then the leftmost; -1 for none."""
    overlaps: np.ndarray
    """Whether the domain crosses another."""


def hierarchy(starts: np.ndarray, ends: np.ndarray) -> Hierarchy:
    """Arrange distinct domains, in any order."""
    start, end = np.asarray(starts).tolist(), np.asarray(ends).tolist()
    level, parent, overlaps = [1] * len(start), [-1] * len(start), [False] * len(start)
    still_open: list[int] = []
    for i in np.lexsort((-np.asarray(ends), starts)).tolist():
        still_open = [j for j in still_open if end[j] > start[i]]
        for j in still_open:
            if end[j] < end[i]:
                overlaps[i] = overlaps[j] = True
        if containers := [j for j in still_open if end[j] >= end[i]]:
            parent[i] = max(containers, key=lambda j: (level[j], start[j] - end[j]))
            level[i] = level[parent[i]] + 1
        still_open.append(i)
    return Hierarchy(np.array(level, dtype=np.int64), np.array(parent, dtype=np.int64), np.array(overlaps, dtype=bool))


def boundary_levels(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted boundaries, and for each the larger of the numbers of domains that start and that end there."""
    edges = np.union1d(starts, ends).astype(np.int64)
    starting, ending = (np.bincount(np.searchsorted(edges, side), minlength=len(edges)) for side in (starts, ends))
    return edges, np.maximum(starting, ending)


def uncovered(starts: np.ndarray, ends: np.ndarray, n_bins: int) -> np.ndarray:
    """Which bins lie in no domain."""
    steps = np.bincount(starts, minlength=n_bins + 1) - np.bincount(ends, minlength=n_bins + 1)
    return np.cumsum(steps)[:n_bins] == 0


KINDS = LOOP, COMPARTMENT, PLAIN = "loop", "compartment", "plain"
"""What a domain is: it has a dot at its corner, the checkerboard explains both its ends, or neither."""
WIDEST = 3000
"""`max_size` widens the band to at most this many bins."""


@dataclass(frozen=True)
class DomainChoice:
    """Which of the called domains the user wants. Sizes are in base pairs."""

    min_size: int | None = None
    max_size: int | None = None
    flat: bool = False

    @classmethod
    def of(cls, min_size: int | str | None, max_size: int | str | None, flat: bool) -> "DomainChoice":
        least, most = (None if size is None else parse_size(size) for size in (min_size, max_size))
        if least and most and least > most:
            raise InputError(f"--min-size, {format_size(least)}, exceeds --max-size, {format_size(most)}; swap them.")
        return cls(least, most, flat)

    def describe(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    def band_width(self, resolution: int) -> int:
        """The diagonals that the longest wanted domain needs, with some for its flanks."""
        return min(round(1.1 * (self.max_size or 0) / resolution), WIDEST)

    def __call__(self, band: Band, calls: Calls, are_compartments: np.ndarray | bool = False) -> Calls:
        sizes = band.positions(calls.ends) - band.positions(calls.starts)
        kept = (sizes >= (self.min_size or 0)) & (sizes <= (self.max_size or np.inf))
        if self.flat:
            kept &= np.logical_not(are_compartments)
            kept[kept] = best_flat(calls.starts[kept], calls.ends[kept], (sizes * calls.domain_scores)[kept])
        return calls.keeping(kept)


def best_flat(starts: np.ndarray, ends: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Mark the intervals, no two overlapping, whose gains have the highest sum."""
    order = np.flatnonzero(gains > 0)
    order = order[np.argsort(ends[order], kind="stable")]
    earlier = np.searchsorted(ends[order], starts[order], side="right")
    best = np.zeros(len(order) + 1)
    for k, span in enumerate(order):
        best[k + 1] = max(best[k], best[earlier[k]] + gains[span])
    chosen, k = np.zeros(len(gains), dtype=bool), len(order)
    while k:
        chosen[order[k - 1]] = best[k] > best[k - 1]
        k = earlier[k - 1] if best[k] > best[k - 1] else k - 1
    return chosen


def domain_table(chrom: str, starts: np.ndarray, ends: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """Distinct domains of one chromosome, in base pairs, sorted and with their place in the hierarchy."""
    return as_table(_domain_columns(chrom, starts, ends, **columns))


def domain_ids(chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return np.array([f"{chrom}:{start}-{end}" for start, end in zip(starts, ends, strict=True)], dtype=object)


def _domain_columns(chrom: str, starts: np.ndarray, ends: np.ndarray, **columns: np.ndarray) -> Columns:
    level, parent, overlaps = hierarchy(starts, ends)
    names = domain_ids(chrom, starts, ends)
    unknown = np.full(len(starts), np.nan)
    table = _on(chrom, start=starts, end=ends, id=names, level=level, parent=np.array([*names, None])[parent])
    table |= {"score": unknown, "qvalue": unknown, "overlaps": overlaps} | columns
    order = np.lexsort([ends, starts])
    return {name: values[order] for name, values in table.items()}


def boundary_table(region: Region, resolution: int, positions: np.ndarray, **columns: object) -> pd.DataFrame:
    """Boundaries as intervals of half a bin either side, clipped to the region."""
    return pd.DataFrame({**_boundary_columns(region, resolution, positions), "chrom": region.chrom, **columns})


def _boundary_columns(region: Region, resolution: int, positions: np.ndarray) -> Columns:
    start, end = (np.clip(positions + side * (resolution // 2), region.start, region.end) for side in (-1, 1))
    return _on(region.chrom, start=start, end=end, position=positions)


def _on(chrom: str, **columns: np.ndarray) -> Columns:
    return {"chrom": np.array([chrom], dtype=object).repeat(len(next(iter(columns.values()))))} | columns


def call_tables(band: Band, calls: Calls) -> Tables:
    """The tables of one region. Their q-values wait for `with_qvalues`, which needs the whole genome."""
    return {name: as_table(columns) for name, columns in call_columns(band, calls).items()}


def call_columns(band: Band, calls: Calls) -> dict[str, Columns]:
    """`call_tables` as arrays."""
    chrom = band.region.chrom
    pvalues = np.full(band.n_bins + 1, np.nan) if calls.edge_pvalues is None else calls.edge_pvalues
    edges, levels = calls.boundaries, np.zeros(band.n_bins + 1, dtype=np.int64)
    np.put(levels, *boundary_levels(calls.starts, calls.ends))
    scored = np.flatnonzero(~np.isnan(calls.edge_scores))
    per_edge = {"pvalue": pvalues, **calls.edge_columns}
    boundaries = _boundary_columns(band.region, band.resolution, band.positions(edges)) | {
        "score": np.nan_to_num(calls.edge_scores[edges]),
        "qvalue": np.full(len(edges), np.nan),
        "boundary_level": levels[edges],
    }
    scores = _on(chrom, position=band.positions(scored), score=calls.edge_scores[scored])
    return {
        "domains": _domain_columns(
            chrom,
            band.positions(calls.starts),
            band.positions(calls.ends),
            score=calls.domain_scores,
            pvalue=np.full(len(calls.starts), np.nan) if calls.domain_pvalues is None else calls.domain_pvalues,
        ),
        "boundaries": boundaries | {name: values[edges] for name, values in per_edge.items()},
        "gaps": _gap_columns(band, calls),
        "scores": scores | {name: values[scored] for name, values in per_edge.items()},
    }


def _gap_columns(band: Band, calls: Calls) -> Columns:
    mapped = np.zeros(band.n_bins, dtype=bool)
    for start, end in segments(calls.measurable, band.resolution):
        mapped[start:end] = True
    outside = uncovered(calls.starts, calls.ends, band.n_bins)
    spans = np.concatenate([runs(outside & ~mapped), runs(outside & mapped)])
    spans = spans[np.argsort(spans[:, 0])]
    (starts, ends), reasons = band.positions(spans).T, np.where(mapped[spans[:, 0]], "no domain", "unmeasurable")
    return _on(band.region.chrom, start=starts, end=ends, reason=reasons.astype(object))


def without_tests(tables: Tables) -> Tables:
    return {name: table.assign(pvalue=np.nan) if "pvalue" in table else table for name, table in tables.items()}


def with_qvalues(tables: Tables, spans_per_edge: int) -> Tables:
    """The q-values correct for every edge and span that could have been called, not only those that were."""
    domains, boundaries, scores = tables["domains"], tables["boundaries"], tables["scores"]
    edges = scores[["chrom", "position"]].assign(qvalue=qvalues(scores.pvalue))
    found = boundaries[["chrom", "position"]].merge(edges, how="left").qvalue
    return tables | {
        "domains": domains.assign(qvalue=qvalues(domains.pvalue, tests=len(scores) * spans_per_edge)),
        "boundaries": boundaries.assign(qvalue=found.fillna(boundaries.pvalue)),  # A gap's edge has a p-value of 1.
    }
