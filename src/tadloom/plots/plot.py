"""`tadloom.plot`: the kinds of picture, and the way from its arguments to one."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack, get_args

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from tadloom.drawing import DPI, DRAWING, Colours, Picture, choose_colours, figure_format, save_figure
from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.intervals import intersection
from tadloom.io.intervals import read_genes
from tadloom.io.maps.contact_map import ReadOptions
from tadloom.io.tables import TableSource
from tadloom.io.variants import read_variants
from tadloom.parallel import Runner
from tadloom.plots import pileups, samples, summaries
from tadloom.plots.gallery import MOST_PANELS, choose_changes, gallery_picture
from tadloom.plots.maps import Look
from tadloom.plots.region import MAX_MAPS, Extras, region_picture
from tadloom.plots.scene import Scene, build_scene, calls_to_draw, on_maps, only_result
from tadloom.plots.tracks import whole_genes
from tadloom.plots.windows import choose_window, stated_window
from tadloom.results.call_set import Sources
from tadloom.results.folder import check_file, inputs_of, new_file
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, by_name, check_range, refuse
from tadloom.runs.record import Record
from tadloom.runs.revisit import named_maps
from tadloom.runs.study import READ_OPTIONS

log = logging.getLogger(__name__)

REGION_KINDS = ("map", "mirror", "square", "ratio")
PILEUP_KINDS = ("boundary-pileup", "domain-pileup", "loop-pileup")
SAMPLE_KINDS = ("similarity", "pca", "heatmap")
TABLE_KINDS = ("counts", "volcano", "trajectories", "sizes", "levels", *SAMPLE_KINDS, "decay")
KINDS = (*REGION_KINDS, *PILEUP_KINDS, *TABLE_KINDS)
"""Of one result. There is also `shares`, of several."""
Part = Literal[
    "outlines",
    "loops",
    "names",
    "colorbar",
    "legend",
    "domains",
    "boundaries",
    "presence",
    "scores",
    "compartments",
    "insulation",
    "variants",
    "genes",
]
_ON_REGIONS = "genes peaks signal variants loops insulation directionality hide max_level min_size max_size"
_ONE_WINDOW = "peaks signal variants loops insulation directionality"
_USED_BY = {
    "top": ("map", "mirror"),
    **dict.fromkeys(_ON_REGIONS.split(), REGION_KINDS),
    **dict.fromkeys(["map", *READ_OPTIONS], (*REGION_KINDS, *PILEUP_KINDS)),
    **dict.fromkeys(["cmap", "vmin", "vmax"], (*REGION_KINDS, *PILEUP_KINDS, "similarity", "heatmap")),
    "max_distance": ("map", "mirror", "ratio"),
    "by": PILEUP_KINDS,
    "color_by": ("pca", "heatmap"),
    "condition": tuple(kind for kind in KINDS if kind != "trajectories"),
    "region": tuple(kind for kind in KINDS if kind != "decay"),
}
"""The kinds on which each option has an effect."""


def plot(
    result: Sources | Sequence[Any] | Any,
    *,
    kind: str | None = None,
    region: str | tuple[Any, ...] | None = None,
    top: int | None = None,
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
    hide: Part | Sequence[Part] | None = None,
    max_level: int | None = None,
    min_size: int | str | None = None,
    max_size: int | str | None = None,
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
    """Draw a result or a BED file of domains on its map, or bare maps. In Python it returns the matplotlib figure.

    Kinds for a region:
      map              each map with its domains, stacked
      mirror           two maps on one scale, one above and one below
      square           one map as a square, or two as its halves
      ratio            the second map over the first
    Kinds for the whole result, or the part in `region`:
      boundary-pileup  the average map around boundaries
      domain-pileup    the average map around rescaled domains
      loop-pileup      the average map around loops, with its central enrichment
      sizes, levels    domains by size, and by level
      counts           boundaries by type of change, or by pattern
      shares           the shares of the types of change, over one result or several
      volcano          size of change against q-value
      trajectories     strength over time, by pattern
      similarity       correlation between samples
      pca, heatmap     samples by the strengths of their boundaries
      decay            contact by distance, for each sample

    Args:
        result: A result folder, a BED file of domains, or one or more contact maps. The kind `shares` takes several
            comparisons. In Python also a result, a table or a `Cooler`, and several as a list or a dictionary.
        kind: One of the kinds above. By default `mirror` for two maps, and `map` otherwise.
        region: The window to show: `chr2:8-12Mb`, a position, a gene of `genes`, or a variant that was annotated. By
            default the best variant, or a window rich in changes or boundaries. The other kinds count only this
            part. In Python also `(chrom, start, end)`.
        top: Draw so many of the best changes of a comparison, a panel each; with `region`, of those in it.
        condition: The conditions or samples to show, in order.
        color_by: The column of the sample sheet that colours the samples of `pca` and `heatmap` (`condition`).
        map: A result's maps if they have moved, in any order or as SAMPLE=FILE. For a call or a BED file, the maps
            to draw it on, side by side. In Python a dictionary names them.
        genes: A BED or GTF file, for a track.
        peaks: BED files, a track each. Sites with a strand are drawn as arrowheads. In Python a dictionary names them.
        signal: bigWig or bedGraph files, likewise.
        variants: Structural variants, as for `annotate`: a track, and their breakpoints on the map.
        loops: A BEDPE file, whose pairs are circled in place of the result's own loops; or one for each map.
        insulation: Whether to draw the insulation score. By default it is drawn for a call that holds it.
        directionality: Draw the directionality index too.
        hide: Parts of a region's picture to leave out.
        max_level: Outline only the domains down to this level.
        min_size: Outline only the domains of at least this size. Without any limit, a 25th of the window; 0 for all.
        max_size: Outline only the domains of at most this size.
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
        given = [source for each in (result, map) for _, source in named_maps(each)]
        recorded = [inputs_of(each.run) for each in given if isinstance(each, Result)]
        check_file(output, force, [given, recorded, genes, peaks, signal, variants, loops, reading])
    check_range(1, max_level=max_level)
    check_range(1, MOST_PANELS, top=top)
    colours, stored, record = choose_colours(cmap, vmin, vmax), only_result(result), Record(reading=reading)
    kind = "decay" if kind is None and stored is not None and stored.kind == "info" else kind
    options = {"region": region, "condition": condition, "color_by": color_by, "map": map, "genes": genes, "by": by}
    options |= {"peaks": peaks, "signal": signal, "variants": variants, "loops": loops, "insulation": insulation}
    options |= {"directionality": directionality or None, "hide": hide, "max_level": max_level, "min_size": min_size}
    options |= {"max_size": max_size, "cmap": cmap, "vmin": vmin, "vmax": vmax, "max_distance": max_distance}
    _refuse_unused(kind, options | reading | {"top": top})
    if top is not None:
        refuse("with --top", **{name: options[name] for name in _ONE_WINDOW.split()})

    if kind == "shares":
        picture = summaries.shares(by_name(result, "result"))
    elif kind == "decay":
        picture = samples.decay({} if stored is None else stored.tables, as_list(condition))
    else:
        calls, maps = calls_to_draw(result if stored is None else stored, map, kind not in TABLE_KINDS, record)
        scene = build_scene(calls, as_list(condition))
        if top is not None:
            best, scene = choose_changes(scene, top, stated_window(scene, region) if region else None)
        if kind not in TABLE_KINDS:
            if len(scene.layers) > MAX_MAPS:
                raise InputError(
                    f"{len(scene.layers)} maps do not fit a page; choose up to {MAX_MAPS} with --condition."
                )
            scene = on_maps(scene, maps, record)
        kind = "map" if top else kind or ("mirror" if len(scene.layers) == 2 else "map")
        if region and kind not in REGION_KINDS:
            scene = scene.restricted(intersection(scene.calls.regions, [stated_window(scene, region)]))
        _check_kind(scene, kind)
        if kind in REGION_KINDS:
            extras = Extras(
                **_genes_and_variants(stored, genes, variants),
                peaks=by_name(peaks, "peaks"),
                signals=by_name(signal, "signal"),
                loops=as_list(loops),
                insulation=insulation,
                directionality=directionality,
            )
            sizes = (None if each is None else parse_size(each) for each in (max_distance, min_size, max_size))
            look = Look(colours, _parts(hide) | _without_room(kind, ax, insulation), max_level, *sizes)
            if top is not None:
                picture = gallery_picture(scene, best, extras.genes[0] if extras.genes else None, look)
            else:
                window, featured = choose_window(scene, region, extras)
                picture = region_picture(scene, kind, window, replace(extras, featured=featured), look)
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


def _refuse_unused(kind: str | None, options: Mapping[str, Any]) -> None:
    if kind not in (None, *KINDS, "shares"):
        raise InputError(f"there is no kind of picture {kind!r}; choose from {', '.join(KINDS)}, shares.")
    unused = {name: value for name, value in options.items() if (kind or "map") not in _USED_BY[name]}
    refuse(f"with --kind {kind}" if kind else "on a map", **unused)


def _parts(hide: Any) -> frozenset[str]:
    if unknown := set(as_list(hide)) - set(get_args(Part)):
        raise InputError(f"--hide {unknown.pop()} is no part of a picture; choose from {', '.join(get_args(Part))}.")
    return frozenset(as_list(hide))


def _without_room(kind: str, ax: Axes | None, insulation: bool | None) -> set[str]:
    """In an axis under 3.5 inches high, a square map goes without the tracks that were not asked for."""
    if kind != "square" or ax is None or ax.bbox.height >= 3.5 * ax.figure.dpi:
        return set()
    return {"domains", "boundaries", "presence", "scores", "compartments", *([] if insulation else ["insulation"])}


def _genes_and_variants(
    result: Result | None, genes: TableSource | None, variants: TableSource | None
) -> dict[str, Any]:
    """Those that are given, or else those that a result of `annotate` holds."""
    held: Mapping[str, pd.DataFrame] = result.tables if result is not None and result.kind == "annotate" else {}
    found: dict[str, Any] = {name: (held[name], f"{name}.tsv") for name in ("genes", "variants") if name in held}
    if genes is not None:
        found["genes"] = whole_genes(read_genes(genes)), genes
    if variants is not None:
        found["variants"] = read_variants(variants).table, variants
    return found | {"rewired": held.get("variant_genes") if variants is None else None}


def lacking(scene: Scene, kind: str) -> str | None:
    """What the kind needs and the scene does not have; None if it can be drawn."""
    calls = scene.calls
    if kind in ("mirror", "ratio") and len(scene.layers) != 2:
        return "two maps; name two conditions or samples of a comparison, consensus or time course with --condition"
    if kind == "square" and len(scene.layers) > 2:
        return "one map or two; name them with --condition"
    if kind in ("sizes", "levels", "domain-pileup") and scene.domains.empty:
        return "domains, and there are none"
    if kind == "loop-pileup" and scene.loops.empty:
        return "loops, and there are none"
    if kind == "counts" and calls.kind not in ("compare", "timecourse"):
        return "a result of compare or timecourse"
    if kind == "volcano" and ("changes" not in calls.tables or scene.changes.qvalue.isna().all()):
        return "tested changes, from compare or timecourse with the default method"
    if kind == "trajectories" and calls.kind != "timecourse":
        return "a result of timecourse"
    if kind in SAMPLE_KINDS and "strengths" not in calls.tables:
        return "a result of compare, consensus or timecourse"
    if kind == "decay" and "decay" not in calls.tables:
        return "a result of info, or of compare or timecourse with the default method"
    if kind in ("boundary-pileup", "counts", "trajectories", *SAMPLE_KINDS) and scene.marks.empty:
        return "boundaries, and there are none"
    return None


def _check_kind(scene: Scene, kind: str) -> None:
    if need := lacking(scene, kind):
        possible = ", ".join(each for each in KINDS if not lacking(scene, each))
        raise InputError(f"--kind {kind} needs {need}. This can be drawn as: {possible}.")


def summary_picture(
    scene: Scene, kind: str, runner: Runner, colours: Colours, by: str | None, color_by: str | None
) -> Picture:
    """A picture of any kind but those of a region. `by` splits a pileup."""
    pictures: dict[str, Callable[[], Picture]] = {
        "boundary-pileup": lambda: pileups.boundary_pileup(scene, by, colours, runner),
        "domain-pileup": lambda: pileups.domain_pileup(scene, by, colours, runner),
        "loop-pileup": lambda: pileups.loop_pileup(scene, by, colours, runner),
        "counts": lambda: summaries.counts(scene),
        "volcano": lambda: summaries.volcano(scene),
        "trajectories": lambda: summaries.trajectories(scene),
        "sizes": lambda: summaries.sizes(scene),
        "levels": lambda: summaries.levels(scene),
        "similarity": lambda: samples.similarity(scene, colours),
        "pca": lambda: samples.pca(scene, color_by),
        "heatmap": lambda: samples.heatmap(scene, color_by, colours),
        "decay": lambda: samples.decay(scene.calls.tables, []),
    }
    return pictures[kind]()
