"""The maps of a run, the options of reading them, their resolution, and the regions to work on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, format_size
from tadloom.intervals import clipped, inside, intersection
from tadloom.io.maps.agreement import check_agreement, name_of, select_regions, spelled_alike, summary_of
from tadloom.io.maps.contact_map import ContactMap, ReadOptions
from tadloom.io.maps.opener import describe_map, open_map, open_maps, resolutions_of
from tadloom.io.tables import warnings_of
from tadloom.parallel import Outcome, Runner, Tables, Work
from tadloom.results.call_set import CallSet, calls_of
from tadloom.results.result import Result
from tadloom.runs.record import Record
from tadloom.signal.noise import ENOUGH, sample_depth

log = logging.getLogger(__name__)


WHOLE_BINS, MARGIN_BINS = 32_000, 8000
"""A region's surroundings are its chromosome or, if that has more bins than the first, the second on either side."""
_STRETCHES = ("gaps", "stretches", "compartments", "compartment_changes")
READ_OPTIONS = tuple(ReadOptions.__annotations__)


class MapOptions(ReadOptions, total=False):
    """The options of every function that works through maps.

    Args:
        region: Only this: chr2 or chr2:8,000,000-48Mb.
        view: Only the regions of this BED file.
        nproc: The number of processes. By default all cores are used.
        executor: In Python, any `concurrent.futures` executor or Dask client to run on.
        scheduler: Run on this Dask scheduler, such as tcp://node1:8786.
        checkpoint: In Python, a folder that keeps finished parts, so that the same call resumes.
        seed: The seed of all random steps (0).
    """

    region: str | Sequence[str] | None
    view: Any
    nproc: int | None
    executor: Executor | None
    scheduler: str | None
    checkpoint: str | Path | None
    seed: int


def check_options(options: MapOptions) -> None:
    """Refuse an unknown keyword, as Python does for a function without `**options`."""
    if unknown := sorted(options.keys() - MapOptions.__annotations__.keys()):
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
    if (options.get("seed") or 0) < 0:
        raise InputError(f"seed is {options['seed']}; give a whole number from 0.")


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    reading: Any = {name: options[name] for name in READ_OPTIONS if options.get(name) is not None}
    return reading


def runner_of(options: MapOptions) -> Runner:
    return Runner(options.get("nproc"), options.get("executor"), options.get("scheduler"), options.get("checkpoint"))


@dataclass
class Study:
    """Maps that agree in assembly and resolution, and the regions that they have in common."""

    maps: list[ContactMap]
    regions: list[Region]
    chromsizes: dict[str, int]
    runner: Runner
    seed: int
    record: Record
    samples: pd.DataFrame | None = None
    """A row for each map, with at least `sample`, `condition`, `time` and `batch`."""
    listed: list[ContactMap] | None = None
    """Where `maps` are sums: the maps as the user listed them. `samples` then has a row for each of these."""
    wanted: list[Region] | None = None
    """Where `regions` include surroundings: those that were asked for."""

    @classmethod
    def open(cls, sources: Sequence[Any], options: MapOptions, samples: pd.DataFrame | None = None) -> "Study":
        """With the sample sheet that lists the sources, maps take their samples' names and errors name their rows."""
        check_options(options)
        runner, record = runner_of(options), Record(facts={"skipped": [], "masked": []}, reading=options)
        maps = open_maps(sources, read_options(options), None if samples is None else samples["row"].tolist())
        record.warn(*(warning for each in maps for warning in each.warnings))
        maps = spelled_alike(maps)
        if samples is not None:
            record.warn(*warnings_of(samples))
            maps = [replace(each, name=name) for each, name in zip(maps, samples["sample"], strict=True)]
        check_agreement(maps)
        chromsizes, regions, skipped = select_regions(maps, options.get("region"), options.get("view"))
        record.add("skipped", *(_skip(*each) for each in skipped))
        return cls(maps, regions, chromsizes, runner, options.get("seed") or 0, record, samples)

    @property
    def resolution(self) -> int:
        return self.maps[0].resolution

    def add_surroundings(self) -> None:
        """Work from now on with the regions' surroundings too."""
        if (widened := with_surroundings(self.regions, self.chromsizes, self.resolution)) != self.regions:
            self.wanted, self.regions = self.regions, widened

    @property
    def reported(self) -> list[Region]:
        """The regions without their surroundings."""
        return self.regions if self.wanted is None else intersection(self.wanted, self.regions)

    def without_surroundings(self, tables: Tables) -> Tables:
        """The rows that lie inside the regions asked for. Stretches that go beyond them are cut off, not left out."""
        if self.wanted is None:
            return tables
        return {
            name: (clipped if name in _STRETCHES else inside)(table, self.wanted).reset_index(drop=True)
            for name, table in tables.items()
        }

    def over_regions(self, function: Work, *arguments: Any, doing: str) -> Outcome:
        """Run `function(region, *arguments)` on every region, record what the tasks say, and join their outcomes.

        Of a map or a list of maps among the arguments, a task gets only its own chromosome. A region that its task
        skips is left out from then on. Small regions run in batches.
        """
        names = {region: name_of(region, self.chromsizes) for region in self.regions}
        tasks = {name: (region, *(_on(region.chrom, each) for each in arguments)) for region, name in names.items()}
        joined = self.runner.join(function, tasks, doing)
        return self._recorded(joined, {region: joined.skips.get(name) for region, name in names.items()})

    def joined(self, outcomes: Mapping[Region, Outcome]) -> Outcome:
        """As `over_regions`, for outcomes that were made in another way."""
        skipped = {region: each.skipped for region, each in outcomes.items()}
        return self._recorded(Outcome.joined(outcomes.values()), skipped)

    def _recorded(self, joined: Outcome, skipped: Mapping[Region, str | None]) -> Outcome:
        self.record.add("skipped", *(_skip(region, reason) for region, reason in skipped.items() if reason))
        self.regions = [region for region, reason in skipped.items() if not reason]
        if not self.regions:
            raise InputError(f"{self.maps[0]} has nothing to work on: {self._skipped_line()}.")
        self.record.warn(*joined.warnings)
        self.record.add("masked", *joined.masked)
        return joined

    def result(self, kind: str, tables: Tables, /, **parameters: Any) -> Result:
        """The record's result, with the maps and regions. This is also when the user hears of all that was skipped."""
        if self.record.facts["skipped"]:
            log.info("Skipped %s.", self._skipped_line())
        facts = {
            "resolution": self.resolution,
            "assembly": next((each.assembly for each in self.maps if each.assembly), None),
            "chromsizes": {region.chrom: self.chromsizes[region.chrom] for region in self.regions},
            "regions": [list(region) for region in self.reported],
            "masked_bins": sum(entry["bins"] for entry in self.record.facts["masked"]),
        }
        record = replace(self.record, inputs=self._inputs() + self.record.inputs, facts=facts | self.record.facts)
        return record.result(kind, tables, **parameters, seed=self.seed)

    def calls(self, tables: Tables) -> CallSet:
        """The tables so far, to hold annotations against."""
        assembly = next((each.assembly for each in self.maps if each.assembly), None)
        run = {"resolution": self.resolution, "chromsizes": self.chromsizes, "regions": self.regions}
        return calls_of(Result("call", tables, run | {"assembly": assembly}), "the maps")

    def _inputs(self) -> list[dict[str, Any]]:
        entries = [describe_map(each) for each in self.listed or self.maps]
        if self.samples is None:
            return entries
        listed = self.samples[["sample", "condition", "time", "batch"]].astype(object).replace(np.nan, None)
        return [entry | row for entry, row in zip(entries, listed.to_dict("records"), strict=True)]

    def _skipped_line(self) -> str:
        whole = {str(Region(chrom, 0, size)): chrom for chrom, size in self.chromsizes.items()}
        skipped = self.record.facts["skipped"]
        return summary_of([(whole.get(entry["region"], entry["region"]), entry["reason"]) for entry in skipped])


def with_surroundings(regions: Sequence[Region], chromsizes: Mapping[str, int], resolution: int) -> list[Region]:
    """Sorted regions, with as much around each as gives it the default method's calls of its whole chromosome."""
    widened: list[Region] = []
    for chrom, start, end in regions:
        margin = size if (size := chromsizes[chrom]) <= WHOLE_BINS * resolution else MARGIN_BINS * resolution
        start, end = max(start - margin, 0), min(end + margin, size)
        if widened and widened[-1].chrom == chrom and widened[-1].end >= start:
            start = widened.pop().start
        widened.append(Region(chrom, start, end))
    return widened


def _skip(region: Region, reason: str) -> dict[str, str]:
    return {"chrom": region.chrom, "region": str(region), "reason": reason}


def _on(chrom: str, argument: Any) -> Any:
    if isinstance(argument, list):
        return [_on(chrom, each) for each in argument]
    return argument.on(chrom) if isinstance(argument, ContactMap) else argument


FINEST_BY_DEFAULT = 10_000
"""Finer bins cost time and memory and add little to domains, so they are used only when asked for."""


def with_resolution(source: Any, options: MapOptions) -> MapOptions:
    """The options, with a resolution chosen by depth if the file has several and none is asked for."""
    stored = resolutions_to_try(source, options)
    if len(stored) < 2:
        return options
    chosen = first_deep_enough(depths_at(source, [size for size in stored if is_usual(size, stored)], options))
    log.info(
        "Using %s bins, chosen by the map's depth; `tadloom info` shows why, and -r overrides.", format_size(chosen)
    )
    return options | {"resolution": chosen}


def resolutions_to_try(source: Any, options: MapOptions) -> list[Any]:
    """The resolutions to look at, finest first; `[None]` where the map decides."""
    asked = options.get("resolution")
    return [asked] if asked is not None else sorted(resolutions_of(source)) or [None]


def is_usual(resolution: int, stored: Any) -> bool:
    return resolution >= min(FINEST_BY_DEFAULT, max(stored))


def depths_at(source: Any, resolutions: list[Any], options: MapOptions) -> Iterator[tuple[ContactMap, float]]:
    for resolution in resolutions:
        contact_map = open_map(source, **(read_options(options) | {"resolution": resolution}))
        _, regions, _ = select_regions([contact_map], options.get("region"), options.get("view"))
        yield contact_map, sample_depth(contact_map, regions).per_bin


def first_deep_enough(measured: Iterator[tuple[ContactMap, float]]) -> int:
    """The first resolution that is deep enough, or else the last."""
    for contact_map, depth in measured:
        if depth >= ENOUGH:
            return contact_map.resolution
    return contact_map.resolution
