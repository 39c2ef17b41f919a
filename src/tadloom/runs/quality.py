"""What a user is told about a map that calls cannot be trusted on."""

import pandas as pd

from tadloom.genome import format_size
from tadloom.runs.study import Study
from tadloom.signal.depth import COARSE, ENOUGH, shallow_warning
from tadloom.signal.suitability import Flaw

WITHHELD = "The calls are not tested: p-values and q-values are left empty."


def warn_of_quality(study: Study, quality: pd.DataFrame, depth: float) -> bool:
    """Give the warnings that `quality`, a row for each region, calls for. Returns whether tests can be trusted."""

    def mostly(holds: pd.Series) -> bool:
        return bool(quality["bins"][holds].sum() > quality["bins"].sum() / 2)

    causes = [f"The map {flaw.value}." for flaw in Flaw if mostly(quality[flaw.name])]
    if depth < ENOUGH and not causes:
        study.record.warn(shallow_warning("The map", depth, study.resolution, study.regions))
    if study.resolution >= COARSE:
        causes.append(
            f"Bins of {format_size(study.resolution)} are too coarse: a domain has at least three, which is larger "
            f"than most TADs, so these calls follow compartments. Use a finer map, with bins of 100 kb or less."
        )
    if mostly(quality["cut"] > 0):
        distance = format_size(quality["cut"][quality["cut"] > 0].min())
        study.record.warn(f"The map's contacts are cut off near {distance}, so no longer domain can be called.")
    for cause in causes:
        study.record.warn(f"{cause} {WITHHELD}")
    return not causes
