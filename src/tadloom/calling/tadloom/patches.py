"""What the networks see: observed over expected in blocks around an edge, or around a span and its corner.

Blocks are measured in steps of `scale` bins, so that one network serves every resolution. Each function returns the
inputs twice: as they are, and as they would be on the reversed chromosome.
"""

import numpy as np

from tadloom.signal.background import Background
from tadloom.signal.blocks import BlockSums


def _both_ways(*distances: int) -> np.ndarray:
    return np.array([*(-d for d in reversed(distances)), 0, *distances])


EDGE_CUTS = _both_ways(1, 2, 3, 4, 6, 8, 11, 16, 24)
CORNER_CUTS = _both_ways(1, 2, 4, 7)
FLANK = 18
"""The farthest that a span's blocks reach beyond it, in steps."""
PSEUDOCOUNT = 2.0
"""Pulls blocks with few contacts toward no enrichment."""
_EDGE_BLOCKS = np.triu(np.ones((len(EDGE_CUTS) - 1,) * 2, dtype=bool), 1) | np.diag(np.diff(EDGE_CUTS) > 1)
_SPAN_BLOCKS = np.triu(np.ones((11, 11), dtype=bool)) & ~np.diag(np.isin(np.arange(11), [2, 5, 8]))
"""Of the blocks on the diagonal, those of one step are left out: at one bin a step they hold no cell."""
EDGE_INPUTS = int(_EDGE_BLOCKS.sum()) + 17
SPAN_INPUTS = (len(CORNER_CUTS) - 1) ** 2 + int(_SPAN_BLOCKS.sum()) + 18


def band_width(resolution: int) -> int:
    """3 Mb, but enough bins to fit biases on coarse maps, and few enough to hold a chromosome at 1 kb."""
    return min(max(3_000_000 // resolution, 130), 1500)


def edge_inputs(
    background: Background, unit: float, sums: BlockSums, edges: np.ndarray, scale: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Blocks within 24 steps of each edge; the depth there; and the bias and mask of the nearest steps."""
    cuts = edges[:, None] + EDGE_CUTS * scale
    blocks = _enrichment(*sums.grid(cuts, cuts))

    steps = np.clip(edges[:, None] + np.arange(-10, 11) * scale, 0, background.band.n_bins)
    log_bias = np.log(np.where(background.measurable, background.bias, 1))
    present, total = (np.diff(np.append(0, np.cumsum(each))[steps]) for each in (background.measurable, log_bias))
    local = total.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    bias, absent = (total - local * present) / scale, 1 - present / scale
    contacts = background.decay[2 * scale : 10 * scale].mean() * scale**2 * np.exp(2 * local) / unit
    depth = np.log(contacts / (1 + contacts / 300) + 0.05)  # Past a few hundred a cell, more reads change nothing.

    def flatten(blocks: np.ndarray, bias: np.ndarray, absent: np.ndarray) -> np.ndarray:
        sides = absent.reshape(-1, 2, 10).mean(axis=2)
        return np.hstack([blocks[:, _EDGE_BLOCKS], depth, absent[:, 7:13], sides, bias[:, 6:14]], dtype=np.float32)

    return flatten(blocks, bias, absent), flatten(_reverse(blocks), bias[:, ::-1], absent[:, ::-1])


def span_inputs(
    sums: BlockSums, spans: np.ndarray, context: np.ndarray, scale: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Blocks around each span's corner, blocks that divide it and its flanks in proportion, and its `context`.

    The first six columns of `context` are three pairs that describe the start and the end.
    """
    start, end = spans[:, :1], spans[:, 1:]
    observed, expected = sums.grid(start + CORNER_CUTS * scale, end + CORNER_CUTS * scale)
    corner = _enrichment(observed, expected)

    half = (end - start) // 2
    flank = flank_size(spans, sums.width, scale)[:, None]
    rim = np.minimum(scale, half)
    offsets = np.hstack([-flank, -np.maximum(flank // 3, 1), 0 * half, rim, np.maximum(half // 2, rim), half])
    cuts = np.hstack([start + offsets, end - offsets[:, ::-1]])
    body = _enrichment(*sums.grid(cuts, cuts))
    seen, due = sums.grid(cuts[:, [0, 2, 5]], cuts[:, [6, 9, 11]])
    quarters = _enrichment(seen, due)
    depths = np.log(np.column_stack([expected[:, 3:5, 3:5].sum(axis=(1, 2)), due[:, 1, 0]]).clip(0, 2000) + 0.5)
    shared = np.column_stack([context[:, 6:], depths, corner_peak(sums, spans, scale)])

    def flatten(corner: np.ndarray, body: np.ndarray, quarters: np.ndarray, ends: np.ndarray) -> np.ndarray:
        blocks = [corner.reshape(len(spans), -1), body[:, _SPAN_BLOCKS], quarters.reshape(len(spans), -1)]
        return np.hstack([*blocks, ends, shared], dtype=np.float32)

    reversed_blocks = _reverse(corner), _reverse(body), _reverse(quarters)
    return flatten(corner, body, quarters, context[:, :6]), flatten(*reversed_blocks, context[:, [1, 0, 3, 2, 5, 4]])


def flank_size(spans: np.ndarray, width: int, scale: int) -> np.ndarray:
    """Bins to look at either side of each span: half its size, as far as the band allows."""
    size = spans[:, 1] - spans[:, 0]
    return np.minimum(np.clip(size // 2, 2 * scale, FLANK * scale), (width - size) // 2)


def corner_peak(sums: BlockSums, spans: np.ndarray, scale: int) -> np.ndarray:
    """Log enrichment of the 2 x 2 steps on each span's corner over the 8 x 8 around it: the mark of a loop."""
    cuts = np.array([-4, -1, 1, 4]) * scale
    observed, expected = sums.grid(spans[:, :1] + cuts, spans[:, 1:] + cuts)
    around = (observed.sum(axis=(1, 2)) + 1) / (expected.sum(axis=(1, 2)) + 1)
    return np.log((observed[:, 1, 1] + 5) / (expected[:, 1, 1] * around + 5))


def _enrichment(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The log ratio, with its extremes drawn in."""
    return np.arcsinh(2 * np.log((observed + PSEUDOCOUNT) / (expected + PSEUDOCOUNT))) / 2


def _reverse(blocks: np.ndarray) -> np.ndarray:
    return blocks[:, ::-1, ::-1].transpose(0, 2, 1)
