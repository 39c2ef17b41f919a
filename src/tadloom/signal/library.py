"""One map's cells near the diagonal, on a scale at which their noise is counting noise."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.band import Band, row_sums
from tadloom.signal.background import FIRST_DIAGONAL, Background, fit_background, ratio
from tadloom.signal.noise import count_unit
from tadloom.signal.normalization import band_product

KEPT_DIAGONALS = 40
"""The reach of a domain's internal contact. Only these diagonals of each map stay in memory."""
SCALED_COUNTS = 10
"""Whole numbers with this many times the variance of counts are normalised values that were rounded."""
INFLATED = 4
"""Times the median bin. In a normalised map such a bin is a few reads divided by a tiny weight."""
_FAR = 20


@dataclass(frozen=True, eq=False)
class Library:
    """One sequencing library, or a sum of them, ready for measuring strengths."""

    background: Background
    """On the kept diagonals only."""
    coverage: np.ndarray
    """Per bin: the counts to which its bias was fitted."""
    unit: float
    """The value in the file that is worth one read: 1 for raw counts."""

    @classmethod
    def of(cls, band: Band, window: int) -> "Library":
        return cls.fitted(fit_background(band), window)

    @classmethod
    def fitted(cls, whole: Background, window: int) -> "Library":
        """From a band whose background is known already."""
        band, width = whole.band, max(window, KEPT_DIAGONALS)
        missing = None if band.missing is None else band.missing[:, :width].copy()
        near = Background(
            replace(band, counts=band.counts[:, :width], missing=missing), whole.bias, whole.decay[:width]
        )
        unit = count_unit(whole)
        unit = 1.0 if band.is_raw and unit < SCALED_COUNTS else unit
        reads = replace(near.band, counts=near.band.counts / np.float32(unit))
        coverage = band_product(band.counts, np.ones(band.n_bins), FIRST_DIAGONAL)
        return cls(Background(reads, near.bias, near.decay / unit), coverage / unit, unit)

    def restricted(self, measurable: np.ndarray, first_diagonal: bool) -> "Library":
        """On some bins, with or without the first diagonal, so that all maps are measured on the same cells."""
        background = self.background if first_diagonal else self.background.without_first_diagonal()
        return replace(self, background=replace(background, bias=background.bias * measurable))

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected reads."""
        return self.background.cells(0, self.background.band.n_bins)


def without_inflated_bins(band: Band) -> Band:
    """Empty the bins of a normalised map that would swamp the estimate of its noise. Raw counts stay as they are.

    Such a bin has too great a sum or, if it was balanced to the usual sum, holds it in a few large cells.
    """
    if band.is_raw:
        return band
    band = _without_outliers(band, row_sums(band.counts[:, :KEPT_DIAGONALS], FIRST_DIAGONAL))
    far = band.counts[:, : 3 * _FAR].astype(np.float64)
    far /= far.max() or 1
    return _without_outliers(band, ratio(row_sums(far**2, _FAR), row_sums(far, _FAR)))


def _without_outliers(band: Band, per_bin: np.ndarray) -> Band:
    if not per_bin.any():
        return band
    sound = per_bin <= INFLATED * np.median(per_bin[per_bin > 0])
    partners = sliding_window_view(np.pad(sound, (0, band.width - 1)), band.width)
    return replace(band, counts=band.counts * (sound[:, None] & partners))
