"""Train the default method's model, on the public training maps and on simulations.

uv run --locked --group recipe recipes/default_model/train.py --data DATA_FOLDER
"""

import argparse
import hashlib
import logging
import platform
import subprocess
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from edge_network import calibrated, edge_example, train_edges
from loops import CHIA_PET, fit_prior, loop_examples
from mixture import HELD_OUT, draw
from real import LOOPS, MAPS, PEAKS, read_training_maps
from span_networks import span_example, train_spans
from threadpoolctl import threadpool_limits
from thresholds import fit_thresholds, middle_thresholds

from tadloom.calling.network import SHIPPED
from tadloom.calling.tadloom.caller import Model

FILES = sorted([*MAPS, *(name for names in PEAKS.values() for name in names), *LOOPS.values(), CHIA_PET])
PACKAGES = ("numba", "numpy", "pandas", "scipy", "torch")
CALIBRATION_SHARE, SPAN_SHARE, THRESHOLD_SHARE = 0.04, 0.7, 0.12
"""Of the number of examples that the edge network learns from."""
HUMAN_SPANS = 0.43
"""The span networks get fewer of the human examples, which repeat the same few chromosomes and are slow to label."""


def provenance(data: Path, seed: int, size: float) -> dict[str, Any]:
    """The commit ends in `-dirty` if files differ from it."""
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return {
        "commit": subprocess.check_output(describe, cwd=Path(__file__).parent, text=True).strip(),
        "seed": seed,
        "size": size,
        "data_sha256": {name: hashlib.sha256((data / name).read_bytes()).hexdigest() for name in FILES},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "machine": platform.machine(),
    }


def train(data: Path, seed: int, size: float) -> Model:
    card = {"method": "tadloom", "name": "tadloom", "held_out_chromosomes": [HELD_OUT]} | provenance(data, seed, size)
    chromosomes = [each for each in read_training_maps(data) if each.band.region.chrom != HELD_OUT]

    def stage(number: int, name: str) -> np.random.Generator:
        logging.info("Stage %d of 4: %s", number + 1, name)
        torch.manual_seed(4 * seed + number)
        return np.random.default_rng([seed, number])

    rng = stage(0, "edges")
    edges = train_edges([edge_example(each) for each in draw(chromosomes, rng, size)], size, rng)
    edges = calibrated(edges, draw(chromosomes, rng, size * CALIBRATION_SHARE))
    examples = (
        span_example(each, edges) for each in draw(chromosomes, stage(1, "spans"), size * SPAN_SHARE, HUMAN_SPANS)
    )
    spans, rivals = train_spans([each for each in examples if each], size)
    model = Model(edges, spans, rivals, middle_thresholds(), np.zeros(4), card)
    trials = draw(chromosomes, stage(2, "thresholds"), size * THRESHOLD_SHARE)
    model = replace(model, thresholds=fit_thresholds(trials, model))
    return replace(model, loop_prior=fit_prior(np.vstack(list(loop_examples(data, model, stage(3, "loops"))))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds:\n" + "\n".join(FILES))
    parser.add_argument("--output", type=Path, default=SHIPPED / "tadloom.npz")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=float, default=1.0, help="the share of the examples and updates, for a trial")
    arguments = parser.parse_args()
    if absent := [name for name in FILES if not (arguments.data / name).is_file()]:
        parser.error(f"{arguments.data} lacks {', '.join(absent)}")
    if not arguments.output.parent.is_dir():
        parser.error(f"the folder {arguments.output.parent} does not exist")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)  # Sums are then taken in one order, whatever the number of cores.
    with threadpool_limits(1):
        train(arguments.data, arguments.seed, arguments.size).save(arguments.output)
