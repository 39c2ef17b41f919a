from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from tadloom.band import Band, from_square, row_sums, to_square
from tadloom.fdr import qvalues
from tadloom.genome import Region
from tadloom.signal import blocks
from tadloom.signal.background import _BiasSums, balanced, fit_background, segments
from tadloom.signal.noise import ENOUGH, count_unit, depth_of, resolution_needed


def band_of(counts, missing=None):
    return Band(Region("chr1", 0, len(counts) * 10_000), 10_000, counts.astype(np.float32), missing)


def featureless(n=400, width=70, scale=300, seed=0):
    rng = np.random.default_rng(seed)
    bias = rng.lognormal(0, 0.3, n)
    bias[[5, 6, n // 2]] = 0
    distance = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return band_of(from_square(rng.poisson(scale * np.outer(bias, bias) / (1 + distance)), width)), bias


def test_band_arrays_stand_for_a_symmetric_matrix():
    band, _ = featureless(n=30, width=12)
    square = to_square(band.counts, 0, 30)
    np.testing.assert_array_equal(row_sums(band.counts), square.sum(axis=1))
    np.testing.assert_array_equal(to_square(band.mirrored().counts, 0, 30), square[::-1, ::-1])


@pytest.mark.parametrize(("n", "width"), [(40, 15), (12, 30), (1100, 20)])
def test_sums_of_biases_and_cells_equal_numpy(n, width):
    band, _ = featureless(n=n, width=width)
    inside = np.add.outer(np.arange(n), np.arange(width)) < n
    missing = inside & (np.random.default_rng(1).random(inside.shape) < 0.1)
    background = fit_background(band_of(band.counts * ~missing, missing))
    bias, decay = background.bias, background.decay
    products = from_square(np.outer(bias, bias), width) * ~missing
    sums = _BiasSums(background.band)
    np.testing.assert_allclose(sums.per_diagonal(bias), products.sum(axis=0), 1e-5, 1e-9)
    weights = to_square(~missing * decay * (np.arange(width) >= 2), 0, n)
    np.testing.assert_allclose(sums.per_bin(bias, decay * (np.arange(width) >= 2)), weights @ bias)
    np.testing.assert_allclose(background.cells(3, 9)[1], (products * decay)[3:9], rtol=1e-5)
    np.testing.assert_allclose(balanced(background), band.counts / np.where(products, products, np.nan), rtol=1e-5)


@pytest.mark.parametrize("missing_share", [0, 0.2])
def test_background_recovers_the_biases_and_matches_the_margins(missing_share):
    band, bias = featureless()
    missing = np.random.default_rng(1).random(band.counts.shape) < missing_share
    background = fit_background(band_of(band.counts * ~missing, missing))
    np.testing.assert_array_equal(background.measurable, bias > 0)
    assert np.corrcoef(background.bias, bias)[0, 1] > 0.99
    np.testing.assert_allclose(row_sums(background.expected, 2), row_sums(background.observed, 2), rtol=1e-3)
    np.testing.assert_allclose(background.expected.sum(axis=0), background.observed.sum(axis=0), rtol=1e-3)


@given(*[st.lists(st.integers(-5, 45), min_size=2, max_size=4).map(sorted)] * 2)
def test_block_sums_equal_slices_of_the_matrix(rows, columns):
    background = fit_background(featureless(n=40, width=40)[0])
    found = blocks.BlockSums.of(background, unit=2).grid(np.array([rows]), np.array([columns]))
    rows, columns = np.clip(rows, 0, 40), np.clip(columns, 0, 40)
    for sums, cells in zip(found, (background.observed, background.expected), strict=True):
        upper = np.triu(to_square(cells, 0, 40), 1) / 2
        for r, c in np.ndindex(sums[0].shape):
            assert sums[0, r, c] == pytest.approx(
                upper[rows[r] : rows[r + 1], columns[c] : columns[c + 1]].sum(), abs=0.01
            )


def test_batches_give_the_sums_of_the_whole(monkeypatch):
    monkeypatch.setattr(blocks, "BATCH_BINS", 37)
    background, edges = fit_background(featureless()[0]), np.arange(0, 401, 3)
    cuts = edges[:, None] + np.array([-9, 0, 9])
    parts = [sums.grid(cuts[batch], cuts[batch])[0] for batch, sums in blocks.in_batches(background, 1, edges, 9, 9)]
    np.testing.assert_allclose(np.vstack(parts), blocks.BlockSums.of(background).grid(cuts, cuts)[0])


@pytest.mark.parametrize("factor", [1, 7, 0.00123])
def test_count_unit_finds_the_scale_of_the_values(factor):
    band, _ = featureless()
    assert count_unit(fit_background(band_of(band.counts * factor))) == pytest.approx(factor, rel=0.08)


def test_depth_of_a_normalised_map_is_that_of_its_counts():
    band, _ = featureless()
    assert depth_of(replace(band, counts=band.counts / 977)).per_bin == pytest.approx(depth_of(band).per_bin, rel=0.08)


def test_resolution_needed_is_the_finest_multiple_that_suffices():
    assert resolution_needed(ENOUGH, 25_000) == 25_000
    assert resolution_needed(ENOUGH / 2.5, 25_000) == 75_000
    assert resolution_needed(ENOUGH / 1.7, 7000) == 14_000
    assert resolution_needed(ENOUGH / 50, 100_000) is None
    assert resolution_needed(ENOUGH / 25, 1000, coarsest=2000) is None


def test_only_long_runs_of_empty_bins_are_gaps():
    measurable = np.array([bin_ == "x" for bin_ in ".xx..xx...xx."])
    assert segments(measurable, 25_000) == [(1, 7), (10, 12)]
    assert segments(measurable, 1000) == [(1, 12)]
    assert segments(measurable, 1_000_000) == [(1, 3), (5, 7), (10, 12)]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.integers(0, 20))
def test_qvalues_equal_scipy(pvalues, unseen):
    expected = false_discovery_control(pvalues + [1.0] * unseen)[: len(pvalues)]
    np.testing.assert_allclose(qvalues([*pvalues, np.nan], len(pvalues) + unseen), [*expected, np.nan])
