"""The kind of each change, by the definitions of the TADCompare paper."""

from itertools import pairwise

import numpy as np

CHANGES = ("strength", "shifted", "split", "merge", "complex")
DELETED = "deleted"
"""The change of a boundary whose sequence one condition lacks."""
Span = tuple[int, int]
Family = tuple[Span, list[Span]]
"""The whole domain of a split or merge, and its two parts beside the boundary."""


def classify(
    edges: np.ndarray, gain_or_loss: np.ndarray, shared: np.ndarray, limits: np.ndarray, doubts: np.ndarray, shift: int
) -> tuple[np.ndarray, dict[int, Family]]:
    """Type the sorted boundaries that are gained (`gain_or_loss` 1) or lost (-1); others get "".

    `shared` marks the boundaries of both conditions, and `limits` are the edges of gaps and the ends. No domain that
    holds one of the `doubts` is split or merged. Also returns the family of each split and merge, by row.
    """
    types = np.full(len(edges), "", dtype=object)
    # The limits are moved apart, so that no shift crosses one.
    types[_shifted(edges + (shift + 1) * np.searchsorted(limits, edges), gain_or_loss, shift)] = "shifted"
    anchors = np.union1d(edges[shared], limits)
    moved, in_doubt = np.flatnonzero(gain_or_loss), set(np.searchsorted(anchors, np.setdiff1d(doubts, anchors)))
    between = np.searchsorted(anchors, edges[moved])
    families = {}
    for cell, first, count in zip(*np.unique(between, return_index=True, return_counts=True), strict=True):
        rows = moved[first : first + count]
        if len(set(gain_or_loss[rows])) > 1 or (types[rows] == "shifted").any() or cell in in_doubt:
            types[rows[types[rows] == ""]] = "complex"
            continue
        types[rows] = "split" if gain_or_loss[rows[0]] > 0 else "merge"
        cuts = [int(anchors[cell - 1]), *edges[rows].tolist(), int(anchors[cell])]
        for place, row in enumerate(rows.tolist()):
            families[row] = (cuts[0], cuts[-1]), list(pairwise(cuts[place : place + 3]))
    return types, families


def _shifted(positions: np.ndarray, gain_or_loss: np.ndarray, shift: int) -> list[int]:
    """The rows of pairs of one loss and one gain at most `shift` apart; the closest pair first."""
    pairs = [
        (positions[right] - positions[left], left, right)
        for left, right in pairwise(np.flatnonzero(gain_or_loss).tolist())
        if gain_or_loss[left] != gain_or_loss[right] and positions[right] - positions[left] <= shift
    ]
    paired: set[int] = set()
    for _, left, right in sorted(pairs):
        if paired.isdisjoint((left, right)):
            paired |= {left, right}
    return sorted(paired)
