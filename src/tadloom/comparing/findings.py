"""Reading a finished comparison: which conditions have each boundary, what changed, and the answer in words.

It serves both methods, and folders of any release.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES, DELETED
from tadloom.domains import COMPARTMENT
from tadloom.intervals import EDGE
from tadloom.results.call_set import CallSet

PRESENT, UNCLEAR, ABSENT = 1, 0, -1
PRESENCE = {PRESENT: "present", UNCLEAR: "unclear", ABSENT: "absent"}
BEST = 10
"""The number of changes that the findings name."""
_ONE_SIDED = ("shifted", "split", "merge", "complex", "non-overlap")


def is_changed(changes: pd.DataFrame) -> pd.Series:
    return changes["change"].isin([*CHANGES, DELETED, COMPARTMENT])


def best_changes(changes: pd.DataFrame, count: int) -> pd.DataFrame:
    """The best row of each of the best changed boundaries."""
    rows = changes[is_changed(changes)]
    if "rank" in rows:
        order = rows["rank"]
    else:
        order = -rows["differential_score" if "differential_score" in rows else "log2_change"].abs()
    return rows.iloc[np.argsort(order, kind="stable")].drop_duplicates(EDGE).head(count)


def presence_of(calls: CallSet) -> pd.DataFrame:
    """`chrom`, `position`, `condition` and `presence`.

    Where that is not stored, a condition lacks the boundaries that a contrast shows it to have lost or not yet gained,
    and those that its reference lacks and it has not gained.
    """
    if "presence" in calls.tables:
        return calls.tables["presence"]
    table = calls.boundaries[EDGE].merge(
        pd.DataFrame({"condition": calls.run.get("conditions", [])}, dtype="str"), "cross"
    )
    if (changes := calls.tables.get("changes")) is None:
        return table.assign(presence=PRESENCE[PRESENT])

    def keys(rows: pd.DataFrame, names: pd.Series) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(rows[EDGE].assign(condition=names.astype("str")))

    weaker = changes.reference.where(changes.strength_condition > changes.strength_reference, changes.condition)
    absent = keys(changes, weaker)[changes.change.isin(_ONE_SIDED)]
    follows = keys(changes, changes.reference).isin(absent) & (changes.change == "unchanged")
    lacks = keys(table, table.condition).isin(absent.append(keys(changes, changes.condition)[follows]))
    return table.assign(presence=np.where(lacks, PRESENCE[ABSENT], PRESENCE[PRESENT]))


def findings(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> list[str]:
    """Plain sentences, the answer first."""
    lines = [run["labels_in_doubt"]] if run.get("labels_in_doubt") else []
    boundaries = tables["boundaries"]
    if "pattern" in boundaries:
        counts = [f"{count:,} {pattern}" for pattern, count in boundaries.pattern.value_counts().items()]
        lines.append(f"{_verdicts(boundaries)}Patterns: {', '.join(counts) or 'none'}.")
    if "support" in boundaries:
        lines.append(f"{len(boundaries):,} boundaries, {(boundaries.support == 1).sum():,} of them in every map.")
        if len(loops := tables.get("loops", ())):
            lines.append(f"{len(loops):,} loops, {(tables['loops'].support == 1).sum():,} of them in every map.")
    if "summary" not in tables:
        return lines
    contrasts = tables["summary"].to_dict("records")
    for row in contrasts[-1:] if "pattern" in boundaries else contrasts:
        lines += [_counts(row), *_overall(row), *_loops_and_compartments(tables, row)]
    for row in tables["sets"].dropna().to_dict("records") if "sets" in tables else ():
        lines.append(
            f"{row['reference']} to {row['condition']}: the {row['boundaries']} boundaries at {row['set']} change by "
            f"{row['log2_change']:+.2f} log2, and the others by {row['log2_change_others']:+.2f} "
            f"(q = {row['qvalue']:.2g})."
        )
    if run.get("noise", {}).get("model") == "floor":
        lines.append(run["noise"]["description"])
    return lines


def _verdicts(boundaries: pd.DataFrame) -> str:
    if "changes_by" not in boundaries:
        return ""
    changed, stable, inconclusive = (
        (boundaries.verdict == each).sum() for each in ("changed", "stable", "inconclusive")
    )
    rest = f"{stable:,} stable, {inconclusive:,} inconclusive"
    return f"{changed:,} of {len(boundaries):,} boundaries change over time; {rest}. "


def _counts(row: Mapping[Any, Any]) -> str:
    kinds = f"{row['stronger']:,} stronger and {row['weaker']:,} weaker"
    if row.get("deleted"):
        kinds = f"{row['deleted']:,} lost with their sequence, {kinds}"
    if row.get(COMPARTMENT):
        kinds += f" ({row[COMPARTMENT]:,} of them with a compartment)"
    rest = f"; {row['stable']:,} stable, {row['inconclusive']:,} inconclusive" if "stable" in row else ""
    total = row["boundaries" if "stable" in row else "tested"]
    return (
        f"{row['reference']} to {row['condition']}: {row['changed']:,} of {total:,} boundaries change, {kinds}{rest}."
    )


def _loops_and_compartments(tables: Mapping[str, pd.DataFrame], contrast: Mapping[Any, Any]) -> Iterator[str]:
    for name, subject in {"loop_changes": "loops", "compartment_changes": "bins of the compartments"}.items():
        if (table := tables.get(name)) is not None:
            rows = table[(table.reference == contrast["reference"]) & (table.condition == contrast["condition"])]
            counts = rows.change[rows.verdict == "changed"].replace("strength", "in strength").value_counts()
            kinds = f" ({', '.join(f'{count:,} {kind}' for kind, count in counts.items())})" if len(counts) else ""
            if rows.pvalue.count():
                yield f"{counts.sum():,} of {rows.pvalue.count():,} {subject} change{kinds}."


def _overall(row: Mapping[Any, Any]) -> Iterator[str]:
    if pd.isna(row["trend"]):
        return
    change = f"{row['log2_change']:+.2f} log2"
    if "ratio" not in row:
        yield from [f"Boundaries are {row['trend']} overall ({change})."] * (row["trend"] != "none")
        return
    rising = f"{row['share_stronger']:.0%} rise"
    if pd.isna(row["ratio"]):
        yield f"Overall, boundaries change by {change} and {rising}; too few to tell that from library quality."
        return
    size = f"{abs(row['ratio'] - 1):.0%} {'stronger' if row['ratio'] > 1 else 'weaker'}"
    size = "as strong as before" if size.startswith("0%") else size
    if row["beyond_quality"]:
        meaning = "That is more than library quality explains; relative_change gives each change beyond it."
    elif row["trend"] != "none":
        meaning = "Library quality alone can give that, so only changes beyond it count."
    else:
        meaning = "That is within what libraries of the same cells show."
    yield f"Overall, the typical boundary is {size}, {rising}, and the mean change is {change}. {meaning}"


def best_lines(changes: pd.DataFrame) -> list[str]:
    """The best changes as a small table of text."""
    best = best_changes(changes, BEST)
    if best.empty:
        return []
    shown = pd.DataFrame({"boundary": best.chrom + ":" + best.position.map("{:,}".format)})
    if changes[["reference", "condition"]].nunique().max() > 1:
        shown["contrast"] = best.reference + " to " + best.condition
    numbers = {
        "differential_score": "{:+.2f}",
        "log2_change": "{:+.2f}",
        "relative_change": "{:+.2f}",
        "qvalue": "{:.1e}",
    }
    shown["change"] = best.change
    for name, form in numbers.items():
        if name in best:
            shown[name] = best[name].map(form.format, na_action="ignore").replace("0.0e+00", "<1e-300")
    if "caution" in best:
        shown["caution"] = best.caution
    if "genes" in best:
        shown["genes"] = best.genes.str.split(",").str[:3].str.join(",")
    return ["Best changes:", *shown.dropna(axis=1, how="all").fillna("").to_string(index=False).splitlines()]
