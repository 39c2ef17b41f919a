"""Boundary pileups against those of cooltools: at evenly spaced places, which should be flat, and at our boundaries.

cooltools' pileup needs pandas 2:

    uv run --group benchmark --with 'pandas<3' python benchmarks/pileups.py
"""

import shutil
import tempfile
from pathlib import Path

import cooler
import cooltools
import numpy as np
import pandas as pd
from common import parser, print_table

import tadloom
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.parallel import Runner
from tadloom.plots.pileups import pileups

MAPS = ("panel/maps/fly-S2.chr2L.10kb.cool", "panel/maps/fly-Kc167.chrX.5kb.cool", "maps/GM12878.chr20.25kb.cool")


def compare(path: Path) -> dict[str, object]:
    result, theirs = tadloom.call(path, nproc=1), cooler.Cooler(str(path))
    (region,), step = [Region(*each) for each in result.run["regions"]], theirs.binsize
    bins = int(np.clip(500_000 // step, 10, 50))

    def ours(positions: np.ndarray) -> np.ndarray:
        windows = pd.DataFrame({"chrom": region.chrom, "position": positions, "size": 2 * bins * step, "kind": 0})
        return pileups([[open_map(path)]], [region], windows, 2 * bins, Runner(1))[0, 0]

    flat, image = ours(np.arange(0, region.end, 7 * step)), ours(result.boundaries.position.to_numpy())
    cooler.balance_cooler(theirs, cis_only=True, store=True)
    view = pd.DataFrame([(*region, region.chrom)], columns=["chrom", "start", "end", "name"])
    places = result.boundaries[["chrom"]].assign(
        start=result.boundaries.position, end=result.boundaries.position + step
    )
    expected = cooltools.expected_cis(theirs, view, smooth=False, aggregate_smoothed=False)
    stack = cooltools.pileup(theirs, places.astype({"chrom": object}), view, expected, flank=bins * step)
    reference = np.log2(np.nanmean(stack, axis=0))[:-1, :-1]
    both = np.isfinite(image) & np.isfinite(reference)
    return {
        "map": path.stem,
        "even places: worst diagonal": max(abs(np.nanmean(np.diagonal(flat, d))) for d in range(2, 2 * bins - 5)),
        "boundaries: r": np.corrcoef(image[both], reference[both])[0, 1],
        "boundaries: RMS difference": np.sqrt(np.mean((image - reference)[both] ** 2)),
    }


def main() -> None:
    data = parser(__doc__).parse_args().shared / "data"
    with tempfile.TemporaryDirectory() as scratch:
        rows = [compare(shutil.copyfile(data / name, Path(scratch, Path(name).name))) for name in MAPS]
    print_table("Pileups, in log2", rows)


if __name__ == "__main__":
    main()
