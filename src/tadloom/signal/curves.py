"""The insulation score and the directionality index of summed replicates, as tables of chrom, position and score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tadloom.genome import Region
from tadloom.signal.background import FIRST_DIAGONAL, Background
from tadloom.signal.balanced import MIN_WIDTH
from tadloom.signal.contacts import Replicates, summed_background
from tadloom.signal.directionality import directionality
from tadloom.signal.insulation import DEFAULT_WINDOW, insulation


def insulation_curve(replicates: Replicates, regions: Sequence[Region]) -> pd.DataFrame:
    """Over whole regions, as the score is relative to its region's median."""
    fitted = (summed_background(replicates, region, MIN_WIDTH) for region in regions)
    return pd.concat(_curve(each, insulation(each, DEFAULT_WINDOW)) for each in fitted)


def directionality_curves(groups: Sequence[Replicates], window: Region, chromsize: int) -> list[pd.DataFrame]:
    """In a window and its surroundings. The index grows with depth, so each group's is scaled to the shallowest."""
    margin = MIN_WIDTH * groups[0][0].resolution
    around = Region(window.chrom, max(window.start - margin, 0), min(window.end + margin, chromsize))
    fitted = [summed_background(replicates, around, MIN_WIDTH) for replicates in groups]
    totals = [each.decay[FIRST_DIAGONAL : DEFAULT_WINDOW + 1].sum() for each in fitted]
    fewest = min(filter(None, totals), default=0)
    return [
        _curve(each, directionality(each, DEFAULT_WINDOW) * (fewest / total if total else 1))
        for each, total in zip(fitted, totals, strict=True)
    ]


def _curve(background: Background, scores: np.ndarray) -> pd.DataFrame:
    band = background.band
    positions = band.positions(np.arange(len(scores)))
    return pd.DataFrame({"chrom": band.region.chrom, "position": positions, "score": scores})
