"""What all functions that read maps share: their options, the regions to work on, and the record of the run."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.agreement import check_agreement
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import describe_map, open_maps
from tadloom.io.maps.options import ReadOptions
from tadloom.io.maps.regions import name_of, select_regions, summary_of
from tadloom.parallel import Runner, Tables
from tadloom.parallel.notes import Note, taking_notes

log = logging.getLogger(__name__)


class MapOptions(ReadOptions, total=False):
    """The keyword options of every function that reads maps."""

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


def read_options(options: MapOptions) -> ReadOptions:
    reading: Any = {key: value for key, value in options.items() if key in ReadOptions.__annotations__}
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
    samples: pd.DataFrame | None = None
    skipped: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, sources: Sequence[Any], options: MapOptions, samples: pd.DataFrame | None = None) -> "Study":
        """With the sample sheet that lists the sources, maps take their samples' names and errors name their rows."""
        check_options(options)
        runner = runner_of(options)
        with taking_notes() as notes:
            maps = open_maps(sources, read_options(options), None if samples is None else samples["row"].tolist())
        runner.notes.extend(notes)
        if samples is not None:
            maps = [replace(each, name=name) for each, name in zip(maps, samples["sample"], strict=True)]
        check_agreement(maps)
        chromsizes, regions, skipped = select_regions(maps, options.get("region"), options.get("view"))
        study = cls(maps, regions, chromsizes, runner, options.get("seed") or 0, samples)
        for region, reason in skipped:
            study.skip(region, reason)
        return study

    @property
    def resolution(self) -> int:
        return self.maps[0].resolution

    def warn(self, message: str) -> None:
        """Tell the user now, and keep the words for `run.json` and the report."""
        if message not in self.warnings:
            log.warning("%s", message)
            self.warnings.append(message)

    def skip(self, region: Region, reason: str) -> None:
        self.skipped.append({"chrom": region.chrom, "region": str(region), "reason": reason})

    def over_regions(self, function: Callable[..., Tables], *arguments: Any, doing: str) -> Tables:
        """Run `function(region, *arguments)` on every region, and join the tables of the same name.

        A region for which the function returns `parallel.skipped(...)` is left out from then on.
        """
        tasks = {name_of(region, self.chromsizes): (region, *arguments) for region in self.regions}
        tables = join_tables(self.runner.map(function, tasks, doing))
        reasons = {note["region"]: note["reason"] for note in self._notes("skipped")}
        for region in self.regions:
            if str(region) in reasons:
                self.skip(region, reasons[str(region)])
        self.regions = [region for region in self.regions if str(region) not in reasons]
        if not self.regions:
            raise InputError(f"{self.maps[0]} has nothing to work on: {self._skipped_line()}.")
        return tables

    def record(self, **parameters: Any) -> dict[str, Any]:
        """The run's entries for `run.json`. This is also when the user hears of all that was skipped."""
        if self.skipped:
            log.info("Skipped %s.", self._skipped_line())
        masked = {(note["input"], note["region"]): note for note in self._notes("masked")}.values()
        logged = [note["message"] for note in self._notes("log") if note["level"] >= logging.WARNING]
        return {
            "parameters": {**parameters, "seed": self.seed},
            "inputs": self._inputs(),
            "resolution": self.resolution,
            "assembly": next((each.assembly for each in self.maps if each.assembly), None),
            "chromsizes": {region.chrom: self.chromsizes[region.chrom] for region in self.regions},
            "regions": [list(region) for region in self.regions],
            "skipped": self.skipped,
            "masked_bins": sum(note["bins"] for note in masked),
            "masked": [{key: note[key] for key in ("input", "region", "bins", "cells")} for note in masked],
            "warnings": list(dict.fromkeys(logged + self.warnings)),
        }

    def _inputs(self) -> list[dict[str, Any]]:
        entries = [describe_map(each) for each in self.maps]
        if self.samples is None:
            return entries
        listed = self.samples[["sample", "condition", "time", "batch"]].to_dict("records")
        return [entry | row for entry, row in zip(entries, listed, strict=True)]

    def _notes(self, about: str) -> list[Note]:
        return [note for note in self.runner.notes if note["about"] == about]

    def _skipped_line(self) -> str:
        whole = {str(Region(chrom, 0, size)): chrom for chrom, size in self.chromsizes.items()}
        return summary_of([(whole.get(entry["region"], entry["region"]), entry["reason"]) for entry in self.skipped])


def join_tables(parts: Iterable[Tables]) -> Tables:
    """Concatenate the tables of the same name. Empty pieces have no say in the types of the columns."""
    pieces: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        for name, table in part.items():
            pieces.setdefault(name, []).append(table)
    return {
        name: pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        for name, tables in pieces.items()
    }
