"""The edges that may be boundaries, the spans between them that may be domains, and what the span networks see."""

import numpy as np
from scipy.special import expit

from tadloom.calling.tadloom.edges import PSEUDOCOUNT, Prepared, compressed
from tadloom.compiled import kernel
from tadloom.signal.blocks import BlockSums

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


def prominences(values: np.ndarray) -> np.ndarray:
    """For each place, how far one must descend from it to reach higher ground; 0 on a slope. Ties go to the left.

    scipy.signal has this too, but importing it takes longer than calling a chromosome.
    """
    drops, higher = np.zeros((2, len(values))), np.zeros(len(values), dtype=np.int64)
    for backward, each in enumerate((values, values[::-1].copy())):
        _drops_to_the_left(each, bool(backward), higher, drops[backward])
        drops[backward, higher < 0] = np.inf
    return np.minimum(drops[0], drops[1, ::-1])


@kernel
def _drops_to_the_left(values: np.ndarray, past_ties: bool, higher: np.ndarray, drops: np.ndarray) -> None:
    """`higher` is the nearest higher place to the left of each, or -1."""
    for i in range(len(values)):
        lowest, other = values[i], i - 1
        while other >= 0 and (values[other] < values[i] or (past_ties and values[other] == values[i])):
            lowest, other = min(lowest, values[other] - drops[other]), higher[other]
        higher[i] = other
        drops[i] = values[i] - lowest


def candidate_spans(prepared: Prepared, edges: np.ndarray) -> np.ndarray:
    """Sorted rows of start and end: the pairs of `edges` that lie in one stretch and are of a permitted size."""
    first = np.repeat(np.arange(len(edges)), MAX_SKIPPED + 1)
    second = first + np.tile(np.arange(1, MAX_SKIPPED + 2), len(edges))
    first, second = first[second < len(edges)], second[second < len(edges)]
    stretch = np.searchsorted([start for start, _ in prepared.stretches], edges, side="right")
    size = edges[second] - edges[first]
    fits = (size >= SHORTEST) & (size <= LONGEST_SHARE * prepared.band.width) & (stretch[first] == stretch[second])
    return edges[np.column_stack([first, second])[fits]]


CORNER_CUTS = np.array([-7, -3, -1, 0, 1, 3, 7])
"""In steps from a span's corner, where a loop would show. A step is one bin, or an eightieth of a long span."""
BODY_CUTS = np.array([-1 / 2, -1 / 5, -1 / 16, 0, 1 / 16, 1 / 4])
"""As shares of a span's size, from its start; they are repeated backward from its end, with one cut in the middle."""
_BODY_BLOCKS = np.triu(np.ones((12, 12), dtype=bool), 1) | np.diag(np.isin(np.arange(12), [0, 4, 5, 6, 7, 11]))
WEAKEST, STRONGEST = -4.0, 5.0
"""Log odds of an edge beyond these make no further difference."""


def span_inputs(sums: BlockSums, spans: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Enrichment in blocks around the corner and in proportion to the span, its depth, and its `edge_context`."""
    start, end = spans[:, :1], spans[:, 1:]
    size = end - start
    step = 1 + size // 80
    corner, corner_expected = _enrichment(*sums.grid(start + CORNER_CUTS * step, end + CORNER_CUTS * step))
    offsets = np.sign(BODY_CUTS) * np.maximum(np.rint(np.abs(BODY_CUTS) * size), [3, 2, 1, 0, 1, 1])
    offsets = np.column_stack([offsets.astype(np.int64), size // 2])
    cuts = np.hstack([start + offsets, end - offsets[:, ::-1]])
    # A span of an odd size has a middle bin, which belongs to neither half.
    kept = np.arange(13) != 6
    body, body_expected = (each[:, kept][:, :, kept] for each in _enrichment(*sums.grid(cuts, cuts)))
    expected = np.column_stack(
        [corner_expected[:, 2:4, 2:4].sum(axis=(1, 2)), body_expected[:, 3:6, 6:9].sum(axis=(1, 2))]
    )
    shared = np.column_stack([np.log1p(expected / (1 + expected / 5000)) / 4, np.log(size) / 2])
    flanks = np.column_stack([body_expected[:, 1, 5:9].sum(axis=1), body_expected[:, 3:7, 10].sum(axis=1)])
    flanks = np.minimum(4 * flanks / (expected[:, 1:] + 1e-9), 1)

    return _in_one_row(corner, body, np.concatenate([context, flanks[:, :, None]], axis=2), shared)


def _in_one_row(corner: np.ndarray, body: np.ndarray, sides: np.ndarray, shared: np.ndarray) -> np.ndarray:
    parts = [corner.reshape(len(body), -1), body[:, _BODY_BLOCKS], sides.reshape(len(body), -1), shared]
    return np.hstack(parts, dtype=np.float32)


def _mirrored_order() -> np.ndarray:
    corner, body, sides, shared = np.split(np.arange(36 + 144 + 18 + 3)[None], [36, 180, 198], axis=1)
    corner, body, sides = corner.reshape(1, 6, 6), body.reshape(1, 12, 12), sides.reshape(1, 2, 9)
    backward = _in_one_row(corner[:, ::-1, ::-1].mT, body[:, ::-1, ::-1].mT, sides[:, ::-1], shared)
    return np.searchsorted(_in_one_row(corner, body, sides, shared)[0], backward[0])


SPAN_MIRRORED = _mirrored_order()
RIVALS_MIRRORED = np.r_[11:22, :11, 22:24]
"""The order of each network's inputs on the reversed chromosome, where start and end change places."""


def _enrichment(observed: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return compressed(np.log((observed + PSEUDOCOUNT) / (expected + PSEUDOCOUNT))), expected


def edge_context(edges: np.ndarray, log_odds: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """`[span, start or end]`: the score of that end, and those of the candidate `edges` near it and inside the span."""
    clipped = np.clip(log_odds[edges], WEAKEST, STRONGEST)
    context = np.zeros((len(spans), 2, 8), dtype=np.float32)
    _sum_context(edges, clipped, expit(clipped), np.searchsorted(edges, spans), context)
    context[..., [4, 7]] = np.log1p(context[..., [4, 7]])
    return context


@kernel
def _sum_context(
    edges: np.ndarray, log_odds: np.ndarray, probabilities: np.ndarray, ends: np.ndarray, context: np.ndarray
) -> None:
    for span in range(len(ends)):
        size = edges[ends[span, 1]] - edges[ends[span, 0]]
        for side, inward in ((0, 1), (1, -1)):
            here, values = ends[span, side], context[span, side]
            values[0], values[1] = log_odds[here] / 2, log_odds[here] <= WEAKEST
            for direction, first in ((inward, 2), (-inward, 5)):
                other = here + direction
                while 0 <= other < len(edges) and 2 * abs(edges[other] - edges[here]) <= size:
                    nearness = max(1 - 4 * abs(edges[other] - edges[here]) / size, 0)
                    values[first] = max(values[first], probabilities[other] * nearness)
                    values[first + 1] = max(values[first + 1], (log_odds[other] - WEAKEST) / 4)
                    values[first + 2] += probabilities[other]
                    other += direction


def rival_inputs(spans: np.ndarray, log_odds: np.ndarray, edge_log_odds: np.ndarray) -> np.ndarray:
    """A span's first score and those of its ends, and other spans' summed probabilities, by how they lie to it."""
    sums, earliest = np.zeros((len(spans), 2, 10)), np.searchsorted(np.maximum.accumulate(spans[:, 1]), spans[:, 0])
    _sum_rivals(spans, expit(log_odds), earliest, sums)
    ends = np.clip(edge_log_odds[spans], WEAKEST, STRONGEST)[:, :, None] / 2
    sides = np.concatenate([np.sqrt(sums), ends], axis=2)
    shared = np.column_stack([log_odds / 2, np.log(spans[:, 1] - spans[:, 0]) / 2])
    return np.hstack([sides[:, 0], sides[:, 1], shared], dtype=np.float32)


@kernel
def _sum_rivals(spans: np.ndarray, probabilities: np.ndarray, earliest: np.ndarray, sums: np.ndarray) -> None:
    """`[span, start or end]`, for sorted spans. `earliest` is the first that reaches each."""
    for one in range(len(spans)):
        start, end = spans[one, 0], spans[one, 1]
        for other in range(earliest[one], len(spans)):
            first, last = spans[other, 0], spans[other, 1]
            if first > end:
                break
            if last < start or other == one:
                continue
            alike = ((min(end, last) - max(start, first)) / (max(end, last) - min(start, first))) ** 4
            for side in range(2):
                # Seen from the end, the chromosome is reversed.
                a, b, c, d = (start, end, first, last) if side == 0 else (-end, -start, -last, -first)
                if d == a:
                    kind = 0  # It ends where the span starts.
                elif c == a:
                    kind = 1 if d < b else 2  # It shares the start, and is shorter or longer.
                elif c < a < d < b:
                    kind = 3  # It crosses the start.
                elif c < a and d >= b:
                    kind = 4  # It holds the span.
                else:
                    kind = 5 if a < c and d <= b else -1
                if kind >= 0:
                    sums[one, side, kind] += probabilities[other]
                if 1 <= kind <= 3:
                    sums[one, side, kind + 5] += probabilities[other] * alike
                elif kind > 3:
                    sums[one, side, 9] += probabilities[other] * alike
