"""BINDER's options, and its stages in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.calling.binder.consensus import best_of_runs, checked_thresholds, consensus_filter, extend_left
from tadloom.calling.binder.features import BAND_WIDTH, N_FEATURES
from tadloom.calling.binder.normalized import MIN_STRETCH, Normalized
from tadloom.calling.binder.votes import count_votes
from tadloom.calling.calls import Calls
from tadloom.calling.network import SHIPPED, ModelFile, Network
from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.signal.normalization import NORMALIZATIONS, normalization_name

DEFAULT_NORMALIZATION = "scn"
MAX_WINDOW_BINS = 2000
"""A window is searched as a dense matrix, so it must stay small enough for that."""
_BATCH = 10_000


@dataclass(frozen=True)
class BinderCaller:
    """The published method. The defaults are the paper's."""

    normalization: str | None = None
    """By default that of the model, and SCN without one."""
    model: str | Path | None = None
    window: int | str = 2_000_000
    thresholds: Sequence[float] = (0.77, 85, 80, 30, 0)
    """What an edge must exceed at 0, 1, 2, 3-8 and more votes: a score, three percentiles and a score."""
    evidence: str = "both"
    """For ablations: `votes` keeps every edge with a vote, and `network` treats every edge as having none."""
    seed: int = 0
    network: Network = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.evidence not in ("both", "votes", "network"):
            raise InputError(f"evidence must be both, votes or network, not {self.evidence!r}.")
        network = _network(self.model, None if self.normalization is None else normalization_name(self.normalization))
        object.__setattr__(self, "network", network)
        object.__setattr__(self, "normalization", network.card["normalization"])
        object.__setattr__(self, "window", parse_size(self.window))
        object.__setattr__(self, "thresholds", checked_thresholds(self.thresholds))

    def band_width(self, resolution: int) -> int:
        return max(BAND_WIDTH, self._window_bins(resolution))

    def describe(self) -> dict[str, Any]:
        options = {"normalization": self.normalization, "window": self.window, "thresholds": list(self.thresholds)}
        ablation = {} if self.evidence == "both" else {"evidence": self.evidence}
        return options | ablation | {"seed": self.seed, "model": self.network.identity()}

    def __call__(self, band: Band) -> Calls:
        normalized = Normalized.of(band, str(self.normalization))
        scores, votes = self._scores(normalized), np.zeros(band.n_bins + 1, dtype=np.int64)
        for start, end in normalized.stretches:
            window = self._window_bins(band.resolution)
            votes[start : end + 1] = count_votes(normalized.cells[start:end], window, self.seed)
        boundaries = self._boundaries(scores, votes)
        domains = []
        for start, end in normalized.stretches:
            inside = boundaries[(start < boundaries) & (boundaries < end)]
            domains += extend_left(normalized.cells, inside.tolist(), self.seed)
        starts, ends = np.array(domains, dtype=np.int64).reshape(-1, 2).T
        domain_scores = (scores[starts] + scores[ends]) / 2
        return Calls(normalized.measurable, scores, starts, ends, domain_scores, edge_columns={"votes": votes})

    def _window_bins(self, resolution: int) -> int:
        bins = int(self.window) // resolution
        if not MIN_STRETCH <= bins <= MAX_WINDOW_BINS:
            least, most = (format_size(limit * resolution) for limit in (MIN_STRETCH, MAX_WINDOW_BINS))
            raise InputError(
                f"a window of {format_size(int(self.window))} holds {bins:,} bins of {format_size(resolution)}; "
                f"give a --window from {least} to {most}, or another resolution."
            )
        return bins

    def _scores(self, normalized: Normalized) -> np.ndarray:
        edges, inputs = normalized.inputs()
        scores = np.full(len(normalized.cells) + 1, np.nan)
        for first in range(0, len(edges), _BATCH):
            log_odds = self.network.log_odds(inputs[first : first + _BATCH])
            scores[edges[first : first + _BATCH]] = np.exp(-np.logaddexp(0, -log_odds))
        return scores

    def _boundaries(self, scores: np.ndarray, votes: np.ndarray) -> np.ndarray:
        if self.evidence == "votes":
            return best_of_runs((votes > 0) & ~np.isnan(scores), votes)
        counted = votes if self.evidence == "both" else np.zeros_like(votes)
        return best_of_runs(consensus_filter(scores, counted, self.thresholds), scores)


def _network(model: str | Path | None, normalization: str | None) -> Network:
    """The user's model, which must suit the normalisation asked for, or the one shipped for that normalisation."""
    path = SHIPPED / f"binder-{normalization or DEFAULT_NORMALIZATION}.npz" if model is None else model
    network = ModelFile.read(path, "binder").network(N_FEATURES)
    trained_on = network.card.get("normalization")
    if trained_on not in list(NORMALIZATIONS):
        raise InputError(f"{path} is damaged: it names no known normalization; retrain it.")
    if normalization not in (None, trained_on):
        raise InputError(
            f"{path} was trained with --normalization {trained_on}, not {normalization}; "
            f"leave out --normalization, or train a model for {normalization}."
        )
    return network
