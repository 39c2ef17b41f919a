"""OnTAD's .tad: first bin, last bin, level, mean and score, with bins from 1. Level 0 is the whole chromosome."""

import numpy as np
import pandas as pd

from tadloom.io.annotations.formats.bed import intervals_of
from tadloom.io.fields import Preview
from tadloom.io.formats import Format
from tadloom.io.tables import numbers, read_columns, refuse


def _fits(preview: Preview) -> bool:
    """As BED, every row would end, at its level, before it starts."""
    rows = [row for row in preview.rows if "n" in row.kinds]
    if not rows or not all(row.kinds.rstrip("e") == "nnnnn" for row in rows):
        return False
    ends, levels = (pd.to_numeric([row.fields[at] for row in rows], errors="coerce") for at in (1, 2))
    return bool(((levels < ends) & (levels < 20)).all())


def _read(preview: Preview) -> pd.DataFrame:
    first = next((row for row in preview.rows if "n" in row.kinds), None)
    table = read_columns(preview, first, ["start", "end", "level", "mean", "score"]).assign(chrom="?")
    levels = numbers(table.pop("level"), preview.source)
    refuse(preview.source, table.index, np.isnan(levels), "expected OnTAD's five columns.")
    table = intervals_of(table[levels > 0], preview.source).assign(chrom="")
    # Neighbours that share a bin are placed as in OnTAD's own BED file, so that they share one boundary.
    share_a_bin = table["start"].isin(table["end"]).sum() > table["start"].isin(table["end"] + 1).sum()
    return table if share_a_bin else table.assign(start=(table["start"] - 1).clip(0))


ONTAD = Format("ontad", _fits, _read, special_case_of=("bed",))
