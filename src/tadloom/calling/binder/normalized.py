"""A band as BINDER sees it, when calling and when training."""

from dataclasses import dataclass

import numpy as np

from tadloom.band import Band
from tadloom.calling.binder.features import N_FEATURES, edge_features, network_inputs
from tadloom.signal.background import fit_background, segments
from tadloom.signal.normalization import normalize

MIN_STRETCH = 8
"""Bins; a shorter stretch between gaps is left out."""


@dataclass(frozen=True, eq=False)
class Normalized:
    cells: np.ndarray
    measurable: np.ndarray
    stretches: list[tuple[int, int]]
    """The bins between centromeres and other long gaps. Each is treated as a chromosome of its own."""

    @classmethod
    def of(cls, band: Band, normalization: str) -> "Normalized":
        measurable = fit_background(band).measurable
        stretches = [(start, end) for start, end in segments(measurable, band.resolution) if end - start >= MIN_STRETCH]
        return cls(normalize(band.counts, measurable, normalization), measurable, stretches)

    def inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges inside the stretches that touch a measurable bin, and the network's inputs for each."""
        if not self.stretches:
            return np.zeros(0, np.int64), np.zeros((0, N_FEATURES), np.float32)
        edges = np.concatenate([np.arange(start + 1, end) for start, end in self.stretches])
        features = np.vstack([edge_features(self.cells[start:end]) for start, end in self.stretches])
        usable = self.measurable[edges - 1] | self.measurable[edges]
        return edges[usable], network_inputs(features[usable])
