"""Code length and speed of our community search against the infomap package (two levels, 20 trials).

Both get BINDER's voting windows of real maps. Only the package's `run` is timed, not the loading of its links.
"""

import time
from pathlib import Path

import infomap
import numpy as np
from common import parser, print_table

from tadloom.calling.binder import BinderCaller
from tadloom.calling.binder.caller import sliding_graphs
from tadloom.calling.binder.communities import find_communities
from tadloom.calling.binder.features import Normalized
from tadloom.runs.study import Study

MAPS = (
    "formats/cworld-worm-wildtype.10kb.matrix.gz",
    "maps/GM12878.chr20.25kb.cool",
    "maps/GM12878-thinned10pct.chr20.25kb.cool",
    "maps/GM12878-thinned01pct.chr20.25kb.cool",
    "maps/GM12878.chr2-8-48Mb.40kb.cool",
    "maps/GM12878-primary.chr22.50kb.cool",
    "maps/GM12878.100kb.cool",
)


def windows_of(path: Path, at_most: int) -> list[np.ndarray]:
    study, caller, graphs = Study.open([path], {}), BinderCaller(), []
    for region in study.regions:
        normalized = Normalized.of(study.maps[0].band(region, caller.band_width(study.resolution)), "scn")
        for start, end in normalized.stretches:
            found = sliding_graphs(normalized.cells[start:end], caller.window // study.resolution)
            graphs += [graph for _, graph in found if graph.any()]
    return graphs[:: -(-len(graphs) // at_most)]


def package_run(graph: np.ndarray, partition: dict[int, int] | None = None) -> tuple[float, float]:
    """The code length and CPU seconds of the package's search or, given a partition, of only judging that."""
    rows, columns = np.nonzero(np.triu(graph))
    network = infomap.Network()
    network.add_links(np.column_stack([rows, columns, graph[rows, columns]]))
    options = infomap.Options(two_level=True, num_trials=1 if partition else 20, no_infomap=bool(partition), seed=1)
    start = time.process_time()
    return network.run(options=options, initial_partition=partition).codelength, time.process_time() - start


def compare(graphs: list[np.ndarray]) -> list[tuple[float, float, float]]:
    """Per window: our code length over the package's, both as the package computes them, and the two CPU times."""
    start = time.process_time()
    found = [find_communities(graph) for graph in graphs]
    ours, results = (time.process_time() - start) / len(graphs), []
    for graph, modules in zip(graphs, found, strict=True):
        shortest, theirs = package_run(graph)
        length, _ = package_run(graph, {node: module for node, module in enumerate(modules.tolist()) if module >= 0})
        results.append((length / shortest, ours, theirs))
    return results


def summary(name: str, results: list[tuple[float, float, float]]) -> dict:
    ratios, ours, theirs = np.array(results).T
    return {
        "map": name,
        "windows": len(ratios),
        "no worse": np.mean(ratios <= 1 + 1e-9),
        "within 1%": np.mean(ratios <= 1.01),
        "worst ratio": f"{ratios.max():.4f}",
        "ours (ms)": 1000 * ours.mean(),
        "infomap (ms)": 1000 * theirs.mean(),
        "times faster": theirs.sum() / ours.sum(),
    }


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--windows", type=int, default=250, help="the most windows to take from one map")
    options = arguments.parse_args()
    find_communities(1 - np.eye(8))  # Loads the compiled code.
    results = {Path(name).name: compare(windows_of(options.shared / "data" / name, options.windows)) for name in MAPS}
    results["all"] = [result for of_map in results.values() for result in of_map]
    print_table("Community search against infomap", [summary(name, of_map) for name, of_map in results.items()])
