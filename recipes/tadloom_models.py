"""Train the default method's four networks on IMR-90 (chr1-19 and X) and on simulations.

The span networks are told the edge networks' scores, so they come last.
"""

import argparse
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from planted import planted_band

import tadloom
from tadloom.band import Band
from tadloom.calling.network import SHIPPED, Network, load_network
from tadloom.calling.tadloom.edges import Prepared, score_edges
from tadloom.calling.tadloom.patches import EDGE_INPUTS, band_width
from tadloom.calling.tadloom.spans import candidate_edges, candidate_spans, span_batches
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.training.fitting import Plan, fit

ROLES = ("edge-anchors", "edge-blocks", "span-loops", "span-blocks")
CHROMS = [f"chr{name}" for name in (*range(1, 20), "X")]
MAPS = ("maps/IMR90.100kb.cool", "maps/IMR90.chr2-8-48Mb.40kb.cool")
THINNING = (1, 0.3, 0.1, 0.05, 0.02, 0.01, 0.003)
SIMULATIONS, GROUPS = 1000, 10
"""Simulations are dealt into groups, which are split like chromosomes."""

Examples = tuple[str, int, np.ndarray, np.ndarray]
"""Chromosome, resolution, inputs and labels."""


def read_loops(data: Path) -> pd.DataFrame:
    """The midpoints of the two anchors of each of Rao et al.'s HiCCUPS loops."""
    table = pd.read_table(data / "annotations/domains/IMR90.hiccups.txt.gz", dtype={"chr1": str})
    start, end = (table.x1 + table.x2) // 2, (table.y1 + table.y2) // 2
    return pd.DataFrame({"chrom": "chr" + table.chr1, "start": start, "end": end})


def train_anchors(data: Path, path: Path) -> None:
    """What `tadloom train` does, with loop anchors counting for half, and CTCF and RAD21 peaks for a quarter each."""
    loops = read_loops(data)
    anchors = pd.concat([loops.assign(end=loops.start + 1), loops.assign(start=loops.end, end=loops.end + 1)])
    peaks = [anchors, anchors, *(data / f"annotations/peaks/IMR90.{name}.narrowPeak.gz" for name in ("CTCF", "RAD21"))]
    print(tadloom.train([data / name for name in MAPS], peaks=peaks, region=CHROMS, output=path, force=True, nproc=1))


def planted_edges(rng: np.random.Generator) -> Iterator[Examples]:
    for number in range(SIMULATIONS):
        band, domains = planted_band(rng)
        edges = np.unique(domains)
        edges = np.rint(edges + rng.uniform(-0.1, 0.1, len(edges)))  # An edge in mid-bin goes to either side.
        prepared = Prepared.of(band)
        yield f"group{number % GROUPS}", 0, prepared.inputs(), np.isin(prepared.edges, edges)


def looped_spans(data: Path, networks: list[Network], rng: np.random.Generator) -> Iterator[Examples]:
    loops = read_loops(data)
    for contact_map in (open_map(data / name) for name in MAPS):
        for chrom in [chrom for chrom in CHROMS if chrom in contact_map.chromsizes]:
            band = contact_map.band(Region(chrom, 0, contact_map.chromsizes[chrom]), band_width(contact_map.resolution))
            truth = loops[loops.chrom == chrom][["start", "end"]].to_numpy() / band.resolution
            for share in THINNING:
                yield chrom, band.resolution, *span_examples(band.thinned(share, rng), truth, networks, False, rng)


def planted_spans(networks: list[Network], rng: np.random.Generator) -> Iterator[Examples]:
    for number in range(SIMULATIONS):
        yield f"group{number % GROUPS}", 0, *span_examples(*planted_band(rng), networks, True, rng)


def span_examples(
    band: Band, truth: np.ndarray, networks: list[Network], plain: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The candidate spans, each read in one direction. For each true span, the nearest within a bin is positive."""
    prepared = Prepared.of(band)
    scores = score_edges(prepared, *networks)
    if plain:
        scores = replace(scores, log_odds=scores.block_log_odds)
    edges = candidate_edges(prepared, scores, -1)
    spans = candidate_spans(prepared, edges)
    if not plain:  # At 100 kb most spans are far longer than any loop; a tenth of those is plenty.
        spans = spans[(np.diff(spans)[:, 0] * band.resolution < 1_600_000) | (rng.random(len(spans)) < 0.1)]
    labels = np.zeros(len(spans), dtype=bool)
    if not len(spans):
        return np.zeros((0, 0)), labels
    distance = np.abs(spans[:, None] - truth).max(axis=2)
    labels[distance.argmin(axis=0)[distance.min(axis=0) <= 1]] = True
    batches = span_batches(prepared, scores, edges, spans)
    return np.vstack([np.where(rng.random((len(both[0]), 1)) < 0.5, *both) for _, _, both in batches]), labels


def train(parts: Iterable[Examples], plan: Plan, path: Path) -> None:
    parts = [part for part in parts if len(part[3])]
    examples = pd.concat(
        pd.DataFrame({"label": labels, "chrom": chrom, "resolution": resolution, "original": True})
        for chrom, resolution, _, labels in parts
    )
    network, report = fit(examples, np.vstack([part[2] for part in parts]), plan, seed=0)
    card = {"method": "tadloom", "name": path.stem, "held_out_auc": float(report.auc[1])}
    replace(network, card=card | network.card).save(path)
    print(report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    parser.add_argument("--only", nargs="+", choices=ROLES, default=ROLES)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    data, paths = arguments.shared / "data", {role: arguments.output / f"tadloom-{role}.npz" for role in ROLES}

    def edge_networks() -> list[Network]:
        return [load_network(paths[role], "tadloom", EDGE_INPUTS) for role in ("edge-blocks", "edge-anchors")]

    for role in [role for role in ROLES if role in arguments.only]:
        rng = np.random.default_rng(ROLES.index(role))
        if role == "edge-anchors":
            train_anchors(data, paths[role])
        elif role == "edge-blocks":
            train(planted_edges(rng), Plan((96, 24), weight_decay=0.02, members=2), paths[role])
        elif role == "span-loops":
            train(looped_spans(data, edge_networks(), rng), Plan((48, 12), weight_decay=0.1, members=4), paths[role])
        else:
            train(planted_spans(edge_networks(), rng), Plan((64, 16), weight_decay=0.02, members=2), paths[role])


if __name__ == "__main__":
    main()
