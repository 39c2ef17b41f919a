"""`tadloom consensus` of up to 100 simulated samples on a Dask scheduler with two workers: the driver's memory."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from common import print_table
from processes import measure

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# In a process of its own, because Linux counts this one's peak memory in that of the commands that it measures.
SIMULATE = """
import sys, pathlib, numpy as np
from tadloom.simulation.changes import replicate
from tadloom.simulation.chromosome import draw_chromosome
from tadloom.simulation.simulate import write_cool
rng = np.random.default_rng(0)
genome = [draw_chromosome(f"chr{number}", 800, 50_000, rng) for number in range(1, 5)]
for number in range(int(sys.argv[2])):
    write_cool(pathlib.Path(sys.argv[1], f"{number}.cool"), [replicate(each, rng) for each in genome], 1e7, rng)
"""


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """The address of a scheduler with two workers, all on loopback."""
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], *2 * [["worker", "--nthreads", "1", "--no-nanny"]]):
            command = [sys.executable, "-m", "dask", *role, *LOCAL, "--scheduler-file", "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        while not (folder / "scheduler.json").exists():
            time.sleep(0.5)
        time.sleep(0.5)
        yield json.loads((folder / "scheduler.json").read_text())["address"]


def consensus(folder: Path, samples: int, address: str) -> dict:
    sheet, output = folder / "samples.tsv", folder / f"consensus-{samples}"
    sheet.write_text("sample\tpath\n" + "".join(f"s{number}\t{number}.cool\n" for number in range(samples)))
    cost = measure("tadloom", "consensus", "--samples", sheet, "--scheduler", address, "-o", output)
    tables = sum(path.stat().st_size for path in output.glob("*.tsv")) / 2**20
    return {
        "samples": samples,
        "wall s": cost.wall_s,
        "driver CPU s": cost.cpu_s,
        "driver MB": cost.peak_mb,
        "tables MB": tables,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[10, 30, 100])
    sizes = parser.parse_args().samples
    with tempfile.TemporaryDirectory() as scratch:
        measure("python", "-c", SIMULATE, scratch, max(sizes))
        with cluster(Path(scratch)) as address:
            consensus(Path(scratch), 2, address)  # The workers start and import.
            rows = [consensus(Path(scratch), size, address) for size in sizes]
    print_table("Samples of 160 Mb and 10 million contacts each, at 50 kb", rows)
