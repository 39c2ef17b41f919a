"""Time and memory of comparing whole genomes at 10 kb, beside a call, and cooltools insulation on one map."""

import argparse
import tempfile
from pathlib import Path

from common import print_table
from processes import Cost, cooltools_insulation, measure, tadloom_call


def simulate(folder: Path) -> list[Path]:
    """In a process of its own, so that this one stays small."""
    measure("tadloom", "simulate", "--length", "human", "-r", "10kb", "--changes", "--replicates", 1, "-o", folder)
    return sorted(folder.glob("*.cool"))


def compare(pair: list[Path], *options: object) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        return measure("tadloom", "compare", *pair, "-o", f"{scratch}/out", *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genome", type=Path, nargs=2, help="two 10 kb .cool files (default: simulate two)")
    parser.add_argument("--nproc", type=int, default=2)
    parser.add_argument("--no-peer", action="store_true", help="leave out cooltools, which takes longest")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pair = options.genome or simulate(Path(scratch, "maps"))
        processes = "-p", options.nproc
        compare(pair, "--region", "chr1:0-20Mb")  # Compile.
        tadloom_call(pair[0], "--region", "chr1:0-20Mb")
        costs = {
            "call, one map": tadloom_call(pair[0], *processes),
            "pair, tadcompare": compare(pair, "--method", "tadcompare", *processes),
            "pair": compare(pair, *processes),
        }
        peer = None if options.no_peer else cooltools_insulation(pair[0], 10_000, options.nproc)
    rows = [
        {"run": name, "wall s": cost.wall_s, "CPU s": cost.cpu_s, "peak MB": cost.peak_mb}
        | {"CPU / call": cost.cpu_s / costs["call, one map"].cpu_s}
        | ({"CPU / cooltools": cost.cpu_s / peer.cpu_s} if peer else {})
        for name, cost in (costs | ({"cooltools, one map": peer} if peer else {})).items()
    ]
    print_table("Comparing at 10 kb", rows)


if __name__ == "__main__":
    main()
