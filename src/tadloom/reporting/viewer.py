"""What the page's map viewer needs: the scene, and for each region its contacts and scores as bytes."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from tadloom.genome import Region
from tadloom.intervals import touching
from tadloom.parallel import Runner, Tables
from tadloom.plots.heatmap import LEVEL_COLOURS, colour_range
from tadloom.plots.marks import MARKS
from tadloom.plots.scene import Scene, showcase
from tadloom.plots.style import CONTACTS
from tadloom.reporting.packing import pack_bytes
from tadloom.signal.contacts import Replicates, on_chromosome, read_matched

SHADES = 32
"""Colour codes: 0 for a cell that was not measured, then the logarithmic scale."""
BYTES_PER_CELL = 0.9
"""The most that a cell takes: 5 bits, the overhead of deflate, and base64."""
MAX_SCORES = 1_500_000


@dataclass(frozen=True)
class Tiling:
    """The bins and diagonals at which the page holds the maps."""

    factor: int
    diagonals: int


def choose_tiling(scene: Scene, room: int) -> Tiling:
    """The finest grid that is sure to fit `room` bytes. It reaches past most domains, if that needs no coarser bins."""
    resolution, sizes = scene.calls.resolution, scene.domains.end - scene.domains.start
    wanted = max(60 * resolution, 1.3 * sizes.quantile(0.98) if len(sizes) else 0)
    for factor in count(1):
        bins = sum((region.end - region.start) // (factor * resolution) + 2 for region in scene.calls.regions)
        fitting = int(room / (BYTES_PER_CELL * bins * len(scene.layers)))
        diagonals = int(np.clip(wanted // (factor * resolution), 40, 250))
        if fitting >= min(diagonals, 70) or bins == 2 * len(scene.calls.regions):
            break
    return Tiling(factor, min(diagonals, max(fitting, 40)))


def contact_tiles(scene: Scene, tiling: Tiling, runner: Runner) -> list[list[str]]:
    """For each region and layer, the packed colour codes."""
    groups = [layer.maps for layer in scene.layers]
    tasks = {str(region): (region, on_chromosome(groups, region.chrom), tiling) for region in scene.calls.regions}
    return [each.tables["tiles"].packed.tolist() for each in runner.map(_region_tiles, tasks, "Drawing")]


def _region_tiles(region: Region, groups: list[Replicates], tiling: Tiling) -> Tables:
    contacts = read_matched(groups, region, tiling.diagonals, tiling.factor)
    # The scale suits the diagonals that the viewer shows at first.
    low, high = colour_range(contacts, min(tiling.diagonals, 55) * contacts.resolution)
    shares = (np.log(cells.clip(low, high) / low) / np.log(high / low) for cells in contacts.cells)
    return {"tiles": pd.DataFrame({"packed": [_pack_shares(each, SHADES) for each in shares]})}


def _pack_shares(shares: np.ndarray, codes: int) -> str:
    """Values from 0 to 1 as the codes from 1 on, and NaN as 0."""
    return pack_bytes(np.nan_to_num(np.rint(1 + shares * (codes - 2))).astype(np.uint8).tobytes())


def score_tiles(scene: Scene) -> tuple[list[list[str | None]], dict[str, Any]]:
    """For each region and layer, the packed curve, and how to read it. A long one keeps the highest of each step."""
    scores = pd.concat([layer.scores.score for layer in scene.layers])
    low, high = float(scores.to_numpy().min(initial=0)), float(scores.to_numpy().max(initial=1))
    edges = (
        len(scene.layers) * sum(region.end - region.start for region in scene.calls.regions) // scene.calls.resolution
    )
    step = scene.calls.resolution * (1 + edges // MAX_SCORES)

    def curve(table: pd.DataFrame, region: Region) -> str | None:
        rows, values = touching(table, region), np.full((region.end - region.start) // step + 2, np.nan)
        np.fmax.at(values, np.rint((rows.position - region.start) / step).to_numpy(int), rows.score.to_numpy(float))
        return _pack_shares(((values - low) / (high - low)).clip(0, 1), 256) if len(rows) else None

    tiles = [[curve(layer.scores, region) for layer in scene.layers] for region in scene.calls.regions]
    return tiles, {"score_step": step, "score_range": [low, high], "score_name": "Score" if len(scores) else None}


def describe_scene(scene: Scene) -> dict[str, Any]:
    """Everything but the tiles. Of several contrasts, the marks are those of the last."""
    marks = scene.marks[scene.marks.track.isin(scene.marks.track.unique()[-1:])]
    kinds = [kind for kind in MARKS if (marks.kind == kind).any()]
    colours = CONTACTS(np.append(np.nan, np.linspace(0, 1, SHADES - 1)), bytes=True)
    return {
        "regions": [region._asdict() for region in scene.calls.regions],
        "home": showcase(scene)._asdict(),
        "layers": [
            {"name": each.name, "colour": each.colour, "domains": each.domains.to_numpy().tolist()}
            | {"scored": not each.scores.empty}
            for each in scene.layers
        ],
        "marks": marks[["chrom", "position"]].assign(kind=marks.kind.map(kinds.index)).to_numpy().tolist(),
        "mark_track": marks.track.iloc[0] if scene.marks.track.nunique() > 1 else None,
        "mark_kinds": [{"name": kind, "glyph": MARKS[kind].glyph, "colour": MARKS[kind].colour} for kind in kinds],
        "level_colours": LEVEL_COLOURS,
        "palette": np.asarray(colours).tolist(),
    }
