"""The maps of one window, turned by 45 degrees or square, with what is drawn on them.

`side` is 1 for a map that stands on the diagonal, and -1 for its mirror image, which hangs below.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Affine2D

from tadloom.band import to_square
from tadloom.drawing import BLUE, GREY, INK, Colours, SpacedTicks, colour_bar, genomic_axis, letters_across, symbol
from tadloom.genome import Region
from tadloom.intervals import touching
from tadloom.plots.scene import LEVEL_COLOURS, LEVEL_NAMES, Layer, Scene, level_index
from tadloom.signal.contacts import Contacts, log_ratio, read_window

MAX_RANGE = 600
"""The darkest colour stands for at most this many times the contacts of white."""
MOST_ACROSS = 25
"""By default a domain is outlined if no more than this many of its size fit the window."""
_DASHES = (0, (3, 2.5))
_PEAK = [(-2, -1), (0, 1), (2, -1), (0, 1)]
"""A domain's outline, as a symbol for the legend."""
Projection = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""From pairs of loci and a side, to rows of x and y."""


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
    """Trace each domain's triangle in its level's colour, outer ones on top. An `unclear` one is dashed."""
    domains = domains.sort_values("level", ascending=False)
    corners = _corners(domains, project, side)
    colours = [LEVEL_COLOURS[i] for i in level_index(domains.level)]
    styles = [_DASHES if unclear else "solid" for unclear in domains.unclear]
    if corners:
        width = 0.55 if len(domains) < 80 else 0.3
        ax.add_collection(LineCollection(corners, colors=colours, linewidths=width, linestyles=styles), autolim=False)


def outline_compartments(ax: Axes, domains: pd.DataFrame, project: Projection, side: int) -> None:
    if corners := _corners(domains, project, side):
        ax.add_collection(LineCollection(corners, colors=GREY, linewidths=0.7, linestyles=":"), autolim=False)


def _corners(domains: pd.DataFrame, project: Projection, side: int) -> list[np.ndarray]:
    a, b = domains.start.to_numpy(), domains.end.to_numpy()
    return list(np.stack([project(a, a, side), project(a, b, side), project(b, b, side)], axis=1))


def box_contacts(ax: Axes, blocks: np.ndarray, project: Projection, side: int) -> None:
    """Frame the cells between two spans. `blocks` has rows of the left one's start and end, and the right one's."""
    corners = np.stack([project(blocks[:, i], blocks[:, j], side) for i, j in ((0, 2), (0, 3), (1, 3), (1, 2))], axis=1)
    ax.add_collection(PolyCollection(list(corners), facecolors="none", edgecolors=BLUE, linewidths=1), autolim=False)


def name_map(ax: Axes, name: str, side: int = 1, right: bool = False) -> None:
    """Write in one of the map's outer corners."""
    ax.annotate(
        name,
        (int(right), (side + 1) / 2),
        xycoords="axes fraction",
        xytext=(-5 if right else 5, -5 * side),
        textcoords="offset points",
        ha="right" if right else "left",
        va="top" if side > 0 else "bottom",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.9, "pad": 2},
    ).set_in_layout(False)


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


@dataclass(frozen=True)
class Look:
    """What the user chose of a region's picture. What is None is chosen from the data."""

    colours: Colours = field(default_factory=Colours)
    hidden: frozenset[str] = frozenset()
    max_level: int | None = None
    max_distance: int | None = None
    min_size: int | None = None
    max_size: int | None = None

    def outlined(self, domains: pd.DataFrame, window: Region) -> pd.DataFrame:
        """Unless the user sets a limit, domains too small for the window are left out, as their lines would hide it."""
        domains = touching(domains, window)
        sizes = domains.end - domains.start
        if "outlines" in self.hidden:
            return domains[:0]
        if self.max_level is None and self.min_size is None and self.max_size is None:
            return domains[sizes >= (window.end - window.start) / MOST_ACROSS]
        return domains[
            sizes.between(self.min_size or 0, self.max_size or np.inf) & (domains.level <= (self.max_level or np.inf))
        ]


@dataclass(frozen=True)
class View:
    """The maps of a scene in one window. Its public methods each draw on one axis."""

    scene: Scene
    window: Region
    distance: int
    look: Look
    loops: Sequence[np.ndarray] = ()
    """One set for all maps, or one for each."""
    predicted: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    """The contacts that variants are predicted to gain, as for `box_contacts`."""

    @cached_property
    def contacts(self) -> Contacts:
        return read_window([layer.maps for layer in self.scene.layers], self.window, self.distance)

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
        ax.set(xlim=self.window[1:], ylim=self.window[:0:-1], box_aspect=1, anchor="S")
        genomic_axis(ax.yaxis)
        ax.spines[:].set_visible(True)
        image = draw_halves(ax, [self._cells(i) for i in (0, -1)], self.contacts, *self._scale)
        self._overlay(ax, 0, on_square, 1)
        self._overlay(ax, -1, on_square, -1)
        names = self.scene.labels(int(0.6 * letters_across(ax, "medium")))
        self._name(ax, names[0], right=True)
        if len(self.scene.layers) > 1:
            self._name(ax, names[1], side=-1)
        self._contact_bar(ax, image, 0.5, 0.025)

    def ratio(self, ax: Axes) -> None:
        cells, smoothed = log_ratio(self.contacts)
        spread = np.abs(cells[np.isfinite(cells)])
        limit = max(np.ceil(2 * np.quantile(spread, 0.99)) / 2, 1) if len(spread) else 1
        frame_map(ax, self.window, self.distance)
        image = draw_cells(ax, cells, self.contacts, *self.look.colours.of_ratios(limit))
        for loops in self.loops:
            circle_loops(ax, loops, on_triangle, 1)
        if len(self.predicted):
            box_contacts(ax, self.predicted, on_triangle, 1)
        self._name(ax, " / ".join(reversed(self._names)))
        if "colorbar" not in self.look.hidden:
            of = " of 3 \N{MULTIPLICATION SIGN} 3 bins" if smoothed else ""
            colour_bar(ax, image, f"log₂ ratio{of},\ndepth-matched").set_ticks(
                np.linspace(*image.get_clim(), 3).tolist()
            )

    def outlines(self, index: int) -> pd.DataFrame:
        """The domains of a layer that are traced. One is `unclear` if the layer's condition is unsure of an end."""
        layer = self.scene.layers[index]
        domains, unclear = self.look.outlined(layer.domains, self.window), self._positions(layer, "unclear")
        return domains.assign(unclear=domains.start.isin(unclear) | domains.end.isin(unclear))

    def _compartments(self, index: int) -> pd.DataFrame:
        blocks = self.scene.layers[index].own("compartment_domains")
        return self.look.outlined(blocks, self.window)[: 0 if "compartments" in self.look.hidden else None]

    def legend_entries(self) -> list[Line2D]:
        """For what is drawn on the maps."""
        domains = pd.concat(map(self.outlines, range(len(self.scene.layers))))
        levels = sorted(set(level_index(domains.level)))
        entries = [symbol(_PEAK, LEVEL_COLOURS[i], f"level {LEVEL_NAMES[i]}", markersize=8) for i in levels]
        if any(len(self._compartments(index)) for index in range(len(self.scene.layers))):
            entries.append(Line2D([], [], color=GREY, linewidth=0.9, linestyle=":", label="compartment, no TAD"))
        if domains.unclear.any():
            entries.append(Line2D([], [], color=INK, linewidth=0.7, linestyle=_DASHES, label="an end is unclear"))
        return entries

    @cached_property
    def _names(self) -> list[str]:
        return self.scene.labels(60 if len(self.scene.layers) == 1 else 26)

    @cached_property
    def _scale(self) -> tuple[Colormap, Normalize]:
        return self.look.colours.of_contacts(*colour_range(self.contacts, self.distance))

    def _positions(self, layer: Layer, presence: str) -> pd.Series:
        rows = self.scene.presence
        return rows.position[
            (rows.chrom == self.window.chrom) & (rows.condition == layer.condition) & (rows.presence == presence)
        ]

    def _cells(self, index: int) -> np.ndarray:
        """A logarithmic scale would take an empty cell for an unmeasured one."""
        return np.maximum(self.contacts.cells[index], float(self._scale[1].inverse(0)))

    def _map(self, ax: Axes, index: int, side: int) -> AxesImage:
        image = draw_cells(ax, self._cells(index), self.contacts, *self._scale, side)
        self._overlay(ax, index, on_triangle, side)
        self._name(ax, self._names[index], side)
        return image

    def _name(self, ax: Axes, name: str, side: int = 1, right: bool = False) -> None:
        if "names" not in self.look.hidden:
            name_map(ax, name, side, right)

    def _overlay(self, ax: Axes, index: int, project: Projection, side: int) -> None:
        outline_domains(ax, self.outlines(index), project, side)
        outline_compartments(ax, self._compartments(index), project, side)
        if self.loops:
            circle_loops(ax, self.loops[index % len(self.loops)], project, side)
        if len(self.predicted):
            box_contacts(ax, self.predicted, project, side)

    def _contact_bar(self, ax: Axes, image: AxesImage, height: float, width: float = 0.014) -> None:
        if "colorbar" in self.look.hidden:
            return
        label = "Contacts,\n" + ("balanced" if len(self.scene.layers) == 1 else "depth-matched")
        bar = colour_bar(ax, image, label, width, height)
        (low, high), is_tall = image.get_clim(), height * ax.bbox.height > 0.9 * ax.figure.dpi
        bar.set_ticks(
            LogLocator(subs=(1, 3) if is_tall else (1,), numticks=9) if low and high > 10 * low else SpacedTicks(4)
        )
        bar.ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
