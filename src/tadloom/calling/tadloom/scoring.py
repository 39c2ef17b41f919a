"""The networks at work on a band: from edges to candidates, and from those to spans with their chances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tadloom.calling.network import Network
from tadloom.calling.tadloom.candidates import NO_EVIDENCE, candidate_spans
from tadloom.calling.tadloom.edges import EdgeScorer
from tadloom.calling.tadloom.format_1 import BlockScorer
from tadloom.calling.tadloom.prepared import Prepared
from tadloom.calling.tadloom.significance import edge_tests, span_tests
from tadloom.calling.tadloom.spans import RIVALS_MIRRORED, SPAN_MIRRORED, edge_context, rival_inputs, span_inputs
from tadloom.signal.blocks import BlockSums, in_batches

HOPELESS = -4.2
"""A span with lower log odds is dropped."""


class ScoredSpans(NamedTuple):
    spans: np.ndarray
    """Sorted rows of start and end."""
    log_odds: np.ndarray
    pvalues: np.ndarray


def score_edges(prepared: Prepared, scorer: EdgeScorer | BlockScorer) -> np.ndarray:
    """The log odds of the edges 0 to `n_bins`."""
    log_odds = np.full(prepared.band.n_bins + 1, NO_EVIDENCE)
    log_odds[prepared.edges] = np.maximum(scorer.log_odds(prepared), NO_EVIDENCE + 1)
    return log_odds


def surroundings(prepared: Prepared, spans: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, BlockSums]]:
    """Along the band: the edges that can be scored, the rows of the spans that start there, and sums that hold both."""
    width, edges = prepared.band.width, np.union1d(prepared.edges, spans[:, 0])
    for batch, sums in in_batches(prepared.background, prepared.unit, edges, width // 2, width + width // 2):
        first, last = np.searchsorted(spans[:, 0], edges[batch][[0, -1]] + [0, 1])
        yield edges[batch], np.arange(first, last), sums


def score_spans(
    prepared: Prepared, log_odds: np.ndarray, candidates: np.ndarray, network: Network
) -> tuple[ScoredSpans, np.ndarray]:
    """The spans that are not hopeless, by their contacts alone; and from the same sums, the edges' p-values."""
    spans = candidate_spans(prepared, candidates)
    first, pvalues, edge_pvalues = np.zeros(len(spans)), np.ones(len(spans)), np.ones(len(log_odds))
    for edges, rows, sums in surroundings(prepared, spans):
        edge_pvalues[edges] = edge_tests(sums, edges)
        if len(rows):
            inputs = span_inputs(sums, spans[rows], edge_context(candidates, log_odds, spans[rows]))
            first[rows] = network.both_ways(inputs, SPAN_MIRRORED)
            rows = rows[first[rows] > HOPELESS]
            pvalues[rows] = span_tests(sums, spans[rows])
    kept = first > HOPELESS
    return ScoredSpans(spans[kept], first[kept], pvalues[kept]), np.where(log_odds == NO_EVIDENCE, 1, edge_pvalues)


def among_rivals(scored: ScoredSpans, log_odds: np.ndarray, network: Network) -> tuple[ScoredSpans, np.ndarray]:
    """The spans that are still not hopeless once they are set against each other, and their chances."""
    second = network.both_ways(rival_inputs(scored.spans, scored.log_odds, log_odds), RIVALS_MIRRORED)
    kept = second > HOPELESS
    return ScoredSpans(*(values[kept] for values in scored)), expit(second[kept])
