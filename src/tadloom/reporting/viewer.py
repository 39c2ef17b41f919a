"""What the page's map viewer needs: the scene, each region's contacts and scores as bytes, and genes and peaks."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle, repeat
from typing import Any

import numpy as np
import pandas as pd

from tadloom.drawing import CONTACTS, TRACK_COLOURS
from tadloom.genome import Region, format_size, spellings_in
from tadloom.intervals import SPAN, by_chrom, by_region, in_regions, joined
from tadloom.parallel import Outcome, Runner
from tadloom.plots.maps import colour_range
from tadloom.plots.region import MAX_MAPS
from tadloom.plots.scene import LEVEL_COLOURS, MARKS, STEADY, Layer, Scene, kinds_of, showcase
from tadloom.plots.tracks import whole_genes
from tadloom.reporting.methods import skipped
from tadloom.reporting.tables import pack_bytes, pack_json, stored_presence
from tadloom.results.result import Result
from tadloom.runs.revisit import sample_of
from tadloom.signal.contacts import Replicates, on_chromosome, read_matched

SHADES = 64
"""Colour codes: 0 for a cell that was not measured, then the logarithmic scale."""
BYTES_PER_CELL = 1.05
"""The most that a cell takes: 6 bits, the overhead of deflate, and base64."""
MAX_SCORES = 1_500_000
MAX_TILES = 1000
"""The page holds the contacts of so many regions, the longest. Each costs milliseconds, however short it is."""
MIN_MAP_BYTES = 1_000_000
FLOOR_STEP = 5
MIN_COHORT, MAX_COHORT = 6, 60
"""From so many samples on, or if the sheet names individuals, the page also holds each one's map: of the first 60."""
COHORT_SHARE = 0.3
"""The share of the maps' room that those take."""
MAX_SITES = 500_000
"""Peaks over all files; they take under 6 bytes each. Beyond this, neighbours are joined."""
MAX_GENES = 120_000


def drawn_layers(scene: Scene) -> list[Layer]:
    """Of very many conditions, some that are evenly spread. The page holds only the names of the others."""
    last = len(scene.layers) - 1
    return [scene.layers[place] for place in sorted({round(i * last / (MAX_MAPS - 1)) for i in range(MAX_MAPS)})]


def pack_scene(scene: Scene, room: int, runner: Runner, notes: list[str]) -> dict[str, Any]:
    """The scene and its tiles, in about `room` bytes. What the reader should know of them is added to `notes`."""
    resolution, n_regions = scene.calls.resolution, len(scene.calls.regions)
    people, their_maps = _people(scene, notes)
    curves, reading = _score_tiles(scene)
    described = pack_json(_describe(scene) | reading | {"people": people})
    room -= len(described) + sum(len(curve or "") for region in curves for curve in region)
    room = max(room, MIN_MAP_BYTES)
    their_room = int(COHORT_SHARE * room) if people else 0
    grid = _contact_grid(scene, [layer.maps for layer in scene.layers], room - their_room, runner)
    their_grid = _contact_grid(scene, their_maps, their_room, runner) if people else None
    for whose, each in (("its maps", grid), ("the maps of individuals", their_grid)):
        if each and each["bin"] > resolution:
            notes.append(
                f"To keep this page small, {whose} have bins of {format_size(each['bin'])}; tadloom plot draws them "
                f"at the {format_size(resolution)} of the calls."
            )
    if len(scene.layers) > MAX_MAPS:
        notes.append(f"The page draws {MAX_MAPS} of the {len(scene.layers)} conditions; tadloom plot draws any.")
    if n_regions > MAX_TILES:
        notes.append(
            f"The page holds the calls of all {n_regions:,} regions, and the contacts of the {MAX_TILES:,} longest; "
            "tadloom plot draws any."
        )
    return {"scene": described, "tiles": {"grid": grid, "people_grid": their_grid, "scores": curves}}


def _people(scene: Scene, notes: list[str]) -> tuple[list[dict[str, Any]], list[Replicates]]:
    """A cohort's individuals, or else its samples, each with a map for each condition that it is in; and those maps."""
    individuals = {row["sample"]: row.get("individual") for row in scene.calls.run.get("samples") or []}
    members: dict[str, dict[int, list[Any]]] = {}
    for place, layer in enumerate(scene.layers):
        for entry, contact_map in zip(layer.inputs, layer.maps, strict=False):
            sample = sample_of(scene.calls.run["inputs"][entry]) if scene.calls.is_result else layer.name
            members.setdefault(str(individuals.get(sample) or sample), {}).setdefault(place, []).append(contact_map)
    is_cohort = any(individuals.values()) or len(members) >= MIN_COHORT
    if not is_cohort or sum(map(len, members.values())) == sum(bool(layer.maps) for layer in scene.layers):
        return [], []
    if len(members) > MAX_COHORT:
        notes.append(f"The page holds the maps of {MAX_COHORT} of {len(members)} individuals; tadloom plot draws any.")
    people, groups = [], list[Replicates]()
    for name, by_layer in list(members.items())[:MAX_COHORT]:
        maps = [
            {"name": f"{name}, with the calls of {scene.layers[place].name}", "layer": place, "map": len(groups) + i}
            for i, place in enumerate(by_layer)
        ]
        people.append({"name": name, "maps": maps})
        groups += by_layer.values()
    return people, groups


def _contact_grid(scene: Scene, groups: Sequence[Replicates], room: int, runner: Runner) -> dict[str, Any]:
    """For each region: the packed colour codes of each group's summed map, if it has one, and the scale of them."""
    regions, mapped = scene.calls.regions, [group for group in groups if group]
    factor, diagonals = _fitting_grid(scene, room / len(mapped) if mapped else np.inf)
    longest = sorted(regions, key=lambda region: region.start - region.end)[: MAX_TILES if mapped else 0]
    tasks = {str(region): (region, on_chromosome(mapped, region.chrom), factor, diagonals) for region in longest}
    tiles = {}
    for region, outcome in zip(longest, runner.map(_region_tiles, tasks, "Drawing") if tasks else [], strict=True):
        packed = iter(outcome.tables["tiles"].packed)
        scale = {name: [float(f"{each:.3g}") for each in values] for name, values in outcome.arrays.items()}
        tiles[region] = {"cells": [next(packed) if group else None for group in groups]} | scale
    in_order = [tiles.get(region, {"cells": []}) for region in regions]
    return {"bin": factor * scene.calls.resolution, "diagonals": diagonals, "tiles": in_order}


def _fitting_grid(scene: Scene, room: float) -> tuple[int, int]:
    """The bins to merge and the diagonals to keep, for the finest map that is sure to fit `room` bytes.

    It reaches past most domains, if that needs no coarser bins.
    """
    resolution, sizes = scene.calls.resolution, scene.domains.end - scene.domains.start
    wanted = max(60 * resolution, 1.3 * sizes.quantile(0.98) if len(sizes) else 0)
    for factor in count(1):
        bins = sum((region.end - region.start) // (factor * resolution) + 2 for region in scene.calls.regions)
        fitting = room / (BYTES_PER_CELL * bins)
        diagonals = int(np.clip(wanted // (factor * resolution), 40, 250))
        if fitting >= min(diagonals, 70) or bins == 2 * len(scene.calls.regions):
            break
    return factor, int(min(diagonals, max(fitting, 40)))


def _region_tiles(region: Region, groups: list[Replicates], factor: int, diagonals: int) -> Outcome:
    """The codes span `range`. `floors` are where white should lie for a view of so many `FLOOR_STEP`s of diagonals."""
    contacts = read_matched(groups, region, diagonals, factor)
    depths = np.arange(1, diagonals // FLOOR_STEP + 2) * FLOOR_STEP * contacts.resolution
    floors, highs = np.transpose([colour_range(contacts, depth) for depth in depths.tolist()])
    low, high = floors.min(), highs.max()
    shares = (np.log(cells.clip(low, high) / low) / np.log(high / low) for cells in contacts.cells)
    tiles = pd.DataFrame({"packed": [_pack_shares(each, SHADES) for each in shares]})
    return Outcome({"tiles": tiles}, {"range": np.array([low, high]), "floors": floors})


def _pack_shares(shares: np.ndarray, codes: int) -> str:
    """Values from 0 to 1 as the codes from 1 on, and NaN as 0."""
    return pack_bytes(np.nan_to_num(np.rint(1 + shares * (codes - 2))).astype(np.uint8).tobytes())


def _score_tiles(scene: Scene) -> tuple[list[list[str | None]], dict[str, Any]]:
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


def _describe(scene: Scene) -> dict[str, Any]:
    shown, presence = {layer.name for layer in drawn_layers(scene)}, stored_presence(scene)
    tracks = _mark_tracks(scene, shown)
    drawn = {kind for track in tracks for marks in track["marks"].values() for _, kind in marks}
    layers: list[dict[str, Any]] = [{"name": layer.name} for layer in scene.layers]
    for entry, layer in zip(layers, scene.layers, strict=True):
        if layer.name in shown:
            entry |= {"colour": layer.colour, "scored": not layer.scores.empty}
            entry["domains"] = _by_chrom(layer.domains, "start", "end", "level")
            entry["blocks"] = _by_chrom(layer.own("compartment_domains"), "start", "end")
            entry["loops"] = _by_chrom(layer.own("loops"), "start", "end")
            bins = layer.own("compartments").reindex(columns=[*SPAN, "eigenvector", "compartment"]).round(2)
            entry["eigenvector"] = _by_chrom(bins, "start", "end", "eigenvector")
            entry["unnamed"] = bins.chrom[bins.compartment.isna()].unique().tolist()
            if presence is not None:
                unclear = presence.index[presence[layer.name] == "unclear"]
                entry["unclear"] = _by_chrom(unclear.to_frame(index=False), "position")
    return {
        "home": showcase(scene)._asdict(),
        "layers": layers,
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
    """The rows of symbols: one for each contrast of `shown` layers, with their places.

    Calls that are no comparison have a row of their own, before those.
    """
    tracks: list[dict[str, Any]] = []
    if scene.calls.kind != "compare":
        name = "Pattern" if scene.calls.kind == "timecourse" else "Boundary"
        tracks.append({"name": name, "marks": _by_chrom(scene.marks, "position", "kind")})
    if (changes := scene.calls.tables.get("changes")) is not None:
        names = [layer.name for layer in scene.layers]
        for pair, rows in changes.assign(kind=kinds_of(changes)).groupby(["reference", "condition"], sort=False):
            if set(pair) <= shown:
                track = {"name": f"{pair[1]} vs {pair[0]}", "reference": pair[0], "condition": pair[1]}
                places = [names.index(name) for name in pair]
                tracks.append(track | {"layers": places, "marks": _by_chrom(rows, "position", "kind")})
    return tracks


def _by_chrom(table: pd.DataFrame, *columns: str) -> dict[str, list[list[Any]]]:
    """For each chromosome, the rows as lists of JSON values."""
    values = table[list(columns)].to_numpy(object)
    return {chrom: values[rows].tolist() for chrom, rows in table.groupby("chrom", observed=True).indices.items()}


def pack_genome(
    result: Result, scene: Scene | None, genes: pd.DataFrame | None, peaks: dict[str, pd.DataFrame], notes: list[str]
) -> str:
    """The regions that were analysed or skipped, and their genes and peaks. Of other genes it holds the names."""
    data: dict[str, Any] = {"resolution": result.run.get("resolution") or 2, "regions": [], "skipped": {}, "peaks": []}
    if scene is None:
        return pack_json(data)
    calls = scene.calls
    data["skipped"] = {
        place: why for why, places in skipped(result.run.get("calls", result.run)).items() for place in places
    }
    for index, (region, part) in enumerate(zip(calls.regions, scene.measured, strict=True)):
        data["regions"].append(region._asdict() | {"index": index, "measured": part[1:]})
    if genes is not None:
        table = whole_genes(_analysed(genes, calls.regions))
        others = genes[~genes.symbol.isin(table.symbol)].drop_duplicates("symbol")
        if len(table) > MAX_GENES:
            notes.append(f"Of {len(table):,} genes, the page holds the {MAX_GENES:,} longest.")
        table = table.loc[(table.end - table.start).nlargest(MAX_GENES).index].sort_values("start")
        table["gene_id"] = table.gene_id.mask(table.gene_id == table.symbol, "")
        data["genes"] = _by_chrom(table, "start", "end", "strand", "symbol", "gene_id")
        data["other_genes"] = _by_chrom(others.head(MAX_GENES), "symbol")
    for (name, table), colour in zip(peaks.items(), cycle(TRACK_COLOURS), strict=False):
        sites, grain = _sites(_analysed(table, calls.regions), MAX_SITES // len(peaks))
        data["peaks"].append({"name": name, "colour": colour, "sites": sites})
        if grain:
            notes.append(f"To keep this page small, the peaks of {name} are joined where {format_size(grain)} apart.")
    return pack_json(data)


def _analysed(table: pd.DataFrame, regions: Sequence[Region]) -> pd.DataFrame:
    """The rows that reach into the regions, with their chromosomes spelled as there."""
    spelling = spellings_in(table.chrom.unique(), list(dict.fromkeys(region.chrom for region in regions)))
    table = table.assign(chrom=table.chrom.astype(str).map(spelling)).dropna(subset="chrom")
    return in_regions(table, regions, wholly=False)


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
