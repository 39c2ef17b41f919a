"""The edge network in PyTorch, and its training. `tadloom.calling.tadloom.edges` is its twin in NumPy."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from descent import descend, disagreement
from example import Example
from scipy.optimize import minimize
from torch import nn
from torch.nn import functional

from tadloom.calling.network import Network
from tadloom.calling.tadloom.edges import INPUTS, MIRRORED, TAPS, EdgeReader, EdgeScorer, Prepared, Profiles, steps_for

READ_UNITS, STATE_UNITS = 80, 40
UPDATES, EDGES_PER_UPDATE = 18_000, 2200
STEADINESS = 2
"""The weight of the disagreement between two draws of the reads."""
COARSE_WEIGHT = 0.15
"""Of the loss at each step size but the finest."""
EXACT_WEIGHT = 0.1
"""The part of a label that only the nearest edge earns. The rest goes to all edges within the site's tolerance."""


class EdgeExample(NamedTuple):
    """The lists have an entry for each step size, coarsest first. Each tensor has a row for each draw of the reads."""

    inputs: list[torch.Tensor]
    labels: list[torch.Tensor]
    scored: torch.Tensor


def edge_example(example: Example) -> EdgeExample:
    n, steps = example.band.n_bins, steps_for(example.band.width)
    draws = [Prepared.of(band) for band in (example.band, example.again)]
    profiles = list(map(Profiles.of, draws))
    inputs = [np.array([each.inputs(step, -4 * step, n + 3 * step + 1) for each in profiles]) for step in steps]
    return EdgeExample(
        [torch.tensor(each).bfloat16() for each in inputs],
        [torch.tensor(edge_labels(example, step)).float().expand(2, -1) for step in steps],
        torch.tensor(np.array([np.isin(np.arange(n + 1), each.edges) for each in draws])).float(),
    )


def edge_labels(example: Example, step: int) -> np.ndarray:
    """For each edge, the weight of the sites within half a step, or within their own tolerance."""
    n, sites = example.band.n_bins, example.sites
    sites = sites[(sites[:, 0] > -step) & (sites[:, 0] < n + step)]
    distance = np.abs(np.arange(n + 1)[:, None] - sites[:, 0])
    exact, near = (
        np.interp(distance / reach, [0, 0.9, 1.4], [1, 0.85, 0])
        for reach in (step / 2, np.maximum(step / 2, sites[:, 2]))
    )
    found = sites[:, 1] * (EXACT_WEIGHT * exact + (1 - EXACT_WEIGHT) * near)
    marks = sites[:, 3] if sites.shape[1] > 3 else np.zeros(len(sites))
    return sum((found[:, marks == mark].max(axis=1) for mark in np.unique(marks)), np.zeros(n + 1)).clip(max=1)


class EdgeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Linear(TAPS * INPUTS, READ_UNITS)
        self.join = nn.Linear(READ_UNITS + 3 * STATE_UNITS, STATE_UNITS)
        self.compare = nn.Linear(5 * STATE_UNITS, STATE_UNITS)
        self.head = nn.Linear(STATE_UNITS, 1)

    def forward(self, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        """The log odds at each step size."""
        state = inputs[0].new_zeros(len(inputs[0]), inputs[-1].shape[1] - (TAPS - 1), STATE_UNITS)
        from_read, from_coarser = self.join.weight.split([READ_UNITS, 3 * STATE_UNITS], dim=1)
        outputs = []
        for level, values in enumerate(inputs):
            step = 2 ** (len(inputs) - 1 - level)
            read = _convolve(values, self.read.weight, self.read.bias, step, 0).relu()
            read = functional.dropout1d(read.mT, 0.05).mT
            joined = functional.linear(read, from_read) + _convolve(state, from_coarser, self.join.bias, step, step)
            joined = joined.relu()
            state = joined + _convolve(joined, self.compare.weight, self.compare.bias, step, 2 * step).relu()
            outputs.append(self.head(state)[..., 0])
        return outputs


def _convolve(values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, step: int, padding: int) -> torch.Tensor:
    """A linear layer on rows that lie `step` apart, put side by side."""
    kernel = weight.reshape(len(weight), 1, -1, values.shape[2]).permute(0, 3, 1, 2)
    planes = values[:, None].permute(0, 3, 1, 2)
    return functional.conv2d(planes, kernel, bias, dilation=(1, step), padding=(0, padding)).permute(0, 2, 3, 1)[:, 0]


def train_edges(examples: list[EdgeExample], size: float, rng: np.random.Generator) -> EdgeScorer:
    by_length: dict[int, list[EdgeExample]] = {}
    for each in examples:
        by_length.setdefault(each.scored.shape[1], []).append(each)
    shares = np.array([length * len(group) for length, group in by_length.items()])
    network = EdgeNetwork()

    def loss() -> torch.Tensor:
        length = rng.choice(list(by_length), p=shares / shares.sum())
        chosen = rng.integers(len(by_length[length]), size=round(EDGES_PER_UPDATE / length))
        batch = [_mirrored(by_length[length][i]) if rng.random() < 0.5 else by_length[length][i] for i in chosen]
        inputs, labels, scored = zip(*batch, strict=True)
        outputs = network([torch.cat(level).float() for level in zip(*inputs, strict=True)])
        *coarse, finest = (
            functional.binary_cross_entropy_with_logits(output, torch.cat(level), torch.cat(scored))
            for output, level in zip(outputs, zip(*labels, strict=True), strict=True)
        )
        unsteady = disagreement(outputs[-1][::2], outputs[-1][1::2], torch.stack(scored).prod(dim=1))
        return finest + COARSE_WEIGHT * sum(coarse) + STEADINESS * unsteady

    *layers, head = descend(network, loss, round(size * UPDATES))
    return EdgeScorer(EdgeReader(*layers), Network([head[0]], [head[1]], {}))


def calibrated(scorer: EdgeScorer, examples: Iterable[Example]) -> EdgeScorer:
    """With the slope and offset of log odds that fit the labels best. The cost of disagreement flattens them."""
    pairs = []
    for example in examples:
        prepared = Prepared.of(example.band)
        pairs.append([scorer.log_odds(prepared), edge_labels(example, 1)[prepared.edges]])
    log_odds, labels = np.hstack(pairs)

    def loss(line: np.ndarray) -> float:
        return np.mean(np.logaddexp(0, fitted := np.polyval(line, log_odds)) - labels * fitted)

    slope, offset = minimize(loss, [1, 0]).x.tolist()
    (weights,), (biases,) = scorer.head.weights, scorer.head.biases
    return EdgeScorer(scorer.reader, Network([slope * weights], [slope * biases + offset], {}))


def _mirrored(example: EdgeExample) -> EdgeExample:
    inputs = [values.flip(1)[..., MIRRORED] for values in example.inputs]
    return EdgeExample(inputs, [values.flip(1) for values in example.labels], example.scored.flip(1))
