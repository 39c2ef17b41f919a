import numpy as np
import pytest
from scipy import stats

from tadloom.comparing.tadloom.model import scales_of
from tadloom.comparing.tadloom.regression import FLOOR, Regression, fit_rows, solve
from tadloom.signal.strength import Measured

ROWS = 4000


def design_of(*sizes):
    return np.repeat(np.eye(len(sizes)), sizes, axis=0)


def fitted(measured, design, n_conditions):
    return fit_rows(measured, Regression.of(design, np.eye(n_conditions, design.shape[1])))


def pvalues_of(fit, min_change=0.0):
    return fit.exceeds(*fit.contrast(0, fit.means.shape[1] - 1), min_change)


def noisy(design, between, seed=0, rows=ROWS):
    """Rows without change. `between` may differ from row to row."""
    rng = np.random.default_rng(seed)
    counting = rng.uniform(0.02, 0.08, (rows, 1)) ** 2 * rng.uniform(0.5, 2, len(design))
    return Measured(rng.normal(0.8, np.sqrt(counting + between**2)), counting)


@pytest.mark.parametrize("sizes", [(2, 2), (1, 3), (3, 4), (2, 2, 2)])
@pytest.mark.parametrize("spread", [0, 0.4])
def test_pvalues_are_uniform_with_overdispersed_replicates(sizes, spread):
    design = design_of(*sizes)
    between = 0.15 * np.random.default_rng(1).lognormal(0, spread, (ROWS, 1))
    fit = fitted(noisy(design, between), design, len(sizes))
    assert fit.noise["library_sd"] == pytest.approx(0.15, rel=0.15)
    assert stats.kstest(pvalues_of(fit), "uniform").statistic < 0.035
    assert 0.004 < (pvalues_of(fit) < 0.01).mean() < 0.017


@pytest.mark.parametrize("sizes", [(2, 2), (2, 2, 2, 2)])
def test_a_change_of_exactly_the_minimum_is_called_at_most_at_the_nominal_rate(sizes):
    design = design_of(*sizes)
    values, counting = noisy(design, 0.1)
    values[:, len(design) // 2 :] += 0.3
    assert 0.015 < (pvalues_of(fitted(Measured(values, counting), design, len(sizes)), 0.3) < 0.05).mean() < 0.065


def test_the_estimate_is_weighted_least_squares_and_a_batch_term_removes_batch_effects():
    plain, batch = design_of(3, 3), np.array([1, 1, -1, 1, -1, -1])
    design = np.column_stack([plain, batch])
    values, counting = noisy(design, 0.05)
    measured = Measured(values + np.random.default_rng(2).normal(0, 0.3, (ROWS, 1)) * batch, counting)
    fit = fitted(measured, design, 2)
    root = (counting[0] + fit.noise["library_sd"] ** 2) ** -0.5
    np.testing.assert_allclose(fit.means[0], np.linalg.lstsq(design * root[:, None], measured.value[0] * root)[0][:2])
    assert fit.contrast(0, 1)[1].mean() < fitted(measured, plain, 2).contrast(0, 1)[1].mean() / 2
    assert 0.03 < (pvalues_of(fit) < 0.05).mean() < 0.065


@pytest.mark.parametrize(("between", "floor"), [(0.03, FLOOR), (0, 0)])
def test_without_replicates_only_parts_of_one_library_escape_the_floor(between, floor):
    design = design_of(1, 1)
    values, counting = measured = noisy(design, between)
    fit = fitted(measured, design, 2)
    assert (fit.noise["model"], fit.noise["library_sd"]) == ("floor", pytest.approx(floor))
    scores = np.diff(values)[:, 0] / np.sqrt(counting.sum(axis=1) + 2 * floor**2)
    np.testing.assert_allclose(pvalues_of(fit), 2 * stats.norm.sf(np.abs(scores)), rtol=1e-3)


@pytest.mark.parametrize("rows", [0, 1, 2, 5])
@pytest.mark.parametrize("sizes", [(1, 1), (2, 2), (1, 2, 1)])
def test_few_rows_and_unmeasured_ones(rows, sizes):
    design = design_of(*sizes)
    values, counting = noisy(design, 0.1, rows=rows)
    values[:1, 0] = np.nan
    pvalues = pvalues_of(fitted(Measured(values, counting), design, len(sizes)), 0.2)
    assert np.isnan(pvalues).tolist() == [row == 0 and sizes[0] == 1 for row in range(rows)]


def test_scales_are_those_planted_whatever_a_few_rows_do():
    rng, planted = np.random.default_rng(3), np.array([0.8, 1, 1.2, 1])
    values = rng.uniform(0.4, 1.5, (300, 1)) * planted + rng.normal(0, 0.03, (300, 4))
    values[:30, 3] *= 3
    scales = np.exp(scales_of(Measured(values, np.full(values.shape, 1e-3))).value)
    np.testing.assert_allclose(scales / scales[1], planted, rtol=0.03)


def test_absorbed_blocks_equal_a_term_for_each():
    individuals, conditions = np.array([0, 0, 1, 1, 2, 2, 3]), np.eye(2)[[0, 1, 0, 1, 0, 1, 0]]
    values, variances = noisy(conditions, 0.1, rows=3)
    solved = solve(values, variances, Regression.of(conditions, np.eye(2), individuals))
    full, means = (
        np.column_stack([conditions, np.eye(4)[individuals]]),
        np.column_stack([np.eye(2), np.full((2, 4), 0.25)]),
    )
    for row, root in enumerate(variances**-0.5):
        inverse = np.linalg.pinv(full * root[:, None])
        coefficients = inverse @ (values[row] * root)
        np.testing.assert_allclose(solved.means[row], means @ coefficients)
        np.testing.assert_allclose(solved.covariance[row], means @ inverse @ inverse.T @ means.T)
        assert solved.squares[row] == pytest.approx((((values[row] - full @ coefficients) * root) ** 2).sum())
