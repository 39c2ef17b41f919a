"""Fitting the thresholds that join the evidence, by trying each in turn while the others stay."""

import logging
from collections.abc import Iterable
from functools import cache

import numpy as np
from edge_network import edge_labels
from example import Example
from span_networks import planted_spans
from teacher import EVEN, Teacher, nearest

from tadloom.calling.tadloom.assembly import Explained, Thresholds, nested_set
from tadloom.calling.tadloom.caller import Model, evidence
from tadloom.calling.tadloom.spans import NO_EVIDENCE
from tadloom.signal.background import ratio

RANGES = Thresholds(
    offset=(-0.6, 0.6),
    gap_edge=(-2.5, 0),
    support=(2, 12),
    supporting=(0.5, 0.9),
    nested=(0.15, 0.45),
    crossing=(0.6, 0.9),
    fit=(2, 18),
    penalty=(0.01, 0.15),
    explaining=(0.5, 0.9),
    scale=(0.8, 1.8),
    least_shared=(0.005, 0.06),
    alike=(0.84, 0.98),
    near=(2, 2),
)
"""`near` is no matter of fit: the eye does not tell two domains apart whose ends lie within two bins."""
STABILITY_WEIGHT, PLANTED_WEIGHT = 0.15, 0.1
"""Of the F1 between two draws of the reads, and of that against planted domains, beside what the teacher awards."""
CAUTION, EMPHASIS = 0.05, 2
"""Taken off every boundary's label, as a published boundary should be more likely than not; and the weight of
boundaries beside that which they have for the teacher."""
SURCHARGE = 0.004
"""Added to the teacher's price of a domain: one that adds little to its parent clutters the figure."""
SWEEPS = 2


class Trial:
    """An example with the networks' answers for it and for another draw of its reads."""

    def __init__(self, example: Example, model: Model) -> None:
        self.example, bands = example, [example.band, example.again]
        self.answers = [evidence(each, model) for each in bands[: 2 if example.domains is None else 1]]
        self.explained_for = model.thresholds.scale, model.thresholds.least_shared
        self.spans = self.answers[0].spans.spans
        if example.domains is None:
            self.teacher = Teacher(example, self.answers[0].prepared, self.spans)
            labels = edge_labels(example, 1) * (self.answers[0].log_odds != NO_EVIDENCE)
            self.labels = EVEN + EMPHASIS * (labels - CAUTION - EVEN)
        else:
            self.planted = planted_spans(example, self.spans)

    def tally(self, thresholds: Thresholds) -> np.ndarray:
        """Three pairs of numerator and denominator: the teacher's award, stability, and F1 against planted domains."""
        if self.explained_for != (thresholds.scale, thresholds.least_shared):
            self.explained_for = thresholds.scale, thresholds.least_shared
            self.answers = [
                each._replace(explained=Explained.of(each.prepared, each.spans.spans, each.probabilities, thresholds))
                for each in self.answers
            ]
        scores = [each.assembly(thresholds).domains(each.log_odds) for each in self.answers]
        chosen = ~np.isnan(scores[0])
        if self.example.domains is not None:
            return np.array([0, 0, 0, 0, 2 * (chosen & self.planted).sum(), chosen.sum() + len(self.example.domains)])
        earned = self.teacher.earned(nested_set(self.spans, np.nan_to_num(scores[0])), self.labels)
        earned -= SURCHARGE * chosen.sum()
        one, other = (each.spans.spans[~np.isnan(found)] for each, found in zip(self.answers, scores, strict=True))
        shared = nearest(one, other, max(1, self.example.scale / 100)).sum()
        return np.array(
            [earned, self.example.band.n_bins / self.example.scale, 2 * shared, len(one) + len(other), 0, 0]
        )


def middle_thresholds() -> Thresholds:
    return Thresholds(*np.mean(RANGES, axis=1).tolist())


def fit_thresholds(examples: Iterable[Example], model: Model) -> Thresholds:
    """Each moves toward the top of a parabola through three wide-set trials, which evens out small jumps."""
    trials = [Trial(each, model) for each in examples]

    @cache
    def merit(thresholds: Thresholds) -> float:
        totals = np.sum([trial.tally(thresholds) for trial in trials], axis=0)
        return ratio(totals[::2], totals[1::2]) @ [1, STABILITY_WEIGHT, PLANTED_WEIGHT]

    thresholds = middle_thresholds()
    for _ in range(SWEEPS):
        for name, (low, high) in RANGES._asdict().items():
            step = (high - low) / 4
            tried = np.clip(getattr(thresholds, name), low + step, high - step) + step * np.arange(-1, 2)
            below, middle, above = (merit(thresholds._replace(**{name: float(each)})) for each in tried)
            move = np.clip((above - below) / 2 / max(2 * middle - below - above, 1e-9), -1, 1)
            thresholds = thresholds._replace(**{name: float(np.float32(tried[1] + step * move))})
        logging.info("%s: merit %.4f", {k: round(v, 3) for k, v in thresholds._asdict().items()}, merit(thresholds))
    return thresholds
