"""What holds in each condition of a comparison, and the answers for all of them in one table."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from tadloom.annotating.axis import Axis
from tadloom.annotating.layout import Layout
from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.holding import holding
from tadloom.errors import InputError
from tadloom.intervals import EDGE
from tadloom.results.call_set import CallSet

log = logging.getLogger(__name__)

Layouts = Mapping[str | None, Layout]
"""By condition. Calls without conditions have one layout, under None."""


def layouts_of(calls: CallSet, axis: Axis, min_strength: float | None) -> Layouts:
    """Boundaries that are measured as weaker than `min_strength` are left out."""
    conditions = list(map(str, calls.run.get("conditions", []))) if calls.kind in ("compare", "timecourse") else []
    tables: dict[str | None, pd.DataFrame] = dict(
        _boundaries_by_condition(calls, conditions) if conditions else [(None, _own_boundaries(calls))]
    )
    if all(table["strength"].isna().all() for table in tables.values()):
        if min_strength is not None:
            raise InputError(f"{calls.name} does not tell the strength of its boundaries; leave --min-strength out.")
        log.info("%s does not tell the strength of its boundaries, so they are only counted.", calls.name)
    if calls.domains.empty:
        log.info("%s has no domains, so each stretch between two boundaries counts as one.", calls.name)
    weakest = -np.inf if min_strength is None else min_strength
    return {
        name: Layout.of(calls.of_condition(name), table[~(table["strength"] < weakest)], axis)
        for name, table in tables.items()
    }


def _own_boundaries(calls: CallSet) -> pd.DataFrame:
    """A consensus has the mean strength of its samples."""
    table = calls.boundaries.reindex(columns=[*EDGE, "strength", "change"])
    if "strength" not in calls.boundaries and "strengths" in calls.tables:
        return table.drop(columns="strength").join(calls.tables["strengths"].groupby(EDGE)["strength"].mean(), on=EDGE)
    return table.assign(strength=pd.to_numeric(table["strength"], errors="coerce"))


def _boundaries_by_condition(calls: CallSet, conditions: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """A boundary's `strength` and `change` are those of the condition's first contrast in which it changes."""
    if "changes" not in calls.tables:  # TADCompare's time course: presence is a median score above the cut-off.
        strengths = calls.tables["strengths"]
        for name in conditions:
            own = strengths[strengths["condition"].astype(str) == name].groupby(EDGE)["strength"].median()
            yield name, own[own >= calls.parameters["boundary_cutoff"]].reset_index().assign(change=np.nan)
        return
    changes, edges = calls.tables["changes"], pd.MultiIndex.from_frame(calls.boundaries[EDGE])
    for name, held in zip(conditions, holding(calls.boundaries, changes, calls.domains, conditions).T, strict=True):
        own = pd.concat(
            changes.assign(strength=changes[f"strength_{role}"])[changes[role].astype(str) == name]
            for role in ("condition", "reference")
        )
        own = own.sort_values("change", key=lambda kinds: ~kinds.isin(CHANGES), kind="stable").drop_duplicates(EDGE)
        yield name, own.set_index(EDGE)[["strength", "change"]].reindex(edges)[held].reset_index()


def stacked(tables: Mapping[str | None, pd.DataFrame]) -> pd.DataFrame:
    """The conditions' rows in the order of their labels, led by `condition`. It empties the tables, to save memory."""
    if None in tables:
        return tables[None]
    parts = list(tables.values())
    labels = np.concatenate([part.index for part in parts])
    order = np.argsort(labels, kind="stable")
    numbers = np.repeat(range(len(parts)), list(map(len, parts)))
    columns = {"condition": pd.Categorical.from_codes(numbers[order], list(tables))}
    for name in list(parts[0]):
        cells = [part.pop(name) for part in parts]
        if isinstance(cells[0].dtype, pd.CategoricalDtype):
            cells = [each.array.set_categories(each.cat.categories.astype("str")) for each in cells]
            columns[name] = union_categoricals(cells)[order]
        else:
            columns[name] = pd.concat(cells, ignore_index=True).array[order]
    return pd.DataFrame(columns, labels[order], copy=False)


def side_by_side(answers: Mapping[str | None, pd.DataFrame], compared: Sequence[str]) -> pd.DataFrame:
    """Each question's answers in turn. `differs` names those of the `compared` columns that are not the same in all."""
    table = stacked(answers)
    if None in answers:
        return table
    compared = [name for name in compared if name in table]
    codes = np.zeros(len(table) // len(answers), dtype=np.int64)
    for bit, name in enumerate(compared):
        values = pd.factorize(table[name])[0].reshape(-1, len(answers))
        codes += (values != values[:, :1]).any(axis=1) << bit
    names = [
        ",".join(name for bit, name in enumerate(compared) if code >> bit & 1) for code in range(1, 2 ** len(compared))
    ]
    return table.assign(differs=pd.Categorical.from_codes(np.repeat(codes - 1, len(answers)), names))


def unless(reasons: pd.Categorical, answers: Mapping[str, object]) -> pd.DataFrame:
    """A table of answers, left empty in the rows that have a `reason`."""
    table = pd.DataFrame(answers, copy=False)
    nullable = {"int64": "Int64", "bool": "boolean"}
    columns = {
        name: each.astype(nullable.get(str(each.dtype), each.dtype)).where(reasons.isna())
        for name, each in table.items()
    }
    return pd.DataFrame(columns | {"reason": reasons}, copy=False)
