"""The six patterns of a boundary over time, for any number of time points."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

PATTERNS = (
    "highly common",
    "early appearing",
    "late appearing",
    "early disappearing",
    "late disappearing",
    "dynamic",
    "unresolved",
)


def pattern_of(present: Sequence[bool]) -> str:
    """The pattern of a boundary's presence at each time. For four points this is the paper's table.

    A single switch is early if it is seen at the second point or in the first half of the points.
    """
    switches = [place for place in range(1, len(present)) if present[place] != present[place - 1]]
    if not any(present):
        return "unresolved"
    if present[0] and present[-1] and sum(present) >= 0.75 * len(present):
        return "highly common"
    if len(switches) > 1:
        return "dynamic"
    early = switches[0] == 1 or switches[0] < len(present) / 2
    return f"{'early' if early else 'late'} {'appearing' if present[-1] else 'disappearing'}"


def course_of(presence: np.ndarray) -> tuple[str, int, int]:
    """The pattern of a boundary that is present (1), absent (-1) or unclear (0) at each time, and when it first turns.

    That is after one time point and by a later one; both are -1 if it does not turn. A boundary appears where it is
    first present, and goes where it is first absent. It has no pattern if it is unclear before or after all presence.
    """
    known = np.flatnonzero(presence).tolist()
    turns = [(one, other) for one, other in pairwise(known) if presence[one] != presence[other]]
    if pattern_of((presence > 0).tolist()) == "highly common":
        return "highly common", -1, -1
    if not turns:
        return "unresolved", -1, -1
    if (presence[0] == 0 and presence[known[0]] > 0) or (presence[-1] == 0 and presence[known[-1]] > 0):
        return "unresolved", *turns[0]
    latest = np.maximum.accumulate(np.where(presence != 0, np.arange(len(presence)), 0))
    return pattern_of((presence[latest] > 0).tolist()), *turns[0]
