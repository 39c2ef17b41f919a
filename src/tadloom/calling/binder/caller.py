"""BINDER's stages: votes from communities, boundaries by consensus with the network, and domains between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.calling.binder.communities import find_communities, is_one_community
from tadloom.calling.binder.features import BAND_WIDTH, MIN_STRETCH, N_FEATURES, Normalized
from tadloom.calling.network import SHIPPED, ModelFile, Network
from tadloom.compiled import kernel
from tadloom.domains import Calls
from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.signal.background import Background, runs
from tadloom.signal.normalization import NORMALIZATIONS, normalization_name

STEP = 10
FULL_COVER = 20
"""The number of windows over an edge at 10 kb, for which the paper's classes of votes are meant."""
MAX_WEIGHT = 0.5
MIN_PIECE = 3
MIN_FILL = 0.75


@kernel
def contact_graph(cells: np.ndarray, start: int, end: int, first: int, cap: float) -> np.ndarray:
    """The symmetric matrix of bins `start` to `end - 1`, from diagonal `first` outward, with no weight above `cap`."""
    size = end - start
    graph = np.zeros((size, size))
    for i in range(size):
        for d in range(first, min(cells.shape[1], size - i)):
            graph[i, i + d] = graph[i + d, i] = min(cells[start + i, d], cap)
    return graph


def sliding_graphs(cells: np.ndarray, window: int) -> Iterator[tuple[int, np.ndarray]]:
    """The first bin and the graph of each window. The last window ends with the band array.

    The step is 10 bins, unless that would put fewer than 2 or more than 20 windows over an edge.
    """
    step = min(max(STEP, window // FULL_COVER), window // 2)
    size = min(window, len(cells))
    for start in [*range(0, len(cells) - size, step), len(cells) - size]:
        yield start, contact_graph(cells, start, start + size, 2, MAX_WEIGHT)


def count_votes(cells: np.ndarray, window: int, seed: int) -> np.ndarray:
    """Per edge of a normalised band array: the windows in which it ends a piece, rescaled to 20 windows."""
    votes, cover = np.zeros(len(cells) + 1), np.zeros(len(cells) + 1)
    for start, graph in sliding_graphs(cells, window):
        inner = slice(start + 1, start + len(graph))
        votes[inner] += piece_ends(find_communities(graph, seed))[1:-1]
        cover[inner] += 1
    return np.floor(votes * FULL_COVER / np.maximum(cover, 1) + 0.5).astype(np.int64)


def piece_ends(modules: np.ndarray) -> np.ndarray:
    """Per edge of a window: whether a piece of a community starts or ends there.

    A community keeps together over a hole of one bin and splits at a larger one. Small or patchy pieces do not count.
    """
    pieces: dict[int, list[list[int]]] = {}
    for position, module in enumerate(modules.tolist()):
        if module in pieces and position - pieces[module][-1][-1] <= 2:
            pieces[module][-1].append(position)
        elif module >= 0:
            pieces.setdefault(module, []).append([position])
    ends = np.zeros(len(modules) + 1, dtype=bool)
    for of_module in pieces.values():
        for bins in of_module:
            if len(bins) >= max(MIN_PIECE, MIN_FILL * (bins[-1] + 1 - bins[0])):
                ends[[bins[0], bins[-1] + 1]] = True
    return ends


VOTE_CLASSES = (1, 2, 3, 9)
"""The least votes of each class after the first, which has none."""
PERCENTILE_CLASSES = (1, 2, 3)
"""The classes whose threshold is a percentile of their own scores; that of the others is a score."""
MIN_DOMAIN = 4


def checked_thresholds(thresholds: Sequence[float]) -> tuple[float, ...]:
    """One threshold for each class of votes, each within its range."""
    limits = [100 if number in PERCENTILE_CLASSES else 1 for number in range(len(VOTE_CLASSES) + 1)]
    try:
        if all(0 <= value <= limit for value, limit in zip(thresholds, limits, strict=True)):
            return tuple(map(float, thresholds))
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the thresholds {thresholds} must be five numbers: a score from 0 to 1, three percentiles from 0 to 100 "
        "and a score, such as 0.77 85 80 30 0."
    )


def consensus_filter(scores: np.ndarray, votes: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """Which edges score above the threshold of their class of votes. An edge scored NaN takes no part."""
    classes = np.where(np.isnan(scores), -1, np.digitize(votes, VOTE_CLASSES))
    passed = np.zeros(len(scores), dtype=bool)
    for number, threshold in enumerate(thresholds):
        if (members := classes == number).any():
            cutoff = np.percentile(scores[members], threshold) if number in PERCENTILE_CLASSES else threshold
            passed[members] = scores[members] > cutoff
    return passed


def best_of_runs(passed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The edge with the highest score in each run of adjacent edges that passed."""
    return np.array([start + scores[start:end].argmax() for start, end in runs(passed)], dtype=np.int64)


def extend_left(cells: np.ndarray, boundaries: Sequence[int], seed: int) -> list[tuple[int, int]]:
    """Domains from each boundary to those on its left, nearest first, for as long as the span is one community."""
    domains = []
    for right, end in enumerate(boundaries):
        for left in reversed(range(right)):
            start = boundaries[left]
            if end - start < MIN_DOMAIN:
                continue
            if not is_one_community(contact_graph(cells, start, end, 1, np.inf), seed):
                break
            domains.append((start, end))
    return domains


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

    def __call__(self, band: Band, background: Background | None = None) -> Calls:
        normalized = Normalized.of(band, str(self.normalization), background)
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
