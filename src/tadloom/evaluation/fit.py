"""TAD-adjR2: at each distance, the share of the variance of the contacts that the domains explain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.evaluation.agreement import domain_spans
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Runner, Tables
from tadloom.results.call_set import CallSet
from tadloom.signal.background import fit_background
from tadloom.signal.balanced import MIN_WIDTH, balanced

REACH = 1_500_000
MIN_DIAGONALS = 15
SHIFTS = (0.2, 0.4, 0.6, 0.8)
"""Shares of a region by which the domains are rotated along it, to see what any domains of these sizes explain."""


def innermost_domains(starts: np.ndarray, ends: np.ndarray, n_bins: int, width: int) -> np.ndarray:
    """For each cell of a band, 1 + the index of the smallest domain that holds both its bins; 0 for none."""
    groups = np.zeros((n_bins, width), dtype=np.int32)
    for domain in np.argsort(starts - ends, kind="stable"):
        rows = np.arange(starts[domain], ends[domain])
        inside = rows[:, None] + np.arange(width) < ends[domain]
        groups[starts[domain] : ends[domain]][inside] = domain + 1
    return groups


def sums_of_squares(contacts: np.ndarray, starts: np.ndarray, ends: np.ndarray, shift: float = 0) -> pd.DataFrame:
    """Per diagonal from the first on, the squares about the mean and about each group's mean.

    `contacts` is a band array with NaN in the cells to leave out. The cells in no domain are one group.
    `shift` rotates the domains by that share of the stretch that has contacts.
    """
    groups = innermost_domains(starts, ends, *contacts.shape)
    if shift and len(filled := np.flatnonzero(np.isfinite(contacts).any(axis=1))):
        stretch = groups[filled[0] : filled[-1] + 1]
        stretch[:] = np.roll(stretch, int(shift * len(stretch)), axis=0)
    rows = []
    for diagonal in range(1, contacts.shape[1]):
        usable = np.isfinite(contacts[:, diagonal])
        if not usable.any():
            continue
        values, group = contacts[usable, diagonal].astype(np.float64), groups[usable, diagonal]
        sizes = np.bincount(group)
        means = np.bincount(group, values) / sizes.clip(1)
        total, residual = np.square(values - values.mean()).sum(), np.square(values - means[group]).sum()
        rows.append((diagonal, len(values), np.count_nonzero(sizes), total, residual))
    return pd.DataFrame(rows, columns=["diagonal", "cells", "groups", "total", "residual"])


def adjusted_r2(squares: pd.DataFrame, resolution: int) -> pd.DataFrame:
    """Pool the regions' sums of squares. Each region keeps its own mean, so that their differences explain nothing."""
    pooled = squares.assign(regions=1).groupby("diagonal").sum()
    unexplained = (pooled.residual / (pooled.cells - pooled.groups)) / (pooled.total / (pooled.cells - pooled.regions))
    table = pooled[["cells", "groups"]].assign(adjusted_r2=1 - unexplained).reset_index(drop=True)
    table.insert(0, "distance", pooled.index.to_numpy() * resolution)
    return table


def _region_squares(region: Region, contact_map: ContactMap, spans: np.ndarray) -> Tables:
    """The sums of squares of a region's balanced contacts. Ends off the grid go to the nearest edge."""
    resolution = contact_map.resolution
    width = max(REACH // resolution, MIN_DIAGONALS) + 1
    band = contact_map.band(region, max(width, MIN_WIDTH))
    starts, ends = np.rint((spans - region.start) / resolution).astype(np.int64).clip(0, band.n_bins).T
    contacts = balanced(fit_background(band))[:, :width]
    parts = [sums_of_squares(contacts, starts, ends, shift).assign(shift=shift) for shift in (0, *SHIFTS)]
    return {"squares": pd.concat(parts, ignore_index=True)}


def fit_table(contact_map: ContactMap, regions: Sequence[Region], calls: CallSet, runner: Runner) -> pd.DataFrame:
    spans, none = domain_spans(calls), np.zeros((0, 2))
    tasks = {str(each): (each, contact_map.on(each.chrom), spans.get(each.chrom, none)) for each in regions}
    squares = runner.join(_region_squares, tasks, "Fitting").tables["squares"]
    if squares.empty:
        raise InputError(f"{contact_map} has no contacts where the domains are; give their map with --map.")
    table, *moved = (adjusted_r2(rows, contact_map.resolution) for _, rows in squares.groupby("shift"))
    shifted = np.mean([each["adjusted_r2"] for each in moved], axis=0)
    return table.assign(shifted_r2=shifted, fit_lift=table["adjusted_r2"] - shifted)
