"""`tadloom.consensus`."""

from typing import Any, Unpack

import pandas as pd

from tadloom.api.arguments import as_list
from tadloom.api.series import Series
from tadloom.api.study import MapOptions
from tadloom.comparing.consensus import consensus_region
from tadloom.comparing.design import Design
from tadloom.comparing.methods import Tadloom, make_method
from tadloom.comparing.tadcompare.method import SERIES_CUTOFF
from tadloom.errors import InputError
from tadloom.results.result import Result


def consensus(
    *maps: Any,
    samples: Any = None,
    method: str = "tadloom",
    union: bool = False,
    window: int | None = None,
    gap_threshold: float | None = None,
    boundary_cutoff: float | None = None,
    log_gaps: bool | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Find the boundaries that most maps support.

    Args:
        maps: Two or more maps, or a list of them.
        samples: In their place, a sample sheet (a path or DataFrame); it needs no conditions.
        method: `tadloom`, or `tadcompare` as published.
        union: Keep the boundaries that any map supports.
        window, gap_threshold, log_gaps: As in `compare`.
        boundary_cutoff: The least score of a boundary (tadcompare; 3).

    Returns:
        `boundaries`, `strengths`, `scores` and `sample_scores`; by default also `domains` and `gaps`.
    """
    settings = {
        "window": window,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, SERIES_CUTOFF, **settings)
    groups = [[source] for given in maps for source in as_list(given)]
    series = Series.open(groups, samples, _all_alike, options, need_condition=False)
    if isinstance(chosen, Tadloom):
        tables = series.run_default(consensus_region, chosen, union, doing="Measuring")
    else:
        tables = series.run(chosen.consensus, union, doing="Scoring")
    return series.result("consensus", tables, method, chosen, set(settings), union=union)


def _all_alike(samples: pd.DataFrame) -> Design:
    if len(samples) < 2:
        raise InputError(f"{samples['row'][0]}: a consensus needs two samples; add one, or use `tadloom call`.")
    conditions = samples["condition"].fillna(samples["sample"])
    return Design(samples.assign(condition=conditions), conditions.unique().tolist())
