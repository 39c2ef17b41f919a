"""Whether the boundaries at a set of sites change more than the rest."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tadloom.errors import InputError
from tadloom.fdr import qvalues
from tadloom.genome import spellings_in
from tadloom.intervals import arrays_by_chrom, by_chrom, count_overlaps
from tadloom.io.intervals import read_intervals
from tadloom.io.tables import warnings_of
from tadloom.io.text import listing
from tadloom.runs.study import Study

NEAR_BINS = 3.5
"""By default a boundary is at a site if it is at most this far from it."""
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
        tested = contrast.dropna(subset="pvalue")
        for name, sites in sets.items():
            found = set_test(tested, sites, distance)
            rows.append({"set": name, **found, "reference": reference, "condition": condition})
            if np.isnan(found["pvalue"]):
                study.record.warn(
                    f"The set {name!r} is not tested: on its chromosomes, {'every' if found['boundaries'] else 'no'} "
                    f"tested boundary is within {distance:,} bp of a site. Check the assembly, or --set-distance."
                )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(qvalue=qvalues(table.pvalue))


def set_test(tested: pd.DataFrame, sites: Mapping[str, np.ndarray], distance: int) -> dict[str, float]:
    """Two-sided, on the normal scores of the changes, so that a few large ones do not decide it.

    Their sum over the set is judged by its mean and variance when the set is moved along each chromosome's boundaries,
    in a circle. That keeps the set's size and runs, and the likeness of neighbouring boundaries.
    """
    scores = special.ndtri((tested.log2_change.rank() - 0.5) / max(len(tested), 1))
    tested = tested.assign(score=scores, near=False)
    excess = variance = 0.0
    for chrom, rows in by_chrom(tested).items():
        if chrom in sites:
            near = count_overlaps(tuple(sites[chrom]), rows.position - distance - 1, rows.position + distance + 1) > 0
            sums = np.fft.irfft(np.fft.rfft(rows.score) * np.fft.rfft(near).conj(), len(near))
            excess, variance = excess + sums[0] - sums.mean(), variance + sums.var()
            tested.loc[rows.index, "near"] = near
    return {
        "boundaries": int(tested.near.sum()),
        "log2_change": tested.log2_change[tested.near].mean(),
        "log2_change_others": tested.log2_change[~tested.near].mean(),
        "pvalue": float(2 * special.ndtr(-abs(excess) / variance**0.5)) if variance > 1e-9 else np.nan,
    }
