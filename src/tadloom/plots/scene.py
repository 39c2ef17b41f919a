"""What a picture or the report shows of a set of calls: a layer for each map, and a mark for each boundary."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.drawing import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION, series_colours, short_labels
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.intervals import EDGE, SPAN, by_region, count_points
from tadloom.io.maps.agreement import joint_chromsizes
from tadloom.io.maps.contact_map import ContactMap
from tadloom.results.call_set import CallSet, calls_of, load_calls, result_in
from tadloom.results.folder import RECORD, maps_of
from tadloom.results.result import Result
from tadloom.runs.record import Record
from tadloom.runs.revisit import has_other_counts, maps_for, named_maps, open_named, placed_on, result_maps, sample_of


class Mark(NamedTuple):
    colour: str
    marker: str
    """For matplotlib."""
    glyph: str
    """For the report."""


CHANGES = {
    "strength": Mark(ORANGE, "o", "●"),
    "shifted": Mark(PURPLE, "D", "◆"),
    "split": Mark(GREEN, "^", "▲"),
    "merge": Mark(SKY, "v", "▼"),
    "complex": Mark(INK, "s", "■"),
    "deleted": Mark(VERMILION, "X", "✖"),
    "compartment": Mark(BLUE, "P", "✚"),
    "non-overlap": Mark(GREY, "X", "✖"),
}
PATTERNS = {
    "highly common": Mark(GREY, "s", "■"),
    "early appearing": Mark(VERMILION, "^", "▲"),
    "late appearing": Mark(ORANGE, ">", "▶"),
    "early disappearing": Mark(BLUE, "v", "▼"),
    "late disappearing": Mark(SKY, "<", "◀"),
    "dynamic": Mark(PURPLE, "D", "◆"),
    "unresolved": Mark("#bdbdbd", "o", "●"),
}
QUIET = {
    "unchanged": Mark(GREY, "o", "•"),
    "stable": Mark(GREY, "o", "•"),
    "inconclusive": Mark("#c8c8c8", "o", "•"),
    "untested": Mark(GREY, "x", "✕"),
    "boundary": Mark(INK, "|", "❘"),
}
STEADY = ("highly common", "unresolved", "unchanged", "stable", "inconclusive", "untested")
"""Drawn smaller, so that the boundaries that change stand out."""
MARKS = CHANGES | PATTERNS | QUIET
LEVEL_COLOURS = (INK, BLUE, SKY, GREEN)
"""For levels 1, 2, 3 and all deeper ones."""
LEVEL_NAMES = ("1", "2", "3", "4+")
DRAWN_RESULTS = ("call", "compare", "consensus", "timecourse")
"""The kinds of result that lie along the genome."""


def level_index(levels: pd.Series) -> np.ndarray:
    """Each level's place in `LEVEL_COLOURS`."""
    return levels.to_numpy(np.int64).clip(1, len(LEVEL_COLOURS)) - 1


def kinds_of(changes: pd.DataFrame) -> pd.Series:
    """Each row's key of `MARKS`: its type of change or, where it has none, its verdict."""
    kinds = changes.change.astype(str)
    return kinds.mask(kinds == "unchanged", changes.get("verdict", kinds).astype(str))


@dataclass(frozen=True)
class Layer:
    """One map of a picture: a sample, or a condition with its replicates summed."""

    name: str
    inputs: list[int]
    """Places in the run's list of inputs."""
    calls: CallSet
    condition: str | None = None
    sample: str | None = None
    colour: str = INK
    maps: tuple[ContactMap, ...] = ()

    @cached_property
    def domains(self) -> pd.DataFrame:
        return self.calls.of_condition(self.condition).domains[[*SPAN, "level"]]

    def own(self, name: str) -> pd.DataFrame:
        """Its rows of `loops`, `compartments` or `compartment_domains`. The calls may have none."""
        table = self.calls.tables.get(name, self.domains[:0].assign(eigenvector=np.nan))
        return table[table.condition == self.condition] if "condition" in table else table

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.calls.scores(self.condition, self.sample)


@dataclass(frozen=True)
class Scene:
    calls: CallSet
    layers: list[Layer]

    def labels(self, letters: int) -> list[str]:
        """The layers' names, ready for a figure."""
        return short_labels([layer.name for layer in self.layers], letters)

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(sample_of(_inputs(self.calls)[i]) for i in self.inputs))

    @property
    def domains(self) -> pd.DataFrame:
        """The distinct domains of all layers."""
        return pd.concat([layer.domains for layer in self.layers]).drop_duplicates(SPAN)

    @property
    def loops(self) -> pd.DataFrame:
        """The distinct loops of all layers, each from the middle of one anchor to that of the other."""
        return pd.concat([layer.own("loops")[SPAN] for layer in self.layers]).drop_duplicates()

    @property
    def changes(self) -> pd.DataFrame:
        """The rows of the contrasts whose condition is shown; with only the reference shown, all rows."""
        table = self.calls.tables["changes"]
        shown = table.condition.isin({layer.condition for layer in self.layers})
        return table[shown] if shown.any() else table

    @cached_property
    def marks(self) -> pd.DataFrame:
        """The boundaries: chrom, position, log2_change, `kind` (a key of `MARKS`) and the `track` that shows it."""
        if self.calls.kind == "compare":
            table = self.changes.assign(kind=kinds_of(self.changes), track="Change")
            if len(self.calls.run["conditions"]) > 2:
                table["track"] = table.condition.astype(str) + " vs " + table.reference.astype(str)
        elif self.calls.kind == "timecourse":
            table = self.calls.boundaries.assign(kind=self.calls.boundaries.pattern, track="Pattern")
        else:
            table = self.calls.boundaries.assign(kind="boundary", track="Boundaries")
        height = table.log2_change if self.calls.kind == "compare" else np.nan
        return table[["chrom", "position", "kind", "track"]].astype({"kind": str}).assign(log2_change=height)

    @cached_property
    def presence(self) -> pd.DataFrame:
        """chrom, position, condition and presence, as the comparison decided it. Empty for other results."""
        return self.calls.tables.get("presence", pd.DataFrame(columns=[*EDGE, "condition", "presence"]))

    @cached_property
    def measured(self) -> list[Region]:
        """Each region less any long end without contacts, as in a capture map."""
        calls, positions = self.calls, self.calls.edges.position.to_numpy()
        if not calls.is_result and len(calls.boundaries):
            return list(calls.regions)
        parts, slack = [], 10 * calls.resolution
        for (chrom, start, end), rows in zip(calls.regions, by_region(calls.edges, calls.regions), strict=True):
            if len(rows) > 2:
                first, last = positions[rows[[0, -1]]].tolist()
                start = start if first - start <= slack else first - calls.resolution
                end = end if end - last <= slack else last + calls.resolution
            parts.append(Region(chrom, start, end))
        return parts

    def restricted(self, regions: Sequence[Region]) -> "Scene":
        """The scene as if only these regions had been analysed."""
        calls = self.calls.touching(regions)
        return Scene(calls, [replace(each, calls=calls) for each in self.layers])

    @property
    def inputs(self) -> list[int]:
        """The places of all maps that are shown."""
        return [i for layer in self.layers for i in layer.inputs]

    def with_maps(self, maps: dict[int, ContactMap]) -> "Scene":
        """`maps` are by their place among the inputs. A layer with none among them stays without."""
        layers = [replace(each, maps=tuple(maps[i] for i in each.inputs if i in maps)) for each in self.layers]
        return replace(self, layers=layers)


def build_scene(calls: CallSet, names: Sequence[str] = ()) -> Scene:
    """The scene of the named conditions or samples; by default, of every condition."""
    inputs, calls = _inputs(calls), calls.without_compartments()
    if calls.kind in ("compare", "timecourse"):
        layers = [_named_layer(calls, name) for name in names or calls.run["conditions"]]
    elif names:
        layers = [_named_layer(calls, name) for name in names]
    else:
        name = f"{len(inputs)} samples, summed" if len(inputs) > 1 else sample_of(inputs[0])
        layers = [Layer(name, list(range(len(inputs))), calls)]
    colours = [INK] if len(layers) == 1 else series_colours(len(layers), calls.kind == "timecourse" and len(layers) > 2)
    return Scene(calls, [replace(layer, colour=colour) for layer, colour in zip(layers, colours, strict=True)])


def only_result(given: Any) -> Result | None:
    """The result that is given, if one is and nothing else."""
    if not (sources := [source for _, source in named_maps(given)]):
        raise InputError("give a result, a BED file or a map to draw.")
    return result_in(sources[0]) if len(sources) == 1 and _is_result(sources[0]) else None


def _is_result(source: Any) -> bool:
    """A folder without a record may be a map, with a file for each chromosome."""
    return isinstance(source, Result) or (isinstance(source, str | Path) and Path(source, RECORD).is_file())


def calls_to_draw(source: Any, maps: Any, needs_maps: bool, record: Record) -> tuple[CallSet, Any]:
    """The calls in a result, file or table, and the maps for them. Bare maps are given calls that are empty."""
    if isinstance(source, Result):
        calls = calls_of(source, "the result") if source.kind in DRAWN_RESULTS else annotated_calls(source)
        if calls is None:
            raise InputError(
                f"a result of `tadloom {source.kind}` has its figures in its folder and in `tadloom report`; plot "
                f"draws those of {', '.join(DRAWN_RESULTS)}, info and annotate --variants, BED files and maps."
            )
        return calls, maps
    sources = [each for _, each in named_maps(source)]
    if needs_maps and not named_maps(maps) and not any(map(_is_result, sources)):
        try:
            opened = open_named(source, record.reading)
        except InputError as error:
            raise _why_no_map(sources[0], error) from None
        return _no_calls(opened), opened
    if len(sources) > 1:
        raise InputError(f"give one result, not {len(sources)}; only --kind shares draws several.")
    calls = load_calls(sources[0], reading=record.reading)
    record.warn(*calls.warnings)
    return calls if needs_maps else placed_on(calls, None, record), maps


def _why_no_map(source: Any, error: InputError) -> InputError:
    """What is not a map may be a file of calls, which needs one."""
    if isinstance(source, str | Path | pd.DataFrame):
        with suppress(InputError):
            return InputError(f"{load_calls(source).name} does not say which map it belongs to; give one with --map.")
    return error


def _no_calls(maps: Sequence[ContactMap]) -> CallSet:
    """Its edges are those of the first chromosome with contacts, among which a window is chosen by default."""
    first, sizes = maps[0], joint_chromsizes(maps)
    regions = [Region(chrom, 0, size) for chrom, size in first.chromsizes.items()]
    if (region := next(filter(first.has_contacts, regions), None)) is None:
        raise InputError(f"{first} holds no contacts.")
    positions = first.resolution * np.flatnonzero(first.band(region, 10).counts.any(axis=1))
    edges = pd.DataFrame({"chrom": region.chrom, "position": positions})
    domains = edges[:0].assign(start=0, end=0, level=0).drop(columns="position")
    return CallSet(first.name, domains, edges[:0], edges, first.resolution, sizes, regions)


def on_maps(scene: Scene, given: Any, record: Record) -> Scene:
    """The scene with its maps. One map's calls, or a file's, are drawn on each of several, under that map's name."""
    calls, count = scene.calls, len(named_maps(given))
    if calls.is_result and (count < 2 or len(_inputs(calls)) > 1):
        maps = result_maps(calls, scene.inputs, given, record.reading, record)
        others = {i for i, each in maps.items() if count and has_other_counts(each, calls.run["inputs"][i])}
        layers = [
            replace(each, name=f"{each.name} (other counts)") if others & set(each.inputs) else each
            for each in scene.layers
        ]
        return Scene(calls, layers).with_maps(maps)
    if not count:
        raise InputError(f"{calls.name} does not say which map it belongs to; give one with --map.")
    opened = maps_for(calls, given, record.reading, record)
    if not calls.chromsizes:
        calls = placed_on(calls, opened[0], record)
        opened = opened if count > 1 else [replace(opened[0], name=calls.name)]
    colours = [INK] if len(opened) == 1 else series_colours(len(opened))
    layers = [Layer(each.name, [0], calls, colour=c, maps=(each,)) for each, c in zip(opened, colours, strict=True)]
    return Scene(calls, layers)


def annotated_calls(result: Result) -> CallSet | None:
    """The calls among which `annotate` placed variants, if the result keeps them. Those of a BED file have no run."""
    if (run := result.run.get("calls")) is None:
        return None
    calls = calls_of(Result(run["kind"], result.tables, {"resolution": result.run["resolution"]} | run), "the calls")
    return calls if "inputs" in run else replace(calls, run={})


def usual_span(scene: Scene) -> int:
    """The length of a window that shows several domains."""
    sizes, step = scene.domains.end - scene.domains.start, scene.calls.resolution
    return int(max(110, 8 * sizes.median() // step if len(sizes) else 0)) * step


def showcase(scene: Scene) -> Region:
    """A window worth a first look: rich in changes or, failing those, in boundaries, and with few gaps."""
    step = scene.calls.resolution
    span = usual_span(scene) if len(scene.marks) else 400 * step
    changing = scene.marks.kind.isin(CHANGES) | scene.marks.kind.str.endswith("appearing")
    marks = scene.marks[changing] if changing.any() else scene.marks

    def positions(table: pd.DataFrame) -> list[np.ndarray]:
        values = table.position.to_numpy()
        return [np.unique(values[rows]) for rows in by_region(table, scene.measured)]

    def best_of(region: Region, marked: np.ndarray, scored: np.ndarray) -> tuple[float, Region]:
        starts = np.arange(region.start, max(region.end - span, region.start) + 1, step)

        def count(points: np.ndarray, margin: float) -> np.ndarray:
            return count_points(points, starts + margin, starts + span - margin)

        worth = (count(marked, 0.1 * span) + 0.1 * count(marked, 0.35 * span) + 0.1) * (count(scored, 0) + 1.0) ** 3
        start = int(starts[worth.argmax()])
        return worth.max(), Region(region.chrom, start, min(start + span, region.end))

    found = map(best_of, scene.measured, positions(marks), positions(scene.calls.edges))
    return max(found, key=lambda each: each[0])[1]


def _inputs(calls: CallSet) -> list[dict[str, Any]]:
    return maps_of(calls.run) if calls.is_result else [{"name": calls.name}]


def _named_layer(calls: CallSet, name: str) -> Layer:
    inputs = _inputs(calls)
    if members := calls.run.get("members", {}).get(name):
        places = [i for i, entry in enumerate(inputs) if sample_of(entry) in members]
        return Layer(name, places, calls, name, members[0] if len(members) == 1 else None)
    places = [i for i, entry in enumerate(inputs) if entry.get("condition") == name]
    places = places or [i for i, entry in enumerate(inputs) if sample_of(entry) == name]
    if not places:
        known = dict.fromkeys([*calls.run.get("conditions", []), *map(sample_of, inputs)])
        raise InputError(f"the result has no condition or sample {name!r}; it has {', '.join(known)}.")
    first = inputs[places[0]]
    return Layer(name, places, calls, first.get("condition"), sample_of(first) if len(places) == 1 else None)
