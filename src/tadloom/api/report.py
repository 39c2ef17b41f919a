"""`tadloom.report`."""

import logging
from pathlib import Path
from typing import Any

from tadloom.api.revisit import result_maps
from tadloom.errors import InputError
from tadloom.parallel import Runner
from tadloom.plots.scene import KINDS, Scene, build_scene
from tadloom.reporting.assembly import write_page
from tadloom.results.files import check_free, replacing
from tadloom.results.result import Result, load
from tadloom.runs.arguments import as_list, refuse

log = logging.getLogger(__name__)

MAX_CONDITIONS = 6


def report(
    result: Result | str | Path,
    output: str | Path | None = None,
    *,
    map: Any = None,
    force: bool = False,
    nproc: int | None = None,
) -> Path:
    """Write one HTML page that shows a result and needs no network, and return its path.

    Args:
        result: A result of any kind, or its folder.
        output: The file to write; `force` replaces an existing one. By default the folder's `report.html`, which
            is always replaced.
        map: The maps, if they have moved: one for each of the result's inputs. Without them the page shows the
            calls alone.
        nproc: The most processes to use.
    """
    if output is None:
        if isinstance(result, Result):
            raise InputError("a result in memory has no folder; name the file to write with `output`.")
        output, force = Path(result, "report.html"), True
    result = result if isinstance(result, Result) else load(result)
    check_free(output, force)
    if result.kind not in KINDS:
        refuse(f"on a result of `tadloom {result.kind}`", map=map)
    scene, notes = _open_scene(result, map) if result.kind in KINDS else (None, [])
    page = write_page(result, scene, notes, Runner(nproc))
    with replacing(output, force=force) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return Path(output)


def _open_scene(result: Result, maps: Any) -> tuple[Scene, list[str]]:
    """The scene, with its maps if they can be had, and what to tell the reader about it."""
    scene, notes = build_scene(result), []
    if (count := len(scene.layers)) > MAX_CONDITIONS:
        shown = [scene.layers[round(i * (count - 1) / (MAX_CONDITIONS - 1))].name for i in range(MAX_CONDITIONS)]
        scene = build_scene(result, shown)
        notes.append(f"The maps are those of {MAX_CONDITIONS} of the {count} conditions; tadloom plot draws any.")
    try:
        places = [i for layer in scene.layers for i in layer.inputs]
        return scene.with_maps(result_maps(result, places, maps, {})), notes
    except InputError as error:
        if as_list(maps):
            raise
        notes.append(f"The report shows no contacts, as {error}")
        log.warning("%s", notes[-1])
        return scene, notes
