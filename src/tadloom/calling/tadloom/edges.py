"""Scoring edges: one network reads the map in steps of 32, 16, ... 1 bins, and hands its reading to the next finer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tadloom.calling.network import Arrays, Layer, ModelFile, Network
from tadloom.calling.tadloom.prepared import Prepared
from tadloom.calling.tadloom.profiles import INPUTS, MIRRORED, Profiles, steps_for
from tadloom.compiled import kernel

TAPS = 8
"""The steps that an edge reads: four on either side."""
_BATCH = 3000


@dataclass(frozen=True, eq=False)
class EdgeReader:
    """Three layers, the same at every step size."""

    read: Layer
    """From the profiles of the steps around an edge."""
    join: Layer
    """From that, and the coarser reading at the edge and one step either side."""
    compare: Layer
    """From that, at the edge and two steps either side."""

    @property
    def units(self) -> int:
        return len(self.compare[1])

    def states(self, prepared: Prepared) -> Iterator[tuple[slice, np.ndarray]]:
        """Slices of `prepared.edges`, each with the finest reading as (direction, edge, unit).

        The second direction is that of the reversed chromosome; taking the mean makes its direction immaterial.
        """
        profiles, steps, edges = Profiles.of(prepared), steps_for(prepared.band.width), prepared.edges
        margin, first = 3 * sum(steps), 0
        while first < len(edges):
            last = int(np.searchsorted(edges, edges[first] + _BATCH))
            start, stop = max(edges[first] - margin, 0), min(edges[last - 1] + margin, prepared.band.n_bins) + 1
            forward = backward = np.zeros((stop - start, self.units), dtype=np.float32)
            for step in steps:
                inputs = profiles.inputs(step, start - TAPS // 2 * step, stop + (TAPS // 2 - 1) * step)
                forward = self._refine(forward, inputs, step)
                backward = self._refine(backward, inputs[::-1, MIRRORED], step)
            rows = edges[first:last] - start
            yield slice(first, last), np.stack([forward[rows], backward[::-1][rows]])
            first = last

    def _refine(self, coarser: np.ndarray, inputs: np.ndarray, step: int) -> np.ndarray:
        n = len(coarser)
        read = _relu(_side_by_side(np.ascontiguousarray(inputs), n, 0, TAPS, step), self.read)
        joined = _relu(np.hstack([read, _side_by_side(coarser, n, -step, 3, step)]), self.join)
        return joined + _relu(_side_by_side(joined, n, -2 * step, 5, step), self.compare)


@dataclass(frozen=True, eq=False)
class EdgeScorer:
    reader: EdgeReader
    head: Network
    """From the finest reading to log odds. This is the part that `tadloom train` fits."""

    @classmethod
    def stored_in(cls, file: ModelFile) -> "EdgeScorer":
        read = file.layer("edges_", 0, TAPS * INPUTS)
        units = file.arrays.get("edges_biases_1", np.zeros(1)).size
        join, compare = file.layer("edges_", 1, len(read[1]) + 3 * units), file.layer("edges_", 2, 5 * units, units)
        return cls(EdgeReader(read, join, compare), file.network(units, "head_"))

    def arrays(self) -> Arrays:
        weights, biases = zip(self.reader.read, self.reader.join, self.reader.compare, strict=True)
        return Network(list(weights), list(biases), {}).arrays("edges_") | self.head.arrays("head_")

    def log_odds(self, prepared: Prepared) -> np.ndarray:
        """For each of `prepared.edges`."""
        log_odds = np.zeros(len(prepared.edges))
        for batch, states in self.reader.states(prepared):
            log_odds[batch] = np.mean([self.head.log_odds(state) for state in states], axis=0)
        return log_odds


def _relu(values: np.ndarray, layer: Layer) -> np.ndarray:
    values = values @ layer[0]
    values += layer[1]
    return np.maximum(values, 0, out=values)


@kernel
def _side_by_side(values: np.ndarray, n: int, offset: int, taps: int, step: int) -> np.ndarray:
    """Row `i` joins the rows `i + offset`, `i + offset + step` and so on; those that do not exist are 0."""
    rows, columns = values.shape
    joined = np.zeros((n, taps, columns), dtype=np.float32)
    for i in range(n):
        for tap in range(taps):
            row = i + offset + tap * step
            if 0 <= row < rows:
                for column in range(columns):
                    joined[i, tap, column] = values[row, column]
    return joined.reshape(n, taps * columns)
