"""The tables of jointly called domains: each condition's, their gaps, and what becomes of each in a contrast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.comparing.design import Contrast, Design
from tadloom.comparing.tadloom.joint import Skeleton
from tadloom.comparing.tadloom.model import Effect
from tadloom.comparing.tadloom.planning import of_condition
from tadloom.domains import boundary_levels, domain_table
from tadloom.fdr import qvalues
from tadloom.intervals import EDGE, SPAN, by_chrom
from tadloom.parallel import Outcome


@dataclass(frozen=True, eq=False)
class JointDomains:
    design: Design
    spans: pd.DataFrame
    """`chrom`, `start`, `end`, `score` and `planned`: the span's row among those measured, or -1."""
    drawn: np.ndarray
    """Spans x conditions."""
    anchors: np.ndarray
    """Per boundary: whether a domain may end there."""

    @classmethod
    def of(cls, plans: Outcome, design: Design, present: np.ndarray, insulating: np.ndarray) -> "JointDomains":
        """`present` is boundaries x conditions. Domains end where one is called, or at `insulating` boundaries."""
        boundaries, planned = (plans.tables[name] for name in ("boundaries", "spans"))
        scores, anchors = plans.arrays["called"], np.zeros(len(present), dtype=bool)
        called, rows_on = by_chrom(planned[np.isfinite(scores).any(axis=1)]), by_chrom(boundaries)
        tables, drawn = [], []
        for chrom, rims in by_chrom(plans.tables["rims"]).items():
            rows, own = rows_on.get(chrom, boundaries[:0]), called.get(chrom, planned[:0])
            ends, positions = own[["start", "end"]].to_numpy(), rows.position.to_numpy()
            anchors[rows.index] = kept = insulating[rows.index] | np.isin(positions, ends)
            places = np.union1d(np.union1d(positions[kept], ends), rims[["start", "end"]])
            has = np.ones((len(places), len(design.conditions)), dtype=bool)
            has[np.searchsorted(places, positions[kept])] = present[rows.index[kept]]
            spans, which = Skeleton(has).domains(np.searchsorted(places, ends), np.isfinite(scores[own.index]))
            tables.append(pd.DataFrame({"chrom": chrom, "start": places[spans[:, 0]], "end": places[spans[:, 1]]}))
            drawn.append(which)
        best = np.fmax.reduce(scores, axis=1)
        known = planned.assign(score=np.where(best > 0, best, np.nan), planned=np.arange(len(planned)))
        table = pd.concat(tables, ignore_index=True).merge(known, how="left").fillna({"planned": -1})
        return cls(design, table.astype({"planned": int}), np.concatenate(drawn), anchors)

    @cached_property
    def _of_conditions(self) -> list[pd.DataFrame]:
        """Each condition's table, indexed as `spans`."""
        tables = []
        for has in self.drawn.T:
            parts = by_chrom(self.spans[has]) or {"": self.spans[:0]}
            each = (
                domain_table(chrom, rows.start.to_numpy(), rows.end.to_numpy(), score=rows.score.to_numpy())
                for chrom, rows in parts.items()
            )
            tables.append(pd.concat(each).set_axis(self.spans.index[has]))
        return tables

    def table(self) -> pd.DataFrame:
        return pd.concat(map(of_condition, self._of_conditions, self.design.conditions))

    def boundary_levels(self, boundaries: pd.DataFrame) -> np.ndarray:
        """The highest that each boundary has in any condition; 0 where it ends no domain."""
        levels = np.zeros(len(boundaries), dtype=np.int64)
        rows_on = by_chrom(boundaries[EDGE])
        for table in self._of_conditions:
            for chrom, domains in by_chrom(table[SPAN]).items():
                ends, level = boundary_levels(domains.start.to_numpy(), domains.end.to_numpy())
                rows = rows_on.get(chrom, boundaries[:0])
                found = pd.Series(level, ends).reindex(rows.position, fill_value=0).to_numpy()
                levels[rows.index] = np.maximum(levels[rows.index], found)
        return levels

    def gaps(self, regions: pd.DataFrame, rims: pd.DataFrame) -> pd.DataFrame:
        """The parts of the regions that are in no domain of any condition."""
        tables, domains_on, rims_on = [], by_chrom(self.spans), by_chrom(rims)
        for chrom, rows in by_chrom(regions).items():
            layers = rows, rims_on[chrom], domains_on.get(chrom, rows[:0])
            sides = [np.sort(each[["start", "end"]].to_numpy().T) for each in layers]
            cuts = np.unique(np.concatenate(sides, axis=1))
            compared, mapped, covered = (
                np.searchsorted(starts, cuts[:-1], "right") > np.searchsorted(ends, cuts[:-1], "right")
                for starts, ends in sides
            )
            table = pd.DataFrame({"chrom": chrom, "start": cuts[:-1], "end": cuts[1:]})
            tables.append(table.assign(reason=np.where(mapped, "no domain", "unmeasurable"))[compared & ~covered])
        return pd.concat(tables, ignore_index=True)

    def changes(self, contrast: Contrast, contact: Effect, turned: pd.DataFrame, fdr: float) -> pd.DataFrame:
        """Every domain of a contrast's two conditions. `turned` are the tested boundaries that only one of them has."""
        sides = {"reference": contrast.reference, "condition": contrast.condition}
        table = self.spans[SPAN].assign(
            **{role: self.design.conditions[place] for role, place in sides.items()},
            change="",
            **{f"level_{role}": self._of_conditions[place].level.astype("Int64") for role, place in sides.items()},
            log2_change=contact.change,
            pvalue=contact.pvalue,
        )
        table = table[self.drawn[:, list(sides.values())].any(axis=1)]
        table["qvalue"] = qvalues(table.pvalue)
        gained, lost = table.level_reference.isna(), table.level_condition.isna()
        relevelled = table.level_reference.ne(table.level_condition).fillna(False).to_numpy(dtype=bool)
        kinds = {"gained": gained, "lost": lost, "level": relevelled, "contact": table.qvalue < fdr}
        table["change"] = np.select(list(kinds.values()), list(kinds), "unchanged")
        turned_on, tests = by_chrom(turned), ["pvalue", "qvalue"]
        for chrom, rows in by_chrom(table[gained | lost]).items():
            table.loc[rows.index, tests] = turned_on[chrom][tests].to_numpy()[_deciding(rows, turned_on[chrom])]
        return table


def _deciding(domains: pd.DataFrame, turned: pd.DataFrame) -> np.ndarray:
    """For each domain the surest gained or lost boundary at its ends or, if there is none, inside it."""
    starts, ends, positions = domains[["start"]].to_numpy(), domains[["end"]].to_numpy(), turned.position.to_numpy()
    rank = 4 - 2 * ((starts <= positions) & (positions <= ends)) - 2 * ((starts == positions) | (positions == ends))
    return (rank + turned.pvalue.fillna(1).to_numpy()).argmin(axis=1)
