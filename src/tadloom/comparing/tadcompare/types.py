"""Change types as the R package assigns them, with the paper's meaning of split and merge."""

import numpy as np


def published_types(
    edges: np.ndarray, differential: np.ndarray, strong: np.ndarray, in_both: np.ndarray, cutoff: float, shift: int
) -> np.ndarray:
    """Type sorted boundaries by their differential scores, A minus B.

    `strong` marks those that score as a boundary in both maps, and `in_both` those in both of the user's lists.
    The R package leaves the first or last row untyped; here a missing neighbour is not a shared boundary.
    """
    differs = np.abs(differential) > cutoff
    pair = differs[:-1] & differs[1:] & (differential[:-1] * differential[1:] < 0) & (np.diff(edges) <= shift)
    shifted, enclosed = np.zeros((2, len(edges)), dtype=bool)
    shifted[:-1] = pair
    shifted[1:] |= pair
    enclosed[1:-1] = ~differs[:-2] & ~differs[2:]
    return np.select(
        [~differs & in_both, ~differs, shifted, strong, enclosed & (differential < 0), enclosed],
        ["unchanged", "non-overlap", "shifted", "strength", "split", "merge"],
        "complex",
    )
