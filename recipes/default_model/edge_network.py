"""The edge network in PyTorch, and its training. `tadloom.calling.tadloom.edges` is its twin in NumPy."""

from typing import NamedTuple

import numpy as np
import torch
from descent import arrays_of, descend
from example import Example
from torch import nn
from torch.nn import functional

from tadloom.calling.tadloom.edges import INPUTS, MIRRORED, TAPS, Prepared, Profiles, steps_for

READ_UNITS, STATE_UNITS = 96, 48
UPDATES, EDGES_PER_UPDATE = 22_000, 4200
COARSE_WEIGHT = 0.15
"""Of the loss at each step size but the finest."""
EXACT_WEIGHT = 0.1
"""The part of a label that only the nearest edge earns. The rest goes to all edges within the site's tolerance."""


class EdgeExample(NamedTuple):
    """The lists have an entry for each step size, coarsest first."""

    inputs: list[torch.Tensor]
    labels: list[torch.Tensor]
    scored: torch.Tensor


def edge_example(example: Example) -> EdgeExample:
    prepared, n = Prepared.of(example.band), example.band.n_bins
    profiles, steps = Profiles.of(prepared), steps_for(example.band.width)
    inputs = [torch.tensor(profiles.inputs(step, -4 * step, n + 3 * step + 1)).bfloat16() for step in steps]
    labels = [torch.tensor(edge_labels(example, step)).float() for step in steps]
    return EdgeExample(inputs, labels, torch.tensor(np.isin(np.arange(n + 1), prepared.edges)).float())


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
            read = functional.dropout1d(read.mT, 0.05, self.training).mT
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


def train_edges(examples: list[EdgeExample], rng: np.random.Generator) -> dict[str, np.ndarray]:
    by_length: dict[int, list[EdgeExample]] = {}
    for each in examples:
        by_length.setdefault(len(each.scored), []).append(each)
    shares = np.array([length * len(group) for length, group in by_length.items()])
    network = EdgeNetwork()

    def loss() -> torch.Tensor:
        length = rng.choice(list(by_length), p=shares / shares.sum())
        batch = [by_length[length][i] for i in rng.integers(len(by_length[length]), size=EDGES_PER_UPDATE // length)]
        inputs, labels, scored = zip(*(_mirrored(each) if rng.random() < 0.5 else each for each in batch), strict=True)
        outputs = network([torch.stack(level).float() for level in zip(*inputs, strict=True)])
        losses = [
            functional.binary_cross_entropy_with_logits(output, torch.stack(level), torch.stack(scored))
            for output, level in zip(outputs, zip(*labels, strict=True), strict=True)
        ]
        return losses[-1] + COARSE_WEIGHT * sum(losses[:-1])

    descend(network, loss, UPDATES)
    return arrays_of(network)


def _mirrored(example: EdgeExample) -> EdgeExample:
    inputs = [values.flip(0)[:, MIRRORED] for values in example.inputs]
    return EdgeExample(inputs, [values.flip(0) for values in example.labels], example.scored.flip(0))
