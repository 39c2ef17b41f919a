"""Scoring edges: a network that knows blocks and a network that knows loop anchors must agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from tadloom.band import Band
from tadloom.calling.network import Network
from tadloom.calling.tadloom.patches import EDGE_CUTS, EDGE_INPUTS, edge_inputs
from tadloom.calling.tadloom.significance import edge_tests
from tadloom.signal.background import Background, fit_background, segments
from tadloom.signal.blocks import in_batches
from tadloom.signal.depth import depth_of
from tadloom.signal.noise import count_unit

NATURAL_STEP = 20_000
"""About the size of a loop anchor. Finer maps are also read in steps of this size."""
CONTEXT_UP_TO = 60_000
"""A map is also read in double steps, if they are no longer than this."""
CONTEXT_WEIGHTS = {100: 0.5, 600: 0.25}
"""The weight of that reading, by the map's depth: it is less sharp, but has more contacts in each block."""
BLOCK_WEIGHT, BLOCK_FLOOR = 0.15, -8.0
"""The say that blocks have against anchors, and the most that they can count against an edge."""
OFFSETS = {25_000: 0.2, 50_000: 0.8}
"""Added to the log odds, by bin size: a longer bin is likelier to hold a boundary."""
SPARSE_PENALTIES = {10: 0.8, 60: 0.0}
"""Taken off, by depth. With next to no reads, as in one cell, the networks answer even odds, which must not pass."""
PLAIN = {0.2: 1.0, 0.28: 0.0}
"""How far blocks decide alone, by their network's doubt. It is over 0.3 on human maps."""
FEATURELESS, FEATURELESS_PENALTY = {1.5: 1.0, 2.5: 0.0}, 3.0
"""The same by the mean squared z-score of insulation, which is 1 for noise; and the log odds that this then costs."""
NO_EVIDENCE = -20.0


def natural_scale(resolution: int) -> int:
    """The bins in one step."""
    return max(1, round(NATURAL_STEP / resolution))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A band with all that the method needs to know about its noise and its gaps."""

    background: Background
    unit: float
    stretches: list[tuple[int, int]]
    edges: np.ndarray
    """The edges that can be scored: at least two bins inside a stretch."""

    @classmethod
    def of(cls, band: Band) -> "Prepared":
        background = fit_background(band)
        if not background.has_clean_first_diagonal:
            background = background.without_first_diagonal()
        stretches = segments(background.measurable, band.resolution)
        edges = np.concatenate([np.arange(0), *(np.arange(start + 2, end - 1) for start, end in stretches)])
        return cls(background, count_unit(background), stretches, edges)

    def inputs(self) -> np.ndarray:
        """The edge networks' inputs at the map's own scale, for training."""
        reach = EDGE_CUTS[-1]
        batches = in_batches(self.background, self.unit, self.edges, reach, reach)
        parts = [edge_inputs(self.background, self.unit, sums, self.edges[batch])[0] for batch, sums in batches]
        return np.vstack([np.zeros((0, EDGE_INPUTS), dtype=np.float32), *parts])


@dataclass(frozen=True, eq=False)
class EdgeScores:
    """Per edge, 0 to `n_bins`. Where an edge cannot be scored, log odds are `NO_EVIDENCE` and the p-value is 1."""

    log_odds: np.ndarray
    block_log_odds: np.ndarray
    pvalues: np.ndarray
    plainness: float
    """From 0 to 1: how far the map is plain blocks, or has no structure, so that loops say nothing about it."""


def score_edges(prepared: Prepared, blocks: Network, anchors: Network) -> EdgeScores:
    """Read the map at each scale with both networks, and join the readings."""
    background, edges = prepared.background, prepared.edges
    resolution = background.band.resolution
    natural = natural_scale(resolution)
    own = sorted({1, round(natural**0.5), natural})
    context = [2 * natural] if 2 * natural * resolution <= CONTEXT_UP_TO else []
    block, anchor = np.zeros((2, len(own + context), len(edges)))
    pvalues, zscores = np.ones(len(edges)), np.zeros(len(edges))
    reach = EDGE_CUTS[-1] * max(own + context)
    for batch, sums in in_batches(background, prepared.unit, edges, reach, reach):
        pvalues[batch], zscores[batch] = edge_tests(sums, edges[batch], natural)
        for row, scale in enumerate(own + context):
            inputs = edge_inputs(background, prepared.unit, sums, edges[batch], scale)
            block[row, batch], anchor[row, batch] = (both_ways(network, inputs) for network in (blocks, anchors))

    block = np.maximum(block, BLOCK_FLOOR)
    depth = depth_of(background.band).per_bin * natural
    weight = _between(CONTEXT_WEIGHTS, depth)
    weights = [(1 - weight) / len(own)] * len(own) + [weight] * len(context)
    agreed = np.average((1 - BLOCK_WEIGHT) * anchor + BLOCK_WEIGHT * block, axis=0, weights=weights)
    agreed += _between(OFFSETS, resolution) - _between(SPARSE_PENALTIES, depth)
    from_blocks = block[: len(own)].mean(axis=0)
    featureless = _between(FEATURELESS, (zscores**2).sum() / max(len(edges), 1))
    plainness = max(featureless, _between(PLAIN, min(map(_doubt, block[: len(own)]))))
    log_odds = plainness * (from_blocks - FEATURELESS_PENALTY * featureless) + (1 - plainness) * agreed

    def on_all_edges(values: np.ndarray, elsewhere: float) -> np.ndarray:
        full = np.full(background.band.n_bins + 1, elsewhere)
        full[edges] = values
        return full

    return EdgeScores(
        on_all_edges(log_odds, NO_EVIDENCE),
        on_all_edges(from_blocks, NO_EVIDENCE),
        on_all_edges(pvalues, 1.0),
        plainness,
    )


def both_ways(network: Network, inputs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The mean log odds of the map and its mirror image, so that a chromosome's direction makes no difference."""
    return (network.log_odds(inputs[0]) + network.log_odds(inputs[1])) / 2


def _between(points: Mapping[Any, float], at: float) -> float:
    """Interpolate between rising points, and stay level beyond them."""
    return float(np.interp(at, list(points), list(points.values())))


def _doubt(log_odds: np.ndarray) -> float:
    """The share of its boundaries that a network expects to be wrong."""
    chance = expit(log_odds)
    return float((chance * (1 - chance)).sum() / (chance.sum() + 1e-9))


def local_maxima(values: np.ndarray, radius: int) -> np.ndarray:
    """Which values are the highest within `radius` places."""
    windows = sliding_window_view(np.pad(values, radius, constant_values=-np.inf), 2 * radius + 1)
    return windows.argmax(axis=1) == radius
