"""What a picture or the report shows of a set of calls: a layer for each map, and a mark for each boundary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.drawing import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION, series_colours, short_labels
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.intervals import SPAN, by_region, count_points
from tadloom.io.maps.contact_map import ContactMap
from tadloom.results.call_set import CallSet, calls_of
from tadloom.results.result import Result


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
QUIET = {"unchanged": Mark(GREY, "o", "•"), "untested": Mark(GREY, "x", "✕"), "boundary": Mark(INK, "|", "❘")}
STEADY = ("highly common", "unresolved", "unchanged", "untested")
"""Drawn smaller, so that the boundaries that change stand out."""
MARKS = CHANGES | PATTERNS | QUIET


DRAWN_RESULTS = ("call", "compare", "consensus", "timecourse")
"""The kinds of result that lie along the genome."""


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
        return list(dict.fromkeys(_sample(_inputs(self.calls)[i]) for i in self.inputs))

    @property
    def domains(self) -> pd.DataFrame:
        """The distinct domains of all layers."""
        return pd.concat([layer.domains for layer in self.layers]).drop_duplicates(SPAN)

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
            table = self.changes.assign(kind=self.changes.change, track="Change")
            if len(self.calls.run["conditions"]) > 2:
                table["track"] = table.condition.astype(str) + " vs " + table.reference.astype(str)
        elif self.calls.kind == "timecourse":
            table = self.calls.boundaries.assign(kind=self.calls.boundaries.pattern, track="Pattern")
        else:
            table = self.calls.boundaries.assign(kind="boundary", track="Boundaries")
        height = table.log2_change if self.calls.kind == "compare" else np.nan
        return table[["chrom", "position", "kind", "track"]].astype({"kind": str}).assign(log2_change=height)

    @cached_property
    def measured(self) -> list[Region]:
        """Each region less any long end without contacts, as in a capture map."""
        calls, positions = self.calls, self.calls.edges.position.to_numpy()
        if not calls.is_result:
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
    inputs = _inputs(calls)
    if calls.kind in ("compare", "timecourse"):
        layers = [_named_layer(calls, name) for name in names or calls.run["conditions"]]
    elif names:
        layers = [_named_layer(calls, name) for name in names]
    else:
        name = f"{len(inputs)} samples, summed" if len(inputs) > 1 else _sample(inputs[0])
        layers = [Layer(name, list(range(len(inputs))), calls)]
    colours = [INK] if len(layers) == 1 else series_colours(len(layers), calls.kind == "timecourse" and len(layers) > 2)
    return Scene(calls, [replace(layer, colour=colour) for layer, colour in zip(layers, colours, strict=True)])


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
    span, step = usual_span(scene), scene.calls.resolution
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

    found = map(best_of, scene.measured, positions(marks), positions(scene.layers[0].scores))
    return max(found, key=lambda each: each[0])[1]


def _inputs(calls: CallSet) -> list[dict[str, Any]]:
    return calls.run["inputs"] if calls.is_result else [{"name": calls.name}]


def _sample(entry: dict[str, Any]) -> str:
    return str(entry.get("sample") or entry["name"])


def _named_layer(calls: CallSet, name: str) -> Layer:
    inputs = _inputs(calls)
    if members := calls.run.get("members", {}).get(name):
        places = [i for i, entry in enumerate(inputs) if _sample(entry) in members]
        return Layer(name, places, calls, name, members[0] if len(members) == 1 else None)
    places = [i for i, entry in enumerate(inputs) if entry.get("condition") == name]
    places = places or [i for i, entry in enumerate(inputs) if _sample(entry) == name]
    if not places:
        known = dict.fromkeys([*calls.run.get("conditions", []), *map(_sample, inputs)])
        raise InputError(f"the result has no condition or sample {name!r}; it has {', '.join(known)}.")
    first = inputs[places[0]]
    return Layer(name, places, calls, first.get("condition"), _sample(first) if len(places) == 1 else None)
