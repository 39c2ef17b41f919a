"""The classes into which an input's boundaries fall: by level, domain size, change, time pattern or consensus."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.findings import is_changed
from tadloom.comparing.methods import METHODS
from tadloom.comparing.patterns import PATTERNS
from tadloom.drawing import FEW
from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.intervals import EDGE
from tadloom.results.call_set import CallSet
from tadloom.results.tracks import contrast_names

DEEPEST = 6
"""Levels from this one on form one class."""
NO_LEVEL = "level 0"
"""The class of the boundaries that end no domain."""
SIZE_CUTS = (10, 20, 50)
"""Domain sizes, in bins, at which the classes part."""

Classes = Iterator[tuple[str, pd.DataFrame]]


class Group(NamedTuple):
    grouping: str
    name: str
    edges: np.ndarray
    """Sorted row numbers in `CallSet.edges`."""


def make_groups(calls: CallSet, by: Sequence[str] = ()) -> list[Group]:
    """All boundaries, then the classes of each grouping in `by`; by default of each that divides the input."""
    if unknown := [name for name in by if name not in GROUPINGS]:
        raise InputError(f"there is no grouping {unknown[0]!r}; choose from {', '.join(GROUPINGS)}.")
    index = pd.MultiIndex.from_frame(calls.edges)

    def group(grouping: str, name: str, rows: pd.DataFrame) -> Group:
        found = index.get_indexer(pd.MultiIndex.from_frame(rows[EDGE]))
        return Group(grouping, name, np.unique(found[found >= 0]))

    groups = [group("all", "all", calls.boundaries)]
    # The patterns of a time course sum up its many contrasts.
    usual = [name for name in GROUPINGS if name != "change" or "pattern" not in calls.boundaries]
    for grouping in dict.fromkeys(by or usual):
        classes = [group(grouping, name, rows) for name, rows in GROUPINGS[grouping](calls) if len(rows)]
        if by and not classes:
            remedy = (
                "give a result of `annotate --compartments`" if grouping == "compartment" else "leave it out of --by"
            )
            raise InputError(f"{calls.name} does not tell the {grouping} of its boundaries; {remedy}.")
        if by or len(classes) > 1 or grouping in ("change", "pattern"):
            groups += classes
    return groups


def boundary_groups(calls: CallSet, by: Sequence[str]) -> list[Group]:
    """As `make_groups`, for an analysis that looks only at boundaries."""
    if "score" in by:
        raise InputError("--by score divides all edges, not the boundaries; use it with `tadloom enrich peaks`.")
    return [group for group in make_groups(calls, by) if group.grouping != "score"]


def contrasted(groups: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """Each group with the reference of its grouping: the first with `FEW` boundaries or more, or else the largest.

    Boundaries that end no domain are no reference for levels. Kinds of change are held against the boundaries of
    their own contrast that are not found to change.
    """

    def family(group: Group) -> tuple[str, str]:
        return group.grouping, group.name.partition(" (")[2] if group.grouping == "change" else ""

    for (grouping, _), found in groupby(groups, family):
        members = list(found)
        eligible = [each for each in members if each.name != NO_LEVEL]
        if grouping == "change":
            eligible = [each for each in members if each.name.startswith(("unchanged", "inconclusive"))]
        if reference := max(eligible, key=lambda each: min(len(each.edges), FEW), default=None):
            yield from ((each, reference) for each in members if not np.isin(each.edges, reference.edges).any())


def level_classes(levels: pd.Series) -> pd.Series:
    """`level 1` to `level 6+`, as an ordered category."""
    names = [f"level {level}" for level in range(1, DEEPEST)]
    return pd.cut(levels, [*range(DEEPEST), np.inf], labels=[*names, f"level {DEEPEST}+"])


def size_classes(sizes: pd.Series, resolution: int) -> pd.Series:
    """Classes of domain size, named in base pairs, as an ordered category."""
    return _ranges(sizes, [cut * resolution for cut in SIZE_CUTS], format_size)


def _ranges(values: pd.Series, cuts: Sequence[float], spell: Callable[[float], str]) -> pd.Series:
    between = [f"{spell(low)} to {spell(high)}" for low, high in pairwise(cuts)]
    names = [f"under {spell(cuts[0])}", *between, f"{spell(cuts[-1])} or more"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=names)


def _split(table: pd.DataFrame, classes: pd.Series, form: str = "{}") -> Classes:
    for name, rows in table.groupby(classes, observed=True):
        yield form.format(name), rows


def _leading(labels: pd.Series, first: Iterable[str]) -> pd.Series:
    """The labels as a category in which those of `first` come first."""
    labels = labels.dropna().astype(str)
    return labels.astype(pd.CategoricalDtype(list(dict.fromkeys([*first, *sorted(labels.unique())]))))


def _column(calls: CallSet, name: str) -> pd.Series:
    return calls.boundaries.get(name, pd.Series(np.nan, index=calls.boundaries.index))


def _by_level(calls: CallSet) -> Classes:
    levels = _column(calls, "boundary_level")
    yield NO_LEVEL, calls.boundaries[levels == 0]
    yield from _split(calls.boundaries, level_classes(levels))


def _by_tier(calls: CallSet) -> Classes:
    tiers = pd.cut(_column(calls, "boundary_level"), [-1, 3, 5, np.inf], labels=["low", "medium", "high"])
    return _split(calls.boundaries, tiers, "{} level")


def _by_size(calls: CallSet) -> Classes:
    """By the mean size of the smallest domain on each side that has one."""
    domains = calls.domains.assign(size=calls.domains["end"] - calls.domains["start"])
    sides = [domains.groupby(["chrom", side])["size"].min().rename_axis(EDGE) for side in ("start", "end")]
    sizes = pd.concat(sides).groupby(EDGE).mean().reset_index().merge(calls.boundaries[EDGE])
    return _split(sizes, size_classes(sizes["size"], calls.resolution), "domains {}")


def _by_change(calls: CallSet) -> Classes:
    """Unchanged boundaries, all changed ones, then each kind; with several contrasts, for each of them."""
    changes = calls.tables.get("changes", pd.DataFrame()) if calls.is_result else calls.boundaries
    if "change" not in changes:
        return
    several = "condition" in changes and contrast_names(changes).nunique() > 1
    for condition, rows in changes.groupby(contrast_names(changes), sort=False) if several else [("", changes)]:
        suffix = f" ({condition})" if several else ""
        classes = dict(_split(rows, _leading(rows["change"], CHANGES)))
        yield f"unchanged{suffix}", classes.pop("unchanged", rows.iloc[:0])
        yield f"changed{suffix}", rows[is_changed(rows)]
        yield from ((name + suffix, part) for name, part in classes.items() if name != "untested")


def _by_pattern(calls: CallSet) -> Classes:
    return _split(calls.boundaries, _leading(_column(calls, "pattern"), PATTERNS))


def _by_consensus(calls: CallSet) -> Classes:
    """A union's boundaries: those that the consensus keeps, and the rest."""
    if calls.parameters.get("union"):
        cutoff = calls.parameters.get("boundary_cutoff")
        kept = _column(calls, "support") > 0.5 if cutoff is None else _column(calls, "score") >= cutoff
        yield "consensus", calls.boundaries[kept]
        yield "union only", calls.boundaries[~kept]


def _by_support(calls: CallSet) -> Classes:
    support = _column(calls, "support")
    if support.nunique() > 5:
        return _split(calls.boundaries, _ranges(support, [0.25, 0.5, 0.75], "{:.0%}".format), "support {}")
    return _split(calls.boundaries, support, "support {:.0%}")


def _by_score(calls: CallSet) -> Classes:
    """Every edge of a consensus, boundary or not, by its consensus score."""
    if calls.kind == "consensus":
        scores = calls.tables["scores"]
        cuts = METHODS[calls.parameters["method"]].score_cuts
        yield from _split(scores, _ranges(scores["score"], cuts, "{:g}".format), "score {}")


_SWITCHES = {False: "no switch", True: "A/B switch"}


def _by_compartment(calls: CallSet) -> Classes:
    """As `annotate --compartments` marks them, or else as the calls' own compartments do."""
    if "compartment" not in calls.boundaries:
        return _split(
            calls.boundaries, _leading(_column(calls, "compartment_switch").map(_SWITCHES), _SWITCHES.values())
        )
    names = {"A": "within A", "B": "within B", "A to B": "A/B switch", "B to A": "A/B switch"}
    return _split(calls.boundaries, _leading(_column(calls, "compartment").map(names), names.values()))


def _by_name(calls: CallSet) -> Classes:
    """The fourth column of a BED file of boundaries, if it holds a few labels and not an id for each."""
    names = _column(calls, "name")
    if names.nunique() <= min(12, len(names) / 2):
        yield from _split(calls.boundaries, _leading(names[names != "all"], ["unchanged"]))


GROUPINGS: dict[str, Callable[[CallSet], Classes]] = {
    "change": _by_change,
    "pattern": _by_pattern,
    "consensus": _by_consensus,
    "support": _by_support,
    "score": _by_score,
    "level": _by_level,
    "tier": _by_tier,
    "size": _by_size,
    "compartment": _by_compartment,
    "name": _by_name,
}
