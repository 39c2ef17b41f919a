"""Which map belongs to which condition, time and batch, and whether that can be tested."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tadloom.errors import InputError


@dataclass(frozen=True, eq=False)
class Design:
    samples: pd.DataFrame
    """`sample`, `condition`, `time`, `batch` and `row`, in the order of the maps."""
    conditions: list[str]
    """The first is the reference."""
    times: list[float] | None = None

    @property
    def names(self) -> list[str]:
        return self.samples["sample"].tolist()

    @property
    def groups(self) -> list[str]:
        """Each map's condition."""
        return self.samples["condition"].tolist()

    @cached_property
    def matrix(self) -> np.ndarray:
        """Maps x terms: one for each condition, then batch effects that sum to 0."""
        conditions = np.equal.outer(np.array(self.groups), np.array(self.conditions))
        batches = pd.get_dummies(self.samples["batch"]).to_numpy(dtype=float)
        return np.column_stack([conditions, batches[:, 1:] - batches[:, :1]]).astype(float)

    def strength_table(self, edges: pd.DataFrame, strength: np.ndarray, error: np.ndarray | float) -> pd.DataFrame:
        """The long form of edges x maps arrays."""
        table = edges[["chrom", "position"]].merge(self.samples[["sample", "condition"]], how="cross")
        table["strength"], table["standard_error"] = np.ravel(strength), np.broadcast_to(error, strength.shape).ravel()
        if self.times is not None:
            table["time"] = table["condition"].map(dict(zip(self.conditions, self.times, strict=True)))
        return table

    def sorted(self, table: pd.DataFrame, chroms: Iterable[str]) -> pd.DataFrame:
        """A table in the order of chromosomes as first listed, then of positions, then of conditions."""
        ranks = {"chrom": list(dict.fromkeys(chroms)), "condition": self.conditions}

        def key(column: pd.Series) -> pd.Series:
            return pd.Series(pd.Index(ranks[column.name]).get_indexer(column)) if column.name in ranks else column

        keys = [name for name in ("chrom", "start", "end", "position", "condition") if name in table]
        return table.sort_values(keys, key=key, ignore_index=True)


def between_conditions(samples: pd.DataFrame) -> Design:
    """Conditions in their order of appearance."""
    conditions = samples["condition"].unique().tolist()
    if len(conditions) < 2:
        raise InputError(
            f"{samples['row'].iloc[-1]}: every sample is of the condition {conditions[0]!r}, so there is nothing to "
            "compare; add a second condition, or use `tadloom consensus`."
        )
    return Design(samples, conditions)


def all_alike(samples: pd.DataFrame) -> Design:
    """For a consensus, which needs no conditions."""
    if len(samples) < 2:
        raise InputError(f"{samples['row'][0]}: a consensus needs two samples; add one, or use `tadloom call`.")
    conditions = samples["condition"].fillna(samples["sample"])
    return Design(samples.assign(condition=conditions), conditions.unique().tolist())


def over_time(samples: pd.DataFrame) -> Design:
    """Time points in the order of the `time` column or, without one, conditions in their order of appearance."""
    if samples["time"].isna().all():
        samples = samples.assign(condition=samples["condition"].fillna(samples["sample"]))
        conditions = between_conditions(samples).conditions
        return Design(samples, conditions, [float(place) for place in range(1, len(conditions) + 1)])
    times = _as_numbers(samples)
    if times.nunique() < 2:
        raise InputError(f"{samples['row'].iloc[-1]}: every sample is at the same time; a time course needs two.")
    first_there = samples["condition"].groupby(times).transform("first")
    if len(clashes := samples.index[first_there.notna() & (samples["condition"] != first_there)]):
        clash = samples.loc[clashes[0]]
        raise InputError(
            f"{clash['row']}: time {clash['time']} has both {first_there[clashes[0]]!r} and {clash['condition']!r}; "
            "a time course follows one series, so give each its own sheet."
        )
    named = samples["condition"].nunique() == times.nunique()
    labels = samples["condition"] if named else samples["time"].groupby(times).transform("first")
    points = labels.groupby(times).first()
    return Design(samples.assign(condition=labels, time=times), points.tolist(), points.index.tolist())


def _as_numbers(samples: pd.DataFrame) -> pd.Series:
    """Times such as `20`, `20min`, `day-3` or `E10.5`. They must share their unit, as only the number orders them.

    A dash or a point straight after a word only joins it to the number, unless some times have the word without it.
    """
    texts = (
        samples["time"].astype(str).str.replace("\u2212", "-").str.replace(r"(?<=\d),(?=\d\d?(\D|$))", ".", regex=True)
    )
    has_sign = texts.str.contains(r"^[^\W\d]+\+?\d").any() and not texts.str.contains(r"[^\W\d]-0+(?![.\d])").any()
    joiners = r"[._\s]*(?<=[._])|\+" + ("" if has_sign else "|[-\u2013]")
    texts = texts.str.replace(rf"(?<=[^\W\d_])(?:{joiners})(?=[-\d])", " ", regex=True)
    parts = texts.str.extract(r"^([^\d.+-]*)([+-]?\d*\.?\d+)(\D*)$")
    units = (parts[0].str.strip() + "|" + parts[2].str.strip()).str.lower()
    numbers = parts[1].astype(float)
    usual = units[numbers != 0].dropna().head(1).tolist()
    if len(odd := samples.index[numbers.isna() | ((numbers != 0) & ~units.isin(usual))]):
        row = samples.loc[odd[0]]
        raise InputError(f"{row['row']}: cannot place the time {row['time']!r}; give all times as numbers in one unit.")
    return numbers


def check_batches(design: Design) -> None:
    """Refuse batches whose effect cannot be told from that of the conditions."""
    if np.linalg.matrix_rank(design.matrix) == design.matrix.shape[1]:
        return
    samples = design.samples
    linked = samples["condition"] == design.conditions[0]
    for _ in design.conditions:
        linked = samples["condition"].isin(samples["condition"][samples["batch"].isin(samples["batch"][linked])])
    apart = samples[~linked].iloc[0]
    raise InputError(
        f"{apart['row']}: the condition {apart['condition']!r} shares no batch with {design.conditions[0]!r}, so "
        "condition and batch are confounded; add samples that link them, or remove the batch column."
    )
