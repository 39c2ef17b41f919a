"""Whether the boundaries at a set of sites change more than the rest."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.fdr import qvalues
from tadloom.genome import spellings_in
from tadloom.intervals import arrays_by_chrom, count_overlaps
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.tables import warnings_of
from tadloom.io.text import listing
from tadloom.parallel import Tables
from tadloom.runs.study import Study

log = logging.getLogger(__name__)

NEAR_BINS = 3.5
"""By default a boundary is at a site if it is at most this far from it."""
SHIFTS = 9999
_COLUMNS = ["set", "boundaries", "log2_change", "log2_change_others", "pvalue", "qvalue", "reference", "condition"]


def read_sets(sources: Mapping[str, Any], study: Study) -> dict[str, dict[str, np.ndarray]]:
    """By set and chromosome, the sorted starts and the sorted ends of the sites."""
    sets, compared = {}, list(dict.fromkeys(region.chrom for region in study.regions))
    for name, source in sources.items():
        study.record.warn(*warnings_of(table := read_intervals(source)))
        sites = arrays_by_chrom(table, "start", "end")
        sets[name] = {ours: np.sort(sites[theirs]) for theirs, ours in spellings_in(sites, compared).items()}
        if not sets[name]:
            raise InputError(
                f"the set {name} has no site on the chromosomes compared: it has {listing(sites) or 'none'}, and the "
                f"maps have {listing(compared)}. Give sites of the same genome."
            )
    return sets


def set_table(
    changes: pd.DataFrame, sets: Mapping[str, Mapping[str, np.ndarray]], distance: int, study: Study
) -> pd.DataFrame:
    """One row for each set and contrast."""
    rows = []
    for (reference, condition), contrast in changes.groupby(["reference", "condition"], sort=False):
        tested = contrast[contrast.change != "untested"]
        for name, sites in sets.items():
            found = set_test(tested, sites, distance, study.resolution, np.random.default_rng(study.seed))
            rows.append({"set": name, **found, "reference": reference, "condition": condition})
            if np.isnan(found["pvalue"]):
                study.record.warn(
                    f"The set {name} is not tested: {'every' if found['boundaries'] else 'no'} tested boundary is "
                    f"within {distance:,} bp of its sites. Check the assembly, or change --set-distance."
                )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(qvalue=qvalues(table.pvalue))


def log_sets(tables: Tables) -> None:
    for row in tables["sets"].dropna().itertuples() if "sets" in tables else ():
        changes = f"{row.log2_change:+.2f} log2, and the others by {row.log2_change_others:+.2f} (q = {row.qvalue:.2g})"
        log.info("%s to %s: the %s boundaries at %s change by %s.", *row[-2:], row.boundaries, row.set, changes)


def set_test(
    tested: pd.DataFrame, sites: Mapping[str, np.ndarray], distance: int, resolution: int, rng: np.random.Generator
) -> dict[str, float]:
    """Two-sided, against the sites moved together around each chromosome.

    That keeps the spacing of the sites and the likeness of neighbouring boundaries. Moved sites meet fewer boundaries
    than real ones, so each difference is divided by the standard error that its numbers of boundaries give it.
    """
    counts, sums = np.zeros((2, SHIFTS + 1))
    for chrom, (positions, change) in arrays_by_chrom(tested, "position", "log2_change").items():
        if chrom not in sites:
            continue
        edges = np.rint((positions - positions.min()) / resolution).astype(np.int64)
        grid = positions.min() + resolution * np.arange(edges.max() + 1)
        near = count_overlaps(tuple(sites[chrom]), grid - distance - 1, grid + distance + 1) > 0
        shifts = np.append(0, rng.integers(len(grid), size=SHIFTS))
        counts += np.rint(_at_every_shift(near, np.bincount(edges)))[shifts]
        sums += _at_every_shift(near, np.bincount(edges, change))[shifts]
    others = len(tested) - counts
    with np.errstate(divide="ignore", invalid="ignore"):
        inside = np.where(counts > 0, sums / counts, np.nan)
        outside = np.where(others > 0, (tested.log2_change.sum() - sums) / others, np.nan)
        statistic = (inside - outside) / np.sqrt(1 / counts + 1 / others)
    pvalue = np.nan
    if np.isfinite(statistic[0]):
        sizes = np.abs(statistic[np.isfinite(statistic)] - np.nanmean(statistic))
        pvalue = float(np.mean(sizes >= sizes[0] - 1e-9))
    return {"boundaries": int(counts[0]), "log2_change": inside[0], "log2_change_others": outside[0], "pvalue": pvalue}


def _at_every_shift(near: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of the values at the edges that are `near`, for each circular shift of those."""
    return np.fft.irfft(np.fft.rfft(values) * np.fft.rfft(near).conj(), len(near))
