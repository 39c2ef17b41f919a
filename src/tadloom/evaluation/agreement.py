"""Agreement of two sets of calls whose chromosomes are spelled alike."""

from collections.abc import Iterator

import numpy as np

from tadloom.calling.hierarchy import uncovered
from tadloom.intervals import Spans, distinct_spans, expand_ranges
from tadloom.results.call_set import CallSet


def agreement(calls: CallSet, reference: CallSet, tolerances: list[int], with_domains: bool) -> list[dict[str, float]]:
    """A row of measures for each tolerance: the most base pairs by which the ends of a matching pair may differ."""
    sides = {"boundary": [distinct_spans(each.boundaries, "position") for each in (calls, reference)]}
    overall = {}
    if with_domains:
        sides["domain"] = [domain_spans(each) for each in (calls, reference)]
        overall = {"weighted_similarity": weighted_similarity(*sides["domain"]), "moc": concordance(*sides["domain"])}
    return [
        {"tolerance": tolerance}
        | {
            f"{name}_{key}": value
            for name, (ours, theirs) in sides.items()
            for key, value in _rates(ours, theirs, tolerance).items()
        }
        | overall
        for tolerance in tolerances
    ]


def domain_spans(calls: CallSet) -> Spans:
    return distinct_spans(calls.domains[calls.domains["end"] > calls.domains["start"]], "start", "end")


def _count(spans: Spans) -> int:
    return sum(map(len, spans.values()))


def _rates(ours: Spans, theirs: Spans, tolerance: int) -> dict[str, float]:
    matched, both = count_matches(ours, theirs, tolerance), _count(ours) + _count(theirs)
    return {
        "matched": matched,
        "precision": _ratio(matched, _count(ours)),
        "recall": _ratio(matched, _count(theirs)),
        "f1": _ratio(2 * matched, both),
        "jaccard": _ratio(matched, both - matched),
    }


def count_matches(first: Spans, second: Spans, tolerance: int) -> int:
    """The number of one-to-one pairs within the tolerance, taking the nearest pairs first."""
    matched = 0
    for ours, theirs in _shared(first, second):
        low = np.searchsorted(theirs[:, 0], ours[:, 0] - tolerance)
        high = np.searchsorted(theirs[:, 0], ours[:, 0] + tolerance, side="right")
        i, j = expand_ranges(low, high)
        distance = np.abs(ours[i] - theirs[j]).max(axis=1)
        free_ours, free_theirs = np.ones(len(ours), bool), np.ones(len(theirs), bool)
        for pair in np.argsort(distance, kind="stable")[: np.count_nonzero(distance <= tolerance)]:
            if free_ours[i[pair]] and free_theirs[j[pair]]:
                free_ours[i[pair]] = free_theirs[j[pair]] = False
                matched += 1
    return matched


def weighted_similarity(query: Spans, reference: Spans) -> float:
    """The length-weighted mean, over the query's domains, of the similarity to the best reference domain."""
    best = sum(
        (end - start) * _similarities(start, end, known).max()
        for called, known in _shared(query, reference)
        for start, end in called
    )
    return _ratio(best, sum(np.diff(spans).sum() for spans in query.values()))


def concordance(first: Spans, second: Spans) -> float:
    """The measure of concordance (MoC). It is defined for flat sets, so nested ones are cut at every boundary."""
    first, second = ({chrom: _flatten(spans) for chrom, spans in side.items()} for side in (first, second))
    total = sum(
        np.square(_similarities(start, end, theirs)).sum()
        for ours, theirs in _shared(first, second)
        for start, end in ours
    )
    pairs = _count(first) * _count(second)
    if pairs <= 1:  # The formula divides by zero.
        return float(total) if pairs else np.nan
    return float((total - 1) / (np.sqrt(pairs) - 1))


def _flatten(spans: np.ndarray) -> np.ndarray:
    """The stretches between neighbouring boundaries that lie in a domain."""
    edges = np.unique(spans)
    starts, ends = np.searchsorted(edges, spans).T
    return np.column_stack([edges[:-1], edges[1:]])[~uncovered(starts, ends, len(edges) - 1)]


def _similarities(start: int, end: int, spans: np.ndarray) -> np.ndarray:
    """A domain's overlap with each span, over the geometric mean of their lengths."""
    overlap = np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)
    return overlap.clip(0) / np.sqrt(float(end - start) * (spans[:, 1] - spans[:, 0]))


def _shared(first: Spans, second: Spans) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return ((spans, second[chrom]) for chrom, spans in first.items() if chrom in second)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
