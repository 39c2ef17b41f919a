"""Opening the maps of a comparison with their design, whatever the method, and dividing them among tasks."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.design import Design
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.agreement import name_of, pool, select_regions, spelled_alike
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import open_maps
from tadloom.io.samples import read_samples
from tadloom.io.tables import find_column
from tadloom.io.text import listing
from tadloom.parallel import Outcome, Runner
from tadloom.runs.arguments import as_list, refuse
from tadloom.runs.study import MapOptions, Study, check_options, read_options, runner_of
from tadloom.signal.noise import ENOUGH, sample_depth, shallow_warning

log = logging.getLogger(__name__)

PART = 8
"""The most maps that one task holds."""
SPARSE = 50
"""Maps of one individual are cells if their median bin has fewer contacts nearby than this. Cells have 1 to 10."""
Arrange = Callable[[pd.DataFrame], Design]


def open_series(
    maps: Sequence[Any],
    names: Sequence[str] | None,
    sheet: Any,
    arrange: Arrange,
    options: MapOptions,
    used: Sequence[str],
    *,
    need_condition: bool = True,
) -> tuple[Study, Design]:
    """Open `maps`, each a condition's one or several, or else those of a sheet, of which the columns `used` matter."""
    if maps and isinstance(maps[0], Mapping) and not any(map(as_list, maps[1:])):
        refuse("with a dictionary of maps", names=names)
        maps, names = list(maps[0].values()), list(maps[0])
    groups = [as_list(each) for each in maps]
    if sheet is not None:
        if any(groups):
            raise InputError("maps and --samples were both given; list every map in the sheet, or leave it out.")
        refuse("with --samples", names=names)
        study, design = _open_sheet(read_samples(sheet, need_condition=need_condition), arrange, options, used)
    else:
        study, design = _open_listed(groups, names, arrange, options)
    described = design.samples.drop(columns=["path", "row"], errors="ignore").dropna(axis=1, how="all")
    study.record.facts |= {"conditions": design.conditions} | ({} if design.times is None else {"times": design.times})
    study.record.facts["samples"] = described.astype("str").astype(object).replace(np.nan, None).to_dict("records")
    return study, design


def _open_listed(
    groups: list[list[Any]], names: Sequence[str] | None, arrange: Arrange, options: MapOptions
) -> tuple[Study, Design]:
    if len(groups) < 2 or not all(groups):
        raise InputError("at least two maps are needed; give them in order, or a sample sheet with --samples.")
    given = [str(name).strip() for name in as_list(names)]
    if names is not None and not len(groups) == len(given) == len(set(given) - {""}):
        raise InputError(f"--names has {listing(given) or 'nothing'} for {len(groups)} maps; give each its own name.")
    study = Study.open([source for group in groups for source in group], options)
    samples, are_single = _distinct([each.name for each in study.maps]), len(study.maps) == len(groups)
    samples = given if given and are_single else samples
    labels = samples if are_single else given or [chr(ord("A") + place) for place in range(len(groups))]
    conditions = [label for label, group in zip(labels, groups, strict=True) for _ in group]
    design = arrange(
        pd.DataFrame({"sample": samples, "condition": conditions, "time": None, "batch": None, "row": samples})
    )
    if design.times is not None and not given and all(each.path for each in study.maps):
        _check_order([each.path or "" for each in study.maps])
    maps = [replace(each, name=name) for each, name in zip(study.maps, samples, strict=True)]
    return replace(study, maps=maps, samples=design.samples), design


def _check_order(paths: list[str]) -> None:
    """Refuse paths that differ only in a number that does not rise, as a shell's `day*.cool` gives them."""
    parts = [re.split(r"(\d+(?:\.\d+)?)", path) for path in paths]
    if len({tuple(each[::2]) for each in parts}) > 1:
        return
    varying = [
        [*map(float, column)] for column in zip(*(each[1::2] for each in parts), strict=True) if len(set(column)) > 1
    ]
    if len(varying) == 1 and varying[0] != sorted(varying[0]):
        ordered = " ".join(paths[place] for place in np.argsort(varying[0]))
        raise InputError(
            f"the maps are not in the order of their numbers, which is {ordered}; give them so or, if yours is the "
            "order in time, name the time points with --names."
        )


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
    sheet, maps, places = _pseudobulks(
        samples, listed, _depths(runner_of(options), listed, regions, "Looking for cells"), columns
    )
    design = arrange(sheet)
    study = Study.open(maps, options, design.samples)
    if len(maps) == len(listed):
        return study, design
    log.info("Pooled the single cells of each individual: %s maps give %s samples.", len(listed), len(maps))
    cells = [replace(each, name=name) for each, name in zip(listed, samples["sample"], strict=True)]
    return replace(study, listed=cells, samples=design.samples.iloc[places]), design


def _pseudobulks(
    samples: pd.DataFrame, maps: Sequence[ContactMap], depths: np.ndarray, columns: Sequence[str]
) -> tuple[pd.DataFrame, list[ContactMap], np.ndarray]:
    """The sheet and the maps with each set of cells as one, and for each given map its place among those.

    A set shares its individual and the `columns` that the analysis uses. It keeps the values that all its cells have.
    """
    keys = list(dict.fromkeys(["individual", *columns]))
    alike = samples.groupby(keys, sort=False, dropna=False).ngroup()
    are_cells = (pd.Series(depths).groupby(alike).transform("median") < SPARSE) & alike.duplicated(keep=False)
    places = pd.factorize(alike.where(are_cells, -1 - samples.index))[0]
    grouped = samples.groupby(places)
    sheet = grouped.head(1).reset_index(drop=True)
    for name in samples.columns.difference(["sample", "path", "row", *keys]):
        sheet[name] = sheet[name].where(grouped[name].nunique() <= 1)
    pooled = grouped.size() > 1
    telling = [name for name in keys if name == "individual" or sheet.groupby("individual")[name].nunique().max() > 1]
    sheet["sample"] = sheet["sample"].mask(pooled, sheet[telling].astype(str).agg(":".join, axis=1))
    sums = []
    for name, rows in zip(sheet["sample"], grouped.indices.values(), strict=True):
        parts = [maps[row] for row in rows]
        sums.append(pool(parts, name, None, "cells") if len(parts) > 1 else replace(parts[0], name=name))
    return sheet, sums, places


def warn_if_empty(study: Study, boundaries: pd.DataFrame) -> None:
    if boundaries.empty:
        study.record.warn("No boundary was found.")


def warn_if_shallow(study: Study, design: Design, depths: np.ndarray | None = None) -> None:
    if depths is None:
        depths = _depths(study.runner, study.maps, study.regions, "Sampling depths")
    totals = design.members @ depths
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


def parts_of(places: np.ndarray) -> list[np.ndarray]:
    return np.array_split(places, -(-len(places) // PART))


def part_tasks(study: Study, arguments: Mapping[Region, tuple], parts: Sequence[np.ndarray]) -> dict[str, tuple]:
    """For each region and then each part of the maps: the region, those maps, and the region's arguments."""
    tasks = {}
    for region, further in arguments.items():
        for part in parts:
            maps, name = [study.maps[place].on(region.chrom) for place in part], name_of(region, study.chromsizes)
            tasks[f"{name} of {maps[0].name} to {maps[-1].name}" if len(parts) > 1 else name] = region, maps, *further
    return tasks


def _distinct(names: list[str]) -> list[str]:
    """Number the names that repeat."""
    return [f"{name}_{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
