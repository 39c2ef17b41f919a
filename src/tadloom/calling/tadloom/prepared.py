"""A band with all that the default method needs to know about its noise and its gaps."""

from dataclasses import dataclass

import numpy as np

from tadloom.band import Band
from tadloom.signal.background import Background, fit_background, segments
from tadloom.signal.noise import count_unit
from tadloom.signal.truncation import recorded_width


@dataclass(frozen=True, eq=False)
class Prepared:
    background: Background
    unit: float
    """The value of one independent contact."""
    stretches: list[tuple[int, int]]
    """The runs of bins between centromeres and assembly gaps."""
    edges: np.ndarray
    """The edges that can be scored: at least two bins inside a stretch."""

    @classmethod
    def of(cls, band: Band) -> "Prepared":
        background = fit_background(band.narrowed(recorded_width(band)))
        if not background.has_clean_first_diagonal:
            background = background.without_first_diagonal()
        stretches = segments(background.measurable, band.resolution)
        edges = np.concatenate([np.arange(0), *(np.arange(start + 2, end - 1) for start, end in stretches)])
        return cls(background, count_unit(background), stretches, edges)

    @property
    def band(self) -> Band:
        return self.background.band
