"""What lies on either side of a boundary: genes, and compartments."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tadloom.annotating.axis import STRIDE
from tadloom.annotating.conditions import Layouts
from tadloom.annotating.layout import Layout
from tadloom.annotating.lists import Features
from tadloom.biology.compartments import compartments_at
from tadloom.intervals import EDGE
from tadloom.io.annotations.own_columns import beside_own
from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet


def boundary_tables(
    calls: CallSet, layouts: Layouts, genes: Features | None, eigenvector: pd.DataFrame | None
) -> Tables:
    """`boundaries` and any `changes`, with further columns.

    With compartments come the domains and measurable edges too, so that `enrich` can take the result for the calls.
    """
    every = pd.concat([layout.boundaries for layout in layouts.values()]).sort_values("place")
    pooled = replace(next(iter(layouts.values())), boundaries=every)
    tables = {}
    for name, table in {"boundaries": calls.boundaries, "changes": calls.tables.get("changes")}.items():
        if table is not None:
            table = table.reset_index(drop=True)
            added = [] if genes is None else [genes_beside(table, pooled, genes)]
            added += [] if eigenvector is None else [compartments_at(table, eigenvector, calls.resolution)]
            tables[name] = beside_own(table, pd.concat(added, axis=1))
    if eigenvector is not None:
        tables |= {"scores": calls.edges[EDGE]} | ({} if calls.domains.empty else {"domains": calls.domains})
    return tables


def genes_beside(boundaries: pd.DataFrame, layout: Layout, genes: Features) -> pd.DataFrame:
    """On each side the nearest gene, its distance, and all genes up to the next boundary. One that spans is on both."""
    places = layout.axis.edges(boundaries)
    by_end = np.argsort(genes.ends, kind="stable")
    # Of the genes that start before a place, the one that ends last; and the mirror of that.
    furthest_right = _running_best(genes.ends)[np.searchsorted(genes.starts, places)]
    ending_after = len(by_end) - np.searchsorted(genes.ends[by_end], places, "right")
    furthest_left = np.append(by_end[::-1], -1)[_running_best(-genes.starts[by_end[::-1]])[ending_after]]
    sides = {
        "left": (furthest_right, places - genes.ends[furthest_right], layout.stop_before(places), places),
        "right": (furthest_left, genes.starts[furthest_left] - places, places, layout.stop_after(places)),
    }
    columns = {}
    for side, (nearest, distance, starts, ends) in sides.items():
        lacking = (nearest < 0) | (genes.starts[nearest] // STRIDE != places // STRIDE)
        columns[f"{side}_gene"] = genes.names.array.take(np.where(lacking, -1, nearest), allow_fill=True)
        columns[f"{side}_distance"] = pd.arrays.IntegerArray(distance.clip(0), lacking)
        columns[f"{side}_genes"] = genes.listed(starts, ends)
    return pd.DataFrame(columns, boundaries.index)


def _running_best(values: np.ndarray) -> np.ndarray:
    """For each count n from 0, the row of the largest of the first n values; -1 for none."""
    rows = np.where(values == np.maximum.accumulate(values), np.arange(len(values)), 0)
    return np.append(-1, np.maximum.accumulate(rows))
