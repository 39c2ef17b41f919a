"""`tadloom.plot`: the kinds of picture, and the way from its arguments to one."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from tadloom.drawing import DPI, DRAWING, Colours, Picture, choose_colours, figure_format, save_figure
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom, format_size, parse_region, parse_size
from tadloom.intervals import intersection
from tadloom.io.maps.contact_map import ReadOptions
from tadloom.io.tables import TableSource
from tadloom.io.text import listing
from tadloom.parallel import Runner
from tadloom.plots import cohorts, pileups, summaries
from tadloom.plots.annotations import directionality_track, insulation_track, read_tracks
from tadloom.plots.region import MAX_MAPS, default_distance, region_picture
from tadloom.plots.scene import DRAWN_RESULTS, Scene, build_scene, showcase, usual_span
from tadloom.plots.summaries import SHARES, shares_picture
from tadloom.plots.tracks import variants_in
from tadloom.results.call_set import Source, Sources, load_calls, result_in
from tadloom.results.folder import check_file, inputs_of, new_file
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, by_name, check_range, refuse
from tadloom.runs.record import Record
from tadloom.runs.revisit import map_for_bed, placed_on, result_maps
from tadloom.runs.study import READ_OPTIONS

log = logging.getLogger(__name__)


REGION_KINDS = ("map", "mirror", "square", "ratio")
PILEUP_KINDS = ("boundary-pileup", "domain-pileup")
COHORT_KINDS = ("pca", "heatmap")
TABLE_KINDS = ("counts", "volcano", "trajectories", "sizes", "levels", "similarity", *COHORT_KINDS)
COLOURED_KINDS = (*REGION_KINDS, *PILEUP_KINDS, "similarity", "heatmap")
KINDS = (*REGION_KINDS, *PILEUP_KINDS, *TABLE_KINDS)


def default_kind(scene: Scene) -> str:
    return "mirror" if len(scene.layers) == 2 else "map"


def lacking(scene: Scene, kind: str) -> str | None:
    """What the kind needs and the scene does not have; None if it can be drawn."""
    calls = scene.calls
    if kind in ("mirror", "ratio") and len(scene.layers) != 2:
        return "two maps; name two conditions or samples of a comparison, consensus or time course with --condition"
    if kind == "square" and len(scene.layers) > 2:
        return "one map or two; name them with --condition"
    if kind in ("sizes", "levels", "domain-pileup") and scene.domains.empty:
        return "domains, and there are none"
    if kind == "counts" and calls.kind not in ("compare", "timecourse"):
        return "a result of compare or timecourse"
    if kind == "volcano" and ("changes" not in calls.tables or scene.changes.qvalue.isna().all()):
        return "tested changes, from compare or timecourse with the default method"
    if kind == "trajectories" and calls.kind != "timecourse":
        return "a result of timecourse"
    if kind in ("similarity", *COHORT_KINDS) and "strengths" not in calls.tables:
        return "a result of compare, consensus or timecourse"
    if kind in ("boundary-pileup", "counts", "trajectories", "similarity", *COHORT_KINDS) and scene.marks.empty:
        return "boundaries, and there are none"
    return None


def check_kind(scene: Scene, kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"there is no kind of picture {kind!r}; choose from {', '.join(KINDS)}, shares.")
    if need := lacking(scene, kind):
        possible = ", ".join(each for each in KINDS if not lacking(scene, each))
        raise InputError(f"--kind {kind} needs {need}. This result can be drawn as: {possible}.")


def summary_picture(
    scene: Scene, kind: str, runner: Runner, colours: Colours, by: str | None, color_by: str | None
) -> Picture:
    """A picture of any kind but those of a region. `by` splits a pileup."""
    pictures: dict[str, Callable[[], Picture]] = {
        "boundary-pileup": lambda: pileups.boundary_pileup(scene, by, colours, runner),
        "domain-pileup": lambda: pileups.domain_pileup(scene, by, colours, runner),
        "counts": lambda: summaries.counts(scene),
        "volcano": lambda: summaries.volcano(scene),
        "trajectories": lambda: summaries.trajectories(scene),
        "sizes": lambda: summaries.sizes(scene),
        "levels": lambda: summaries.levels(scene),
        "similarity": lambda: summaries.similarity(scene, colours),
        "pca": lambda: cohorts.pca(scene, color_by),
        "heatmap": lambda: cohorts.heatmap(scene, color_by, colours),
    }
    return pictures[kind]()


def refuse_unused(kind: str | None, given: dict[str, Any]) -> None:
    if kind == SHARES:
        refuse(f"with --kind {kind}", **given)
    unused = (
        ["genes", "peaks", "signal", "variants", "loops", "insulation", "directionality", "max_distance"]
        if kind in (*PILEUP_KINDS, *TABLE_KINDS)
        else []
    )
    unused += ["max_distance"] if kind == "square" else []
    unused += ["cmap", "vmin", "vmax"] if kind in TABLE_KINDS and kind not in COLOURED_KINDS else []
    unused += ["by"] if kind not in PILEUP_KINDS else []
    unused += ["map", *READ_OPTIONS] if kind in TABLE_KINDS else []
    unused += ["condition"] if kind == "trajectories" else []
    refuse(f"with --kind {kind}" if kind else "on a map", **{name: given.get(name) for name in unused})


def open_scene(
    source: Source, kind: str | None, names: list[str], region: str | None, maps: Any, reading: ReadOptions
) -> Scene:
    """The scene, with its maps if the kind shows any, and cut to the region if the kind is a summary."""
    if (result := result_in(source)) is not None and result.kind not in DRAWN_RESULTS:
        raise InputError(
            f"a result of `tadloom {result.kind}` has its figures in its folder and in `tadloom report`; "
            f"plot draws the results of {', '.join(DRAWN_RESULTS)}, and BED files."
        )
    calls, record, own_map = load_calls(source if result is None else result, reading=reading), Record(), None
    record.warn(*calls.warnings)
    if not calls.is_result:
        if kind not in TABLE_KINDS:
            if len(as_list(maps)) != 1:
                raise InputError(f"{calls.name} does not say which map it belongs to; give one with --map.")
            own_map = map_for_bed(calls, as_list(maps)[0], reading, record)
        calls = placed_on(calls, own_map, record)
    scene = build_scene(calls, names)
    if region and kind in (*PILEUP_KINDS, *TABLE_KINDS):
        scene = scene.restricted(intersection(scene.calls.regions, [_window(scene, region, whole=True)]))
    check_kind(scene, kind or default_kind(scene))
    if kind in TABLE_KINDS:
        return scene
    if len(scene.layers) > MAX_MAPS:
        raise InputError(f"{len(scene.layers)} maps do not fit a page; choose up to {MAX_MAPS} with --condition.")
    return scene.with_maps({0: own_map} if own_map else result_maps(calls, scene.inputs, maps, reading, record))


def _window(scene: Scene, region: str, whole: bool = False) -> Region:
    """The region. A chromosome, or the surroundings of a position, are cut to what was measured unless `whole`."""
    sizes = scene.calls.chromsizes
    window = parse_region(region, sizes, "the result", around=usual_span(scene))
    if not (parts := intersection(scene.calls.regions, [window])):
        raise InputError(f"{window} was not analysed; the result covers {listing(map(str, scene.calls.regions))}.")
    is_vague = find_chrom(region.strip(), sizes) or window != parse_region(region, sizes, around=2)
    if is_vague and not whole:
        parts = intersection(scene.measured, [window]) or parts
        return Region(window.chrom, min(part.start for part in parts), max(part.end for part in parts))
    return window


def window_picture(
    scene: Scene,
    kind: str,
    region: str | None,
    max_distance: int | str | None,
    tracks: dict[str, Any],
    colours: Colours,
) -> Picture:
    window = _window(scene, region) if region else showcase(scene)
    if not region:
        log.info("Showing %s; choose another window with --region.", window)
    least = 3 * scene.layers[0].maps[0].resolution
    if (span := window.end - window.start) < least:
        raise InputError(f"{window} is under three bins of {format_size(least / 3)} long; choose a wider region.")
    distance = default_distance(scene, window) if max_distance is None else parse_size(max_distance)
    if max_distance is not None and not least <= distance <= 2 * span:
        raise InputError(
            f"--max-distance must be from {format_size(least)} to twice the region, {format_size(2 * span)}."
        )
    if len(loops := as_list(tracks["loops"])) not in (0, 1, len(scene.layers)):
        raise InputError(f"--loops has {len(loops)} files for {len(scene.layers)} maps; give one, or one for each.")
    peaks, signals = (by_name(tracks[name], name) for name in ("peaks", "signal"))
    annotations = replace(
        read_tracks(window, tracks["genes"], peaks, signals, loops),
        insulation=insulation_track(scene, window, tracks["insulation"]),
        directionality=directionality_track(scene, window) if tracks["directionality"] else [],
        variants=None if tracks["variants"] is None else variants_in(window, tracks["variants"]),
    )
    return region_picture(scene, kind, window, span if kind == "square" else distance, annotations, colours)


def plot(
    result: Sources,
    *,
    kind: str | None = None,
    region: str | None = None,
    condition: str | Sequence[str] | None = None,
    color_by: str | None = None,
    map: Sequence[Any] | Any = None,
    genes: TableSource | None = None,
    peaks: Inputs | None = None,
    signal: Inputs | None = None,
    variants: TableSource | None = None,
    loops: TableSource | Sequence[TableSource] | None = None,
    insulation: bool | None = None,
    directionality: bool = False,
    by: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    max_distance: int | str | None = None,
    ax: Axes | None = None,
    output: str | Path | None = None,
    dpi: int | None = None,
    force: bool = False,
    nproc: int | None = None,
    **reading: Unpack[ReadOptions],
) -> Figure:
    """Draw a result, or any BED file of domains, on its map. In Python it returns the matplotlib figure.

    Kinds for a region:
      map              each map with its domains, stacked
      mirror           two maps on one scale, one above and one below
      square           one map as a square, or two as its halves
      ratio            the second map over the first
    Kinds for the whole result, or the part in `region`:
      boundary-pileup  the average map around boundaries
      domain-pileup    the average map around rescaled domains
      sizes, levels    domains by size, and by level
      counts           boundaries by type of change, or by pattern
      shares           the shares of the types of change, over one result or several
      volcano          size of change against q-value
      trajectories     strength over time, by pattern
      similarity       correlation between samples
      pca, heatmap     samples by the strengths of their boundaries

    Args:
        result: A result, its folder, or a BED file or table of domains. The kind `shares` takes one comparison or
            several, as a list or a dictionary that names them.
        kind: One of the kinds above. By default `mirror` for two conditions, and `map` otherwise.
        region: The window to show; by default one rich in changes or boundaries. The other kinds count only this part.
        condition: The conditions or samples to show, in order.
        color_by: The column of the sample sheet that colours the samples of `pca` and `heatmap` (`condition`).
        map: The maps, if they have moved: one for each of the result's inputs. A BED file needs one.
        genes: A BED or GTF file, for a track.
        peaks: BED files, a track each, or a dictionary that names them. Sites with a strand are drawn as arrowheads.
        signal: bigWig or bedGraph files, likewise.
        variants: Structural variants, as for `annotate`: a track, and their breakpoints on the map.
        loops: A BEDPE file, whose pairs are circled on the maps; or one for each map.
        insulation: Whether to draw the insulation score. By default it is drawn for a call that holds it.
        directionality: Draw the directionality index too.
        by: Split a pileup by the type of `change`, or by `pattern`.
        cmap: The colours of the cells: a matplotlib colour map or its name, or colours such as `white,red`.
        vmin: The value of the first colour: contacts, where 0 makes the scale linear; or log2 for ratios and pileups.
        vmax: The value of the last colour. For ratios and pileups, one limit alone sets both.
        max_distance: How far from the diagonal the map reaches.
        ax: In Python, draw on this axis. A picture of several panels divides the axis's place, and keeps the
            axis itself for the first. The x of a region is in base pairs.
        output: Save the figure here, as PNG, SVG or PDF.
        dpi: Dots per inch of a saved PNG, and of the maps in SVG and PDF (300).
        force: Replace the file if it exists. An input is never replaced.
        nproc: The most processes to use; only pileups use more than one.
        reading: How to read the maps, as for `call`. A coarser `resolution` makes a shallow map clearer.

    Example:
        tadloom.plot("calls", region="chr1:1Mb-4Mb", genes="genes.bed", output="locus.pdf")
    """
    if unknown := reading.keys() - set(READ_OPTIONS):
        raise TypeError(f"plot() got an unexpected keyword argument {unknown.pop()!r}")
    check_range(30, 1200, dpi=dpi)
    if output is None:
        refuse("without an output file", dpi=dpi)
    else:
        figure_format(Path(output))
        in_memory = [inputs_of(each.run) for each in as_list(result) if isinstance(each, Result)]
        check_file(output, force, [result, in_memory, map, genes, peaks, signal, variants, loops, reading])
    tracks: dict[str, Any] = {"genes": genes, "peaks": peaks, "signal": signal, "variants": variants, "loops": loops}
    tracks |= {"insulation": insulation, "directionality": directionality or None}
    colours = choose_colours(cmap, vmin, vmax)
    given = tracks | {"max_distance": max_distance, "map": map, "condition": condition, **reading}
    refuse_unused(kind, given | {"region": region, "by": by, "cmap": cmap, "vmin": vmin, "vmax": vmax})
    if kind not in COHORT_KINDS:
        refuse("without --kind pca or heatmap", color_by=color_by)
    sources = by_name(result, "result")
    if kind == SHARES and sources:
        picture = shares_picture(sources)
    elif len(sources) != 1:
        raise InputError(f"give one result, not {len(sources)}; only --kind shares draws several.")
    else:
        scene = open_scene(next(iter(sources.values())), kind, as_list(condition), region, map, reading)
        kind = kind or default_kind(scene)
        if kind in REGION_KINDS:
            picture = window_picture(scene, kind, region, max_distance, tracks, colours)
        else:
            picture = summary_picture(scene, kind, Runner(nproc), colours, by, color_by)

    if ax is None:
        figure = picture.figure()
    else:
        with DRAWING:
            picture.draw(ax)
        figure = ax.figure.figure  # A subfigure's figure is the whole one.
    if output is not None:
        with new_file(output, force) as temporary:
            save_figure(figure, temporary, dpi or DPI)
    return figure
