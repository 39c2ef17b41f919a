"""Votes for edges, from the communities in windows that slide along the diagonal."""

from collections.abc import Iterator

import numpy as np

from tadloom.calling.binder.communities import find_communities
from tadloom.compiled import kernel

STEP = 10
FULL_COVER = 20
"""The number of windows over an edge at 10 kb, for which the paper's classes of votes are meant."""
MAX_WEIGHT = 0.5
MIN_PIECE = 3
MIN_FILL = 0.75


@kernel
def contact_graph(cells: np.ndarray, start: int, end: int, first: int, cap: float) -> np.ndarray:
    """The symmetric matrix of bins `start` to `end - 1`, from diagonal `first` outward, with no weight above `cap`."""
    size = end - start
    graph = np.zeros((size, size))
    for i in range(size):
        for d in range(first, min(cells.shape[1], size - i)):
            graph[i, i + d] = graph[i + d, i] = min(cells[start + i, d], cap)
    return graph


def sliding_graphs(cells: np.ndarray, window: int) -> Iterator[tuple[int, np.ndarray]]:
    """The first bin and the graph of each window. The last window ends with the band array.

    The step is 10 bins, unless that would put fewer than 2 or more than 20 windows over an edge.
    """
    step = min(max(STEP, window // FULL_COVER), window // 2)
    size = min(window, len(cells))
    for start in [*range(0, len(cells) - size, step), len(cells) - size]:
        yield start, contact_graph(cells, start, start + size, 2, MAX_WEIGHT)


def count_votes(cells: np.ndarray, window: int, seed: int) -> np.ndarray:
    """Per edge of a normalised band array: the windows in which it ends a piece, rescaled to 20 windows."""
    votes, cover = np.zeros(len(cells) + 1), np.zeros(len(cells) + 1)
    for start, graph in sliding_graphs(cells, window):
        inner = slice(start + 1, start + len(graph))
        votes[inner] += piece_ends(find_communities(graph, seed))[1:-1]
        cover[inner] += 1
    return np.floor(votes * FULL_COVER / np.maximum(cover, 1) + 0.5).astype(np.int64)


def piece_ends(modules: np.ndarray) -> np.ndarray:
    """Per edge of a window: whether a piece of a community starts or ends there.

    A community keeps together over a hole of one bin and splits at a larger one. Small or patchy pieces do not count.
    """
    pieces: dict[int, list[list[int]]] = {}
    for position, module in enumerate(modules.tolist()):
        if module in pieces and position - pieces[module][-1][-1] <= 2:
            pieces[module][-1].append(position)
        elif module >= 0:
            pieces.setdefault(module, []).append([position])
    ends = np.zeros(len(modules) + 1, dtype=bool)
    for of_module in pieces.values():
        for bins in of_module:
            if len(bins) >= max(MIN_PIECE, MIN_FILL * (bins[-1] + 1 - bins[0])):
                ends[[bins[0], bins[-1] + 1]] = True
    return ends
