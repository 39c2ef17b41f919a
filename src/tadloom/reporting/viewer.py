"""What the page's map viewer needs: the scene, each region's contacts and scores as bytes, and genes and peaks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle, repeat
from typing import Any

import numpy as np
import pandas as pd

from tadloom.drawing import CONTACTS, TRACK_COLOURS
from tadloom.genome import Region, format_size
from tadloom.intervals import by_chrom, by_region, in_regions, joined
from tadloom.io.intervals import read_genes
from tadloom.io.tables import TableSource
from tadloom.parallel import Outcome, Runner
from tadloom.plots.maps import colour_range
from tadloom.plots.region import MAX_MAPS
from tadloom.plots.scene import LEVEL_COLOURS, MARKS, STEADY, Layer, Scene, showcase
from tadloom.plots.tracks import whole_genes
from tadloom.reporting.tables import pack_bytes, pack_json, rows_by_chrom
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs, by_name, label
from tadloom.runs.matching import match_intervals, read_matching
from tadloom.runs.record import Record
from tadloom.signal.contacts import Replicates, on_chromosome, read_matched

SHADES = 64
"""Colour codes: 0 for a cell that was not measured, then the logarithmic scale."""
BYTES_PER_CELL = 1.05
"""The most that a cell takes: 6 bits, the overhead of deflate, and base64."""
MAX_SCORES = 1_500_000
MAX_TILES = 1000
"""The page holds the contacts of so many regions, the longest. Each costs milliseconds, however short it is."""
FLOOR_STEP = 5


@dataclass(frozen=True)
class Tiling:
    """The bins and diagonals at which the page holds the maps."""

    factor: int
    diagonals: int


def drawn_layers(scene: Scene) -> list[Layer]:
    """Of very many conditions, some that are evenly spread. The page holds only the names of the others."""
    last = len(scene.layers) - 1
    return [scene.layers[place] for place in sorted({round(i * last / (MAX_MAPS - 1)) for i in range(MAX_MAPS)})]


def choose_tiling(scene: Scene, room: int) -> Tiling:
    """The finest grid that is sure to fit `room` bytes. It reaches past most domains, if that needs no coarser bins."""
    resolution, sizes = scene.calls.resolution, scene.domains.end - scene.domains.start
    wanted = max(60 * resolution, 1.3 * sizes.quantile(0.98) if len(sizes) else 0)
    for factor in count(1):
        bins = sum((region.end - region.start) // (factor * resolution) + 2 for region in scene.calls.regions)
        fitting = int(room / (BYTES_PER_CELL * bins * max(len(_mapped(scene)), 1)))
        diagonals = int(np.clip(wanted // (factor * resolution), 40, 250))
        if fitting >= min(diagonals, 70) or bins == 2 * len(scene.calls.regions):
            break
    return Tiling(factor, min(diagonals, max(fitting, 40)))


def contact_tiles(scene: Scene, tiling: Tiling, runner: Runner) -> list[dict[str, Any]]:
    """For each region: each layer's packed colour codes, if it has maps, and the scale that they are on."""
    if not (groups := [layer.maps for layer in _mapped(scene)]):
        return [{"cells": []} for _ in scene.calls.regions]
    longest = sorted(scene.calls.regions, key=lambda region: region.start - region.end)[:MAX_TILES]
    tasks = {str(region): (region, on_chromosome(groups, region.chrom), tiling) for region in longest}
    tiles = {}
    for region, outcome in zip(longest, runner.map(_region_tiles, tasks, "Drawing"), strict=True):
        packed = iter(outcome.tables["tiles"].packed)
        scale = {name: [float(f"{each:.3g}") for each in values] for name, values in outcome.arrays.items()}
        tiles[region] = {"cells": [next(packed) if layer.maps else None for layer in scene.layers]} | scale
    return [tiles.get(region, {"cells": []}) for region in scene.calls.regions]


def _mapped(scene: Scene) -> list[Layer]:
    return [layer for layer in scene.layers if layer.maps]


def _region_tiles(region: Region, groups: list[Replicates], tiling: Tiling) -> Outcome:
    """The codes span `range`. `floors` are where white should lie for a view of so many `FLOOR_STEP`s of diagonals."""
    contacts = read_matched(groups, region, tiling.diagonals, tiling.factor)
    depths = np.arange(1, tiling.diagonals // FLOOR_STEP + 2) * FLOOR_STEP * contacts.resolution
    floors, highs = np.transpose([colour_range(contacts, depth) for depth in depths.tolist()])
    low, high = floors.min(), highs.max()
    shares = (np.log(cells.clip(low, high) / low) / np.log(high / low) for cells in contacts.cells)
    tiles = pd.DataFrame({"packed": [_pack_shares(each, SHADES) for each in shares]})
    return Outcome({"tiles": tiles}, {"range": np.array([low, high]), "floors": floors})


def _pack_shares(shares: np.ndarray, codes: int) -> str:
    """Values from 0 to 1 as the codes from 1 on, and NaN as 0."""
    return pack_bytes(np.nan_to_num(np.rint(1 + shares * (codes - 2))).astype(np.uint8).tobytes())


def score_tiles(scene: Scene) -> tuple[list[list[str | None]], dict[str, Any]]:
    """For each region and layer, the packed curve, and how to read it. A long one keeps the highest of each step."""
    drawn = {layer.name: layer.scores for layer in drawn_layers(scene)}
    scores = pd.concat([table.score for table in drawn.values()])
    low, high = float(scores.to_numpy().min(initial=0)), float(scores.to_numpy().max(initial=1))
    edges = len(drawn) * sum(region.end - region.start for region in scene.calls.regions) // scene.calls.resolution
    step = scene.calls.resolution * (1 + edges // MAX_SCORES)

    def curves(table: pd.DataFrame) -> Iterator[str | None]:
        positions, shares = table.position.to_numpy(), ((table.score.to_numpy(float) - low) / (high - low)).clip(0, 1)
        for region, rows in zip(scene.calls.regions, by_region(table, scene.calls.regions), strict=True):
            values = np.full((region.end - region.start) // step + 2, np.nan)
            np.fmax.at(values, np.rint((positions[rows] - region.start) / step).astype(int), shares[rows])
            yield _pack_shares(values, 256) if len(rows) else None

    by_layer = (curves(drawn[each.name]) if each.name in drawn else repeat(None) for each in scene.layers)
    tiles = list(map(list, zip(*by_layer, strict=False)))
    return tiles, {"score_step": step, "score_range": [low, high], "score_name": "Score" if len(scores) else None}


def describe_scene(scene: Scene) -> dict[str, Any]:
    """Everything but the tiles and the annotations."""
    shown = {layer.name for layer in drawn_layers(scene)}
    tracks = _mark_tracks(scene, shown)
    drawn = {kind for track in tracks for marks in track["marks"].values() for _, kind in marks}
    return {
        "regions": [
            region._asdict() | {"measured": part[1:]}
            for region, part in zip(scene.calls.regions, scene.measured, strict=True)
        ],
        "home": showcase(scene)._asdict(),
        "resolution": scene.calls.resolution,
        "layers": [
            {"name": each.name, "colour": each.colour, "scored": not each.scores.empty, "mapped": bool(each.maps)}
            | {"domains": rows_by_chrom(each.domains, "start", "end", "level")}
            if each.name in shown
            else {"name": each.name}
            for each in scene.layers
        ],
        "tracks": tracks,
        "marks": {
            kind: {"glyph": mark.glyph, "colour": mark.colour, "steady": kind in STEADY}
            for kind, mark in MARKS.items()
            if kind in drawn
        },
        "level_colours": LEVEL_COLOURS,
        "palette": np.asarray(CONTACTS(np.append(np.nan, np.linspace(0, 1, 255)), bytes=True)).tolist(),
        "shades": SHADES,
        "floor_step": FLOOR_STEP,
    }


def _mark_tracks(scene: Scene, shown: set[str]) -> list[dict[str, Any]]:
    """The rows of symbols: one for each contrast of `shown` layers, with the `values` that name it in the tables.

    Calls that are no comparison have a row of their own, before those.
    """
    tracks: list[dict[str, Any]] = []
    if scene.calls.kind != "compare":
        name = "Pattern" if scene.calls.kind == "timecourse" else "Boundary"
        tracks.append({"name": name, "table": "boundaries", "marks": rows_by_chrom(scene.marks, "position", "kind")})
    if (changes := scene.calls.tables.get("changes")) is not None:
        names = [layer.name for layer in scene.layers]
        for pair, rows in changes.groupby(["reference", "condition"], sort=False):
            if not set(pair) <= shown:
                continue
            tracks.append(
                {
                    "name": f"{pair[1]} vs {pair[0]}",
                    "table": "changes",
                    "values": dict(zip(("reference", "condition"), pair, strict=True)),
                    "layers": [names.index(name) for name in pair],
                    "marks": rows_by_chrom(rows, "position", "change"),
                }
            )
    return tracks


MAX_SITES = 500_000
"""Peaks over all files; they take under 6 bytes each. Beyond this, neighbours are joined."""
MAX_GENES = 120_000


def pack_annotations(
    calls: CallSet, genes: TableSource | None, peaks: Inputs | None, record: Record
) -> tuple[str, list[str]]:
    """What lies in the analysed regions, and what to tell the reader about it."""
    notes, sources = [], by_name(peaks, "peaks")
    data: dict[str, Any] = {"genes": None, "peaks": []}
    if genes is not None:
        matched = match_intervals(read_genes(genes), calls, label(genes, "genes"), record)
        table = in_regions(whole_genes(matched), calls.regions, wholly=False)
        if len(table) > MAX_GENES:
            notes.append(f"Of {len(table):,} genes, the page holds the {MAX_GENES:,} longest.")
        table = table.loc[(table.end - table.start).nlargest(MAX_GENES).index].sort_values("start")
        table["gene_id"] = table.gene_id.mask(table.gene_id == table.symbol, "")
        data["genes"] = rows_by_chrom(table, "start", "end", "strand", "symbol", "gene_id")
    for (name, source), colour in zip(sources.items(), cycle(TRACK_COLOURS), strict=False):
        table = in_regions(read_matching(source, calls, name, record), calls.regions, wholly=False)
        sites, grain = _sites(table, MAX_SITES // len(sources))
        data["peaks"].append({"name": name, "colour": colour, "sites": sites})
        if grain:
            notes.append(f"To keep this page small, the peaks of {name} are joined where {format_size(grain)} apart.")
    return pack_json(data), notes


def _sites(peaks: pd.DataFrame, most: int) -> tuple[dict[str, dict[str, list[int]]], int]:
    """By chromosome and strand, each start and end less the one before; and the gap that had to be closed."""
    grain, chroms = 0, by_chrom(peaks)
    while True:
        found = {chrom: _joined_sites(rows, grain) for chrom, rows in chroms.items()}
        counts = [len(rows) for strands in found.values() for rows in strands.values()]
        if sum(counts) <= max(most, len(counts)):
            break
        grain = 2 * grain or 250
    steps = {
        chrom: {sign: np.diff(rows.ravel(), prepend=0).tolist() for sign, rows in strands.items()}
        for chrom, strands in found.items()
    }
    return steps, grain


def _joined_sites(peaks: pd.DataFrame, grain: float) -> dict[str, np.ndarray]:
    """For `+`, `-` and `.`, rows of start and end: one chromosome's peaks, joined where they are `grain` apart."""
    strand = peaks.strand.where(peaks.strand.isin(["+", "-"]), ".") if "strand" in peaks else np.full(len(peaks), ".")
    return {
        sign: joined((np.sort(rows.start), np.sort(rows.end)), grain) for sign, rows in peaks.groupby(strand, sort=True)
    }
