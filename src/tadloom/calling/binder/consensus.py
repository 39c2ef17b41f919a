"""From scored edges to boundaries, and from boundaries to domains."""

from collections.abc import Sequence

import numpy as np

from tadloom.calling.binder.communities import is_one_community
from tadloom.calling.binder.votes import contact_graph
from tadloom.errors import InputError
from tadloom.signal.background import runs

VOTE_CLASSES = (1, 2, 3, 9)
"""The least votes of each class after the first, which has none."""
PERCENTILE_CLASSES = (1, 2, 3)
"""The classes whose threshold is a percentile of their own scores; that of the others is a score."""
MIN_DOMAIN = 4


def checked_thresholds(thresholds: Sequence[float]) -> tuple[float, ...]:
    """One threshold for each class of votes, each within its range."""
    limits = [100 if number in PERCENTILE_CLASSES else 1 for number in range(len(VOTE_CLASSES) + 1)]
    try:
        if all(0 <= value <= limit for value, limit in zip(thresholds, limits, strict=True)):
            return tuple(map(float, thresholds))
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the thresholds {thresholds} must be five numbers: a score from 0 to 1, three percentiles from 0 to 100 "
        "and a score, such as 0.77 85 80 30 0."
    )


def consensus_filter(scores: np.ndarray, votes: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """Which edges score above the threshold of their class of votes. An edge scored NaN takes no part."""
    classes = np.where(np.isnan(scores), -1, np.digitize(votes, VOTE_CLASSES))
    passed = np.zeros(len(scores), dtype=bool)
    for number, threshold in enumerate(thresholds):
        if (members := classes == number).any():
            cutoff = np.percentile(scores[members], threshold) if number in PERCENTILE_CLASSES else threshold
            passed[members] = scores[members] > cutoff
    return passed


def best_of_runs(passed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The edge with the highest score in each run of adjacent edges that passed."""
    return np.array([start + scores[start:end].argmax() for start, end in runs(passed)], dtype=np.int64)


def extend_left(cells: np.ndarray, boundaries: Sequence[int], seed: int) -> list[tuple[int, int]]:
    """Domains from each boundary to those on its left, nearest first, for as long as the span is one community."""
    domains = []
    for right, end in enumerate(boundaries):
        for left in reversed(range(right)):
            start = boundaries[left]
            if end - start < MIN_DOMAIN:
                continue
            if not is_one_community(contact_graph(cells, start, end, 1, np.inf), seed):
                break
            domains.append((start, end))
    return domains
