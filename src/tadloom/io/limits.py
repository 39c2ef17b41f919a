"""Sizes beyond real use. They are checked before memory is allocated, so that absurd input is refused quickly."""

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import Region, format_size

MAX_POSITION = 10**10
"""Base pairs. The longest assembled chromosomes, of lungfish, have about half as many."""
MAX_BINS = 5_000_000
"""Bins in one chromosome: human chr1 at 50 bp."""
MAX_ALL_BINS = 100_000_000
"""Bins in all chromosomes together: a human genome at 50 bp."""
MAX_BAND_WIDTH = 50_000
MAX_BAND_CELLS = 2**30
"""Cells in one band, which then takes 4 GiB."""
MAX_LINE_LENGTH = 2**24
"""Characters in one line of text: enough for a dense row of half a million bins."""
MAX_COUNT = 1e15


def unusable_counts(values: np.ndarray) -> np.ndarray:
    """Which values are negative or absurd. NaN and infinities are not: they mark missing cells."""
    return ((values < 0) | (values > MAX_COUNT)) & np.isfinite(values)


def why_unusable(value: float) -> str:
    if value < 0:
        return f"the count {value:g} is negative; give counts or balanced counts, not logarithms or differences."
    return f"the count {value:g} is beyond the limit of {MAX_COUNT:g}; correct it."


def check_band(region: Region, resolution: int, width: int) -> None:
    """Refuse a band that is too large to hold."""
    n_bins = -(-(region.end - region.start) // resolution)
    if width > MAX_BAND_WIDTH:
        raise InputError(
            f"a band of {width:,} diagonals is beyond the limit of {MAX_BAND_WIDTH:,}; "
            f"choose a smaller size or a resolution coarser than {format_size(resolution)}."
        )
    if n_bins > MAX_BINS or n_bins * width > MAX_BAND_CELLS:
        raise InputError(
            f"{region} at {format_size(resolution)} needs {n_bins:,} bins by {width:,} diagonals, beyond the limit of "
            f"{MAX_BINS:,} bins and {MAX_BAND_CELLS:,} cells; choose a coarser -r or a smaller --region."
        )
