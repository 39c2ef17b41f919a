"""The one way in for calls: a result, its folder, or a BED file or table of domains or boundaries."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tadloom.calling.hierarchy import boundary_levels, hierarchy
from tadloom.errors import InputError
from tadloom.genome import Region, format_size
from tadloom.intervals import EDGE, SPAN, by_chrom, in_genome_order
from tadloom.io.annotations.calls import are_bins_of_a_track, read_calls
from tadloom.io.tables import warnings_of
from tadloom.results.call_set import CallSet
from tadloom.results.result import Result, load

log = logging.getLogger(__name__)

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
            warnings += (f"{name} looks like a track with a value for every bin, not like calls; check the file.",)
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
    return CallSet(
        name,
        tables.get("domains", _no_domains()),
        boundaries,
        edges,
        resolution,
        chromsizes=run.get("chromsizes") or {},
        regions=[Region(*region) for region in run.get("regions") or []],
        kind=result.kind,
        tables={name: table for name, table in tables.items() if name not in ("domains", "boundaries")},
        run=run,
    )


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
