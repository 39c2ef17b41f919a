"""`tadloom.compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from tadloom.comparing.design import between_conditions, by_formula
from tadloom.comparing.findings import log_sets, log_summary
from tadloom.comparing.formula import variables_of
from tadloom.comparing.methods import make_method, recorded
from tadloom.comparing.series import open_series
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, refuse
from tadloom.runs.options import MapOptions


def compare(
    a: Any = None,
    b: Any = None,
    *,
    samples: Any = None,
    method: str = "tadloom",
    design: str | None = None,
    contrast: str | Sequence[str] | None = None,
    domains: Any = None,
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
        a, b: A map each, or a list of replicates.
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
