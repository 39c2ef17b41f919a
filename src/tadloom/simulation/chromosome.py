"""A planted chromosome (nested domains, corner peaks, stripes, compartments, biases, gaps) and counts drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tadloom.band import Band, partners
from tadloom.genome import Region
from tadloom.signal.background import segments

STRENGTH = 0.6
"""The typical natural log of the contact gained inside a domain."""


@dataclass(frozen=True)
class Style:
    """The kind of chromosome to draw. Sizes are in base pairs; each feature is absent at 0."""

    domain_size: float = 900_000
    """Median size of the outermost domains."""
    min_size: float = 120_000
    """The smallest domain; never under 3 bins."""
    max_size: float = 2_200_000
    nesting: float = 0.6
    """The probability that a large enough domain is divided into two or three."""
    overlap: float = 0.0
    """The probability that a domain divided into three has instead two children that cross."""
    coverage: float = 1.0
    """Share of the outermost stretches that are domains."""
    strength: float = STRENGTH
    """Median natural log of the contact gained inside a domain."""
    peak: float = 0.6
    """Mean height of a corner peak, in multiples of the contact around it."""
    peak_size: float = 15_000
    stripe: float = 0.1
    """Mean height of the stripes along a domain's sides."""
    decay: float = 1.0
    """Exponent of the fall of contact with distance."""
    floor: float = 0.0
    """Random ligations: contact at any distance, relative to the main diagonal."""
    compartments: float = 0.2
    """Natural log of the contact gained within a compartment, and lost between the two."""
    bias: float = 0.25
    """Standard deviation of log bin bias."""
    gaps: bool = True
    """A centromere, and scattered empty bins."""


@dataclass(frozen=True, eq=False)
class Chromosome:
    name: str
    resolution: int
    style: Style
    domains: pd.DataFrame
    """start and end in bins; strength, peak and stripe as in `Style`."""
    bias: np.ndarray
    """Per bin; 0 in gaps."""
    compartment: np.ndarray
    """Per bin, from -1 to 1."""

    @property
    def n_bins(self) -> int:
        return len(self.bias)

    def truth(self) -> pd.DataFrame:
        """The planted domains in base pairs."""
        spans = self.domains[["start", "end"]].sort_values(["start", "end"], ignore_index=True) * self.resolution
        return spans.assign(chrom=self.name)[["chrom", "start", "end"]]


def draw_chromosome(
    name: str, n_bins: int, resolution: int, rng: np.random.Generator, style: Style | None = None
) -> Chromosome:
    """Draw the structure of a chromosome. `sample_band` and `sample_pixels` turn it into counts."""
    style = style or Style()
    bias = rng.lognormal(0, style.bias, n_bins)
    if style.gaps:
        centromere = int(n_bins * rng.uniform(0.3, 0.6))
        bias[centromere : centromere + min(max(3_000_000 // resolution, 3), n_bins // 15)] = 0
    smallest = max(3, round(style.min_size / resolution))
    outermost = [
        span for stretch in segments(bias > 0, resolution) for span in _tile(*stretch, smallest, resolution, rng, style)
    ]
    spans = [
        span for top in outermost if rng.random() < style.coverage for span in _subdivide(*top, smallest, rng, style)
    ]
    domains = pd.DataFrame(np.array(spans, dtype=np.int64).reshape(-1, 2), columns=["start", "end"])
    domains["strength"] = style.strength * rng.lognormal(0, 0.25, len(spans))
    domains["peak"] = rng.gamma(2, style.peak / 2, len(spans))
    domains["stripe"] = rng.gamma(2, style.stripe / 2, len(spans))

    compartment, side = np.zeros(n_bins), 1
    for start, end in outermost:
        side = -side if rng.random() < 0.4 else side
        compartment[start:end] = side * rng.uniform(0.6, 1)
    if style.gaps:
        bias[::2][rng.random((n_bins + 1) // 2) < 0.008] = 0  # Every other bin, so that they never add up to a gap.
    return Chromosome(name, resolution, style, domains, bias, compartment)


def _tile(
    start: int, end: int, smallest: int, resolution: int, rng: np.random.Generator, style: Style
) -> list[tuple[int, int]]:
    """Cut a stretch into outermost domains."""
    edges = [start]
    while end - edges[-1] >= smallest:
        size = max(smallest, round(min(rng.lognormal(np.log(style.domain_size), 0.55), style.max_size) / resolution))
        edges.append(edges[-1] + size if end - edges[-1] - size >= smallest else end)
    return list(pairwise(edges))


def _subdivide(start: int, end: int, smallest: int, rng: np.random.Generator, style: Style) -> list[tuple[int, int]]:
    """A domain and all its descendants."""
    parts = min(int(rng.integers(2, 4)), (end - start) // (smallest + 1))
    if parts < 2 or rng.random() >= style.nesting:
        return [(start, end)]
    sizes = smallest + rng.multinomial(end - start - parts * smallest, rng.dirichlet(np.full(parts, 2.0)))
    edges = [start, *(start + np.cumsum(sizes)).tolist()]
    if parts == 3 and rng.random() < style.overlap:
        return [(start, end), (start, edges[2]), (edges[1], end)]
    return [(start, end), *(span for child in pairwise(edges) for span in _subdivide(*child, smallest, rng, style))]


_BLOCK_CELLS = 1_000_000


def rates(chromosome: Chromosome, width: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """Relative contact of the band's rows `start` to `stop - 1`: about 1 on the main diagonal, without domains."""
    stop = chromosome.n_bins if stop is None else stop
    style = chromosome.style

    def pairs(values: np.ndarray) -> np.ndarray:
        return values[start:stop, None] * partners(values, width)[start:stop]

    log_gain = style.compartments * pairs(chromosome.compartment)
    spread = max(style.peak_size / chromosome.resolution, 0.6)
    margin = int(np.ceil(3 * spread))
    near = chromosome.domains[(chromosome.domains.start - margin < stop) & (chromosome.domains.end + margin > start)]
    for first, last, strength, peak, stripe in zip(
        near.start, near.end, near.strength, near.peak, near.stripe, strict=True
    ):
        top, bottom = max(first - margin, start), min(last + margin, stop)
        rows = np.arange(top, bottom)[:, None]
        columns = rows + np.arange(min(width, last - first + 2 * margin))
        at_start = np.exp(-0.5 * ((rows + 0.5 - first) / spread) ** 2)
        at_end = np.exp(-0.5 * ((columns + 0.5 - last) / spread) ** 2)
        inside = (rows >= first) & (columns < last)
        gain = inside * (strength + stripe * (at_start + at_end)) + np.log1p(peak * at_start * at_end)
        log_gain[top - start : bottom - start, : gain.shape[1]] += gain
    return pairs(chromosome.bias) * (_decay(chromosome, width) * np.exp(log_gain) + style.floor)


def _decay(chromosome: Chromosome, width: int) -> np.ndarray:
    return (np.arange(width) + 1.0) ** -chromosome.style.decay


def sample_band(chromosome: Chromosome, scale: float, width: int, rng: np.random.Generator) -> Band:
    """A band with Poisson counts of mean `scale` x `rates`."""
    region = Region(chromosome.name, 0, chromosome.n_bins * chromosome.resolution)
    return Band(region, chromosome.resolution, rng.poisson(scale * rates(chromosome, width)).astype(np.float32))


def total_rate(chromosome: Chromosome) -> float:
    """The sum of `rates` over the whole upper triangle; compartments are taken to cancel beyond the domains."""
    n, width = chromosome.n_bins, _domain_width(chromosome)
    near = sum(rates(chromosome, width, *rows).sum() for rows in _row_blocks(n, width))
    far = (_decay(chromosome, n) + chromosome.style.floor) * (n - np.arange(n))
    return float(near + far[width:].sum() * chromosome.bias.mean() ** 2)


def sample_pixels(
    chromosome: Chromosome, scale: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The non-zero cells of the upper triangle as sorted rows, columns and counts, a block of rows at a time."""
    n, width = chromosome.n_bins, _domain_width(chromosome)
    for start, stop in _row_blocks(n, max(width, min(n, int(scale)))):
        near = rng.poisson(scale * rates(chromosome, width, start, stop))
        rows, diagonals = np.nonzero(near)
        far_keys, far_counts = _far_pixels(chromosome, scale, width, start, stop, rng)
        keys = np.concatenate([(rows + start) * (n + 1) + diagonals, far_keys])
        order = np.argsort(keys, kind="stable")
        yield *np.divmod(keys[order], n), np.concatenate([near[rows, diagonals], far_counts])[order]


def _far_pixels(
    chromosome: Chromosome, scale: float, width: int, start: int, stop: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Keys (row x bins + column) and counts beyond the domains, with work in proportion to the contacts."""
    n, style = chromosome.n_bins, chromosome.style
    decay = _decay(chromosome, n)

    def rate(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        gain = np.exp(style.compartments * chromosome.compartment[rows] * chromosome.compartment[columns])
        return scale * chromosome.bias[rows] * chromosome.bias[columns] * (decay[columns - rows] * gain + style.floor)

    # Propose contacts at a ceiling of the rate, and keep each in proportion to its true rate.
    distances = np.arange(width, n - start)
    highest = chromosome.bias[start:stop].max() * chromosome.bias.max()
    ceiling = scale * highest * (decay * np.exp(style.compartments) + style.floor)
    if ceiling[distances].sum() > len(distances):  # Deep enough that drawing every cell is quicker.
        rows, columns = np.nonzero(np.arange(n) - np.arange(start, stop)[:, None] >= width)
        counts = rng.poisson(rate(rows + start, columns))
        return ((rows + start) * n + columns)[counts > 0], counts[counts > 0]
    proposed = np.repeat(distances, rng.poisson(ceiling[distances] * (stop - start)))
    rows = rng.integers(start, stop, len(proposed))
    rows, proposed = rows[rows + proposed < n], proposed[rows + proposed < n]
    kept = rng.random(len(rows)) * ceiling[proposed] < rate(rows, rows + proposed)
    return np.unique((rows * (n + 1) + proposed)[kept], return_counts=True)


def _domain_width(chromosome: Chromosome) -> int:
    """The number of diagonals that domains and their peaks reach."""
    longest = np.max((chromosome.domains.end - chromosome.domains.start).to_numpy(), initial=0)
    return int(longest + 6 * chromosome.style.peak_size / chromosome.resolution + 6)


def _row_blocks(n_bins: int, width: int) -> list[tuple[int, int]]:
    step = max(1, _BLOCK_CELLS // width)
    return [(start, min(start + step, n_bins)) for start in range(0, n_bins, step)]
