"""`tadloom.compare`, `tadloom.timecourse` and `tadloom.consensus`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import pandas as pd

from tadloom.comparing.design import all_alike, between_conditions, by_formula, over_time
from tadloom.comparing.formula import variables_of
from tadloom.comparing.methods import make_method, recorded
from tadloom.comparing.patterns import NO_CHANGE, UNCLEAR
from tadloom.comparing.series import open_series
from tadloom.parallel import Tables
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, refuse
from tadloom.runs.study import MapOptions

log = logging.getLogger(__name__)


def compare(
    a: Any = None,
    b: Any = None,
    *,
    samples: Any = None,
    method: Literal["tadloom", "tadcompare"] = "tadloom",
    design: str | None = None,
    contrast: str | Sequence[str] | None = None,
    domains: Sequence[Any] | Any = None,
    sets: Inputs | None = None,
    set_distance: int | str | None = None,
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
        a, b: A map each. In Python each may be a list of replicates.
        samples: In their place, a sample sheet (a path or DataFrame). Its first condition is the reference.
        method: `tadloom`, or `tadcompare` as published.
        design: A formula over the sheet's columns, such as `~ sex + condition` (tadloom; condition and batch).
        contrast: What to test, one or a list: `condition:PUR:CHS` with the reference last, or a term such as `age`
            (tadloom; each condition against the first, or else the formula's last term).
        domains: Test the ends of these domains: a BED file, DataFrame or result, or a list with one for each condition.
        sets: BED files or tables of sites, or a dictionary that names them: test whether the boundaries at each set
            change more than the rest (tadloom).
        set_distance: How far from a site its boundaries may lie (tadloom; 3.5 bins).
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
        `changes`, `summary`, `boundaries`, `strengths` and `scores`; by default also `domain_changes`, `domains`,
        `own_domains`, `stretches` and `gaps`, with `sets` if asked for and `variance` for a cohort.

    Example:
        changes = tadloom.compare("control.mcool", "knockout.mcool", resolution="25kb").changes
        splits = changes.query("change == 'split'")
    """
    settings = {
        "design": design,
        "contrast": contrast,
        "sets": sets,
        "set_distance": set_distance,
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
    if samples is None:
        refuse("without --samples", design=design)
    by_condition = design is None or "condition" in map(str.lower, variables_of(design))
    arrange, columns = between_conditions if by_condition else by_formula, chosen.columns("compare")
    groups = [as_list(a), as_list(b)]
    study, arranged = open_series(groups, samples, arrange, options, columns, need_condition=by_condition)
    tables = chosen.compare(study, arranged, as_list(domains))
    log_summary(tables["summary"])
    log_sets(tables)
    lists = [str(source) if isinstance(source, str | Path) else "in memory" for source in as_list(domains)]
    used = recorded(chosen, "compare", study.resolution, settings)
    return study.result("compare", tables, method=method, **used, domains=lists or None)


def timecourse(
    *maps: Any,
    samples: Any = None,
    method: Literal["tadloom", "tadcompare"] = "tadloom",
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


def consensus(
    *maps: Any,
    samples: Any = None,
    method: Literal["tadloom", "tadcompare"] = "tadloom",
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


def log_summary(summary: pd.DataFrame) -> None:
    for row in summary.itertuples():
        message = f"{row.reference} to {row.condition}: {row.changed:,} of {row.tested:,} boundaries change, "
        message += f"{row.stronger:,} stronger and {row.weaker:,} weaker."
        if row.trend in ("weaker", "stronger"):
            message += f" Boundaries are {row.trend} overall ({row.log2_change:+.2f} log2)."
        log.info("%s", message)


def log_patterns(boundaries: pd.DataFrame) -> None:
    counts = [f"{count:,} {pattern}" for pattern, count in boundaries.pattern.value_counts().items()]
    log.info("Boundaries: %s.", ", ".join(counts) or "none")
    if "verdict" in boundaries and len(verdicts := boundaries.verdict[boundaries.pattern == "unresolved"]):
        parts = (f'{(verdicts == each).sum():,} are "{each}"' for each in (NO_CHANGE, UNCLEAR))
        log.info("Of the unresolved, %s.", " and ".join(parts))


def log_sets(tables: Tables) -> None:
    for row in tables["sets"].dropna().itertuples() if "sets" in tables else ():
        changes = f"{row.log2_change:+.2f} log2, and the others by {row.log2_change_others:+.2f} (q = {row.qvalue:.2g})"
        log.info("%s to %s: the %s boundaries at %s change by %s.", *row[-2:], row.boundaries, row.set, changes)
