"""The spans between candidate boundaries, and the chance that each is a domain."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from tadloom.calling.network import Network
from tadloom.calling.tadloom.edges import NO_EVIDENCE, EdgeScores, Prepared, both_ways, local_maxima, natural_scale
from tadloom.calling.tadloom.patches import CORNER_CUTS, FLANK, corner_peak, span_inputs
from tadloom.calling.tadloom.significance import span_tests
from tadloom.signal.blocks import BlockSums, in_batches

MIN_BINS = 3
MAX_SKIPPED = 24
"""A span passes over at most this many candidate boundaries."""
PEAK_WEIGHT = 5.0
"""Of the corner peak in the log odds of a loop. The network, trained at 100 kb, has seen few sharp peaks."""
BLOCK_SHARE = 0.15
"""What a sure block without a loop is worth, where loops decide."""


def candidate_edges(prepared: Prepared, scores: EdgeScores, least: float) -> np.ndarray:
    """The local maxima of the log odds above `least`, and the two ends of each stretch."""
    scale = natural_scale(prepared.background.band.resolution)
    peaks = np.flatnonzero(local_maxima(scores.log_odds, scale) & (scores.log_odds > max(least, NO_EVIDENCE)))
    return np.union1d(peaks, np.ravel(prepared.stretches)).astype(np.int64)


def candidate_spans(prepared: Prepared, edges: np.ndarray) -> np.ndarray:
    """Sorted rows of start and end: the pairs of edges in one stretch whose corner the band holds."""
    band = prepared.background.band
    scale = natural_scale(band.resolution)
    first = np.repeat(np.arange(len(edges)), MAX_SKIPPED + 1)
    second = first + np.tile(np.arange(1, MAX_SKIPPED + 2), len(edges))
    first, second = first[second < len(edges)], second[second < len(edges)]
    stretch = np.searchsorted([start for start, _ in prepared.stretches], edges, side="right")
    size = edges[second] - edges[first]
    fits = (size >= max(MIN_BINS, 2 * scale)) & (size <= band.width - 2 * CORNER_CUTS[-1] * scale)
    return edges[np.column_stack([first, second])[fits & (stretch[first] == stretch[second])]]


def span_batches(
    prepared: Prepared, scores: EdgeScores, edges: np.ndarray, spans: np.ndarray
) -> Iterator[tuple[slice, BlockSums, tuple[np.ndarray, np.ndarray]]]:
    """Slices of `spans`, each with its block sums and the span networks' inputs."""
    band = prepared.background.band
    scale = natural_scale(band.resolution)
    context = _context(scores, edges, spans, band.resolution)
    for batch, sums in in_batches(prepared.background, prepared.unit, spans[:, 0], FLANK * scale, band.width):
        yield batch, sums, span_inputs(sums, spans[batch], context[batch], scale)


def _context(scores: EdgeScores, edges: np.ndarray, spans: np.ndarray, resolution: int) -> np.ndarray:
    """The scores of each span's two ends and of the boundaries inside it, and its size in base pairs."""
    log_odds, from_blocks = np.clip(scores.log_odds[edges], -4, 5), np.clip(scores.block_log_odds[edges], -6, 8)
    ends = np.searchsorted(edges, spans)
    inner = ends[:, :1] + np.arange(1, MAX_SKIPPED + 1)
    inside, inner = inner < ends[:, 1:], np.minimum(inner, len(edges) - 1)
    return np.column_stack(
        [
            log_odds[ends],
            from_blocks[ends],
            scores.log_odds[spans] == NO_EVIDENCE,
            log_odds[inner].max(axis=1, where=inside, initial=-4),
            from_blocks[inner].max(axis=1, where=inside, initial=-6),
            np.log1p(expit(log_odds[inner]).sum(axis=1, where=inside)),
            np.log1p(expit(from_blocks[inner]).sum(axis=1, where=inside)),
            np.log((spans[:, 1] - spans[:, 0]) * resolution / 400_000).clip(-1.5),
        ]
    )


def score_spans(
    prepared: Prepared, scores: EdgeScores, edges: np.ndarray, spans: np.ndarray, blocks: Network, loops: Network
) -> tuple[np.ndarray, np.ndarray]:
    """For each span, the chance that it is a domain and its p-value."""
    scale = natural_scale(prepared.background.band.resolution)
    as_block, as_loop, pvalues = np.zeros((3, len(spans)))
    for batch, sums, inputs in span_batches(prepared, scores, edges, spans):
        as_block[batch] = expit(both_ways(blocks, inputs))
        as_loop[batch] = expit(both_ways(loops, inputs) + PEAK_WEIGHT * corner_peak(sums, spans[batch], scale))
        pvalues[batch] = span_tests(sums, spans[batch], scale)
    either = 1 - (1 - as_loop) * (1 - BLOCK_SHARE * as_block)
    return scores.plainness * as_block + (1 - scores.plainness) * either, pvalues
