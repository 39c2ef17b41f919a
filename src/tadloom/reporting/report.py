"""`tadloom.report`: one page that shows a result, put together within its size."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from tadloom import __version__
from tadloom.errors import InputError
from tadloom.intervals import SPAN
from tadloom.io.intervals import read_genes
from tadloom.io.tables import TableSource
from tadloom.parallel import Runner
from tadloom.plots.scene import DRAWN_RESULTS, Scene, annotated_calls, build_scene
from tadloom.reporting import figures, methods, summary, viewer
from tadloom.reporting.privacy import FileNames
from tadloom.reporting.tables import explain, glossary, pack_tables
from tadloom.results.call_set import CallSet, calls_of, load_calls
from tadloom.results.folder import REPORT, check_file, has_report, inputs_of, new_file
from tadloom.results.result import Result, load
from tadloom.runs.arguments import Inputs, as_list, by_name, label, refuse
from tadloom.runs.matching import match_intervals, read_matching
from tadloom.runs.record import Record
from tadloom.runs.revisit import maps_for, placed_on, result_maps

MAX_BYTES = 18_000_000
"""The maps take what the rest of the page leaves of this."""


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
        map: The maps, if they have moved, in any order or as `SAMPLE=FILE`. Without them the page shows the calls
            alone.
        genes: A BED or GTF file, for a track and for the search by gene. By default the genes of the run, if any.
        peaks: BED files, a row each. In Python also a dictionary that names them.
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
    page = _page(result, folder, map, genes, peaks, Runner(nproc))
    with new_file(output, force) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return Path(output)


def _page(
    result: Result, folder: Path | None, maps: Any, genes: TableSource | None, peaks: Inputs | None, runner: Runner
) -> str:
    record = Record(warnings=list(result.run.get("warnings", [])))
    if (calls := _calls(result)) is None:
        why = "without the calls that were annotated" if result.kind == "annotate" else f"on `tadloom {result.kind}`"
        refuse(f"in a report {why}", map=maps, genes=genes, peaks=peaks)
    scene = None if calls is None else _scene(calls, maps, record)
    gene_table, sites = _annotations(result, scene.calls, genes, peaks, record) if scene else (None, {})
    names = FileNames(result.run.get("inputs"), result.run.get("parameters"), folder, maps, genes, peaks)
    result = names.in_result(result)

    notes: list[str] = []
    cards = summary.gallery(result, scene) if scene else []
    data: dict[str, Any] = {
        "tables": pack_tables(result, scene),
        "genome": viewer.pack_genome(result, scene, gene_table, sites, notes),
        "terms": glossary()["terms"],
        "cards": [card.subject for card in cards],
    }
    drawn = figures.attached(result) + figures.summaries(result, scene, runner, folder, maps)
    if scene:
        room = MAX_BYTES - len(data["tables"]) - len(data["genome"]) - sum(len(figure.data) for figure in drawn)
        data |= viewer.pack_scene(scene, room, runner, notes)
    depths = summary.depths(result, scene)
    paragraph, references = methods.describe(result)

    environment = jinja2.Environment(loader=jinja2.PackageLoader("tadloom.reporting", "page"), autoescape=True)
    return environment.get_template("report.html").render(
        title=summary.title(result),
        kind=result.kind,
        version=result.run.get("tadloom_version", __version__),
        findings=list(summary.findings(result)),
        headlines=summary.headlines(result),
        cards=cards,
        limits=list(summary.limits(result, depths)),
        warnings=[names.in_text(warning) for warning in record.warnings],
        has_viewer=scene is not None,
        has_genes=gene_table is not None,
        notes=notes,
        libraries=methods.libraries(result),
        library_figures=[figure for figure in drawn if figure.is_of_libraries],
        figures=[figure for figure in drawn if not figure.is_of_libraries],
        records=methods.records(result.run, depths),
        methods=paragraph,
        references=references,
        explain=explain,
        data=data,
    )


def _annotations(
    result: Result, calls: CallSet, genes: TableSource | None, peaks: Inputs | None, record: Record
) -> tuple[pd.DataFrame | None, dict[str, pd.DataFrame]]:
    """The genes, and the sites of each track. The run's own genes and regions were checked when it ran."""
    sites = {"regions": result.regions[SPAN]} if "regions" in result.tables else {}
    sites |= {name: read_matching(source, calls, name, record) for name, source in by_name(peaks, "peaks").items()}
    if genes is not None:
        match_intervals(table := read_genes(genes), calls, label(genes, "genes"), record)
        return table, sites
    own = result.tables.get("genes", _input(result, "genes"))
    return None if own is None else read_genes(own), sites


def _input(result: Result, role: str) -> Path | None:
    """The file or folder that the run read in this role, if it is still there."""
    paths = [Path(each["path"]) for each in result.run.get("inputs", []) if each.get("role") == role and each["path"]]
    return paths[0] if paths and paths[0].exists() else None


def _calls(result: Result) -> CallSet | None:
    """The calls that the map shows. A result of `annotate` that does not hold them says where they are."""
    if result.kind in DRAWN_RESULTS:
        return calls_of(result, "the result")
    if result.kind != "annotate":
        return None
    if (calls := annotated_calls(result)) is not None:
        return calls
    path = _input(result, "calls")
    return load_calls(path) if path and path.is_dir() else None


def _scene(calls: CallSet, maps: Any, record: Record) -> Scene:
    """The scene with the maps that the page draws, if they can be had."""
    if not calls.is_result:
        own, *others = maps_for(calls, maps, {}, record) if as_list(maps) else [None]
        if others:
            raise InputError(f"the annotated calls belong to one map, and --map gives {1 + len(others)}.")
        return build_scene(placed_on(calls, own, record)).with_maps({0: own} if own else {})
    scene = build_scene(calls)
    drawn = {layer.name: layer.inputs for layer in viewer.drawn_layers(scene)}
    try:
        opened = result_maps(calls, [place for places in drawn.values() for place in places], maps, {}, record)
    except InputError as error:
        if as_list(maps):
            raise
        record.warn(f"The report shows no contacts, as {error}")
        return scene
    layers = [each if each.name in drawn else replace(each, maps=()) for each in scene.with_maps(opened).layers]
    return replace(scene, layers=layers)
