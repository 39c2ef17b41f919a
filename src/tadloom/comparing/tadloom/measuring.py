"""Measuring every map on every region, with the work divided so that no task holds more than a few maps.

What to measure is planned on the maps' sums. Few maps are read once, in one task for each region. Many are read twice:
parts of them are summed, a task plans each region, and the parts are measured.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.comparing.series import PART
from tadloom.comparing.tadloom.region_maps import RegionMaps, Summed, summed
from tadloom.genome import Region
from tadloom.io.maps.agreement import name_of
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome
from tadloom.runs.study import Study
from tadloom.signal.background import fit_background
from tadloom.signal.noise import Flaw, flaws_of
from tadloom.signal.strength import Library, Measured, contacts, strengths, without_inflated_bins

NO_COMMON_BINS = "no bins that every map can measure"
HELD_CELLS = 2**27
"""Regions are taken in turns, so that the driver holds about this many cells of sums: half a gigabyte."""
Planner = Callable[[RegionMaps], Outcome]
"""Returns, beside what else it finds, the arrays `edges`, `inside` (which of those can be measured), `limits` (where
flanks stop) and `spans`."""


@dataclass(frozen=True, eq=False)
class Measuring:
    study: Study
    members: np.ndarray
    """Conditions x maps."""
    width: int
    window: int

    def run(self, planners: Mapping[Region, Planner]) -> dict[Region, Outcome]:
        """Each region's plan, with the arrays `strengths` and `contacts`, which `measured_in` reads.

        The table `maps` says of each `sample` whether it is `normalised`, its measurable `bins`, and each `Flaw`.
        """
        _, first, groups = np.unique(self.members.T, axis=0, return_index=True, return_inverse=True)
        members = self.members[:, first]
        if len(groups) > PART:
            turns = (self._in_parts(regions, planners, groups, members) for regions in self._turns(len(first)))
            return {region: outcome for turn in turns for region, outcome in turn}
        tasks = {
            self._name(region): (region, self._on(region), groups, members, self.width, self.window, planner)
            for region, planner in planners.items()
        }
        return dict(zip(planners, self.study.runner.map(_whole, tasks, "Measuring"), strict=True))

    def _turns(self, n_groups: int) -> Iterator[list[Region]]:
        cells = [
            (each.end - each.start) // self.study.resolution * self.width * n_groups for each in self.study.regions
        ]
        turn = np.cumsum(cells) // HELD_CELLS
        return ([self.study.regions[n] for n in np.flatnonzero(turn == each)] for each in np.unique(turn))

    def _in_parts(
        self, regions: list[Region], planners: Mapping[Region, Planner], groups: np.ndarray, members: np.ndarray
    ) -> Iterator[tuple[Region, Outcome]]:
        runner, by_group = self.study.runner, [in_parts(np.flatnonzero(groups == n)) for n in range(groups.max() + 1)]
        parts = [part for each in by_group for part in each]
        tasks = part_tasks(self.study, dict.fromkeys(regions, (self.width, self.window)), parts)
        # Sums are large and quick to make again, so they are not kept for resuming.
        sums = replace(runner, checkpoint=None).map(_sum_part, tasks, "Summing")
        notes: dict[Region, list[Outcome]] = {region: [] for region in regions}
        tasks = {}
        for region in regions:
            totals = [summed(self._unpacked(region, islice(sums, len(each)), notes[region])) for each in by_group]
            tasks[self._name(region)] = (totals, members, self.window, planners[region])
        next(sums, None)
        plans = dict(zip(regions, runner.map(_planned, tasks, "Choosing boundaries"), strict=True))
        asked = {region: (self.width, self.window, _asked(plan)) for region, plan in plans.items() if not plan.skipped}
        measured = runner.map(_measure_part, part_tasks(self.study, asked, parts), "Measuring")
        order = np.argsort(np.concatenate(parts))
        for region, plan in plans.items():
            if not plan.skipped:
                pieces = [each.arrays for each in islice(measured, len(parts))]
                arrays = {name: np.concatenate([each[name] for each in pieces], -1)[..., order] for name in pieces[0]}
                plan = Outcome.joined([plan, Outcome(arrays=arrays), *notes[region]])
            yield region, plan
        next(measured, None)

    def _unpacked(self, region: Region, parts: Iterator[Outcome], notes: list[Outcome]) -> Iterator[Summed]:
        for part in parts:
            notes.append(replace(part, arrays={}))
            band = Band(region, self.study.resolution, part.arrays["counts"], part.arrays.get("missing"))
            yield Summed(band, part.arrays["measurable"], *part.arrays["flags"].tolist())

    def _name(self, region: Region) -> str:
        return name_of(region, self.study.chromsizes)

    def _on(self, region: Region) -> list[ContactMap]:
        return [each.on(region.chrom) for each in self.study.maps]


def in_parts(places: np.ndarray) -> list[np.ndarray]:
    return np.array_split(places, -(-len(places) // PART))


def part_tasks(study: Study, arguments: Mapping[Region, tuple], parts: Sequence[np.ndarray]) -> dict[str, tuple]:
    """For each region and then each part of the maps: the region, those maps, and the region's arguments."""
    tasks = {}
    for region, further in arguments.items():
        for part in parts:
            maps = [study.maps[place].on(region.chrom) for place in part]
            tasks[f"{name_of(region, study.chromsizes)} of {maps[0].name} to {maps[-1].name}"] = region, maps, *further
    return tasks


def measured_in(measurements: Outcome, name: str) -> Measured:
    """Rows x maps, of the `strengths` of a plan's edges or the `contacts` of its spans."""
    return Measured(*measurements.arrays[name].transpose(1, 0, 2))


def _read(region: Region, contact_map: ContactMap, width: int, window: int) -> tuple[Summed, Outcome]:
    """One map, and what the run should know about it."""
    band = contact_map.band(region, width)
    masked, band = band.masked(contact_map.name), without_inflated_bins(band)
    background = fit_background(band)
    library, flaws, raw = Library.fitted(background, window), flaws_of(background), band.is_raw
    if library.unit != 1:
        band = replace(band, counts=band.counts / np.float32(library.unit))
    note = pd.DataFrame({"sample": [contact_map.name], "normalised": library.unit != 1})
    note = note.assign(bins=background.measurable.sum(), **{flaw.name: flaw in flaws for flaw in Flaw})
    alone = Summed(band, library.background.measurable, library.background.has_clean_first_diagonal, raw, library)
    return alone, Outcome({"maps": note}, masked=masked)


def _whole(
    region: Region,
    maps: list[ContactMap],
    groups: np.ndarray,
    members: np.ndarray,
    width: int,
    window: int,
    planner: Planner,
) -> Outcome:
    totals: dict[int, Summed] = {}
    libraries, notes = [], []
    for each, group in zip(maps, groups.tolist(), strict=True):
        alone, note = _read(region, each, width, window)
        totals[group] = totals[group] + alone if group in totals else alone
        libraries.append(alone.library)
        notes.append(note)
    plan = _planned([totals[group] for group in sorted(totals)], members, window, planner)
    return plan if plan.skipped else Outcome.joined([plan, _measured(libraries, window, _asked(plan)), *notes])


def _sum_part(region: Region, maps: list[ContactMap], width: int, window: int) -> Outcome:
    notes = []

    def read(each: ContactMap) -> Summed:
        alone, note = _read(region, each, width, window)
        notes.append(note)
        return alone

    total = summed(map(read, maps))
    arrays = {"counts": total.band.counts, "measurable": total.measurable}
    arrays["flags"] = np.array([total.clean_first_diagonal, total.raw])
    missing = {} if total.band.missing is None else {"missing": total.band.missing}
    return replace(Outcome.joined(notes), arrays=arrays | missing)


def _planned(totals: list[Summed], members: np.ndarray, window: int, planner: Planner) -> Outcome:
    maps = RegionMaps.of(totals, members, window)
    if not maps.pooled.measurable.any():
        return Outcome(skipped=NO_COMMON_BINS)
    common = {"measurable": maps.pooled.measurable, "clean": np.array([maps.pooled.clean_first_diagonal])}
    return Outcome.joined([planner(maps), Outcome(arrays=common)])


def _asked(plan: Outcome) -> dict[str, np.ndarray]:
    return {name: plan.arrays[name] for name in ("edges", "inside", "limits", "spans", "measurable", "clean")}


def _measure_part(
    region: Region, maps: list[ContactMap], width: int, window: int, asked: dict[str, np.ndarray]
) -> Outcome:
    return _measured(
        (Library.of(without_inflated_bins(each.band(region, width)), window) for each in maps), window, asked
    )


def _measured(libraries: Iterable[Library | None], window: int, asked: dict[str, np.ndarray]) -> Outcome:
    at_edges, in_spans, inside = [], [], asked["inside"]
    for library in filter(None, libraries):
        library = library.restricted(asked["measurable"], bool(asked["clean"][0]))
        at_edges.append(np.full((2, len(inside)), np.nan))
        at_edges[-1][:, inside] = strengths(library, asked["edges"][inside], asked["limits"], window)
        in_spans.append(np.array(contacts(library, *asked["spans"].T), dtype=np.float32))
    return Outcome(arrays={"strengths": np.transpose(at_edges), "contacts": np.transpose(in_spans)})
