"""Labels for the span network where no domain was planted: the nested set that best explains the noise-free map.

A set earns the variance that the means of its innermost domains explain on each diagonal (TAD-adjR2), and a bonus for
each loop and each marked boundary that it uses. It pays for each domain and each unmarked boundary.
"""

import numba
import numpy as np
from example import Example

from tadloom.calling.tadloom.edges import Prepared

DIAGONALS = 28
MOVES_PER_SPAN = 20
SIZE_PRICE, DOMAIN_PRICE, LOOP_BONUS, BOUNDARY_BONUS = 0.1, 0.002, 0.025, 0.08
"""In units of the variance of a stretch as long as the map's large domains. The first is times a domain's share of
the cells to the power 3/4, which is about what it would explain if it were put anywhere; the last is times the amount
by which a boundary's label exceeds `EVEN`."""
EVEN = 0.55


def nearest(spans: np.ndarray, truth: np.ndarray, tolerance: float | np.ndarray) -> np.ndarray:
    """Mark the nearest span to each true one, if both its ends are within the tolerance."""
    marked = np.zeros(len(spans), dtype=bool)
    if len(truth) and len(spans):
        distance = np.abs(spans[:, None] - truth).max(axis=2)
        marked[distance.argmin(axis=0)[distance.min(axis=0) <= tolerance]] = True
    return marked


class Teacher:
    """For an example with `rates`, and sorted candidate spans."""

    def __init__(self, example: Example, prepared: Prepared, spans: np.ndarray) -> None:
        self.spans, self.n, width = spans, prepared.band.n_bins, prepared.band.width
        self.diagonals = np.unique(np.geomspace(2, width - 2, DIAGONALS).round().astype(int))
        self.weights = np.gradient(self.diagonals) / (1 + (self.diagonals / example.scale) ** 4) / example.scale**2
        known = prepared.background.expected[:, self.diagonals] > 0
        cells, count = example.rates[:, self.diagonals] ** 0.75 * known, known.sum(axis=0).clip(1)
        cells = (cells - cells.sum(axis=0) / count) * known
        cells /= np.sqrt((cells**2).sum(axis=0) / count) + 1e-12
        self.running = np.cumsum(np.pad(np.stack([cells, known], axis=1), ((1, 0), (0, 0), (0, 0))), axis=0)
        self.inside = self._within(*spans.T)
        self.looped = nearest(spans, example.loops, max(1, example.scale / 70))
        self.worth = LOOP_BONUS * self.looped - DOMAIN_PRICE - SIZE_PRICE * (self.inside[:, 1] @ self.weights) ** 0.75

    def best(self, labels: np.ndarray) -> np.ndarray:
        """Mark the best set of the spans that are loops or hold more contacts than lie beyond either end."""
        able = self._parents_first(self._stand_out() | self.looped)
        chosen = np.zeros(len(self.spans), dtype=bool)
        if len(able):
            terms = self.running[-1], self.weights, self.worth[able], BOUNDARY_BONUS * (labels - EVEN)
            chosen[able[_anneal(self.spans[able], self.inside[able], *terms)]] = True
        return chosen

    def earned(self, chosen: np.ndarray, labels: np.ndarray) -> float:
        """By a nested set."""
        members = self._parents_first(chosen)
        terms = self.running[-1], self.weights, self.worth, BOUNDARY_BONUS * (labels - EVEN)
        room = np.zeros((len(members) + 1, *self.inside.shape[1:])), np.zeros(len(members) + 1, np.int64)
        return _earned(members, self.spans, self.inside, *terms, *room, np.zeros(len(labels), dtype=bool))

    def _parents_first(self, marked: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(marked)
        return rows[np.lexsort((-self.spans[rows, 1], self.spans[rows, 0]))]

    def _within(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """`[span, sum or number of cells, diagonal]`."""
        start, end = start.clip(0, self.n), end.clip(0, self.n)
        last = np.maximum(end[:, None] - self.diagonals, start[:, None])
        return self.running[last, :, np.arange(len(self.diagonals))].transpose(0, 2, 1) - self.running[start]

    def _stand_out(self) -> np.ndarray:
        start, end = self.spans.T
        margin, stands = np.maximum((end - start) // 5, 2), np.ones(len(start), dtype=bool)
        for before, after in ((margin, 0), (0, margin)):
            border = self.inside - self._within(start + before, end - after)
            beyond = self._within(start - before, end + after) - self.inside
            step = border[:, 0] / border[:, 1].clip(1) - beyond[:, 0] / beyond[:, 1].clip(1)
            stands &= (np.gradient(self.diagonals) * np.minimum(border[:, 1], beyond[:, 1]) * step).sum(axis=1) >= 0
        return stands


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
def _anneal(spans, inside, whole, weights, worth, bonus):
    """Simulated annealing. A move drops a span, or adds one and drops those that cross it and perhaps one like it."""
    np.random.seed(0)  # noqa: NPY002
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
