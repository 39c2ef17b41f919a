"""What BINDER asks of Infomap: the partition of a dense graph with the shortest code by the two-level map equation.

Weights are symmetric and sum to 1. A module's *flow* is its share of the degree, and its *exit* the share on links
that leave it. With f(x) = x log2 x the code length is

    f(sum of exits) - 2 sum f(exit) + sum f(flow + exit) - sum f(flow of a node).

The last term is the same for every partition, so kernels leave it out and call the rest the *cost*.

Communities on a chromosome are mostly runs of bins, so the best runs for each number of modules are found directly, by
dynamic programming, and then refined. A start from many short runs, which merge
freely, finds the partitions that are not made of runs.
"""

from collections.abc import Iterator
from functools import lru_cache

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


PATIENCE = 2
"""How many further numbers of runs are tried after the best so far."""
SHORT_RUN = 4
ONE_MODULE_COST = 0.0


def find_communities(matrix: np.ndarray, seed: int = 0) -> np.ndarray:
    """The module of each node of a symmetric matrix with an empty diagonal; -1 for a node without links."""
    linked, weights = _linked_part(matrix)
    best, least = np.zeros(len(weights), np.int64), ONE_MODULE_COST
    for labels, cost in _local_optima(weights, seed):
        if cost < least - MIN_GAIN:
            best, least = labels, cost
    modules = np.full(len(matrix), -1)
    modules[linked] = best
    return modules


def is_one_community(matrix: np.ndarray, seed: int = 0) -> bool:
    """Whether `find_communities` finds exactly one module. It stops at the first partition that is better."""
    _, weights = _linked_part(matrix)
    return len(weights) > 0 and all(cost >= ONE_MODULE_COST - MIN_GAIN for _, cost in _local_optima(weights, seed))


def _linked_part(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that have links, and the weights among them, scaled to sum to 1."""
    degree = matrix.sum(axis=1)
    linked = degree.nonzero()[0]
    if len(linked) < len(matrix):
        matrix = matrix.take(linked, axis=0).take(linked, axis=1)
    return linked, matrix / degree.sum()


def _local_optima(weights: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, float]]:
    """Refined partitions with their costs: from 2, 3, ... runs while more runs help, and then from short runs."""
    n = len(weights)
    order = _visiting_order(n, seed)
    own_costs, exits = run_tables(weights)
    least, best_count = ONE_MODULE_COST, 1
    for count in range(2, n // 2 + 1):
        if count > best_count + PATIENCE:
            break
        labels = best_runs(own_costs, exits, count)
        cost = _refine(weights, labels, order)
        if cost < least - MIN_GAIN:
            least, best_count = cost, count
        yield labels, cost
    labels = np.arange(n) // SHORT_RUN
    yield labels, _refine(weights, labels, order)


@lru_cache(maxsize=512)
def _visiting_order(n: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(n)


@kernel
def run_tables(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At `[start, end]`, for the run of those nodes as a module: its own codebook's cost, and its exit."""
    n = len(weights)
    own_costs, exits = np.zeros((n + 1, n + 1)), np.zeros((n + 1, n + 1))
    degree, to_earlier = np.zeros(n), np.zeros(n)
    for start in range(n - 1, -1, -1):
        for j in range(n):
            degree[start] += weights[start, j]
        flow = inside = 0.0
        for last in range(start, n):
            to_earlier[last] += weights[start, last]
            flow += degree[last]
            inside += 2 * to_earlier[last]
            exits[start, last + 1] = flow - inside
            own_costs[start, last + 1] = plogp(2 * flow - inside) - plogp(flow - inside)
    return own_costs, exits


@kernel
def best_runs(own_costs: np.ndarray, exits: np.ndarray, count: int) -> np.ndarray:
    """The best partition into `count` runs, if naming a module costs log2(count) bits.

    That bounds the index codebook from above, is exact for two modules, and makes the cost a sum over runs.
    """
    n, bits = len(exits) - 1, np.log2(count)
    totals = np.zeros((count + 1, n + 1))
    totals.fill(np.inf)
    totals[0, 0] = 0.0
    for run in range(count):
        for start in range(run, n if run else 1):
            before, best = totals[run, start], totals[run + 1, start + 1 :]
            own, leaving = own_costs[start, start + 1 :], exits[start, start + 1 :]
            for k in range(len(best)):
                best[k] = min(best[k], before + own[k] + bits * leaving[k])
    labels, end = np.zeros(n, np.int64), n
    for run in range(count - 1, 0, -1):
        first, least = run, np.inf
        for start in range(run, end):
            total = totals[run, start] + own_costs[start, end] + bits * exits[start, end]
            if total < least:
                first, least = start, total
        for i in range(first, end):
            labels[i] = run
        end = first
    return labels


def _refine(weights: np.ndarray, labels: np.ndarray, order: np.ndarray) -> float:
    """Move nodes and then whole modules, in place, until neither helps. Returns the cost."""
    while (n_modules := move_nodes(weights, labels, order)) > 1:
        graph = module_graph(weights, labels, n_modules)
        groups = np.arange(n_modules)
        if n_modules == 2 or move_nodes(graph, groups, order) == n_modules:  # One module is always a candidate.
            return graph_cost(graph)
        labels[:] = groups[labels]
    return ONE_MODULE_COST
