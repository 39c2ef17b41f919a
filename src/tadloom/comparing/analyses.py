"""`tadloom.compare`, `tadloom.timecourse` and `tadloom.consensus`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from tadloom.calling.compartments import Activity, name_compartments
from tadloom.comparing.design import all_alike, between_conditions, by_formula, over_time
from tadloom.comparing.findings import best_lines, findings
from tadloom.comparing.formula import variables_of
from tadloom.comparing.methods import Method, make_method, recorded
from tadloom.comparing.series import open_series
from tadloom.intervals import by_chrom, overlapping
from tadloom.io.intervals import read_genes
from tadloom.io.tables import TableSource
from tadloom.parallel import Tables
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, label, refuse
from tadloom.runs.matching import match_intervals
from tadloom.runs.study import MapOptions, Study
from tadloom.signal.strength import default_window

NAMED_GENES = 10
"""The most genes that a row names."""


def compare(
    a: Any = None,
    b: Any = None,
    *,
    samples: Any = None,
    names: Sequence[str] | None = None,
    method: Literal["tadloom", "tadcompare"] = "tadloom",
    design: str | None = None,
    contrast: str | Sequence[str] | None = None,
    domains: Sequence[Any] | Any = None,
    loops: bool | None = None,
    compartments: bool | None = None,
    genes: TableSource | None = None,
    phasing_track: TableSource | None = None,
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
        a, b: A map each. In Python each may be a list of replicates, or `a` a dictionary of conditions.
        samples: In their place, a sample sheet (a path or DataFrame). Its first condition is the reference.
        names: What to call the maps, in their order (their file names).
        method: `tadloom`, or `tadcompare` as published.
        design: A formula over the sheet's columns, such as `~ sex + condition` (tadloom; condition and batch).
        contrast: What to test, one or a list: `condition:PUR:CHS` with the reference last, or a term such as `age`
            (tadloom; each condition against the first, or else the formula's last term).
        domains: Test the ends of these domains: a BED file, DataFrame or result, or a list with one for each condition.
        loops, compartments, phasing_track: As in `call`.
        genes: A BED, GTF or GFF file of genes: each row names the nearest, and their density tells A from B.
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
        `own_domains`, `loop_changes`, `loops`, `compartment_changes`, `compartments`, `presence`, `libraries`,
        `decay`, `stretches` and `gaps`, with `sets` if asked for and `variance` for a cohort.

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
        "loops": loops,
        "compartments": compartments,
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
    study, arranged = open_series([a, b], names, samples, arrange, options, columns, need_condition=by_condition)
    annotate = _annotator(study, chosen, genes, phasing_track)
    tables = annotate(chosen.compare(study, arranged, as_list(domains)))
    lists = [str(source) if isinstance(source, str | Path) else "in memory" for source in as_list(domains)]
    used = recorded(chosen, "compare", study.resolution, settings)
    return _result(study, "compare", tables, method=method, **used, domains=lists or None)


def timecourse(
    *maps: Any,
    samples: Any = None,
    names: Sequence[str] | None = None,
    method: Literal["tadloom", "tadcompare"] = "tadloom",
    design: str | None = None,
    loops: bool | None = None,
    compartments: bool | None = None,
    genes: TableSource | None = None,
    phasing_track: TableSource | None = None,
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
        maps: One map for each time point, in order. In Python also a list or a dictionary of them.
        samples: In their place, a sample sheet (a path or DataFrame), ordered by `time` or else by its conditions.
        method: `tadloom`, or `tadcompare` as published.
        design: A formula over the sheet's columns, in which `time` stands for the time points (tadloom).
        loops, compartments, phasing_track: As in `call`.
        names, genes, sets, set_distance, fdr, min_change, window, gap_threshold, log_gaps: As in `compare`.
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
        "loops": loops,
        "compartments": compartments,
        "window": window,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, **settings)
    if samples is None:
        refuse("without --samples", design=design)
    columns = chosen.columns("timecourse")
    study, arranged = open_series(one_by_one(maps), names, samples, over_time, options, columns, need_condition=False)
    tables = _annotator(study, chosen, genes, phasing_track)(chosen.timecourse(study, arranged))
    used = recorded(chosen, "timecourse", study.resolution, settings)
    return _result(study, "timecourse", {"boundaries": tables["boundaries"]} | tables, method=method, **used)


def consensus(
    *maps: Any,
    samples: Any = None,
    names: Sequence[str] | None = None,
    method: Literal["tadloom", "tadcompare"] = "tadloom",
    union: bool = False,
    loops: bool | None = None,
    compartments: bool | None = None,
    genes: TableSource | None = None,
    phasing_track: TableSource | None = None,
    window: int | None = None,
    gap_threshold: float | None = None,
    boundary_cutoff: float | None = None,
    log_gaps: bool | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Find the boundaries that most maps support.

    Args:
        maps: Two or more maps. In Python also a list or a dictionary of them.
        samples: In their place, a sample sheet (a path or DataFrame); it needs no conditions.
        method: `tadloom`, or `tadcompare` as published.
        union: Keep the boundaries that any map supports.
        loops, compartments, phasing_track: As in `call`.
        names, genes, window, gap_threshold, log_gaps: As in `compare`.
        boundary_cutoff: The least score of a boundary (tadcompare; 3).
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `boundaries`, `strengths`, `scores` and `sample_scores`; by default also `domains`, `loops`, `compartments`,
        `libraries`, `decay` and `gaps`, and `variance` for a cohort.

    Example:
        shared = tadloom.consensus(samples="samples.tsv", resolution="25kb")
        in_all = shared.boundaries.query("support == 1")
    """
    settings = {
        "loops": loops,
        "compartments": compartments,
        "window": window,
        "gap_threshold": gap_threshold,
        "boundary_cutoff": boundary_cutoff,
        "log_gaps": log_gaps,
    }
    chosen = make_method(method, **settings)
    columns = chosen.columns("consensus")
    study, design = open_series(one_by_one(maps), names, samples, all_alike, options, columns, need_condition=False)
    used = recorded(chosen, "consensus", study.resolution, settings)
    tables = _annotator(study, chosen, genes, phasing_track)(chosen.consensus(study, design, union))
    return _result(study, "consensus", tables, method=method, **used, union=union)


def one_by_one(maps: Sequence[Any]) -> list[Any]:
    return [source for given in maps for source in as_list(given)]


def _result(study: Study, kind: str, tables: Tables, /, **parameters: Any) -> Result:
    tables = study.without_surroundings(tables)
    best = best_lines(tables["changes"]) if "changes" in tables else []
    study.record.facts["findings"] = findings(tables, study.record.facts) + best
    return study.result(kind, tables, **parameters)


def _annotator(
    study: Study, method: Method, genes: TableSource | None, track: TableSource | None
) -> Callable[[Tables], Tables]:
    """Read the annotations before the work begins. Returns what names the genes and the compartments after it."""
    if not getattr(method, "compartments", False):
        refuse("without compartments", phasing_track=track)
    activity, listed = Activity.read(genes, track, study.record), None if genes is None else read_genes(genes)

    def annotate(tables: Tables) -> Tables:
        if listed is not None:
            known = (
                match_intervals(listed, study.calls(tables), label(genes, "the genes"), study.record)
                if len(tables["boundaries"])
                else listed
            )
            tables = _with_genes(study, tables, known)
        return (
            name_compartments(tables, study.calls(tables), activity, study.record)
            if "compartments" in tables
            else tables
        )

    return annotate


def _with_genes(study: Study, tables: Tables, genes: pd.DataFrame) -> Tables:
    """Give the boundaries and their changes the column `genes`: those within the longest flank, nearest first."""
    genes_on, reach = by_chrom(genes.sort_values("start")), default_window(study.resolution) * study.resolution
    named = [tables["boundaries"][["chrom", "position"]].head(0).assign(genes="")]
    for chrom, rows in by_chrom(tables["boundaries"]).items():
        at, here = rows.position.to_numpy(), genes_on.get(chrom, genes.head(0))
        own, other = overlapping(at - reach, at + reach, here.start.to_numpy(), here.end.to_numpy())
        near = here.iloc[other].assign(position=at[own])
        near = near.iloc[np.argsort(np.maximum(near.start - near.position, near.position - near.end), kind="stable")]
        near = near.drop_duplicates(["position", "symbol"]).groupby("position").head(NAMED_GENES)
        named.append(near.groupby(["chrom", "position"], as_index=False).agg(genes=("symbol", ",".join)))
    found = pd.concat(named).astype({"genes": "str"})
    return tables | {name: tables[name].merge(found, "left") for name in ("changes", "boundaries") if name in tables}
