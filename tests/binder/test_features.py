import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ranksums

from tadloom.band import from_square, to_square
from tadloom.calling.binder import features
from tadloom.calling.binder.features import BAND_WIDTH, N_FEATURES, WINDOWS, edge_features, network_inputs


def decaying_cells(n, width, depth, seed=0):
    """Shallow counts have many ties and zeros."""
    distance = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return from_square(np.random.default_rng(seed).poisson(depth / (1 + distance)), width)


def square(matrix, edge, w):
    return matrix[max(edge - w, 0) : edge, edge : edge + w].ravel()


def directionality(matrix, i, w):
    a, b = matrix[i, max(i - w, 0) : i].sum(), matrix[i, i + 1 : i + w + 1].sum()
    e = (a + b) / 2
    return 0 if a == b else np.sign(b - a) * ((a - e) ** 2 + (b - e) ** 2) / e


def rank_sum(matrix, edge, w):
    sides = [matrix[bins, bins] for bins in (slice(max(edge - w, 0), edge), slice(edge, edge + w))]
    triangles = np.concatenate([side[np.triu_indices(len(side), 1)] for side in sides])
    crossing = square(matrix, edge, w)
    return ranksums(crossing, triangles).statistic if len(crossing) and len(triangles) else 0


def direct_features(matrix, edge):
    n = len(matrix)
    return [
        *(square(matrix, np.clip(e, 1, n - 1), w).mean() for w in WINDOWS for e in range(edge - 5, edge + 6)),
        *(directionality(matrix, np.clip(i, 0, n - 1), w) for w in WINDOWS for i in range(edge - 5, edge + 5)),
        *(rank_sum(matrix, edge, w) for w in WINDOWS),
    ]


@pytest.mark.parametrize(("n", "depth"), [(260, 1e5), (260, 3), (12, 50)])
def test_features_equal_a_direct_computation(n, depth):
    cells = decaying_cells(n, BAND_WIDTH, depth)
    features, matrix = edge_features(cells), to_square(cells, 0, n)
    assert features.shape == (n - 1, N_FEATURES) == (n - 1, 220)
    for edge in (1, 2, 6, n // 3, n // 2, n - 5, n - 1):
        np.testing.assert_allclose(features[edge - 1], direct_features(matrix, edge), rtol=1e-5, atol=1e-6)


def test_features_of_a_stretch_ignore_cells_that_leave_it():
    cells = decaying_cells(60, BAND_WIDTH, 100)
    alone = from_square(to_square(cells, 10, 40), BAND_WIDTH)
    np.testing.assert_array_equal(edge_features(cells[10:40]), edge_features(alone))


@given(st.integers(2, 18), st.integers(1, 7), st.sampled_from([0, 2, 1000]), st.integers(1, 20))
def test_rank_sums_equal_scipy_at_every_edge_however_they_are_chunked(n, w, depth, chunk):
    cells = decaying_cells(n, 2 * w, depth)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "CHUNK", chunk)
        scores = features.rank_sum_scores(cells, [w])[:, 0]
    np.testing.assert_allclose(scores, [rank_sum(to_square(cells, 0, n), edge, w) for edge in range(n + 1)], atol=1e-9)


def test_inputs_do_not_depend_on_the_scale_of_the_map():
    cells = decaying_cells(80, BAND_WIDTH, 500)
    inputs = network_inputs(edge_features(cells))
    assert inputs.shape == (79, N_FEATURES)
    np.testing.assert_allclose(network_inputs(edge_features(cells / 1024)), inputs, atol=1e-3)


def test_inputs_of_an_empty_map_are_finite():
    assert np.isfinite(network_inputs(edge_features(np.zeros((20, BAND_WIDTH), np.float32)))).all()
