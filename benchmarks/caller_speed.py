"""Speed and memory of the default caller: beside cooltools, on a genome at 10 kb, and on chromosome 1 at 1 kb."""

import tempfile
from pathlib import Path

from common import parser, print_table
from processes import (
    Cost,
    cooltools_steps,
    cooltools_suite,
    first_and_second_call,
    measure,
    simulated,
    tadloom_call,
    together,
)

READ_BANDS = """
import sys, hictkpy
file = hictkpy.File(sys.argv[1])
for chrom in file.chromosomes():
    file.fetch(chrom, count_type="float64", diagonal_band_width=300).to_coo()
"""
BINS = 303_500
ROUNDS = 5
"""A machine's speed drifts, so the jobs on the genome take turns, and the fastest run of each counts."""
DOMAINS_ALONE = "--no-loops", "--no-compartments"


def rows(costs: dict[str, Cost], peer: str) -> list[dict]:
    return [
        {"run": name, "wall (s)": cost.wall_s, "CPU (s)": cost.cpu_s, "peak (MB)": round(cost.peak_mb)}
        | {f"wall over {peer}": cost.wall_s / costs[peer].wall_s}
        for name, cost in costs.items()
    ]


def beside_cooltools(path: Path, resolution: int, title: str, with_balancing: bool) -> None:
    """The peer is timed with 1 and with 2 processes, and the faster counts."""
    first, second = first_and_second_call(path)
    steps = [cooltools_steps(path, resolution, nproc, converge=with_balancing) for nproc in (1, 2)]
    balance, insulation = (min(each) for each in zip(*steps, strict=True))
    costs = {"tadloom, first run": first, "tadloom": second, "cooltools insulation": insulation}
    costs["tadloom, domains alone"] = tadloom_call(path, *DOMAINS_ALONE)
    costs["cooltools insulation, expected-cis, dots, eigs-cis"] = min(
        cooltools_suite(path, resolution, n) for n in (1, 2)
    )
    if with_balancing:
        assert "convergence" not in balance.stderr, "cooler balance did not converge, so its time says nothing"
        costs["cooler balance + cooltools insulation"] = together(balance, insulation)
    print_table(title, rows(costs, "tadloom"))


def genome_round(genome: Path) -> dict[str, Cost]:
    return {
        "hictkpy reading the band": measure("python", "-c", READ_BANDS, genome),
        "tadloom, 2 processes": tadloom_call(genome, "-p", 2),
        "domains alone": tadloom_call(genome, "-p", 2, *DOMAINS_ALONE),
    }


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--genome", type=Path, help="a simulated human genome at 10 kb (default: make one)")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        one = simulated(Path(scratch, "one"), "10kb", 4.4e7, "135Mb")
        beside_cooltools(one, 10_000, "A simulated chromosome at 10 kb that is balanced already", with_balancing=False)
        real = options.shared / "data/maps/GM12878.chr20.25kb.cool"
        beside_cooltools(real, 25_000, "GM12878 chr20 at 25 kb", with_balancing=True)

        genome = options.genome or simulated(Path(scratch, "genome"), "10kb", 1e9, "human")
        rounds = [genome_round(genome) for _ in range(ROUNDS)]
        costs = {name: min(each[name] for each in rounds) for name in rounds[0]}
        print_table("A genome at 10 kb with a billion contacts", rows(costs, "hictkpy reading the band"))
        print(f"\n{1000 * costs['tadloom, 2 processes'].cpu_s / BINS:.3f} ms of CPU a bin")

        cost = tadloom_call(simulated(Path(scratch, "fine"), "1kb", 8e7, "249Mb"))
        print(f"\nChromosome 1 at 1 kb: {cost.wall_s:.0f} s, {cost.peak_mb:.0f} MB")
