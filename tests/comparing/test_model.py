import numpy as np
import pytest
from scipy import stats

from tadloom.comparing.tadloom.model import FLOOR, fit_model
from tadloom.signal.strength import Measured

ROWS = 4000


def design_of(*sizes):
    return np.repeat(np.eye(len(sizes)), sizes, axis=0)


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
    fit = fit_model(noisy(design, between), design, len(sizes))
    assert fit.noise["library_sd"] == pytest.approx(0.15, rel=0.15)
    for pvalues in (fit.overall(0), fit.contrast(1, 0).pvalue):
        assert stats.kstest(pvalues, "uniform").statistic < 0.035
        assert 0.004 < (pvalues < 0.01).mean() < 0.017


@pytest.mark.parametrize("sizes", [(2, 2), (2, 2, 2, 2)])
def test_a_change_of_exactly_the_minimum_is_called_at_most_at_the_nominal_rate(sizes):
    design = design_of(*sizes)
    values, counting = noisy(design, 0.1)
    values[:, len(design) // 2 :] += 0.3
    assert 0.015 < (fit_model(Measured(values, counting), design, len(sizes)).overall(0.3) < 0.05).mean() < 0.065


def test_the_estimate_is_weighted_least_squares_and_a_batch_term_removes_batch_effects():
    plain, batch = design_of(3, 3), np.array([1, 1, -1, 1, -1, -1])
    design = np.column_stack([plain, batch])
    values, counting = noisy(design, 0.05)
    measured = Measured(values + np.random.default_rng(2).normal(0, 0.3, (ROWS, 1)) * batch, counting)
    fit = fit_model(measured, design, 2)
    root = (counting[0] + fit.noise["library_sd"] ** 2) ** -0.5
    np.testing.assert_allclose(fit.means[0], np.linalg.lstsq(design * root[:, None], measured.value[0] * root)[0][:2])
    assert fit.contrast(1, 0).error.mean() < fit_model(measured, plain, 2).contrast(1, 0).error.mean() / 2
    assert 0.03 < (fit.overall(0) < 0.05).mean() < 0.065


@pytest.mark.parametrize(("between", "floor"), [(0.03, FLOOR), (0, 0)])
def test_without_replicates_only_parts_of_one_library_escape_the_floor(between, floor):
    design = design_of(1, 1)
    values, counting = measured = noisy(design, between)
    fit = fit_model(measured, design, 2)
    assert (fit.noise["model"], fit.noise["library_sd"]) == ("floor", pytest.approx(floor))
    scores = np.diff(values)[:, 0] / np.sqrt(counting.sum(axis=1) + 2 * floor**2)
    np.testing.assert_allclose(fit.overall(0), 2 * stats.norm.sf(np.abs(scores)), rtol=1e-3)


@pytest.mark.parametrize("rows", [0, 1, 2, 5])
@pytest.mark.parametrize("sizes", [(1, 1), (2, 2), (1, 2, 1)])
def test_few_rows_and_unmeasured_ones(rows, sizes):
    design = design_of(*sizes)
    values, counting = noisy(design, 0.1, rows=rows)
    values[:1, 0] = np.nan
    pvalues = fit_model(Measured(values, counting), design, len(sizes)).overall(0.2)
    assert np.isnan(pvalues).tolist() == [row == 0 for row in range(rows)]
