"""Eigenvector gaps: how far each bin lies from the one before it, in the spectrum of a window of the map."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from tadloom.band import Band
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap

CELLS_AT_ONCE = 2_000_000
"""Windows are decomposed in batches of about this many cells, which bounds memory."""


def eigenvector_gaps(
    maps: Sequence[ContactMap], bands: Sequence[Band], window: int, gap_threshold: float, *, inclusive: bool = False
) -> np.ndarray:
    """Maps x bins: the gap at each bin's left edge, on the bins that all the maps inform; NaN elsewhere.

    A bin is informative if its share of non-zero cells in the window exceeds `gap_threshold`. The R package lets
    an equal share pass for consensus and time course but not for pairs, hence `inclusive`.
    """
    region = bands[0].region
    filled = np.all([each.row_sums(region) > 0 for each in maps], axis=0)
    gaps = np.full((len(maps), len(filled)), np.nan)
    for bins in _batches(np.flatnonzero(filled), window):
        blocks = np.array([_blocks(each, region, band.counts, bins) for each, band in zip(maps, bands, strict=True)])
        share = (blocks != 0).mean(axis=-1)
        kept = (share >= gap_threshold if inclusive else share > gap_threshold).all(axis=0)
        points = _unit_circle(blocks * (kept[:, :, None] & kept[:, None, :]))
        tile, place = np.nonzero(kept)
        steps = np.linalg.norm(np.diff(points[:, tile, place], axis=1), axis=-1)
        same_tile = np.diff(tile) == 0
        gaps[:, bins[tile, place][1:][same_tile]] = steps[:, same_tile]
    gaps[:, np.isnan(gaps).any(axis=0)] = np.nan
    return gaps


def tiles(n_bins: int, window: int) -> list[range]:
    """The windows. Each starts on the last bin of the one before, and the last takes in any short remainder."""
    last_bins = range(window - 1, n_bins - window, window)
    return [range(first, last + 1) for first, last in pairwise([0, *last_bins, n_bins - 1]) if last > first]


def _batches(bins: np.ndarray, window: int) -> Iterator[np.ndarray]:
    """The bins of the windows, as arrays with one row for each window of the same length."""
    by_length: dict[int, list[np.ndarray]] = {}
    for tile in tiles(len(bins), window):
        by_length.setdefault(len(tile), []).append(bins[tile.start : tile.stop])
    for length, rows in by_length.items():
        step = max(1, CELLS_AT_ONCE // length**2)
        for first in range(0, len(rows), step):
            yield np.array(rows[first : first + step])


def _blocks(contact_map: ContactMap, region: Region, band: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The square matrix of each row of bins. Only windows that jump a gap wider than the band go back to the file."""
    first, distance = np.minimum(bins[:, :, None], bins[:, None, :]), np.abs(bins[:, :, None] - bins[:, None, :])
    blocks = band[first, np.minimum(distance, band.shape[1] - 1)].astype(np.float64)
    for tile in np.flatnonzero(bins[:, -1] - bins[:, 0] >= band.shape[1]):
        blocks[tile] = contact_map.block(region.chrom, bins[tile] + region.start // contact_map.resolution)
    return blocks


def _unit_circle(blocks: np.ndarray) -> np.ndarray:
    """Each bin's direction in the two leading eigenvectors of D^-1/2 C D^-1/2; NaN for a bin without contacts."""
    degree = blocks.sum(axis=-1)
    scale = np.divide(1, np.sqrt(degree), out=np.zeros_like(degree), where=degree > 0)
    values, vectors = np.linalg.eigh(blocks * scale[..., :, None] * scale[..., None, :])
    leading = np.argsort(np.abs(values), axis=-1)[..., None, -2:]
    points = np.take_along_axis(vectors, leading, axis=-1)
    length = np.linalg.norm(points, axis=-1, keepdims=True)
    return np.divide(points, length, out=np.full_like(points, np.nan), where=(length > 1e-12) & (scale > 0)[..., None])
