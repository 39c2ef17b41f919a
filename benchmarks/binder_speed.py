"""Speed of `tadloom call --method binder`, as whole processes: against cooltools, on a first run, and by length."""

import tempfile
from pathlib import Path

from common import parser, print_table
from processes import Cost, cooltools_insulation, first_and_second_call, simulated, tadloom_call

BINDER = ("--method", "binder")
LENGTHS_MB = (30, 60, 120, 240)


def row(name: str, cost: Cost) -> dict:
    return {"run": name, "CPU (s)": cost.cpu_s, "wall (s)": cost.wall_s, "peak (MB)": round(cost.peak_mb)}


def typical_call(path: Path, *options: object) -> Cost:
    """The middle one, by CPU time, of three runs on one process."""
    return sorted((tadloom_call(path, *BINDER, "-p", 1, *options) for _ in range(3)), key=lambda cost: cost.cpu_s)[1]


def against_cooltools(path: Path) -> list[dict]:
    first, _ = first_and_second_call(path, *BINDER, "-p", 1)
    peer = cooltools_insulation(path, 25_000)
    costs = {"cooler balance + cooltools insulation": peer, "binder, first run": first, "binder": typical_call(path)}
    return [
        row(name, cost) | {"times faster": peer.cpu_s / cost.cpu_s, "says it compiles": "Compiling" in cost.stderr}
        for name, cost in costs.items()
    ]


def by_length(genome: Path) -> list[dict]:
    """If the cost is linear, each further megabase adds the same time and memory."""
    rows, before = [], None
    for length in LENGTHS_MB:
        cost = typical_call(genome, "--region", f"chr1:0-{length}Mb")
        added = {"CPU (s) per added Mb": "", "MB per added Mb": ""}
        if before:
            growth = cost.cpu_s - before.cpu_s, cost.peak_mb - before.peak_mb
            added = {name: value / (length / 2) for name, value in zip(added, growth, strict=True)}
        rows.append(row(f"{length} Mb", cost) | added)
        before = cost
    return rows


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--genome", type=Path, help="a simulated human genome at 10 kb (default: make one)")
    arguments.add_argument("--only", choices=["peer", "length", "genome"], help="run one part")
    options = arguments.parse_args()
    if options.only in (None, "peer"):
        print_table("chr20 at 25 kb", against_cooltools(options.shared / "data/maps/GM12878.chr20.25kb.cool"))
    if options.only != "peer":
        with tempfile.TemporaryDirectory() as scratch:
            genome = options.genome or simulated(Path(scratch, "genome"), "10kb", 1e9, "human")
            if options.only in (None, "length"):
                print_table("Simulated chr1 at 10 kb", by_length(genome))
            if options.only in (None, "genome"):
                print_table("Simulated genome at 10 kb", [row("2 processes", tadloom_call(genome, *BINDER, "-p", 2))])
