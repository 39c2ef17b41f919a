"""Putting the page together, within its size."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from tadloom import __version__
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.tables import TableSource
from tadloom.parallel import Runner
from tadloom.plots.region import MAX_MAPS
from tadloom.plots.scene import DRAWN_RESULTS, Scene, build_scene
from tadloom.reporting import facts, figures, glossary, methods, summary, viewer
from tadloom.reporting.annotations import pack_annotations
from tadloom.reporting.packing import pack_json
from tadloom.reporting.tables import pack_tables
from tadloom.results.call_set import CallSet
from tadloom.results.loading import calls_of
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list
from tadloom.runs.record import Record
from tadloom.runs.revisit import result_maps

log = logging.getLogger(__name__)

MAX_BYTES = 18_000_000
"""The maps take what the rest leaves of this."""
MIN_MAP_BYTES = 1_000_000


def write_page(
    result: Result, folder: Path | None, maps: Any, genes: TableSource | None, peaks: Inputs | None, runner: Runner
) -> str:
    """The page's HTML. `folder` is where the result lies, if anywhere, and `maps` are its maps if they have moved."""
    scene, notes = _open_scene(calls_of(result, "the result"), maps) if result.kind in DRAWN_RESULTS else (None, [])
    record = Record(warnings=list(result.run.get("warnings", [])))
    data: dict[str, Any] = {"tables": pack_tables(result), "terms": glossary.terms()}
    data["resolution"] = result.run.get("resolution")
    drawn, depths = figures.attached(result), {}
    if scene is not None:
        data["annotations"], remarks = pack_annotations(scene.calls, genes, peaks, record)
        notes += remarks
        drawn += figures.summaries(scene, runner, folder, as_list(maps))
        depths = summary.sample_depths(scene)
        room = MAX_BYTES - len(data["tables"]) - len(data["annotations"]) - sum(len(figure.data) for figure in drawn)
        viewer_data, factor = _viewer_data(scene, room, runner)
        data |= viewer_data
        if factor > 1:
            notes.append(
                f"To keep this page small, its maps have bins of {format_size(factor * scene.calls.resolution)}; "
                f"tadloom plot draws them at the {format_size(scene.calls.resolution)} of the calls."
            )
    paragraph, references = methods.describe(result)
    environment = jinja2.Environment(loader=jinja2.PackageLoader("tadloom.reporting", "page"), autoescape=True)
    return environment.get_template("report.html").render(
        title=summary.title(result),
        kind=result.kind,
        version=result.run.get("tadloom_version", __version__),
        headlines=summary.headlines(result),
        findings=[*summary.findings(result), *summary.depth_in_words(depths, result.run)],
        warnings=record.warnings,
        has_genes=genes is not None,
        explain=glossary.explain,
        has_viewer=scene is not None,
        notes=notes,
        figures=drawn,
        blocks=facts.blocks(result.run, depths),
        methods=paragraph,
        references=references,
        data=data,
    )


def _open_scene(calls: CallSet, maps: Any) -> tuple[Scene, list[str]]:
    """The scene, with its maps if they can be had, and what to tell the reader about it."""
    scene, notes = build_scene(calls), []
    if (count := len(scene.layers)) > MAX_MAPS:
        notes.append(f"The page draws {MAX_MAPS} of the {count} conditions; tadloom plot draws any.")
    if (n_regions := len(calls.regions)) > viewer.MAX_TILES:
        notes.append(
            f"The page holds the calls of all {n_regions:,} regions, and the contacts of the {viewer.MAX_TILES:,} "
            "longest; tadloom plot draws any."
        )
    try:
        opened = result_maps(calls, [i for layer in viewer.drawn_layers(scene) for i in layer.inputs], maps, {})
        drawn = {layer.name for layer in viewer.drawn_layers(scene)}
        layers = [each if each.name in drawn else replace(each, maps=()) for each in scene.with_maps(opened).layers]
        return replace(scene, layers=layers), notes
    except InputError as error:
        if as_list(maps):
            raise
        notes.append(f"The report shows no contacts, as {error}")
        log.warning("%s", notes[-1])
        return scene, notes


def _viewer_data(scene: Scene, room: int, runner: Runner) -> tuple[dict[str, Any], int]:
    """The viewer's part of the data, and how many bins of the result one of the page's holds."""
    described = viewer.describe_scene(scene)
    curves, reading = viewer.score_tiles(scene)
    room -= len(pack_json(described)) + sum(len(curve or "") for region in curves for curve in region)
    has_maps = any(layer.maps for layer in scene.layers)
    tiling = viewer.choose_tiling(scene, max(room, MIN_MAP_BYTES))
    cells = viewer.contact_tiles(scene, tiling, runner)
    size = tiling.factor * scene.calls.resolution
    described |= reading | {"bin": size, "diagonals": tiling.diagonals}
    tiles = [each | {"scores": scores} for each, scores in zip(cells, curves, strict=True)]
    return {"scene": pack_json(described), "tiles": tiles}, tiling.factor if has_maps else 1
