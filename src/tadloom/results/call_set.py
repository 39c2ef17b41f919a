"""A set of calls, the one form in which they are analysed and drawn, from a result, a folder, a BED file or a table."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tadloom.domains import COMPARTMENT, boundary_levels, hierarchy
from tadloom.errors import InputError
from tadloom.genome import Region, format_size
from tadloom.intervals import EDGE, SPAN, arrays_by_chrom, by_chrom, in_genome_order, in_regions
from tadloom.io.calls import are_bins_of_a_track, read_calls
from tadloom.io.limits import MAX_POSITION
from tadloom.io.tables import warnings_of
from tadloom.results.result import Result, load

log = logging.getLogger(__name__)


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

    def without_compartments(self) -> "CallSet":
        """With only the domains that are TADs. Their levels and parents, and the boundaries' levels, follow."""
        if "kind" not in self.domains or not (blocks := self.domains["kind"] == COMPARTMENT).any():
            return self
        domains = self.domains[~blocks].reset_index(drop=True)
        level, parent, ends = (
            np.ones(len(domains), dtype=np.int64),
            np.full(len(domains), -1),
            [self.edges[:0].assign(level=0)],
        )
        for rows in domains.groupby(list(domains.filter(["chrom", "condition"]))).indices.values():
            starts, stops = (domains[side].to_numpy()[rows] for side in ("start", "end"))
            level[rows], within, _ = hierarchy(starts, stops)
            parent[rows] = np.where(within < 0, -1, rows[within])
            positions, counts = boundary_levels(starts, stops)
            ends.append(pd.DataFrame({"chrom": domains["chrom"][rows[0]], "position": positions, "level": counts}))
        counted = self.boundaries[EDGE].join(pd.concat(ends).groupby(EDGE)["level"].max(), on=EDGE)["level"]
        return replace(
            self,
            domains=domains.assign(level=level, parent=domains["id"].reindex(parent).array),
            boundaries=self.boundaries.assign(boundary_level=counted.fillna(0).astype(np.int64)),
            tables={**self.tables, "compartment_domains": self.domains[blocks]},
        )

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


Source: TypeAlias = Result | pd.DataFrame | str | Path
Sources: TypeAlias = Source | Sequence[Source] | Mapping[str, Source]
"""One set of calls, several in order, or several by name."""

REACH = 1_500_000
"""A BED file does not say what was measurable, so the genome counts as such this far from any of its boundaries."""
OFF_GRID_RESOLUTION = 10_000
"""The bin size taken for calls that lie on no grid."""


def is_result(source: Source) -> bool:
    return isinstance(source, Result) or (isinstance(source, str | Path) and Path(source).is_dir())


def result_in(source: Source | None) -> Result | None:
    """The result that a source is or holds; None for a file or a table."""
    if isinstance(source, str | Path) and Path(source).is_dir():
        return load(source)
    return source if isinstance(source, Result) else None


def load_calls(
    source: Source,
    intervals: str | None = None,
    *,
    assume: str | None = None,
    reading: Mapping[str, Any] | None = None,
    like: CallSet | None = None,
) -> CallSet:
    """Read calls. The read options in `reading` place those that are in bin numbers.

    The rows of a table are what its format says, else what the user says in `intervals`, else what we `assume`, else
    what they look like. If `intervals` was said of another table, `like`, it holds only for rows that look the same.
    """
    if intervals not in (None, "domains", "boundaries"):
        raise InputError(f"intervals must be 'domains' or 'boundaries', not {intervals!r}.")
    path, result = Path(source) if isinstance(source, str | Path) else None, result_in(source)
    if result is None:
        listed, name = read_calls(source, reading or {}), path.name.partition("::")[0] if path else "the table"
        if like and like.looks_like not in (None, listed.looks_like):
            intervals = None
        calls = _from_intervals(listed.table, name, listed.holds or intervals or assume or listed.looks_like)
        warnings = warnings_of(listed.table)
        if not (listed.holds or intervals) and are_bins_of_a_track(listed.table):
            raise InputError(
                f"{name} looks like a track with a value for every bin, not like calls; if its rows are calls, give it "
                f"as {name}::domains or {name}::boundaries."
            )
        if intervals and listed.holds not in (None, intervals) and not like:
            raise InputError(f"{name} holds {listed.holds}, as its format is {listed.format}; leave out --intervals.")
        return replace(
            calls, format=listed.format, looks_like=listed.looks_like, placed=listed.placed, warnings=warnings
        )
    name = path.resolve().name if path else f"the {result.kind} result"
    if intervals and (like is None or like.is_result):
        raise InputError(f"--intervals applies to a BED file, and {name} is a result; leave it out.")
    return calls_of(result, name)


def calls_of(result: Result, name: str) -> CallSet:
    tables, run = result.tables, result.run
    if (boundaries := tables.get("boundaries", tables.get("changes"))) is None:
        raise InputError(
            f"{name} is a result of `tadloom {result.kind}`, which has no boundaries; "
            "give a result of call, compare, consensus or timecourse, or a BED file."
        )
    boundaries, resolution = in_genome_order(boundaries.drop_duplicates(EDGE), "position"), int(run["resolution"])
    if "scores" in tables:
        edges = in_genome_order(pd.concat([tables["scores"][EDGE], boundaries[EDGE]]).drop_duplicates(), "position")
    else:
        edges = _edges_near(boundaries, resolution)
    loops = {name: _between_anchors(tables[name]) for name in tables.keys() & {"loops", "loop_changes"}}
    return CallSet(
        name,
        tables.get("domains", _no_domains()),
        boundaries,
        edges,
        resolution,
        chromsizes=run.get("chromsizes") or {},
        regions=[Region(*region) for region in run.get("regions") or []],
        kind=result.kind,
        tables={name: table for name, table in tables.items() if name not in ("domains", "boundaries")} | loops,
        run=run,
    )


def _between_anchors(loops: pd.DataFrame) -> pd.DataFrame:
    """With `chrom`, and `start` and `end` at the middles of the anchors, so that a loop is also a span."""
    start, end = ((loops[f"start{side}"] + loops[f"end{side}"]) // 2 for side in "12")
    return loops.assign(chrom=loops["chrom1"], start=start, end=end)


def _from_intervals(table: pd.DataFrame, name: str, intervals: str) -> CallSet:
    if table.empty:
        raise InputError(f"{name} has no intervals, so there is nothing to analyse.")
    table = in_genome_order(table.drop_duplicates(SPAN), "start", "end")
    if intervals == "domains":
        domains, boundaries = _arrange(table.drop(columns="position", errors="ignore"))
    else:
        domains = _no_domains()
        boundaries = table.assign(position=(table["start"] + table["end"]) // 2).drop_duplicates(EDGE)
        boundaries = in_genome_order(boundaries, "position")
    resolution = _bin_size(boundaries, table["end"] - table["start"])
    log.info("Read %s as %s %s, on bins of %s.", name, f"{len(table):,}", intervals, format_size(resolution))
    return CallSet(name, domains, boundaries, _edges_near(boundaries, resolution), resolution)


def _no_domains() -> pd.DataFrame:
    return pd.DataFrame({"chrom": pd.Series(dtype=str)} | {c: pd.Series(dtype=int) for c in ("start", "end", "level")})


def _arrange(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The domains with their levels, and their boundaries."""
    domains, boundaries = [], []
    for chrom, rows in by_chrom(table).items():
        starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
        domains.append(rows.assign(level=hierarchy(starts, ends).level))
        positions, levels = boundary_levels(starts, ends)
        boundaries.append(pd.DataFrame({"chrom": chrom, "position": positions, "boundary_level": levels}))
    return pd.concat(domains, ignore_index=True), pd.concat(boundaries, ignore_index=True)


def _bin_size(boundaries: pd.DataFrame, lengths: pd.Series) -> int:
    """The grid on which the boundaries lie. The last of a chromosome is left out: it may be the chromosome's end."""
    steps = [np.diff(rows["position"].to_numpy()[:-1]) for rows in by_chrom(boundaries).values()]
    size = int(np.gcd.reduce(np.concatenate(steps)))
    if size < 500 or sum(map(len, steps)) < 5:
        return OFF_GRID_RESOLUTION
    shortest = int(lengths.mode().iloc[0])  # Boundaries that are evenly spaced still tell the bin by their width.
    return int(np.gcd(size, shortest)) if np.gcd(size, shortest) >= 500 else size


def _edges_near(boundaries: pd.DataFrame, resolution: int) -> pd.DataFrame:
    """The edges within `REACH` of a boundary; a boundary off the grid takes the place of the edge nearest to it."""
    parts = [boundaries[EDGE].head(0)]
    steps = np.arange(-(reach := max(REACH // resolution, 10)), reach + 1)
    for chrom, rows in by_chrom(boundaries).items():
        positions = rows["position"].to_numpy()
        own = np.rint((positions - positions[0]) / resolution).astype(np.int64)
        others = positions[0] + np.setdiff1d(own[:, None] + steps, own) * resolution
        if len(positions) >= 10:  # With so many, the outermost boundaries tell where the chromosome ends.
            others = others[(others > positions[0]) & (others < positions[-1])]
        parts.append(pd.DataFrame({"chrom": chrom, "position": np.union1d(positions, others[others >= 0])}))
    return pd.concat(parts, ignore_index=True)
