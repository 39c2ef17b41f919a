"""`tadloom.consensus`."""

from typing import Any, Unpack

from tadloom.comparing.design import all_alike
from tadloom.comparing.methods import make_method, recorded
from tadloom.comparing.series import open_series
from tadloom.results.result import Result
from tadloom.runs.arguments import as_list
from tadloom.runs.options import MapOptions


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
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `boundaries`, `strengths`, `scores` and `sample_scores`; by default also `domains` and `gaps`, and
        `variance` for a cohort.

    Example:
        shared = tadloom.consensus(samples="samples.tsv", resolution="25kb")
        in_all = shared.boundaries.query("support == 1")
    """
    settings = {
        "window": window,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, **settings)
    groups = [[source] for given in maps for source in as_list(given)]
    study, design = open_series(groups, samples, all_alike, options, chosen.columns("consensus"), need_condition=False)
    used = recorded(chosen, "consensus", study.resolution, settings)
    return study.result("consensus", chosen.consensus(study, design, union), method=method, **used, union=union)
