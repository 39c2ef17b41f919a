"""Scoring edges: one network reads each bin's contacts by distance, in steps of 32, 16, ... 1 bins.

A step is 1, 2, 4 or more bins, and distances are counted in steps, so that one network reads every scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from tadloom.band import Band
from tadloom.calling.network import Arrays, Layer, ModelFile, Network
from tadloom.compiled import kernel
from tadloom.signal.background import Background, fit_background, recorded_width, segments
from tadloom.signal.noise import count_unit


@dataclass(frozen=True, eq=False)
class Prepared:
    """A band as the networks read it."""

    background: Background
    unit: float
    """The value of one independent contact."""
    stretches: list[tuple[int, int]]
    """The runs of bins between centromeres and assembly gaps."""
    edges: np.ndarray
    """The edges that can be scored: at least two bins inside a stretch."""

    @classmethod
    def of(cls, band: Band, background: Background | None = None) -> "Prepared":
        """A map whose contacts are cut at a distance is fitted again, on the diagonals that it records."""
        if (width := recorded_width(band)) < band.width or background is None:
            background = fit_background(band.narrowed(width))
        if not background.has_clean_first_diagonal:
            background = background.without_first_diagonal()
        stretches = segments(background.measurable, band.resolution)
        edges = np.concatenate([np.arange(0), *(np.arange(start + 2, end - 1) for start, end in stretches)])
        return cls(background, count_unit(background), stretches, edges)

    @property
    def band(self) -> Band:
        return self.background.band


DISTANCES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])
"""The limits of the distance classes, in steps."""
CLASSES = len(DISTANCES) - 1
INPUTS = 2 * CLASSES + 5
MIRRORED = np.r_[CLASSES : 2 * CLASSES, :CLASSES, 2 * CLASSES : INPUTS]
"""The order of the inputs on the reversed chromosome, where up- and downstream change places."""
PSEUDOCOUNT = 2.0
"""This many contacts, added to observed and expected, pull sums of few contacts toward no enrichment."""
STEPS = (32, 16, 8, 4, 2, 1)
_LIMITS = np.unique(np.outer(DISTANCES, STEPS))
_TELLING = np.searchsorted(DISTANCES, [2, 12])
"""The limits of the distances at which a band's structure is measured."""
_CELLS_AT_ONCE = 2**16
_BIAS_STEPS = 12
"""A step's bias is taken relative to that of this many steps either side."""


def steps_for(width: int) -> list[int]:
    """The step sizes at which a band is read, coarsest first: up to a sixteenth of its width."""
    return [step for step in STEPS if step <= max(width / 16, 4)]


@dataclass(frozen=True, eq=False)
class Profiles:
    """Running totals along the chromosome, from which any step's inputs follow."""

    contacts: np.ndarray
    """`[bin, observed or expected, up- or downstream, limit]`: over the earlier bins, at distances under the limit."""
    bins: np.ndarray
    """`[bin, measurable bins or their log bias]`: over the earlier bins."""
    structure: dict[int, float]
    """By step size: how far the whole band rises above noise at that scale, from 0 to 1."""

    @classmethod
    def of(cls, prepared: Prepared) -> "Profiles":
        background, band = prepared.background, prepared.band
        limits = _LIMITS[: np.searchsorted(_LIMITS, band.width) + 1]
        contacts = np.zeros((band.n_bins + 1, 2, 2, len(limits)))
        upstream = np.zeros((2, len(limits), band.n_bins))
        for start in range(0, band.n_bins, length := _CELLS_AT_ONCE // band.width):
            for kind, cells in enumerate(background.cells(start, min(start + length, band.n_bins))):
                _sum_by_distance(cells, start, limits, kind, upstream[kind], contacts)
        contacts /= prepared.unit
        per_bin = np.column_stack([background.measurable, np.log(np.where(background.measurable, background.bias, 1))])
        bins = np.cumsum(np.vstack([np.zeros(2), per_bin]), axis=0)
        structure = {step: _structure(contacts, _places(len(limits), step)[_TELLING], step) for step in STEPS}
        return cls(contacts, bins, structure)

    def inputs(self, step: int, start: int, stop: int) -> np.ndarray:
        """A row for the step that begins at each of the bins `start` to `stop - 1`, which may lie off the band.

        It holds log observed over expected in each distance class, upstream and then downstream; the contacts that
        are expected near and far; the share of measurable bins; their bias; and the band's structure.
        """
        values = np.ones((stop - start, INPUTS), dtype=np.float32)
        _sum_steps(self.contacts, self.bins, _places(self.contacts.shape[3], step), step, start, values)
        np.log(values, out=values)
        values[:, : 2 * CLASSES] = compressed(values[:, : 2 * CLASSES])
        values[:, -1] = 2 * self.structure[step]
        return values


@cache
def _places(n_limits: int, step: int) -> np.ndarray:
    """Where a step's `DISTANCES` are among the limits that a band holds."""
    return np.searchsorted(_LIMITS, DISTANCES * step).clip(max=n_limits - 1)


def _structure(contacts: np.ndarray, limits: np.ndarray, step: int) -> float:
    """The correlation between neighbouring steps of their preference for up- or downstream, which noise leaves at 0.

    A few reads near one edge cannot tell a shallow map of domains from one that has none; the whole band can.
    """
    between = contacts[..., limits[1]] - contacts[..., limits[0]]
    sums = between[step:] - between[:-step]
    rates = np.log((sums[:, 0] + 1) / (sums[:, 1] + 1))
    preference = (rates[:, 0] - rates[:, 1]) * (np.minimum(*sums[:, 1].T) > 1e-6)
    return max(preference[step:] @ preference[:-step] / (1 + preference @ preference), 0.0)


def compressed(log_ratio: np.ndarray) -> np.ndarray:
    """Draw in the extremes, and stretch the faint differences that deep maps can show."""
    return 3 * log_ratio / np.sqrt(1 + 3 * np.abs(log_ratio))


@kernel
def _sum_by_distance(
    cells: np.ndarray, start: int, limits: np.ndarray, kind: int, upstream: np.ndarray, totals: np.ndarray
) -> None:
    """Carry the totals on over the rows of a band from `start`. `upstream[limit, bin]` collects for the later bins."""
    for row in range(len(cells)):
        i, up, down = start + row, 0.0, 0.0
        for k in range(1, len(limits)):
            own, later = cells[row, limits[k - 1] : limits[k]], upstream[k, i + limits[k - 1] :]
            between = 0.0
            for d in range(min(len(own), len(later))):
                between += own[d]
                later[d] += own[d]
            up, down = up + upstream[k, i], down + between
            totals[i + 1, kind, 0, k] = totals[i, kind, 0, k] + up
            totals[i + 1, kind, 1, k] = totals[i, kind, 1, k] + down


@kernel
def _sum_steps(
    contacts: np.ndarray, bins: np.ndarray, limits: np.ndarray, step: int, start: int, values: np.ndarray
) -> None:
    """The inputs before their logarithm is taken. They stay 1 for a step that has no measurable bin."""
    n = len(bins) - 1
    for row in range(len(values)):
        first, last = min(max(start + row, 0), n), min(max(start + row + step, 0), n)
        present = bins[last, 0] - bins[first, 0]
        if present == 0:
            continue
        near = far = 0.0
        for side in range(2):
            for k in range(CLASSES):
                low, high = limits[k], limits[k + 1]
                observed = (contacts[last, 0, side, high] - contacts[last, 0, side, low]) - (
                    contacts[first, 0, side, high] - contacts[first, 0, side, low]
                )
                expected = (contacts[last, 1, side, high] - contacts[last, 1, side, low]) - (
                    contacts[first, 1, side, high] - contacts[first, 1, side, low]
                )
                values[row, side * CLASSES + k] = (observed + PSEUDOCOUNT) / (expected + PSEUDOCOUNT)
                near += expected * (1 <= k <= 4)
                far += expected * (k >= 8)
        # Past a few thousand contacts, more reads change nothing.
        values[row, -5] = (1 + near / (1 + near / 5000)) ** 0.25
        values[row, -4] = (1 + far / (1 + far / 5000)) ** 0.25
        values[row, -3] = np.exp(present / step)
        before, after = max(start + row - _BIAS_STEPS * step, 0), min(start + row + (_BIAS_STEPS + 1) * step, n)
        around = (bins[after, 1] - bins[before, 1]) / (bins[after, 0] - bins[before, 0])
        values[row, -2] = np.exp((bins[last, 1] - bins[first, 1]) / present - around)


TAPS = 8
"""The steps that an edge reads: four on either side."""
_BATCH, _ROWS_IN_CACHE = 2000, 256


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
        padded = np.zeros((len(coarser) + 4 * step, self.units), dtype=np.float32)
        _relu(read := _convolved(np.ascontiguousarray(inputs), self.read[0], step), self.read[1])
        from_read, from_coarser = np.split(self.join[0], [read.shape[1]])
        joined = padded[2 * step : -2 * step]
        joined[:] = coarser
        np.add(read @ from_read, _convolved(padded[step:-step], from_coarser, step), out=joined)
        _relu(joined, self.join[1])
        _relu(compared := _convolved(padded, self.compare[0], step), self.compare[1])
        return np.add(joined, compared, out=compared)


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


@kernel
def _relu(values: np.ndarray, biases: np.ndarray) -> None:
    for row in range(len(values)):
        for unit in range(len(biases)):
            values[row, unit] = max(values[row, unit] + biases[unit], np.float32(0))


def _convolved(values: np.ndarray, weights: np.ndarray, step: int) -> np.ndarray:
    """Row `i` is the product of the weights with the rows `i`, `i + step` and so on, put side by side."""
    taps, (row, column) = len(weights) // values.shape[1], values.strides
    shape = len(values) - (taps - 1) * step, taps, values.shape[1]
    joined = np.ndarray(shape, values.dtype, values, strides=(row, step * row, column))
    products = np.empty((len(joined), weights.shape[1]), dtype=np.float32)
    for start in range(0, len(joined), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        np.matmul(joined[rows].reshape(-1, len(weights)), weights, out=products[rows])
    return products
