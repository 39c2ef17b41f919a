"""The default method's kernels, each against a slow and obvious twin."""

from dataclasses import replace

import numpy as np
import pytest

from tadloom.band import to_square
from tadloom.calling.tadloom import edges
from tadloom.calling.tadloom.assembly import CLASSES, REACH, Explained, nested_set
from tadloom.calling.tadloom.caller import shipped_model
from tadloom.calling.tadloom.edges import DISTANCES, PSEUDOCOUNT, Prepared, Profiles, compressed
from tadloom.calling.tadloom.spans import (
    RIVALS_MIRRORED,
    SPAN_MIRRORED,
    candidate_spans,
    edge_context,
    rival_inputs,
    span_inputs,
)
from tadloom.signal.background import ratio
from tadloom.signal.blocks import BlockSums
from tadloom.simulation.chromosome import Style, draw_chromosome, sample_band

N = 240


@pytest.fixture(scope="module")
def prepared():
    rng = np.random.default_rng(1)
    band = sample_band(draw_chromosome("", N, 25_000, rng, Style(domain_size=400_000)), 100, 100, rng)
    missing = rng.random(band.counts.shape) < 0.01
    return Prepared.of(replace(band, counts=band.counts * ~missing, missing=missing))


@pytest.fixture(scope="module")
def candidates(prepared):
    chosen = np.sort(np.random.default_rng(2).choice(prepared.edges, 25, replace=False))
    return chosen, candidate_spans(prepared, chosen)


@pytest.mark.parametrize(("step", "start"), [(1, 30), (4, -2), (4, 150), (8, N - 3)])
def test_profiles_are_sums_over_a_step_and_a_class_of_distances(prepared, step, start):
    observed, expected = (to_square(each, 0, N) / prepared.unit for each in prepared.background.cells(0, N))
    rows, columns = np.indices((N, N))
    wanted = []
    for side in (-1, 1):
        for near, far in zip(DISTANCES[:-1] * step, DISTANCES[1:] * step, strict=True):
            distance = side * (columns - rows)
            cells = (rows >= start) & (rows < start + step) & (distance >= near) & (distance < far)
            wanted.append(np.log((observed[cells].sum() + PSEUDOCOUNT) / (expected[cells].sum() + PSEUDOCOUNT)))
    found = Profiles.of(prepared).inputs(step, start, start + 1)[0]
    np.testing.assert_allclose(found[: len(wanted)], compressed(np.array(wanted)), atol=1e-4)


@pytest.mark.parametrize("step", [1, 4])
def test_structure_is_the_correlation_of_neighbouring_steps_preferences(prepared, step):
    distance = np.arange(N) - np.arange(N)[:, None]

    def per_step(cells, side):
        within = (side * distance >= 2 * step) & (side * distance < 12 * step)
        return np.convolve((to_square(cells, 0, N) / prepared.unit * within).sum(axis=1), np.ones(step), "valid")

    seen, predicted = (np.array([per_step(each, side) for side in (-1, 1)]) for each in prepared.background.cells(0, N))
    preference = np.subtract(*np.log((seen + 1) / (predicted + 1))) * (predicted.min(axis=0) > 0)
    wanted = preference[step:] @ preference[:-step] / (preference @ preference + 1)
    assert 0.1 < Profiles.of(prepared).structure[step] == pytest.approx(wanted, abs=1e-4)


def test_edge_scores_do_not_depend_on_batches(prepared, monkeypatch):
    whole = shipped_model().edges.log_odds(prepared)
    monkeypatch.setattr(edges, "_BATCH", 37)
    np.testing.assert_allclose(shipped_model().edges.log_odds(prepared), whole, atol=1e-3)


def test_mirrored_orders_give_the_inputs_of_the_mirrored_map(prepared, candidates):
    rng, (ends, spans) = np.random.default_rng(3), candidates
    log_odds, first = rng.normal(size=N + 1), rng.normal(size=len(spans))
    turned = N - spans[:, ::-1]
    order = np.lexsort(turned.T[::-1])
    forward = span_inputs(BlockSums.of(prepared.background), spans, edge_context(ends, log_odds, spans))
    sums = BlockSums.of(Prepared.of(prepared.band.mirrored()).background)
    backward = span_inputs(sums, turned, edge_context(N - ends[::-1], log_odds[::-1], turned))
    np.testing.assert_allclose(forward[:, SPAN_MIRRORED], backward, atol=1e-3)
    np.testing.assert_allclose(
        rival_inputs(spans, first, log_odds)[order][:, RIVALS_MIRRORED],
        rival_inputs(turned[order], first[order], log_odds[::-1]),
        atol=1e-5,
    )


def test_gains_are_differences_in_the_variance_that_innermost_domains_explain(prepared, candidates):
    spans, rng = candidates[1], np.random.default_rng(4)
    sizes = spans[:, 1] - spans[:, 0]
    thresholds = shipped_model().thresholds
    explained = Explained.of(prepared, spans, np.ones(len(spans)), thresholds)
    observed, expected = (each / prepared.background.decay for each in prepared.background.cells(0, N))
    farthest = min(int(REACH * thresholds.scale * np.average(sizes, weights=sizes)), 100)
    limits = np.unique(np.geomspace(2, farthest, CLASSES + 1).round())
    rows, diagonals = np.indices(observed.shape)
    kind = np.searchsorted(limits, diagonals, side="right")

    def by_domain(chosen):
        group = np.zeros(observed.shape, dtype=int)
        for span in sorted(np.flatnonzero(chosen), key=lambda span: -sizes[span]):
            group[(rows >= spans[span, 0]) & (rows + diagonals < spans[span, 1])] = span + 1
        excess, cells = np.zeros((2, len(spans) + 1, len(limits) + 1))
        np.add.at(excess, (group, kind), observed - expected)
        np.add.at(cells, (group, kind), expected)
        return excess[:, 1:-1], cells[:, 1:-1]

    chosen = nested_set(spans, rng.random(len(spans)) - 0.9)
    gains = explained.gains(chosen)
    for span, (start, end) in enumerate(spans):
        crosses = any(a < start < b < end or start < a < end < b for a, b in spans[chosen])
        if crosses or chosen[span]:
            assert np.isnan(gains[span])
        else:
            (excess, cells), (new_excess, new_cells) = map(
                by_domain, (chosen, chosen | (np.arange(len(spans)) == span))
            )
            parent = (cells - new_cells).sum(axis=1).argmax()
            more = (ratio(new_excess**2, new_cells) - ratio(excess**2, cells)).sum(axis=0)
            means = ratio(new_excess, new_cells)
            signs = np.sign(means[span + 1] - means[parent]) * (new_cells[[span + 1, parent]].min(axis=0) >= 1)
            assert gains[span] == pytest.approx(signs * more @ explained.weights, abs=1e-5)
    assert np.isfinite(gains).sum() > 20
