"""The published method's options, and its three analyses."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from tadloom.comparing.design import Design
from tadloom.comparing.given import account_for_all, edges_within, read_given
from tadloom.comparing.patterns import pattern_of
from tadloom.comparing.series import warn_if_empty, warn_if_shallow
from tadloom.comparing.tables import change_table, consensus_tables, summary_table
from tadloom.comparing.tadcompare.gaps import eigenvector_gaps
from tadloom.comparing.tadcompare.types import published_types
from tadloom.domains import boundary_table
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome, Tables
from tadloom.runs.study import Study

CUTOFFS = {"compare": 1.5, "consensus": 3.0, "timecourse": 3.0}
"""The published score of a boundary in each analysis."""
BAND_WINDOWS = 3
"""The band is this many windows wide, so that a window can jump a short gap without going back to the file."""
TOO_FEW = "too few informative bins in common for boundary scores"
UNSCORED = "no boundary score: the bin is not informative in every map"
START_ONLY = "TADCompare tests only the ends of domains"
SMALLEST_GAP = 1e-12
"""Stands for a gap of 0 under the logarithm."""


class _Bins(NamedTuple):
    """The bins of a region, which turn its edge numbers into tables."""

    region: Region
    resolution: int

    def positions(self, edges: np.ndarray) -> np.ndarray:
        return self.region.start + edges * self.resolution

    def edges(self, edges: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"chrom": self.region.chrom, "position": self.positions(edges)})

    def boundaries(self, edges: np.ndarray, score: np.ndarray | float = np.nan) -> pd.DataFrame:
        return boundary_table(*self, self.positions(edges), score=score, qvalue=np.nan, boundary_level=np.nan)


@dataclass(frozen=True)
class TADCompare:
    boundary_cutoff: float | None = None
    """None follows the analysis."""
    window: int = 15
    gap_threshold: float = 0.2
    log_gaps: bool = False
    differential_cutoff: float = 2.0
    shift: int = 5
    score_cuts: ClassVar[tuple[float, float]] = (2, 4)
    strength_label: ClassVar[str] = "Boundary score"

    def settings(self, analysis: str, resolution: int) -> dict[str, Any]:
        return asdict(self) | {"boundary_cutoff": self._cutoff(analysis)}

    def columns(self, analysis: str) -> list[str]:
        return ["condition", "time"] if analysis == "timecourse" else ["condition"]

    def compare(self, study: Study, design: Design, domains: Sequence[Any]) -> Tables:
        """Two maps as in the R package; more through each condition's consensus score."""
        given = read_given(domains, design, study) if domains else None
        as_pair, tables_of = len(study.maps) == 2, partial(self._compared, given)
        tables = self._over(study, design, as_pair, tables_of, doing="Comparing")
        changes = account_for_all(tables["changes"], given, design, study.resolution)
        return tables | {"changes": changes, "summary": summary_table(changes, design.pairs)}

    def consensus(self, study: Study, design: Design, union: bool) -> Tables:
        return self._over(study, design, False, partial(self._agreed, union), doing="Scoring")

    def timecourse(self, study: Study, design: Design) -> Tables:
        return self._over(study, design, False, self._followed, doing="Scoring")

    def _over(self, study: Study, design: Design, *arguments: Any, doing: str) -> Tables:
        warn_if_shallow(study, design)
        tables = study.over_regions(self._on_region, study.maps, design, *arguments, doing=doing).tables
        warn_if_empty(study, tables["boundaries"])
        return tables

    def _cutoff(self, analysis: str) -> float:
        return CUTOFFS[analysis] if self.boundary_cutoff is None else self.boundary_cutoff

    def _on_region(
        self, region: Region, maps: list[ContactMap], design: Design, as_pair: bool, tables_of: Callable[..., Tables]
    ) -> Outcome:
        """The tables that an analysis makes of a region's gaps. A pair shares its windows; otherwise no maps do."""
        rows, masked = [], []
        for together in [maps] if as_pair else [[each] for each in maps]:
            bands = [each.band(region, BAND_WINDOWS * self.window) for each in together]
            masked += [entry for each, band in zip(together, bands, strict=True) for entry in band.masked(each.name)]
            rows.append(eigenvector_gaps(together, bands, self.window, self.gap_threshold, inclusive=not as_pair))
        gaps = np.vstack(rows).T
        if len(edges := np.flatnonzero(np.isfinite(gaps).all(axis=1))) < 2:
            return Outcome(skipped=TOO_FEW)
        gaps = np.log(np.maximum(gaps[edges], SMALLEST_GAP)) if self.log_gaps else gaps[edges]
        return Outcome(tables_of(_Bins(region, maps[0].resolution), design, edges, gaps), masked=masked)

    def _compared(
        self, given: pd.DataFrame | None, bins: _Bins, design: Design, edges: np.ndarray, gaps: np.ndarray
    ) -> Tables:
        scores = (
            np.column_stack([_z_scores(column) for column in gaps.T]) if len(design.names) == 2 else _z_scores(gaps)
        )
        medians, median_gaps = _by_condition(scores, design), _by_condition(gaps, design)
        domains = None if given is None else edges_within(given, *bins)
        listed = np.zeros(len(edges), dtype=bool)
        changes, score_tables = [], []
        for place, condition in enumerate(design.conditions[1:], 1):
            names = {"reference": design.conditions[0], "condition": condition}
            pair = pd.DataFrame(
                {"score_1": medians[:, 0], "score_2": medians[:, place]}
                | {"differential_score": _z_scores(median_gaps[:, 0] - median_gaps[:, place])},
                index=edges,
            )
            changes.append(self._changes(bins, pair, domains, **names))
            score_tables.append(bins.edges(edges).assign(**pair.reset_index(drop=True), **names))
            listed |= np.isin(bins.positions(edges), changes[-1].position)
        boundaries = bins.boundaries(edges[listed], medians[listed].max(axis=1))
        return {
            "changes": design.sorted(pd.concat(changes), [bins.region.chrom]),
            "boundaries": boundaries,
            "strengths": design.strength_table(boundaries, scores[listed], np.nan),
            "scores": design.sorted(pd.concat(score_tables), [bins.region.chrom]),
        }

    def _changes(
        self, bins: _Bins, pair: pd.DataFrame, domains: pd.DataFrame | None, reference: str, condition: str
    ) -> pd.DataFrame:
        """One contrast, from its scores by edge."""
        strong = pair[["score_1", "score_2"]] > self._cutoff("compare")
        if domains is None:
            edges = pair.index[strong.any(axis=1)].to_numpy()
            typed = in_both = np.ones(len(edges), dtype=bool)
        else:
            edges = np.setdiff1d(domains[["start", "end"]], -1)
            ends = [np.isin(edges, domains.end[domains.condition == name]) for name in (reference, condition)]
            typed, in_both = np.isin(edges, domains.end) & np.isin(edges, pair.index), ends[0] & ends[1]
        rows = pair.reindex(edges).reset_index(drop=True)
        change = np.full(len(edges), "untested", dtype=object)
        change[typed] = published_types(
            edges[typed],
            rows.differential_score.to_numpy()[typed],
            strong.all(axis=1)[edges[typed]].to_numpy(),
            in_both[typed],
            self.differential_cutoff,
            self.shift,
        )
        boundaries = bins.boundaries(edges)
        return change_table(
            boundaries,
            reference,
            condition,
            change=change,
            strength_reference=rows.score_1,
            strength_condition=rows.score_2,
            reason=rows.score_1.isna().map({True: UNSCORED, False: START_ONLY}).mask(typed),
            differential_score=rows.differential_score,
            **_families(bins.region.chrom, boundaries.position[typed], change[typed]),
        )

    def _agreed(self, union: bool, bins: _Bins, design: Design, edges: np.ndarray, gaps: np.ndarray) -> Tables:
        scores = _z_scores(gaps)
        median, present = np.median(scores, axis=1), scores >= self._cutoff("consensus")
        kept = present.any(axis=1) if union else median >= self._cutoff("consensus")
        boundaries = bins.boundaries(edges[kept], median[kept])
        strengths = design.strength_table(boundaries, scores[kept], np.nan).assign(present=present[kept].ravel())
        tables = consensus_tables(design, boundaries, present[kept], bins.edges(edges), scores)
        return tables | {"strengths": strengths}

    def _followed(self, bins: _Bins, design: Design, edges: np.ndarray, gaps: np.ndarray) -> Tables:
        scores = _z_scores(gaps)
        medians = _by_condition(scores, design)
        present = medians >= self._cutoff("timecourse")
        kept = present.any(axis=1)
        boundaries = bins.boundaries(edges[kept], np.median(medians[kept], axis=1))
        patterns = pd.array([pattern_of(row) for row in present[kept].tolist()], dtype="str")
        every = bins.edges(edges).merge(pd.DataFrame({"condition": design.conditions}), "cross")
        every.insert(2, "score", medians.ravel())
        return {
            "boundaries": boundaries.assign(pattern=patterns, pvalue=np.nan, log2_change=np.nan),
            "strengths": design.strength_table(boundaries, scores[kept], np.nan),
            "scores": every,
        }


def _z_scores(values: np.ndarray) -> np.ndarray:
    """0 throughout for values that differ only by rounding, such as a map's gaps minus its own."""
    spread = values.std(ddof=1)
    return (values - values.mean()) / spread if spread > 1e-6 else np.zeros_like(values)


def _by_condition(values: np.ndarray, design: Design) -> np.ndarray:
    """Edges x conditions: the median of each condition's maps."""
    groups = np.array(design.groups)
    return np.column_stack([np.median(values[:, groups == name], axis=1) for name in design.conditions])


def _families(chrom: str, positions: pd.Series, change: np.ndarray) -> dict[str, pd.Series]:
    """The spans between the neighbours of each split and merge, by row."""
    reference, condition = {}, {}
    for place in np.flatnonzero(np.isin(change, ("split", "merge"))):
        before, here, after = positions.iloc[place - 1 : place + 2]
        whole, parts = f"{chrom}:{before}-{after}", f"{chrom}:{before}-{here};{chrom}:{here}-{after}"
        row = positions.index[place]
        reference[row], condition[row] = (whole, parts) if change[place] == "split" else (parts, whole)
    return {
        "domains_reference": pd.Series(reference, dtype="str"),
        "domains_condition": pd.Series(condition, dtype="str"),
    }
