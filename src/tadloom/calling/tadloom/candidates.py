"""The edges that may be boundaries, and the spans between them that may be domains."""

import numpy as np

from tadloom.calling.tadloom.prepared import Prepared
from tadloom.compiled import kernel

NO_EVIDENCE = -20.0
"""The log odds of an edge that cannot be scored."""
LEAST_LOG_ODDS, LEAST_PROMINENCE = -2.0, 0.15
"""A candidate is a peak of the log odds, at least this high and this far above the valley to any higher one."""
SHORTEST, LONGEST_SHARE = 3, 0.92
"""A domain has at least three bins, and leaves some of the band's width for its flanks."""
MAX_SKIPPED = 40
"""A span passes over at most this many candidate boundaries."""


def candidate_edges(prepared: Prepared, log_odds: np.ndarray) -> np.ndarray:
    """The peaks of the log odds, and the two ends of each stretch."""
    peaks = np.flatnonzero((log_odds > LEAST_LOG_ODDS) & (prominences(log_odds) > LEAST_PROMINENCE))
    return np.union1d(peaks, np.ravel(prepared.stretches)).astype(np.int64)


@kernel
def prominences(values: np.ndarray) -> np.ndarray:
    """For each place, how far one must descend from it to reach higher ground; 0 on a slope. Ties go to the left."""
    n = len(values)
    drops = np.full(n, np.inf)
    for direction in (1, -1):
        peaks, valleys, depth = np.zeros(n, dtype=np.int64), np.zeros(n), 0
        for i in range(n) if direction == 1 else range(n - 1, -1, -1):
            lowest = values[i]
            while depth and (
                values[peaks[depth - 1]] < values[i] if direction == 1 else values[peaks[depth - 1]] <= values[i]
            ):
                depth -= 1
                lowest = min(lowest, valleys[depth])
            if depth:
                drops[i] = min(drops[i], values[i] - lowest)
            peaks[depth], valleys[depth] = i, lowest
            depth += 1
    return drops


def candidate_spans(prepared: Prepared, edges: np.ndarray) -> np.ndarray:
    """Sorted rows of start and end: the pairs of `edges` that lie in one stretch and are of a permitted size."""
    first = np.repeat(np.arange(len(edges)), MAX_SKIPPED + 1)
    second = first + np.tile(np.arange(1, MAX_SKIPPED + 2), len(edges))
    first, second = first[second < len(edges)], second[second < len(edges)]
    stretch = np.searchsorted([start for start, _ in prepared.stretches], edges, side="right")
    size = edges[second] - edges[first]
    fits = (size >= SHORTEST) & (size <= LONGEST_SHARE * prepared.band.width) & (stretch[first] == stretch[second])
    return edges[np.column_stack([first, second])[fits]]
