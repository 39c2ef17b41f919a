"""Counts drawn from a planted chromosome."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tadloom.band import Band
from tadloom.genome import Region
from tadloom.simulation.chromosome import Chromosome

_BLOCK_CELLS = 1_000_000


def rates(chromosome: Chromosome, width: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """Relative contact of the band's rows `start` to `stop - 1`: about 1 on the main diagonal, without domains."""
    stop = chromosome.n_bins if stop is None else stop
    style = chromosome.style

    def pairs(values: np.ndarray) -> np.ndarray:
        return values[start:stop, None] * sliding_window_view(np.pad(values, (0, width)), width)[start:stop]

    log_gain = style.compartments * pairs(chromosome.compartment)
    spread = max(style.peak_size / chromosome.resolution, 0.6)
    margin = int(np.ceil(3 * spread))
    near = chromosome.domains[(chromosome.domains.start - margin < stop) & (chromosome.domains.end + margin > start)]
    for first, last, strength, peak, stripe in zip(
        near.start, near.end, near.strength, near.peak, near.stripe, strict=True
    ):
        top, bottom = max(first - margin, start), min(last + margin, stop)
        rows = np.arange(top, bottom)[:, None]
        columns = rows + np.arange(min(width, last - first + 2 * margin))
        at_start = np.exp(-0.5 * ((rows + 0.5 - first) / spread) ** 2)
        at_end = np.exp(-0.5 * ((columns + 0.5 - last) / spread) ** 2)
        inside = (rows >= first) & (columns < last)
        gain = inside * (strength + stripe * (at_start + at_end)) + np.log1p(peak * at_start * at_end)
        log_gain[top - start : bottom - start, : gain.shape[1]] += gain
    return pairs(chromosome.bias) * (_decay(chromosome, width) * np.exp(log_gain) + style.floor)


def _decay(chromosome: Chromosome, width: int) -> np.ndarray:
    return (np.arange(width) + 1.0) ** -chromosome.style.decay


def sample_band(chromosome: Chromosome, scale: float, width: int, rng: np.random.Generator) -> Band:
    """A band with Poisson counts of mean `scale` x `rates`."""
    region = Region(chromosome.name, 0, chromosome.n_bins * chromosome.resolution)
    return Band(region, chromosome.resolution, rng.poisson(scale * rates(chromosome, width)).astype(np.float32))


def total_rate(chromosome: Chromosome) -> float:
    """The sum of `rates` over the whole upper triangle; compartments are taken to cancel beyond the domains."""
    n, width = chromosome.n_bins, _domain_width(chromosome)
    near = sum(rates(chromosome, width, *rows).sum() for rows in _row_blocks(n, width))
    far = (_decay(chromosome, n) + chromosome.style.floor) * (n - np.arange(n))
    return float(near + far[width:].sum() * chromosome.bias.mean() ** 2)


def sample_pixels(
    chromosome: Chromosome, scale: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The non-zero cells of the upper triangle as sorted rows, columns and counts, a block of rows at a time."""
    n, width = chromosome.n_bins, _domain_width(chromosome)
    for start, stop in _row_blocks(n, max(width, min(n, int(scale)))):
        near = rng.poisson(scale * rates(chromosome, width, start, stop))
        rows, diagonals = np.nonzero(near)
        far_keys, far_counts = _far_pixels(chromosome, scale, width, start, stop, rng)
        keys = np.concatenate([(rows + start) * (n + 1) + diagonals, far_keys])
        order = np.argsort(keys, kind="stable")
        yield *np.divmod(keys[order], n), np.concatenate([near[rows, diagonals], far_counts])[order]


def _far_pixels(
    chromosome: Chromosome, scale: float, width: int, start: int, stop: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Keys (row x bins + column) and counts beyond the domains, with work in proportion to the contacts."""
    n, style = chromosome.n_bins, chromosome.style
    decay = _decay(chromosome, n)

    def rate(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        gain = np.exp(style.compartments * chromosome.compartment[rows] * chromosome.compartment[columns])
        return scale * chromosome.bias[rows] * chromosome.bias[columns] * (decay[columns - rows] * gain + style.floor)

    # Propose contacts at a ceiling of the rate, and keep each in proportion to its true rate.
    distances = np.arange(width, n - start)
    highest = chromosome.bias[start:stop].max() * chromosome.bias.max()
    ceiling = scale * highest * (decay * np.exp(style.compartments) + style.floor)
    if ceiling[distances].sum() > len(distances):  # Deep enough that drawing every cell is quicker.
        rows, columns = np.nonzero(np.arange(n) - np.arange(start, stop)[:, None] >= width)
        counts = rng.poisson(rate(rows + start, columns))
        return ((rows + start) * n + columns)[counts > 0], counts[counts > 0]
    proposed = np.repeat(distances, rng.poisson(ceiling[distances] * (stop - start)))
    rows = rng.integers(start, stop, len(proposed))
    rows, proposed = rows[rows + proposed < n], proposed[rows + proposed < n]
    kept = rng.random(len(rows)) * ceiling[proposed] < rate(rows, rows + proposed)
    return np.unique((rows * (n + 1) + proposed)[kept], return_counts=True)


def _domain_width(chromosome: Chromosome) -> int:
    """The number of diagonals that domains and their peaks reach."""
    longest = np.max((chromosome.domains.end - chromosome.domains.start).to_numpy(), initial=0)
    return int(longest + 6 * chromosome.style.peak_size / chromosome.resolution + 6)


def _row_blocks(n_bins: int, width: int) -> list[tuple[int, int]]:
    step = max(1, _BLOCK_CELLS // width)
    return [(start, min(start + step, n_bins)) for start in range(0, n_bins, step)]
