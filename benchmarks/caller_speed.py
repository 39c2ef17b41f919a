"""Speed and memory of the default caller on a simulated human genome at 10 kb, and on chromosome 1 at 1 kb."""

import argparse
import tempfile
from pathlib import Path

from common import print_table
from processes import Cost, cooltools_insulation, first_and_second_call, measure, simulated, tadloom_call

READ_BANDS = """
import sys, hictkpy
file = hictkpy.File(sys.argv[1])
for chrom in file.chromosomes():
    file.fetch(chrom, count_type="float64", diagonal_band_width=300).to_coo()
"""
BINS = 303_500


def rows(costs: dict[str, Cost], peer: str) -> list[dict]:
    return [
        {"run": name, "wall (s)": cost.wall_s, "CPU (s)": cost.cpu_s, "peak (MB)": round(cost.peak_mb)}
        | {f"wall over {peer}": cost.wall_s / costs[peer].wall_s}
        for name, cost in costs.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genome", type=Path, help="a simulated human genome at 10 kb (default: make one)")
    genome = parser.parse_args().genome
    with tempfile.TemporaryDirectory() as scratch:
        few = simulated(Path(scratch, "few"), "10kb", 1.2e8, "135Mb", "115Mb", "107Mb")
        first, second = first_and_second_call(few, "-p", 2)
        costs = {"tadloom, first run": first, "tadloom": second}
        costs["cooler balance + cooltools insulation"] = cooltools_insulation(few, 10_000, nproc=2)
        print_table("Three chromosomes at 10 kb, 2 processes", rows(costs, "tadloom"))

        genome = genome or simulated(Path(scratch, "genome"), "10kb", 1e9, "human")
        costs = {"hictkpy reading the band": measure("python", "-c", READ_BANDS, genome)}
        costs["tadloom, 2 processes"] = cost = tadloom_call(genome, "-p", 2)
        print_table("A genome at 10 kb with a billion contacts", rows(costs, "hictkpy reading the band"))
        print(f"\n{1000 * cost.cpu_s / BINS:.3f} ms of CPU a bin")

        cost = tadloom_call(simulated(Path(scratch, "fine"), "1kb", 8e7, "249Mb"))
        print(f"\nChromosome 1 at 1 kb: {cost.wall_s:.0f} s, {cost.peak_mb:.0f} MB")
