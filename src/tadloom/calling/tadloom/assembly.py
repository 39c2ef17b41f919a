"""From the networks' answers to boundaries and a nested set of domains that explain the map's variance.

As in TAD-adjR2, each cell is predicted by the mean of its innermost domain at its distance. Only variance that
neighbouring cells share is counted, so that depth makes no difference.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tadloom.calling.tadloom.edges import Prepared
from tadloom.calling.tadloom.spans import NO_EVIDENCE
from tadloom.compiled import kernel
from tadloom.domains import best_flat, hierarchy
from tadloom.signal.background import FIRST_DIAGONAL, Background, ratio

CLASSES, REACH = 20, 2.5
"""So many distance classes, which grow in equal ratios, reach so many times the map's scale. They bound the work."""


class Thresholds(NamedTuple):
    """The thresholds and weights that join the evidence. The recipe fits them, and the model file holds them."""

    offset: float
    """This is added to the log odds of every edge."""
    gap_edge: float
    """The log odds of a gap's edge or the map's end, where no boundary can be measured."""
    support: float
    """A domain adds this to the log odds of its ends, times the amount by which its score exceeds `supporting`."""
    supporting: float
    nested: float
    """The least probability at which the networks alone make a domain that crosses no other."""
    crossing: float
    """The least probability of a domain that crosses another."""
    fit: float
    """The weight of the variance that a span explains, beyond `penalty` times what it would explain by chance."""
    penalty: float
    explaining: float
    """The least score of a domain that is chosen for the variance that it explains."""
    scale: float
    """A map's scale is this many times the mean size of its spans, weighted by their probabilities and sizes."""
    least_shared: float
    """At least this share of the variance counts as shared, or the noise of a map without domains would be blown up."""
    alike: float
    near: float
    """Of two spans that share `alike` of their union, or whose ends are at most `near` bins apart, one is a domain."""


@dataclass(frozen=True, eq=False)
class Explained:
    """The sums from which follows the variance that any set of spans explains."""

    spans: np.ndarray
    inside: np.ndarray
    """`[span, excess of observed over expected or number of cells, distance class]`."""
    whole: np.ndarray
    """`[excess or number of cells, distance class]` for the whole band."""
    weights: np.ndarray
    """Per class. They make a gain of 1 all the variance of a stretch as long as the scale."""
    by_chance: np.ndarray
    """Per span: in proportion to what it would explain if it were put anywhere."""
    outside: np.ndarray
    """Per span: the share of the map's area that it leaves. One that fills most of a locus has no surroundings to be
    set against, and the background was fitted to its own cells."""

    @classmethod
    def of(
        cls, prepared: Prepared, spans: np.ndarray, probabilities: np.ndarray, thresholds: Thresholds
    ) -> "Explained":
        """Diagonals count equally up to the scale: a little over the size of the likely span that holds a bin."""
        sizes = spans[:, 1] - spans[:, 0]
        scale = thresholds.scale * np.average(sizes, weights=probabilities * sizes) if len(spans) else 1.0
        background, band = prepared.background, prepared.band
        farthest = int(max(min(REACH * scale, band.width), FIRST_DIAGONAL))
        limits = _class_limits(farthest)
        inside, whole = _class_sums(background, limits, spans)
        variance = np.maximum(ratio(whole[2], whole[3]), thresholds.least_shared * ratio(whole[4], whole[5]))
        shares = 1 / (1 + ((limits[:-1] + limits[1:] - 1) / (2 * scale)) ** 4) / scale**2
        outside = 1 - ratio(sizes, np.maximum(background.measurable.sum(), sizes)) ** 2
        return cls(spans, inside, whole[:2], ratio(shares, variance), (inside[:, 1] @ shares) ** 0.75, outside)

    def gains(self, chosen: np.ndarray) -> np.ndarray:
        """What each further span would add to the nested set `chosen`; NaN if it is in the set or crosses a member.

        A class of distances in which the span holds fewer contacts than its surroundings counts against it.
        """
        members = np.flatnonzero(chosen)
        members = members[np.lexsort((-self.spans[members, 1], self.spans[members, 0]))]
        # Each member's own cells are those that none of its children hold. The last row is for the cells of none.
        parents = hierarchy(*self.spans[members].T).parent % (len(members) + 1)
        own = np.concatenate([self.inside[members], self.whole[None]])
        np.subtract.at(own, parents, self.inside[members])
        gains = np.full(len(self.spans), np.nan)
        _find_gains(self.spans, self.inside, members, parents, own, self.weights, self.whole.copy(), gains)
        return np.where(chosen, np.nan, gains)


@cache
def _class_limits(farthest: int) -> np.ndarray:
    return np.unique(np.geomspace(FIRST_DIAGONAL, farthest, CLASSES + 1).round().astype(np.int64))


def _class_sums(background: Background, limits: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the band, also the products of excesses two cells apart and of each with itself, and the numbers of those."""
    band, bias = background.band, background.bias
    inside, whole = np.zeros((len(spans), 2, len(limits) - 1)), np.zeros((6, len(limits) - 1))
    running = np.zeros((band.n_bins + 1, 2))
    for k, (near, far) in enumerate(pairwise(limits)):
        # Diagonals are read from a copy in which each is a row, as reading down a long band's columns is slow.
        counts, missing = (np.ascontiguousarray(each[:, near:far].T) for each in (band.counts, band.missing_or_empty))
        _sum_class(counts, missing, bias, background.decay, near, k, spans, running, inside, whole)
    return inside, whole


@kernel
def _sum_class(
    counts: np.ndarray,
    missing: np.ndarray,
    bias: np.ndarray,
    decay: np.ndarray,
    near: int,
    k: int,
    spans: np.ndarray,
    running: np.ndarray,
    inside: np.ndarray,
    whole: np.ndarray,
) -> None:
    for d in range(near, near + len(counts)):
        if decay[d] == 0:
            continue
        excesses = cells = shared = pairs = squares = singles = 0.0
        excess_1 = excess_2 = expected_1 = expected_2 = 0.0
        for i in range(len(bias) - d):
            expected = 0.0 if len(missing) and missing[d - near, i] else bias[i] * bias[i + d]
            excess = counts[d - near, i] / decay[d] - expected if expected else 0.0
            excesses, shared, squares = excesses + excess, shared + excess * excess_2, squares + excess * excess
            cells, pairs, singles = cells + expected, pairs + expected * expected_2, singles + expected * expected
            running[i + 1, 0], running[i + 1, 1] = excesses, cells
            excess_1, excess_2, expected_1, expected_2 = excess, excess_1, expected, expected_1
        for part, total in enumerate((excesses, cells, shared, pairs, squares, singles)):
            whole[part, k] += total
        for span in range(len(spans)):
            start, end = spans[span, 0], spans[span, 1] - d
            if end > start:
                inside[span, 0, k] += running[end, 0] - running[start, 0]
                inside[span, 1, k] += running[end, 1] - running[start, 1]


@kernel
def _find_gains(
    spans: np.ndarray,
    inside: np.ndarray,
    members: np.ndarray,
    parents: np.ndarray,
    own: np.ndarray,
    weights: np.ndarray,
    taken: np.ndarray,
    gains: np.ndarray,
) -> None:
    """`members` and `spans` are sorted by start, and a parent comes before its children. `taken` is room for a span."""
    outside, classes, after = len(members), len(weights), 0
    for span in range(len(spans)):
        start, end = spans[span, 0], spans[span, 1]
        while after < outside and spans[members[after], 0] < start:
            after += 1
        parent = after - 1 if after else outside
        while parent != outside and spans[members[parent], 1] <= start:
            parent = parents[parent]
        crosses, covered = parent != outside and spans[members[parent], 1] < end, start
        for c in range(classes):
            taken[0, c], taken[1, c] = inside[span, 0, c], inside[span, 1, c]
        for k in range(after, outside):
            first, last = spans[members[k], 0], spans[members[k], 1]
            if crosses or first >= end:
                break
            if last > end:
                crosses, parent = first > start, k
            elif first >= covered:
                covered = last
                for c in range(classes):
                    taken[0, c] -= inside[members[k], 0, c]
                    taken[1, c] -= inside[members[k], 1, c]
        if not crosses:
            gains[span] = 0
            for c in range(classes):
                excess, cells = own[parent, 0, c], own[parent, 1, c]
                rest = cells - taken[1, c]
                if min(taken[1, c], rest) >= 1:
                    contrast = taken[0, c] / taken[1, c] - (excess - taken[0, c]) / rest
                    gains[span] += weights[c] * contrast * abs(contrast) * taken[1, c] * rest / cells


@dataclass(frozen=True, eq=False)
class Assembly:
    """Spans, with the networks' probability for each and the variance that it would explain."""

    explained: Explained
    probabilities: np.ndarray
    thresholds: Thresholds

    def edge_log_odds(self, alone: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The edge network's log odds, raised by the best of the domains that end at each edge."""
        best = np.zeros(len(alone))
        np.maximum.at(best, self.explained.spans, np.nan_to_num(scores)[:, None])
        return np.where(alone == NO_EVIDENCE, NO_EVIDENCE, self._raised(alone, best))

    def domains(self, alone: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """Each span's score if it is a domain, and otherwise NaN.

        Both ends must be `allowed` or, without that, have positive log odds once this or another domain raises them.
        """
        explained, spans, thresholds = self.explained, self.explained.spans, self.thresholds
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

        def copies() -> np.ndarray:
            return copies_of(spans, scores, thresholds.alike, thresholds.near)

        first = nested_set(spans, np.where(has_ends(self.probabilities), self.probabilities - thresholds.nested, 0))
        scores[first] = self.probabilities[first]
        scores[copies()] = np.nan
        while True:  # Each round can add one level.
            beyond_chance = (
                explained.outside * explained.gains(~np.isnan(scores)) - thresholds.penalty * explained.by_chance
            )
            beyond_chance[copies()] = np.nan
            offered = 1 - (1 - self.probabilities) * np.exp(-thresholds.fit * np.maximum(beyond_chance, 0))
            gains = np.where(
                has_ends(offered) & (offered > thresholds.explaining),
                self.probabilities + thresholds.fit * beyond_chance,
                0,
            )
            added = best_flat(spans[:, 0], spans[:, 1], gains)  # Spans that overlap would explain the same cells.
            if not added.any():
                break
            scores[added] = offered[added]
        crossing = np.isnan(scores) & (self.probabilities >= thresholds.crossing) & has_ends(self.probabilities)
        crossing &= ~copies()
        return np.where(crossing, self.probabilities, scores)

    def _raised(self, alone: np.ndarray, scores: np.ndarray) -> np.ndarray:
        own = np.where(alone == NO_EVIDENCE, self.thresholds.gap_edge, alone + self.thresholds.offset)
        return own + self.thresholds.support * np.maximum(scores - self.thresholds.supporting, 0)


def copies_of(spans: np.ndarray, scores: np.ndarray, alike: float, near: float = 0) -> np.ndarray:
    """Mark the sorted spans that are all but the same as a domain with a higher score. Other spans have NaN."""
    spans, copies = np.ascontiguousarray(spans, np.int64), np.zeros(len(spans), dtype=bool)
    _mark_copies(
        spans, np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()], float(alike), float(near), copies
    )
    return copies


@kernel
def _mark_copies(spans: np.ndarray, best_first: np.ndarray, alike: float, near: float, copies: np.ndarray) -> None:
    for domain in best_first:
        if copies[domain]:
            continue
        start, end = spans[domain, 0], spans[domain, 1]
        for step in (-1, 1):
            other = domain + step
            while 0 <= other < len(spans) and abs(spans[other, 0] - start) < end - start:
                first, last = spans[other, 0], spans[other, 1]
                copies[other] |= min(end, last) - max(start, first) >= alike * (max(end, last) - min(start, first))
                copies[other] |= abs(first - start) <= near and abs(last - end) <= near
                other += step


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


def best_nested(gains: np.ndarray) -> np.ndarray:
    """Mark the spans, no two crossing, whose gains have the highest sum.

    `gains[i, k]` belongs to the span from boundary `i` to boundary `i + k`. Exact, by dynamic programming.
    """
    cut, visited = np.zeros(gains.shape, dtype=np.int64), np.zeros(gains.shape, dtype=bool)
    _visit_best(gains.clip(0), cut, np.zeros(len(gains)), np.ones(len(gains), dtype=np.int64), visited)
    return visited & (gains > 0)


@kernel
def _visit_best(best: np.ndarray, cut: np.ndarray, upto: np.ndarray, last: np.ndarray, visited: np.ndarray) -> None:
    """Each span's gain in `best` grows by that of its best `cut` in two. `upto` and `last` are per boundary."""
    n, reach = best.shape
    for i in range(n - 1, -1, -1):
        for k in range(1, min(reach, n - i)):
            parts = 0.0
            for left in range(1, k):
                total = best[i, left] + best[i + left, k - left]
                if total > parts:
                    parts, cut[i, k] = total, left
            best[i, k] += parts

    for j in range(1, n):
        for k in range(1, min(reach, j + 1)):
            if upto[j - k] + best[j - k, k] > upto[j]:
                upto[j], last[j] = upto[j - k] + best[j - k, k], k

    # Trace back. A span's parts are shorter than it is, so going from long to short meets each one in time.
    j = n - 1
    while j > 0:
        visited[j - last[j], last[j]] = True
        j -= last[j]
    for k in range(reach - 1, 0, -1):
        for i in range(n - k):
            if visited[i, k] and cut[i, k]:
                visited[i, cut[i, k]] = visited[i + cut[i, k], k - cut[i, k]] = True
