"""The two-level map equation (Rosvall and Bergstrom 2008) on a dense undirected graph, and moves that lower it.

Weights are symmetric and sum to 1. A module's *flow* is its share of the degree, and its *exit* the share on links
that leave it. With f(x) = x log2 x the code length is

    f(sum of exits) - 2 sum f(exit) + sum f(flow + exit) - sum f(flow of a node).

The last term is the same for every partition, so kernels leave it out and call the rest the *cost*.
"""

import numpy as np

from tadloom.compiled import kernel

MIN_GAIN = 1e-10
"""Bits that a change must save; less is rounding."""


@kernel
def plogp(x: float) -> float:
    return x * np.log2(x) if x > 1e-15 else 0.0


@kernel
def module_cost(flow: float, exit_flow: float) -> float:
    return plogp(flow + exit_flow) - 2 * plogp(exit_flow)


@kernel
def module_links(weights: np.ndarray, labels: np.ndarray, n_modules: int) -> np.ndarray:
    """The weight between each module and each node."""
    links = np.zeros((n_modules, len(labels)))
    for i in range(len(labels)):
        to_module, row = links[labels[i]], weights[i]
        for j in range(len(labels)):
            to_module[j] += row[j]
    return links


@kernel
def module_graph(weights: np.ndarray, labels: np.ndarray, n_modules: int) -> np.ndarray:
    """The graph whose nodes are the modules; the weight within a module is on the diagonal."""
    links = module_links(weights, labels, n_modules)
    graph = np.zeros((n_modules, n_modules))
    for module in range(n_modules):
        for j in range(len(labels)):
            graph[module, labels[j]] += links[module, j]
    return graph


@kernel
def graph_cost(graph: np.ndarray) -> float:
    """The cost of a partition, from its module graph."""
    cost = all_exits = 0.0
    for module in range(len(graph)):
        flow = 0.0
        for other in range(len(graph)):
            flow += graph[module, other]
        cost += module_cost(flow, flow - graph[module, module])
        all_exits += flow - graph[module, module]
    return cost + plogp(all_exits)


@kernel
def renumber(labels: np.ndarray) -> int:
    """Number the modules from 0 in order of their first nodes, in place, and count them."""
    numbers = np.zeros(len(labels) + 1, np.int64)
    count = 0
    for i in range(len(labels)):
        if numbers[labels[i]] == 0:
            count += 1
            numbers[labels[i]] = count
        labels[i] = numbers[labels[i]] - 1
    return count


@kernel
def move_nodes(weights: np.ndarray, labels: np.ndarray, order: np.ndarray) -> int:
    """Move single nodes, in place, to the linked module that saves most, until none moves. Counts the modules left.

    Nodes are visited as in `order`, a permutation of at least as many numbers as there are nodes.
    """
    n, n_modules = len(labels), renumber(labels)
    links = module_links(weights, labels, n_modules)
    degree, flow, exits, cost = np.zeros(n), np.zeros(n_modules), np.zeros(n_modules), np.zeros(n_modules)
    for module in range(n_modules):
        for i in range(n):
            degree[i] += links[module, i]
            flow[module] += links[module, i]
            exits[module] += links[module, i] * (labels[i] != module)
    all_exits = 0.0
    for module in range(n_modules):
        cost[module] = module_cost(flow[module], exits[module])
        all_exits += exits[module]

    moved = n_modules > 1
    while moved:
        moved = False
        for i in order:
            if i >= n:
                continue
            home, outward = labels[i], degree[i] - weights[i, i]
            home_change = 2 * (links[home, i] - weights[i, i]) - outward
            home_cost = module_cost(flow[home] - degree[i], exits[home] + home_change)
            best, best_change, best_cost = home, 0.0, 0.0
            to_beat = plogp(all_exits) + cost[home] - home_cost - MIN_GAIN
            for module in range(n_modules):
                if module == home or links[module, i] < 1e-14:
                    continue
                change = outward - 2 * links[module, i]
                new_cost = module_cost(flow[module] + degree[i], exits[module] + change)
                total = plogp(all_exits + home_change + change) + new_cost - cost[module]
                if total < to_beat:
                    best, best_change, best_cost, to_beat = module, change, new_cost, total
            if best != home:
                moved, labels[i] = True, best
                all_exits += home_change + best_change
                flow[home], exits[home], cost[home] = flow[home] - degree[i], exits[home] + home_change, home_cost
                flow[best], exits[best], cost[best] = flow[best] + degree[i], exits[best] + best_change, best_cost
                row, old, new = weights[i], links[home], links[best]
                for j in range(n):
                    old[j] -= row[j]
                    new[j] += row[j]
    return renumber(labels)
