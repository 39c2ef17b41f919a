"""A planted chromosome: nested domains with corner peaks and stripes, compartments, bin biases and gaps."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tadloom.signal.background import segments


@dataclass(frozen=True)
class Style:
    """The kind of chromosome to draw. Sizes are in base pairs; each feature is absent at 0."""

    domain_size: float = 900_000
    """Median size of the outermost domains."""
    min_size: float = 120_000
    """The smallest domain; never under 3 bins."""
    max_size: float = 2_200_000
    nesting: float = 0.6
    """Chance that a large enough domain is divided into two or three."""
    overlap: float = 0.0
    """Chance that a domain divided into three has instead two children that cross."""
    coverage: float = 1.0
    """Share of the outermost stretches that are domains."""
    strength: float = 0.6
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
    """Draw the structure of a chromosome. `simulation.contacts` turns it into counts."""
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
