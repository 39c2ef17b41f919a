"""Summing the single cells of each individual, as they are too sparse to be measured one by one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.io.maps.agreement import pool
from tadloom.io.maps.contact_map import ContactMap

SPARSE = 50
"""Maps of one individual are cells if their median bin has fewer contacts nearby than this. Cells have 1 to 10."""


def pseudobulks(
    samples: pd.DataFrame, maps: Sequence[ContactMap], depths: np.ndarray, columns: Sequence[str]
) -> tuple[pd.DataFrame, list[ContactMap], np.ndarray]:
    """The sheet and the maps with each set of cells as one, and for each given map its place among those.

    A set shares its individual and the `columns` that the analysis uses. It keeps the values that all its cells have.
    """
    keys = list(dict.fromkeys(["individual", *columns]))
    alike = samples.groupby(keys, sort=False, dropna=False).ngroup()
    are_cells = (pd.Series(depths).groupby(alike).transform("median") < SPARSE) & alike.duplicated(keep=False)
    places = pd.factorize(alike.where(are_cells, -1 - samples.index))[0]
    grouped = samples.groupby(places)
    sheet = grouped.head(1).reset_index(drop=True)
    for name in samples.columns.difference(["sample", "path", "row", *keys]):
        sheet[name] = sheet[name].where(grouped[name].nunique() <= 1)
    pooled = grouped.size() > 1
    telling = [name for name in keys if name == "individual" or sheet.groupby("individual")[name].nunique().max() > 1]
    sheet["sample"] = sheet["sample"].mask(pooled, sheet[telling].astype(str).agg(":".join, axis=1))
    sums = []
    for name, rows in zip(sheet["sample"], grouped.indices.values(), strict=True):
        parts = [maps[row] for row in rows]
        sums.append(pool(parts, name, None, "cells") if len(parts) > 1 else replace(parts[0], name=name))
    return sheet, sums, places
