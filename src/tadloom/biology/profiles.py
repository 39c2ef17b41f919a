"""The mean of an annotation at each distance from the boundaries, and its centre against its flanks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.biology.annotations import Annotation
from tadloom.biology.groups import Group
from tadloom.intervals import by_chrom, count_points
from tadloom.results.call_set import CallSet

BACKGROUND = 0.8
"""The background starts at this share of the flank: 400 to 500 kb by default."""


def profile(
    calls: CallSet, groups: Sequence[Group], annotations: Sequence[Annotation], flank: int
) -> dict[str, pd.DataFrame]:
    """The tables `profiles`, `fold_changes` and `marks` (each annotation within one bin of each boundary).

    Windows are half a bin wide. Those that are not measurable are left out of the means.
    """
    step = max(calls.resolution // 2, 1)
    cuts = np.arange(-(flank // step), flank // step + 1) * step
    offsets = cuts[:-1] + step // 2
    centre, background = abs(offsets) < calls.resolution, abs(offsets) >= BACKGROUND * cuts[-1]
    background[[0, -1]] = True
    places = calls.edges.iloc[groups[0].edges]
    unmeasured = _unmeasured(calls, places, offsets)
    members = [(group, np.searchsorted(groups[0].edges, group.edges)) for group in groups]
    profiles, folds, marks = [], [], []
    for annotation in annotations:
        values = pd.DataFrame(_windows(annotation, places, cuts)).mask(unmeasured)
        marks.append(places.assign(annotation=annotation.name, value=values.loc[:, centre].mean(axis=1).to_numpy()))
        for group, rows in members:
            labels = {"annotation": annotation.name, "group": group.name}
            about = {"grouping": group.grouping, "boundaries": len(rows), "measure": annotation.measure}
            means, errors = values.iloc[rows].mean(), values.iloc[rows].sem()
            profiles.append(pd.DataFrame(labels | {"offset": offsets, "mean": means, "standard_error": errors} | about))
            near, far = means[centre].mean(), means[background].mean()
            fold = {"centre": near, "background": far, "fold_change": near / far if far > 0 else np.nan}
            folds.append(labels | fold | about)
    return {
        "profiles": pd.concat(profiles, ignore_index=True),
        "fold_changes": pd.DataFrame(folds),
        "marks": pd.concat(marks, ignore_index=True),
    }


def _windows(annotation: Annotation, places: pd.DataFrame, cuts: np.ndarray) -> np.ndarray:
    """Boundaries x windows: intervals in each, the share covered, or the mean signal."""
    parts = []
    for chrom, rows in by_chrom(places).items():
        grid = rows["position"].to_numpy()[:, None] + cuts
        parts.append(annotation.within(chrom, grid[:, :-1], grid[:, 1:]))
    return np.concatenate(parts) / (1 if annotation.measure == "count" else cuts[1] - cuts[0])


def _unmeasured(calls: CallSet, places: pd.DataFrame, offsets: np.ndarray) -> np.ndarray:
    """Boundaries x windows: whether the window is over a bin from every measurable edge, or off the chromosome."""
    parts = []
    for chrom, rows in by_chrom(places).items():
        centres, positions = rows["position"].to_numpy()[:, None] + offsets, calls.edges_on[chrom]
        near = count_points(positions, centres - calls.resolution, centres + calls.resolution)
        parts.append((near == 0) | (centres < 0))
    return np.concatenate(parts)
