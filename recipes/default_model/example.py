"""One training example, and the sequencing that turns a map of contact rates into its counts."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tadloom.band import Band, partners
from tadloom.genome import Region


class Frame(NamedTuple):
    """The shape of an example: that of a band at 25, 10 or 5 kb."""

    resolution: int
    bins: int
    width: int


COARSE, MEDIUM, FINE = Frame(25_000, 512, 160), Frame(10_000, 768, 400), Frame(5_000, 1280, 800)
LOCUS = Frame(5_000, 400, 400)
"""A single locus, in which biases and decay are fitted to a few domains and absorb much of them."""


@dataclass(frozen=True, eq=False)
class Example:
    """Positions are in bins, and need not be whole."""

    band: Band
    again: Band
    """Another draw of the reads, or some of the same ones. The networks should give both the same answer."""
    sites: np.ndarray
    """Rows of position, weight (the sum at a sure boundary is 1) and the distance within which a call finds it."""
    domains: np.ndarray | None = None
    """Rows of start and end, where they were planted."""
    loops: np.ndarray | None = None
    """Rows of the two anchors, where the domains must be worked out from the map."""
    rates: np.ndarray | None = None
    """For those: the band without biases, and with as little noise as is to be had."""
    scale: float = 0
    """For those: the size of the map's large domains."""


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(probability: float, value: float, rng: np.random.Generator) -> float:
    return value if rng.random() < probability else 0.0


def pairs(values: np.ndarray, width: int) -> np.ndarray:
    """The band array of the products of two bins' values."""
    return values[:, None] * partners(values, width)


def sequence(
    rates: np.ndarray, resolution: int, depth: float, rng: np.random.Generator, rough: bool = True
) -> list[Band]:
    """Two draws of counts, the first of mean `depth` in the cells near the diagonal. A rough one has real faults."""
    n, width = rates.shape
    mean = rates * (depth / rates[:, 2:10].mean())
    if rough:
        bias = rng.lognormal(0, sometimes(0.6, rng.uniform(0, 0.5), rng), n)
        bias[rng.random(n) < sometimes(0.4, 0.04, rng)] *= rng.uniform(0, 0.3)
        mean = mean * pairs(bias, width)
        if rng.random() < 0.5:  # Restriction fragments make a bin's bias differ between near and far, and by side.
            near = np.exp(-np.arange(width) / log_uniform(0.7, 4, rng))
            one, other = rng.normal(0, rng.uniform(0, 0.35), (2, n))
            mean *= np.exp((one[:, None] + partners(other, width)) * near)
        if rng.random() < 0.04:  # Capture: a contact is enriched if either end is a bait.
            unbaited = pairs(rng.random(n) > rng.uniform(0.02, 0.2), width)
            mean *= np.where(unbaited, log_uniform(0.03, 0.5, rng), 1)
        if rng.random() < 0.12:  # Uncut and religated fragments.
            mean[:, 1] *= rng.lognormal(2.5, 0.6, n)
        if dispersion := sometimes(0.4, log_uniform(0.002, 0.08, rng), rng):
            mean *= rng.gamma(1 / dispersion, dispersion, mean.shape)
        if rng.random() < 0.15:
            mean[:, int(width * rng.uniform(0.3, 0.9)) :] = 0
    band = Band(Region("example", 0, n * resolution), resolution, rng.poisson(mean).astype(np.float32))
    return [band, fewer_reads(band, rng) if rng.random() < 0.5 else replace(band, counts=np.float32(rng.poisson(mean)))]


def fewer_reads(band: Band, rng: np.random.Generator) -> Band:
    return band.thinned(log_uniform(0.1, 0.5, rng), rng)
