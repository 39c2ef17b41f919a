"""The real training maps with their marks, and copies of them at other depths and bin sizes."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from example import Example, Frame, fewer_reads, log_uniform, pairs, sequence

from tadloom.band import Band, from_square, to_square
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.signal.background import Background, fit_background, ratio

HUMAN = [f"chr{name}" for name in (*range(1, 20), "X")]
MAPS = {
    "panel/training/IMR90.chr16-19.25kb.cool": ("IMR90", 25_000, 50_000, 75_000),
    "panel/training/K562.chr16-19.25kb.cool": ("K562", 25_000, 50_000, 75_000, 100_000),
    "panel/training/fly-Kc167.chr3.20kb.cool": ("fly", 20_000),
    "maps/IMR90.chr2-8-48Mb.40kb.cool": ("IMR90", 40_000),
    "maps/IMR90.100kb.cool": ("IMR90", 100_000),
}
"""Each with its cell type, and the bin sizes at which it is read."""
PEAKS = {
    cell: [f"annotations/peaks/{cell}.{name}.narrowPeak.gz" for name in ("CTCF", "RAD21")] for cell in ("IMR90", "K562")
}
PEAKS["fly"] = ["panel/sites/fly.BEAF32.dm3.bed.gz"]
LOOPS = {cell: f"annotations/domains/{cell}.hiccups.txt.gz" for cell in ("IMR90", "K562")}
WIDTH = 160
MARK_WEIGHTS = {"IMR90": 1 / 3, "K562": 1 / 3, "fly": 0.75}
"""A CTCF peak, a RAD21 peak and a loop anchor each count for a third. BEAF-32, the fly's one mark, is less telling
than the three together."""
CROWDING = 0.16
"""Most bins of a coarse map hold a mark by chance, so beyond 25 kb the weights fall by this power of the size."""


@dataclass(frozen=True, eq=False)
class RealChromosome:
    """Positions are in bins."""

    cell: str
    band: Band
    marks: list[np.ndarray]
    loops: np.ndarray

    @property
    def scale(self) -> float:
        return max((250_000 if self.cell == "fly" else 1_500_000) / self.band.resolution, 12)

    @cached_property
    def background(self) -> Background:
        return fit_background(self.band)

    @cached_property
    def enrichment(self) -> np.ndarray:
        """Observed over expected, and 1 where that is not known."""
        return ((self.background.observed + 1) / (self.background.expected + 1)).astype(np.float32)

    def native(self, bins: int, rng: np.random.Generator) -> Example:
        """A stretch at its own bin size, thinned, and sometimes balanced."""
        start = self._start(bins, rng)
        counts = self.band.counts[start : start + bins] * (pairs(np.ones(bins), WIDTH) > 0)
        share = 1.0 if rng.random() < 0.2 else log_uniform(0.004, 1, rng)
        whole = Band(Region("example", 0, bins * self.band.resolution), self.band.resolution, counts)
        band = whole.thinned(share, rng)
        if share < 0.5 and rng.random() < 0.7:
            bands = [band, replace(whole, counts=counts - band.counts).thinned(share / (1 - share), rng)]
        else:
            bands = [band, fewer_reads(band, rng)]
        if rng.random() < 0.2:
            biases = pairs(self.background.bias[start : start + bins], WIDTH)
            bands = [replace(each, counts=np.float32(ratio(each.counts, biases))) for each in bands]
        rates = self.enrichment[start : start + bins] * self.background.decay.astype(np.float32)
        return Example(*bands, self._sites(start, 1), loops=self.loops - start, rates=rates, scale=self.scale)

    def zoomed(self, frame: Frame, zoom: float, rng: np.random.Generator) -> Example:
        """A stretch sequenced anew with `zoom` bins for each of its own. It holds no finer detail than they do."""
        old = int(frame.bins / zoom) + 2
        start = self._start(old, rng)
        offset = rng.uniform(0, 1)
        centres = offset + (np.arange(frame.bins) + 0.5) / zoom
        weights = (1 - np.abs(centres[:, None] - np.arange(old) - 0.5) * min(zoom, 1)).clip(0).astype(np.float32)
        weights /= weights.sum(axis=1, keepdims=True)
        square = to_square(self.enrichment, start, start + old, fill=1).astype(np.float32)
        np.fill_diagonal(square, np.convolve(np.diagonal(square, 1), [0.5, 0.5]).clip(0.5))
        distances = np.maximum(np.arange(frame.width), 0.5) / zoom
        known = np.arange(2, WIDTH)
        decay = np.exp(np.interp(np.log(distances), np.log(known), np.log(self.background.decay[known] + 1e-9)))
        decay *= np.maximum(2 / distances, 1) ** rng.uniform(0.7, 1.2) * distances ** rng.uniform(-0.15, 0.25)
        rates = from_square(weights @ square @ weights.T, frame.width) * decay * (distances < WIDTH - 2)
        bias = weights @ self.background.bias[start : start + old]
        bias *= weights @ self.background.measurable[start : start + old] > 0.7
        deepest = 0.5 * self.background.decay[2:10].mean() / zoom
        depth = log_uniform(min(0.7, deepest / 10), deepest, rng)
        bands = sequence(rates * pairs(bias ** rng.uniform(0.3, 1), frame.width), frame.resolution, depth, rng)
        loops = (self.loops - start - offset) * zoom
        return Example(
            *bands,
            self._sites(start + offset, zoom),
            loops=loops,
            rates=rates.astype(np.float32),
            scale=self.scale * zoom,
        )

    def _start(self, bins: int, rng: np.random.Generator) -> int:
        """Of a stretch that is mostly measurable."""
        filled = np.convolve(self.background.measurable, np.ones(bins), "valid")
        return int(rng.choice(np.flatnonzero(filled >= 0.8 * filled.max())))

    def _sites(self, start: float, zoom: float) -> np.ndarray:
        """The fourth column tells the marks apart: two peaks of one mark in a bin count once."""
        weight = MARK_WEIGHTS[self.cell] * min(25_000 * zoom / self.band.resolution, 1) ** CROWDING
        return np.vstack(
            [
                np.column_stack([(at - start) * zoom, np.full((len(at), 3), [weight, 0.5 * zoom, kind])])
                for kind, at in enumerate(self.marks)
            ]
        )


def read_training_maps(data: Path) -> list[RealChromosome]:
    chromosomes = []
    for name, (cell, *resolutions) in MAPS.items():
        marks, loops = _marks(data, cell)
        for contact_map in (open_map(data / name, resolution=each) for each in resolutions):
            for chrom, size in contact_map.chromsizes.items():
                if cell == "fly" or chrom in HUMAN:
                    band = contact_map.band(Region(chrom, 0, size), WIDTH)
                    at = [each.position[each.chrom == chrom].to_numpy() / band.resolution for each in marks]
                    anchors = loops[loops.chrom == chrom][["start", "end"]].to_numpy(dtype=float) / band.resolution
                    if band.measurable.any():
                        chromosomes.append(RealChromosome(cell, band, at, anchors))
    return chromosomes


def _marks(data: Path, cell: str) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """The positions of each mark, and the loops, whose anchors are one of the marks."""
    tables = (pd.read_table(data / name, header=None) for name in PEAKS[cell])
    peaks = [pd.DataFrame({"chrom": table[0], "position": (table[1] + table[2]) // 2}) for table in tables]
    if cell not in LOOPS:
        return peaks, pd.DataFrame(columns=["chrom", "start", "end"])
    table = pd.read_table(data / LOOPS[cell], dtype={"chr1": str})
    loops = pd.DataFrame(
        {"chrom": "chr" + table.chr1, "start": (table.x1 + table.x2) // 2, "end": (table.y1 + table.y2) // 2}
    )
    return [*peaks, loops.melt("chrom", value_name="position")], loops
