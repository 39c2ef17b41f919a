"""All that the default method has learned, and its file."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.calling.network import SHIPPED, Arrays, ModelFile, Network, identity
from tadloom.calling.tadloom import format_1
from tadloom.calling.tadloom.assembly import Bars
from tadloom.calling.tadloom.edges import EdgeReader, EdgeScorer
from tadloom.calling.tadloom.spans import RIVALS_MIRRORED, SPAN_MIRRORED


@dataclass(frozen=True, eq=False)
class Model:
    edges: EdgeScorer | format_1.BlockScorer
    spans: Network
    """Scores a span by the contacts in and around it."""
    rivals: Network
    """Scores it again, given the scores of the spans that compete with it."""
    bars: Bars
    card: dict[str, Any]

    def identity(self) -> dict[str, str]:
        return identity(self.card, self._arrays().values())

    def save(self, path: Path) -> None:
        ModelFile(path, 2, self.card, self._arrays()).write()

    def _arrays(self) -> Arrays:
        bars = {"bars": np.array(self.bars, dtype=np.float32)}
        return self.edges.arrays() | self.spans.arrays("spans_") | self.rivals.arrays("rivals_") | bars


def load_model(path: str | Path) -> Model:
    """A model in format 1 scores only edges; the rest is then the shipped model's."""
    file = ModelFile.read(path, "tadloom")
    if file.version == 1:
        return replace(shipped_model(), edges=format_1.BlockScorer(file.network(format_1.INPUTS)), card=file.card)
    spans, rivals = file.network(len(SPAN_MIRRORED), "spans_"), file.network(len(RIVALS_MIRRORED), "rivals_")
    bars = Bars(*file.array("bars", len(Bars._fields)).tolist())
    return Model(EdgeScorer.stored_in(file), spans, rivals, bars, file.card)


@cache
def shipped_model() -> Model:
    return load_model(SHIPPED / "tadloom.npz")


def shipped_reader() -> EdgeReader:
    edges = shipped_model().edges
    assert isinstance(edges, EdgeScorer)
    return edges.reader
