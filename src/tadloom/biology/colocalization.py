"""Whether annotations are more or less common at boundaries than at other measurable edges."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.biology.annotations import Annotation
from tadloom.biology.groups import Group
from tadloom.biology.permutation import Shifts, drawn_sums, two_sided, upper_tail
from tadloom.biology.rank_tests import TEST, compare_boundaries
from tadloom.biology.significance import with_qvalues
from tadloom.intervals import by_chrom
from tadloom.results.call_set import CallSet
from tadloom.runs.record import Record

CONTRAST_COLUMNS = ["annotation", "grouping", "group", "reference", "observed", "observed_reference", *TEST]
_ARCHITECTURAL = re.compile(r"(?<![a-z])(ctcf|rad21|smc3)(?![a-z])", re.IGNORECASE)


def colocalize(
    calls: CallSet,
    groups: Sequence[Group],
    annotations: Sequence[Annotation],
    *,
    flank: int,
    null: str,
    permutations: int,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The tables `enrichment`, of each group against the background, and `contrasts`, of groups against each other."""
    amounts = _amounts(calls.edges, annotations, flank)
    units = np.array([1 if each.measure == "count" else 2 * flank for each in annotations])
    members = [group.edges for group in groups]
    if null == "shift":
        nulls = Shifts.draw(calls.edges["chrom"], permutations, seed).sums(amounts, members)
    else:
        nulls = drawn_sums(amounts, members, permutations, seed)
    tested = [_test(group, sums, amounts, annotations, units) for group, sums in zip(groups, nulls, strict=True)]
    enrichment = with_qvalues(pd.concat(tested, ignore_index=True), within="grouping")
    chroms, contrasts = calls.edges["chrom"].to_numpy(), []
    for group, reference in _pairs(groups):
        rows = np.union1d(group.edges, reference.edges)
        table = {
            "annotation": [each.name for each in annotations],
            "grouping": group.grouping,
            "group": group.name,
            "reference": reference.name,
            "observed": amounts[group.edges].mean(axis=0, dtype=np.float64) / units,
            "observed_reference": amounts[reference.edges].mean(axis=0, dtype=np.float64) / units,
        }
        test = compare_boundaries(amounts[rows], chroms[rows], np.isin(rows, group.edges), permutations, seed)
        contrasts.append(pd.DataFrame(table | test))
    between = pd.concat(contrasts, ignore_index=True) if contrasts else pd.DataFrame(columns=CONTRAST_COLUMNS)
    return {"enrichment": enrichment, "contrasts": with_qvalues(between, within="grouping")}


def _amounts(edges: pd.DataFrame, annotations: Sequence[Annotation], flank: int) -> np.ndarray:
    """Edges x annotations: how much of each lies within `flank` of each edge."""
    amounts = np.empty((len(edges), len(annotations)), dtype=np.float32)
    for chrom, rows in by_chrom(edges).items():
        positions = rows["position"].to_numpy()
        columns = [each.within(chrom, positions - flank, positions + flank) for each in annotations]
        amounts[rows.index] = np.column_stack(columns)
    return amounts


def _test(
    group: Group, null: np.ndarray, amounts: np.ndarray, annotations: Sequence[Annotation], units: np.ndarray
) -> pd.DataFrame:
    observed, expected = amounts[group.edges].sum(axis=0, dtype=np.float64), null.mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        fold_change, z = observed / expected, (observed - expected) / null.std(axis=0)
    return pd.DataFrame(
        {
            "annotation": [each.name for each in annotations],
            "group": group.name,
            "observed": observed / len(group.edges) / units,
            "expected": expected / len(group.edges) / units,
            "fold_change": fold_change,
            "pvalue": two_sided(observed, null),
            "pvalue_enrichment": upper_tail(observed, null),
            "pvalue_depletion": upper_tail(-observed, -null),
            "z": z,
            "grouping": group.grouping,
            "boundaries": len(group.edges),
            "measure": [each.measure for each in annotations],
        }
    )


def _pairs(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Each group with the first of its grouping; a kind of change, with the unchanged boundaries of its contrast."""
    pairs, reference = [], groups[0]
    for group in groups[1:]:
        if group.grouping != reference.grouping or (group.grouping == "change" and group.name.startswith("unchanged")):
            reference = group
        elif not np.isin(group.edges, reference.edges).any():
            pairs.append((group, reference))
    return pairs


def doubt_assembly(enrichment: pd.DataFrame, calls: CallSet, record: Record) -> None:
    """Close assemblies pass every check of coordinates, but then CTCF and cohesin no longer mark the boundaries."""
    overall = enrichment[(enrichment["grouping"] == "all") & (enrichment["boundaries"] >= 50)]
    known = overall[[bool(_ARCHITECTURAL.search(name)) for name in overall["annotation"]]]
    if len(known) and known["z"].max() < 2.5:
        record.warn(
            f"{known['annotation'].iloc[0]} is not clearly enriched at the boundaries of {calls.name} (fold change "
            f"{known['fold_change'].iloc[0]:.2f}), as it is in vertebrates. Check that both are on the same assembly."
        )
