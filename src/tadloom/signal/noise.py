"""How noisy a band is, whether it holds raw counts or normalised values."""

import numpy as np

from tadloom.signal.background import Background

_DIAGONALS = range(12, 60, 2)
_MAX_ROWS = 20_000


def count_unit(background: Background) -> float:
    """The value that one independent contact has in the band: dividing by it gives counts with Poisson noise.

    It is 1 for clean raw counts, more where they are overdispersed, and anything for normalised maps. The estimate
    comes from the checkerboard contrast of 2 x 2 cells, which domains, stripes and bin biases all but leave at 0.
    """
    band = background.band
    variance = mean = 0.0
    step = max(_MAX_ROWS, band.n_bins // 4)
    for start in range(0, band.n_bins, step):
        observed, expected = background.cells(start, min(start + _MAX_ROWS, band.n_bins), _DIAGONALS.stop + 2)
        for d in [d for d in _DIAGONALS if d + 1 < band.width and background.decay[d] > 0]:
            seen, due = (
                np.stack([cells[:-1, d], cells[1:, d], cells[:-1, d + 1], cells[1:, d - 1]]).astype(np.float64)
                for cells in (observed, expected)
            )
            whole = (due > 0).all(axis=0)
            seen, due = seen[:, whole], due[:, whole]
            residual = (seen - due * seen.sum(axis=0) / due.sum(axis=0)) / background.decay[d]
            variance += ((residual[0] + residual[1] - residual[2] - residual[3]) ** 2).sum()
            mean += seen.sum() / background.decay[d] ** 2
    if not variance:  # Too few bins to tell, or a map without noise.
        return 1.0 if band.is_raw else float(background.decay.max() / 1000) or 1.0
    return max(variance / mean, 1.0 if band.is_raw else 1e-6 * float(background.decay.max()))
