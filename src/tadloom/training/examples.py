"""Labelled edges to learn from, whatever the method."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.genome import Region, chrom_key
from tadloom.io.contact_map import ContactMap
from tadloom.parallel import Tables

MIN_CONTACTS_PER_BIN = 50
"""No thinned copy is made that would be shallower than this."""


class Design(Protocol):
    """What a calling method asks of training. It is picklable."""

    @property
    def hidden_layers(self) -> tuple[int, ...]: ...

    @property
    def thinning(self) -> tuple[float, ...]:
        """The shares of the contacts to keep in the thinned copies of a map."""

    def band_width(self, resolution: int) -> int: ...

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        """The edges that the method scores, and the network's inputs for each."""

    def describe(self) -> dict[str, Any]:
        """Entries for the model's card: `method`, and whatever the caller must know to use the network."""


def region_examples(
    region: Region, contact_map: ContactMap, peaks: Mapping[str, np.ndarray], design: Design, seed: int
) -> Tables:
    """Equally many edges with and without a peak, from a region and from each of its thinned and mirrored copies.

    `peaks` holds starts and ends by `chrom_key`. The tables `examples` and `inputs` have one row for each edge.
    """
    chrom = chrom_key(region.chrom)
    if chrom not in peaks:
        return {}
    band = contact_map.band(region, design.band_width(contact_map.resolution))
    has_peak = peak_near(band.positions(np.arange(band.n_bins + 1)), peaks[chrom], band.resolution // 2)
    rng = np.random.default_rng([seed, zlib.crc32(chrom.encode()), region.start, band.resolution])
    examples, inputs = [], []
    for copy, labels in _copies(band, has_peak, design.thinning, rng):
        edges, values = design.inputs(copy)
        rows = balanced_rows(labels[edges], rng)
        examples.append(pd.DataFrame({"label": labels[edges[rows]], "original": copy is band}))
        inputs.append(values[rows])
    table = pd.concat(examples).assign(chrom=region.chrom, resolution=band.resolution)
    return {"examples": table, "inputs": pd.DataFrame(np.vstack(inputs))} if len(table) else {}


def peak_near(positions: np.ndarray, peaks: np.ndarray, reach: int) -> np.ndarray:
    """Whether a peak, given as a row of start and end, comes within `reach` of each position."""
    begun = np.searchsorted(np.sort(peaks[:, 0]), positions + reach)
    ended = np.searchsorted(np.sort(peaks[:, 1]), positions - reach, side="right")
    return begun > ended


def balanced_rows(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All rows of the rarer class, and as many drawn from the other."""
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    size = min(map(len, classes))
    return np.sort(np.concatenate([rng.permutation(rows)[:size] for rows in classes]))


def _copies(
    band: Band, labels: np.ndarray, thinning: tuple[float, ...], rng: np.random.Generator
) -> Iterator[tuple[Band, np.ndarray]]:
    """The band and its mirror image with their labels, each also thinned if it holds raw counts."""
    depth = band.counts.sum(dtype=np.float64) / max(band.measurable.sum(), 1)
    shares = [share for share in thinning if band.is_raw and share * depth >= MIN_CONTACTS_PER_BIN]
    for whole, its_labels in ((band, labels), (band.mirrored(), labels[::-1])):
        yield whole, its_labels
        for share in shares:
            yield whole.thinned(share, rng), its_labels
