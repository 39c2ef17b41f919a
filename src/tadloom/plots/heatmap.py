"""A map turned by 45 degrees: position along x, distance between the two loci along y, both in base pairs.

`side` is 1 for a map that stands on the diagonal, and -1 for its mirror image, which hangs below.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import Affine2D

from tadloom.band import to_square
from tadloom.genome import Region
from tadloom.plots.labels import plain
from tadloom.plots.style import BLUE, GREEN, INK, SKY, genomic_axis
from tadloom.signal.contacts import Contacts

LEVEL_COLOURS = (INK, BLUE, SKY, GREEN)
"""For levels 1, 2, 3 and all deeper ones."""
LEVEL_NAMES = ("1", "2", "3", "4+")
MAX_RANGE = 600
Projection = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""From pairs of loci and a side, to rows of x and y."""


def level_index(levels: pd.Series) -> np.ndarray:
    """Each level's place in `LEVEL_COLOURS`."""
    return levels.to_numpy(np.int64).clip(1, len(LEVEL_COLOURS)) - 1


def frame_map(ax: Axes, window: Region, distance: int, mirrored: bool = False) -> None:
    ax.set(xlim=(window.start, window.end), ylim=(-distance if mirrored else 0, distance), ylabel="Distance")
    genomic_axis(ax.yaxis, ticks=8 if mirrored else 4)
    signed = ax.yaxis.get_major_formatter()
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, place: signed(abs(y), place)))
    ax.spines[:].set_visible(True)


def colour_range(contacts: Contacts, distance: int) -> tuple[float, float]:
    """From a little under the usual value at that distance, up to the highest next to the diagonal.

    Small domains lie on the first few diagonals, so those must not saturate. Where contact falls steeply, as in the
    fly, the range is limited and the far cells give way.
    """
    decay = contacts.decay[1 : max(distance // contacts.resolution, 3)]
    if not (decay > 0).any():
        return 0.1, 1.0
    high = max(contacts.highest, float(decay[1:].max(initial=0))) or float(decay.max())
    return float(np.clip(0.45 * decay[-max(len(decay) // 8, 1) :].mean(), high / MAX_RANGE, high / 4)), float(high)


def draw_cells(
    ax: Axes, cells: np.ndarray, contacts: Contacts, colours: Colormap, norm: Normalize, side: int = 1
) -> AxesImage:
    """Draw a band array on the bins of `contacts`, in a framed axis."""
    span = (contacts.start, contacts.start + len(cells) * contacts.resolution)
    square = to_square(cells, 0, len(cells), fill=np.nan)
    image = ax.imshow(square, colours, norm, aspect="auto", interpolation="nearest", origin="lower", extent=span * 2)
    image.set_transform(Affine2D.from_values(0.5, 1, 0.5, -1, 0, 0) + ax.transData)
    height = side * ax.get_ylim()[1]
    image.set_clip_path(Rectangle((0, min(height, 0)), 1, abs(height), transform=ax.get_yaxis_transform()))
    return image


def on_triangle(first: np.ndarray, second: np.ndarray, side: int) -> np.ndarray:
    return np.column_stack([(first + second) / 2, side * (second - first)])


def circle_loops(ax: Axes, loops: np.ndarray, project: Projection, side: int) -> None:
    """A ring around each pair of loci. Rings that would lie on top of each other are drawn once."""
    points = project(loops[:, 0], loops[:, 1], side)
    _, distinct = np.unique(points // (np.ptp(ax.get_xlim()) / 150), axis=0, return_index=True)
    (x, y), size = points[distinct].T, 8 if len(distinct) > 300 else 45
    ax.scatter(x, y, size, facecolors="none", edgecolors=BLUE, linewidths=0.8, rasterized=len(x) > 2000, zorder=3)


def outline_domains(ax: Axes, domains: pd.DataFrame, project: Projection, side: int) -> None:
    """Trace each domain's triangle in its level's colour, outer ones on top."""
    domains = domains.sort_values("level", ascending=False)
    a, b = domains.start.to_numpy(), domains.end.to_numpy()
    corners = list(np.stack([project(a, a, side), project(a, b, side), project(b, b, side)], axis=1))
    colours = [LEVEL_COLOURS[i] for i in level_index(domains.level)]
    width = 0.8 if len(domains) < 80 else 0.35
    ax.add_collection(LineCollection(corners, colors="white", alpha=0.55, linewidths=2.1 * width), autolim=False)
    ax.add_collection(LineCollection(corners, colors=colours, linewidths=width), autolim=False)


def name_map(ax: Axes, name: str, side: int = 1, right: bool = False) -> None:
    """Write in one of the map's outer corners."""
    ax.annotate(
        plain(name),
        (int(right), (side + 1) / 2),
        xycoords="axes fraction",
        xytext=(-5 if right else 5, -5 * side),
        textcoords="offset points",
        ha="right" if right else "left",
        va="top" if side > 0 else "bottom",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.9, "pad": 2},
    ).set_in_layout(False)
