"""`tadloom.compare`."""

import logging
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from tadloom.comparing.design import between_conditions
from tadloom.comparing.given import read_given
from tadloom.comparing.methods import make_method, recorded
from tadloom.comparing.series import open_series
from tadloom.results.result import Result
from tadloom.runs.arguments import as_list
from tadloom.runs.options import MapOptions

log = logging.getLogger(__name__)


def compare(
    a: Any = None,
    b: Any = None,
    *,
    samples: Any = None,
    method: str = "tadloom",
    domains: Any = None,
    fdr: float | None = None,
    min_change: float | None = None,
    window: int | None = None,
    shift: int | None = None,
    gap_threshold: float | None = None,
    boundary_cutoff: float | None = None,
    differential_cutoff: float | None = None,
    log_gaps: bool | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Find the boundaries and domains that change from the reference `a` to `b`.

    Args:
        a, b: A map each, or a list of replicates.
        samples: In their place, a sample sheet (a path or DataFrame). Its first condition is the reference.
        method: `tadloom`, or `tadcompare` as published.
        domains: Test the ends of these domains: a BED file, DataFrame or result, or a list with one for each condition.
        fdr: False discovery rate (tadloom; 0.05).
        min_change: The change in strength, in log2, that a boundary must be shown to exceed (tadloom; 0.2).
        window: In bins: the longest flank (tadloom; 500 kb, from 12 to 50 bins), or the window (tadcompare; 15).
        shift: The farthest, in bins, that a shifted boundary moves (5).
        gap_threshold: The share of non-zero cells that a bin must exceed (tadcompare; 0.2).
        boundary_cutoff: The score that a boundary exceeds (tadcompare; 1.5).
        differential_cutoff: The differential score that a change exceeds (tadcompare; 2).
        log_gaps: Take logarithms of the gaps, as the paper does and the R package does not (tadcompare).
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `changes`, `summary`, `boundaries`, `strengths` and `scores`; by default also `domain_changes`, `domains`
        and `gaps`.

    Example:
        changes = tadloom.compare("control.mcool", "knockout.mcool", resolution="25kb").changes
        splits = changes.query("change == 'split'")
    """
    settings = {
        "fdr": fdr,
        "min_change": min_change,
        "window": window,
        "shift": shift,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "differential_cutoff": differential_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, **settings)
    study, design = open_series([as_list(a), as_list(b)], samples, between_conditions, options)
    given = (
        None if domains is None else read_given(as_list(domains), design, study.regions, study.resolution, study.record)
    )
    tables = chosen.compare(study, design, given)
    _log_summary(tables["summary"])
    lists = [str(source) if isinstance(source, str | Path) else "in memory" for source in as_list(domains)]
    used = recorded(chosen, "compare", study.resolution, settings)
    return study.result("compare", tables, method=method, **used, domains=lists or None)


def _log_summary(summary: pd.DataFrame) -> None:
    for row in summary.itertuples():
        message = f"{row.reference} to {row.condition}: {row.changed:,} of {row.tested:,} boundaries change, "
        message += f"{row.stronger:,} stronger and {row.weaker:,} weaker."
        if row.trend in ("weaker", "stronger"):
            message += f" Boundaries are {row.trend} overall ({row.log2_change:+.2f} log2)."
        log.info("%s", message)
