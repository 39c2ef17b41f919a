"""From the arguments of `plot` to a scene with its maps, and a window on it."""

import logging
from dataclasses import replace
from typing import Any

from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom, format_size, parse_region, parse_size
from tadloom.intervals import intersection
from tadloom.io.maps.options import ReadOptions
from tadloom.io.text import listing
from tadloom.plots.annotations import read_tracks
from tadloom.plots.colours import Colours
from tadloom.plots.insulation import directionality_track, insulation_track
from tadloom.plots.kinds import COLOURED_KINDS, PILEUP_KINDS, TABLE_KINDS, check_kind, default_kind
from tadloom.plots.region import MAX_MAPS, default_distance, region_picture
from tadloom.plots.scene import DRAWN_RESULTS, Scene, build_scene, showcase, usual_span
from tadloom.plots.shares import SHARES
from tadloom.plots.style import Picture
from tadloom.plots.variants import variants_in
from tadloom.results.loading import Source, load_calls, result_in
from tadloom.runs.arguments import as_list, by_name, refuse
from tadloom.runs.options import READ_OPTIONS
from tadloom.runs.record import Record
from tadloom.runs.revisit import map_for_bed, placed_on, result_maps

log = logging.getLogger(__name__)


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
    return scene.with_maps({0: own_map} if own_map else result_maps(calls, scene.inputs, maps, reading))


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
