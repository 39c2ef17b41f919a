"""The default method's stages, in order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.calling.calls import Calls
from tadloom.calling.tadloom.assembly import best_nested
from tadloom.signal.background import fit_background, segments
from tadloom.signal.blocks import BlockSums


@dataclass(frozen=True)
class TadloomCaller:
    min_score: float = 0.5

    def band_width(self, resolution: int) -> int:
        return int(np.clip(3_000_000 // resolution, 130, 1500))

    def describe(self) -> dict[str, Any]:
        return {"min_score": self.min_score, "model": None}

    def __call__(self, band: Band) -> Calls:
        background = fit_background(band)
        blocks = BlockSums.of(background)
        cuts = np.arange(band.n_bins + 1)[:, None] + np.array([-1, 0, 1]) * max(5, 100_000 // band.resolution)
        observed, expected = blocks.grid(cuts, cuts)
        level = np.log((observed + 1) / (expected + 1))
        contrast = np.minimum(level[:, 0, 0], level[:, 1, 1]) - level[:, 0, 1]
        scores = 1 / (1 + np.exp(-12 * (contrast - 0.1 - 2.5 / np.sqrt(expected[:, 0, 1] + 1))))
        peaks = np.lib.stride_tricks.sliding_window_view(np.pad(contrast, 2), 5).argmax(axis=1) == 2
        starts, ends, domain_scores = [], [], []
        for first, last in segments(background.measurable, band.resolution):
            edges = np.array([first, *(e for e in range(first + 3, last - 2) if peaks[e] and scores[e] > 0.5), last])
            gains = np.zeros((len(edges), 6))
            for k in range(1, min(6, len(edges))):
                a, b = edges[:-k], edges[k:]
                seen, due = blocks.grid(np.stack([a - 4, a, a + 4], 1), np.stack([b - 4, b, b + 4], 1))
                corner = np.log((seen + 1) / (due + 1))
                gain = corner[:, 1, 0] - np.maximum(corner[:, 0, 0], corner[:, 1, 1]) - 0.2
                gains[:-k, k] = (np.maximum(gain, 0.01) if k == 1 else gain) * (b - a < band.width)
            i, k = np.nonzero(best_nested(gains))
            starts += edges[i].tolist()
            ends += edges[i + k].tolist()
            domain_scores += np.tanh(gains[i, k]).tolist()
        scores[expected[:, 0, 1] == 0] = np.nan
        return Calls(background.measurable, scores, np.array(starts, int), np.array(ends, int), np.array(domain_scores))
