"""Removing bin biases from a band: SCN, ICE, KR and sqrtVC.

Each method finds one weight per bin, and a cell is multiplied by the weights of its two bins. Row sums are taken
over the band alone, so time and memory are linear in the length of the chromosome.
"""

from collections.abc import Callable

import numpy as np

from tadloom.band import partners
from tadloom.compiled import kernel
from tadloom.errors import InputError

TOLERANCE = 1e-5
"""A matrix is balanced when no row sum is further than this from 1."""
MAX_ROUNDS = 100
"""A very sparse map may have no exact balance; the weights after this many rounds are then used."""

Product = Callable[[np.ndarray], np.ndarray]
"""Multiplies the matrix by a vector. Rows that take no part stand in as rows of the identity."""


def band_product(cells: np.ndarray, vector: np.ndarray, first: int) -> np.ndarray:
    """The symmetric matrix of a band array, from diagonal `first` outward, times a vector."""
    product = np.zeros(len(cells)) if first else cells[:, 0] * vector.astype(np.float64)
    _add_product(cells, vector.astype(np.float64), max(first, 1), product)
    return product


@kernel
def _add_product(cells: np.ndarray, vector: np.ndarray, first: int, product: np.ndarray) -> None:
    n, width = cells.shape
    for i in range(n):
        # Plain loops from 0 over slices, which the compiler turns into vector instructions.
        row, others, sums = cells[i, first:], vector[i + first : i + width], product[i + first : i + width]
        own, total = vector[i], 0.0
        for d in range(len(others)):
            total += row[d] * others[d]
            sums[d] += row[d] * own
        product[i] += total


def _is_balanced(sums: np.ndarray) -> bool:
    return bool(np.abs(sums - 1).max() < TOLERANCE)


def _sqrt_vc(times: Product, n: int) -> np.ndarray:
    """Square root of vanilla coverage (Rao et al. 2014): one step, which does not make the rows equal."""
    return 1 / np.sqrt(times(np.ones(n)))


def _scn(times: Product, n: int) -> np.ndarray:
    """Sequential component normalisation (Cournac et al. 2012): scale the columns, then the rows, and symmetrise.

    Symmetrising in every round, not only the last, leads to the same matrix in far fewer rounds on a long band.
    """
    weights = _sqrt_vc(times, n)
    for _ in range(MAX_ROUNDS):
        columns = 1 / times(weights)
        if _is_balanced(weights / columns):
            break
        rows = 1 / times(columns)
        weights = np.sqrt(rows * columns)
    return weights


def _ice(times: Product, n: int) -> np.ndarray:
    """Iterative correction (Imakaev et al. 2012), in half steps, since whole ones oscillate on a long band."""
    weights = _sqrt_vc(times, n)
    for _ in range(MAX_ROUNDS):
        sums = weights * times(weights)
        if _is_balanced(sums):
            break
        weights = weights / np.sqrt(sums)
    return weights


def _kr(times: Product, n: int) -> np.ndarray:
    """Knight and Ruiz (2013): Newton's method on the row sums."""
    weights = _sqrt_vc(times, n)
    for _ in range(MAX_ROUNDS // 5):
        sums = weights * times(weights)
        if _is_balanced(sums):
            break
        weights = weights * _newton_factors(times, weights, sums)
    return weights


def _newton_factors(times: Product, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """One inexact Newton step by preconditioned conjugate gradients, within Knight and Ruiz's bounds of 0.1 and 3."""
    factors, residual = np.ones_like(weights), 1 - sums
    direction = residual / sums
    error = initial_error = residual @ direction
    for _ in range(MAX_ROUNDS // 5):
        image = weights * times(weights * direction) + sums * direction
        if (curvature := direction @ image) <= 0:
            break
        factors += error / curvature * direction
        residual -= error / curvature * image
        previous, error = error, residual @ (residual / sums)
        if error < 1e-3 * initial_error or factors.min() < 0.1 or factors.max() > 3:
            break
        direction = residual / sums + error / previous * direction
    return np.clip(factors, 0.1, 3)


# Each method with the first diagonal that enters its row sums.
NORMALIZATIONS = {"scn": (_scn, 0), "ice": (_ice, 2), "kr": (_kr, 0), "sqrtvc": (_sqrt_vc, 0)}


def normalization_name(name: str) -> str:
    """The key in `NORMALIZATIONS` of a name in any case."""
    if str(name).lower() not in NORMALIZATIONS:
        raise InputError(f"there is no normalization {name!r}; choose one of {', '.join(NORMALIZATIONS)}.")
    return name.lower()


def bin_weights(counts: np.ndarray, usable: np.ndarray, method: str) -> np.ndarray:
    """The weight of each bin of a band array; 0 for a bin that is not usable or meets no usable bin."""
    solve, first = NORMALIZATIONS[method]
    kept = usable & (band_product(counts, usable.astype(np.float64), max(first, 1)) > 0)

    def times(vector: np.ndarray) -> np.ndarray:
        return np.where(kept, band_product(counts, vector * kept, first), vector)

    return solve(times, len(counts)) * kept


def normalize(counts: np.ndarray, usable: np.ndarray, method: str) -> np.ndarray:
    """The normalised band array, scaled so that its rows that are not empty have a mean sum of 1."""
    weights = bin_weights(counts, usable, method)
    if weights.any():
        weights /= np.sqrt((weights * band_product(counts, weights, 0))[weights > 0].mean())
    width = counts.shape[1]
    cells = np.empty_like(counts)
    return np.einsum(
        "id,i,id->id", counts, weights, partners(weights, width), out=cells, dtype=np.float64, casting="same_kind"
    )
