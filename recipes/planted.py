"""Simulated bands of every kind that the default method should handle, each with its planted domains."""

from dataclasses import replace

import numpy as np

from tadloom.band import Band
from tadloom.calling.hierarchy import hierarchy
from tadloom.genome import Region
from tadloom.simulation.chromosome import Chromosome, Style, draw_chromosome
from tadloom.simulation.contacts import rates

BINS, WIDTH = 500, 130


def planted_band(rng: np.random.Generator) -> tuple[Band, np.ndarray]:
    """A band, and the start and end of each domain in bins. Some edges lie inside a bin, as real ones do."""
    resolution = int(rng.choice([20_000, 30_000, 50_000]))
    kind = rng.choice([_faint, _sharp, _empty], p=[0.42, 0.48, 0.1])
    parts = int(rng.choice([1, 2])) if kind is _faint else 1
    chromosome, depth, dispersion = kind(resolution, parts, rng)
    mean = _coarsen(rates(chromosome, WIDTH * parts), parts)
    mean *= depth / mean[:, 2:10].mean()
    if dispersion:
        mean *= rng.gamma(1 / dispersion, dispersion, mean.shape)
    band = Band(Region("planted", 0, BINS * resolution), resolution, rng.poisson(mean).astype(np.float32))
    return band, chromosome.domains[["start", "end"]].to_numpy() / parts


def _faint(resolution: int, parts: int, rng: np.random.Generator) -> tuple[Chromosome, float, float]:
    """Like a mammal: modest, deeply nested domains, usually with peaks and stripes, on compartments."""
    style = Style(
        domain_size=_log_uniform(12, 70, rng) * resolution,
        min_size=rng.uniform(3, 8) * resolution,
        max_size=105 * resolution,
        nesting=rng.uniform(0.2, 0.95),
        overlap=_sometimes(0.5, rng.uniform(0, 0.5), rng),
        strength=_log_uniform(0.3, 0.9, rng),
        peak=_sometimes(0.7, rng.uniform(0.2, 1.2), rng),
        peak_size=rng.uniform(0.5, 1.6) * resolution,
        stripe=_sometimes(0.7, rng.uniform(0, 0.3), rng),
        decay=rng.uniform(0.8, 1.3),
        compartments=rng.uniform(0, 0.3),
        bias=rng.uniform(0, 0.35),
        gaps=rng.random() < 0.5,
    )
    return draw_chromosome("", BINS * parts, resolution // parts, rng, style), _log_uniform(0.7, 400, rng), 0.0


def _sharp(resolution: int, parts: int, rng: np.random.Generator) -> tuple[Chromosome, float, float]:
    """Strong plain blocks, often overdispersed and on a floor of random ligations."""
    strength = _log_uniform(0.7, 3, rng)
    style = Style(
        domain_size=_log_uniform(10, 45, rng) * resolution,
        min_size=rng.uniform(3, 5) * resolution,
        max_size=90 * resolution,
        nesting=_sometimes(0.6, rng.uniform(0.2, 0.7), rng),
        overlap=_sometimes(0.5, rng.uniform(0, 0.8), rng),
        coverage=1 - _sometimes(0.2, rng.uniform(0, 0.6), rng),
        strength=strength,
        peak=0,
        stripe=0,
        decay=rng.uniform(0.5, 1.2),
        floor=_sometimes(0.7, _log_uniform(0.005, 0.15, rng) * np.exp(strength), rng),
        compartments=0,
        bias=_sometimes(0.5, rng.uniform(0, 0.3), rng),
        gaps=rng.random() < 0.3,
    )
    chromosome = draw_chromosome("", BINS, resolution, rng, style)
    domains = chromosome.domains
    level, parent, _ = hierarchy(domains.start.to_numpy(), domains.end.to_numpy())
    gains = np.where(level > 1, np.minimum(domains.strength, rng.uniform(0.4, 1.2)), domains.strength)
    gains[np.unique(parent[parent >= 0])] *= rng.uniform(0.5, 1)
    chromosome = replace(chromosome, domains=domains.assign(strength=gains))
    return chromosome, _log_uniform(1.5, 100, rng), _sometimes(0.6, rng.uniform(0.001, 0.05), rng)


def _empty(resolution: int, parts: int, rng: np.random.Generator) -> tuple[Chromosome, float, float]:
    """Distance decay and biases, with no domains or a few."""
    style = Style(
        domain_size=_log_uniform(10, 45, rng) * resolution,
        min_size=3 * resolution,
        coverage=_sometimes(0.3, 0.15, rng),
        strength=_log_uniform(0.6, 2, rng),
        peak=0,
        decay=rng.uniform(0.6, 1.4),
        compartments=0,
        bias=rng.uniform(0, 0.4),
        gaps=rng.random() < 0.5,
    )
    return draw_chromosome("", BINS, resolution, rng, style), _log_uniform(0.3, 1000, rng), 0.0


def _coarsen(cells: np.ndarray, parts: int) -> np.ndarray:
    """Join each `parts` bins of a band array."""
    shifted = (np.pad(cells[part::parts], ((0, 0), (part, 0)))[:, : cells.shape[1]] for part in range(parts))
    return np.sum([rows.reshape(len(rows), -1, parts).sum(axis=2) for rows in shifted], axis=0)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sometimes(chance: float, value: float, rng: np.random.Generator) -> float:
    return value if rng.random() < chance else 0.0
