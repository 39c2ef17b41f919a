"""What a calling method is, and what it returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from tadloom.band import Band


@dataclass(frozen=True)
class Calls:
    """The domains and boundaries of one band, in edge numbers."""

    measurable: np.ndarray
    """Per bin: whether the method could use it."""
    edge_scores: np.ndarray
    """Per edge, 0 to `n_bins`: the score, NaN where it cannot be measured."""
    starts: np.ndarray
    ends: np.ndarray
    domain_scores: np.ndarray
    edge_pvalues: np.ndarray | None = None
    domain_pvalues: np.ndarray | None = None
    edge_columns: dict[str, np.ndarray] = field(default_factory=dict)
    """Further values per edge, for the tables of scores and boundaries."""
    sure_edges: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """Edges that are boundaries whether or not a domain ends there."""

    @cached_property
    def boundaries(self) -> np.ndarray:
        """Sorted."""
        return np.unique(np.concatenate([self.starts, self.ends, self.sure_edges])).astype(np.int64)

    def keeping(self, domains: np.ndarray) -> "Calls":
        """With only the marked domains."""
        pvalues = None if self.domain_pvalues is None else self.domain_pvalues[domains]
        starts, ends, scores = self.starts[domains], self.ends[domains], self.domain_scores[domains]
        return replace(self, starts=starts, ends=ends, domain_scores=scores, domain_pvalues=pvalues)


class Caller(Protocol):
    """A calling method with its options. It is picklable, and the same band always gives the same calls."""

    def band_width(self, resolution: int) -> int:
        """The number of diagonals that the method reads."""

    def __call__(self, band: Band) -> Calls: ...

    def describe(self) -> dict[str, Any]:
        """The options, for `run.json`; the entry `model` names the network."""
