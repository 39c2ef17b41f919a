"""The loops that the conditions or samples bring, each as one dot for all of them, and their tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tadloom.calling.loops import Loops, domains_at, find_loops, same_dots, why_no_loops
from tadloom.comparing.design import Design
from tadloom.comparing.tadloom.axis import Arrays, Axis
from tadloom.comparing.tadloom.measuring import Summed
from tadloom.comparing.tadloom.model import CHANGED, Model, scales_of
from tadloom.domains import Calls
from tadloom.intervals import PAIR
from tadloom.parallel import Tables
from tadloom.signal.noise import depth_of
from tadloom.signal.strength import Measured, is_present

SCATTER = 2
"""The steps by which noise moves a dot."""


def own_loops(calls: Calls, summed: Summed, wanted: bool) -> Loops:
    """Those that `call` would list."""
    band = summed.background.band
    if not wanted or why_no_loops(band.resolution, depth_of(band, summed.background).per_bin):
        return Loops.none()
    return find_loops(summed.background, summed.library.unit, calls)


def gather_loops(lists: Sequence[Loops], resolution: int) -> Arrays:
    """`loop_cells` and `loop_anchors`, where the clearest call of each dot has them, and each list's `loop_scores`."""
    calls = Loops(*map(np.concatenate, zip(*lists, strict=True)))
    order = np.argsort(calls.pvalue, kind="stable")
    owners, firsts = np.repeat(range(len(lists)), [len(each.cells) for each in lists]), np.zeros(len(order), dtype=int)
    firsts[order] = order[same_dots(calls.cells[order], resolution, SCATTER)]
    scores = np.full((len(order), len(lists)), np.nan)
    np.fmax.at(scores, (firsts, owners), calls.score)
    kept = (kept := np.unique(firsts))[np.lexsort(calls.anchors[kept].T[[2, 0]])]
    return {"loop_cells": calls.cells[kept], "loop_anchors": calls.anchors[kept], "loop_scores": scores[kept]}


@dataclass(frozen=True, eq=False)
class SharedLoops:
    axis: Axis
    anchors: np.ndarray
    scores: np.ndarray
    """Loops x conditions, or samples: the score of its own call, and NaN if it has none."""
    enrichments: Measured
    """Loops x libraries, in log2."""

    @classmethod
    def of(cls, axis: Axis, regions: Sequence[Arrays]) -> "SharedLoops":
        arrays = axis.joined(regions, ["loop_anchors"], ["loop_scores", "enrichments"])
        return cls(axis, arrays["loop_anchors"], arrays["loop_scores"], Measured(*arrays["enrichments"].swapaxes(0, 1)))

    def pairs(self) -> pd.DataFrame:
        return pd.concat(map(self.axis.spans, np.hsplit(self.anchors, 2)), axis=1).set_axis(PAIR, axis=1)

    def corners(self, held: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """For each loop that is held, the row of the span whose corner it is, or -1."""
        return domains_at(self.anchors[held], spans, self.axis.resolution)

    def compared(self, model: Model) -> tuple[Tables, np.ndarray]:
        """`loop_changes` and each condition's `loops`; and loops x conditions, whether it has the loop.

        Library quality tells on dots more than on boundaries, so they have scales of their own if there are enough.
        """
        design, scales = model.design, scales_of(self.enrichments)
        fitted = (replace(model, scales=scales) if np.isfinite(scales.value).all() else model).fit(self.enrichments)
        means, errors = fitted.levels
        present, changes = is_present(means, errors) | ~np.isnan(self.scores), []
        for contrast, names in zip(design.contrasts, design.pairs.to_dict("records"), strict=True):
            before, after = present[:, contrast.pair].T
            tested = fitted.test(*contrast.pair, untested=~before & ~after)
            kinds = {
                "untested": np.isnan(tested.pvalue),
                "unchanged": tested.verdict != CHANGED,
                "gained": ~before & (tested.change > 0),
                "lost": ~after & (tested.change < 0),
            }
            sizes = {"enrichment_reference": 2 ** tested.means[:, 0], "enrichment_condition": 2 ** tested.means[:, 1]}
            change = np.select(list(kinds.values()), list(kinds), "strength")
            changes.append(self.pairs().assign(**names, change=change, **tested.columns("log2_change"), **sizes))
        rows, conditions = np.nonzero(present)
        own = {"score": self.scores[present], "enrichment": 2 ** means[present]}
        loops = self.pairs().iloc[rows].assign(**own, condition=np.take(design.conditions, conditions))
        table = pd.concat(changes).sort_index(kind="stable")
        return {"loop_changes": table.reset_index(drop=True), "loops": loops.reset_index(drop=True)}, present

    def supported(self, design: Design, needed: int) -> tuple[pd.DataFrame, np.ndarray]:
        """The table of those that so many samples call or show, and their marks. The last scores are the sum's."""
        value, variance = self.enrichments
        present = is_present(value, variance**0.5) | ~np.isnan(self.scores[:, :-1])
        table = self.pairs().assign(
            score=np.fmax.reduce(self.scores, axis=1),
            enrichment=2 ** pd.DataFrame(value).mean(axis=1),
            support=present.mean(axis=1),
            samples=pd.array([",".join(np.compress(row, design.names)) for row in present], dtype="str"),
        )
        return table[(kept := present.sum(axis=1) >= needed)].reset_index(drop=True), kept
