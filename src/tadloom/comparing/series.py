"""What `compare`, `consensus` and `timecourse` share, whatever the method: opening maps with their design."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.design import Design
from tadloom.comparing.pseudobulk import pseudobulks
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.agreement import select_regions, spelled_alike
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import open_maps
from tadloom.io.samples import read_samples
from tadloom.io.tables import find_column
from tadloom.io.text import listing
from tadloom.parallel import Outcome, Runner
from tadloom.runs.study import MapOptions, Study, check_options, read_options, runner_of
from tadloom.signal.noise import ENOUGH, sample_depth, shallow_warning

log = logging.getLogger(__name__)

PART = 8
"""The most maps that one task holds."""
Arrange = Callable[[pd.DataFrame], Design]


def open_series(
    groups: Sequence[list[Any]],
    sheet: Any,
    arrange: Arrange,
    options: MapOptions,
    used: Sequence[str],
    *,
    need_condition: bool = True,
) -> tuple[Study, Design]:
    """Open groups of maps, each a condition, or else the maps of a sample sheet, of which the columns `used` matter."""
    if sheet is not None:
        if any(groups):
            raise InputError("maps and --samples were both given; list every map in the sheet, or leave it out.")
        study, design = _open_sheet(read_samples(sheet, need_condition=need_condition), arrange, options, used)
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
    described = design.samples.drop(columns=["path", "row"], errors="ignore").dropna(axis=1, how="all")
    study.record.facts |= {"conditions": design.conditions} | ({} if design.times is None else {"times": design.times})
    study.record.facts["samples"] = described.astype("str").astype(object).replace(np.nan, None).to_dict("records")
    return study, design


def _open_sheet(
    samples: pd.DataFrame, arrange: Arrange, options: MapOptions, used: Sequence[str]
) -> tuple[Study, Design]:
    samples = _with_individuals(samples)
    design = arrange(samples)
    columns = [found for name in used if (found := find_column(samples.columns, name))]
    if "individual" in columns and samples["individual"].duplicated().any():
        study, design = _open_with_cells(samples, arrange, options, ["condition", *columns])
    else:
        study = Study.open(samples["path"].tolist(), options, design.samples)
    idle = samples.drop(columns=["sample", "path", "row", *columns]).replace("", None).dropna(axis=1, how="all")
    if len(idle.columns):
        study.record.warn(
            f"Not used from the sample sheet: {listing(idle.columns, 12)}. The default method of compare and "
            "timecourse allows for a column that is named in --design."
        )
    return study, design


def _with_individuals(samples: pd.DataFrame) -> pd.DataFrame:
    """The column `individual` under that name, filled throughout; or no such column."""
    if (found := find_column(samples.columns, "individual")) is None:
        return samples
    names = samples[found].astype("str").str.strip().replace("", None)
    if names.isna().all():
        return samples.drop(columns=found)
    if names.isna().any():
        raise InputError(f"{samples['row'][names.isna().argmax()]}: the individual is empty; name it for every sample.")
    return samples.rename(columns={found: "individual"}).assign(individual=names)


def _open_with_cells(
    samples: pd.DataFrame, arrange: Arrange, options: MapOptions, columns: Sequence[str]
) -> tuple[Study, Design]:
    """Cells are summed before regions are chosen, since one cell may have no read on a chromosome."""
    check_options(options)
    listed = spelled_alike(open_maps(samples["path"].tolist(), read_options(options), samples["row"].tolist()))
    deepest = max(listed, key=lambda each: each.total_contacts or 0)
    _, regions, _ = select_regions([deepest])
    sheet, maps, places = pseudobulks(
        samples, listed, _depths(runner_of(options), listed, regions, "Looking for cells"), columns
    )
    design = arrange(sheet)
    study = Study.open(maps, options, design.samples)
    if len(maps) == len(listed):
        return study, design
    log.info("Pooled the single cells of each individual: %s maps give %s samples.", len(listed), len(maps))
    cells = [replace(each, name=name) for each, name in zip(listed, samples["sample"], strict=True)]
    return replace(study, listed=cells, samples=design.samples.iloc[places]), design


def warn_if_empty(study: Study, boundaries: pd.DataFrame) -> None:
    if boundaries.empty:
        study.record.warn("No boundary was found.")


def warn_if_shallow(study: Study, design: Design) -> None:
    totals = design.members @ _depths(study.runner, study.maps, study.regions, "Sampling depths")
    if totals.min() < ENOUGH:
        study.record.warn(
            shallow_warning(design.conditions[totals.argmin()], totals.min(), study.resolution, study.regions)
        )


def _depths(runner: Runner, maps: Sequence[ContactMap], regions: Sequence[Region], doing: str) -> np.ndarray:
    if len(maps) <= PART:
        return _depths_of(maps, regions).arrays["depths"]
    tasks = {f"{maps[n].name} and others ({n + 1})": (maps[n : n + PART], regions) for n in range(0, len(maps), PART)}
    return replace(runner, checkpoint=None).join(_depths_of, tasks, doing).arrays["depths"]


def _depths_of(maps: Sequence[ContactMap], regions: Sequence[Region]) -> Outcome:
    held = ([region for region in regions if each.on(region.chrom).chromsizes] for each in maps)
    return Outcome(arrays={"depths": np.array([sample_depth(*pair).per_bin for pair in zip(maps, held, strict=True)])})


def _distinct(names: list[str]) -> list[str]:
    """Number the names that repeat."""
    return [f"{name}_{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
