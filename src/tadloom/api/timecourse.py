"""`tadloom.timecourse`."""

import logging
from typing import Any, Unpack

from tadloom.comparing.design import over_time
from tadloom.comparing.methods import make_method, recorded
from tadloom.comparing.series import open_series
from tadloom.results.result import Result
from tadloom.runs.arguments import as_list
from tadloom.runs.options import MapOptions

log = logging.getLogger(__name__)


def timecourse(
    *maps: Any,
    samples: Any = None,
    method: str = "tadloom",
    fdr: float | None = None,
    min_change: float | None = None,
    window: int | None = None,
    gap_threshold: float | None = None,
    boundary_cutoff: float | None = None,
    log_gaps: bool | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Follow boundaries over two or more time points, and name their patterns.

    Args:
        maps: One map for each time point, in order, or a list of them.
        samples: In their place, a sample sheet (a path or DataFrame), ordered by `time` or else by its conditions.
        method: `tadloom`, or `tadcompare` as published.
        fdr, min_change, window, gap_threshold, log_gaps: As in `compare`.
        boundary_cutoff: The least score of a boundary (tadcompare; 3).
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `boundaries` with their `pattern`, `strengths` and `scores`; by default also the other tables of `compare`,
        for each time against the first.

    Example:
        course = tadloom.timecourse("day0.mcool", "day2.mcool", "day5.mcool", resolution="25kb")
        course.boundaries.pattern.value_counts()
    """
    settings = {
        "fdr": fdr,
        "min_change": min_change,
        "window": window,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, **settings)
    groups = [[source] for given in maps for source in as_list(given)]
    study, design = open_series(groups, samples, over_time, options, need_condition=False)
    tables = chosen.timecourse(study, design)
    counts = tables["boundaries"].pattern.value_counts()
    log.info("Boundaries: %s.", ", ".join(f"{count:,} {pattern}" for pattern, count in counts.items()) or "none")
    used = recorded(chosen, "timecourse", study.resolution, settings)
    return study.result("timecourse", tables, method=method, **used)
