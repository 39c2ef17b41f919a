"""What the comparison benchmarks share: maps as arrays, both methods, and scoring against planted truth."""

import argparse
import logging
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import parser
from scipy import sparse

import tadloom
from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.findings import is_changed

METHODS = ("tadloom", "tadcompare")
PRIMARY, REPLICATE = (f"GM12878-{library}.chr22.50kb" for library in ("primary", "replicate"))


def arguments(description: str, seeds: int | None = None) -> argparse.Namespace:
    logging.getLogger("tadloom").setLevel(logging.ERROR)
    options = parser(description)
    if seeds:
        options.add_argument("--seeds", type=int, default=seeds, help=f"runs of each setting (default {seeds})")
    return options.parse_args()


def map_path(shared: Path, name: str) -> str:
    return str(shared / "data" / "maps" / f"{name}.cool")


def counts(path: str, chrom: str) -> np.ndarray:
    """The upper triangle of a chromosome."""
    return np.triu(cooler.Cooler(path).matrix(balance=False).fetch(chrom)).astype(np.int64)


def halves(upper: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    half = rng.binomial(upper, 0.5)
    return half, upper - half


def compared(a: list[np.ndarray], b: list[np.ndarray], resolution: int, **options: object) -> tadloom.Result:
    """The comparison of two lists of upper triangles."""
    sides = ([sparse.coo_array(upper) for upper in side] for side in (a, b))
    return tadloom.compare(*sides, resolution=resolution, chrom="chr1", nproc=1, **options)


def compare(a: list[np.ndarray], b: list[np.ndarray], resolution: int, **options: object) -> pd.DataFrame:
    return compared(a, b, resolution, **options).changes


def changed(changes: pd.DataFrame) -> pd.DataFrame:
    """The changed rows, with `direction` 1 where the boundary is stronger in the condition."""
    rows = changes[is_changed(changes)]
    gain = -rows.differential_score if "differential_score" in rows else rows.log2_change
    return rows.assign(direction=np.sign(gain))


def score(changes: pd.DataFrame, truth: pd.DataFrame, resolution: int) -> dict[str, float]:
    """Counts for one run. A call is true if it is the nearest to a planted change of its direction, within a bin."""
    calls, planted = changed(changes), truth[truth.change != "unchanged"]
    pairs = planted.merge(calls, on=["chrom", "direction"], suffixes=("", "_called"))
    pairs["distance"] = (pairs.position - pairs.position_called).abs()
    hits = pairs[pairs.distance <= resolution].sort_values("distance").drop_duplicates(["chrom", "position"])
    tally = {"calls": len(calls), "true": len(hits), "planted": len(planted)}
    tally["false_share"] = 1 - len(hits) / len(calls) if len(calls) else 0.0
    for kind in CHANGES:
        tally[f"planted_{kind}"] = (planted.change == kind).sum()
        tally[f"found_{kind}"] = (hits.change == kind).sum()
        tally[f"typed_{kind}"] = ((hits.change == kind) & (hits.change_called == kind)).sum()
    return tally


def rates(tallies: list[dict[str, float]]) -> dict[str, float]:
    """FDR is the mean over runs; the others pool all runs."""
    total = pd.DataFrame(tallies).sum()
    return {
        "FDR": total.false_share / len(tallies),
        "recall": total.true / total.planted,
        "F1": 2 * total.true / (total.calls + total.planted),
        "split/merge recall": (total.found_split + total.found_merge) / (total.planted_split + total.planted_merge),
        "split/merge typed": (total.typed_split + total.typed_merge) / max(total.found_split + total.found_merge, 1),
        "all typed": sum(total[f"typed_{kind}"] for kind in CHANGES) / max(total.true, 1),
    }
