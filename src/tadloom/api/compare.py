"""`tadloom.compare`."""

import logging
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from tadloom.api.arguments import as_list
from tadloom.api.series import Series
from tadloom.api.study import MapOptions
from tadloom.comparing.changes import summary_table
from tadloom.comparing.design import between_conditions
from tadloom.comparing.given import account_for_all, read_given
from tadloom.comparing.methods import Tadloom, make_method
from tadloom.comparing.tadcompare.method import PAIR_CUTOFF
from tadloom.results.result import Result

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

    Returns:
        `changes`, `summary`, `boundaries`, `strengths` and `scores`; by default also `domain_changes`, `domains`
        and `gaps`.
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
    chosen = make_method(method, PAIR_CUTOFF, **settings)
    series = Series.open([as_list(a), as_list(b)], samples, between_conditions, options)
    design, study = series.design, series.study
    given = None if domains is None else read_given(as_list(domains), design, study.regions, study.resolution)
    if isinstance(chosen, Tadloom):
        tests = series.test(chosen, given)
        tables, library_errors = tests.tables(), tests.library_errors()
    else:
        series.warn_of_unused_batches()
        tables, library_errors = series.run(chosen.compare, given, doing="Comparing"), None
    if given is not None:
        tables["changes"] = account_for_all(tables["changes"], given, design, study.resolution)
    tables["summary"] = summary_table(tables["changes"], design.conditions, library_errors)
    _log_summary(tables["summary"])
    lists = [str(source) if isinstance(source, str | Path) else "in memory" for source in as_list(domains)]
    return series.result("compare", tables, method, chosen, set(settings), domains=lists or None)


def _log_summary(summary: pd.DataFrame) -> None:
    for row in summary.itertuples():
        message = f"{row.reference} to {row.condition}: {row.changed:,} of {row.tested:,} boundaries change, "
        message += f"{row.stronger:,} stronger and {row.weaker:,} weaker."
        if row.trend in ("weaker", "stronger"):
            message += f" Boundaries are {row.trend} overall ({row.log2_change:+.2f} log2)."
        log.info("%s", message)
