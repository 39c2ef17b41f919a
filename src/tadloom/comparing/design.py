"""Which map belongs to which condition and time, and which conditions are compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError


class Contrast(NamedTuple):
    name: str
    """As `--contrast` spells it: `condition:PUR:CHS`, or a term."""
    reference: int
    condition: int
    """Both are places among the design's conditions."""
    units: float = np.nan
    """For a continuous column: its highest value minus its lowest."""
    interaction: bool = False

    @property
    def pair(self) -> tuple[int, int]:
        return self.reference, self.condition


@dataclass(frozen=True, eq=False)
class Design:
    samples: pd.DataFrame
    """`sample`, `condition`, `time`, `batch`, `row` and the sheet's other columns, in the order of the maps."""
    conditions: list[str]
    """The sides of the contrasts: the sheet's conditions or, for another column, labels such as `sex=M`."""
    members: np.ndarray
    """Conditions x maps: those whose sum shows the condition."""
    contrasts: list[Contrast]
    times: list[float] | None = None

    @classmethod
    def of(cls, samples: pd.DataFrame, conditions: list[str], times: list[float] | None = None) -> "Design":
        """Each further condition against the first."""
        members = np.equal.outer(np.array(conditions), np.array(samples["condition"].tolist()))
        names = [f"condition:{name}:{conditions[0]}" for name in conditions[1:]]
        return cls(samples, conditions, members, [Contrast(name, 0, n) for n, name in enumerate(names, 1)], times)

    @property
    def names(self) -> list[str]:
        return self.samples["sample"].tolist()

    @property
    def groups(self) -> list[str]:
        """Each map's condition in the sheet."""
        return self.samples["condition"].tolist()

    @property
    def individuals(self) -> np.ndarray | None:
        """Each map's individual as a number, if the sheet names them."""
        return pd.factorize(self.samples["individual"])[0] if "individual" in self.samples else None

    @property
    def pairs(self) -> pd.DataFrame:
        """The `reference` and `condition` of each contrast, by name."""
        named = [(self.conditions[each.reference], self.conditions[each.condition]) for each in self.contrasts]
        return pd.DataFrame(named, columns=["reference", "condition"])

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
    return Design.of(samples, conditions)


def by_formula(samples: pd.DataFrame) -> Design:
    """For a formula that does not mention conditions, so that the sheet needs none."""
    samples = samples.assign(condition=samples["condition"].fillna("all"))
    return Design.of(samples, samples["condition"].unique().tolist())


def all_alike(samples: pd.DataFrame) -> Design:
    """For a consensus, which needs no conditions."""
    if len(samples) < 2:
        raise InputError(f"{samples['row'][0]}: a consensus needs two samples; add one, or use `tadloom call`.")
    conditions = samples["condition"].fillna(samples["sample"])
    return Design.of(samples.assign(condition=conditions), conditions.unique().tolist())


def over_time(samples: pd.DataFrame) -> Design:
    """Time points in the order of the `time` column or, without one, conditions in their order of appearance."""
    if samples["time"].isna().all():
        samples = samples.assign(condition=samples["condition"].fillna(samples["sample"]))
        conditions = between_conditions(samples).conditions
        return Design.of(samples, conditions, [float(place) for place in range(1, len(conditions) + 1)])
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
    return Design.of(samples.assign(condition=labels, time=times), points.tolist(), points.index.tolist())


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
