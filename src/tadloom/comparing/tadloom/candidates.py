"""Which edges to test, and which are limits: those at which their neighbours' flanks stop.

The pool is the sum of all maps.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tadloom.comparing.tadloom.region_maps import RegionMaps
from tadloom.domains import Calls
from tadloom.signal.strength import MIN_FLANK, Measured, strengths

SEARCH_ROUNDS = 3
"""How many times the stretch between two boundaries is searched again for a further one."""
FAINT_STRENGTH, FAINT_ERRORS = 0.1, 2.0
"""A called boundary is worth a test if its strength in the pool exceeds the first, and so many standard errors."""
POOLED_STRENGTH, POOLED_ERRORS = 0.2, 2.5
"""An edge insulates in the pool if its strength there exceeds the first, in log2, and so many standard errors."""
EXCESS, EXCESS_ERRORS = 0.3, 4.0
"""Conditions disagree beyond doubt if one exceeds another by the first, plus so many standard errors."""
SHORTEST_FLANK, SHORTEST_WITH_ARTEFACTS = 3, 5
"""The shortest flank, in bins, of an edge that insulates in the pool; longer where ligation artefacts mimic edges."""
Clarity = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Under no change the pool says nothing about the differences between maps, so selecting on it is safe.

    Only the bar for disagreement looks at the conditions. Counting noise does not clear it, and so is not selected.
    """

    maps: RegionMaps

    def find(self, called: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges to test, their strength in each condition, and the limits.

        The edges are the called boundaries that insulate at all, and those that pooling dilutes or drowns.
        Where conditions disagree and none insulates, as under a new loop, an edge ends flanks but is no boundary.
        """
        called = called[self.maps.inside(called)]
        edges = self._centred(self.insulating(called))
        edges = self.insulating(self._extend(self._extend(edges, self._clarity_in_pool), self._disagreement))
        others, limits = called[snap(called, edges) < 0], self._limits(edges)
        strength, variance = self._in_pool(others, limits)
        rows = np.union1d(edges, others[strength > np.maximum(FAINT_STRENGTH, FAINT_ERRORS * np.sqrt(variance))])
        in_each = self._in_each(rows, limits).value
        kept = (in_each > FAINT_STRENGTH).any(axis=1)
        return rows[kept], in_each[kept], limits

    def limits_among(self, edges: np.ndarray) -> np.ndarray:
        """The rims of gaps, and those of the sorted edges that insulate."""
        return self._limits(self.insulating(edges[self.maps.inside(edges)]))

    def insulating(self, edges: np.ndarray) -> np.ndarray:
        """The edges that clear either bar. The others would only shorten flanks; of a run, the weakest go first."""
        while True:
            limits = self._limits(edges)
            weak = self._clarity_in_pool(edges, limits) == 0
            weak[weak] = self._disagreement(edges[weak], limits) == 0
            if not weak.any():
                return edges
            strength = np.nan_to_num(self._in_pool(edges, limits).value)
            rank = np.pad(np.where(weak, strength, np.inf), 1, constant_values=np.inf)
            edges = edges[~(weak & (rank[1:-1] <= np.minimum(rank[:-2], rank[2:])))]

    def _limits(self, edges: np.ndarray) -> np.ndarray:
        return np.union1d(edges, self.maps.rims)

    def _in_pool(self, edges: np.ndarray, limits: np.ndarray) -> Measured:
        return strengths(self.maps.pool, edges, limits, self.maps.window)

    def _in_each(self, edges: np.ndarray, limits: np.ndarray) -> Measured:
        each = [strengths(library, edges, limits, self.maps.window) for library in self.maps.libraries]
        return Measured(*np.stack(each, axis=-1))

    def _clarity_in_pool(self, edges: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Strength in standard errors where it clears the bar with flanks that are long enough, and 0 elsewhere."""
        strength, variance = self._in_pool(edges, limits)
        clarity = strength / np.sqrt(variance)
        shortest = SHORTEST_FLANK if self.maps.pooled.clean_first_diagonal else SHORTEST_WITH_ARTEFACTS
        near, same = (_limits_within(edges, limits, reach) for reach in (shortest, MIN_FLANK))
        return np.where((strength > POOLED_STRENGTH) & (clarity > POOLED_ERRORS) & (near == same), clarity, 0)

    def _disagreement(self, edges: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """In standard errors, how far the surely strongest condition exceeds the surely weakest; 0 if in doubt."""
        value, variance = self._in_each(edges, limits)
        rows, margin = np.arange(len(edges)), EXCESS_ERRORS * np.sqrt(variance / 2)
        high, low = (rows, (value - margin).argmax(axis=1)), (rows, (value + margin).argmin(axis=1))
        excess, error = value[high] - value[low], np.sqrt(variance[high] + variance[low])
        return np.where(excess > EXCESS + EXCESS_ERRORS * error, excess / error, 0)

    def _centred(self, edges: np.ndarray) -> np.ndarray:
        """Move an edge by a bin where that insulates better by a standard error: the caller also heeds loops.

        One at which the conditions disagree stays, as the pool mixes it with its neighbours.
        """
        limits, steps = self._limits(edges), np.array([0, -1, 1])
        options = edges[:, None] + steps
        free = self.maps.inside(options) & ((steps == 0) | ~np.isin(options + steps, limits))
        clarity = np.zeros(options.shape)
        clarity[free] = self._clarity_in_pool(options[free], limits)
        moves = steps[(clarity + (steps == 0)).argmax(axis=1)]
        moves[moves != 0] *= self._disagreement(edges[moves != 0], limits) == 0
        return np.unique(edges + moves)

    def _extend(self, edges: np.ndarray, clarity_of: Clarity) -> np.ndarray:
        """Add the clearest further boundary between each two neighbours, and look again where one was added."""
        free = np.flatnonzero(self.maps.inside(np.arange(self.maps.band.n_bins + 1)))
        for _ in range(SEARCH_ROUNDS):
            limits = self._limits(edges)
            free = free[_limits_within(free, limits, MIN_FLANK) == 0]
            cell, clarity = np.searchsorted(limits, free), clarity_of(free, limits)
            order = np.lexsort((-clarity, cell))
            best = order[np.unique(cell[order], return_index=True)[1]]
            best = best[clarity[best] > 0]
            edges, free = np.union1d(edges, free[best]), free[np.isin(cell, cell[best])]
        return edges


def _limits_within(edges: np.ndarray, limits: np.ndarray, reach: int) -> np.ndarray:
    """How many limits are fewer than `reach` bins from each edge."""
    return np.searchsorted(limits, edges + reach) - np.searchsorted(limits, edges - reach, side="right")


def snap(edges: np.ndarray, targets: np.ndarray, reach: int = 1) -> np.ndarray:
    """The nearest target within `reach` bins of each edge; -1 where there is none."""
    options = [edges + step for step in sorted(range(-reach, reach + 1), key=abs)]
    return np.select([np.isin(each, targets) for each in options], options, -1)


def marks(calls: Calls) -> np.ndarray:
    """Per edge: whether it is a boundary."""
    return np.isin(np.arange(len(calls.edge_scores)), calls.boundaries)


def gather(first: np.ndarray, votes: np.ndarray, scores: np.ndarray, reach: int = 1) -> np.ndarray:
    """The `first` edges, then those with votes that are not within `reach` of another, the most often called first."""
    further, edges = np.flatnonzero(votes), set(first.tolist())
    for edge in further[np.lexsort((-scores[further], -votes[further]))].tolist():
        if edges.isdisjoint(range(edge - reach, edge + reach + 1)):
            edges.add(edge)
    return np.array(sorted(edges), dtype=np.int64)


def crossing(starts: np.ndarray, ends: np.ndarray, start: int, end: int) -> np.ndarray:
    """Which spans overlap one span, with neither inside the other."""
    return (starts < start) & (start < ends) & (ends < end) | (start < starts) & (starts < end) & (end < ends)
