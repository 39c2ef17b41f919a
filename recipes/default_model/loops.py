"""Fitting the prior that a span is a loop, on the training maps of K562 and IMR-90."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from real import LOOPS
from scipy import optimize, special
from scipy.spatial import KDTree

from tadloom.calling.loops import candidates, log_ratios
from tadloom.calling.tadloom.caller import Model, TadloomCaller
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.signal.background import fit_background
from tadloom.signal.noise import count_unit

CHIA_PET = "loops/K562.CTCF-ChIAPET.hg19.bedpe.gz"
CHROMS, SHARES, WIDTH = ("chr16", "chr17"), (1, 0.2, 0.03), 160
REACH = 37_500
"""A known loop confirms a span if both of its anchors are this near."""
SENSITIVITY = 0.95
"""The share of true loops that the known ones are taken to hold."""


def known_loops(data: Path, cell: str, chrom: str) -> np.ndarray:
    """The middles of the anchors of K562's CTCF ChIA-PET and, for IMR-90, of its HiCCUPS loops too."""
    tables = [pd.read_table(data / CHIA_PET, header=None, usecols=range(6), comment="#")]
    if cell == "IMR90":
        tables.append(pd.read_table(data / LOOPS[cell], usecols=range(6), dtype=str))
    rows = np.vstack(tables)
    own = np.isin(rows[:, [0, 3]], [chrom, chrom.removeprefix("chr")]).all(axis=1)
    return np.sort(rows[own][:, [1, 2, 4, 5]].astype(int).reshape(-1, 2, 2).mean(axis=2))


def loop_examples(data: Path, model: Model, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A row for each span: whether it is confirmed, how often moved ones are, its dot's evidence, and its features."""
    caller = TadloomCaller(model=model)
    for cell in ("K562", "IMR90"):
        contact_map = open_map(data / f"panel/training/{cell}.chr16-19.25kb.cool")
        for chrom in CHROMS:
            band = contact_map.band(Region(chrom, 0, contact_map.chromsizes[chrom]), WIDTH)
            known = KDTree(known_loops(data, cell, chrom))
            for share in SHARES:
                background = fit_background(band.thinned(share, rng))
                found = candidates(background, count_unit(background), caller(background.band, background))
                moves = [0, *(side * steps * REACH for side in (-1, 1) for steps in range(10, 41, 6))]
                hits = [known.query(found.spans * band.resolution + move, p=np.inf)[0] <= REACH for move in moves]
                yield np.c_[hits[0], np.mean(hits[1:], axis=0), log_ratios(found.corners), found.features]


def fit_prior(rows: np.ndarray) -> np.ndarray:
    """By maximum likelihood. A span is confirmed either by chance or because it is a loop."""
    confirmed, chance, evidence, features = rows[:, 0] > 0, rows[:, 1].clip(0.003, 0.9), rows[:, 2], rows[:, 3:]

    def loss(weights: np.ndarray) -> float:
        expected = chance + (1 - chance) * SENSITIVITY * special.expit(features @ weights[1:] + weights[0] + evidence)
        return -np.log(np.where(confirmed, expected, 1 - expected)).sum()

    return optimize.minimize(loss, np.zeros(features.shape[1] + 1)).x[1:]
