"""What `annotate` found, in words."""

from collections.abc import Iterator, Mapping

import pandas as pd


def findings(tables: Mapping[str, pd.DataFrame], is_comparison: bool) -> Iterator[str]:
    """A sentence for each table of answers and each condition, and one for each reason why rows have none."""
    for name in ("regions", "pairs", "variants"):
        if (table := tables.get(name)) is None:
            continue
        table = table.filter(["condition", "differs", "reason", "depth", "same_domain", "outcome"])
        for condition, rows in (
            table.groupby("condition", observed=True, sort=False) if is_comparison else [(None, table)]
        ):
            if len(answered := rows[rows["reason"].isna()]):
                yield ("" if condition is None else f"{condition}: ") + _summary(name, answered)
        if is_comparison:
            yield f"The conditions differ for {rows['differs'].count():,} of {len(rows):,} {name}."
        for reason, count in rows["reason"].value_counts().loc[lambda counts: counts > 0].items():
            yield f"No answer for {count:,} of {len(rows):,} {name}: {reason}."
    if "compartment_switch" in tables.get("boundaries", ()):
        switches = tables["boundaries"]["compartment_switch"]
        yield f"{switches.sum():,} of {switches.count():,} boundaries with an eigenvector are A/B switches."


def _summary(name: str, rows: pd.DataFrame) -> str:
    if name == "regions":
        return f"{(rows['depth'] > 0).sum():,} of {len(rows):,} regions lie in a domain."
    if name == "pairs":
        return f"{rows['same_domain'].sum():,} of {len(rows):,} pairs share a domain."
    counts = rows["outcome"].value_counts()
    return f"Outcomes of {len(rows):,} variants: {', '.join(f'{kind} {n:,}' for kind, n in counts.items() if n)}."
