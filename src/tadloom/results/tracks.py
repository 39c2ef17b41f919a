"""Browser tracks: BED for IGV and UCSC, BEDPE for Juicebox and HiGlass, bigWig for scores."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tadloom.intervals import EDGE, PAIR, SPAN
from tadloom.results.bigwig import write_bigwig
from tadloom.results.folder import safe_name

Writers = dict[str, Callable[[Path], object]]

_LEVEL_COLORS = ("0,114,178", "0,158,115", "230,159,0", "204,121,167", "86,180,233")
_MOST_IN_BIGWIG = 50_000
_BEDPE_HEADER = ("#chr1", "x1", "x2", "chr2", "y1", "y2", "name", "score", "strand1", "strand2", "color")


def tracks_of(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Writers:
    """The tracks that a result's tables give, by file name. A table of several conditions gives one for each."""
    tracks: Writers = {}
    for suffix, domains in _by_condition(tables.get("domains"), *SPAN):
        tracks[f"domains{suffix}.bed"] = partial(_write_bed, domains, "id")
        tracks[f"domains{suffix}.bedpe"] = partial(_write_bedpe, domains)
    for suffix, boundaries in _by_condition(tables.get("boundaries"), *SPAN):
        tracks[f"boundaries{suffix}.bed"] = partial(_write_bed, boundaries, "pattern")
    for suffix, changes in _by_condition(tables.get("changes"), *SPAN, "change"):
        changed = changes[~changes["change"].isin(["unchanged", "untested"])]
        tracks[f"changes{suffix}.bed"] = partial(_write_bed, changed, "change")
    for suffix, scores in _by_condition(tables.get("scores"), *EDGE):
        score = "score" if "score" in scores else "differential_score"
        for stem, column in {"scores": score, "insulation": "insulation"}.items():
            if column in scores and run.get("chromsizes") and run.get("resolution") and scores[column].notna().any():
                tracks[f"{stem}{suffix}.{_signal_ending(run)}"] = partial(_write_signal, scores, column, run)
    for suffix, loops in _by_condition(tables.get("loops"), *PAIR):
        tracks[f"loops{suffix}.bedpe"] = partial(_write_loops, loops)
    for suffix, bins in _by_condition(tables.get("compartments"), *SPAN, "eigenvector"):
        if len(bins):
            rows = bins[SPAN].assign(value=bins["eigenvector"]).dropna().sort_values(SPAN)
            tracks[f"compartments{suffix}.{_signal_ending(run)}"] = partial(_write_values, rows, run["chromsizes"])
    return tracks


def _signal_ending(run: Mapping[str, Any]) -> str:
    return "bedGraph" if why_no_bigwig(run["chromsizes"]) else "bw"


def why_no_bigwig(chromsizes: Mapping[str, int]) -> str | None:
    """bigWig counts positions in 32 bits, and our writer's index holds 65,535 blocks, at least one a scaffold."""
    if max(chromsizes.values()) >= 2**32:
        return "bigWig cannot hold a chromosome of over 4.29 Gb"
    if len(chromsizes) > _MOST_IN_BIGWIG:
        return f"bigWig is not written for over {_MOST_IN_BIGWIG:,} scaffolds"
    return None


def _by_condition(table: pd.DataFrame | None, *needed: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if table is None or not set(needed) <= set(table.columns):
        return
    if "condition" not in table or (names := contrast_names(table)).nunique() <= 1:
        yield "", table
        return
    groups = {str(condition): rows for condition, rows in table.groupby(names, sort=False)}
    alike = len({safe_name(condition).lower() for condition in groups}) < len(groups)
    for number, (condition, rows) in enumerate(groups.items(), 1):
        yield f".{number}-{safe_name(condition)}" if alike else f".{safe_name(condition)}", rows


def _scaled(table: pd.DataFrame) -> np.ndarray:
    """BED's score is a whole number to 1000, so scores beyond 1 are scaled to the largest."""
    scores = np.nan_to_num(table.reindex(columns=["score"])["score"].to_numpy(np.float64, na_value=0), posinf=0).clip(0)
    return np.rint(1000 * scores / scores.max(initial=1)).astype(int)


def _bed_columns(table: pd.DataFrame, named_by: str) -> pd.DataFrame:
    """BED's six columns, sorted."""
    names = table[named_by].astype(str).str.replace(r"\s", "_", regex=True) if named_by in table else "."
    bed = table[["chrom", "start", "end"]].assign(name=names, score=_scaled(table), strand=".")
    return bed.assign(level=table.get("level", 1)).sort_values(["chrom", "start", "end"], kind="stable")


def _write_bed(table: pd.DataFrame, named_by: str, path: Path) -> None:
    bed = _bed_columns(table, named_by).drop(columns="level")
    bed.to_csv(path, sep="\t", header=False, index=False, lineterminator="\n", na_rep=".")


def _write_bedpe(domains: pd.DataFrame, path: Path) -> None:
    """Each domain is a square on the diagonal, coloured by level. Juicebox takes the first line for a header."""
    bed = _bed_columns(domains, "id")
    shade = (bed["level"].fillna(1).to_numpy(dtype=int) - 1) % len(_LEVEL_COLORS)
    squares = bed[["chrom", "start", "end", "chrom", "start", "end", "name", "score", "strand", "strand"]]
    squares = squares.assign(color=np.array(_LEVEL_COLORS)[shade])
    squares.to_csv(path, sep="\t", header=list(_BEDPE_HEADER), index=False, lineterminator="\n", na_rep=".")


def _write_loops(loops: pd.DataFrame, path: Path) -> None:
    rest = {"name": ".", "score": _scaled(loops), "strand1": ".", "strand2": "."}
    pairs = loops[PAIR].assign(**rest, color=_LEVEL_COLORS[0])
    pairs.to_csv(path, sep="\t", header=list(_BEDPE_HEADER), index=False, lineterminator="\n")


def _write_signal(scores: pd.DataFrame, column: str, run: Mapping[str, Any], path: Path) -> None:
    """Each edge's score covers half a bin either side of it, as a boundary does."""
    rows = scores[[*EDGE, column]].astype({"chrom": "category"}).dropna().drop_duplicates(EDGE).sort_values(EDGE)
    starts = rows["position"].to_numpy(np.int64) - run["resolution"] // 2
    ends = np.minimum(starts + run["resolution"], rows["chrom"].map(run["chromsizes"]).to_numpy(np.int64))
    rows = rows[["chrom"]].assign(start=starts.clip(0), end=ends, value=rows[column].astype(float))
    _write_values(rows, run["chromsizes"], path)


def _write_values(rows: pd.DataFrame, chromsizes: Mapping[str, int], path: Path) -> None:
    if path.suffix == ".bw":
        write_bigwig(rows, chromsizes, path)
    else:
        rows.to_csv(path, sep="\t", header=False, index=False, lineterminator="\n", float_format="%.6g")


def contrast_names(changes: pd.DataFrame) -> pd.Series:
    """Each row's contrast: its condition, with the reference too if there are several."""
    names = changes["condition"].astype(str)
    several = "reference" in changes and changes["reference"].nunique() > 1
    return names + " vs " + changes["reference"].astype(str) if several else names
