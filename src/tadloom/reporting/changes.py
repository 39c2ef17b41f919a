"""What a finished comparison says of its boundaries."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.holding import holding
from tadloom.intervals import EDGE
from tadloom.results.call_set import CallSet


def presence_of(calls: CallSet) -> pd.DataFrame:
    conditions = calls.run["conditions"]
    held = holding(calls.boundaries, calls.tables["changes"], calls.domains, conditions)
    parts = [
        calls.boundaries[EDGE].assign(condition=name, presence=np.where(held[:, i], "present", "absent"))
        for i, name in enumerate(conditions)
    ]
    return pd.concat(parts, ignore_index=True)


def is_changed(changes: pd.DataFrame) -> pd.Series:
    return changes.change.isin(CHANGES)


def best_changes(changes: pd.DataFrame, n: int) -> pd.DataFrame:
    return changes[is_changed(changes)].sort_values("qvalue", kind="stable").head(n)


def findings(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> list[str]:
    return [
        f"From {row.reference} to {row.condition}, {row.changed:,} of {row.tested:,} tested boundaries change: "
        f"{row.stronger:,} stronger, {row.weaker:,} weaker."
        for row in tables.get("summary", pd.DataFrame()).itertuples()
    ]
