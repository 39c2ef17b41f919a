"""What all figures share: colours that colour-blind readers can tell apart, genomic units, labels, panels and files."""

import io
import re
import textwrap
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize, is_color_like, to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpec, GridSpecBase
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator, PercentFormatter

from tadloom.errors import InputError
from tadloom.genome import format_size

FORMATS = ("png", "svg", "pdf")
DPI = 300
COLUMN, PAGE = 3.5, 7.2
"""The widths of a journal's column and page, in inches."""

# Okabe and Ito's palette, without its yellow, which is too faint for lines.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#1a1a1a", "#8c8c8c", "#dcdcdc"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
TRACK_COLOURS = (GREEN, PURPLE, INK)
MARKERS = "os^Dv"

CONTACTS = LinearSegmentedColormap.from_list(
    "contacts", ["#ffffff", "#fff4cc", "#fedc80", "#fda34d", "#f4562e", "#c81a24", "#750022", "#2b0012"]
).with_extremes(bad=FAINT)
DIVERGING = mpl.colormaps["RdBu_r"].with_extremes(bad=FAINT)

_SETTINGS: dict[Any, Any] = {
    "axes.labelsize": 8,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 8.5,
    "figure.constrained_layout.use": True,
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.title_fontsize": 7,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,  # Text stays editable, as journals ask.
    "svg.fonttype": "none",
    "svg.hashsalt": "tadloom",
    "xtick.labelsize": 7,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.labelsize": 7,
    "ytick.major.size": 2.5,
    "ytick.major.width": 0.6,
}
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": "tadloom"},
    "svg": {"Creator": "tadloom", "Date": None},
    "pdf": {"Creator": "tadloom", "CreationDate": None},
}
"""Without a date, so that the same figure gives the same bytes."""
DRAWING = threading.RLock()
"""Matplotlib's settings belong to the whole process, so one thread draws at a time."""


@contextmanager
def styled() -> Iterator[None]:
    """Apply the house style, as a context or as the decorator of a function that builds a `Figure`.

    Only its own settings are put back afterwards, so that what another thread set meanwhile stays.
    """
    with DRAWING:
        before = {name: mpl.rcParams[name] for name in _SETTINGS}
        mpl.rcParams.update(_SETTINGS)
        try:
            yield
        finally:
            mpl.rcParams.update(before)


def series_colours(count: int, ordered: bool = False) -> list[str]:
    """From light to dark for classes that have an order, and otherwise the palette."""
    if ordered or count > len(PALETTE):
        return [to_hex(colour) for colour in mpl.colormaps["viridis"](np.linspace(0.85, 0, count))]
    return list(PALETTE[:count])


class SpacedTicks(MaxNLocator):
    """Round ticks: up to `most` steps, but no closer than labels of nine letters, or of one line, can stand."""

    def __init__(self, most: int, steps: Sequence[float] = (1, 2, 5, 10)) -> None:
        super().__init__(most, steps=steps)
        self.most = most

    def __call__(self) -> Any:
        axis: Any = self.axis
        is_x, (low, high) = isinstance(axis, XAxis), sorted(axis.get_view_interval())
        length = (axis.axes.bbox.width if is_x else axis.axes.bbox.height) * 72 / axis.figure.dpi
        room = length / (axis.get_major_ticks(1)[0].label1.get_size() * (5.2 if is_x else 1.2))
        self.set_params(nbins=int(np.clip(room, 1, self.most)))
        ticks = np.array([tick for tick in super().__call__() if low <= tick <= high])
        return ticks[:1] if len(ticks) > 1 and room * (ticks[1] - ticks[0]) < high - low else ticks


def genomic_axis(axis: Axis, ticks: int = 7) -> None:
    """Mark positions or offsets, given in base pairs, in one unit that suits the range shown."""

    def label(position: float, _: int | None) -> str:
        reach = max(map(abs, axis.get_view_interval()))
        unit, scale = ("Mb", 1e6) if reach >= 1e6 else ("kb", 1e3) if reach >= 1e3 else ("bp", 1)
        return f"{position / scale:.9g} {unit}".replace("-", "\N{MINUS SIGN}") if position else "0"

    axis.set_major_locator(SpacedTicks(ticks, (1, 2, 2.5, 5, 10)))
    axis.set_major_formatter(FuncFormatter(label))


def count_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def reads_axis(ax: Axes, fractions: np.ndarray) -> None:
    """Mark x with the shares of the reads that thinned maps kept."""
    ax.set(xscale="log", xlabel="Reads kept (%)")
    ax.set_xticks(fractions, [f"{100 * fraction:g}" for fraction in fractions])
    ax.xaxis.set_minor_locator(NullLocator())


def size_axis(axis: Axis) -> None:
    """Mark a logarithmic axis of sizes in base pairs: 100 kb, 300 kb, 1 Mb."""
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda size, _: format_size(round(size))))
    axis.set_minor_formatter(NullFormatter())


def figure_format(path: Path) -> str:
    """The format that a file's name asks for."""
    if (suffix := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"{path} does not name a picture format; end it in .png, .svg or .pdf.")
    return suffix


@styled()
def render(figure: Figure, form: str, dpi: int = DPI) -> bytes:
    """The figure as the content of a file. The same figure always gives the same bytes."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, dpi=dpi, metadata=_METADATA[form], facecolor="white")
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path, dpi: int = DPI) -> None:
    """Write PNG, SVG or PDF, as the name says."""
    path.write_bytes(render(figure, figure_format(path), dpi))


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Shows the figure in a notebook that has not imported pyplot."""
        return render(self, "png", dpi=130)


class Picture(NamedTuple):
    """Something ready to draw on an axis, and the size in inches that suits it."""

    size: tuple[float, float]
    draw: Callable[[Axes], object]

    def figure(self) -> Figure:
        """Draw on a figure of its own, in the house style."""
        with styled():
            figure = _Figure(self.size)
            self.draw(figure.add_subplot())
        return figure


def figure_files(name: str, build: Callable[..., Figure], *arguments: Any) -> dict[str, Callable[[Path], None]]:
    """Attachments of a result, as PNG to look at and PDF for print. The figure is only built when it is written."""
    return {f"{name}.{form}": partial(_build_and_save, build, arguments) for form in ("png", "pdf")}


@styled()
def _build_and_save(build: Callable[..., Figure], arguments: tuple[Any, ...], path: Path) -> None:
    save_figure(build(*arguments), path)


def plain(text: object) -> str:
    """A user's text as a label: no `$` starts a formula, and no leading `_` hides a legend entry."""
    label = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def short_labels(names: Iterable[object], letters: int) -> list[str]:
    """Users' names as labels of about so many letters. Long ones lose what all share, but always stay distinct."""
    kept = whole = list(map(str, names))
    for shared in (r"[\s._-][^\s._-]*$", r"^[^\s._-]*[\s._-]"):  # The last word, then the first.
        while len(whole) > 1 and max(map(len, kept)) > letters:
            words = {found[0] if (found := re.search(shared, name)) else None for name in kept}
            if len(words) > 1 or None in words:
                break
            kept = [re.sub(shared, "", name) for name in kept]
    cut = [name if len(name) <= letters else f"{name[: letters // 2]}…{name[1 - letters // 2 :]}" for name in kept]
    return [plain(name) for name in (cut if len(set(cut)) == len(set(whole)) else kept)]


def short(text: object, width: int = 44) -> str:
    """A user's text as a label, with its middle left out if it is long."""
    text = str(text)
    return plain(text if len(text) <= width else f"{text[: width - 14]}\N{HORIZONTAL ELLIPSIS}{text[-13:]}")


def wrapped(text: object, width: int) -> str:
    with_units = re.sub(r" ([kM]b)\b", "\N{NO-BREAK SPACE}\\1", short(text, 3 * width))
    return "\n".join(textwrap.wrap(with_units, width))


def label_width(labels: Sequence[str]) -> float:
    """About how many inches the longest label takes."""
    return 0.058 * max(map(len, labels), default=0)


def split_place(ax: Axes, heights: Sequence[float], columns: int, gap: float) -> GridSpecBase:
    """A grid in the place of `ax`, which moves to its first cell."""
    if (place := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        place = GridSpec(1, 1, ax.figure, left, bottom, right, top)[0]  # type: ignore[arg-type]
    grid = place.subgridspec(len(heights), columns, height_ratios=heights, hspace=gap, wspace=gap)
    ax.set_subplotspec(grid[0])
    return grid


def divide(ax: Axes, heights: Sequence[float], columns: int = 1, gap: float = 0.0, sharey: bool = False) -> list[Axes]:
    """Axes that share x and fill the place of `ax`, row by row; the first is `ax` itself."""
    if len(heights) * columns == 1:
        return [ax]
    grid, others = split_place(ax, heights, columns, gap), range(1, len(heights) * columns)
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


FEW = 10
"""A class with fewer members is in the tables, but too noisy to draw or to cluster by."""


ROW = 0.16
"""The height of a labelled row, in inches."""
ORDERED = ("level", "tier", "size", "support", "score")


def drawable(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table by group, less the ordered classes with few boundaries and the groupings left undivided."""
    table = table[~table["grouping"].isin(ORDERED) | (table["boundaries"] >= FEW)]
    return table[~table["grouping"].isin(ORDERED) | (table.groupby("grouping")["group"].transform("nunique") > 1)]


def fold_heatmap(ax: Axes, log2_folds: pd.DataFrame, limit: float, marked: pd.DataFrame | None = None) -> AxesImage:
    """Rows x groups, with a dot on the marked cells."""
    image = ax.imshow(log2_folds.clip(-limit, limit), cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
    if marked is not None:
        rows, columns = np.nonzero(marked.to_numpy())
        dark = abs(log2_folds.to_numpy()[rows, columns]) > 0.65 * limit
        ax.scatter(columns, rows, s=5, c=np.where(dark, "white", INK), linewidths=0)
    ax.set_xticks(range(log2_folds.shape[1]), map(short, log2_folds.columns), rotation=90)
    ax.set_yticks(range(len(log2_folds)), map(short, log2_folds.index))
    bare(ax)
    return image


def bare(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def plain_bar(figure: Figure, image: ScalarMappable, label: str, **placing: Any) -> None:
    """A colour bar without a frame, for which the figure makes room."""
    figure.colorbar(image, label=label, **placing).outline.set_visible(False)


def symbol(marker: Any, colour: Any, label: str = "", **style: Any) -> Line2D:
    """An entry for a legend."""
    return Line2D([], [], linestyle="", marker=marker, color=colour, label=label, **style)


def dumbbells(ax: Axes, values: pd.Series, chance: pd.Series, **style: Any) -> list[Line2D]:
    """A row for each value, joined to an open circle at its level by chance. Returns those circles and the dots."""
    rows = np.arange(len(values))
    ax.hlines(rows, chance, values, color=FAINT, linewidth=2.5)
    circles = ax.plot(chance, rows, "o", color=GREY, markerfacecolor="white", clip_on=False, **style)
    return circles + ax.plot(values, rows, "o", color=BLUE, clip_on=False, **style)


def stacked_bars(ax: Axes, shares: pd.DataFrame, colours: Sequence[str]) -> None:
    """A bar from 0 to 100% for each row, in which each column is a part, labelled with its name."""
    starts = shares.cumsum(axis=1) - shares
    for name, colour in zip(shares, colours, strict=True):
        ax.barh(range(len(shares)), shares[name], 0.7, left=starts[name], color=colour, label=name)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def colour_limit(log2_folds: np.ndarray) -> float:
    """A symmetric range that holds nearly all values."""
    finite = abs(log2_folds[np.isfinite(log2_folds)])
    return float(np.clip(np.ceil(2 * np.quantile(finite, 0.98)) / 2, 0.5, 4)) if len(finite) else 1.0


def log2(values: pd.DataFrame) -> pd.DataFrame:
    """Logarithms of fold changes, in which nothing observed is very low and not undefined."""
    return np.log2(values.astype(float).clip(lower=2**-10))


def boxes(ax: Axes, samples: Sequence[pd.Series], positions: np.ndarray, width: float, fills: Sequence[str]) -> list:
    """Quartiles and 1.5 times their range, without the outliers."""
    line = {"color": INK, "linewidth": 0.6}
    drawn = ax.boxplot(
        [sample.dropna() for sample in samples],
        positions=positions,
        widths=width,
        patch_artist=True,
        showfliers=False,
        showcaps=False,
        manage_ticks=False,
        whiskerprops=line,
        medianprops=line | {"linewidth": 1},
    )
    for box, fill in zip(drawn["boxes"], fills, strict=True):
        box.set(facecolor=fill, edgecolor=INK, linewidth=0.6)
    return drawn["boxes"]


def brackets(ax: Axes, tests: pd.DataFrame, order: Sequence[str], offset: float = 0) -> None:
    """Join the two classes of each test, with its p-value."""
    low, high = ax.get_ylim()
    step = 0.085 * (high - low)
    for at, test in enumerate(tests.itertuples()):
        ends = np.sort([order.index(test.group), order.index(test.reference)]) + offset
        height = high + step * (at % 2 if np.ptp(ends) == 1 else 2.2)
        ax.plot(np.repeat(ends, 2), height - step * np.array([0.2, 0, 0, 0.2]), color=INK, linewidth=0.5)
        ax.text(ends.mean(), height, f"p = {test.pvalue:.2g}", ha="center", va="bottom", fontsize=6)
    ax.set_ylim(low, high + step * (3.4 if len(tests) > 2 else 2.2))


def sample_ticks(ax: Axes, names: list[str]) -> None:
    if sum(map(len, names)) > 16:
        ax.set_xticks(range(len(names)), [wrapped(name, 20) for name in names], rotation=90)
    else:
        ax.set_xticks(range(len(names)), map(short, names))
    ax.set_xlim(-0.6, len(names) - 0.4)


def name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Ring the points at `x` and `y`, and lead a line from each to its `name` in a column beside the axis."""
    ax.scatter(points["x"], points["y"], s=14, facecolors="none", edgecolors=INK, linewidths=0.5)
    heights = np.linspace(0, 1, len(points) + 2)[1:-1]
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "shrinkA": 1, "shrinkB": 2, "relpos": (0, 0.5)}
    for (x, y, name), height in zip(points.sort_values("y")[["x", "y", "name"]].to_numpy(), heights, strict=True):
        text, place = short(name, 20), (1.03, height)
        ax.annotate(text, (x, y), place, "data", "axes fraction", line, va="center", fontsize=6, style="italic")


@dataclass(frozen=True)
class Colours:
    """What is None is chosen from the data."""

    cmap: Colormap | None = None
    vmin: float | None = None
    vmax: float | None = None

    def of_contacts(self, low: float, high: float) -> tuple[Colormap, Normalize]:
        """Logarithmic, unless it starts at 0. One limit beyond the other's default takes that along."""
        if self.vmin is not None and self.vmin < 0:
            raise InputError(f"--vmin is {self.vmin:g}, but contacts are never negative; 0 gives a linear scale.")
        if self.vmax is not None and self.vmax <= 0:
            raise InputError(f"--vmax is {self.vmax:g}; it is a number of contacts, and must be above 0.")
        vmax = self.vmax or (high if (self.vmin or 0) < high else 4 * (self.vmin or 0))
        vmin = min(low, vmax / 4) if self.vmin is None else self.vmin
        return self.cmap or CONTACTS, (LogNorm if vmin else Normalize)(vmin, vmax)

    def of_ratios(self, limit: float) -> tuple[Colormap, Normalize]:
        """In log2. One limit alone sets the other to its negative."""
        vmax = self.vmax if self.vmax is not None else limit if self.vmin is None else -self.vmin
        return self.between(self.cmap or DIVERGING, -vmax, vmax)

    def between(self, cmap: Colormap, low: float, high: float) -> tuple[Colormap, Normalize]:
        vmin, vmax = low if self.vmin is None else self.vmin, high if self.vmax is None else self.vmax
        if vmin >= vmax:
            raise InputError(f"the colours would run from {vmin:g} to {vmax:g}; give both --vmin and --vmax.")
        return self.cmap or cmap, Normalize(vmin, vmax)


def choose_colours(cmap: str | Colormap | None, vmin: float | None, vmax: float | None) -> Colours:
    if not all(isfinite(limit) for limit in (vmin, vmax) if limit is not None):
        raise InputError("--vmin and --vmax must be finite numbers.")
    if vmin is not None and vmax is not None and vmin >= vmax:
        raise InputError(f"--vmin ({vmin:g}) must be below --vmax ({vmax:g}).")
    return Colours(None if cmap is None else _colour_map(cmap).with_extremes(bad=FAINT), vmin, vmax)


def _colour_map(cmap: str | Colormap) -> Colormap:
    if isinstance(cmap, Colormap):
        return cmap
    names = {name.lower(): name for name in mpl.colormaps}
    if cmap.lower() in names:
        return mpl.colormaps[cmap if cmap in mpl.colormaps else names[cmap.lower()]]
    if len(colours := [each.strip() for each in cmap.split(",")]) > 1 and all(map(is_color_like, colours)):
        return LinearSegmentedColormap.from_list(cmap, colours)
    near = [names[name] for name in get_close_matches(cmap.lower(), names)] or ["Reds", "magma_r", "coolwarm"]
    raise InputError(
        f"there is no colour map {cmap!r}; give one of matplotlib's, such as {', '.join(near)}, "
        "or colours such as white,red."
    )
