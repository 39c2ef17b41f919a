"""The user's choice of colours and limits for a picture of cells."""

from dataclasses import dataclass
from difflib import get_close_matches
from math import isfinite

import matplotlib as mpl
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize, is_color_like

from tadloom.errors import InputError
from tadloom.plots.style import CONTACTS, DIVERGING, FAINT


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
