"""`tadloom.plot`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tadloom.api.revisit import as_result, map_for_bed, result_maps
from tadloom.biology.features import Source, read_features
from tadloom.errors import InputError
from tadloom.evaluation.scope import overlaps
from tadloom.genome import Region, find_chrom, format_size, parse_region, parse_size
from tadloom.io.maps.options import ReadOptions
from tadloom.io.tables import TableSource
from tadloom.io.text import listing
from tadloom.parallel import Runner
from tadloom.plots.annotations import read_annotations
from tadloom.plots.kinds import PILEUP_KINDS, REGION_KINDS, TABLE_KINDS, check_kind, default_kind, summary_picture
from tadloom.plots.region import MAX_MAPS, default_distance, region_picture
from tadloom.plots.scene import KINDS, Scene, build_scene, showcase
from tadloom.plots.style import DPI, Picture, figure_format, save_figure
from tadloom.results.files import check_free, replacing
from tadloom.results.result import Result, load
from tadloom.runs.arguments import Inputs, as_list, by_name, check_range, refuse
from tadloom.runs.options import READ_OPTIONS

log = logging.getLogger(__name__)


def plot(
    result: Source,
    *,
    kind: str | None = None,
    region: str | None = None,
    condition: str | Sequence[str] | None = None,
    map: Any = None,
    genes: TableSource | None = None,
    peaks: Inputs | None = None,
    signal: Inputs | None = None,
    max_distance: int | str | None = None,
    ax: Axes | None = None,
    output: str | Path | None = None,
    dpi: int | None = None,
    force: bool = False,
    nproc: int | None = None,
    **reading: Unpack[ReadOptions],
) -> Figure:
    """Draw a result, or a BED file of domains, and return the matplotlib figure.

    Args:
        result: A result, its folder, or a BED file or table of domains.
        kind: For a region: `map`, `mirror` or `ratio`. For the whole result: `boundary-pileup`, `domain-pileup`,
            `counts`, `volcano`, `trajectories`, `sizes`, `levels` or `similarity`. By default `mirror` for two
            conditions, and `map` otherwise.
        region: The window to show; by default one rich in changes or boundaries. The other kinds count only this part.
        condition: The conditions or samples to show, in order.
        map: The maps, if they have moved: one for each of the result's inputs. A BED file needs one.
        genes: A BED or GTF file, for a track.
        peaks: BED files, a track each, or a dictionary that names them. Sites with a strand are drawn as arrowheads.
        signal: bigWig files, likewise.
        max_distance: How far from the diagonal the map reaches.
        ax: Draw here, not on a new figure. A picture of several panels divides the axis's place, and keeps the
            axis itself for the first. The x of a region is in base pairs.
        output: Also save the figure here, as PNG, SVG or PDF; `force` replaces an existing file.
        dpi: Dots per inch of a saved PNG, and of the maps in SVG and PDF (300).
        nproc: The most processes to use; only pileups use more than one.
        reading: How to read the maps, as for `call`. A coarser `resolution` makes a shallow map clearer.
    """
    if unknown := reading.keys() - set(READ_OPTIONS):
        raise TypeError(f"plot() got an unexpected keyword argument {unknown.pop()!r}")
    check_range(30, 1200, dpi=dpi)
    if output is None:
        refuse("without an output file", dpi=dpi)
    else:
        figure_format(Path(output))
        check_free(output, force)
    tracks: dict[str, Any] = {"genes": genes, "peaks": peaks, "signal": signal}
    given = tracks | {"max_distance": max_distance, "map": map, "condition": condition, **reading}
    _refuse_what_is_unused(kind, given)
    scene = _open_scene(result, kind, as_list(condition), region, map, reading)
    kind = kind or default_kind(scene)
    if kind in REGION_KINDS:
        picture = _region(scene, kind, region, max_distance, tracks)
    else:
        picture = summary_picture(scene, kind, Runner(nproc))

    if ax is None:
        figure = picture.figure()
    else:
        picture.draw(ax)
        figure = ax.figure.figure  # A subfigure's figure is the whole one.
    if output is not None:
        with replacing(output, force=force) as temporary:
            save_figure(figure, temporary, dpi or DPI)
    return figure


def _refuse_what_is_unused(kind: str | None, given: dict[str, Any]) -> None:
    unused = ["genes", "peaks", "signal", "max_distance"] if kind in (*PILEUP_KINDS, *TABLE_KINDS) else []
    unused += ["map", *READ_OPTIONS] if kind in TABLE_KINDS else []
    unused += ["condition"] if kind == "trajectories" else []
    refuse(f"with --kind {kind}", **{name: given.get(name) for name in unused})


def _open_scene(
    source: Source, kind: str | None, names: list[str], region: str | None, maps: Any, reading: ReadOptions
) -> Scene:
    """The scene, with its maps if the kind shows any, and cut to the region if the kind is a summary."""
    opened = {}
    if isinstance(source, str | Path) and Path(source).is_dir():
        source = load(source)
    if isinstance(source, Result):
        result = source
    else:
        features = read_features(source)
        if kind not in TABLE_KINDS:
            if len(as_list(maps)) != 1:
                raise InputError(f"{features.name} does not say which map it belongs to; give one with --map.")
            opened = {0: map_for_bed(features, as_list(maps)[0], reading)}
        result = as_result(features, opened.get(0))
    if result.kind not in KINDS:
        raise InputError(
            f"a result of `tadloom {result.kind}` has its figures in its folder and in `tadloom report`; "
            f"plot draws the results of {', '.join(KINDS)}, and BED files."
        )
    scene = build_scene(result, names)
    if region and kind in (*PILEUP_KINDS, *TABLE_KINDS):
        scene = scene.restricted(overlaps(scene.regions, [_window(scene, region)]))
    check_kind(scene, kind or default_kind(scene))
    if kind in TABLE_KINDS:
        return scene
    if len(scene.layers) > MAX_MAPS:
        raise InputError(f"{len(scene.layers)} maps do not fit a page; choose up to {MAX_MAPS} with --condition.")
    places = [i for layer in scene.layers for i in layer.inputs]
    return scene.with_maps(opened or result_maps(result, places, maps, reading))


def _window(scene: Scene, region: str) -> Region:
    """The region; a chromosome's bare name stands for the part of it that was analysed."""
    sizes = scene.result.run["chromsizes"]
    window = parse_region(region, sizes, "the result")
    if not (parts := overlaps(scene.regions, [window])):
        raise InputError(f"{window} was not analysed; the result covers {listing(map(str, scene.regions))}.")
    if find_chrom(region, sizes):
        return Region(window.chrom, min(part.start for part in parts), max(part.end for part in parts))
    return window


def _region(
    scene: Scene, kind: str, region: str | None, max_distance: int | str | None, tracks: dict[str, Any]
) -> Picture:
    window = _window(scene, region) if region else showcase(scene)
    if not region:
        log.info("Showing %s; choose another window with --region.", window)
    least = 3 * scene.layers[0].maps[0].resolution
    if (span := window.end - window.start) < least:
        raise InputError(f"{window} is under three bins of {format_size(least / 3)} long; choose a wider region.")
    depth = default_distance(scene, window) if max_distance is None else parse_size(max_distance)
    if max_distance is not None and not least <= depth <= 2 * span:
        raise InputError(
            f"--max-distance must be from {format_size(least)} to twice the region, {format_size(2 * span)}."
        )
    annotations = read_annotations(
        window, tracks["genes"], *(by_name(tracks[name], name) for name in ("peaks", "signal"))
    )
    return region_picture(scene, kind, window, depth, annotations)
