"""Power with like libraries, with unlike ones, and with one that is odd: gains planted in HCT-116's two batches."""

import numpy as np
import pandas as pd
from common import print_table
from compare_common import arguments, compare, counts, map_path, score

RESOLUTION, KEPT, FLANK = 100_000, 0.65, 10
STUDIES = {
    "2 a side, one batch": ([3, 4], [5, 6], None),
    "2 a side, each from both batches": ([0, 3], [1, 5], None),
    "3 a side": ([0, 3, 4], [1, 5, 6], None),
    "3 a side, one mislabelled": ([0, 3, 4], [1, 5, 6], "mislabelled"),
    "3 a side, one failed": ([0, 3, 4], [1, 5, 6], "failed"),
}
"""Libraries 0 to 2 are one batch, and 3 to 6 another, which insulates less. No batch is declared."""


def insulated(upper: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    upper = upper.copy()
    for edge in edges:
        across = np.s_[edge - FLANK : edge, edge : edge + FLANK]
        upper[across] = rng.binomial(upper[across], KEPT)
    return upper


def failed(upper: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every cell gets the mean of its diagonal, so the map keeps its decay and loses its domains."""
    covered = np.triu(np.outer(*[upper.any(axis=0)] * 2))
    distances = np.abs(np.subtract.outer(*[np.arange(len(upper))] * 2))
    sums, cells = (np.bincount(distances[covered], weights, len(upper)) for weights in (upper[covered], None))
    return rng.poisson((sums / cells.clip(1))[distances] * covered)


def run(libraries: list[np.ndarray], edges: np.ndarray, study: tuple, seed: int) -> dict:
    rng, (before, after, fault) = np.random.default_rng(seed), study
    edges = edges[seed % 5 :: 5]
    treated = [insulated(libraries[n], edges, rng) for n in after]
    if fault:
        treated[-1] = libraries[after[-1]] if fault == "mislabelled" else failed(treated[-1], rng)
    truth = pd.DataFrame({"chrom": "chr1", "position": edges * RESOLUTION, "change": "strength", "direction": 1})
    return score(compare([libraries[n] for n in before], treated, RESOLUTION, compartments=False), truth, RESOLUTION)


def main() -> None:
    options = arguments(__doc__, seeds=5)
    libraries = [counts(map_path(options.shared, f"HCT116-HIC00{n}.chr22.100kb"), "chr22") for n in range(1, 8)]
    edges = compare(libraries[:3], libraries[3:], RESOLUTION).query("change != 'untested'").position // RESOLUTION
    rows = []
    for name, study in STUDIES.items():
        tallies = [run(libraries, edges.to_numpy(), study, seed) for seed in range(options.seeds)]
        total = pd.DataFrame(tallies).sum()
        false = int(total.calls - total.true)
        rows.append({"libraries": name, "planted": int(total.planted), "found": int(total.true), "false": false})
    print_table("Gains planted in HCT-116 chr22", rows)


if __name__ == "__main__":
    main()
