"""The default method's options, and its stages in order."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from tadloom.band import Band
from tadloom.calling.calls import Calls
from tadloom.calling.tadloom.assembly import Assembly
from tadloom.calling.tadloom.candidates import NO_EVIDENCE, candidate_edges
from tadloom.calling.tadloom.explained import Explained
from tadloom.calling.tadloom.model import Model, load_model, shipped_model
from tadloom.calling.tadloom.prepared import Prepared
from tadloom.calling.tadloom.scoring import ScoredSpans, among_rivals, score_edges, score_spans
from tadloom.errors import InputError

EVEN = 0.5


def band_width(resolution: int) -> int:
    """4 Mb, but enough bins to fit biases on coarse maps, and few enough to hold a chromosome at 1 kb."""
    return min(max(4_000_000 // resolution, 160), 1500)


class Evidence(NamedTuple):
    """All that is measured on a band before any bar is applied."""

    prepared: Prepared
    log_odds: np.ndarray
    """Per edge, by the edge network alone."""
    candidates: np.ndarray
    edge_pvalues: np.ndarray
    spans: ScoredSpans
    chances: np.ndarray
    explained: Explained


def evidence(band: Band, model: Model) -> Evidence:
    prepared = Prepared.of(band)
    log_odds = score_edges(prepared, model.edges)
    candidates = candidate_edges(prepared, log_odds)
    scored, edge_pvalues = score_spans(prepared, log_odds, candidates, model.spans)
    scored, chances = among_rivals(scored, log_odds, model.rivals)
    explained = Explained.of(prepared, scored.spans, chances)
    return Evidence(prepared, log_odds, candidates, edge_pvalues, scored, chances, explained)


@dataclass(frozen=True)
class TadloomCaller:
    min_score: float = EVEN
    model: str | Path | Model | None = None
    """A path is read once, here, so that workers need not see it."""

    def __post_init__(self) -> None:
        if not 0 < self.min_score < 1:
            raise InputError(f"--min-score is {self.min_score}; give a number between 0 and 1, such as 0.5.")
        if isinstance(self.model, str | Path):
            object.__setattr__(self, "model", load_model(self.model))

    @property
    def _model(self) -> Model:
        return self.model if isinstance(self.model, Model) else shipped_model()

    def band_width(self, resolution: int) -> int:
        return band_width(resolution)

    def describe(self) -> dict[str, Any]:
        return {"min_score": self.min_score, "model": self._model.identity()}

    def __call__(self, band: Band) -> Calls:
        prepared, alone, candidates, edge_pvalues, scored, chances, explained = evidence(band, self._model)
        assembly = Assembly(explained, chances, self._model.bars)
        scores = assembly.domains(alone)
        log_odds = assembly.edge_log_odds(alone, scores)
        sure = (log_odds >= logit(self.min_score)) & (log_odds != NO_EVIDENCE)
        if self.min_score != EVEN:  # The edges keep their scores, so a higher bar gives some of the same boundaries.
            scores = assembly.domains(alone, sure)
        chosen = ~np.isnan(scores)
        return Calls(
            measurable=prepared.background.measurable,
            edge_scores=np.where(log_odds == NO_EVIDENCE, np.nan, expit(log_odds)),
            starts=scored.spans[chosen, 0],
            ends=scored.spans[chosen, 1],
            domain_scores=scores[chosen],
            edge_pvalues=edge_pvalues,
            domain_pvalues=scored.pvalues[chosen],
            sure_edges=candidates[sure[candidates]],
        )
