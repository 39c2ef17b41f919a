"""The maps of one window, turned by 45 degrees or square, with their axes and legend.

`side` is 1 for a map that stands on the diagonal, and -1 for its mirror image, which hangs below.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Affine2D

from tadloom.band import to_square
from tadloom.drawing import BLUE, GREEN, INK, SKY, Colours, colour_bar, genomic_axis, plain, small_legend, symbol
from tadloom.genome import Region, format_size
from tadloom.intervals import touching
from tadloom.plots.scene import MARKS, STEADY, Scene
from tadloom.signal.contacts import Contacts, log_ratio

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


def frame_square(ax: Axes, window: Region) -> None:
    ax.set(xlim=(window.start, window.end), ylim=(window.end, window.start))
    genomic_axis(ax.yaxis)
    ax.spines[:].set_visible(True)


def draw_halves(
    ax: Axes, halves: list[np.ndarray], contacts: Contacts, colours: Colormap, norm: Normalize
) -> AxesImage:
    """Draw the first band array on and above the diagonal, and the last below it."""
    upper, lower = (to_square(cells, 0, len(cells), fill=np.nan) for cells in (halves[0], halves[-1]))
    span = (contacts.start, contacts.start + len(upper) * contacts.resolution)
    square = np.where(np.tri(len(upper), k=-1, dtype=bool), lower, upper)
    return ax.imshow(square, colours, norm, aspect="auto", interpolation="nearest", origin="lower", extent=span * 2)


def on_square(first: np.ndarray, second: np.ndarray, side: int) -> np.ndarray:
    """Rows of x and y: where pairs of loci lie."""
    return np.column_stack([second, first][::side])


_PEAK = [(-2, -1), (0, 1), (2, -1), (0, 1)]
"""A domain's outline, as a symbol for the legend."""


@dataclass(frozen=True)
class View:
    scene: Scene
    window: Region
    distance: int
    contacts: Contacts
    colours: Colours
    loops: Sequence[np.ndarray]

    def stacked(self, ax: Axes, index: int) -> None:
        frame_map(ax, self.window, self.distance)
        image = self._map(ax, index, side=1)
        if index == 0:
            self._contact_bar(ax, image, 1.0)
        else:
            ax.set_ylabel("")

    def mirror(self, ax: Axes) -> None:
        frame_map(ax, self.window, self.distance, mirrored=True)
        self._map(ax, 0, side=1)
        self._contact_bar(ax, self._map(ax, 1, side=-1), 0.6)
        ax.axhline(0, color="white", linewidth=1.2)

    def square(self, ax: Axes) -> None:
        """Of two maps, the first is above the diagonal."""
        frame_square(ax, self.window)
        image = draw_halves(ax, [self._cells(i) for i in (0, -1)], self.contacts, *self._scale)
        self._overlay(ax, 0, on_square, 1)
        self._overlay(ax, -1, on_square, -1)
        name_map(ax, self.scene.layers[0].name, right=True)
        if len(self.scene.layers) > 1:
            name_map(ax, self.scene.layers[1].name, side=-1)
        self._contact_bar(ax, image, 0.35)

    def ratio(self, ax: Axes) -> None:
        cells, smoothed = log_ratio(self.contacts)
        spread = np.abs(cells[np.isfinite(cells)])
        limit = max(np.ceil(2 * np.quantile(spread, 0.99)) / 2, 1) if len(spread) else 1
        frame_map(ax, self.window, self.distance)
        image = draw_cells(ax, cells, self.contacts, *self.colours.of_ratios(limit))
        for loops in self.loops:
            circle_loops(ax, loops, on_triangle, 1)
        name_map(ax, " / ".join(layer.name for layer in reversed(self.scene.layers)))
        bar = colour_bar(
            ax, image, "log₂ ratio" + (" of 3 \N{MULTIPLICATION SIGN} 3 bins" if smoothed else "") + ",\ndepth-matched"
        )
        bar.set_ticks(np.linspace(*image.get_clim(), 3).tolist())

    def finish(self, ax: Axes) -> None:
        """Give the lowest panel the genomic axis and the legend."""
        ax.set_xlim(self.window.start, self.window.end)
        ax.spines["bottom"].set_visible(True)
        ax.tick_params(bottom=True, labelbottom=True)
        genomic_axis(ax.xaxis)
        chrom = self.window.chrom if len(self.window.chrom) > 3 else f"Chromosome {self.window.chrom}"
        ax.set_xlabel(plain(f"{chrom} ({format_size(self.contacts.resolution)} bins)"))
        if handles := self._legend_entries():
            small_legend(
                ax,
                handles,
                "upper center",
                (0.5, 0),
                borderaxespad=4.2,
                columnspacing=1.2,
                handlelength=1.3,
                handletextpad=0.5,
            )

    @cached_property
    def _scale(self) -> tuple[Colormap, Normalize]:
        return self.colours.of_contacts(*colour_range(self.contacts, self.distance))

    def _cells(self, index: int) -> np.ndarray:
        """A logarithmic scale would take an empty cell for an unmeasured one."""
        return np.maximum(self.contacts.cells[index], float(self._scale[1].inverse(0)))

    def _map(self, ax: Axes, index: int, side: int) -> AxesImage:
        image = draw_cells(ax, self._cells(index), self.contacts, *self._scale, side)
        self._overlay(ax, index, on_triangle, side)
        name_map(ax, self.scene.layers[index].name, side)
        return image

    def _overlay(self, ax: Axes, index: int, project: Projection, side: int) -> None:
        outline_domains(ax, touching(self.scene.layers[index].domains, self.window), project, side)
        if self.loops:
            circle_loops(ax, self.loops[index % len(self.loops)], project, side)

    def _contact_bar(self, ax: Axes, image: AxesImage, height: float) -> None:
        label = "Contacts,\n" + ("balanced" if len(self.scene.layers) == 1 else "depth-matched")
        bar = colour_bar(ax, image, label, height=height)
        low, high = image.get_clim()
        bar.set_ticks(LogLocator(subs=(1, 3)) if low and high > 10 * low else MaxNLocator(4))
        bar.ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())

    def _legend_entries(self) -> list[Line2D]:
        layers, kinds = self.scene.layers, set(touching(self.scene.marks, self.window).kind)
        levels = {i for layer in layers for i in level_index(touching(layer.domains, self.window).level)}
        colours, names = LEVEL_COLOURS, LEVEL_NAMES
        entries = [symbol(_PEAK, colours[i], f"level {names[i]}", markersize=8) for i in sorted(levels)]
        entries += [
            symbol(mark.marker, mark.colour, kind, markersize=3 if kind in STEADY else 5)
            for kind, mark in MARKS.items()
            if kind in kinds - {"boundary"}
        ]
        if self.loops:
            entries.append(symbol("o", BLUE, "loop", fillstyle="none"))
        named = zip(layers, self.scene.labels(30), strict=True) if len(layers) > 1 else ()
        return entries + [Line2D([], [], color=each.colour, label=name) for each, name in named if len(each.scores)]
