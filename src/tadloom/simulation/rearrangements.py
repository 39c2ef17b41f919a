"""Rearrangements planted in a matrix of counts, as they look on the coordinates of the reference."""

import numpy as np

KINDS = ("inversion", "deletion", "duplication", "translocation")


def rearranged(
    upper: np.ndarray, kind: str, start: int, end: int, share: float, rng: np.random.Generator
) -> np.ndarray:
    """An upper triangle in which `share` of the chromosomes have bins `start` to `end - 1` rearranged.

    A duplication is in tandem, and a translocation moves the bins to another chromosome. Each pair of copies of two
    bins gets the contact of its new distance: reads are dropped where that is less, and drawn where it is more.
    """
    bins = np.arange(len(upper))
    before, inside, after = np.split(bins, [start, end])
    molecules = {
        "inversion": [[before, inside[::-1], after]],
        "deletion": [[before, after]],
        "duplication": [[before, inside, inside, after]],
        "translocation": [[before, after], [inside]],
    }[kind]
    coverage = upper.sum(axis=0) + upper.sum(axis=1)
    bias = np.outer(coverage, coverage) / coverage.mean() ** 2
    distance = np.abs(bins[:, None] - bins)
    decay = np.bincount(distance.ravel(), np.triu(upper).ravel()) + 1e-9
    decay /= np.bincount(distance.ravel(), np.triu(bias).ravel()) + 1e-9
    contact = np.zeros(upper.shape)
    for order in map(np.concatenate, molecules):
        places = np.arange(len(order))
        np.add.at(contact, (order[:, None], order), decay[np.abs(places[:, None] - places).clip(max=bins[-1])])
    fold = 1 - share + share * contact / decay[distance]
    # Where two bins gain copies and keep their distance, their own contact is the model; else the average one is.
    kept_apart = np.isin(bins, inside)[:, None] & np.isin(bins, inside)
    gained = (fold - 1).clip(0) * np.where(kept_apart & (fold < 2.5), upper, bias * decay[distance])
    return np.triu(rng.binomial(upper.astype(np.int64), fold.clip(0, 1)) + rng.poisson(gained))
