"""What the edge network sees: for each step of bins, its contacts up- and downstream by distance.

A step is 1, 2, 4 or more bins, and distances are counted in steps, so that one network reads every scale.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tadloom.calling.tadloom.prepared import Prepared
from tadloom.compiled import kernel

DISTANCES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])
"""In steps: the limits of the distance classes."""
CLASSES = len(DISTANCES) - 1
INPUTS = 2 * CLASSES + 5
MIRRORED = np.r_[CLASSES : 2 * CLASSES, :CLASSES, 2 * CLASSES : INPUTS]
"""The order of the inputs on the reversed chromosome, where up- and downstream change places."""
PSEUDOCOUNT = 2.0
"""Pulls sums of few contacts toward no enrichment."""
STEPS = (32, 16, 8, 4, 2, 1)
_LIMITS = np.unique(np.outer(DISTANCES, STEPS))
_TELLING = np.searchsorted(DISTANCES, [2, 12])
"""The limits of the distances at which a band's structure is measured."""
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
        missing = np.zeros((0, 0), dtype=bool) if band.missing is None else band.missing
        limits = _LIMITS[: np.searchsorted(_LIMITS, band.width) + 1]
        contacts = _running_totals(band.counts, missing, background.bias, background.decay, limits) / prepared.unit
        per_bin = np.column_stack([background.measurable, np.log(np.where(background.measurable, background.bias, 1))])
        bins = np.cumsum(np.vstack([np.zeros(2), per_bin]), axis=0)
        structure = {step: _structure(contacts, _places(len(limits), step)[_TELLING], step) for step in STEPS}
        return cls(contacts, bins, structure)

    def inputs(self, step: int, start: int, stop: int) -> np.ndarray:
        """A row for the step that begins at each of the bins `start` to `stop - 1`, which may lie off the band.

        It holds log observed over expected in each distance class, upstream and then downstream; the contacts that
        are expected near and far; the share of measurable bins; their bias; and the band's structure.
        """
        values = _step_sums(self.contacts, self.bins, _places(self.contacts.shape[3], step), step, start, stop)
        np.log(values, out=values)
        values[:, : 2 * CLASSES] = compressed(values[:, : 2 * CLASSES])
        values[:, -1] = 2 * self.structure[step]
        return values


@cache
def _places(n_limits: int, step: int) -> np.ndarray:
    """Where a step's `DISTANCES` are among the limits that a band holds."""
    return np.searchsorted(_LIMITS, DISTANCES * step).clip(max=n_limits - 1)


@kernel
def _structure(contacts: np.ndarray, limits: np.ndarray, step: int) -> float:
    """The correlation between neighbouring steps of their preference for up- or downstream, which noise leaves at 0.

    A few reads near one edge cannot tell a shallow map of domains from one that has none; the whole band can.
    """
    near, far = limits[0], limits[1]
    preference, sums, together, squares = np.zeros(len(contacts)), np.zeros((2, 2)), 0.0, 1.0
    for i in range(len(contacts) - step):
        for kind in range(2):
            for side in range(2):
                first, last = contacts[i, kind, side], contacts[i + step, kind, side]
                sums[kind, side] = (last[far] - last[near]) - (first[far] - first[near])
        if min(sums[1, 0], sums[1, 1]) > 1e-6:
            preference[i] = np.log((sums[0, 0] + 1) / (sums[1, 0] + 1) * (sums[1, 1] + 1) / (sums[0, 1] + 1))
        squares += preference[i] ** 2
        together += preference[i] * preference[i - step] if i >= step else 0.0
    return max(together / squares, 0.0)


def compressed(log_ratio: np.ndarray) -> np.ndarray:
    """Draw in the extremes, and stretch the faint differences that deep maps can show."""
    return 3 * log_ratio / np.sqrt(1 + 3 * np.abs(log_ratio))


@kernel
def _running_totals(
    counts: np.ndarray, missing: np.ndarray, bias: np.ndarray, decay: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    n, width = counts.shape
    totals = np.zeros((n + 1, 2, 2, len(limits)))
    upstream = np.zeros((len(limits), 2, n + width), dtype=np.float32)
    seen, due = np.zeros(width, dtype=np.float32), np.zeros(width, dtype=np.float32)
    for i in range(n):
        stop = min(width, n - i)
        for d in range(stop):
            due[d] = bias[i] * bias[i + d] * decay[d]
            seen[d] = counts[i, d] if due[d] > 0 else 0
        if len(missing):
            for d in range(stop):
                if missing[i, d]:
                    due[d] = 0
        right_seen = right_due = left_seen = left_due = 0.0
        for k in range(1, len(limits)):
            for d in range(limits[k - 1], min(limits[k], stop)):
                right_seen += seen[d]
                right_due += due[d]
                upstream[k, 0, i + d] += seen[d]
                upstream[k, 1, i + d] += due[d]
            left_seen += upstream[k, 0, i]
            left_due += upstream[k, 1, i]
            totals[i + 1, 0, 0, k] = totals[i, 0, 0, k] + left_seen
            totals[i + 1, 1, 0, k] = totals[i, 1, 0, k] + left_due
            totals[i + 1, 0, 1, k] = totals[i, 0, 1, k] + right_seen
            totals[i + 1, 1, 1, k] = totals[i, 1, 1, k] + right_due
    return totals


@kernel
def _step_sums(
    contacts: np.ndarray, bins: np.ndarray, limits: np.ndarray, step: int, start: int, stop: int
) -> np.ndarray:
    """The inputs before their logarithm is taken: all 1 for a step that has no measurable bin."""
    n = len(bins) - 1
    values = np.ones((stop - start, INPUTS), dtype=np.float32)
    for row in range(stop - start):
        first, last = min(max(start + row, 0), n), min(max(start + row + step, 0), n)
        present = bins[last, 0] - bins[first, 0]
        if present == 0:
            continue
        near = far = 0.0
        for side in range(2):
            for k in range(CLASSES):
                low, high = limits[k], limits[k + 1]
                seen = (contacts[last, 0, side, high] - contacts[last, 0, side, low]) - (
                    contacts[first, 0, side, high] - contacts[first, 0, side, low]
                )
                due = (contacts[last, 1, side, high] - contacts[last, 1, side, low]) - (
                    contacts[first, 1, side, high] - contacts[first, 1, side, low]
                )
                values[row, side * CLASSES + k] = (seen + PSEUDOCOUNT) / (due + PSEUDOCOUNT)
                near += due * (1 <= k <= 4)
                far += due * (k >= 8)
        # Past a few thousand contacts, more reads change nothing.
        values[row, -5] = (1 + near / (1 + near / 5000)) ** 0.25
        values[row, -4] = (1 + far / (1 + far / 5000)) ** 0.25
        values[row, -3] = np.exp(present / step)
        before, after = max(start + row - _BIAS_STEPS * step, 0), min(start + row + (_BIAS_STEPS + 1) * step, n)
        around = (bins[after, 1] - bins[before, 1]) / (bins[after, 0] - bins[before, 0])
        values[row, -2] = np.exp((bins[last, 1] - bins[first, 1]) / present - around)
    return values
