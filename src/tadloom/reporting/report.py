"""`tadloom.report`: putting the page together, with its figures and within its size."""

import base64
import shlex
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from tadloom import __version__
from tadloom.drawing import DPI, Colours, render
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.tables import TableSource
from tadloom.parallel import Runner
from tadloom.plots.plot import PILEUP_KINDS, lacking, summary_picture
from tadloom.plots.region import MAX_MAPS
from tadloom.plots.scene import DRAWN_RESULTS, Scene, build_scene
from tadloom.reporting import methods, summary, viewer
from tadloom.reporting.privacy import FileNames
from tadloom.reporting.tables import explain, pack_json, pack_tables, terms
from tadloom.reporting.viewer import pack_annotations
from tadloom.results.call_set import CallSet, calls_of
from tadloom.results.folder import REPORT, check_file, has_report, inputs_of, new_file
from tadloom.results.result import Result, load
from tadloom.runs.arguments import Inputs, as_list, refuse
from tadloom.runs.record import Record
from tadloom.runs.revisit import result_maps

PILEUP_BINS = 50_000
"""Pileups stop after the region that reaches this many bins, over all maps: more would only take longer."""
PILEUP_REGIONS = 200
"""They also stop after this many regions, as the small scaffolds of a draft assembly are."""

COHORT = 6
_CAPTIONS = {
    "counts": "Boundaries by what happens to them.",
    "volcano": "Each boundary's change against its q-value. The dashed line is the false discovery rate.",
    "trajectories": "The strength of each boundary over time, by pattern. The black line is the median.",
    "similarity": "How alike the samples' boundary strengths are. Replicates should be the most alike.",
    "pca": "The samples, placed by the principal components of their boundary strengths.",
    "boundary-pileup": "The average map around boundaries. Blue across the centre means that few contacts cross them.",
    "domain-pileup": "The average map of domains, stretched to one size. Red inside means more contacts than expected.",
    "sizes": "The sizes of domains.",
    "levels": "How deeply domains are nested.",
}


class Embedded(NamedTuple):
    data: str
    inches: float
    caption: str
    command: str | None
    """What draws it again."""


def summary_figures(scene: Scene, runner: Runner, folder: Path | None, maps: Sequence[Any]) -> list[Embedded]:
    """Tables are drawn for all conditions, and pileups for those with maps. `maps` are those that the user named."""
    drawn, mapped = [], [layer for layer in scene.layers if layer.maps]
    part = _first_regions(replace(scene, layers=mapped))
    for kind, caption in _CAPTIONS.items():
        subject = part if kind in PILEUP_KINDS else scene
        if not subject.layers or lacking(subject, kind) or (kind == "pca" and not _is_cohort(scene)):
            continue
        if len(subject.calls.regions) < len(scene.calls.regions):
            caption += f" From the first {len(subject.calls.regions)} of {len(scene.calls.regions)} regions."
        options: dict[str, Sequence[Any]] = {"map": maps} if kind in PILEUP_KINDS and maps else {}
        if len(subject.layers) < len(scene.layers):
            options["condition"] = [layer.name for layer in mapped]
        by = _split(subject) if kind == "boundary-pileup" else None
        options |= {"by": [by]} if by else {}
        figure = summary_picture(subject, kind, runner, Colours(), by, None).figure()
        content = render(figure, "png", dpi=170)
        drawn.append(_embed(content, figure.get_figwidth(), caption, _command(folder, kind, options)))
    return drawn


def _is_cohort(scene: Scene) -> bool:
    """Whether there are enough samples, and boundaries that all of them measure, for their likeness to have a shape."""
    return min(scene.calls.strengths_by("sample", scene.samples).dropna().shape) >= COHORT


def _split(scene: Scene) -> str | None:
    """How to divide the boundaries of a pileup: by what becomes of them, where that has one answer."""
    if scene.calls.kind == "compare" and len(scene.layers) == 2:
        return "change"
    return "pattern" if scene.calls.kind == "timecourse" else None


def _command(folder: Path | None, kind: str, options: dict[str, Sequence[Any]]) -> str:
    """A command to run beside the folder; or, for what was never a file, a call in Python."""
    if folder is None or not all(isinstance(each, str | Path) for each in options.get("map", ())):
        further = [f", {name}={_in_python(name, values)}" for name, values in options.items()]
        return f'tadloom.plot(result, kind="{kind}"{"".join(further)})'
    words = ["tadloom", "plot", folder.resolve().name, "--kind", kind]
    for name, values in options.items():
        words += [f"--{name}", *(Path(each).name if name == "map" else each for each in values)]
    return shlex.join([*words, "-o", f"{kind}.pdf"])


def _in_python(name: str, values: Sequence[Any]) -> str:
    return "maps" if name == "map" else repr(values[0] if len(values) == 1 else values)


def attached_figures(result: Result) -> list[Embedded]:
    drawn = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, save in result.attachments.items():
            if name.endswith(".png"):
                save(path := Path(scratch, "figure.png"))
                content = path.read_bytes()
                (pixels,) = struct.unpack(">I", content[16:20])  # Where a PNG states its width.
                subject, _, grouping = name.removesuffix(".png").partition("_by_")
                words = [explain("figures", subject, result.kind), grouping and f"By {grouping}.", f"From {name}."]
                drawn.append(_embed(content, pixels / DPI, " ".join(filter(None, words)), None))
    return drawn


def _embed(content: bytes, inches: float, caption: str, command: str | None) -> Embedded:
    return Embedded(base64.b64encode(content).decode(), inches, caption, command)


def _first_regions(scene: Scene) -> Scene:
    maps = sum(len(layer.maps) for layer in scene.layers)
    bins = accumulate(maps * (region.end - region.start) // scene.calls.resolution for region in scene.calls.regions)
    regions = scene.calls.regions[: min(1 + sum(total < PILEUP_BINS for total in bins), PILEUP_REGIONS)]
    return scene.restricted(regions)


MAX_BYTES = 18_000_000
"""The maps take what the rest leaves of this."""
MIN_MAP_BYTES = 1_000_000


def write_page(
    result: Result, folder: Path | None, maps: Any, genes: TableSource | None, peaks: Inputs | None, runner: Runner
) -> str:
    """The page's HTML. `folder` is where the result lies, if anywhere, and `maps` are its maps if they have moved."""
    record = Record(warnings=list(result.run.get("warnings", [])))
    is_drawn = result.kind in DRAWN_RESULTS
    scene, notes = _open_scene(calls_of(result, "the result"), maps, record) if is_drawn else (None, [])
    names = FileNames(result.run.get("inputs"), result.run.get("parameters"), folder, maps, genes, peaks)
    result = names.in_result(result)
    data: dict[str, Any] = {"tables": pack_tables(result), "terms": terms()}
    data["resolution"] = result.run.get("resolution")
    drawn, depths = attached_figures(result), {}
    if scene is not None:
        data["annotations"], remarks = pack_annotations(scene.calls, genes, peaks, record)
        notes += remarks
        drawn += summary_figures(scene, runner, folder, as_list(maps))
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
        warnings=map(names.in_text, record.warnings),
        title=summary.title(result),
        kind=result.kind,
        version=result.run.get("tadloom_version", __version__),
        headlines=summary.headlines(result),
        findings=[*summary.findings(result), *summary.depth_in_words(depths, result.run)],
        has_genes=genes is not None,
        explain=explain,
        has_viewer=scene is not None,
        notes=notes,
        figures=drawn,
        blocks=methods.blocks(result.run, depths),
        methods=paragraph,
        references=references,
        data=data,
    )


def _open_scene(calls: CallSet, maps: Any, record: Record) -> tuple[Scene, list[str]]:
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
        opened = result_maps(calls, [i for layer in viewer.drawn_layers(scene) for i in layer.inputs], maps, {}, record)
        drawn = {layer.name for layer in viewer.drawn_layers(scene)}
        layers = [each if each.name in drawn else replace(each, maps=()) for each in scene.with_maps(opened).layers]
        return replace(scene, layers=layers), notes
    except InputError as error:
        if as_list(maps):
            raise
        record.warn(f"The report shows no contacts, as {error}")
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


def report(
    result: Result | str | Path,
    output: str | Path | None = None,
    *,
    map: Sequence[Any] | Any = None,
    genes: TableSource | None = None,
    peaks: Inputs | None = None,
    force: bool = False,
    nproc: int | None = None,
) -> Path:
    """Write one HTML page that shows a result and needs no network. In Python it returns the path.

    Args:
        result: A result of any kind, or its folder.
        output: The file to write. By default the folder's `report.html`, which replaces an earlier report.
        map: The maps, if they have moved: one for each of the result's inputs. Without them the page shows the
            calls alone.
        genes: A BED or GTF file, for a track and for the search by gene.
        peaks: BED files, a row each, or a dictionary that names them.
        force: Replace the file if it exists. An input is never replaced.
        nproc: The most processes to use.

    Example:
        tadloom.report("changes", genes="genes.bed")
    """
    if output is None:
        if isinstance(result, Result):
            raise InputError("a result in memory has no folder; name the file to write with `output`.")
        output, force = Path(result, REPORT), force or has_report(Path(result))
    folder = None if isinstance(result, Result) else Path(result)
    result = result if isinstance(result, Result) else load(result)
    check_file(output, force, [folder, inputs_of(result.run), map, genes, peaks])
    if result.kind not in DRAWN_RESULTS:
        refuse(f"on a result of `tadloom {result.kind}`", map=map, genes=genes, peaks=peaks)
    page = write_page(result, folder, map, genes, peaks, Runner(nproc))
    with new_file(output, force) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return Path(output)
