"""The kind of each change, by the definitions of the TADCompare paper."""

from itertools import pairwise

import numpy as np

CHANGES = ("strength", "shifted", "split", "merge", "complex")
Span = tuple[int, int]


def classify(
    positions: np.ndarray, gain_or_loss: np.ndarray, shared: np.ndarray, limits: np.ndarray, shift: int
) -> tuple[np.ndarray, dict[int, tuple[Span, list[Span]]]]:
    """Type the boundaries of one chromosome that are gained (`gain_or_loss` 1) or lost (-1); others get "".

    `shared` marks the boundaries of both conditions, and `limits` are the positions of gaps and ends. Also returns,
    by row of a split or merge, the whole domain and its parts.
    """
    types = np.full(len(positions), "", dtype=object)
    types[_shifted(positions, gain_or_loss, shift)] = "shifted"
    anchors = np.union1d(positions[shared], limits)
    moved = np.flatnonzero(gain_or_loss)
    between = np.searchsorted(anchors, positions[moved])
    families = {}
    for cell, first, count in zip(*np.unique(between, return_index=True, return_counts=True), strict=True):
        rows = moved[first : first + count]
        if len(set(gain_or_loss[rows])) > 1 or (types[rows] == "shifted").any():
            types[rows[types[rows] == ""]] = "complex"
            continue
        types[rows] = "split" if gain_or_loss[rows[0]] > 0 else "merge"
        cuts = [int(anchors[cell - 1]), *positions[rows].tolist(), int(anchors[cell])]
        for place, row in enumerate(rows.tolist()):
            families[row] = (cuts[0], cuts[-1]), list(pairwise(cuts[place : place + 3]))
    return types, families


def _shifted(positions: np.ndarray, gain_or_loss: np.ndarray, shift: int) -> list[int]:
    """The rows of pairs of one loss and one gain at most `shift` base pairs apart; the closest pair first."""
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


def name_spans(chrom: str, spans: list[Span]) -> str:
    """Domains as their ids."""
    return ";".join(f"{chrom}:{start}-{end}" for start, end in spans)
