"""How often the test of convergence is significant for calls that are rotated along the genome.

`biology_calibration.py` makes one such test for each rotation, and a few hundred cannot tell 5% from 8%. Here each
chromosome's counts are listed for all its offsets, and a rotation of the genome is a sum of one entry for each.
"""

import numpy as np
import pandas as pd
from common import parser, print_table

import tadloom
from tadloom.biology.convergence import _Sites, default_reach
from tadloom.io.intervals import read_intervals
from tadloom.results.call_set import CallSet, load_calls

ROTATIONS, NULLS = 400_000, 6


def drawn_counts(calls: CallSet, sites: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """The convergent domains, and those with motifs: of the rotated calls, then of shifts of a few of them."""
    counts = np.zeros((1 + NULLS, 2, ROTATIONS))
    for chrom, edges in calls.edges_on.items():
        line = _Sites(sites[sites["chrom"] == chrom], pd.Series([chrom]), default_reach(calls.resolution))
        domains, offsets = calls.domains[calls.domains["chrom"] == chrom], np.arange(len(edges))[:, None]
        first, last = ((np.searchsorted(edges, domains[side]) + offsets) % len(edges) for side in ("start", "end"))
        lengths = edges[last] - edges[first]
        whole = (lengths > 0) & (lengths <= 1.5 * lengths[0])  # The others cross the seam or a gap.
        moves = [(edges[first], lengths, whole)]
        for at in rng.integers(len(edges), size=NULLS):
            moves.append((edges[(first[at] + offsets) % len(edges)], lengths[at], whole[at]))
        for total, (starts, spans, kept) in zip(counts, moves, strict=True):
            left, right = line.at_ends(starts, starts + spans)
            at_offsets = (np.array([left - right == 2, left * right != 0]) & kept).sum(axis=2)
            total += at_offsets[:, rng.integers(len(edges), size=ROTATIONS)]
    return counts


def main() -> None:
    data = parser(__doc__).parse_args().shared / "data"
    calls = load_calls(tadloom.call(data / "maps/GM12878.100kb.cool", nproc=1))
    sites = read_intervals(data / "annotations/motifs/CTCF-sites.bed.gz")
    rotated, *nulls = drawn_counts(calls, sites, np.random.default_rng(0))
    rows = []
    for null in nulls:
        expected = null[0].sum() / null[1].sum()
        excess, shifted = ((convergent - expected * total) / np.sqrt(total) for convergent, total in (rotated, null))
        pvalues = 1 - np.searchsorted(np.sort(shifted), excess) / ROTATIONS
        rows.append({"p <= 0.05": (pvalues <= 0.05).mean(), "p <= 0.01": (pvalues <= 0.01).mean()})
    print_table(f"{ROTATIONS:,} rotations of the calls, against the shifts of {NULLS} of them", rows)


if __name__ == "__main__":
    main()
