"""The six patterns of a boundary over time, for any number of time points."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import ArrayLike

from tadloom.signal.strength import PRESENT, SURE, is_present

PATTERNS = (
    "highly common",
    "early appearing",
    "late appearing",
    "early disappearing",
    "late disappearing",
    "dynamic",
    "unresolved",
)
NO_CHANGE, UNCLEAR = "no change shown", "changes, with an unclear pattern"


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


def supported_pattern(strength: np.ndarray, error: np.ndarray, changed: bool) -> str:
    """The pattern of one boundary's trajectory, or `unresolved` where noise could have made it.

    A boundary is present where it has half of its peak strength. Any pattern but highly common needs a significant
    change, a clear step at each switch, and no time point so noisy that it fits both no boundary and the full one.
    """
    shown = is_present(strength, error)
    present = strength >= max(PRESENT, strength.max() / 2)
    if pattern_of((present & shown).tolist()) == "highly common":
        return "highly common"
    if not changed or pattern_of(present.tolist()) == "highly common":
        return "unresolved"
    vague = ~shown & (strength + SURE * error > strength[shown].mean()) if shown.any() else ~shown
    if vague.any() or not _steps_are_clear(strength, error, present):
        return "unresolved"
    return pattern_of(present.tolist())


def verdicts(patterns: ArrayLike, changed: np.ndarray) -> np.ndarray:
    """Whether each boundary changes at all, which `unresolved` leaves open."""
    unclear = np.asarray(patterns) == "unresolved"
    return np.where(changed, np.where(unclear, UNCLEAR, "changes"), NO_CHANGE)


def _steps_are_clear(strength: np.ndarray, error: np.ndarray, present: np.ndarray) -> bool:
    """Whether each run of presence or absence differs from the next by more than twice the error."""
    runs = [list(run) for _, run in groupby(range(len(present)), key=present.__getitem__)]
    levels = [(np.average(strength[run], weights=error[run] ** -2.0), 1 / np.sum(error[run] ** -2.0)) for run in runs]
    return all((one - other) ** 2 > 4 * (spread + more) for (one, spread), (other, more) in pairwise(levels))
