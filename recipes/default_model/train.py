"""Train the default method's model, on the training maps and on simulations. It needs PyTorch."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from edge_network import edge_example, train_edges
from mixture import HELD_OUT, draw
from real import RealChromosome, read_training_maps
from span_networks import span_example, train_spans
from thresholds import fit_thresholds

from tadloom.calling.network import SHIPPED, Network
from tadloom.calling.tadloom.caller import Model, load_model
from tadloom.calling.tadloom.edges import EdgeReader, EdgeScorer

CARD = {"method": "tadloom", "name": "tadloom", "held_out_chromosomes": [HELD_OUT]}


def edges(_: None, chromosomes: list[RealChromosome], rng: np.random.Generator) -> Model:
    arrays = train_edges([edge_example(each) for each in draw(chromosomes, seed=0)], rng)
    *layers, head = ((arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in ("read", "join", "compare", "head"))
    scorer = EdgeScorer(EdgeReader(*layers), Network([head[0]], [head[1]], {}))
    return Model(scorer, spans=None, rivals=None, thresholds=None, card=CARD)


def spans(model: Model, chromosomes: list[RealChromosome], rng: np.random.Generator) -> Model:
    examples = (span_example(each, model.edges) for each in draw(chromosomes, seed=2, share=0.6, human=0.35))
    first, rivals = train_spans([each for each in examples if each])
    return replace(model, spans=first, rivals=rivals)


def thresholds(model: Model, chromosomes: list[RealChromosome], rng: np.random.Generator) -> Model:
    return replace(model, thresholds=fit_thresholds(list(draw(chromosomes, seed=3, share=0.1)), model, rng))


STAGES = {"edges": edges, "spans": spans, "thresholds": thresholds}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[3] / "shared")
    parser.add_argument("--output", type=Path, default=SHIPPED / "tadloom.npz")
    parser.add_argument("--start", choices=STAGES, default="edges", help="keep the output's earlier stages")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)
    training = [each for each in read_training_maps(arguments.shared / "data") if each.band.region.chrom != HELD_OUT]
    model = None if arguments.start == "edges" else load_model(arguments.output)
    for name in list(STAGES)[list(STAGES).index(arguments.start) :]:
        torch.manual_seed(0)
        model = STAGES[name](model, training, np.random.default_rng(0))
    model.save(arguments.output)
