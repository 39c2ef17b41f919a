"""Loops planted in real maps, the eigenvector beside cooltools' and Rao's, and what changes between mouse stages."""

import shutil
import tempfile
from pathlib import Path

import cooler
import cooltools
import numpy as np
import pandas as pd
from common import print_table
from compare_common import PRIMARY, REPLICATE, arguments, compared, counts, halves, map_path
from scipy.spatial import KDTree

import tadloom

RESOLUTION, PLANTED, WITHIN = 25_000, 30, 2
TESTED = "changes", "loop_changes", "compartment_changes"
HEIGHTS = 2, 3, 5
"""The contact at a planted dot's centre, in multiples of what was there. It falls off over about a bin."""


def with_dots(upper: np.ndarray, cells: np.ndarray, height: float, rng: np.random.Generator) -> np.ndarray:
    upper, steps = upper.copy(), np.arange(-2, 3)
    gain = (height - 1) * np.exp(-np.add.outer(steps**2, steps**2) / 2 / 0.7**2)
    for row, column in cells:
        around = upper[row - 2 : row + 3, column - 2 : column + 3]
        around += rng.poisson(gain * np.median(around))
    return upper


def planted(upper: np.ndarray, boundaries: np.ndarray, height: float, seed: int) -> list[dict]:
    """One half of the reads gains dots: between boundaries, or between bins that are none."""
    rng, rows = np.random.default_rng(seed), []
    for place, starts in {"two boundaries": boundaries, "anywhere": np.flatnonzero(upper.any(axis=0))[::7]}.items():
        cells = np.c_[starts[:-2], starts[2:] - 1]
        cells = cells[(np.diff(cells)[:, 0] >= 8) & (np.diff(cells)[:, 0] <= 60) & (upper[*cells.T] > 0)][::3]
        cells = rng.choice(cells, PLANTED, replace=False)
        before, after = halves(upper, rng)
        changes = compared(
            [before], [with_dots(after, cells, height, rng)], RESOLUTION, compartments=False
        ).loop_changes
        found = changes.query("verdict == 'changed'")
        middles = np.c_[found.start1 + found.end1, found.start2 + found.end2] / 2 / RESOLUTION - 0.5
        distance, nearest = KDTree(cells).query(middles, p=np.inf)
        true = (distance <= WITHIN) & (found.log2_change > 0)
        rows.append({"anchors": place, "height": height, "calls": len(found), "false": (~true).sum()})
        rows[-1]["recall"] = len(set(nearest[true])) / PLANTED
    return rows


def eigenvectors(path: str, genes: Path) -> pd.DataFrame:
    """Ours, with that of `cooltools eigs-cis` in the column `E1`."""
    with tempfile.TemporaryDirectory() as scratch:
        balanced = cooler.Cooler(str(shutil.copyfile(path, Path(scratch, "map.cool"))))
        cooler.balance_cooler(balanced, cis_only=True, store=True)
        theirs = cooltools.eigs_cis(balanced, n_eigs=1)[1].astype({"chrom": str})
    return tadloom.call(path, genes=genes, loops=False).compartments.merge(theirs)


def main() -> None:
    options = arguments(__doc__, seeds=3)
    data = options.shared / "data"
    path = map_path(options.shared, "GM12878.chr20.25kb")
    upper, edges = counts(path, "chr20"), tadloom.call(path).boundaries.position.to_numpy() // RESOLUTION
    runs = pd.DataFrame(row for h in HEIGHTS for seed in range(options.seeds) for row in planted(upper, edges, h, seed))
    table = runs.groupby(["anchors", "height"], as_index=False).agg({"calls": "sum", "false": "sum", "recall": "mean"})
    print_table("Loops planted in one half of GM12878 chr20", table.to_dict("records"))

    rao = pd.read_table(data / "compartments/GM12878.subcompartments.hg19.bed.gz", header=None).dropna(subset=3)
    for name in ("GM12878", "IMR90"):
        both = eigenvectors(map_path(options.shared, f"{name}.100kb"), data / "annotations/genes/genes.bed.gz")
        r = both.groupby("chrom").apply(lambda rows: abs(rows.eigenvector.corr(rows.E1)))
        print_table(name, [{"chromosomes": len(r), "least r with cooltools": r.min(), "mean r": r.mean()}])
        if name == "GM12878":
            pairs = both.merge(rao, left_on="chrom", right_on=0)
            pairs = pairs[(pairs.start >= pairs[1]) & (pairs.end <= pairs[2])]
            sides = np.where(pairs[3].str[0] == "A", 1, -1)
            theirs = (np.sign(pairs.E1) == sides).groupby(pairs.chrom).transform(lambda x: max(x.mean(), 1 - x.mean()))
            ours = (pairs.compartment == pairs[3].str[0]).mean()
            print_table("Bins that agree with Rao's A and B", [{"tadloom": ours, "cooltools": theirs.mean()}])

    hct = [map_path(options.shared, f"HCT116-HIC00{n}.chr22.100kb") for n in range(1, 8)]
    studies = {
        "GM12878 primary against replicate": [map_path(options.shared, name) for name in (PRIMARY, REPLICATE)],
        "HCT-116, 1-3 against 4-7": [hct[:3], hct[3:]],
        "mouse ES to NPC": [data / f"compartments/mouse-{name}.chr19.100kb.cool" for name in ("ES", "NPC")],
    }
    for name, maps in studies.items():
        result = tadloom.compare(*maps, nproc=1)
        print(f"\n{name}:", *(result.tables[each].change.value_counts().to_dict() for each in TESTED), sep="\n")


if __name__ == "__main__":
    main()
