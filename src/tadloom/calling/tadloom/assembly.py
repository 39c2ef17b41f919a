"""From the networks' answers to boundaries and a nested set of domains."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tadloom.calling.selection import best_flat
from tadloom.calling.tadloom.candidates import NO_EVIDENCE
from tadloom.calling.tadloom.explained import Explained
from tadloom.compiled import kernel

ALIKE = 0.92
"""Of two spans that share this much of their union, only one is a domain."""
ROUNDS = 8
"""Of adding domains for the variance that they explain. Each round can add one level."""


class Bars(NamedTuple):
    """What joins the evidence. The recipe fits these, and they are stored with the model."""

    offset: float
    """Added to the log odds of every edge."""
    rim: float
    """The log odds that stand in for those of a gap's rim or the map's end, where no boundary can be seen."""
    support: float
    """A domain adds this to the log odds of its ends, times the amount by which its score exceeds `supporting`."""
    supporting: float
    nested: float
    """The least chance at which the networks alone make a domain that crosses none."""
    crossing: float
    """The same for one that does."""
    fit: float
    """The weight of the variance that a span explains, beyond `price` times what it would explain by chance."""
    price: float
    explaining: float
    """The least score of a domain that is chosen with the help of that."""


@dataclass(frozen=True, eq=False)
class Assembly:
    """Spans, with the networks' chance for each and the variance that it would explain."""

    explained: Explained
    chances: np.ndarray
    bars: Bars

    def edge_log_odds(self, alone: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The edge network's log odds, raised by the best of the domains that end at each edge."""
        best = np.zeros(len(alone))
        np.maximum.at(best, self.explained.spans, np.nan_to_num(scores)[:, None])
        return np.where(alone == NO_EVIDENCE, NO_EVIDENCE, self._raised(alone, best))

    def domains(self, alone: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """Each span's score if it is a domain, and otherwise NaN.

        Both ends must be `allowed` or, without that, have positive log odds once this or another domain raises them.
        """
        explained, spans, bars = self.explained, self.explained.spans, self.bars
        scores = np.full(len(spans), np.nan)

        def has_ends(offered: np.ndarray) -> np.ndarray:
            by_itself = self._raised(alone[spans], offered[:, None]) >= 0
            if allowed is None:
                taken = np.zeros(len(alone), dtype=bool)
                taken[spans[~np.isnan(scores)]] = True
                sound = by_itself | taken[spans]
            else:
                sound = np.where(alone[spans] == NO_EVIDENCE, by_itself, allowed[spans])
            return sound[:, 0] & sound[:, 1]

        first = nested_set(spans, np.where(has_ends(self.chances), self.chances - bars.nested, 0))
        scores[first] = self.chances[first]
        scores[copies_of(spans, scores)] = np.nan
        for _ in range(ROUNDS):
            beyond_chance = explained.outside * explained.gains(~np.isnan(scores)) - bars.price * explained.by_chance
            beyond_chance[copies_of(spans, scores)] = np.nan
            offered = 1 - (1 - self.chances) * np.exp(-bars.fit * np.maximum(beyond_chance, 0))
            gains = np.where(
                has_ends(offered) & (offered > bars.explaining), self.chances + bars.fit * beyond_chance, 0
            )
            added = best_flat(spans[:, 0], spans[:, 1], gains)  # Spans that overlap would explain the same cells.
            if not added.any():
                break
            scores[added] = offered[added]
        crossing = np.isnan(scores) & (self.chances >= bars.crossing) & has_ends(self.chances)
        crossing &= ~copies_of(spans, scores)
        return np.where(crossing, self.chances, scores)

    def _raised(self, alone: np.ndarray, scores: np.ndarray) -> np.ndarray:
        own = np.where(alone == NO_EVIDENCE, self.bars.rim, alone + self.bars.offset)
        return own + self.bars.support * np.maximum(scores - self.bars.supporting, 0)


def copies_of(spans: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Mark the sorted spans that are all but the same as a domain with a higher score. Other spans have NaN."""
    return _copies(spans, np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()], ALIKE)


@kernel
def _copies(spans: np.ndarray, best_first: np.ndarray, alike: float) -> np.ndarray:
    copies = np.zeros(len(spans), dtype=np.bool_)
    for domain in best_first:
        if copies[domain]:
            continue
        start, end = spans[domain, 0], spans[domain, 1]
        for step in (-1, 1):
            other = domain + step
            while 0 <= other < len(spans) and abs(spans[other, 0] - start) < end - start:
                first, last = spans[other, 0], spans[other, 1]
                copies[other] |= min(end, last) - max(start, first) >= alike * (max(end, last) - min(start, first))
                other += step
    return copies


def nested_set(spans: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Mark the spans, no two crossing, whose gains have the highest sum."""
    chosen = gains > 0
    if chosen.any():
        edges, ranks = np.unique(spans[chosen], return_inverse=True)
        first, skip = ranks[:, 0], ranks[:, 1] - ranks[:, 0]
        table = np.zeros((len(edges), skip.max() + 1))
        table[first, skip] = gains[chosen]
        chosen[chosen] = best_nested(table)[first, skip]
    return chosen


@kernel
def best_nested(gains: np.ndarray) -> np.ndarray:
    """Mark the spans, no two crossing, whose gains have the highest sum.

    `gains[i, k]` belongs to the span from boundary `i` to boundary `i + k`. Exact, by dynamic programming.
    """
    n, reach = gains.shape
    best = np.zeros((n, reach))
    cut = np.zeros((n, reach), dtype=np.int64)
    for i in range(n - 1, -1, -1):
        for k in range(1, min(reach, n - i)):
            for left in range(1, k):
                total = best[i, left] + best[i + left, k - left]
                if total > best[i, k]:
                    best[i, k], cut[i, k] = total, left
            best[i, k] += max(gains[i, k], 0.0)

    upto = np.zeros(n)
    last = np.ones(n, dtype=np.int64)
    for j in range(1, n):
        for k in range(1, min(reach, j + 1)):
            if upto[j - k] + best[j - k, k] > upto[j]:
                upto[j], last[j] = upto[j - k] + best[j - k, k], k

    # Trace back. A span's parts are shorter than it is, so going from long to short meets each one in time.
    visited = np.zeros((n, reach), dtype=np.bool_)
    chosen = np.zeros((n, reach), dtype=np.bool_)
    j = n - 1
    while j > 0:
        visited[j - last[j], last[j]] = True
        j -= last[j]
    for k in range(reach - 1, 0, -1):
        for i in range(n - k):
            if visited[i, k]:
                chosen[i, k] = gains[i, k] > 0
                if cut[i, k]:
                    visited[i, cut[i, k]] = visited[i + cut[i, k], k - cut[i, k]] = True
    return chosen
