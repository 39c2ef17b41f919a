"""`tadloom.plot`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from tadloom.errors import InputError
from tadloom.io.maps.options import ReadOptions
from tadloom.io.tables import TableSource
from tadloom.parallel import Runner
from tadloom.plots.colours import choose_colours
from tadloom.plots.kinds import COHORT_KINDS, REGION_KINDS, default_kind, summary_picture
from tadloom.plots.opening import open_scene, refuse_unused, window_picture
from tadloom.plots.shares import SHARES, shares_picture
from tadloom.plots.style import DPI, DRAWING, figure_format, save_figure
from tadloom.results.files import check_free, replacing
from tadloom.results.loading import Sources
from tadloom.runs.arguments import Inputs, as_list, by_name, check_range, refuse
from tadloom.runs.options import READ_OPTIONS


def plot(
    result: Sources,
    *,
    kind: str | None = None,
    region: str | None = None,
    condition: str | Sequence[str] | None = None,
    color_by: str | None = None,
    map: Any = None,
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
    """Draw a result, or a BED file of domains, and return the matplotlib figure.

    Args:
        result: A result, its folder, or a BED file or table of domains. The kind `shares` takes one comparison or
            several, as a list or a dictionary that names them.
        kind: For a region: `map`, `mirror`, `square` or `ratio`. For the whole result: `boundary-pileup`,
            `domain-pileup`, `counts`, `shares`, `volcano`, `trajectories`, `sizes`, `levels`, `similarity`, `pca` or
            `heatmap`. By default `mirror` for two conditions, and `map` otherwise.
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
        ax: Draw here, not on a new figure. A picture of several panels divides the axis's place, and keeps the
            axis itself for the first. The x of a region is in base pairs.
        output: Also save the figure here, as PNG, SVG or PDF.
        dpi: Dots per inch of a saved PNG, and of the maps in SVG and PDF (300).
        force: Replace a figure that tadloom wrote.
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
        check_free(output, force, "figure")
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
        with replacing(output, "figure", force=force) as temporary:
            save_figure(figure, temporary, dpi or DPI)
    return figure
