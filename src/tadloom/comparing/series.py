"""What `compare`, `consensus` and `timecourse` share, whatever the method: opening maps with their design."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from tadloom.comparing.design import Design
from tadloom.errors import InputError
from tadloom.io.samples import read_samples
from tadloom.parallel import Outcome
from tadloom.parallel.tasks import Work
from tadloom.runs.options import MapOptions
from tadloom.runs.study import Study
from tadloom.signal.depth import ENOUGH, sample_depth, shallow_warning


def open_series(
    groups: Sequence[list[Any]],
    sheet: Any,
    arrange: Callable[[pd.DataFrame], Design],
    options: MapOptions,
    *,
    need_condition: bool = True,
) -> tuple[Study, Design]:
    """Open groups of maps, each a condition, or else the maps of a sample sheet."""
    if sheet is not None:
        if any(groups):
            raise InputError("maps and --samples were both given; list every map in the sheet, or leave it out.")
        design = arrange(read_samples(sheet, need_condition=need_condition))
        study = Study.open(design.samples.path.tolist(), options, design.samples)
    else:
        if len(groups) < 2 or not all(groups):
            raise InputError("at least two maps are needed; give them in order, or a sample sheet with --samples.")
        study = Study.open([source for group in groups for source in group], options)
        names = _distinct([each.name for each in study.maps])
        letters = [chr(ord("A") + place) for place, group in enumerate(groups) for _ in group]
        conditions = names if len(names) == len(groups) else letters
        design = arrange(
            pd.DataFrame({"sample": names, "condition": conditions, "time": None, "batch": None, "row": names})
        )
        maps = [replace(each, name=name) for each, name in zip(study.maps, names, strict=True)]
        study = replace(study, maps=maps, samples=design.samples)
    study.record.facts |= {"conditions": design.conditions} | ({} if design.times is None else {"times": design.times})
    return study, design


def over_series(study: Study, design: Design, function: Work, *arguments: Any, doing: str) -> Outcome:
    """Run `function(region, maps, design, *arguments)` on every region. It returns at least `boundaries`."""
    depths = pd.Series([sample_depth(each, study.regions).per_bin for each in study.maps], design.groups)
    totals = depths.groupby(level=0).sum()
    if totals.min() < ENOUGH:
        study.record.warn(shallow_warning(str(totals.idxmin()), totals.min(), study.resolution))
    outcome = study.over_regions(function, study.maps, design, *arguments, doing=doing)
    if outcome.tables["boundaries"].empty:
        study.record.warn("No boundary was found.")
    return outcome


def _distinct(names: list[str]) -> list[str]:
    """Number the names that repeat."""
    return [f"{name}_{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
