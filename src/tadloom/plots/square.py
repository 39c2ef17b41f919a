"""A map as a square, with positions along both axes. `side` is 1 for the half above the diagonal, and -1 below."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage

from tadloom.band import to_square
from tadloom.genome import Region
from tadloom.plots.style import genomic_axis
from tadloom.signal.contacts import Contacts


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
