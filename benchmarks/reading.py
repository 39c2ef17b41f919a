"""Time and peak memory of reading: bands from a genome against hictkpy and cooler, and a dense 25,000-bin text file."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import print_table
from processes import measure

WIDTH = 300
READERS = {
    "tadloom": """
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
m = open_map(path)
total = sum(m.band(Region(c, 0, size), width).counts.sum(dtype=float) for c, size in m.chromsizes.items())
""",
    "hictkpy": """
import hictkpy
f = hictkpy.File(path)
total = sum(f.fetch(c, count_type="float64", diagonal_band_width=width).to_coo().data.sum() for c in f.chromosomes())
""",
    "cooler": """
import cooler
f, total = cooler.Cooler(path), 0
for c in f.chromnames:
    cells = f.matrix(balance=False, as_pixels=True).fetch(c)
    total += cells["count"][cells.bin2_id - cells.bin1_id < width].sum()
""",
}


def bands(genome: Path) -> list[dict]:
    rows = []
    for name, code in READERS.items():
        script = f"import sys\npath, width = {str(genome)!r}, {WIDTH}\n{code}\nprint(int(total), file=sys.stderr)"
        cost = measure("python", "-c", script)
        rows.append({"reader": name, "CPU s": cost.cpu_s, "peak MB": cost.peak_mb, "contacts": cost.stderr.split()[-1]})
    return rows


def write_dense(path: Path, n: int) -> None:
    """A symmetric matrix with no zero in it, the worst case for a reader that keeps non-zero cells."""
    by_distance = np.maximum(1, 300 // (1 + np.arange(n))).astype(str).tolist()
    with path.open("w") as file:
        for row in range(n):
            file.write("\t".join(by_distance[row:0:-1] + by_distance[: n - row]) + "\n")


def dense(n: int) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        write_dense(path := Path(scratch, "dense.txt"), n)
        cost = measure("tadloom", "call", path, "--chrom", "chr1", "-r", "10kb", "-o", Path(scratch, "calls"))
        return [{"bins": n, "file MB": path.stat().st_size // 2**20, "CPU s": cost.cpu_s, "peak MB": cost.peak_mb}]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genome", type=Path, help="a .cool file, such as one from `tadloom simulate`")
    parser.add_argument("--dense-bins", type=int, default=25_000, help="0 to leave the dense file out")
    arguments = parser.parse_args()
    if arguments.genome:
        print_table(f"All bands of {WIDTH} diagonals", bands(arguments.genome))
    if arguments.dense_bins:
        print_table("`tadloom call` on dense text", dense(arguments.dense_bins))
