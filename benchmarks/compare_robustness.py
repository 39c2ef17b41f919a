"""The TADCompare paper's robustness study: recovery of planted boundaries across window size, noise and sparsity."""

import cooler
import numpy as np
import pandas as pd
from common import print_table
from compare_common import arguments, compare, counts

from tadloom.signal.strength import PRESENT

RESOLUTION = 40_000
WINDOWS = (10, 15, 25)


def f1(found: pd.Series, planted: np.ndarray) -> float:
    """Within one bin; a planted boundary counts once."""
    hits = (np.abs(found.to_numpy()[:, None] - planted) <= RESOLUTION).any(axis=0).sum()
    return 2 * min(hits, len(found)) / (len(found) + len(planted))


def recovery(upper: np.ndarray, truth: pd.DataFrame) -> dict[str, float]:
    """Each method's boundaries are those of the map against itself; TADCompare gets the better of its two cutoffs."""
    planted = np.setdiff1d(truth[["start", "end"]], [0])
    planted = planted[planted < (len(upper) - 1) * RESOLUTION]
    ours, theirs = {}, {}
    for window in WINDOWS:
        rows = compare([upper], [upper], RESOLUTION, window=window)
        ours[f"tadloom {window}"] = f1(rows.position[rows.strength_reference >= PRESENT], planted)
        rows = compare([upper], [upper], RESOLUTION, window=window, method="tadcompare")
        theirs[f"tadcompare {window}"] = max(f1(rows.position[rows.strength_reference > z], planted) for z in (1.5, 3))
    return ours | theirs


def main() -> None:
    folder, rng = arguments(__doc__).shared / "data" / "simulated", np.random.default_rng(0)
    for name in ("flat", "nested"):
        path = str(folder / f"{name}.cool")
        truth = pd.read_table(folder / f"{name}.truth.bed", names=["chrom", "start", "end"], usecols=range(3))
        maps = {chrom: (counts(path, chrom), truth[truth.chrom == chrom]) for chrom in cooler.Cooler(path).chromnames}
        rows = [{"map": chrom, **recovery(*case)} for chrom, case in maps.items()]
        cleanest, planted = next(iter(maps.values()))
        for share in (0.25, 0.5, 0.75):
            emptied = cleanest * (rng.random(cleanest.shape) >= share)
            rows.append({"map": f"{share:.0%} of cells emptied", **recovery(emptied, planted)})
        for share in (0.25, 0.05):
            rows.append({"map": f"{share:.0%} of reads", **recovery(rng.binomial(cleanest, share), planted)})
        print_table(f"{name}: F1 by window in bins", rows)


if __name__ == "__main__":
    main()
