import cooler
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadloom.band import from_square, row_sums, to_square
from tadloom.signal.normalization import NORMALIZATIONS, band_product, bin_weights, normalize


def biased_counts(n, width, seed=0):
    rng = np.random.default_rng(seed)
    bias, distance = rng.lognormal(0, 0.4, n), np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return from_square(rng.poisson(300 * np.outer(bias, bias) / (1 + distance)), width)


@given(st.integers(1, 20), st.integers(1, 25), st.integers(0, 2))
def test_band_product_is_the_matrix_product(n, width, first):
    cells, vector = biased_counts(n, width), np.random.default_rng(1).random(n)
    outer = cells * (np.arange(width) >= first)
    np.testing.assert_allclose(band_product(cells, vector, first), to_square(outer, 0, n) @ vector)


@pytest.mark.parametrize(("method", "first"), [("scn", 0), ("kr", 0), ("ice", 2)])
def test_balanced_rows_have_equal_sums_on_a_long_band(method, first):
    usable = np.ones(1500, dtype=bool)
    usable[[0, 40, *range(700, 760)]] = False
    sums = row_sums(normalize(biased_counts(1500, 50), usable, method), first)
    np.testing.assert_allclose(sums[usable], sums[usable].mean(), rtol=1e-4)
    assert not sums[~usable].any()


@pytest.mark.parametrize("method", NORMALIZATIONS)
def test_rows_average_one_at_any_depth(method):
    counts, usable = biased_counts(80, 30), np.ones(80, dtype=bool)
    cells = normalize(counts, usable, method)
    assert row_sums(cells).mean() == pytest.approx(1)
    np.testing.assert_allclose(normalize(counts * 1e-4, usable, method), cells, rtol=1e-4)


def test_scn_is_the_limit_of_scaling_columns_and_rows():
    counts = biased_counts(40, 40)
    matrix = to_square(counts, 0, 40)
    for _ in range(500):
        matrix /= matrix.sum(axis=0)
        matrix /= matrix.sum(axis=1, keepdims=True)
    cells = normalize(counts, np.ones(40, dtype=bool), "scn")
    np.testing.assert_allclose(to_square(cells, 0, 40), (matrix + matrix.T) / 2, rtol=1e-4)


def test_sqrtvc_divides_by_the_roots_of_the_coverage():
    counts = biased_counts(40, 15)
    matrix = to_square(counts, 0, 40)
    expected = matrix / np.sqrt(np.outer(matrix.sum(axis=0), matrix.sum(axis=0)))
    cells = normalize(counts, np.ones(40, dtype=bool), "sqrtvc")
    np.testing.assert_allclose(to_square(cells, 0, 40), expected / expected.sum(axis=0).mean(), rtol=1e-5)


def test_ice_gives_coolers_weights(tmp_path):
    counts = biased_counts(60, 60)
    rows, diagonals = np.nonzero(counts)
    pixels = pd.DataFrame({"bin1_id": rows, "bin2_id": rows + diagonals, "count": counts[rows, diagonals]})
    cooler.create_cooler(str(tmp_path / "map.cool"), cooler.binnify(pd.Series({"chr1": 600}), 10), pixels)
    expected, _ = cooler.balance_cooler(cooler.Cooler(str(tmp_path / "map.cool")), mad_max=0, min_nnz=0, tol=1e-9)
    np.testing.assert_allclose(bin_weights(counts, np.ones(60, dtype=bool), "ice"), expected, rtol=1e-4)


@pytest.mark.parametrize("method", NORMALIZATIONS)
@given(seed=st.integers(0, 1000), filled=st.sampled_from([0, 0.01, 0.05, 0.2]))
def test_a_map_too_sparse_to_balance_stays_finite(method, seed, filled):
    counts = from_square(np.random.default_rng(seed).random((30, 30)) < filled, 12)
    cells = normalize(counts, np.ones(30, dtype=bool), method)
    assert np.isfinite(cells).all()
    assert (cells >= 0).all()
