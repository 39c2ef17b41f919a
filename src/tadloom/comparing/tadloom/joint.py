"""Calling the conditions jointly: which has each boundary, and the domains that follow from that.

Two maps' own calls differ through noise and depth alone. So all conditions share their boundaries, except where a test
shows one to be gained or lost.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tadloom.comparing.design import Contrast


class GainOrLoss(NamedTuple):
    """What one contrast shows of each boundary."""

    direction: np.ndarray
    """1 where it is significantly stronger in the condition and insulates there, -1 for the reference, else 0."""
    gone: np.ndarray
    """Whether it is absent on its weaker side."""


def presence(contrasts: Sequence[Contrast], shown: Sequence[GainOrLoss], n_conditions: int) -> np.ndarray:
    """Boundaries x conditions: whether the condition has the boundary. Where contrasts conflict, the first decides."""
    state = np.zeros((len(shown[0].gone), n_conditions), dtype=np.int8)
    links = [
        (one, other, direction == sign, gone)
        for each, (direction, gone) in zip(contrasts, shown, strict=True)
        for one, other, sign in ((each.reference, each.condition, 1), (each.condition, each.reference, -1))
    ]
    for weaker, stronger, rises, gone in links:
        rows = rises & gone & (state[:, weaker] <= 0) & (state[:, stronger] >= 0)
        state[rows, weaker], state[rows, stronger] = -1, 1
    for _ in range(n_conditions):
        for one, other, rises, _ in links:
            rows = (state[:, other] == 0) & (state[:, one] != 0)
            state[rows, other] = np.where(rises[rows], 1, state[rows, one])
    return state >= 0


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The places on one chromosome at which a domain may end, numbered in order."""

    present: np.ndarray
    """Places x conditions. The first and the last are in every condition."""

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Places x conditions: the nearest place before, and after, that the condition has."""
        places, last = np.arange(len(self.present))[:, None], len(self.present) - 1
        before = np.maximum.accumulate(np.where(self.present, places, 0))
        after = np.minimum.accumulate(np.where(self.present, places, last)[::-1])[::-1]
        return np.vstack([before[:1], before[:-1]]), np.vstack([after[1:], after[-1:]])

    def domains(self, called: np.ndarray, called_by: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spans that some condition has as a domain, and spans x conditions: which do.

        The spans are those `called`, and those beside or around a boundary that only some conditions have. A condition
        has a span if it has both ends, and either no boundary between them or some condition calls the span around one.
        """
        (before, after), places = self._neighbours, np.indices(self.present.shape)[0]
        containers = called[(called_by & self._has_ends(called) & ~self._is_undivided(called)).any(axis=1)]
        varying = ~self.present.all(axis=1, keepdims=True)
        leftward = rightward = varying & self.present
        spans = np.concatenate([called, np.column_stack([each[varying & ~self.present] for each in (before, after)])])
        while True:
            added = [(before[leftward], places[leftward]), (places[rightward], after[rightward])]
            spans = np.unique(np.concatenate([spans, *map(np.column_stack, added)]), axis=0)
            is_container = np.isin(spans @ [len(places), 1], containers @ [len(places), 1])
            drawn = self._has_ends(spans) & (self._is_undivided(spans) | is_container[:, None])
            starts, ends = np.zeros((2, *self.present.shape), dtype=bool)
            np.logical_or.at(starts, spans[:, 0], drawn)
            np.logical_or.at(ends, spans[:, 1], drawn)
            # A shared boundary whose domains all went with a lost one gets the domain up to its next neighbour.
            lacking = self.present & ~starts & ~ends
            leftward, rightward = (lacking & each.any(axis=1, keepdims=True) for each in (ends, starts))
            if not (leftward | rightward).any():
                return spans[drawn.any(axis=1)], drawn[drawn.any(axis=1)]

    def _has_ends(self, spans: np.ndarray) -> np.ndarray:
        return self.present[spans].all(axis=1)

    def _is_undivided(self, spans: np.ndarray) -> np.ndarray:
        return self._neighbours[1][spans[:, 0]] >= spans[:, 1:]
