"""A first look at every library, on one piece of the genome: its depth, its decay, and what is wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.comparing.series import part_tasks, parts_of
from tadloom.genome import Region, format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome
from tadloom.runs.study import Study
from tadloom.signal.background import FIRST_DIAGONAL, Background, cut_distance, fit_background, ratio
from tadloom.signal.noise import CELLS, FAR, NEAR, Flaw, count_unit, depth_of, dispersion, flaws_of
from tadloom.signal.strength import SCALED_COUNTS, without_inflated_bins

PIECE, PIECE_BINS = 20_000_000, (1000, 3000)
"""The length of the piece in base pairs, and the fewest and most bins that it has."""
DISTANT = 1_000_000
SLOPE_DISTANCES = 100_000, 2_000_000
OVERDISPERSED, DUPLICATED = 1.2, 3
"""Counts that vary this many times as much as independent reads are scaled down, and from the second are flagged."""
NOISY = 3
"""A library is flagged if its farthest contacts are this many times as frequent as in the others."""
LAGS = 20
"""The most bins by which a map is moved to see whether it then fits another better."""
UNTESTABLE = {Flaw.LOGARITHMS: "a map looks like logarithms", Flaw.SMOOTHED: "a map looks smoothed or imputed"}
_PATTERN_DIAGONALS = 12


@dataclass(frozen=True, eq=False)
class Survey:
    table: pd.DataFrame
    """A row for each library, as `_surveyed` gives it."""
    distances: np.ndarray
    decay: np.ndarray
    """Libraries x distances: the contact of two bins, as a share of a bin's contacts on the `diagonals`."""
    moved: np.ndarray
    """Per library: by how many bins it must be moved to fit the deepest one. It is 0 for a sound library."""

    @classmethod
    def of(cls, study: Study, width: int) -> "Survey":
        """`width` is that of the band which the caller reads."""
        piece = _piece(max(study.maps, key=lambda each: each.total_contacts or 0), study.regions)
        tasks = part_tasks(study, {piece: (width,)}, parts_of(np.arange(len(study.maps))))
        found = study.runner.join(_surveyed, tasks, "Checking libraries")
        table, decay, patterns = found.tables["libraries"], found.arrays["decay"], found.arrays["patterns"]
        shared = decay[:, max(table["first"].max(), FIRST_DIAGONAL) : table["last"].min()].sum(axis=1, keepdims=True)
        limits = np.unique(np.geomspace(1, decay.shape[1], 8 * len(f"{decay.shape[1]}")).round().astype(int))
        classes = np.add.reduceat(ratio(decay, shared), limits[:-1], axis=1) / np.diff(limits)
        distances = np.sqrt(limits[:-1] * (limits[1:] - 1)) * study.resolution
        moved = [_lag(patterns[table.depth.argmax()], each) for each in patterns]
        return cls(table, distances.round().astype(np.int64), classes, np.array(moved))

    @property
    def diagonals(self) -> range:
        """Those that every map has, free of ligation artefacts."""
        return range(self.table["first"].max(), self.table["last"].min())

    @property
    def slopes(self) -> list[float]:
        """Of log contact against log distance."""
        wanted = (self.distances >= SLOPE_DISTANCES[0]) & (self.distances <= SLOPE_DISTANCES[1])
        points = [np.log([self.distances[wanted & (row > 0)], row[wanted & (row > 0)]]) for row in self.decay]
        return [np.polyfit(x, y, 1)[0] if len(x) > 1 else np.nan for x, y in points]

    @property
    def untestable(self) -> str | None:
        """Why the noise of some map cannot be told, if it cannot."""
        return next((cause for flaw, cause in UNTESTABLE.items() if self.table[flaw.name].any()), None)

    @property
    def random_share(self) -> np.ndarray:
        """Per library: the share of its near contacts that are random ligations, beyond that of the other libraries."""
        floor = self.table["floor"].to_numpy()
        others = np.array([np.median(np.delete(floor, place)) for place in range(len(floor))])
        return np.where((floor > NOISY * others) & (others > 0), floor - others, 0).clip(max=0.9)

    def faults(self, resolution: int) -> Iterator[tuple[int, str]]:
        """A library's place, and what is wrong with it, in words that follow its name."""
        for place, (row, share) in enumerate(zip(self.table.to_dict("records"), self.random_share, strict=True)):
            yield from ((place, flaw.value) for flaw in Flaw if row[flaw.name])
            if row["nearest"] > self.table["nearest"].min():
                size = format_size(row["nearest"] * resolution)
                yield place, f"lacks its contacts under {size}, so no map is measured at those distances"
            if not row["normalised"] and row["unit"] >= DUPLICATED:
                yield (
                    place,
                    f"has counts that vary {row['unit']:.0f} times as much as independent reads do, as when PCR "
                    "duplicates are left in; the test allows for that",
                )
            if share > 0.05:
                yield place, "has far more distant contacts than the others, as random ligations give"


def _piece(contact_map: ContactMap, regions: Sequence[Region]) -> Region:
    """The first piece of the longest regions that mostly has contacts, or else the fullest, less its empty ends."""
    step = contact_map.resolution
    size, best, most = int(np.clip(PIECE // step, *PIECE_BINS)) * step, regions[0], 0
    for chrom, start, end in sorted(regions, key=lambda region: region.start - region.end):
        for first in range(start, end, size):
            band = contact_map.band(Region(chrom, first, min(first + size, end)), 8)
            if len(bins := np.flatnonzero(band.measurable)) > most:
                best, most = Region(chrom, *band.positions(bins[[0, -1]] + [0, 1]).tolist()), len(bins)
            if most * step > 0.6 * min(size, end - start):
                return best
    return best


def _surveyed(piece: Region, maps: list[ContactMap], width: int) -> Outcome:
    rows, decays, patterns = [], [], []
    for each in maps:
        whole = each.band(piece, -(-(piece.end - piece.start) // each.resolution) + width)
        band = without_inflated_bins(whole.narrowed(width))
        background, decay = (fitted := fit_background(band)), _decay(whole, fitted.measurable)
        unit = count_unit(background)
        normalised = not band.is_raw or unit >= SCALED_COUNTS
        if not normalised:
            # Domains, dots and stray cells each pass for noise at some distances. Duplicates show at all of them.
            unit = np.minimum(unit, dispersion(background, CELLS, NEAR))
            unit = np.fmin(unit, dispersion(background, CELLS, range(FAR.stop, width, 4)))
            unit = unit if unit >= OVERDISPERSED and dispersion(background, CELLS, FAR) > 0 else 1.0
        nearest, by_distance = background.nearest, whole.counts.sum(axis=0)[1:]
        flaws = flaws_of(background)
        rows.append(
            {
                "depth": depth_of(band).per_bin,
                "distant_share": by_distance[DISTANT // each.resolution :].sum() / (by_distance.sum() or np.nan),
                "unit": unit,
                "normalised": normalised,
                "nearest": nearest,
                "first": nearest if background.has_clean_first_diagonal else max(nearest, FIRST_DIAGONAL),
                "last": cut_distance(band) // each.resolution or width,
                "floor": decay[len(decay) // 2 :].mean() / (decay[nearest + 3 :][:8].mean() or np.inf),
            }
            | {flaw.name: flaw in flaws for flaw in Flaw}
        )
        decays.append(decay)
        patterns.append(_pattern(background))
    return Outcome({"libraries": pd.DataFrame(rows)}, {"decay": np.array(decays), "patterns": np.array(patterns)})


def _decay(band: Band, measurable: np.ndarray) -> np.ndarray:
    """The mean contact between measurable bins at each distance, as far as there are enough pairs of them."""
    reach = max(band.n_bins * 3 // 4, 8)
    pairs = np.correlate(np.pad(measurable, (0, reach - 1)) * 1.0, measurable * 1.0)
    return ratio(band.counts[measurable, :reach].sum(axis=0, dtype=np.float64), pairs)


def _pattern(background: Background) -> np.ndarray:
    """How observed over expected contact changes from each bin to the next, near the diagonal. Its length is 1."""
    observed, expected = background.cells(0, background.band.n_bins, _PATTERN_DIAGONALS)
    steps = np.diff(np.sqrt(ratio(observed, expected)), axis=0) * np.sqrt(np.minimum(expected[1:], expected[:-1]))
    steps = np.tanh(steps[:, FIRST_DIAGONAL:] / (3 * np.abs(steps).mean() or 1))
    return (steps / (np.linalg.norm(steps) or 1)).astype(np.float32)


def _lag(one: np.ndarray, other: np.ndarray) -> int:
    """The bins by which two patterns are apart, if they correlate far better so, and beyond chance."""
    lags = np.arange(-LAGS, LAGS + 1)
    correlations = np.array([np.vdot(one, np.roll(other, lag, axis=0)) for lag in lags])
    chance = 8 / np.sqrt(np.count_nonzero(one) or 1)
    return int(lags[correlations.argmax()]) if correlations.max() > 2 * max(correlations[LAGS], 0) + chance else 0
