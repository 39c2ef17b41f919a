"""The user's own domains, put on the maps' grid and spelling."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from tadloom.comparing.design import Design
from tadloom.errors import InputError
from tadloom.genome import Region, spellings_in
from tadloom.results.call_set import load_calls
from tadloom.runs.record import Record
from tadloom.runs.study import Study

OUTSIDE = "outside the regions compared"


def read_given(sources: Sequence[Any], design: Design, study: Study) -> pd.DataFrame:
    """`chrom`, `start` and `end` at the nearest edges, `given_start`, `given_end`, `condition`, and `own`.

    One list serves all conditions; several belong to the conditions, or else to the samples, in their order.
    Only those are `own`: they state that a condition has a boundary, where one list for all just says where to test.
    """
    if len(sources) == 1:
        owners = [design.conditions]
    elif len(sources) in (len(design.conditions), len(design.groups)):
        held = np.eye(len(sources), dtype=bool) if len(sources) == len(design.conditions) else design.members.T
        owners = [list(compress(design.conditions, row)) for row in held]
    else:
        raise InputError(
            f"--domains has {len(sources)} lists for {len(design.conditions)} conditions; "
            "give one for all, one for each condition, or one for each sample."
        )
    lists = [_read(source, study.regions, study.resolution, study.record) for source in sources]
    return pd.concat(
        [table.assign(condition=name) for table, names in zip(lists, owners, strict=True) for name in names],
        ignore_index=True,
    ).assign(own=len(sources) > 1)


def _read(source: Any, regions: Sequence[Region], resolution: int, record: Record) -> pd.DataFrame:
    calls = load_calls(source, assume="domains", reading=record.reading)
    record.warn(*calls.warnings)
    table = calls.need_domains()
    if not (table.end - table.start > resolution).any():
        raise InputError(f"{calls.name} holds no domain longer than one bin; give domains, not boundaries.")
    compared = list(dict.fromkeys(region.chrom for region in regions))
    spellings = dict.fromkeys(table.chrom.unique()) | spellings_in(table.chrom.unique(), compared)
    if not any(spellings.values()):
        raise InputError(
            f"{calls.name} has no domain on the chromosomes compared: it has {', '.join(list(spellings)[:5])}, "
            f"and the maps have {', '.join(compared[:5])}. Give domains of the same genome."
        )
    return pd.DataFrame(
        {"chrom": table.chrom.map(lambda name: spellings[name] or name)}
        | {side: (table[side] + resolution // 2) // resolution * resolution for side in ("start", "end")}
        | {f"given_{side}": table[side] for side in ("start", "end")}
    )


def edges_within(given: pd.DataFrame, region: Region, resolution: int) -> pd.DataFrame:
    """`start` and `end` as edge numbers of a region, -1 where they are outside it, `condition` and `own`."""
    here = given[given.chrom == region.chrom]
    edges = {
        side: np.where(here[side].between(region.start, region.end), (here[side] - region.start) // resolution, -1)
        for side in ("start", "end")
    }
    return pd.DataFrame({**edges, "condition": here.condition.to_numpy(), "own": here.own.to_numpy()})


def account_for_all(changes: pd.DataFrame, given: pd.DataFrame | None, design: Design, resolution: int) -> pd.DataFrame:
    """Add untested rows for boundaries that no region held, and `given`: the positions as the user wrote them."""
    if given is None:
        return changes
    sides = [
        given[["chrom", side, f"given_{side}"]].set_axis(["chrom", "position", "given"], axis=1)
        for side in ("start", "end")
    ]
    written = pd.concat(sides).drop_duplicates().sort_values("given").astype({"given": str})
    asked = written.groupby(["chrom", "position"], as_index=False).given.agg(";".join)
    asked = asked.merge(design.pairs, "cross")
    table = changes.merge(asked, how="outer")
    absent = table.change.isna()
    table.loc[absent, ["change", "reason"]] = "untested", OUTSIDE
    if "contrast" in table:
        table["contrast"] = table.groupby(["reference", "condition"]).contrast.transform("first")
    table["start"] = table.start.fillna((table.position - resolution // 2).clip(lower=0)).astype(np.int64)
    table["end"] = table.end.fillna(table.position + resolution // 2).astype(np.int64)
    return design.sorted(table, [*changes.chrom, *given.chrom])
