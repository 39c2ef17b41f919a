"""The edge scores of a model in format 1: one network on blocks of contacts around the edge, in a fixed layout."""

from dataclasses import dataclass

import numpy as np

from tadloom.calling.network import Arrays, Network
from tadloom.calling.tadloom.edges import Prepared
from tadloom.signal.blocks import BlockSums, in_batches

_CUTS = np.array([-24, -16, -11, -8, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 8, 11, 16, 24])
_BLOCKS = np.triu(np.ones((len(_CUTS) - 1,) * 2, dtype=bool), 1) | np.diag(np.diff(_CUTS) > 1)
INPUTS = int(_BLOCKS.sum()) + 17
STEP = 20_000
"""These models read finer maps also in steps of about this size, and of one size between."""


@dataclass(frozen=True, eq=False)
class BlockScorer:
    network: Network

    def arrays(self) -> Arrays:
        return self.network.arrays()

    def log_odds(self, prepared: Prepared) -> np.ndarray:
        """For each of `prepared.edges`: the mean over the step sizes and both directions."""
        longest = max(1, round(STEP / prepared.band.resolution))
        steps, reach = {1, round(longest**0.5), longest}, _CUTS[-1] * longest
        log_odds = np.zeros(len(prepared.edges))
        for batch, sums in in_batches(prepared.background, prepared.unit, prepared.edges, reach, reach):
            readings = [each for step in steps for each in _inputs(prepared, sums, prepared.edges[batch], step)]
            log_odds[batch] = np.mean([self.network.log_odds(each) for each in readings], axis=0)
        return log_odds


def _inputs(prepared: Prepared, sums: BlockSums, edges: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Blocks within 24 steps of each edge, the depth there, and the nearest steps' bias and mask; also mirrored."""
    background, cuts = prepared.background, edges[:, None] + _CUTS * step
    observed, expected = sums.grid(cuts, cuts)
    blocks = np.arcsinh(2 * np.log((observed + 2) / (expected + 2))) / 2

    steps = np.clip(edges[:, None] + np.arange(-10, 11) * step, 0, background.band.n_bins)
    log_bias = np.log(np.where(background.measurable, background.bias, 1))
    present, total = (np.diff(np.append(0, np.cumsum(each))[steps]) for each in (background.measurable, log_bias))
    local = total.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    bias, absent = (total - local * present) / step, 1 - present / step
    near = background.decay[2 * step : 10 * step].sum() / (8 * step)
    contacts = near * step**2 * np.exp(2 * local) / prepared.unit
    depth = np.log(contacts / (1 + contacts / 300) + 0.05)

    def flatten(blocks: np.ndarray, bias: np.ndarray, absent: np.ndarray) -> np.ndarray:
        sides = absent.reshape(-1, 2, 10).mean(axis=2)
        return np.hstack([blocks[:, _BLOCKS], depth, absent[:, 7:13], sides, bias[:, 6:14]], dtype=np.float32)

    return flatten(blocks, bias, absent), flatten(blocks[:, ::-1, ::-1].mT, bias[:, ::-1], absent[:, ::-1])
