"""The maps of a run, and the regions to work on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.agreement import check_agreement, spelled_alike
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import describe_map, open_maps
from tadloom.io.maps.regions import name_of, select_regions, summary_of
from tadloom.io.tables import warnings_of
from tadloom.parallel import Outcome, Runner, Tables
from tadloom.parallel.tasks import Work
from tadloom.results.result import Result
from tadloom.runs.options import MapOptions, check_options, read_options, runner_of
from tadloom.runs.record import Record

log = logging.getLogger(__name__)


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

    def over_regions(self, function: Work, *arguments: Any, doing: str) -> Outcome:
        """Run `function(region, *arguments)` on every region, record what the tasks say, and join their outcomes.

        Of a map or a list of maps among the arguments, a task gets only its own chromosome. A region that its task
        skips is left out from then on.
        """
        tasks = {
            name_of(region, self.chromsizes): (region, *(_on(region.chrom, each) for each in arguments))
            for region in self.regions
        }
        return self.joined(dict(zip(self.regions, self.runner.map(function, tasks, doing), strict=True)))

    def joined(self, outcomes: Mapping[Region, Outcome]) -> Outcome:
        """Record what the work on each region says, and join the outcomes."""
        self.record.add("skipped", *(_skip(region, each.skipped) for region, each in outcomes.items() if each.skipped))
        self.regions = [region for region, each in outcomes.items() if not each.skipped]
        if not self.regions:
            raise InputError(f"{self.maps[0]} has nothing to work on: {self._skipped_line()}.")
        joined = Outcome.joined(outcomes.values())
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
            "regions": [list(region) for region in self.regions],
            "masked_bins": sum(entry["bins"] for entry in self.record.facts["masked"]),
        }
        record = replace(self.record, inputs=self._inputs() + self.record.inputs, facts=facts | self.record.facts)
        return record.result(kind, tables, **parameters, seed=self.seed)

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


def _skip(region: Region, reason: str) -> dict[str, str]:
    return {"chrom": region.chrom, "region": str(region), "reason": reason}


def _on(chrom: str, argument: Any) -> Any:
    if isinstance(argument, list):
        return [_on(chrom, each) for each in argument]
    return argument.on(chrom) if isinstance(argument, ContactMap) else argument
