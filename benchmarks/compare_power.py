"""Planted changes of all five types: in simulated replicates, and in real maps."""

from itertools import product

import numpy as np
import pandas as pd
from common import print_table
from compare_common import METHODS, PRIMARY, REPLICATE, arguments, compare, counts, halves, map_path, rates, score

from tadloom.band import to_square
from tadloom.comparing.change_types import CHANGES
from tadloom.simulation.changes import plant_changes, replicate
from tadloom.simulation.chromosome import draw_chromosome
from tadloom.simulation.chromosome import rates as contact_rates

RESOLUTION, BINS, WIDTH = 50_000, 1000, 200
DEPTHS = {"chr22 (1,600)": 1600, "recovery (100)": 100, "shallow (30)": 30}
"""Mean count two bins from the diagonal. GM12878's two chr22 libraries have about 2,000 and 1,500."""
KEPT = 0.6
"""The share of contacts left across a boundary that is planted in a real map."""
Case = tuple[list[np.ndarray], list[np.ndarray], pd.DataFrame]


def simulated(seed: int, replicates: int, depth: float, dispersion: float = 0.07) -> Case:
    rng = np.random.default_rng(seed)
    *conditions, truth = plant_changes(draw_chromosome("chr1", BINS, RESOLUTION, rng), rng)

    def library(condition: object) -> np.ndarray:
        means = contact_rates(replicate(condition, rng, dispersion), WIDTH)
        band = rng.poisson(means * depth * rng.uniform(0.7, 1.3) / means[:, 2].mean())
        return np.triu(to_square(band, 0, BINS))

    a, b = ([library(condition) for _ in range(replicates)] for condition in conditions)
    return a, b, truth


def sites(boundaries: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Edges at which to insulate one side: inside every other interval between real boundaries, or at its start."""
    edges, rows = (boundaries.position // RESOLUTION).tolist(), []
    strong = (boundaries.strength_reference > 0.4).tolist()
    for place in range(int(rng.integers(3)), len(edges) - 1, 3):
        start, end = edges[place : place + 2]
        room = {"strength": 0 if strong[place] else np.inf, "split": 6, "merge": 6, "shifted": 9, "complex": 12}
        kinds = [kind for kind in CHANGES if room[kind] <= end - start <= 20]
        if not kinds or not (strong[place] and strong[place + 1]):
            continue
        kind, side = rng.choice(kinds), int(rng.choice([-1, 1]))
        if kind in ("shifted", "complex"):
            rows += [(start + 3, kind, side), (start + (6 if kind == "shifted" else 9), kind, -side)]
        elif kind == "strength":
            rows.append((start, kind, side))
        else:
            rows.append(((start + end) // 2, kind, 1 if kind == "split" else -1))
    truth = pd.DataFrame(rows, columns=["edge", "change", "direction"])
    return truth.assign(chrom="chr1", position=truth.edge * RESOLUTION)


def insulated(upper: np.ndarray, edges: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Thin the contacts across each edge to 1 Mb either side, whatever boundaries they also cross."""
    upper = upper.copy()
    for edge in edges:
        across = np.s_[edge - 20 : edge, edge : edge + 20]
        upper[across] = rng.binomial(upper[across], KEPT)
    return upper


def planted(seed: int, libraries: list[np.ndarray], boundaries: pd.DataFrame, replicates: int, share: float) -> Case:
    """One a side is the two libraries; two a side is a half of each."""
    rng = np.random.default_rng(seed)
    truth, thinned = sites(boundaries, rng), [rng.binomial(library, share) for library in libraries]
    sides = (
        [[each] for each in thinned] if replicates == 1 else zip(*(halves(each, rng) for each in thinned), strict=True)
    )
    a, b = (
        [insulated(upper, truth.edge[truth.direction == direction], rng) for upper in side]
        for side, direction in zip(sides, (-1, 1), strict=True)
    )
    return a, b, truth


def evaluate(cases: list[Case]) -> dict[str, float]:
    ours, theirs = (
        rates([score(compare(a, b, RESOLUTION, method=method), truth, RESOLUTION) for a, b, truth in cases])
        for method in METHODS
    )
    return ours | {f"TADCompare {name}": theirs[name] for name in ("FDR", "recall", "F1")}


def main() -> None:
    options = arguments(__doc__, seeds=20)
    seeds = range(options.seeds)
    settings = [*product(DEPTHS, (1, 2, 3), [0.07]), *product(["chr22 (1,600)"], (1, 2), [0.14])]
    print_table(
        "Simulated",
        [
            {"depth": depth, "a side": replicates, "dispersion": dispersion}
            | evaluate([simulated(seed, replicates, DEPTHS[depth], dispersion) for seed in seeds])
            for depth, replicates, dispersion in settings
        ],
    )
    libraries = [counts(map_path(options.shared, name), "chr22") for name in (PRIMARY, REPLICATE)]
    boundaries = compare(libraries[:1], libraries[1:], RESOLUTION)
    print_table(
        "Planted in GM12878 chr22",
        [
            {"reads": share, "a side": replicates}
            | evaluate([planted(seed, libraries, boundaries, replicates, share) for seed in seeds])
            for share, replicates in product((1, 0.1), (1, 2))
        ],
    )


if __name__ == "__main__":
    main()
