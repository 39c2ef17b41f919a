from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from tadloom.band import to_square
from tadloom.calling.tadloom import TadloomCaller
from tadloom.calling.tadloom.caller import span_tests
from tadloom.calling.tadloom.edges import Prepared
from tadloom.signal.background import fit_background
from tadloom.signal.blocks import BlockSums
from tadloom.signal.breaks import broken_diagonal
from tadloom.simulation.chromosome import Style, draw_chromosome, sample_band

CALLER = TadloomCaller()


def planted(resolution=25_000, n_bins=1200, scale=300, **style):
    rng = np.random.default_rng(3)
    chromosome = draw_chromosome("chr1", n_bins, resolution, rng, Style(**style))
    band = sample_band(chromosome, scale, CALLER.band_width(resolution), rng)
    return band, set(zip(chromosome.domains.start, chromosome.domains.end, strict=True))


def spans_of(band, caller=CALLER):
    calls = caller(band)
    return set(zip(calls.starts.tolist(), calls.ends.tolist(), strict=True))


def edges_of(spans):
    return {edge for span in spans for edge in span}


def f1(one, other):
    return 2 * len(one & other) / (len(one) + len(other))


@pytest.mark.parametrize(
    "kind",
    [{}, {"peak": 0, "stripe": 0}, {"resolution": 10_000, "n_bins": 2500}, {"resolution": 5000, "n_bins": 4000}],
    ids=str,
)
def test_planted_domains_are_found_exactly(kind):
    band, truth = planted(**kind)
    found = spans_of(band)
    assert f1(edges_of(found), edges_of(truth)) > 0.93
    assert f1(found, truth) > 0.85


def test_domains_of_a_few_kilobases_are_found():
    style = {"domain_size": 15_000, "min_size": 6000, "max_size": 30_000, "peak_size": 1000}
    band, truth = planted(resolution=1000, n_bins=800, **style)
    found = spans_of(band)
    assert f1(edges_of(found), edges_of(truth)) > 0.9
    assert f1(found, truth) > 0.8


def test_a_boundary_is_reported_where_no_domain_closes():
    band, _ = planted(resolution=5000, n_bins=300, coverage=0, compartments=0, gaps=False)
    rows, diagonals = np.indices(band.counts.shape)
    across = (rows < 130) & (rows + diagonals >= 130)
    counts = np.random.default_rng(0).binomial(band.counts.astype(int), np.where(across, 0.4, 1))
    assert 130 in CALLER(replace(band, counts=counts.astype(np.float32))).sure_edges


def test_contacts_cut_at_a_ragged_distance_give_the_domains_within_it():
    band, truth = planted(resolution=10_000, n_bins=1500, domain_size=300_000, max_size=700_000, min_size=60_000)
    reach = 110 + 20 * np.sin(np.arange(1500) / 70)
    counts = band.counts * (np.arange(band.width) < reach[:, None])
    assert f1(spans_of(replace(band, counts=counts)), truth) > 0.85


@pytest.mark.parametrize("scale", [5, 100, 10_000])
def test_a_map_without_domains_gives_none_and_honest_pvalues(scale):
    calls = CALLER(planted(n_bins=4000, scale=scale, coverage=0, compartments=0)[0])
    assert len(calls.boundaries) == 0
    assert 0.01 < np.mean(calls.edge_pvalues < 0.05) < 0.06


def test_reversing_cropping_and_rescaling_change_all_but_nothing():
    band, _ = planted()
    spans = spans_of(band)
    assert {(1200 - end, 1200 - start) for start, end in spans_of(band.mirrored())} == spans
    cropped = {(start + 107, end + 107) for start, end in spans_of(replace(band, counts=band.counts[107:]))}
    assert f1(*({span for span in each if span[0] > 200} for each in (spans, cropped))) > 0.97
    assert f1(spans, spans_of(replace(band, counts=band.counts / 1234))) > 0.97


def test_ligation_artefacts_on_the_first_diagonal_are_not_called():
    band, truth = planted()
    counts = band.counts.copy()
    counts[:, 1] = np.rint(counts[:, 1] * np.random.default_rng(0).lognormal(3, 0.7, len(counts)))
    assert f1(edges_of(spans_of(replace(band, counts=counts))), edges_of(truth)) > 0.9


@pytest.mark.parametrize("inside_a_bin", [False, True])
def test_a_broken_diagonal_is_told_from_boundaries(inside_a_bin):
    band, truth = planted(gaps=False)
    rows, diagonals = np.indices(band.counts.shape)
    across = (rows < 600) & (rows + diagonals >= 600 + inside_a_bin)
    counts = np.random.default_rng(0).binomial(band.counts.astype(int), np.where(across, 0.02, 1)).astype(np.float32)
    edges = np.array([600, *(edge for edge in edges_of(truth) if abs(edge - 600) > 2)])
    assert edges[broken_diagonal(fit_background(replace(band, counts=counts)), 1, edges)].tolist() == [600]


def test_span_pvalue_is_binomial():
    background = Prepared.of(planted(n_bins=200, scale=20, coverage=0, gaps=False)[0]).background
    observed, expected = (np.triu(to_square(cells, 0, 200), 1) for cells in (background.observed, background.expected))
    leaving, predicted = (each[45:50, 50:60].sum() + each[50:60, 60:65].sum() for each in (observed, expected))
    pvalue = binom.cdf(
        leaving, leaving + observed[50:60, 50:60].sum(), predicted / (predicted + expected[50:60, 50:60].sum())
    )
    assert span_tests(BlockSums.of(background), np.array([[50, 60]]))[0] == pytest.approx(pvalue, rel=1e-4)


def test_no_domain_spans_the_centromere():
    band, _ = planted()
    counts = band.counts.copy()
    rows, diagonals = np.indices(counts.shape)
    counts[((rows >= 150) & (rows < 156)) | ((rows + diagonals >= 150) & (rows + diagonals < 156))] = 0
    calls = CALLER(replace(band, counts=counts))
    assert not ((calls.starts < 156) & (calls.ends > 150)).any()
    assert np.isnan(calls.edge_scores[150:157]).all()


@pytest.mark.parametrize(("n_bins", "scale"), [(1, 300), (4, 300), (7, 300), (200, 0), (200, 0.01)])
def test_tiny_and_empty_bands_give_no_domains(n_bins, scale):
    assert spans_of(planted(n_bins=n_bins, scale=scale, gaps=False, coverage=0)[0]) == set()


def test_a_higher_min_score_keeps_a_subset_of_the_boundaries():
    band, _ = planted(scale=8, strength=0.35)
    loose, usual, strict = (TadloomCaller(min_score)(band) for min_score in (0.2, 0.5, 0.9))
    assert set() < set(strict.sure_edges) < set(usual.sure_edges) < set(loose.sure_edges)
    for calls, least in ((loose, 0.2), (usual, 0.5), (strict, 0.9)):
        assert np.nanmin(calls.edge_scores[calls.boundaries]) >= least
