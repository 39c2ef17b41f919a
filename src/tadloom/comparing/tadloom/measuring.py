"""Calling each condition, choosing the features that all share, and measuring them in every library.

Few maps are read once, in one task for each region. Many are read twice, so that no task holds more than a few: parts
of them are summed, a task chooses each region's features, and the parts are measured.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress, islice
from operator import add
from typing import NamedTuple

import numpy as np

from tadloom.band import Band
from tadloom.calling.compartments import LACKING, Eigenvector, find_eigenvector, read_bands
from tadloom.calling.loops import enrichments, loop_width
from tadloom.comparing.series import PART, part_tasks, parts_of
from tadloom.comparing.tadloom.axis import Arrays
from tadloom.genome import Region
from tadloom.io.maps.agreement import name_of
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome
from tadloom.runs.study import Study
from tadloom.signal.background import FIRST_DIAGONAL, Background, fit_background, segments
from tadloom.signal.strength import INFLATED, Library, have_flanks, separations, strengths, without_inflated_bins

HELD_CELLS = 2**27
"""Regions are taken in turns, so that the driver holds about this many cells of sums: half a gigabyte."""
_ASKED = ("edges", "limits", "spans", "usable", "loop_cells")


class Summed(NamedTuple):
    """One map, or the sum of a condition's maps."""

    background: Background
    """Of the whole band, for calling."""
    library: Library
    shared: Background
    """On the diagonals that all maps have."""


Choose = Callable[[list[Summed]], Arrays]
"""From each condition's sum, a region's features: at least the `edges`, `spans` and `loop_cells` to measure, the
`limits` at which flanks end, and the bins that are `usable`."""


@dataclass(frozen=True)
class Reading:
    """How every map of a study is read and measured."""

    width: int
    window: int
    diagonals: range
    units: Mapping[str, float]
    """By sample: the value in its file that is worth one independent read."""
    loops: bool = False
    coarse: int | None = None
    """The bin size of the compartments, if they are wanted."""

    def band(self, region: Region, contact_map: ContactMap) -> Band:
        return without_inflated_bins(contact_map.band(region, self.width))

    def sample(self, region: Region, contact_map: ContactMap, masked: list) -> tuple[Band, Summed, Eigenvector]:
        """One library's band, that made ready to measure, and its eigenvector."""
        band, whole = read_bands(contact_map, region, self.width, self.coarse)
        masked += band.masked(contact_map.name)
        own = self.prepared(band := without_inflated_bins(band), contact_map.name)
        return band, own, find_eigenvector(whole, own.library.unit)

    def in_reads(self, band: Band, name: str) -> Band:
        return band if self.units[name] == 1 else replace(band, counts=band.counts / np.float32(self.units[name]))

    def prepared(self, band: Band, name: str | None = None) -> Summed:
        """Of the named sample, or else of a sum in reads. A normalised map's unit may differ between chromosomes."""
        background = shared = fit_background(band)
        if self.diagonals.start > FIRST_DIAGONAL or self.diagonals.stop < band.width:
            cut = band.narrowed(self.diagonals.stop)
            shared = fit_background(replace(cut, counts=cut.counts * (np.arange(cut.width) >= self.diagonals.start)))
        library = Library.fitted(shared, self.window, 1.0 if not name else self.units[name] if band.is_raw else None)
        return Summed(background, library.restricted(shared.measurable, self.diagonals.start == 1), shared)


def measure(study: Study, reading: Reading, members: np.ndarray, choosers: Mapping[Region, Choose]) -> list[Arrays]:
    """Each region's features, with the `strengths` of its edges, the `separations` of its spans, the `enrichments` of
    its loops, and the `eigenvectors` of its coarse bins.

    Those are features x (value, variance) x maps. `members` is conditions x maps.
    """
    if len(study.maps) > PART:
        outcomes = dict(_in_parts(study, reading, members, choosers))
    else:
        tasks = part_tasks(
            study, {each: (reading, members, choosers[each]) for each in study.regions}, [np.arange(len(study.maps))]
        )
        outcomes = dict(zip(study.regions, study.runner.map(_at_once, tasks, "Measuring"), strict=True))
    study.joined({region: replace(each, arrays={}) for region, each in outcomes.items()})
    return [outcomes[region].arrays for region in study.regions]


def _at_once(region: Region, maps: list[ContactMap], reading: Reading, members: np.ndarray, choose: Choose) -> Outcome:
    masked: list = []
    samples, alone, sums = [], {}, dict[int, Band]()
    for each, belongs in zip(maps, members.T, strict=True):
        band, own, eigenvector = reading.sample(region, each, masked)
        samples.append(_Sample.of(own, eigenvector, reading))
        for condition in np.flatnonzero(belongs).tolist():
            if members[condition].sum() == 1:
                alone[condition] = own
            else:
                reads = reading.in_reads(band, each.name)
                sums[condition] = sums[condition] + reads if condition in sums else reads
    features = choose([alone.get(place) or reading.prepared(sums.pop(place)) for place in range(len(members))])
    return Outcome(arrays=features | _measured(samples, reading.window, features), masked=masked)


def _in_parts(
    study: Study, reading: Reading, members: np.ndarray, choosers: Mapping[Region, Choose]
) -> Iterator[tuple[Region, Outcome]]:
    kinds, kind = np.unique(members.T, axis=0, return_inverse=True)
    parts = [part for each in range(len(kinds)) for part in parts_of(np.flatnonzero(kind == each))]
    holds, order = members[:, [part[0] for part in parts]], np.argsort(np.concatenate(parts))
    cells = [(each.end - each.start) // study.resolution * reading.width * len(members) for each in study.regions]
    turns = np.cumsum(cells) // HELD_CELLS
    for regions in (list(compress(study.regions, turns == turn)) for turn in np.unique(turns)):
        # Sums are large and quick to make again, so they are not kept for resuming.
        tasks = part_tasks(study, dict.fromkeys(regions, (reading,)), parts)
        summed, tasks = replace(study.runner, checkpoint=None).map(_sum_part, tasks, "Summing"), {}
        for region in regions:
            sums: dict[int, Band] = {}
            for belongs, part in zip(holds.T, summed, strict=False):
                band = Band(region, study.resolution, **part.arrays)
                sums |= {n: sums[n] + band if n in sums else band for n in np.flatnonzero(belongs).tolist()}
            tasks[name_of(region, study.chromsizes)] = [sums[n] for n in sorted(sums)], reading, choosers[region]
        next(summed, None)
        chosen = [each.arrays for each in study.runner.map(_choose, tasks, "Calling")]
        asked = [(reading, {name: each[name] for name in _ASKED}) for each in chosen]
        tasks = part_tasks(study, dict(zip(regions, asked, strict=True)), parts)
        measured = iter(list(study.runner.map(_measure_part, tasks, "Measuring")))
        for region, features in zip(regions, chosen, strict=True):
            pieces = list(islice(measured, len(parts)))
            for name in pieces[0].arrays:
                features[name] = np.concatenate([each.arrays[name] for each in pieces], axis=-1)[..., order]
            yield region, Outcome(arrays=features, masked=[entry for each in pieces for entry in each.masked])


def _sum_part(region: Region, maps: list[ContactMap], reading: Reading) -> Outcome:
    total = reduce(add, (reading.in_reads(reading.band(region, each), each.name) for each in maps))
    return Outcome(arrays={"counts": total.counts} | ({} if total.missing is None else {"missing": total.missing}))


def _choose(sums: list[Band], reading: Reading, choose: Choose) -> Outcome:
    return Outcome(arrays=choose([reading.prepared(each) for each in sums]))


def _measure_part(region: Region, maps: list[ContactMap], reading: Reading, features: Arrays) -> Outcome:
    masked: list = []
    samples = (_Sample.of(*reading.sample(region, each, masked)[1:], reading) for each in maps)
    return Outcome(arrays=_measured(samples, reading.window, features), masked=masked)


class _Sample(NamedTuple):
    """What is kept of one library until the features are known."""

    library: Library
    for_loops: Background
    eigenvector: Eigenvector

    @classmethod
    def of(cls, own: Summed, eigenvector: Eigenvector, reading: Reading) -> "_Sample":
        band, bias, decay = own.shared.band, own.shared.bias, own.shared.decay
        width = loop_width(band.resolution) if reading.loops else 1
        return cls(own.library, Background(band.narrowed(width), bias, decay[:width]), eigenvector)


def _measured(samples: Iterable[_Sample], window: int, features: Arrays) -> Arrays:
    found, edges = defaultdict(list), features["edges"]
    for library, for_loops, eigenvector in samples:
        library = library.restricted(features["usable"][:-1], True)
        inside, at_edges = have_flanks(edges, stretches_of(library.background)), np.full((2, len(edges)), np.nan)
        at_edges[:, inside] = strengths(library, edges[inside], features["limits"], window)
        found["strengths"].append(at_edges)
        found["separations"].append(np.array(separations(library, *features["spans"].T), dtype=np.float32))
        for_loops = replace(for_loops, bias=for_loops.bias * features["usable"][:-1])
        # These two rest on single bins, and a normalised map hides which of its bins are the noisier ones.
        factors = np.array([[1], [1 if for_loops.band.is_raw else INFLATED]])
        found["enrichments"].append(factors * enrichments(for_loops, library.unit, features["loop_cells"]))
        found["eigenvectors"].append(factors * eigenvector[:2])
        found["without_compartments"].append(np.array([[LACKING.index(eigenvector.lacking)]]))
    return {name: np.transpose(values) for name, values in found.items()}


def stretches_of(background: Background) -> np.ndarray:
    """Start and end, as rows, of the parts between gaps."""
    return np.array(segments(background.measurable, background.band.resolution), dtype=np.int64).reshape(-1, 2)


def shared_ground(sums: Sequence[Summed]) -> Arrays:
    """By bin, with one more at the end: what each condition has `mapped` between its gaps, and what is `usable`.

    A single bin that one condition cannot measure is left out of all, so that all are measured on the same cells.
    A gap is not, but its ends are `limits` for all.
    """
    mapped = np.zeros((sums[0].background.band.n_bins + 1, len(sums)), dtype=bool)
    usable, stretches = np.ones(len(mapped), dtype=bool), [stretches_of(each.library.background) for each in sums]
    for own, parts, each in zip(mapped.T, stretches, sums, strict=True):
        for start, end in parts:
            own[start:end] = True
        usable[:-1] &= each.library.background.measurable | ~own[:-1]
    return {"mapped": mapped, "usable": usable, "limits": np.union1d(np.concatenate(stretches), [0, len(mapped) - 1])}
