"""Planted changes between conditions and over time, their replicates, and planted rearrangements."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import cycle, pairwise
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.patterns import pattern_of
from tadloom.domains import COMPARTMENT
from tadloom.errors import InputError
from tadloom.intervals import PAIR
from tadloom.runs.arguments import check_range
from tadloom.simulation.chromosome import Chromosome

MIN_PART = 3
"""Bins from a planted boundary to the next."""
MAX_SHIFT = 5
Span = tuple[int, int]
Edit = tuple[list[int], list[int]]
"""The inner boundaries of a span, in the reference and in the condition."""


def plant_changes(
    chromosome: Chromosome, rng: np.random.Generator, share: float = 0.5
) -> tuple[Chromosome, Chromosome, pd.DataFrame]:
    """A reference, a condition, and the truth: `chrom`, `position`, `change` and `direction` of every boundary.

    About `share` of the innermost domains get a change, of each of the five types in turn. Contact is lowered across
    a new boundary and left alone elsewhere, so the boundaries around it are truly unchanged.
    """
    kinds = [str(kind) for kind in rng.permutation(CHANGES)]
    sides: tuple[list[dict], list[dict]] = [], []
    truth = []
    for span in _innermost(chromosome):
        kind = next((kind for kind in kinds if _room(kind) <= span[1] - span[0]), None)
        if kind is None or rng.random() >= share:
            continue
        kinds.append(kinds.pop(kinds.index(kind)))
        cuts, depth = _edit(kind, span, rng), _depth(chromosome, rng)
        depths = rng.permutation([depth * 0.6, depth * 1.6]) if kind == "strength" else (depth, depth)
        for side, edges, each in zip(sides, cuts, depths, strict=True):
            side += _divided(span, edges, each)
        for edge in {*cuts[0], *cuts[1]}:
            gain = depths[1] * (edge in cuts[1]) - depths[0] * (edge in cuts[0])
            truth.append((edge, kind, int(np.sign(gain))))
    reference, condition = (_with(chromosome, side) for side in sides)
    return reference, condition, _truth(chromosome, truth, change="unchanged", direction=0)


def plant_time_course(
    chromosome: Chromosome, points: int, rng: np.random.Generator, share: float = 0.5
) -> tuple[list[Chromosome], pd.DataFrame]:
    """A chromosome for each time point, and the truth: `chrom`, `position` and `pattern` of every boundary."""
    steps = [[time >= switch for time in range(points)] for switch in range(1, points)]
    pulses = [[time == peak for time in range(points)] for peak in range(1, points - 1)]
    courses = [*steps, *([not present for present in step] for step in steps), *pulses]
    turns = cycle(rng.permutation(len(courses)))
    times: list[list[dict]] = [[] for _ in range(points)]
    truth = []
    for span in _innermost(chromosome):
        if span[1] - span[0] < _room("split") or rng.random() >= share:
            continue
        course, edges, depth = courses[next(turns)], _edit("split", span, rng)[1], _depth(chromosome, rng)
        for domains, present in zip(times, course, strict=True):
            domains += _divided(span, edges if present else [], depth)
        truth.append((edges[0], pattern_of(course)))
    return [_with(chromosome, domains) for domains in times], _truth(chromosome, truth, pattern="highly common")


def between(reference: Chromosome, condition: Chromosome, share: float) -> Chromosome:
    """A chromosome that has gone `share` of the way from one to the other, in each domain's log contact."""
    weighted = [
        each.domains.set_index(["start", "end"]) * weight
        for each, weight in ((reference, 1 - share), (condition, share))
    ]
    return replace(reference, domains=pd.concat(weighted).groupby(["start", "end"]).sum().reset_index())


def replicate(chromosome: Chromosome, rng: np.random.Generator, dispersion: float = 0.07) -> Chromosome:
    """Another library of the same cells, with its own bin biases and decay.

    `dispersion` is the standard deviation of each domain's log contact. Its tails are heavy (Student's t with 6
    degrees of freedom), as some loci vary far more than others.
    """
    domains = chromosome.domains
    jitter = dispersion * rng.standard_t(6, len(domains)) / np.sqrt(1.5)
    return replace(
        chromosome,
        domains=domains.assign(strength=domains.strength + jitter),
        bias=chromosome.bias * rng.lognormal(0, 2 * dispersion, chromosome.n_bins),
        style=replace(chromosome.style, decay=chromosome.style.decay + rng.normal(0, dispersion / 2)),
    )


def _innermost(chromosome: Chromosome) -> list[Span]:
    """The domains that hold no boundary."""
    spans = set(zip(chromosome.domains.start.tolist(), chromosome.domains.end.tolist(), strict=True))
    return [span for span in pairwise(sorted({edge for span in spans for edge in span})) if span in spans]


def _room(kind: str) -> int:
    """The fewest bins of a domain that can hold a change."""
    return 2 * MIN_PART + {"shifted": MIN_PART, "complex": MAX_SHIFT + 1}.get(kind, 0)


def _edit(kind: str, span: Span, rng: np.random.Generator) -> Edit:
    spare = span[1] - span[0] - 2 * MIN_PART
    if kind == "shifted":
        apart = int(rng.integers(MIN_PART, min(MAX_SHIFT, spare) + 1))
    else:
        apart = int(rng.integers(MAX_SHIFT + 1, spare + 1)) if kind == "complex" else 0
    first = span[0] + MIN_PART + int(rng.integers(spare - apart + 1))
    one, other = (first, first + apart) if rng.random() < 0.5 else (first + apart, first)
    return [one] if kind != "split" else [], [other] if kind != "merge" else []


def _depth(chromosome: Chromosome, rng: np.random.Generator) -> float:
    """The natural log of the contact lost across a new boundary: like that gained inside any other domain."""
    return chromosome.style.strength * rng.lognormal(0, 0.25)


def _divided(span: Span, edges: list[int], depth: float) -> list[dict]:
    """Rows of domains that lower the whole span, and restore its parts."""
    if not edges:
        return []
    parts = [{"start": start, "end": end, "strength": depth} for start, end in pairwise([span[0], *edges, span[1]])]
    return [{"start": span[0], "end": span[1], "strength": -depth}, *parts]


def _with(chromosome: Chromosome, rows: list[dict]) -> Chromosome:
    added = pd.DataFrame(rows, columns=["start", "end", "strength"]).assign(peak=0.0, stripe=0.0)
    domains = pd.concat([chromosome.domains, added.astype(chromosome.domains.dtypes)])
    return replace(chromosome, domains=domains.groupby(["start", "end"], as_index=False).sum())


def _truth(chromosome: Chromosome, planted: Sequence[tuple], **steady: object) -> pd.DataFrame:
    """The planted rows, and the `steady` values for the chromosome's own boundaries."""
    own = [(edge, *steady.values()) for edge in np.union1d(chromosome.domains.start, chromosome.domains.end)]
    table = pd.DataFrame([*own, *planted], columns=["position", *steady]).sort_values("position", ignore_index=True)
    table.insert(0, "chrom", chromosome.name)
    return table.assign(position=table.position * chromosome.resolution)


Genome = list[Chromosome]


def series_options(
    changes: bool, time_points: int | None, replicates: int | None, dispersion: float | None
) -> dict[str, Any]:
    """The options, checked and with their defaults; none for a single map."""
    if changes and time_points is not None:
        raise InputError("--changes and --time-points are two designs; choose one.")
    if not changes and time_points is None:
        if replicates is not None or dispersion is not None:
            raise InputError("--replicates and --dispersion apply to several maps; add --changes or --time-points.")
        return {}
    check_range(2, 100, time_points=time_points)
    check_range(1, 1000, replicates=replicates)
    check_range(0, 0.5, dispersion=dispersion)
    dispersion = 0.07 if dispersion is None else dispersion
    return {"changes": changes, "time_points": time_points, "replicates": replicates or 2, "dispersion": dispersion}


def draw_series(
    genome: Genome,
    time_points: int | None,
    replicates: int,
    dispersion: float,
    rng: np.random.Generator,
    changing: Container[str] = (),
) -> tuple[dict[str, pd.DataFrame], dict[str, Genome]]:
    """The tables of the truth and of the `samples`, and the genome of each library by its file name.

    `changing` may name `loops` and `compartments`.
    """
    if time_points is None:
        pairs = [plant_changes(each, rng) for each in genome]
        for name, plant in {"loops": _with_changed_loops, "compartments": _with_flipped_compartments}.items():
            pairs = [plant(*each, rng) for each in pairs] if name in changing else pairs
        *states, truths = zip(*pairs, strict=True)
        conditions = ["control", "treated"]
    else:
        courses, truths = zip(*(plant_time_course(each, time_points, rng) for each in genome), strict=True)
        states, conditions = list(zip(*courses, strict=True)), [f"time{point}" for point in range(time_points)]
    rows, maps = [], {}
    for point, (condition, state) in enumerate(zip(conditions, states, strict=True)):
        for sample in (f"{condition}-{number + 1}" for number in range(replicates)):
            maps[path := f"{sample}.cool"] = [replicate(each, rng, dispersion) for each in state]
            rows.append(
                {"sample": sample, "condition": condition, "path": path} | ({"time": point} if time_points else {})
            )
    tables = {"truth": pd.concat(truths, ignore_index=True), "samples": pd.DataFrame(rows)}
    planted = dict(zip(conditions, map(planted_tables, states), strict=True))
    for name in ("loops", "compartments"):
        tables[name] = pd.concat([own[name].assign(condition=each) for each, own in planted.items()], ignore_index=True)
    return tables, maps


Planted = tuple[Chromosome, Chromosome, pd.DataFrame]


def _with_changed_loops(
    reference: Chromosome, condition: Chromosome, truth: pd.DataFrame, rng: np.random.Generator
) -> Planted:
    """Each side loses about a seventh of its dots."""
    one, other = (
        replace(each, domains=each.domains.assign(peak=each.domains.peak * (rng.random(len(each.domains)) > 0.15)))
        for each in (reference, condition)
    )
    return one, other, truth


def _with_flipped_compartments(
    reference: Chromosome, condition: Chromosome, truth: pd.DataFrame, rng: np.random.Generator
) -> Planted:
    """A tenth of the blocks change sides, and the boundaries at their ends are of the type `compartment`."""
    blocks = np.cumsum(np.diff(condition.compartment, prepend=0) != 0)
    flipped = (rng.random(blocks[-1] + 1) < 0.1)[blocks]
    ends = truth.position.isin(np.flatnonzero(np.diff(flipped, prepend=flipped[0])) * condition.resolution)
    after = replace(condition, compartment=np.where(flipped, -1, 1) * condition.compartment)
    steps = [
        np.pad(np.abs(np.diff(each.compartment)), 1)[truth.position // each.resolution] for each in (reference, after)
    ]
    direction = truth.direction.mask(ends, np.sign(steps[1] - steps[0]).astype(int))
    return reference, after, truth.assign(change=truth.change.mask(ends, COMPARTMENT), direction=direction)


def planted_tables(genome: Sequence[Chromosome]) -> dict[str, pd.DataFrame]:
    """`loops`, with the height of each dot, and `compartments`, with the eigenvector of each block."""
    loops, blocks = [], []
    for each in genome:
        dots, step = each.domains[each.domains.peak > 0].sort_values(["start", "end"]), each.resolution
        anchors = [
            value
            for side in (dots.start, dots.end)
            for value in (each.name, (side - 1).clip(0) * step, (side + 1).clip(0, each.n_bins) * step)
        ]
        loops.append(pd.DataFrame(dict(zip(PAIR, anchors, strict=True))).assign(height=dots.peak))
        values = each.compartment * each.style.compartments**0.5
        cuts = np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan))
        spans = pd.DataFrame({"chrom": each.name, "start": cuts[:-1] * step, "end": cuts[1:] * step})
        blocks.append(spans.assign(eigenvector=values[cuts[:-1]]).query("eigenvector != 0"))
    return {"loops": pd.concat(loops, ignore_index=True), "compartments": pd.concat(blocks, ignore_index=True)}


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
