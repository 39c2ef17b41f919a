"""The time that `tadloom enrich peaks` takes for 10,000 permutations of a genome against 77 files of 40,000 peaks.

The peer, in the same run, is the usual way: move the boundaries, and count overlaps with bioframe. It is timed on a few
permutations and files, and scaled.
"""

import tempfile
import time
from pathlib import Path

import bioframe
import numpy as np
import pandas as pd
from common import parser, print_table
from processes import measure

import tadloom
from tadloom.domains import boundary_levels, hierarchy
from tadloom.simulation.chromosome import draw_chromosome
from tadloom.simulation.simulate import HUMAN_MEGABASES

RESOLUTION, FILES, PEAKS, PERMUTATIONS = 10_000, 77, 40_000, 10_000


def planted_calls(rng: np.random.Generator) -> tadloom.Result:
    """The planted domains of a genome of human size, as a result."""
    sizes = {f"chr{number}": size * 10**6 for number, size in enumerate(HUMAN_MEGABASES, 1)}
    domains, boundaries, scores = [], [], []
    for chrom, size in sizes.items():
        chromosome = draw_chromosome(chrom, size // RESOLUTION, RESOLUTION, rng)
        truth = chromosome.truth()
        domains.append(truth.assign(level=hierarchy(truth["start"], truth["end"]).level))
        positions, levels = boundary_levels(truth["start"], truth["end"])
        spans = {"start": (positions - RESOLUTION // 2).clip(0), "end": (positions + RESOLUTION // 2).clip(max=size)}
        boundaries.append(
            pd.DataFrame({"chrom": chrom, **spans, "position": positions, "score": 1.0, "boundary_level": levels})
        )
        scores.append(
            pd.DataFrame({"chrom": chrom, "position": np.flatnonzero(chromosome.bias) * RESOLUTION, "score": 0.0})
        )
    tables = {"domains": domains, "boundaries": boundaries, "scores": scores}
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
    return tadloom.Result("call", tables, {"resolution": RESOLUTION, "chromsizes": sizes})


def draw_peaks(calls: tadloom.Result, rng: np.random.Generator) -> pd.DataFrame:
    """A narrowPeak table with up to 5% of its peaks at boundaries."""
    planted = rng.integers(PEAKS // 20)
    places = pd.concat(
        [calls.boundaries.sample(planted, random_state=rng), calls.scores.sample(PEAKS - planted, random_state=rng)]
    )
    starts = (places["position"] - rng.integers(500, 5000, PEAKS)).clip(lower=0)
    peaks = places[["chrom"]].assign(start=starts, end=starts + 300, name=".", score=500, strand=".")
    return peaks.assign(signal=rng.gamma(2, 20, PEAKS), p=-1, q=rng.gamma(2, 2, PEAKS), summit=150).sort_values(
        ["chrom", "start"]
    )


def bioframe_seconds(calls: tadloom.Result, peaks: pd.DataFrame, rng: np.random.Generator, repeats: int = 20) -> float:
    """CPU seconds to move the boundaries once and count the peaks of one file at them."""
    start = time.process_time()
    for _ in range(repeats):
        places = calls.scores.sample(len(calls.boundaries), random_state=rng)
        windows = places[["chrom"]].assign(start=places["position"] - 50_000, end=places["position"] + 50_000)
        bioframe.count_overlaps(windows, peaks[["chrom", "start", "end"]])
    return (time.process_time() - start) / repeats


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--null", nargs="+", choices=["shift", "independent"], default=["shift"])
    nulls = arguments.parse_args().null
    rng = np.random.default_rng(0)
    calls, rows = planted_calls(rng), []
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = calls.write(Path(scratch, "calls")), [Path(scratch, f"{n}.narrowPeak") for n in range(FILES)]
        for path in files:
            (peaks := draw_peaks(calls, rng)).to_csv(path, sep="\t", header=False, index=False)
        peer = bioframe_seconds(calls, peaks, rng) * FILES * PERMUTATIONS
        for null in nulls:
            output = Path(scratch, null)
            cost = measure("tadloom", "enrich", "peaks", folder, "--peaks", *files, "--null", null, "-o", output)
            groups = tadloom.load(output).enrichment["group"].nunique()
            times = {"Wall s": cost.wall_s, "CPU s": cost.cpu_s, "Peak MB": round(cost.peak_mb)}
            rows.append({"--null": null, "Groups": groups, **times, "bioframe / tadloom": f"{peer / cost.cpu_s:,.0f}"})
    print_table(f"{len(calls.boundaries):,} boundaries among {len(calls.scores):,} edges, from files to figures", rows)


if __name__ == "__main__":
    main()
