"""Labels for the span network where no domain was planted: the nested set that best explains the noise-free map.

A set earns the variance that the means of its innermost domains explain on each diagonal (TAD-adjR2), and a bonus for
each loop and each marked boundary that it uses. It pays for each domain and each unmarked boundary.
"""

from typing import NamedTuple

import numba
import numpy as np

DIAGONALS = 28
MOVES_PER_SPAN = 20


class Prices(NamedTuple):
    """In units of the variance of a stretch as long as the map's large domains."""

    size: float = 0.1
    """Times a domain's share of the cells to the power 3/4: about what it would explain if it were put anywhere."""
    domain: float = 0.002
    loop: float = 0.025
    boundary: float = 0.06
    """Times the amount by which a boundary's label exceeds `even`."""
    even: float = 0.45


def best_domains(
    rates: np.ndarray,
    scale: float,
    spans: np.ndarray,
    labels: np.ndarray,
    looped: np.ndarray,
    prices: Prices,
    seed: int,
) -> np.ndarray:
    """Mark the chosen `spans`. `rates` is NaN where unknown, `scale` is the size of large domains in bins."""
    n, width = rates.shape
    diagonals = np.unique(np.geomspace(2, width - 2, DIAGONALS).round().astype(int))
    weights = np.gradient(diagonals) / (1 + (diagonals / scale) ** 4) / scale**2
    cells = rates[:, diagonals] ** 0.75
    known = np.isfinite(cells)
    count = known.sum(axis=0).clip(1)
    cells = np.where(known, cells - np.nansum(cells, axis=0) / count, 0)
    cells /= np.sqrt((cells**2).sum(axis=0) / count) + 1e-12
    running = np.cumsum(np.pad(np.stack([cells, known], axis=1), ((1, 0), (0, 0), (0, 0))), axis=0)

    def within(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        start, end = start.clip(0, n), end.clip(0, n)
        last = np.maximum(end[:, None] - diagonals, start[:, None])
        return running[last, :, np.arange(len(diagonals))].transpose(0, 2, 1) - running[start]

    start, end = spans.T
    inside, margin = within(start, end), np.maximum((end - start) // 5, 2)
    stands_out = np.ones(len(spans), dtype=bool)
    for rim, beyond in (
        (inside - within(start + margin, end), within(start - margin, end) - inside),
        (inside - within(start, end - margin), within(start, end + margin) - inside),
    ):
        both = np.gradient(diagonals) * np.minimum(rim[:, 1], beyond[:, 1])
        step = rim[:, 0] / rim[:, 1].clip(1) - beyond[:, 0] / beyond[:, 1].clip(1)
        stands_out &= (both * step).sum(axis=1) >= 0
    worth = prices.loop * looped - prices.domain - prices.size * (inside[:, 1] @ weights) ** 0.75
    able = np.flatnonzero(stands_out | looped)
    able = able[np.lexsort((-end[able], start[able]))]
    chosen = np.zeros(len(spans), dtype=bool)
    if len(able):
        bonus = prices.boundary * (labels - prices.even)
        chosen[able[_anneal(spans[able], inside[able], running[-1], weights, worth[able], bonus, seed)]] = True
    return chosen


@numba.njit(cache=True, fastmath=True)
def _earned(members, spans, inside, whole, weights, worth, bonus, own, stack, used):
    """`members` are sorted by start and then longest first, so that a parent comes before its children."""
    total, depth, outside = 0.0, 0, len(members)
    own[outside] = whole
    for k, span in enumerate(members):
        while depth and spans[members[stack[depth - 1]], 1] <= spans[span, 0]:
            depth -= 1
        parent = stack[depth - 1] if depth else outside
        for d in range(len(weights)):
            for part in range(2):
                own[k, part, d] = inside[span, part, d]
                own[parent, part, d] -= inside[span, part, d]
        stack[depth] = k
        depth += 1
        total += worth[span]
        for edge in spans[span]:
            total += bonus[edge] * (not used[edge])
            used[edge] = True
    for k in range(outside + 1):
        for d in range(len(weights)):
            total += weights[d] * own[k, 0, d] ** 2 / max(own[k, 1, d], 1.0)
    for span in members:
        used[spans[span, 0]] = used[spans[span, 1]] = False
    return total


@numba.njit(cache=True)
def _anneal(spans, inside, whole, weights, worth, bonus, seed):
    """Simulated annealing. A move drops a span, or adds one and drops those that cross it and perhaps one like it."""
    np.random.seed(seed)  # noqa: NPY002
    most = len(spans) + 2
    own, stack, used = np.zeros((most, 2, len(weights))), np.zeros(most, np.int64), np.zeros(len(bonus), np.bool_)
    members, trial, size, earned = np.zeros(len(spans) + 1, np.int64), np.zeros(len(spans) + 1, np.int64), 0, -1e9
    moves = MOVES_PER_SPAN * len(spans)
    for move in range(moves):
        draws = np.random.random(4)  # noqa: NPY002
        drop = size > 0 and draws[0] < 0.15
        span = members[int(draws[1] * size)] if drop else int(draws[1] * len(spans))
        start, end = spans[span]
        count, placed, swap = 0, drop, draws[2] < 0.5
        for other in members[:size]:
            if not placed and other >= span:
                trial[count], count, placed = span, count + 1, True
            first, last = spans[other]
            crosses = first < start < last < end or start < first < end < last
            alike = swap and not drop and 4 * (abs(first - start) + abs(last - end)) < end - start
            if other != span and not crosses and not alike:
                trial[count], count = other, count + 1
        if not placed:
            trial[count], count = span, count + 1
        value = _earned(trial[:count], spans, inside, whole, weights, worth, bonus, own, stack, used)
        if value > earned + 0.01 * (1 - move / moves) ** 3 * np.log(draws[3]):
            members, trial, size, earned = trial, members, count, value
    return members[:size]
