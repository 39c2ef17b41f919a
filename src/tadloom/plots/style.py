"""The look that all figures share: colours that colour-blind readers can tell apart, genomic units, and saving."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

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
"""No date, and the mark by which `--force` knows a figure of ours."""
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


def genomic_axis(axis: Axis, ticks: int = 7) -> None:
    """Mark positions or offsets, given in base pairs, in one unit that suits the range shown."""

    def label(position: float, _: int | None) -> str:
        reach = max(map(abs, axis.get_view_interval()))
        unit, scale = ("Mb", 1e6) if reach >= 1e6 else ("kb", 1e3) if reach >= 1e3 else ("bp", 1)
        return f"{position / scale:.9g} {unit}".replace("-", "\N{MINUS SIGN}") if position else "0"

    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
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
