"""Maps that break the model of counts: none may give confident nonsense."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, uniform_filter

import tadloom

N = 400
DISTANCE = np.abs(np.subtract(*np.indices((N, N))))
BLOCKS = np.equal(*np.indices((N, N)) // 25)


def counts(rates):
    upper = np.triu(np.random.default_rng(0).poisson(rates / (DISTANCE + 1)))
    return (upper + np.triu(upper, 1).T).astype(float)


def called(matrix, resolution="25kb"):
    return tadloom.call(matrix, chrom="chr1", resolution=resolution, nproc=1)


def baited():
    baits = np.random.default_rng(1).random(N) < 0.08
    return counts(30 * np.where(np.logical_or.outer(baits, baits), 20, 1))


@pytest.mark.parametrize(
    ("make", "cause", "domains"),
    [
        (lambda: gaussian_filter(counts(2), 1.5), "smoothed", 0),
        (lambda: uniform_filter(counts(20), 3).clip(0), "smoothed", 0),
        (lambda: gaussian_filter(counts(300 * (1 + 2 * BLOCKS)), 1), "smoothed", 10),
        (lambda: np.log2(1 + counts(300 * (1 + 2 * BLOCKS))), "logarithms", 10),
        (baited, "uneven coverage", None),
    ],
)
def test_the_flaw_is_named_and_nothing_is_tested(make, cause, domains):
    result = called(make())
    (warning,) = result.run["warnings"]
    assert cause in warning
    if domains is not None:
        assert len(result.domains) >= domains if domains else result.domains.empty
    assert result.boundaries.qvalue.isna().all()
    assert result.domains.qvalue.isna().all()
    assert result.scores.pvalue.isna().all()


@pytest.mark.parametrize("factor", [1, 0.0137])
def test_counts_and_their_multiples_are_tested(factor):
    result = called(factor * counts(300 * (1 + 2 * BLOCKS)))
    assert result.run["warnings"] == []
    assert (result.domains.qvalue < 0.01).sum() == 16


def test_bins_too_coarse_for_tads_are_named():
    result = called(counts(300 * (1 + 2 * BLOCKS)), "2.5Mb")
    assert "Bins of 2.5 Mb are too coarse" in result.run["warnings"][0]
    assert result.domains.qvalue.isna().all()


def test_missing_short_contacts_are_named():
    result = called(counts(300 * (1 + 2 * BLOCKS)) * (DISTANCE > 3))
    assert result.run["warnings"] == ["The map lacks its contacts under 100 kb, so small domains cannot be called."]


def test_a_cut_is_named_and_the_calls_are_tested():
    result = called(counts(300 * (1 + 2 * BLOCKS)) * (DISTANCE < 36))
    assert result.run["warnings"] == ["The map's contacts are cut off near 900 kb, so no longer domain can be called."]
    assert (result.domains.qvalue < 0.01).sum() == 16


def test_advice_leaves_enough_bins():
    (warning,) = called(counts(2)[:60, :60], "1kb").run["warnings"]
    assert "pool samples" in warning
    assert "-r " not in warning
