"""The two span networks: their examples, on the edge network's candidates, and their training."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from descent import descend
from example import Example
from scipy.special import expit
from teacher import Teacher, nearest
from torch import nn

from tadloom.calling.network import Network
from tadloom.calling.tadloom.caller import MIN_SPAN_LOG_ODDS, score_edges, surroundings
from tadloom.calling.tadloom.edges import EdgeScorer, Prepared
from tadloom.calling.tadloom.spans import (
    RIVALS_MIRRORED,
    SPAN_MIRRORED,
    candidate_edges,
    candidate_spans,
    edge_context,
    rival_inputs,
    span_inputs,
)

SPANS_PER_UPDATE = 1024


class SpanExample(NamedTuple):
    edge_log_odds: np.ndarray
    spans: np.ndarray
    inputs: np.ndarray
    labels: np.ndarray
    weight: float
    """Lower for crowded examples, as of coarse maps, whose spans would otherwise outnumber all others."""


def planted_spans(example: Example, spans: np.ndarray) -> np.ndarray:
    """Mark the nearest span to each planted domain, within a bin or a twentieth of its size."""
    return nearest(spans, example.domains, np.maximum(1, np.diff(example.domains)[:, 0] / 20))


def span_example(example: Example, edges: EdgeScorer) -> SpanExample | None:
    prepared = Prepared.of(example.band)
    log_odds = score_edges(prepared, edges)
    candidates = candidate_edges(prepared, log_odds)
    spans = candidate_spans(prepared, candidates)
    if not len(spans):
        return None
    if example.domains is None:
        labels = Teacher(example, prepared, spans).best(expit(log_odds))
    else:
        labels = planted_spans(example, spans)
    context = edge_context(candidates, log_odds, spans)
    inputs = [
        span_inputs(sums, spans[rows], context[rows]) for _, rows, sums in surroundings(prepared, spans) if len(rows)
    ]
    return SpanExample(
        log_odds, spans, np.vstack(inputs, dtype=np.float16), labels, np.clip(1200 / len(spans), 0.5, 1.5)
    )


def train_spans(examples: list[SpanExample], size: float) -> tuple[Network, Network]:
    rows = [(each.inputs, each.labels, each.weight) for each in examples]
    first = _train(rows, SPAN_MIRRORED, (128, 48), round(size * 25_000))
    rows = []
    for each in examples:
        log_odds = first.both_ways(each.inputs, SPAN_MIRRORED)
        kept = log_odds > MIN_SPAN_LOG_ODDS
        rows.append(
            (rival_inputs(each.spans[kept], log_odds[kept], each.edge_log_odds), each.labels[kept], each.weight)
        )
    return first, _train(rows, RIVALS_MIRRORED, (48, 24), round(size * 11_000))


def _train(
    rows: list[tuple[np.ndarray, np.ndarray, float]], mirrored: np.ndarray, hidden: tuple[int, ...], updates: int
) -> Network:
    inputs = torch.from_numpy(np.vstack([each[0] for each in rows]))
    labels = torch.from_numpy(np.concatenate([each[1] for each in rows])).float()
    weights = torch.from_numpy(np.concatenate([np.full(len(each[1]), each[2]) for each in rows])).float()
    layers = [layer for sizes in pairwise([inputs.shape[1], *hidden]) for layer in (nn.Linear(*sizes), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Linear(hidden[-1], 1))

    def loss() -> torch.Tensor:
        batch = torch.randint(len(labels), (SPANS_PER_UPDATE,))
        values = inputs[batch].float()
        log_odds = network(values[:, mirrored] if torch.rand(1) < 0.5 else values)[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(log_odds, labels[batch], weights[batch])

    return Network(*map(list, zip(*descend(network, loss, updates), strict=True)), {})
