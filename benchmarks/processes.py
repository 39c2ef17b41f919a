"""The cost of whole processes: tadloom's, and that of its peer, cooler balance plus cooltools insulation."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """User and system time of the process and its workers."""
    peak_mb: float
    """Of the largest single process. Linux counts the caller's own peak in it, so keep the caller small."""
    stderr: str


def measure(*command: object, **environment: str) -> Cost:
    """Run a program of this Python environment, with one thread for each process. A failure ends the benchmark."""
    program = Path(sys.executable).parent / str(command[0])
    start = time.perf_counter()
    with subprocess.Popen(
        [program, *map(str, command[1:])],
        env=os.environ | ONE_THREAD | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        stderr = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{stderr}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_mb, stderr)


def tadloom_call(path: Path, *options: object, **environment: str) -> Cost:
    """`tadloom call`, from file to tables."""
    with tempfile.TemporaryDirectory() as scratch:
        return measure("tadloom", "call", path, "-o", Path(scratch, "calls"), *options, **environment)


def simulated(folder: Path, resolution: str, contacts: float, *lengths: str) -> Path:
    """A map from `tadloom simulate`, made in a process of its own so that this one stays small."""
    sizes = [f"--length={length}" for length in lengths]
    measure("tadloom", "simulate", *sizes, "-r", resolution, "--contacts", contacts, "-o", folder)
    return folder / "map.cool"


def first_and_second_call(path: Path, *options: object) -> tuple[Cost, Cost]:
    """`tadloom call` with an empty cache of compiled code, and again with what that left."""
    with tempfile.TemporaryDirectory() as cache:
        return tadloom_call(path, *options, NUMBA_CACHE_DIR=cache), tadloom_call(path, *options, NUMBA_CACHE_DIR=cache)


def cooltools_steps(path: Path, resolution: int, nproc: int = 1, converge: bool = True) -> tuple[Cost, Cost]:
    """`cooler balance` and `cooltools insulation` with a window of 10 bins, on a copy of a .cool file.

    Without `converge`, balancing stops early: it is then only there to give the file weights.
    """
    with tempfile.TemporaryDirectory() as scratch:
        copy, table = shutil.copyfile(path, Path(scratch, "map.cool")), Path(scratch, "insulation.tsv")
        return (
            measure("cooler", "balance", "--force", "-p", nproc, *([] if converge else ["--max-iters", 2]), copy),
            measure("cooltools", "insulation", "-p", nproc, "-o", table, copy, 10 * resolution),
        )


def cooltools_suite(path: Path, resolution: int, nproc: int) -> Cost:
    """`insulation`, `expected-cis`, `dots`, and `eigs-cis` at 100 kb. Balancing and coarsening are not counted."""
    with tempfile.TemporaryDirectory() as scratch:
        fine, coarse, out = shutil.copyfile(path, f"{scratch}/fine.cool"), f"{scratch}/coarse.cool", f"{scratch}/out"
        measure("cooler", "coarsen", "-k", 100_000 // resolution, "-o", coarse, fine)
        for each in (fine, coarse):
            measure("cooler", "balance", "--force", "--max-iters", 10, each)
        # `dots` fails with pandas 3, so the peer gets an environment of its own.
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, peer := f"{scratch}/peer"], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", peer, "cooltools", "pandas<3"]
        subprocess.run(install, check=True)
        cooltools = f"{peer}/bin/cooltools"
        return together(
            measure(cooltools, "insulation", "-p", nproc, "-o", out, fine, 10 * resolution),
            measure(cooltools, "expected-cis", "-p", nproc, "-o", f"{out}.expected", fine),
            measure(cooltools, "dots", "-p", nproc, "-o", out, fine, f"{out}.expected"),
            measure(cooltools, "eigs-cis", "--n-eigs", 1, "-o", out, coarse),
        )


def together(*steps: Cost) -> Cost:
    wall, cpu, peak, stderr = zip(*steps, strict=True)
    return Cost(sum(wall), sum(cpu), max(peak), "".join(stderr))


def cooltools_insulation(path: Path, resolution: int, nproc: int = 1) -> Cost:
    return together(*cooltools_steps(path, resolution, nproc))
