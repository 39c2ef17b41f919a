"""Simulated maps of loop extrusion: barriers that stop loops, and so insulate and make stripes and corner peaks.

No deep real map finer than 20 kb can be trained on, so these stand in for them. The model is a mean field: a loop
joins two places as often as its two ends pause there and it got past the barriers between them.
"""

import numpy as np
from example import Example, Frame, log_uniform, sequence, sometimes
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from tadloom.band import from_square


def extruded(frame: Frame, rng: np.random.Generator) -> Example:
    n = frame.bins
    spacing = log_uniform(frame.width / 32, frame.width / 7, rng)
    position = np.cumsum(rng.gamma(rng.uniform(1, 2.5), 1, 4 * n))
    position *= spacing / np.diff(position).mean()
    position = position[position < n - 1]
    hold = rng.beta(rng.uniform(0.8, 2), 1.2, len(position))
    stops_leftward = rng.random(len(position)) < 0.5
    two_way = rng.random(len(position)) < rng.choice([0.3, 0.5, 1.0])

    def per_bin(values: np.ndarray) -> np.ndarray:
        """Each barrier is shared between the two bins whose centres it lies between."""
        below, share = np.divmod((position - 0.5).clip(0), 1)
        return sum(np.bincount(below.astype(int) + k, values * part, n) for k, part in enumerate((1 - share, share)))

    bins = np.arange(n)
    distance = np.abs(bins[:, None] - bins).astype(np.float32)
    passed = np.zeros(n)
    for at, cost in zip(position, -np.log(1 - 0.85 * hold), strict=True):
        passed += cost * (bins + 1 - at).clip(0, 1)
    between = np.abs(passed[:, None] - passed).astype(np.float32)
    loop_size, pause = spacing * log_uniform(1.2, 6, rng), spacing * log_uniform(0.15, 4, rng)
    left, right = (1 + pause * per_bin(hold * (side | two_way)) for side in (stops_leftward, ~stops_leftward))
    loops = np.triu(
        np.outer(left, right).astype(np.float32) * np.exp(-between * rng.uniform(0.5, 1) - distance / loop_size), 1
    )
    blur = max(spacing * log_uniform(0.02, 0.15, rng), 0.35)
    halo = 0.65 * _smooth(loops, blur) + 0.35 * _smooth(loops, 4 * blur)

    plain = (distance + rng.uniform(0.5, 1.5)) ** -rng.uniform(0.8, 1.3)
    insulated = np.exp(-log_uniform(0.1, 1.2, rng) * 3 * (1 - np.exp(-between / 3)))
    near = slice(int(spacing / 2) + 1, int(spacing) + 2)
    weight = log_uniform(0.2, 2.5, rng) * from_square(plain * insulated, near.stop)[:, near].mean()
    weight /= from_square(halo, near.stop)[:, near].mean()
    matrix = plain * insulated + weight * halo * np.minimum(1, (spacing / (distance + 1)) ** 0.5)
    for size in (log_uniform(1, 5, rng) * spacing, log_uniform(0.1, 0.6, rng) * spacing):
        state = gaussian_filter1d(rng.normal(size=n), size)
        state = np.tanh(1.5 * state / state.std())
        unlike = np.abs(state[:, None] - state) * distance / (distance + 2 * spacing)
        matrix *= np.exp(-sometimes(0.7, rng.uniform(0, 0.35), rng) * unlike)

    rates = from_square(matrix, frame.width)
    sites = np.column_stack([position, (2.2 * hold).clip(max=1), np.full(len(hold), max(blur, 0.04 * spacing))])
    depth = log_uniform(1, 300, rng) * min(1, (10 / spacing) ** 0.5)
    return Example(
        *sequence(rates, frame.resolution, depth, rng),
        sites,
        loops=_visible_loops(matrix, position, blur, frame.width),
        rates=rates,
        scale=min(6 * spacing, frame.width / 2.5),
    )


def _smooth(matrix: np.ndarray, spread: float) -> np.ndarray:
    """Convolve with a kernel that falls exponentially along rows and columns."""
    keep = np.exp(-1 / spread)
    for axis in (0, 1):
        for _ in range(2):
            matrix = np.flip(lfilter([1 - keep], [1, -keep], matrix, axis=axis), axis)
    return matrix


def _visible_loops(matrix: np.ndarray, position: np.ndarray, blur: float, width: int) -> np.ndarray:
    """The pairs of barriers whose contact stands out from that a few peak widths away on every side."""
    first, second = np.triu_indices(len(position), 1)
    i, j, away = position[first].astype(int), position[second].astype(int), int(3 * blur) + 2
    inside = (i >= away) & (j < len(matrix) - away) & (j - i > 2 * away) & (j - i < width)
    i, j = i[inside], j[inside]
    around = np.mean([matrix[i + a, j + b] for a, b in ((away, 0), (0, -away), (away, away), (-away, -away))], axis=0)
    return np.column_stack([position[first], position[second]])[inside][matrix[i, j] > 1.3 * around]
