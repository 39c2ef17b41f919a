"""Fitting the thresholds that join the evidence, by trying each in turn while the others stay."""

import logging
from dataclasses import replace

import numpy as np
from edge_network import edge_labels
from example import Example
from span_networks import planted_spans
from teacher import Teacher, nearest

from tadloom.band import Band
from tadloom.calling.tadloom.assembly import Assembly, Thresholds, nested_set
from tadloom.calling.tadloom.caller import Model, evidence
from tadloom.calling.tadloom.spans import NO_EVIDENCE

TRIED = Thresholds(
    offset=(-0.6, -0.45, -0.3, -0.15, 0, 0.15, 0.3),
    gap_edge=(-3, -2, -1.5, -1, -0.5),
    support=(3, 5, 8, 12, 18),
    supporting=(0.5, 0.6, 0.7, 0.8, 0.9),
    nested=(0.2, 0.25, 0.3, 0.35, 0.4),
    crossing=(0.4, 0.5, 0.6, 0.7, 0.8),
    fit=(5, 10, 15, 20, 30),
    penalty=(0.02, 0.04, 0.055, 0.1, 0.25),
    explaining=(0.3, 0.4, 0.5, 0.6, 0.7),
)
STABILITY_WEIGHT, PLANTED_WEIGHT = 0.1, 0.1
"""Of the F1 between two halves of the reads, and of that against planted domains, beside what the teacher awards."""
CAUTION = 0.1
"""Taken off every boundary's label: a published boundary should be well more likely than not."""
SWEEPS = 3


class Trial:
    """An example with the networks' answers for it and for two halves of its reads."""

    def __init__(self, example: Example, model: Model, rng: np.random.Generator) -> None:
        self.example, band = example, example.band
        half = band.thinned(0.5, rng)
        bands: list[Band] = [band, half, replace(band, counts=band.counts - half.counts)]
        self.answers = [evidence(each, model) for each in bands[: 3 if example.domains is None else 1]]
        self.spans = self.answers[0].spans.spans
        if example.domains is None:
            self.teacher = Teacher(example, self.answers[0].prepared, self.spans)
            self.labels = edge_labels(example, 1) * (self.answers[0].log_odds != NO_EVIDENCE)
        else:
            self.planted = planted_spans(example, self.spans)

    def tally(self, thresholds: Thresholds) -> np.ndarray:
        """Three pairs of numerator and denominator: the teacher's award, stability, and F1 against planted domains."""
        scores = [
            Assembly(each.explained, each.probabilities, thresholds).domains(each.log_odds) for each in self.answers
        ]
        chosen = ~np.isnan(scores[0])
        if self.example.domains is not None:
            return np.array([0, 0, 0, 0, 2 * (chosen & self.planted).sum(), chosen.sum() + len(self.example.domains)])
        earned = self.teacher.earned(nested_set(self.spans, np.nan_to_num(scores[0])), self.labels - CAUTION)
        one, other = (
            each.spans.spans[~np.isnan(found)] for each, found in zip(self.answers[1:], scores[1:], strict=True)
        )
        shared = nearest(one, other, max(1, self.example.scale / 100)).sum()
        return np.array(
            [earned, self.example.band.n_bins / self.example.scale, 2 * shared, len(one) + len(other), 0, 0]
        )


def fit_thresholds(examples: list[Example], model: Model, rng: np.random.Generator) -> Thresholds:
    trials = [Trial(each, model, rng) for each in examples if each.band.is_raw]
    merits: dict[Thresholds, float] = {}

    def merit(thresholds: Thresholds) -> float:
        if thresholds not in merits:
            totals = np.sum([trial.tally(thresholds) for trial in trials], axis=0)
            merits[thresholds] = totals[::2] / totals[1::2] @ [1, STABILITY_WEIGHT, PLANTED_WEIGHT]
        return merits[thresholds]

    thresholds = Thresholds(*(values[len(values) // 2] for values in TRIED))
    for _ in range(SWEEPS):
        for name, values in TRIED._asdict().items():
            thresholds = max((thresholds._replace(**{name: value}) for value in values), key=merit)
        logging.info("%s: merit %.4f", thresholds, merit(thresholds))
    return thresholds
