"""How much more contact a new junction lets through than the boundaries of the reference genome did.

Boundaries act like resistors in series: two loci with a summed strength S between them keep 1 / (1 + RESISTANCE x S)
of the contact that they would have with no boundary between them. A junction changes S for the loci on its two arms.
Its gain is the mean rise in that share, over pairs of loci weighted by how contact fades with distance.
`benchmarks/annotate_evidence.py` fits `RESISTANCE` and `REACH` on the human training maps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tadloom.annotating.layout import Layout

RESISTANCE = 0.35
REACH = 550_000
"""The mean distance of a locus's contacts within `HORIZON`, where no boundary is in the way."""
HORIZON = 2_000_000
"""Genes and sequence further than this from a junction are not named."""
UNKNOWN_STRENGTH = 0.75
"""Taken where calls state no strengths, as in most BED files: the upper quartile of boundaries in the training maps."""

_DISTANCES = np.rint(-REACH * np.log((np.arange(16, 0, -1) - 0.5) / 16)).astype(np.int64)
"""From a junction. Each stands for an equal share of the contacts along an arm."""
_AT_ONCE = 2048


class Arm(NamedTuple):
    """For each of some junctions, the sequence that runs away from it to one side."""

    origin: np.ndarray
    """The breakpoint, on the axis."""
    side: np.ndarray
    """-1 where the arm runs to the left, and 1 to the right."""
    anchor: np.ndarray
    """The base from which boundaries are counted, which settles the side of one that is right on the breakpoint."""
    mapped: np.ndarray
    """Whether the calls cover the breakpoint."""

    def loci(self) -> np.ndarray:
        return self.origin[:, None] + self.side[:, None] * _DISTANCES

    def past(self, places: np.ndarray) -> np.ndarray:
        """As a column, the first base beyond a place on each arm."""
        return (places - (self.side < 0))[:, None]


class Junctions(NamedTuple):
    variant: np.ndarray
    """The number of the variant that makes each."""
    apart: np.ndarray
    """Whether the arms were on two chromosomes, between which no contact passed."""
    near: Arm
    far: Arm

    def take(self, rows: np.ndarray) -> "Junctions":
        near, far = (Arm(*(values[rows] for values in arm)) for arm in (self.near, self.far))
        return Junctions(self.variant[rows], self.apart[rows], near, far)

    def flipped(self) -> "Junctions":
        return self._replace(near=self.far, far=self.near)


def let_through(strength: np.ndarray) -> np.ndarray:
    """The share of contact that passes boundaries of this summed strength."""
    return 1 / (1 + RESISTANCE * strength)


@dataclass(frozen=True)
class Insulation:
    """The summed strength of one condition's boundaries along the axis."""

    layout: Layout
    sums: np.ndarray
    per_base: float
    """The mean over the measured genome, which stands in for an arm that the calls do not cover."""

    @classmethod
    def of(cls, layout: Layout, measured_length: int) -> "Insulation":
        strengths = layout.boundaries["strength"]
        strengths = strengths.fillna(0 if strengths.notna().any() else UNKNOWN_STRENGTH).clip(0)
        return cls(layout, np.append(0, np.cumsum(strengths)), strengths.sum() / measured_length)

    def between(self, junctions: Junctions, near: np.ndarray, far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Junctions x near bases x far bases: the summed strength between them, without and with the junction."""
        sums, to_junction = [], []
        for arm, bases in ((junctions.near, near), (junctions.far, far)):
            sums.append(self._up_to(bases))
            known, usual = sums[-1] - self._up_to(arm.anchor)[:, None], self.per_base * (bases - arm.origin[:, None])
            to_junction.append(abs(np.where(arm.mapped[:, None], known, usual)))
        before = abs(sums[0][:, :, None] - sums[1][:, None, :])
        before[junctions.apart] = np.inf
        return before, to_junction[0][:, :, None] + to_junction[1][:, None, :]

    def rise(self, junctions: Junctions, near: np.ndarray, far: np.ndarray) -> np.ndarray:
        """For the same pairs, the rise in the share of contact that is let through."""
        before, after = self.between(junctions, near, far)
        return (let_through(after) - let_through(before)).clip(0)

    def gains(self, junctions: Junctions, promoters: np.ndarray | None = None) -> np.ndarray:
        """From 0 to 1: of each junction, or of a promoter on its near arm. Loci without data gain nothing."""
        gains = np.zeros(len(junctions.variant))
        for rows in np.array_split(np.arange(len(gains)), len(gains) // _AT_ONCE + 1):
            part = junctions.take(rows)
            near, far = part.near.loci() if promoters is None else promoters[rows, None], part.far.loci()
            counted = self._counted(part.near, near)[:, :, None] & self._counted(part.far, far)[:, None, :]
            gains[rows] = (self.rise(part, near, far) * counted).mean(axis=(1, 2))
        return gains if promoters is None else gains * np.exp(-abs(promoters - junctions.near.origin) / REACH)

    def far_extents(self, junctions: Junctions) -> np.ndarray:
        """The place up to which each far arm is opened.

        That is the boundary past which the rise has fallen by a third from that at the junction, a boundary of
        unknown strength, or the end of the data.
        """
        layout, near, ends = self.layout, junctions.near.past(junctions.near.origin), junctions.far.origin.copy()
        measured = layout.places[layout.boundaries["strength"].notna()]
        least = 2 / 3 * self.rise(junctions, near, junctions.far.past(ends)).ravel()
        rows = np.flatnonzero(junctions.far.mapped)
        while len(rows):
            part = junctions.take(rows)
            stops = np.where(part.far.side < 0, layout.stop_before(ends[rows]), layout.stop_after(ends[rows]))
            beyond, has_moved = part.far.past(stops), stops != ends[rows]
            is_open = (self.rise(part, near[rows], beyond).ravel() > least[rows]) & np.isin(stops, measured)
            is_open &= layout.axis.has_data(beyond.ravel()) & (abs(stops - part.far.origin) < HORIZON)
            ends[rows], rows = stops, rows[is_open & has_moved]
        return ends.clip(junctions.far.origin - HORIZON, junctions.far.origin + HORIZON)

    def _up_to(self, bases: np.ndarray) -> np.ndarray:
        return self.sums[np.searchsorted(self.layout.places, bases, "right")]

    def _counted(self, arm: Arm, bases: np.ndarray) -> np.ndarray:
        return ~arm.mapped[:, None] | self.layout.axis.has_data(bases)
