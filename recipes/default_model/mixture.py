"""Which examples the networks learn from, and in what numbers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from example import COARSE, FINE, LOCUS, MEDIUM, Example, Frame, log_uniform
from extrusion import extruded
from planted import featureless, planted
from real import RealChromosome

HELD_OUT = "chr18"
"""In every map. No network learns from it."""

Source = Callable[[np.random.Generator], Example]


def sources(chromosomes: list[RealChromosome]) -> dict[str, tuple[int, Source]]:
    """For each kind of example, its number and a function that draws one."""

    def among(*resolutions: int) -> Callable[[np.random.Generator], RealChromosome]:
        chosen = [each for each in chromosomes if each.band.resolution in resolutions]
        sizes = np.array([each.band.measurable.sum() for each in chosen])
        return lambda rng: chosen[rng.choice(len(chosen), p=sizes / sizes.sum())]

    def native(*resolutions: int) -> Source:
        pick = among(*resolutions)
        return lambda rng: pick(rng).native(COARSE.bins, rng)

    def zoomed(resolution: int, frame: Frame, least: float, most: float) -> Source:
        pick = among(resolution)
        return lambda rng: pick(rng).zoomed(frame, log_uniform(least, most, rng), rng)

    return {
        "human 25 kb": (1100, native(25_000)),
        "human 40 to 75 kb": (300, native(40_000, 50_000, 75_000)),
        "human 100 kb": (300, native(100_000)),
        "human, zoomed a little": (150, zoomed(25_000, COARSE, 0.8, 1.7)),
        "human, zoomed to 10 kb": (400, zoomed(25_000, MEDIUM, 1.8, 3.2)),
        "human, zoomed to 5 kb": (120, zoomed(25_000, FINE, 4, 6)),
        "human loci": (350, zoomed(25_000, LOCUS, 2.3, 6)),
        "fly 20 kb": (160, native(20_000)),
        "fly, zoomed": (160, zoomed(20_000, COARSE, 1.2, 4)),
        "extruded, coarse": (450, partial(extruded, COARSE)),
        "extruded, medium": (350, partial(extruded, MEDIUM)),
        "extruded, fine": (130, partial(extruded, FINE)),
        "extruded loci": (150, partial(extruded, LOCUS)),
        "planted, coarse": (950, partial(planted, COARSE)),
        "planted, medium": (350, partial(planted, MEDIUM)),
        "planted, fine": (100, partial(planted, FINE)),
        "featureless, coarse": (350, partial(featureless, COARSE)),
        "featureless, medium": (80, partial(featureless, MEDIUM)),
        "featureless, fine": (25, partial(featureless, FINE)),
        "featureless loci": (40, partial(featureless, LOCUS)),
    }


def draw(
    chromosomes: list[RealChromosome], rng: np.random.Generator, share: float, human: float = 1
) -> Iterator[Example]:
    """That share of each kind of example, and at least one. For human maps, the share is multiplied by `human`."""
    for name, (number, source) in sources(chromosomes).items():
        yield from map(source, rng.spawn(max(round(number * share * (human if name.startswith("human") else 1)), 1)))
