"""The default method's options, and its stages in order."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit

from tadloom.band import Band
from tadloom.calling.calls import Calls
from tadloom.calling.network import SHIPPED, Network, load_network
from tadloom.calling.tadloom.assembly import assemble
from tadloom.calling.tadloom.edges import NO_EVIDENCE, Prepared, score_edges
from tadloom.calling.tadloom.patches import EDGE_INPUTS, SPAN_INPUTS, band_width
from tadloom.calling.tadloom.spans import candidate_edges, candidate_spans, score_spans
from tadloom.errors import InputError

CANDIDATE_MARGIN = 1.0
"""Edges this far below the bar, in log odds, may still be lifted over it by a domain that ends there."""
SUPPORT_WEIGHT, TYPICAL_SUPPORT = 1.5, 0.4
"""An edge's log odds gain this weight x (the chance of its best span - the typical chance)."""
RIM_CHANCE = 0.9
"""A gap or a chromosome's end is no evidence of a boundary, so only a span this likely may end on one."""


@cache
def shipped(role: str) -> Network:
    """One of the four networks: edge-blocks, edge-anchors, span-blocks or span-loops."""
    return load_network(SHIPPED / f"tadloom-{role}.npz", "tadloom", EDGE_INPUTS if "edge" in role else SPAN_INPUTS)


@dataclass(frozen=True)
class TadloomCaller:
    min_score: float = 0.5
    model: str | Path | Network | None = None
    """Takes the place of the edge-anchors network. A path is read once, here, so that workers need not see it."""

    def __post_init__(self) -> None:
        if not 0 < self.min_score < 1:
            raise InputError(f"--min-score is {self.min_score}; give a number between 0 and 1, such as 0.5.")
        if isinstance(self.model, str | Path):
            object.__setattr__(self, "model", load_network(self.model, "tadloom", EDGE_INPUTS))

    @property
    def anchors(self) -> Network:
        return self.model if isinstance(self.model, Network) else shipped("edge-anchors")

    def band_width(self, resolution: int) -> int:
        return band_width(resolution)

    def describe(self) -> dict[str, Any]:
        others = [shipped(role).identity() for role in ("edge-blocks", "span-blocks", "span-loops")]
        return {"min_score": self.min_score, "model": self.anchors.identity() | {"with": others}}

    def __call__(self, band: Band) -> Calls:
        prepared = Prepared.of(band)
        scores = score_edges(prepared, shipped("edge-blocks"), self.anchors)
        least = logit(self.min_score)
        edges = candidate_edges(prepared, scores, min(least, 0) - CANDIDATE_MARGIN)
        spans = candidate_spans(prepared, edges)
        chances, pvalues = score_spans(prepared, scores, edges, spans, shipped("span-blocks"), shipped("span-loops"))

        support = np.zeros(band.n_bins + 1)
        np.maximum.at(support, spans, chances[:, None])
        log_odds = scores.log_odds + SUPPORT_WEIGHT * (support - TYPICAL_SUPPORT)
        unscored = scores.log_odds == NO_EVIDENCE
        sound = np.where(unscored[spans], chances[:, None] >= RIM_CHANCE, log_odds[spans] >= least).all(axis=1)
        chosen = np.flatnonzero(sound)[assemble(spans[sound], chances[sound], pvalues[sound], scores.plainness)]
        return Calls(
            measurable=prepared.background.measurable,
            edge_scores=np.where(unscored, np.nan, expit(log_odds)),
            starts=spans[chosen, 0],
            ends=spans[chosen, 1],
            domain_scores=chances[chosen],
            edge_pvalues=scores.pvalues,
            domain_pvalues=pvalues[chosen],
        )
