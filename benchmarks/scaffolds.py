"""A draft assembly against a finished one: the same bins and cells, in 5,000 scaffolds and in 24 chromosomes."""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

from common import print_table
from processes import measure

BIN = 10_000
DIAGONALS = 48


def write_maps(folder: Path, n_bins: int, n_chroms: int) -> None:
    """Two coolers and a shuffled pairs file. Domains of 8 to 20 bins, and contacts, do not depend on `n_chroms`."""
    import cooler
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    domain = np.repeat(np.arange(n_bins), rng.integers(8, 21, n_bins))[:n_bins]
    row, distance = np.divmod(np.arange(n_bins * DIAGONALS), DIAGONALS)
    row, col = (each[row + distance < n_bins] for each in (row, row + distance))
    count = rng.poisson(rate := 200 / (1 + col - row) * np.where(domain[row] == domain[col], 1, 0.3))
    pixels = pd.DataFrame({"bin1_id": row, "bin2_id": col, "count": count})[count > 0]
    chrom = np.arange(n_bins) * n_chroms // n_bins
    start = (np.arange(n_bins) - np.searchsorted(chrom, chrom)) * BIN
    names = np.char.add("scaffold_", chrom.astype(str))
    bins = pd.DataFrame({"chrom": names, "start": start, "end": start + BIN})
    cooler.create_cooler(str(folder / "map.cool"), bins, pixels, ordered=True)
    again = pixels.assign(count=rng.poisson(rate[count > 0]))
    cooler.create_cooler(str(folder / "replicate.cool"), bins, again[again["count"] > 0], ordered=True)
    drawn = rng.choice(len(row), 5_000_000, p=count / count.sum())
    ends = {
        f"{name}{n}": values[side[drawn]]
        for n, side in ((1, row), (2, col))
        for name, values in (("chr", names), ("pos", start + 77))
    }
    pd.DataFrame({"id": ".", **ends, "s1": "+", "s2": "-"}).to_csv(
        folder / "map.pairs", sep="\t", header=False, index=False
    )


def costs(folder: Path) -> dict:
    reading = f"from tadloom.io.maps.opener import open_map; open_map('{folder}/map.pairs', resolution={BIN})"
    return {
        "call": measure("tadloom", "call", folder / "map.cool", "-p", 1, "-o", folder / "calls", "--force"),
        "compare": measure("tadloom", "compare", *folder.glob("*.cool"), "-p", 1, "-o", folder / "changes", "--force"),
        "report": measure("tadloom", "report", folder / "calls", "-p", 1),
        "reading 5 million pairs": measure("python", "-c", reading),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bins", type=int, default=100_000, help="in the whole genome, of 10 kb each")
    parser.add_argument("--scaffolds", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="a folder in which the maps are kept for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(arguments.keep or scratch, str(n)) for n in (24, arguments.scaffolds)]
        for folder in (each for each in folders if not each.exists()):
            folder.mkdir(parents=True)
            # In a process of its own, since a child's peak memory counts its parent's.
            writer = multiprocessing.Process(target=write_maps, args=(folder, arguments.bins, int(folder.name)))
            writer.start()
            writer.join()
        measure("tadloom", "call", folders[0] / "map.cool", "--region", "scaffold_0", "-o", Path(scratch, "compiled"))
        finished, draft = map(costs, folders)
    rows = [
        {
            "step": step,
            "CPU s, 24": one.cpu_s,
            "CPU s, draft": draft[step].cpu_s,
            "time ratio": draft[step].cpu_s / one.cpu_s,
        }
        | {"ms a scaffold": 1000 * (draft[step].cpu_s - one.cpu_s) / arguments.scaffolds}
        | {"MB, 24": one.peak_mb, "MB, draft": draft[step].peak_mb, "memory ratio": draft[step].peak_mb / one.peak_mb}
        for step, one in finished.items()
    ]
    print_table(f"{arguments.bins:,} bins in 24 chromosomes and in {arguments.scaffolds:,} scaffolds", rows)


if __name__ == "__main__":
    main()
