"""`tadloom.timecourse`."""

from typing import Any, Unpack

from tadloom.comparing.design import over_time
from tadloom.comparing.findings import log_patterns, log_sets
from tadloom.comparing.methods import make_method, recorded
from tadloom.comparing.series import open_series
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, refuse
from tadloom.runs.options import MapOptions


def timecourse(
    *maps: Any,
    samples: Any = None,
    method: str = "tadloom",
    design: str | None = None,
    sets: Inputs | None = None,
    set_distance: int | str | None = None,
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
        design: A formula over the sheet's columns, in which `time` stands for the time points (tadloom).
        sets, set_distance, fdr, min_change, window, gap_threshold, log_gaps: As in `compare`.
        boundary_cutoff: The least score of a boundary (tadcompare; 3).
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `boundaries` with their `pattern`, `strengths` and `scores`; by default also a `verdict`, and the other tables
        of `compare` for each time against the first.

    Example:
        course = tadloom.timecourse("day0.mcool", "day2.mcool", "day5.mcool", resolution="25kb")
        course.boundaries.pattern.value_counts()
    """
    settings = {
        "design": design,
        "sets": sets,
        "set_distance": set_distance,
        "fdr": fdr,
        "min_change": min_change,
        "window": window,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, **settings)
    groups = [[source] for given in maps for source in as_list(given)]
    if samples is None:
        refuse("without --samples", design=design)
    columns = chosen.columns("timecourse")
    study, arranged = open_series(groups, samples, over_time, options, columns, need_condition=False)
    tables = chosen.timecourse(study, arranged)
    log_patterns(tables["boundaries"])
    log_sets(tables)
    used = recorded(chosen, "timecourse", study.resolution, settings)
    return study.result("timecourse", tables, method=method, **used)
