"""The options that choose among domains, and what `call` measures beside its calls."""

import numpy as np
import pandas as pd
import pybigtools
import pytest

import tadloom
from tadloom.band import row_sums, to_square
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.signal.background import balanced, fit_background
from tadloom.signal.insulation import directionality, equalised, insulation
from tadloom.simulation.chromosome import draw_chromosome, sample_band


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tadloom.simulate(length="25Mb").write(tmp_path_factory.mktemp("simulated") / "maps") / "map.cool"


@pytest.fixture(scope="module")
def usual(path):
    return tadloom.call(path, nproc=1)


def test_sizes_choose_among_the_usual_domains_and_keep_the_boundaries(path, usual):
    chosen = tadloom.call(path, min_size="300kb", max_size=1_000_000, nproc=1)
    wanted = usual.domains[(usual.domains.end - usual.domains.start).between(300_000, 1_000_000)]
    assert 0 < len(wanted) < len(usual.domains)
    assert chosen.domains.id.tolist() == wanted.id.tolist()
    assert chosen.domains.strength.tolist() == wanted.strength.tolist()
    assert set(chosen.domains.parent.dropna()) <= set(chosen.domains.id)
    assert set(usual.boundaries.query("score > 0").position) <= set(chosen.boundaries.position)
    lone = ~chosen.boundaries.position.isin([*chosen.domains.start, *chosen.domains.end])
    assert lone.any()
    assert ((chosen.boundaries.boundary_level == 0) == lone).all()


@pytest.mark.parametrize("method", ["tadloom", "binder"])
def test_a_flat_set_does_not_overlap_and_covers_the_map(path, method):
    domains = tadloom.call(path, flat=True, method=method, region="chr1:0-7Mb", nproc=1).domains
    assert (domains.start.to_numpy()[1:] >= domains.end.to_numpy()[:-1]).all()
    assert (domains.end - domains.start).sum() > 4_500_000


def test_no_domain_of_the_wanted_size_is_said(path):
    warnings = tadloom.call(path, max_size="30kb", nproc=1).run["warnings"]
    assert warnings == ["No domain of the wanted size or kind was found."]


def test_insulation_is_the_mean_of_the_diamond():
    rng = np.random.default_rng(0)
    background = fit_background(sample_band(draw_chromosome("", 200, 25_000, rng), 100, 100, rng))
    square = np.pad(to_square(balanced(equalised(background)), 0, 200), 6, constant_values=np.nan)
    square[np.abs(np.subtract(*np.indices(square.shape))) < 2] = np.nan
    diamonds = np.array([square[edge : edge + 6, edge + 6 : edge + 12].ravel() for edge in range(201)])
    cells = np.isfinite(diamonds).sum(axis=1)
    means = np.where(cells >= 18, np.nansum(diamonds, axis=1) / cells.clip(1), np.nan)
    np.testing.assert_allclose(insulation(background, 6), np.log2(means / np.nanmedian(means)), atol=1e-5)


def test_directionality_is_dixons_index_and_turns_at_boundaries(path, usual):
    background = fit_background(open_map(path).band(Region(*usual.run["regions"][0]), 100))
    cells, found = balanced(background), directionality(background, 6)
    indices = {}
    for at in range(6, len(cells) - 6):
        a, b = sum(float(cells[at - d, d]) for d in range(2, 7)), cells[at, 2:7].sum(dtype=float)
        mean = (a + b) / 2
        indices[at] = np.sign(b - a) * ((a - mean) ** 2 + (b - mean) ** 2) / mean
    expected = {at: value for at in list(indices)[1:] if np.isfinite(value := (indices[at - 1] + indices[at]) / 2)}
    assert len(expected) > len(cells) / 2
    np.testing.assert_allclose(found[list(expected)], list(expected.values()), atol=1e-4)

    track, step = usual.scores.set_index(["chrom", "position"]).directionality, usual.run["resolution"]
    edges = usual.boundaries.query("strength > 0.5")
    before, after = (track.reindex(zip(edges.chrom, edges.position + side * step, strict=True)) for side in (-1, 1))
    assert (after.to_numpy() > before.to_numpy()).mean() > 0.8


def test_insulation_is_taken_on_rows_of_equal_sums():
    rng = np.random.default_rng(0)
    background = equalised(fit_background(sample_band(draw_chromosome("", 300, 25_000, rng), 100, 100, rng)))
    sums = row_sums(np.nan_to_num(balanced(background)), 2)[background.measurable]
    np.testing.assert_allclose(sums, sums.mean(), rtol=0.02)


def test_the_window_changes_insulation_and_its_track_but_no_call(path, usual, tmp_path):
    wide = tadloom.call(path, window="3Mb", nproc=1)
    pd.testing.assert_frame_equal(wide.domains, usual.domains)
    assert wide.scores.insulation.corr(usual.scores.insulation) < 0.9
    assert usual.boundaries.insulation.mean() < -0.3
    row = usual.scores.iloc[100]
    track = pybigtools.open(str(usual.write(tmp_path / "out") / "insulation.bw"))
    assert track.values(row.chrom, row.position, row.position + 1, fillna=0)[0] == pytest.approx(
        row.insulation, abs=1e-5
    )


def test_strength_is_that_of_a_comparison(path, usual):
    compared = tadloom.compare(path, path, nproc=1).changes.merge(usual.boundaries, on=["chrom", "position"])
    assert len(compared) > 0.8 * len(usual.boundaries)
    assert (compared.strength_reference - compared.strength).abs().median() < 0.01
    assert usual.boundaries.standard_error.median() < 0.1
    assert (usual.domains.strength > 0).mean() > 0.9
