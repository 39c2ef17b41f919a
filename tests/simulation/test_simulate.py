import cooler
import numpy as np
import pytest

import tadloom
from tadloom.band import to_square
from tadloom.simulation.chromosome import Style, draw_chromosome, rates, sample_pixels


@pytest.mark.parametrize("scale", [3, 3000], ids=["proposed contacts", "every cell"])
def test_streamed_counts_have_the_planted_rates(scale):
    rng = np.random.default_rng(0)
    chromosome = draw_chromosome("chr1", 900, 50_000, rng, Style(floor=0.001))
    counts, means = np.zeros((900, 900)), np.triu(to_square(scale * rates(chromosome, 900), 0, 900))
    for rows, columns, values in sample_pixels(chromosome, scale, rng):
        counts[rows, columns] += values
    assert not counts[means == 0].any()
    observed, expected = (each.reshape(30, 30, 30, 30).sum(axis=(1, 3)) for each in (counts, means))
    zscores = (observed - expected)[expected > 0] / np.sqrt(expected[expected > 0])
    assert abs(zscores.mean()) < 0.2
    assert 0.85 < zscores.std() < 1.15


def test_cooler_reads_the_map_and_a_seed_fixes_it(tmp_path):
    folders = [
        tadloom.simulate(length=["8Mb", "5Mb"], contacts=1e6, seed=seed).write(tmp_path / name)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    ]
    first, again, other = (cooler.Cooler(str(folder / "map.cool")) for folder in folders)
    pixels = first.pixels()[:]
    assert first.chromsizes.to_dict() == {"chr1": 8_000_000, "chr2": 5_000_000}
    assert first.info["sum"] == pixels["count"].sum() == pytest.approx(1e6, rel=0.02)
    assert np.triu(first.matrix(balance=False)[:]).sum() == first.info["sum"]
    assert pixels.equals(again.pixels()[:])
    assert not pixels.equals(other.pixels()[:])


def test_a_time_course_comes_with_its_sample_sheet(tmp_path):
    folder = tadloom.simulate(length="10Mb", time_points=3, replicates=1).write(tmp_path / "maps")
    assert tadloom.timecourse(samples=folder / "samples.tsv", nproc=1).run["conditions"] == ["time0", "time1", "time2"]


@pytest.mark.parametrize(
    "options",
    [{"replicates": 2}, {"changes": True, "time_points": 3}, {"length": "1kb"}, {"contacts": -1}, {"resolution": 0}],
    ids=str,
)
def test_impossible_designs_are_refused(options):
    with pytest.raises(tadloom.InputError):
        tadloom.simulate(**options)
