"""A set of calls: the one form in which domains and boundaries are analysed, judged and drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.intervals import EDGE, arrays_by_chrom, in_regions
from tadloom.io.limits import MAX_POSITION


def contrast_names(changes: pd.DataFrame) -> pd.Series:
    """Each row's contrast: its condition, with the reference too if there are several."""
    names = changes["condition"].astype(str)
    several = "reference" in changes and changes["reference"].nunique() > 1
    return names + " vs " + changes["reference"].astype(str) if several else names


@dataclass(frozen=True, eq=False)
class CallSet:
    """Made by `load_calls`. Its tables are never changed: each method that narrows it returns another."""

    name: str
    domains: pd.DataFrame
    """chrom, start, end, level and the input's other columns (a comparison's has `condition`); it may be empty."""
    boundaries: pd.DataFrame
    """chrom, position and the input's other columns, in genome order. A result's need not be ends of domains."""
    edges: pd.DataFrame
    """The background, chrom and position in genome order: every measurable edge, the boundaries among them."""
    resolution: int
    chromsizes: Mapping[str, int] = field(default_factory=dict)
    """From here to `run`, these are a result's. A BED file leaves them as they are."""
    regions: Sequence[Region] = ()
    """Those that were analysed."""
    kind: str = "call"
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """The other tables, such as `scores`, `changes` and `strengths`."""
    run: Mapping[str, Any] = field(default_factory=dict)
    format: str | None = None
    """This and all below are a file's or a table's."""
    looks_like: str | None = None
    """`domains` or `boundaries`, whatever the rows were taken for."""
    placed: bool = False
    """Whether it took read options to place them, as calls in bin numbers do."""
    warnings: tuple[str, ...] = ()

    @property
    def is_result(self) -> bool:
        return bool(self.run)

    @property
    def assembly(self) -> str | None:
        return self.run.get("assembly")

    @property
    def parameters(self) -> Mapping[str, Any]:
        return self.run.get("parameters", {})

    @property
    def chroms(self) -> list[str]:
        return list(self.edges_on)

    @property
    def covered(self) -> Sequence[Region]:
        """The regions or, as a BED file has none, its chromosomes without an end."""
        return self.regions or [Region(chrom, 0, MAX_POSITION) for chrom in self.chroms]

    @cached_property
    def edges_on(self) -> dict[str, np.ndarray]:
        """The positions of each chromosome's edges."""
        return {chrom: positions for chrom, (positions,) in arrays_by_chrom(self.edges, "position").items()}

    @cached_property
    def boundaries_on(self) -> dict[str, np.ndarray]:
        return {chrom: positions for chrom, (positions,) in arrays_by_chrom(self.boundaries, "position").items()}

    @property
    def conditions(self) -> list[str]:
        """Those that have domains of their own, in order: of a comparison or time course, and otherwise none."""
        return list(map(str, self.run["conditions"])) if self.is_result and "condition" in self.domains else []

    def of_condition(self, condition: str | None) -> "CallSet":
        """With only the domains of one of the `conditions`. Without conditions, all domains are any sample's."""
        if not self.conditions:
            return self
        return replace(self, domains=self.domains[self.domains["condition"].astype(str) == condition])

    def scores(self, condition: str | None = None, sample: str | None = None) -> pd.DataFrame:
        """chrom, position and score: those of the sample if it has its own, else of the condition, else of all."""
        table = self.tables.get("scores", self.edges.head(0).assign(score=np.nan))
        if sample and "sample_scores" in self.tables:
            table = self.tables["sample_scores"][self.tables["sample_scores"]["sample"] == sample]
        elif "score_1" in table:
            is_reference = condition == self.run["conditions"][0]
            role, column = ("reference", "score_1") if is_reference else ("condition", "score_2")
            table = table[table[role] == condition].rename(columns={column: "score"})
        elif "condition" in table:
            table = table[table.condition == condition]
        return table[[*EDGE, "score"]].dropna().drop_duplicates(EDGE)

    def strengths_by(self, column: str, order: Sequence[str]) -> pd.DataFrame:
        """Boundaries x the samples or conditions in `order`: the mean strength."""
        return self.tables["strengths"].pivot_table("strength", EDGE, column).reindex(columns=order)

    def inside(self, regions: Sequence[Region]) -> "CallSet":
        """With only the domains and boundaries that lie wholly in one of the regions, against the same background."""
        domains, boundaries = (in_regions(each, regions, wholly=True) for each in (self.domains, self.boundaries))
        return replace(self, domains=domains, boundaries=boundaries, regions=regions)

    def touching(self, regions: Sequence[Region]) -> "CallSet":
        """As if only these regions had been analysed, with the domains that reach into them."""
        return replace(self._changed(lambda table: in_regions(table, regions, wholly=False)), regions=regions)

    def respelled(self, spelling: Mapping[str, str]) -> "CallSet":
        """On only the chromosomes that `spelling` has, under the names that it gives them."""
        return replace(
            self._changed(lambda table: table.assign(chrom=table["chrom"].map(spelling)).dropna(subset="chrom")),
            chromsizes={spelling[chrom]: size for chrom, size in self.chromsizes.items() if chrom in spelling},
            regions=[each._replace(chrom=spelling[each.chrom]) for each in self.regions if each.chrom in spelling],
        )

    def need_domains(self) -> pd.DataFrame:
        if self.domains.empty:
            raise InputError(f"{self.name} holds no domains; give a result of `tadloom call` or a BED file of domains.")
        return self.domains

    def need_boundaries(self) -> pd.DataFrame:
        if self.boundaries.empty:
            raise InputError(f"{self.name} has no boundaries, so there is nothing to analyse.")
        return self.boundaries

    def _changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "CallSet":
        """With the same change to every table that lies along the genome."""
        own = {name: change(getattr(self, name)).reset_index(drop=True) for name in ("domains", "boundaries", "edges")}
        tables = {name: change(table).reset_index(drop=True) for name, table in self.tables.items() if "chrom" in table}
        return replace(self, tables=tables, **own)
