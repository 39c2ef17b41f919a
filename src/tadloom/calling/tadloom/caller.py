"""The default method: its model, its tests, and its stages, which `evidence` and `TadloomCaller` list in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc, expit, logit

from tadloom.band import Band
from tadloom.calling.network import SHIPPED, Arrays, ModelFile, Network, identity
from tadloom.calling.tadloom import format_1
from tadloom.calling.tadloom.assembly import Assembly, Explained, Thresholds
from tadloom.calling.tadloom.edges import EdgeReader, EdgeScorer, Prepared
from tadloom.calling.tadloom.format_1 import BlockScorer
from tadloom.calling.tadloom.spans import (
    NO_EVIDENCE,
    RIVALS_MIRRORED,
    SPAN_MIRRORED,
    candidate_edges,
    candidate_spans,
    edge_context,
    rival_inputs,
    span_inputs,
)
from tadloom.domains import Calls
from tadloom.errors import InputError
from tadloom.signal.background import Background, ratio
from tadloom.signal.blocks import BlockSums, in_batches

STORED_THRESHOLDS = "bars"
"""The name of the thresholds in a model file."""
IMPLIED_BY_FORMAT_2 = [1.25, 0.02, 0.92, 0], [0.56, 0.21, -1.66, 1.6]
"""The last four thresholds, and the prior for loops, which such a file does not hold."""


@dataclass(frozen=True, eq=False)
class Model:
    edges: EdgeScorer | format_1.BlockScorer
    spans: Network
    """Scores a span by the contacts in and around it."""
    rivals: Network
    """Scores it again, given the scores of the spans that compete with it."""
    thresholds: Thresholds
    loop_prior: np.ndarray
    """See `Calls`."""
    card: dict[str, Any]

    def identity(self) -> dict[str, str]:
        """What format 2 implies is left out, so that such a model has the digest that its stored results record."""
        arrays = self._arrays()
        if (list(self.thresholds[-4:]), self.loop_prior.tolist()) == IMPLIED_BY_FORMAT_2:
            arrays |= {STORED_THRESHOLDS: arrays[STORED_THRESHOLDS][:-4], "loop_prior": np.zeros(0)}
        return identity(self.card, arrays.values())

    def save(self, path: Path) -> None:
        ModelFile(path, 3, self.card, self._arrays()).write()

    def _arrays(self) -> Arrays:
        numbers = {
            STORED_THRESHOLDS: np.array(self.thresholds, np.float32),
            "loop_prior": self.loop_prior.astype(np.float32),
        }
        return self.edges.arrays() | self.spans.arrays("spans_") | self.rivals.arrays("rivals_") | numbers


def load_model(path: str | Path) -> Model:
    """A model in format 1 scores only edges. It is completed by a file that never changes, so it keeps its scores."""
    file = ModelFile.read(path, "tadloom")
    if file.version == 1:
        rest = ModelFile.read(SHIPPED / "format-1-domains.npz", "tadloom")
        return _completed(format_1.BlockScorer(file.network(format_1.INPUTS)), rest, file.card)
    return _completed(EdgeScorer.stored_in(file), file, file.card)


def _completed(edges: EdgeScorer | format_1.BlockScorer, file: ModelFile, card: dict[str, Any]) -> Model:
    """With the file's span networks, thresholds and prior for loops."""
    spans, rivals = file.network(len(SPAN_MIRRORED), "spans_"), file.network(len(RIVALS_MIRRORED), "rivals_")
    implied, prior = IMPLIED_BY_FORMAT_2 if file.version == 2 else ([], file.array("loop_prior", 4).tolist())
    stored = file.array(STORED_THRESHOLDS, len(Thresholds._fields) - len(implied)).tolist()
    return Model(edges, spans, rivals, Thresholds(*stored, *implied), np.array(prior), card)


@cache
def shipped_model() -> Model:
    return load_model(SHIPPED / "tadloom.npz")


def shipped_reader() -> EdgeReader:
    edges = shipped_model().edges
    assert isinstance(edges, EdgeScorer)
    return edges.reader


WINDOWS = (3, 8, 24, 72)
"""The bins on either side of an edge that are tested. Windows that the band cannot hold are not tried."""


def edge_tests(sums: BlockSums, edges: np.ndarray) -> np.ndarray:
    """P-values for fewer contacts across each edge than on its sides: the best window's, corrected for trying all."""
    windows = [window for window in WINDOWS if 2 * window <= sums.width]
    cuts = (edges[:, None] + np.multiply.outer(windows, [[-1, 0, 1]])).reshape(-1, 3)
    observed, expected = (each.astype(np.float64) for each in sums.grid(cuts, cuts))
    share = ratio(expected[:, 0, 1], expected.sum(axis=(1, 2)))
    pvalues = _at_most(observed[:, 0, 1], observed.sum(axis=(1, 2)), share).reshape(len(windows), len(edges))
    return (len(windows) * pvalues).min(axis=0, initial=1)


def span_tests(sums: BlockSums, spans: np.ndarray) -> np.ndarray:
    """P-values for fewer contacts between each span and its flanks than within it.

    A flank is half as long as the span, as far as the band allows.
    """
    size = spans[:, 1] - spans[:, 0]
    flank = np.minimum(np.maximum(size // 2, 2), sums.width - size)
    cuts = np.column_stack([spans[:, 0] - flank, spans, spans[:, 1] + flank])
    observed, expected = (each.astype(np.float64) for each in sums.grid(cuts, cuts))
    leaving, expected_leaving = (each[:, 0, 1] + each[:, 1, 2] for each in (observed, expected))
    share = ratio(expected_leaving, expected_leaving + expected[:, 1, 1])
    return _at_most(leaving, leaving + observed[:, 1, 1], share)


def _at_most(count: np.ndarray, total: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The binomial distribution function, for counts that need not be whole.

    Under the null, given the contacts in two sets of cells, the number in one is binomial at the expected share.
    """
    rest = total - count
    return np.where(rest > 0, betainc(np.maximum(rest, 1e-9), count + 1, np.clip(1 - share, 0, 1)), 1.0)


MIN_SPAN_LOG_ODDS = -4.2
"""A span with lower log odds is dropped."""


class ScoredSpans(NamedTuple):
    spans: np.ndarray
    """Sorted rows of start and end."""
    log_odds: np.ndarray
    pvalues: np.ndarray


def score_edges(prepared: Prepared, scorer: EdgeScorer | BlockScorer) -> np.ndarray:
    """The log odds of the edges 0 to `n_bins`."""
    log_odds = np.full(prepared.band.n_bins + 1, NO_EVIDENCE)
    log_odds[prepared.edges] = np.maximum(scorer.log_odds(prepared), NO_EVIDENCE + 1)
    return log_odds


def surroundings(prepared: Prepared, spans: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, BlockSums]]:
    """Along the band: the edges that can be scored, the rows of the spans that start there, and sums that hold both."""
    width, edges = prepared.band.width, np.union1d(prepared.edges, spans[:, 0])
    for batch, sums in in_batches(prepared.background, prepared.unit, edges, width // 2, width + width // 2):
        first, last = np.searchsorted(spans[:, 0], edges[batch][[0, -1]] + [0, 1])
        yield edges[batch], np.arange(first, last), sums


def score_spans(
    prepared: Prepared, log_odds: np.ndarray, candidates: np.ndarray, network: Network
) -> tuple[ScoredSpans, np.ndarray]:
    """Score the spans by their contacts alone, and drop the unlikely ones. The same sums give the edges' p-values."""
    spans = candidate_spans(prepared, candidates)
    first, pvalues, edge_pvalues = np.zeros(len(spans)), np.ones(len(spans)), np.ones(len(log_odds))
    for edges, rows, sums in surroundings(prepared, spans):
        edge_pvalues[edges] = edge_tests(sums, edges)
        if len(rows):
            inputs = span_inputs(sums, spans[rows], edge_context(candidates, log_odds, spans[rows]))
            first[rows] = network.both_ways(inputs, SPAN_MIRRORED)
            rows = rows[first[rows] > MIN_SPAN_LOG_ODDS]
            pvalues[rows] = span_tests(sums, spans[rows])
    kept = first > MIN_SPAN_LOG_ODDS
    return ScoredSpans(spans[kept], first[kept], pvalues[kept]), np.where(log_odds == NO_EVIDENCE, 1, edge_pvalues)


def among_rivals(scored: ScoredSpans, log_odds: np.ndarray, network: Network) -> tuple[ScoredSpans, np.ndarray]:
    """Score the spans again, given those that compete with them. Returns those that stay, and their probabilities."""
    second = network.both_ways(rival_inputs(scored.spans, scored.log_odds, log_odds), RIVALS_MIRRORED)
    kept = second > MIN_SPAN_LOG_ODDS
    return ScoredSpans(*(values[kept] for values in scored)), expit(second[kept])


MIN_SCORE = 0.5
"""The default threshold of a boundary's score, at which the assembly's own choice of edges stands."""


def band_width(resolution: int) -> int:
    """4 Mb, but enough bins to fit biases on coarse maps, and few enough to hold a chromosome at 1 kb."""
    return min(max(4_000_000 // resolution, 160), 1500)


DISTINCT = 50_000
"""Ends this far apart are never near: in the human training maps they are anchors of different loops."""


class Evidence(NamedTuple):
    """All that is measured on a band before any threshold is applied."""

    prepared: Prepared
    log_odds: np.ndarray
    """Per edge, by the edge network alone."""
    candidates: np.ndarray
    edge_pvalues: np.ndarray
    spans: ScoredSpans
    probabilities: np.ndarray
    explained: Explained

    def assembly(self, thresholds: Thresholds) -> Assembly:
        near = min(thresholds.near, (DISTINCT - 1) // self.prepared.band.resolution)
        return Assembly(self.explained, self.probabilities, thresholds._replace(near=near))


def evidence(band: Band, model: Model, background: Background | None = None) -> Evidence:
    prepared = Prepared.of(band, background)
    log_odds = score_edges(prepared, model.edges)
    candidates = candidate_edges(prepared, log_odds)
    scored, edge_pvalues = score_spans(prepared, log_odds, candidates, model.spans)
    scored, probabilities = among_rivals(scored, log_odds, model.rivals)
    explained = Explained.of(prepared, scored.spans, probabilities, model.thresholds)
    return Evidence(prepared, log_odds, candidates, edge_pvalues, scored, probabilities, explained)


@dataclass(frozen=True)
class TadloomCaller:
    min_score: float = MIN_SCORE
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

    def __call__(self, band: Band, background: Background | None = None) -> Calls:
        found = evidence(band, self._model, background)
        alone, scored = found.log_odds, found.spans
        assembly = found.assembly(self._model.thresholds)
        scores = assembly.domains(alone)
        log_odds = assembly.edge_log_odds(alone, scores)
        sure = (log_odds >= logit(self.min_score)) & (log_odds != NO_EVIDENCE)
        # The edges keep their scores, so a higher threshold gives some of the same boundaries.
        if self.min_score != MIN_SCORE:
            scores = assembly.domains(alone, sure)
        chosen = ~np.isnan(scores)
        return Calls(
            measurable=found.prepared.background.measurable,
            edge_scores=np.where(log_odds == NO_EVIDENCE, np.nan, expit(log_odds)),
            starts=scored.spans[chosen, 0],
            ends=scored.spans[chosen, 1],
            domain_scores=scores[chosen],
            edge_pvalues=found.edge_pvalues,
            domain_pvalues=scored.pvalues[chosen],
            sure_edges=found.candidates[sure[found.candidates]],
            likely_spans=scored.spans,
            likely_log_odds=np.column_stack([alone[scored.spans], logit(found.probabilities)]),
            loop_prior=self._model.loop_prior,
        )
