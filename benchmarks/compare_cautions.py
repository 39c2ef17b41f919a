"""Rearrangements planted in real maps, which should be cautioned, and changes between cell types, which should not."""

from itertools import product

import cooler
import numpy as np
import pandas as pd
from common import print_table
from compare_common import PRIMARY, REPLICATE, arguments, changed, halves, map_path
from scipy import sparse

import tadloom
from tadloom.simulation.changes import KINDS, rearranged

BINS = 500
SIZES = 500_000, 3_000_000
WITHIN = 2
"""Bins from a breakpoint to its row, or to the end of its stretch."""
HALVED = {
    "maps/GM12878.chr20.25kb": "chr20:35,000,000-50,000,000",
    "panel/training/IMR90.chr16-19.25kb": "chr18:30,000,000-45,000,000",
    "panel/training/K562.chr16-19.25kb": "chr16:50,000,000-65,000,000",
    "panel/maps/mouse-ES.chr18.25kb": "chr18:52,000,000-67,000,000",
}
"""Maps whose reads are split in two to make a pair."""


def window(path: str, region: str) -> np.ndarray:
    return np.triu(cooler.Cooler(path).matrix(balance=False).fetch(region)[:BINS, :BINS]).astype(np.int64)


def planted(pair: tuple[np.ndarray, np.ndarray], resolution: int, kind: str, share: float, seed: int) -> list[dict]:
    """What the comparison says at each of the two breakpoints."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(*SIZES) // resolution)
    start = int(rng.integers(30, len(pair[0]) - size - 30))
    maps = map(sparse.coo_array, (pair[0], rearranged(pair[1], kind, start, start + size, share, rng)))
    result = tadloom.compare(*maps, resolution=resolution, chrom="chr1", nproc=1)
    rows, ends = [], result.stretches[["start", "end"]].to_numpy()
    for position in (start * resolution, (start + size) * resolution):
        near = result.changes[(result.changes.position - position).abs() <= WITHIN * resolution]
        flagged = near.caution.notna().any() or (np.abs(ends - position) <= WITHIN * resolution).any()
        misled = changed(near).caution.isna().any()
        rows.append({"called a change": len(changed(near)) > 0, "cautioned": flagged and not misled, "misled": misled})
    return rows


def between_cell_types(name: str, maps: list[str]) -> dict:
    result = tadloom.compare(*maps, nproc=1)
    cautions = changed(result.changes).caution
    counts = {kind: (cautions == kind).sum() for kind in ("coverage step", "breakpoint")}
    return {"comparison": name, "changes": len(cautions), **counts, "stretches": len(result.stretches)}


def main() -> None:
    options = arguments(__doc__, seeds=5)
    data = options.shared / "data"
    libraries = tuple(
        window(map_path(options.shared, name), "chr22:25,000,000-50,000,000") for name in (PRIMARY, REPLICATE)
    )
    backgrounds = {PRIMARY: (libraries, 50_000)} | {
        name.split("/")[-1]: (halves(window(f"{data}/{name}.cool", region), np.random.default_rng(0)), 25_000)
        for name, region in HALVED.items()
    }
    found = pd.DataFrame(
        {"map": name, "rearrangement": kind, "copies": "all" if share == 1 else "half", **row}
        for kind, share, seed, name in product(KINDS, (1, 0.5), range(options.seeds), backgrounds)
        for row in planted(*backgrounds[name], kind, share, seed)
    )
    for by in (["rearrangement", "copies"], ["map"]):
        table = found.groupby(by, sort=False).mean(numeric_only=True).reset_index().to_dict("records")
        total = dict.fromkeys(by, "") | {by[0]: f"all {len(found)} breakpoints", **found.mean(numeric_only=True)}
        print_table("Share of planted breakpoints", [*table, total])

    def study(*names: str) -> list[str]:
        return [str(data / "studies" / f"{name}.cool") for name in names]

    lines = ("GM12878", "IMR90")
    pairs = {
        "GM12878 to IMR-90, 100 kb": [map_path(options.shared, f"{name}.100kb") for name in lines],
        "GM12878 to IMR-90, chr2, 40 kb": [map_path(options.shared, f"{name}.chr2-8-48Mb.40kb") for name in lines],
        "GM12878 to IMR-90, FOXP1, 5 kb": study("foxp1-GM12878", "foxp1-IMR90"),
        "B cells to stem cells, Sox2, 5 kb": study("sox2-B", "sox2-PSC"),
        "Epha4 inversion": study("epha4-wildtype", "epha4-inversion"),
        "Epha4 deletion": study("epha4-wildtype", "epha4-deletion"),
    }
    print_table("Cautions on real changes", [between_cell_types(*pair) for pair in pairs.items()])


if __name__ == "__main__":
    main()
