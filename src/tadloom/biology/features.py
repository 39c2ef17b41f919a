"""A result, a result folder or any BED file, read as boundaries, domains and the edges that could have been either."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tadloom.calling.hierarchy import boundary_levels, hierarchy
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.annotations.intervals import read_intervals
from tadloom.results.result import Result, load

log = logging.getLogger(__name__)

Source: TypeAlias = Result | pd.DataFrame | str | Path
EDGE = ["chrom", "position"]
SPAN = ["chrom", "start", "end"]

REACH = 1_500_000
"""A BED file does not say what was measurable, so the genome counts as such this far from any of its boundaries."""
OFF_GRID_RESOLUTION = 10_000


@dataclass
class Features:
    """What the analyses need of a set of calls. Every table is sorted by position within each chromosome."""

    name: str
    boundaries: pd.DataFrame
    """One row per boundary: chrom, position, and whatever else the input says of it."""
    domains: pd.DataFrame
    """chrom, start, end, level and the input's other columns (a comparison's has `condition`); it may be empty."""
    edges: pd.DataFrame
    """The background, chrom and position: every measurable edge, the boundaries among them."""
    resolution: int
    result: Result | None = None
    """None for a BED file."""
    path: str | None = None
    warnings: list[str] = field(default_factory=list)
    annotations: list[dict[str, Any]] = field(default_factory=list)
    """The match rate of every annotation that was checked against these features."""

    @cached_property
    def edges_on(self) -> dict[str, np.ndarray]:
        """The positions of each chromosome's edges."""
        return {chrom: positions for chrom, (positions,) in arrays_by_chrom(self.edges, "position").items()}

    @cached_property
    def boundaries_on(self) -> dict[str, np.ndarray]:
        return {chrom: positions for chrom, (positions,) in arrays_by_chrom(self.boundaries, "position").items()}

    @property
    def chroms(self) -> list[str]:
        return list(self.edges_on)

    @property
    def chromsizes(self) -> dict[str, int]:
        """Empty for a BED file."""
        return dict(self.result.run.get("chromsizes") or {}) if self.result else {}

    @property
    def assembly(self) -> str | None:
        return self.result.run.get("assembly") if self.result else None

    def warn(self, message: str) -> None:
        """Tell the user now, and keep the words for `run.json`."""
        log.warning(message)
        self.warnings.append(message)

    def need_domains(self) -> pd.DataFrame:
        if self.domains.empty:
            raise InputError(f"{self.name} holds no domains; give a result of `tadloom call` or a BED file of domains.")
        return self.domains


def read_features(source: Source, intervals: str | None = None) -> Features:
    """Read a result or a table of intervals. `intervals` says whether the table's rows are domains or boundaries."""
    if intervals not in (None, "domains", "boundaries"):
        raise InputError(f"intervals must be 'domains' or 'boundaries', not {intervals!r}.")
    path = str(source) if isinstance(source, str | Path) else None
    if path and Path(path).is_dir():
        source = load(path)
    if isinstance(source, Result):
        name = Path(path).resolve().name if path else f"the {source.kind} result"
        if intervals:
            raise InputError(f"--intervals applies to a BED file, and {name} is a result; leave it out.")
        features = _from_result(source, name)
    else:
        features = _from_intervals(read_intervals(source), Path(path).name if path else "the table", intervals)
    features.path = path
    return features


def by_chrom(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table's rows for each chromosome, in the order in which the chromosomes first appear."""
    return {str(chrom): rows for chrom, rows in table.groupby("chrom", sort=False, observed=True)}


def arrays_by_chrom(table: pd.DataFrame, *columns: str) -> dict[str, np.ndarray]:
    """As `by_chrom`, but quicker: for each chromosome an array of columns x rows."""
    codes, chroms = pd.factorize(table["chrom"])
    values = table[list(columns)].to_numpy().T[:, np.argsort(codes, kind="stable")]
    return dict(zip(chroms, np.split(values, np.cumsum(np.bincount(codes))[:-1], axis=1), strict=False))


def in_genome_order(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Sort by `columns` within chromosomes, which keep the order in which they first appear."""
    keys = [table[column].to_numpy() for column in reversed(columns)]
    return table.iloc[np.lexsort([*keys, pd.factorize(table["chrom"])[0]])].reset_index(drop=True)


def _from_result(result: Result, name: str) -> Features:
    tables = result.tables
    if (boundaries := tables.get("boundaries", tables.get("changes"))) is None:
        raise InputError(
            f"{name} is a result of `tadloom {result.kind}`, which has no boundaries; "
            "give a result of call, compare, consensus or timecourse, or a BED file."
        )
    if boundaries.empty:
        raise InputError(f"{name} has no boundaries, so there is nothing to analyse.")
    boundaries = in_genome_order(boundaries.drop_duplicates(EDGE), "position")
    resolution = int(result.run["resolution"])
    if "scores" in tables:
        edges = in_genome_order(pd.concat([tables["scores"][EDGE], boundaries[EDGE]]).drop_duplicates(), "position")
    else:
        edges = _edges_near(boundaries, resolution)
    return Features(name, boundaries, tables.get("domains", _no_domains()), edges, resolution, result)


def _from_intervals(table: pd.DataFrame, name: str, intervals: str | None) -> Features:
    if table.empty:
        raise InputError(f"{name} has no intervals, so there is nothing to analyse.")
    table = in_genome_order(table.drop_duplicates(SPAN), "start", "end")
    intervals = intervals or ("boundaries" if _look_like_boundaries(table) else "domains")
    if intervals == "domains":
        domains, boundaries = _arrange(table)
    else:
        domains = _no_domains()
        boundaries = table.assign(position=(table["start"] + table["end"]) // 2).drop_duplicates(EDGE)
        boundaries = in_genome_order(boundaries, "position")
    resolution = _bin_size(boundaries, table["end"] - table["start"])
    log.info("Read %s as %s %s, on bins of %s.", name, f"{len(table):,}", intervals, format_size(resolution))
    return Features(name, boundaries, domains, _edges_near(boundaries, resolution), resolution)


def _no_domains() -> pd.DataFrame:
    return pd.DataFrame({"chrom": pd.Series(dtype=str)} | {c: pd.Series(dtype=int) for c in ("start", "end", "level")})


def _look_like_boundaries(table: pd.DataFrame) -> bool:
    """Boundaries are short, or are separate intervals of one length; domains vary in length, or touch."""
    lengths = table["end"] - table["start"]
    touching = table["start"] <= table.groupby("chrom")["end"].shift()
    alike = len(table) > 1 and (lengths == lengths.median()).mean() >= 0.9
    return bool("position" in table or lengths.median() <= OFF_GRID_RESOLUTION or (alike and touching.mean() < 0.4))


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
    parts = []
    steps = np.arange(-(reach := max(REACH // resolution, 10)), reach + 1)
    for chrom, rows in by_chrom(boundaries).items():
        positions = rows["position"].to_numpy()
        own = np.rint((positions - positions[0]) / resolution).astype(np.int64)
        others = positions[0] + np.setdiff1d(own[:, None] + steps, own) * resolution
        if len(positions) >= 10:  # With so many, the outermost boundaries tell where the chromosome ends.
            others = others[(others > positions[0]) & (others < positions[-1])]
        parts.append(pd.DataFrame({"chrom": chrom, "position": np.union1d(positions, others[others >= 0])}))
    return pd.concat(parts, ignore_index=True)
