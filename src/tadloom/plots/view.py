"""The maps of one window, in each of their forms, with the axis and the legend that go with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from tadloom.genome import Region, format_size
from tadloom.intervals import touching
from tadloom.plots import heatmap, square
from tadloom.plots.colours import Colours
from tadloom.plots.labels import plain
from tadloom.plots.marks import MARKS, STEADY
from tadloom.plots.panels import colour_bar, small_legend
from tadloom.plots.parts import symbol
from tadloom.plots.scene import Scene
from tadloom.plots.style import BLUE, genomic_axis
from tadloom.signal.contacts import Contacts, log_ratio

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
        heatmap.frame_map(ax, self.window, self.distance)
        image = self._map(ax, index, side=1)
        if index == 0:
            self._contact_bar(ax, image, 1.0)
        else:
            ax.set_ylabel("")

    def mirror(self, ax: Axes) -> None:
        heatmap.frame_map(ax, self.window, self.distance, mirrored=True)
        self._map(ax, 0, side=1)
        self._contact_bar(ax, self._map(ax, 1, side=-1), 0.6)
        ax.axhline(0, color="white", linewidth=1.2)

    def square(self, ax: Axes) -> None:
        """Of two maps, the first is above the diagonal."""
        square.frame_square(ax, self.window)
        image = square.draw_halves(ax, [self._cells(i) for i in (0, -1)], self.contacts, *self._scale)
        self._overlay(ax, 0, square.on_square, 1)
        self._overlay(ax, -1, square.on_square, -1)
        heatmap.name_map(ax, self.scene.layers[0].name, right=True)
        if len(self.scene.layers) > 1:
            heatmap.name_map(ax, self.scene.layers[1].name, side=-1)
        self._contact_bar(ax, image, 0.35)

    def ratio(self, ax: Axes) -> None:
        cells, smoothed = log_ratio(self.contacts)
        spread = np.abs(cells[np.isfinite(cells)])
        limit = max(np.ceil(2 * np.quantile(spread, 0.99)) / 2, 1) if len(spread) else 1
        heatmap.frame_map(ax, self.window, self.distance)
        image = heatmap.draw_cells(ax, cells, self.contacts, *self.colours.of_ratios(limit))
        for loops in self.loops:
            heatmap.circle_loops(ax, loops, heatmap.on_triangle, 1)
        heatmap.name_map(ax, " / ".join(layer.name for layer in reversed(self.scene.layers)))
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
        return self.colours.of_contacts(*heatmap.colour_range(self.contacts, self.distance))

    def _cells(self, index: int) -> np.ndarray:
        """A logarithmic scale would take an empty cell for an unmeasured one."""
        return np.maximum(self.contacts.cells[index], float(self._scale[1].inverse(0)))

    def _map(self, ax: Axes, index: int, side: int) -> AxesImage:
        image = heatmap.draw_cells(ax, self._cells(index), self.contacts, *self._scale, side)
        self._overlay(ax, index, heatmap.on_triangle, side)
        heatmap.name_map(ax, self.scene.layers[index].name, side)
        return image

    def _overlay(self, ax: Axes, index: int, project: heatmap.Projection, side: int) -> None:
        heatmap.outline_domains(ax, touching(self.scene.layers[index].domains, self.window), project, side)
        if self.loops:
            heatmap.circle_loops(ax, self.loops[index % len(self.loops)], project, side)

    def _contact_bar(self, ax: Axes, image: AxesImage, height: float) -> None:
        label = "Contacts,\n" + ("balanced" if len(self.scene.layers) == 1 else "depth-matched")
        bar = colour_bar(ax, image, label, height=height)
        low, high = image.get_clim()
        bar.set_ticks(LogLocator(subs=(1, 3)) if low and high > 10 * low else MaxNLocator(4))
        bar.ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())

    def _legend_entries(self) -> list[Line2D]:
        layers, kinds = self.scene.layers, set(touching(self.scene.marks, self.window).kind)
        levels = {i for layer in layers for i in heatmap.level_index(touching(layer.domains, self.window).level)}
        colours, names = heatmap.LEVEL_COLOURS, heatmap.LEVEL_NAMES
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
