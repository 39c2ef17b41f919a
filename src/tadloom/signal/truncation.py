"""Maps whose contacts were cut at a distance, as many pipelines do to save space."""

import numpy as np

from tadloom.band import Band
from tadloom.compiled import kernel

NARROWEST = 16
DENSE = 20
"""With this many filled cells just inside it, contacts would not stop at a place by chance."""


def recorded_width(band: Band) -> int:
    """The number of diagonals that the map records in full. Beyond a cut, a zero is not an observation."""
    last, filled = _row_ends(band.counts)
    return min(max(_cut(last, filled, band.width) or int(last.max()) + 1, NARROWEST), band.width)


def cut_distance(band: Band) -> int:
    """In base pairs; 0 if the contacts are not cut within the band."""
    return _cut(*_row_ends(band.counts), band.width) * band.resolution


def _cut(last: np.ndarray, filled: np.ndarray, width: int) -> int:
    """Rows of a cut map stop abruptly and at one distance, which varies a little if it was counted in fragments."""
    rows = np.flatnonzero(last)
    rows = rows[rows + 1.2 * last[rows] < rows.max(initial=0)]  # The others may stop because the locus does.
    abrupt = rows[filled[rows] >= DENSE]
    if len(abrupt) >= max(DENSE, len(rows) / 2):
        near, middle, far = np.quantile(last[abrupt], [0.1, 0.5, 0.9])
        if near > far / 2 and middle < 0.8 * width:
            return int(near) + 1
    farthest = int(last.max())
    return farthest + 1 if farthest < 0.8 * width and (last[rows] == farthest).sum() >= max(DENSE, len(rows) / 8) else 0


@kernel
def _row_ends(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its last filled diagonal, and the number of filled cells beyond half of that."""
    last, filled = np.zeros(len(counts), dtype=np.int64), np.zeros(len(counts), dtype=np.int64)
    for i in range(len(counts)):
        end = counts.shape[1] - 1
        while end > 0 and counts[i, end] == 0:
            end -= 1
        last[i] = end
        filled[i] = np.count_nonzero(counts[i, end // 2 + 1 : end + 1])
    return last, filled
