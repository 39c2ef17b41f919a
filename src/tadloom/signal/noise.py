"""How noisy a band is, whether it holds raw counts or normalised values.

Noise is read from checkerboard contrasts of neighbouring cells, which domains, stripes and bin biases all but leave
at 0.
"""

import numpy as np

from tadloom.compiled import kernel
from tadloom.signal.background import Background

FAR, NEAR = range(12, 60, 2), range(3, 7)
"""Diagonals."""
CELLS, FINEST, BLOCKS = (1, -1), (1, -2, 1), (1,) * 8 + (-1,) * 8
"""The weights of a contrast along one side of its square."""
SMOOTH = 0.55
"""The finest contrast varies as much as that of 2 x 2 cells if cells are independent, and at most 0.44 times as much
after a running mean."""
FEWEST_SQUARES = 400


def count_unit(background: Background) -> float:
    """The value that one independent contact has in the band: dividing by it gives counts with Poisson noise.

    It is 1 for clean raw counts, more where they are overdispersed, and anything for normalised maps. Smoothing hides
    noise from single cells but not from blocks of them.
    """
    band = background.band
    unit = dispersion(background, CELLS, FAR, fewest=1)
    if not unit > 0:  # Too few bins to tell, or a map without noise.
        return 1.0 if band.is_raw else float(background.decay.max() / 1000) or 1.0
    if is_smoothed(background):
        unit = np.fmax(unit, dispersion(background, BLOCKS, range(20, 60, 8)))
    return float(max(unit, 1.0 if band.is_raw else 1e-6 * background.decay.max()))


def is_smoothed(background: Background) -> bool:
    """Whether neighbouring cells share their noise, as after smoothing or imputation."""
    unit = dispersion(background, CELLS, FAR[::3])
    if np.isnan(unit) or (background.band.is_raw and unit > SMOOTH):  # Rounded smooth values vary less than counts.
        return False
    return bool(dispersion(background, FINEST, FAR[::3]) < SMOOTH * unit)


def dispersion(background: Background, side: tuple[int, ...], diagonals: range, fewest: int = FEWEST_SQUARES) -> float:
    """The variance of a contrast over that of Poisson counts of the same values; NaN with too few squares to tell."""
    band = background.band
    missing = np.zeros((0, 0), dtype=bool) if band.missing is None else band.missing
    used = np.array([d for d in diagonals if d + len(side) <= band.width and background.decay[d] > 0], dtype=np.int64)
    weights = np.array(side, dtype=np.float64)
    variance, mean, squares = _contrasts(band.counts, missing, background.bias, background.decay, weights, used)
    return variance / mean if squares >= fewest and mean > 0 else np.nan


@kernel
def _contrasts(
    counts: np.ndarray, missing: np.ndarray, bias: np.ndarray, decay: np.ndarray, side: np.ndarray, used: np.ndarray
) -> tuple[float, float, int]:
    """Over the whole squares on the `used` diagonals: the squared contrasts, their Poisson variances, their number."""
    variance, mean, squares = 0.0, 0.0, 0
    for i in range(len(counts)):
        for d in used:
            if i + d + len(side) > len(counts) or bias[i] == 0:
                break
            seen = due = seen_contrast = due_contrast = due_variance = 0.0
            whole = True
            for row in range(len(side)):
                for column in range(len(side)):
                    diagonal, weight = d + column - row, side[row] * side[column]
                    expected = bias[i + row] * bias[i + d + column] * decay[diagonal]
                    whole &= expected > 0 and not (len(missing) and missing[i + row, diagonal])
                    seen, due = seen + counts[i + row, diagonal], due + expected
                    seen_contrast += weight * counts[i + row, diagonal]
                    due_contrast += weight * expected
                    due_variance += weight**2 * expected
            if whole:
                variance += ((seen_contrast - due_contrast * seen / due) / decay[d]) ** 2
                mean += due_variance * seen / due / decay[d] ** 2
                squares += 1
    return variance, mean, squares
