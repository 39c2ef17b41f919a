import shutil

import cooler
import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.band import from_square
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.parallel import Runner
from tadloom.plots.pileups import pileups, sum_windows


def pileup(contact_map, positions, bins):
    ((chrom, size),) = contact_map.chromsizes.items()
    windows = pd.DataFrame(
        {"chrom": chrom, "position": positions, "size": 2 * bins * contact_map.resolution, "kind": 0}
    )
    return pileups([[contact_map]], [Region(chrom, 0, size)], windows, 2 * bins, Runner(1))[0, 0]


def test_windows_are_stretched_and_cut_at_the_ends():
    matrix = np.random.default_rng(0).random((20, 20)).astype(np.float32)
    matrix += matrix.T
    total, count = sum_windows(from_square(matrix, 20), np.array([4, 8, -3]), np.array([6, 3, 6]), 6)
    expected = matrix[4:10, 4:10] + np.kron(matrix[8:11, 8:11], np.ones((2, 2))) + np.pad(matrix[:3, :3], (3, 0))
    np.testing.assert_allclose(total, expected, rtol=1e-6)
    assert (count[0, 0], count[5, 5]) == (2, 3)


def test_pileups_show_insulation_and_enrichment(study):
    around, inside = (
        tadloom.plot(study.results["call"], kind=kind, nproc=1).axes[0].images[0].get_array()
        for kind in ("boundary-pileup", "domain-pileup")
    )
    assert around[15:20, 20:25].mean() < -0.3 < 0 < around[10:20, 10:20].mean()
    assert inside[18:30, 42:54].mean() > 0.3 > 0 > inside[6:18, 18:30].mean()


def test_poorly_covered_end_bins_draw_no_triangle():
    """Their few reads lie near the diagonal, where balancing would inflate them."""
    distance = abs(np.subtract.outer(np.arange(300), np.arange(300)))
    counts = 2000 / (1.0 + distance)
    at_end = np.arange(300) >= 292
    counts[at_end] *= 0.03
    counts[:, at_end] *= 0.03
    counts[np.ix_(at_end, at_end)] *= 300
    image = pileup(open_map(counts.round(), resolution=10_000, chrom="chr1"), np.arange(0, 3_000_001, 200_000), 20)
    assert np.nanmax(abs(image)) < 0.05


@pytest.mark.filterwarnings("ignore:Iteration limit")
def test_arbitrary_places_are_flat_and_boundaries_are_as_on_coolers_balanced_map(shared, tmp_path):
    path = shutil.copyfile(shared / "data/panel/maps/fly-S2.chr2L.10kb.cool", tmp_path / "fly.cool")
    flat = pileup(open_map(path), np.arange(0, 23_500_000, 70_000), 50)
    assert max(abs(np.nanmean(np.diagonal(flat, d))) for d in range(2, 90)) < 0.03

    cooler.balance_cooler(cooler.Cooler(str(path)), store=True, max_iters=30)
    matrix = cooler.Cooler(str(path)).matrix().fetch("chr2L")
    expected = np.array([np.nanmean(np.diagonal(matrix, d)) for d in range(100)])
    edges = tadloom.call(path, nproc=1).boundaries.position.to_numpy() // 10_000
    edges = edges[(edges >= 50) & (edges < len(matrix) - 50)]
    distance = abs(np.subtract.outer(np.arange(100), np.arange(100)))
    theirs = np.nanmean([matrix[i - 50 : i + 50, i - 50 : i + 50] for i in edges], axis=0) / expected[distance]
    difference = (pileup(open_map(path), edges * 10_000, 50) - np.log2(theirs))[distance >= 2]
    assert np.sqrt(np.mean(difference**2)) < 0.04


@pytest.mark.parametrize("kind", ["boundary-pileup", "domain-pileup"])
def test_a_pileup_is_split_by_type_of_change(study, kind):
    result = study.results["compare"]
    table, gain = (result.changes, "split") if kind == "boundary-pileup" else (result.domain_changes, "gained")
    axes = tadloom.plot(result, kind=kind, by="change", nproc=1).axes
    place = [ax.get_title("left") for ax in axes].index(f"{gain} ({(table.change == gain).sum()})")
    before, after = (axes[place + row * len(axes) // 2].images[0].get_array() for row in (0, 1))
    if kind == "boundary-pileup":
        assert after[15:20, 20:25].mean() < before[15:20, 20:25].mean() - 0.3
    else:
        assert (
            after[6:18, 18:30].mean() + after[42:54, 54:66].mean()
            < before[6:18, 18:30].mean() + before[42:54, 54:66].mean() - 0.2
        )
