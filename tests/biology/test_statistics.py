import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tadloom.biology.statistics import (
    Shifts,
    compare_boundaries,
    compare_genes,
    drawn_sums,
    two_sided,
    upper_tail,
    with_qvalues,
)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(0, 99))
def test_shifted_sums_equal_the_sums_over_moved_rows(lengths, seed):
    rng, chroms = np.random.default_rng(seed), np.repeat(np.arange(len(lengths)), lengths)
    values, rows = rng.integers(100_000, size=(len(chroms), 3)), np.flatnonzero(rng.random(len(chroms)) < 0.3)
    shifts = Shifts.draw(chroms, 20, seed)
    moved = list(shifts.moved(rows))
    np.testing.assert_array_equal(shifts.sums(values, [rows])[0], [values[each].sum(axis=0) for each in moved])
    assert all((chroms[each] == chroms[rows]).all() and len(set(each)) == len(rows) for each in moved)


@pytest.mark.parametrize("size", [5, 45])
def test_independent_draws_follow_the_hypergeometric_law(size):
    values = (np.arange(50) < 20)[:, None].astype(float)
    sums = drawn_sums(values, [np.arange(2), np.arange(size)], 2000, 0)[1, :, 0]
    law = stats.hypergeom(50, 20, size)
    assert (sums.mean(), sums.var()) == pytest.approx((law.mean(), law.var()), abs=0.1)


def test_permutation_pvalues_count_ties_and_are_never_zero():
    null = np.array([1, 2, 2, 3, 4, 5, 6, 7, 8])
    assert (upper_tail(7, null), upper_tail(99, null), two_sided(0, null), two_sided(4, null)) == (0.3, 0.1, 0.2, 1)


def test_qvalues_equal_scipys_within_each_family():
    table = pd.DataFrame({"family": np.resize(["a", "b"], 30), "pvalue": np.random.default_rng(0).random(30) ** 3})
    for _, rows in with_qvalues(table, "family").groupby("family"):
        np.testing.assert_allclose(rows.qvalue, stats.false_discovery_control(rows.pvalue))


def test_the_rank_sum_between_boundaries_equals_scipys():
    rng = np.random.default_rng(0)
    first = rng.random(300) < 0.4
    values = rng.poisson(3 + first[:, None] * np.array([0, 2]))
    test = compare_boundaries(values, np.repeat([1, 2, 3], 100), first, 999, 0)
    for column in range(2):
        assert test["ranksum_pvalue"][column] == stats.ranksums(values[first, column], values[~first, column]).pvalue
    assert test["pvalue"][0] > 0.05
    assert test["pvalue"][1] == 0.002


def test_shifts_keep_the_test_calibrated_where_neighbouring_genes_are_alike(genes):
    tests = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        values = np.convolve(rng.normal(size=len(genes)), np.ones(25), "same")
        classes = np.where(np.cumsum(rng.random(len(genes)) < 0.05) % 2, "a", "b")
        tests += compare_genes(genes.assign(value=values, kind=classes), "value", "kind", [("a", "b")], 199, seed)
    small = (pd.DataFrame(tests)[["pvalue", "ranksum_pvalue"]] <= 0.05).mean()
    assert small["pvalue"] <= 0.125
    assert small["ranksum_pvalue"] > 0.4
