import numpy as np
import pytest

from tadloom.band import from_square, to_square
from tadloom.calling.binder.caller import (
    best_of_runs,
    consensus_filter,
    contact_graph,
    count_votes,
    extend_left,
    piece_ends,
    sliding_graphs,
)

PAPER = (0.77, 85, 80, 30, 0)


def blocks(*sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return from_square(np.where(labels[:, None] == labels, 0.1, 0.001), 200)


def test_contact_graph_drops_inner_diagonals_and_caps_weights():
    cells = np.random.default_rng(0).random((30, 8)).astype(np.float32)
    upper = np.triu(np.minimum(to_square(cells, 5, 25), 0.5), 2)
    np.testing.assert_array_equal(contact_graph(cells, 5, 25, 2, 0.5), upper + upper.T)


@pytest.mark.parametrize(
    ("modules", "ends"),
    [
        ("aaaabbbb", [0, 4, 8]),
        ("aaabaaacccc", [0, 7, 11]),  # A hole of one bin is filled.
        ("aaa.aaacccc", [0, 7, 11]),
        ("aaabbaaa", [0, 3, 5, 8]),  # A larger hole splits.
        ("aabbcccc", [4, 8]),  # Pieces under 3 bins are dropped,
        ("ababababcccc", [8, 12]),  # and so are patchy ones.
        ("....", []),
    ],
)
def test_pieces(modules, ends):
    labels = np.array([".abc".index(letter) - 1 for letter in modules])
    assert np.flatnonzero(piece_ends(labels)).tolist() == ends


@pytest.mark.parametrize("window", [40, 60, 80])
def test_votes_fall_on_block_edges_and_not_on_window_ends(window):
    votes = count_votes(blocks(23, 21, 27, 24, 22), window, seed=0)
    assert np.flatnonzero(votes).tolist() == [23, 44, 71, 95]
    assert votes.max() == 20


@pytest.mark.parametrize(("window", "step"), [(8, 4), (20, 10), (200, 10), (400, 20)])
def test_windows_cover_the_whole_stretch(window, step):
    starts = [start for start, _ in sliding_graphs(np.zeros((505, 2), np.float32), window)]
    assert starts[:2] == [0, step]
    assert starts[-1] + window == 505


def test_each_class_of_votes_has_its_own_threshold():
    scores = np.tile(np.arange(0.005, 1, 0.01), 6)
    votes = np.repeat([0, 1, 2, 3, 8, 9], 100)
    passed = consensus_filter(np.append(scores, np.nan), np.append(votes, 1), PAPER)
    assert passed[:-1].reshape(6, 100).sum(axis=1).tolist() == [23, 15, 20, 70, 70, 100]
    assert not passed[-1]


def test_the_best_of_a_long_run_stays_even_in_its_middle():
    scores = np.array([0.1, 0.8, 0.85, 0.95, 0.9, 0.8, 0.1, 0.9])
    assert best_of_runs(scores > 0.77, scores).tolist() == [3, 7]


def test_extension_goes_on_inside_a_community_and_stops_at_its_end():
    domains = extend_left(blocks(20, 20), [0, 8, 20, 22, 30, 40], seed=0)
    inside_blocks = {(0, 8), (8, 20), (0, 20), (22, 30), (20, 30), (30, 40), (22, 40), (20, 40)}
    assert inside_blocks <= set(domains)
    assert not [(start, end) for start, end in domains if end - start < 4 or (start < 20 and end > 22)]
