"""Any result along the genome, in the one form that pictures and the report draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.plots.marks import CHANGES
from tadloom.plots.style import INK, PALETTE, short_labels
from tadloom.results.result import Result

KINDS = ("call", "compare", "consensus", "timecourse")
"""The kinds of result that lie along the genome."""

_NO_DOMAINS = pd.DataFrame({"chrom": pd.Series(dtype=str)} | dict.fromkeys(("start", "end", "level"), np.zeros(0, int)))
_NO_SCORES = pd.DataFrame({"chrom": pd.Series(dtype=str), "position": np.zeros(0, int), "score": np.zeros(0)})


@dataclass(frozen=True)
class Layer:
    """One map of a picture: a sample, or a condition with its replicates summed."""

    name: str
    inputs: list[int]
    """Places in the run's list of inputs."""
    domains: pd.DataFrame
    scores: pd.DataFrame
    colour: str = INK
    maps: tuple[ContactMap, ...] = ()


@dataclass(frozen=True)
class Scene:
    result: Result
    layers: list[Layer]

    @property
    def resolution(self) -> int:
        return int(self.result.run["resolution"])

    @property
    def regions(self) -> list[Region]:
        """The regions that were analysed."""
        return [Region(*region) for region in self.result.run["regions"]]

    def labels(self, letters: int) -> list[str]:
        """The layers' names, ready for a figure."""
        return short_labels([layer.name for layer in self.layers], letters)

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(_sample(self.result.run["inputs"][i]) for each in self.layers for i in each.inputs))

    @property
    def domains(self) -> pd.DataFrame:
        """The distinct domains of all layers."""
        return pd.concat([layer.domains for layer in self.layers]).drop_duplicates(["chrom", "start", "end"])

    @property
    def changes(self) -> pd.DataFrame:
        """The rows of the contrasts whose condition is shown; with only the reference shown, all rows."""
        inputs, table = self.result.run["inputs"], self.result.changes
        shown = table.condition.isin({inputs[i].get("condition") for layer in self.layers for i in layer.inputs})
        return table[shown] if shown.any() else table

    @cached_property
    def marks(self) -> pd.DataFrame:
        """The boundaries: chrom, position, log2_change, `kind` (a key of `MARKS`) and the `track` that shows it."""
        if self.result.kind == "compare":
            table = self.changes.assign(kind=self.changes.change, track="Change")
            if len(self.result.run["conditions"]) > 2:
                table["track"] = table.condition.astype(str) + " vs " + table.reference.astype(str)
        elif self.result.kind == "timecourse":
            table = self.result.boundaries.assign(kind=self.result.boundaries.pattern, track="Pattern")
        else:
            table = self.result.boundaries.assign(kind="boundary", track="Boundaries")
        height = table.log2_change if self.result.kind == "compare" else np.nan
        return table[["chrom", "position", "kind", "track"]].astype({"kind": str}).assign(log2_change=height)

    def restricted(self, regions: Sequence[Region]) -> "Scene":
        """The scene as if only these regions had been analysed."""

        def cut(table: pd.DataFrame) -> pd.DataFrame:
            table = table.reset_index(drop=True)
            return table.loc[np.unique(np.concatenate([within(table, region).index for region in regions]))]

        tables = {name: cut(table) for name, table in self.result.tables.items() if "chrom" in table}
        result = Result(self.result.kind, tables, self.result.run | {"regions": [list(each) for each in regions]})
        return Scene(
            result, [replace(each, domains=cut(each.domains), scores=cut(each.scores)) for each in self.layers]
        )

    def with_maps(self, maps: dict[int, ContactMap]) -> "Scene":
        return replace(self, layers=[replace(each, maps=tuple(maps[i] for i in each.inputs)) for each in self.layers])


def build_scene(result: Result, names: Sequence[str] = ()) -> Scene:
    """The scene of the named conditions or samples; by default, of every condition."""
    inputs = result.run["inputs"]
    if result.kind in ("compare", "timecourse"):
        layers = [_layer(result, name) for name in names or result.run["conditions"]]
    elif names:
        layers = [_layer(result, name) for name in names]
    else:
        name = f"{len(inputs)} samples, summed" if len(inputs) > 1 else _sample(inputs[0])
        layers = [Layer(name, list(range(len(inputs))), _domains(result, None), _scores(result, None, None))]
    colours = series_colours(len(layers), ordered=result.kind == "timecourse")
    return Scene(result, [replace(layer, colour=colour) for layer, colour in zip(layers, colours, strict=True)])


def series_colours(count: int, ordered: bool = False) -> list[str]:
    """A colour for each of several conditions; time points run from light to dark."""
    if count == 1:
        return [INK]
    if count > len(PALETTE) or (ordered and count > 2):
        return [mpl.colors.to_hex(colour) for colour in mpl.colormaps["viridis"](np.linspace(0.85, 0, count))]
    return list(PALETTE[:count])


def within(table: pd.DataFrame, region: Region, margin: int = 0) -> pd.DataFrame:
    """The rows that touch a region: by `position` if the table has it, else by `start` and `end`."""
    rows = table[table["chrom"] == region.chrom]
    if "position" in rows:
        return rows[rows["position"].between(region.start - margin, region.end + margin)]
    return rows[(rows["end"] > region.start - margin) & (rows["start"] < region.end + margin)]


def showcase(scene: Scene) -> Region:
    """A window worth a first look: rich in changes or, failing those, in boundaries, and with few gaps."""
    sizes, step = scene.domains.end - scene.domains.start, scene.resolution
    span = int(max(110, 8 * sizes.median() // step if len(sizes) else 0)) * step
    changing = scene.marks.kind.isin(CHANGES) | scene.marks.kind.str.endswith("appearing")
    marks = scene.marks[changing] if changing.any() else scene.marks

    def best_of(region: Region) -> tuple[float, Region]:
        starts = np.arange(region.start, max(region.end - span, region.start) + 1, step)

        def count(table: pd.DataFrame, margin: float) -> np.ndarray:
            positions = np.unique(within(table, region).position)
            return np.searchsorted(positions, starts + span - margin) - np.searchsorted(positions, starts + margin)

        worth = (count(marks, 0.1 * span) + 0.1 * count(marks, 0.35 * span) + 0.1) * (
            count(scene.layers[0].scores, 0) + 1.0
        ) ** 3
        start = int(starts[worth.argmax()])
        return worth.max(), Region(region.chrom, start, min(start + span, region.end))

    return max(map(best_of, scene.regions), key=lambda found: found[0])[1]


def _sample(entry: dict[str, Any]) -> str:
    return str(entry.get("sample") or entry["name"])


def _layer(result: Result, name: str) -> Layer:
    inputs = result.run["inputs"]
    places = [i for i, entry in enumerate(inputs) if entry.get("condition") == name]
    places = places or [i for i, entry in enumerate(inputs) if _sample(entry) == name]
    if not places:
        known = dict.fromkeys([*result.run.get("conditions", []), *map(_sample, inputs)])
        raise InputError(f"the result has no condition or sample {name!r}; it has {', '.join(known)}.")
    condition, sample = inputs[places[0]].get("condition"), _sample(inputs[places[0]]) if len(places) == 1 else None
    return Layer(name, places, _domains(result, condition), _scores(result, condition, sample))


def _domains(result: Result, condition: str | None) -> pd.DataFrame:
    table = result.tables.get("domains", _NO_DOMAINS)
    return (table[table.condition == condition] if "condition" in table else table)[list(_NO_DOMAINS)]


def _scores(result: Result, condition: str | None, sample: str | None) -> pd.DataFrame:
    table = result.tables.get("scores", _NO_SCORES)
    if sample and "sample_scores" in result.tables:
        table = result.sample_scores[result.sample_scores["sample"] == sample]
    elif "score_1" in table:
        role, column = (
            ("reference", "score_1") if condition == result.run["conditions"][0] else ("condition", "score_2")
        )
        table = table[table[role] == condition].rename(columns={column: "score"})
    elif "condition" in table:
        table = table[table.condition == condition]
    return table[list(_NO_SCORES)].dropna().drop_duplicates(["chrom", "position"])
