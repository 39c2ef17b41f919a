from itertools import combinations, pairwise

import infomap
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy

from tadloom.calling.binder.caller import sliding_graphs
from tadloom.calling.binder.communities import (
    best_runs,
    find_communities,
    graph_cost,
    is_one_community,
    module_graph,
    move_nodes,
    run_tables,
)
from tadloom.calling.binder.features import Normalized
from tadloom.runs.study import Study

seeds = st.integers(0, 10_000)


def f(x):
    return (xlogy(x, x) / np.log(2)).sum()


def flows_and_exits(graph, labels):
    weights = graph / graph.sum()
    members = [labels == module for module in np.unique(labels)]
    return np.array([[weights[inside].sum(), weights[inside][:, ~inside].sum()] for inside in members]).T


def code_length(graph, labels):
    flows, exits = flows_and_exits(graph, labels)
    return f(exits.sum()) - 2 * f(exits) + f(flows + exits) - f(graph.sum(axis=0) / graph.sum())


def package_code_length(graph):
    search = infomap.Infomap(two_level=True, num_trials=20, silent=True, seed=1)
    rows, columns = np.nonzero(np.triu(graph))
    search.add_links(np.column_stack([rows, columns, graph[rows, columns]]))
    return search.run().codelength


def planted_graph(labels, seed=0, between=0.02):
    labels = np.array(labels)
    means = np.where(labels[:, None] == labels, 1, between)
    upper = np.triu(np.random.default_rng(seed).gamma(4, means), 1)
    return (upper + upper.T) / (2 * upper.sum())


@given(seeds, st.integers(2, 12))
def test_cost_is_the_map_equation(seed, n):
    graph, labels = planted_graph(np.arange(n) // 4, seed), np.random.default_rng(seed).integers(0, 3, n)
    cost = graph_cost(module_graph(graph, labels, 3))
    assert cost - f(graph.sum(axis=0)) == pytest.approx(code_length(graph, labels))


@given(seeds)
def test_no_single_move_helps_after_moving_nodes(seed):
    graph, labels = planted_graph(np.arange(10) // 3, seed), np.random.default_rng(seed).integers(0, 4, 10)
    before = code_length(graph, labels)
    count = move_nodes(graph, labels, np.arange(10))
    assert sorted(set(labels)) == list(range(count))
    moves = [np.where(np.arange(10) == node, module, labels) for node in range(10) for module in range(count)]
    assert code_length(graph, labels) <= min(before, *(code_length(graph, moved) for moved in moves)) + 1e-9


@given(seeds, st.integers(2, 4))
def test_best_runs_are_the_best_of_all_cuts(seed, count):
    graph = planted_graph(np.arange(8) // 3, seed, between=0.5)

    def bound(labels):
        flows, exits = flows_and_exits(graph, labels)
        return exits.sum() * np.log2(count) - f(exits) + f(flows + exits)

    everything = [np.digitize(np.arange(8), cuts) for cuts in combinations(range(1, 8), count - 1)]
    labels = best_runs(*run_tables(graph), count)
    assert all(b - a in (0, 1) for a, b in pairwise(labels))
    assert bound(labels) == pytest.approx(min(map(bound, everything)))


@pytest.mark.parametrize(
    "labels",
    [[0] * 12, [0] * 7 + [1] * 9, [0] * 6 + [1] * 8 + [0] * 5 + [2] * 7, [0, 1, 2] * 8, np.arange(90) // 9],
    ids=["one", "two runs", "split community", "interleaved", "ten runs"],
)
def test_planted_communities_are_found_with_the_packages_code_length(labels):
    graph = planted_graph(labels)
    found = find_communities(graph)
    np.testing.assert_array_equal(found, labels)
    assert code_length(graph, found) == pytest.approx(package_code_length(graph))


@given(seeds, st.floats(0.01, 0.5))
def test_the_quick_test_agrees_with_the_search(seed, between):
    graph = planted_graph(np.arange(14) // 7, seed, between)
    assert is_one_community(graph) == (find_communities(graph).max() == 0)


def test_nodes_without_links_belong_nowhere():
    graph = planted_graph([0] * 6 + [1] * 6)
    graph[3] = graph[:, 3] = 0
    assert find_communities(graph).tolist() == [0, 0, 0, -1, 0, 0, 1, 1, 1, 1, 1, 1]
    assert find_communities(np.zeros((5, 5))).tolist() == [-1] * 5
    assert not is_one_community(np.zeros((5, 5)))


def test_code_length_is_no_worse_than_the_packages_on_real_windows(shared):
    study = Study.open([shared / "data/maps/GM12878.chr20.25kb.cool"], {})
    normalized = Normalized.of(study.maps[0].band(study.regions[0], 200), "scn")
    graphs = [graph for a, b in normalized.stretches for _, graph in sliding_graphs(normalized.cells[a:b], 80)][::5]
    ratios = np.array([code_length(graph, find_communities(graph)) / package_code_length(graph) for graph in graphs])
    assert np.mean(ratios <= 1 + 1e-9) >= 0.95
    assert ratios.max() <= 1.01
