"""Labelled edges to learn from, whatever the method."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.calling.network import Network
from tadloom.genome import Region, chrom_key
from tadloom.intervals import count_overlaps
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Tables
from tadloom.signal.depth import depth_of
from tadloom.training.fitting import Plan

MIN_DEPTH = 35
"""No thinned copy is made that would be shallower than this."""


class Recipe(Protocol):
    """What a calling method asks of training. It is picklable."""

    @property
    def plan(self) -> Plan: ...

    @property
    def thinning(self) -> tuple[float, ...]:
        """The shares of the contacts to keep in the thinned copies of a map."""

    def band_width(self, resolution: int) -> int: ...

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        """The edges that the method scores, and the network's inputs for each."""

    def describe(self) -> dict[str, Any]:
        """Entries for the model's card: `method`, and whatever the caller must know to use the network."""

    def save(self, network: Network, path: Path) -> None:
        """Write the model file that `call` will read."""


def region_examples(
    region: Region, contact_map: ContactMap, peak_sets: Sequence[Mapping[str, np.ndarray]], recipe: Recipe, seed: int
) -> Tables:
    """Equally many edges with and without a peak, from a region and from each of its thinned and mirrored copies.

    Each of `peak_sets` holds starts and ends by `chrom_key`. Each example is labelled by one set, drawn at random, so
    the network learns the share of the sets that have a peak.
    The tables `examples` and `inputs` have one row for each edge.
    """
    chrom = chrom_key(region.chrom)
    if not (peaks := [each[chrom] for each in peak_sets if chrom in each]):
        return {}
    band = contact_map.band(region, recipe.band_width(contact_map.resolution))
    positions = band.positions(np.arange(band.n_bins + 1))
    has_peak = np.column_stack([peak_near(positions, each, band.resolution // 2) for each in peaks])
    rng = np.random.default_rng([seed, zlib.crc32(chrom.encode()), region.start, band.resolution])
    examples, inputs = [], []
    for copy, all_labels in _copies(band, has_peak, recipe.thinning, rng):
        edges, values = recipe.inputs(copy)
        labels = all_labels[edges, rng.integers(len(peaks), size=len(edges))]
        rows = balanced_rows(labels, rng)
        examples.append(pd.DataFrame({"label": labels[rows], "original": copy is band}))
        inputs.append(values[rows])
    table = pd.concat(examples).assign(chrom=region.chrom, resolution=band.resolution)
    return {"examples": table, "inputs": pd.DataFrame(np.vstack(inputs))} if len(table) else {}


def peak_near(positions: np.ndarray, peaks: np.ndarray, reach: int) -> np.ndarray:
    """Whether a peak, given as a row of start and end, comes within `reach` of each position."""
    return count_overlaps(tuple(np.sort(peaks.T)), positions - reach, positions + reach) > 0


def balanced_rows(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All rows of the rarer class, and as many drawn from the other."""
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    size = min(map(len, classes))
    return np.sort(np.concatenate([rng.permutation(rows)[:size] for rows in classes]))


def _copies(
    band: Band, labels: np.ndarray, thinning: tuple[float, ...], rng: np.random.Generator
) -> Iterator[tuple[Band, np.ndarray]]:
    """The band and its mirror image with their labels, each also thinned if it holds raw counts."""
    depth = depth_of(band).per_bin if band.is_raw else 0
    shares = [share for share in thinning if share * depth >= MIN_DEPTH]
    for whole, its_labels in ((band, labels), (band.mirrored(), labels[::-1])):
        yield whole, its_labels
        for share in shares:
            yield whole.thinned(share, rng), its_labels
