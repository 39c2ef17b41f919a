"""Dividing one axis into several, so that a picture with many panels fits wherever an axis does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpec


def divide(ax: Axes, heights: Sequence[float], columns: int = 1, gap: float = 0.0, sharey: bool = False) -> list[Axes]:
    """Axes that share x and fill the place of `ax`, row by row; the first is `ax` itself."""
    if len(heights) * columns == 1:
        return [ax]
    if (place := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        place = GridSpec(1, 1, ax.figure, left, bottom, right, top)[0]  # type: ignore[arg-type]
    grid = place.subgridspec(len(heights), columns, height_ratios=heights, hspace=gap, wspace=gap)
    ax.set_subplotspec(grid[0])
    others = range(1, len(heights) * columns)
    return [ax, *(ax.figure.add_subplot(grid[i], sharex=ax, sharey=ax if sharey else None) for i in others)]


def tile(ax: Axes, count: int, columns: int) -> list[Axes]:
    """`count` equal axes with common scales, whose tick labels show only along the left and the bottom."""
    axes = divide(ax, np.ones(-(-count // columns)).tolist(), columns, gap=0.06, sharey=True)
    for spare in axes[count:]:
        spare.remove()
    for i, each in enumerate(axes[:count]):
        each.tick_params(labelleft=i % columns == 0, labelbottom=i + columns >= count)
    return axes[:count]


def letters_across(ax: Axes, size: str) -> float:
    """About how many average letters of a font size, such as `small`, fit the width of an axis."""
    return ax.bbox.width / ax.figure.dpi * 72 / (0.55 * FontProperties(size=size).get_size_in_points())


def small_legend(ax: Axes, handles: Sequence[Artist], loc: Any, anchor: tuple[float, float], **spacing: Any) -> None:
    """A legend as wide as the axis, in the fewest rows, evenly filled."""
    widths, room = np.array([len(str(each.get_label())) + 5 for each in handles]), 1.1 * letters_across(ax, "small")
    fitting = (n for n in range(len(widths), 1, -1) if sum(map(max, np.array_split(widths, n))) <= room)
    rows = -(-len(widths) // next(fitting, 1))
    columns = -(-len(widths) // rows)
    ax.legend(
        handles=handles, loc=loc, bbox_to_anchor=anchor, ncols=columns, fontsize="small", frameon=False, **spacing
    )


def colour_bar(ax: Axes, image: ScalarMappable, label: str, width: float = 0.014, height: float = 1.0) -> Colorbar:
    """A colour bar to the right of an axis; its size is a share of the axis's."""
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1 + width, (1 - height) / 2, width, height)))
    bar.set_label(label, fontsize="small")
    bar.outline.set_linewidth(0.5)
    return bar
