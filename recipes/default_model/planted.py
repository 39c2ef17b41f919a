"""Simulated maps of blocks, from three bins to hundreds, each with its planted domains."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from example import COARSE, Example, Frame, log_uniform, sequence, sometimes
from scipy.ndimage import gaussian_filter

from tadloom.band import Band, from_square, to_square
from tadloom.domains import hierarchy
from tadloom.simulation.chromosome import Chromosome, Style, draw_chromosome, rates

TOLERANCE = 0.03
"""A boundary is found if a call is within this share of the smaller domain beside it, or within half a bin."""


def planted(frame: Frame, rng: np.random.Generator) -> Example:
    return _sequenced(rng.choice([_faint, _sharp], p=[0.55, 0.45]), frame, rng)


def featureless(frame: Frame, rng: np.random.Generator) -> Example:
    """A map with no domains or a few. Some are smoothed, as by imputation."""
    example = _sequenced(_empty, frame, rng)
    if rng.random() < 0.1:
        spread = rng.uniform(0.7, 2)
        return replace(example, band=_smoothed(example.band, spread), again=_smoothed(example.again, spread))
    return example


def _smoothed(band: Band, spread: float) -> Band:
    return replace(
        band, counts=from_square(gaussian_filter(to_square(band.counts, 0, band.n_bins), spread), band.width)
    )


def _sequenced(kind: Callable[..., tuple[Chromosome, float]], frame: Frame, rng: np.random.Generator) -> Example:
    size = log_uniform(8, 60, rng) if frame == COARSE else log_uniform(10, frame.width / 2.8, rng)
    parts = 2 if kind is _faint and frame == COARSE and rng.random() < 0.4 else 1  # Some edges lie inside a bin.
    chromosome, depth = kind(frame.bins * parts, frame.resolution // parts, size * parts, frame.width * parts, rng)
    mean = _coarsen(rates(chromosome, frame.width * parts), parts)
    domains = chromosome.domains[["start", "end"]].to_numpy() / parts
    edges = np.unique(domains)
    gaps = np.diff(edges, prepend=-np.inf, append=np.inf)
    sites = np.column_stack([edges, np.ones(len(edges)), TOLERANCE * np.minimum(gaps[:-1], gaps[1:]).clip(max=300)])
    depth *= min(1, (30 / size) ** 0.5)
    return Example(*sequence(mean, frame.resolution, depth, rng, rough=rng.random() < 0.6), sites, domains)


def _sizes(resolution: int, size: float, width: int, rng: np.random.Generator) -> dict[str, float]:
    smallest = max(3, size * rng.uniform(0.1, 0.4))
    return {"domain_size": size * resolution, "min_size": smallest * resolution, "max_size": 0.75 * width * resolution}


def _faint(n: int, resolution: int, size: float, width: int, rng: np.random.Generator) -> tuple[Chromosome, float]:
    """Modest, nested domains, often with peaks and stripes, on compartments."""
    strength = log_uniform(0.15 if size > 40 else 0.3, 0.9, rng)
    style = Style(
        **_sizes(resolution, size, width, rng),
        nesting=rng.uniform(0, 0.95),
        overlap=sometimes(0.5, rng.uniform(0, 0.5), rng),
        strength=strength,
        peak=sometimes(0.6, rng.uniform(0.2, 1.2), rng),
        peak_size=max(rng.uniform(0.5, 1.2), size * rng.uniform(0.01, 0.05)) * resolution,
        stripe=sometimes(0.6, rng.uniform(0, 0.4) * strength, rng),
        decay=rng.uniform(0.6, 1.4),
        compartments=rng.uniform(0, 0.4) * strength,
        bias=sometimes(0.8, rng.uniform(0, 0.3), rng),
        gaps=rng.random() < 0.5,
    )
    return draw_chromosome("", n, resolution, rng, style), log_uniform(1, 400, rng)


def _sharp(n: int, resolution: int, size: float, width: int, rng: np.random.Generator) -> tuple[Chromosome, float]:
    """Strong plain blocks, often on a floor of random ligations."""
    strength = log_uniform(0.6, 3, rng)
    style = Style(
        **_sizes(resolution, size, width, rng),
        nesting=sometimes(0.6, rng.uniform(0.2, 0.7), rng),
        overlap=sometimes(0.5, rng.uniform(0, 0.8), rng),
        coverage=1 - sometimes(0.2, rng.uniform(0, 0.6), rng),
        strength=strength,
        peak=0,
        stripe=0,
        decay=rng.uniform(0.5, 1.3),
        floor=sometimes(0.6, log_uniform(0.1, 3, rng) * np.exp(strength) / size, rng),
        compartments=0,
        bias=sometimes(0.5, rng.uniform(0, 0.3), rng),
        gaps=rng.random() < 0.3,
    )
    chromosome = draw_chromosome("", n, resolution, rng, style)
    domains = chromosome.domains
    level, parent, _ = hierarchy(domains.start.to_numpy(), domains.end.to_numpy())
    gains = np.where(level > 1, np.minimum(domains.strength, rng.uniform(0.3, 1.2)), domains.strength)
    gains[np.unique(parent[parent >= 0])] *= rng.uniform(0.5, 1)
    return replace(chromosome, domains=domains.assign(strength=gains)), log_uniform(1.5, 150, rng)


def _empty(n: int, resolution: int, size: float, width: int, rng: np.random.Generator) -> tuple[Chromosome, float]:
    """Distance decay and biases, with no domains or a few."""
    style = Style(
        **_sizes(resolution, size, width, rng),
        coverage=sometimes(0.2, 0.15, rng),
        strength=log_uniform(0.6, 2, rng),
        peak=0,
        decay=rng.uniform(0.6, 1.4),
        compartments=0,
        bias=rng.uniform(0, 0.4),
        gaps=rng.random() < 0.5,
    )
    return draw_chromosome("", n, resolution, rng, style), log_uniform(0.05, 3 if rng.random() < 0.4 else 1000, rng)


def _coarsen(cells: np.ndarray, parts: int) -> np.ndarray:
    """Join each `parts` bins of a band array."""
    shifted = (np.pad(cells[part::parts], ((0, 0), (part, 0)))[:, : cells.shape[1]] for part in range(parts))
    return np.sum([rows.reshape(len(rows), -1, parts).sum(axis=2) for rows in shifted], axis=0)
