"""A and B compartments: the eigenvector of distant contacts that is the checkerboard, and what it explains."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.compiled import kernel
from tadloom.domains import COMPARTMENT, LOOP, PLAIN
from tadloom.genome import Region
from tadloom.intervals import SPAN, by_chrom, by_region
from tadloom.io.intervals import read_genes, read_intervals
from tadloom.io.maps.agreement import summary_of
from tadloom.io.maps.contact_map import ContactMap, Pixels
from tadloom.io.tables import TableSource
from tadloom.io.text import listing
from tadloom.io.tracks import BigWig, is_bigwig, read_bedgraph, sums_up_to
from tadloom.parallel import Columns, Tables
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import label
from tadloom.runs.matching import match_intervals
from tadloom.runs.record import Record
from tadloom.signal.background import Background, cut_distance, fit_background
from tadloom.signal.strength import MIN_FLANK, without_inflated_bins

log = logging.getLogger(__name__)

SIZES = (25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000, 5_000_000)
USUAL_BINS, MOST_BINS, USUAL = 1000, 2500, 100_000
"""The longest chromosome gets about so many bins, of at most the usual size unless they would be too many."""
FEWEST_BINS = 100
NEAREST, NEAREST_SHARE = 5_000_000, 0.125
"""Shorter contacts belong to domains, and are left out: as far as the first, or this share of the chromosome."""
POOR = 0.3
"""A bin with less than this share of the median bin's contacts has no value."""
HALF_WEIGHT = 5
"""A cell that expects so many reads has half the weight of one without noise."""
ARM_SHARE = 0.1
"""Arms and centromeres vary slowly: they survive smoothing over this share of the chromosome."""
CANDIDATES = 3
"""The checkerboard is sought among so many eigenvectors."""
FAINTEST = 0.025
"""A checkerboard raises the contact within a compartment, and lowers it between the two, by at least this share."""

EXPLAINED = 0.5
"""The checkerboard explains a boundary, or its change, if it predicts this share of the strength."""
LONGEST_TAD = 4_000_000
"""In IMR-90, the checkerboard predicts nine tenths of the enrichment inside longer domains, whatever their ends."""
CLEARLY_ACTIVE = 0.1
"""The rank correlation with genes, or with another track, from which a side is called A."""

SHORT, CUT, NOISE = "too short", "contacts cut at a distance", "no checkerboard above the noise"
LACKING = (None, SHORT, CUT, NOISE)
_SIDES = {(1, 1): "A", (-1, -1): "B", (1, -1): "A to B", (-1, 1): "B to A"}
_SIGNED = ("eigenvector", "eigenvector_reference", "eigenvector_condition", "difference", "relative_change")


def bin_size(chromsizes: Mapping[str, int], resolution: int) -> int:
    """That of the compartments of a map, by its longest chromosome. It is a multiple of the map's own."""
    longest = max(chromsizes.values())
    least = max(min(longest / USUAL_BINS, USUAL), longest / MOST_BINS)
    size = next((each for each in SIZES if each >= least), least)
    return resolution * int(np.ceil(0.8 * size / resolution) if size % resolution else size // resolution)


class Eigenvector(NamedTuple):
    """Per bin, and NaN where it has none. Two distant bins have 1 plus the product of their values times the usual
    contact, as in cooltools."""

    value: np.ndarray
    variance: np.ndarray
    lacking: str | None = None
    """Why no bin has a value."""


def read_bands(contact_map: ContactMap, region: Region, width: int, size: int | None) -> tuple[Band, Band | None]:
    """From one reading, a region's band and, if it is long enough for compartments in bins of that size, its whole.

    The whole has a diagonal more than it has bins.
    """
    if size is None or region.end - region.start < FEWEST_BINS * size:
        return contact_map.band(region, width), None
    coarse = coarse_bins(region, contact_map.resolution, size)
    whole = np.zeros((coarse[-1] + 1, coarse[-1] + 2), dtype=np.float32)

    def near_pixels() -> Iterator[Pixels]:
        for row, col, value in contact_map.pixels(region, None):
            near = _add_and_keep_near(row, col, value, coarse, whole, width)
            yield Pixels(row[:near], col[:near], value[:near])

    on_grid = region._replace(start=region.start // size * size)
    return contact_map.band_of(near_pixels(), region, width), Band(on_grid, size, whole)


@kernel
def _add_and_keep_near(
    row: np.ndarray, col: np.ndarray, value: np.ndarray, coarse: np.ndarray, whole: np.ndarray, width: int
) -> int:
    """Add the pixels to the coarse whole. Move those of the first `width` diagonals to the front, and count them."""
    near = 0
    for k in range(len(row)):
        i, j, count = row[k], col[k], value[k]
        if 0 < count < np.inf:
            whole[coarse[i], coarse[j] - coarse[i]] += count
        row[near], col[near], value[near] = i, j, count
        near += j - i < width
    return near


def find_eigenvector(whole: Band | None, unit: float = 1.0) -> Eigenvector:
    """Of a coarse band that holds all distances. `unit` is the value of one read. The sign is arbitrary."""
    value, variance = np.full((2, whole.n_bins if whole else 0), np.nan)
    if whole is None or np.count_nonzero(whole.counts.any(axis=1)) < FEWEST_BINS:
        return Eigenvector(value, variance, SHORT)
    if cut_distance(whole):
        return Eigenvector(value, variance, CUT)
    background = _distant_background(whole, unit)
    if len(bins := np.flatnonzero(background.measurable)) < FEWEST_BINS:
        return Eigenvector(value, variance, SHORT)
    from scipy.linalg.blas import ssymv
    from scipy.ndimage import gaussian_filter1d
    from scipy.sparse.linalg import LinearOperator, eigsh

    excess, weights = _weighted_excess(background)
    if max(excess.max(), -excess.min()) < FAINTEST:
        return Eigenvector(value, variance, NOISE)

    def times(upper: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """The symmetric matrix of the measurable bins, times a vector."""
        return ssymv(1, upper.T, np.bincount(bins, vector, len(upper)), lower=True)[bins]

    def centred(vector: np.ndarray) -> np.ndarray:
        """A bin in a compact domain has fewer distant contacts with all others. Centring takes that out."""
        product = times(excess, vector - vector.mean())
        return product - product.mean()

    operator, start = LinearOperator((len(bins),) * 2, centred, dtype=np.float32), np.cos(bins, dtype=np.float32)
    sizes, vectors = eigsh(operator, CANDIDATES, which="LA", v0=start, tol=1e-3)
    vectors *= np.sqrt(sizes.clip(0))
    # Of all mixtures of those, the checkerboard is the one that varies most over short stretches.
    fine = vectors - gaussian_filter1d(vectors, ARM_SHARE * len(bins), axis=0)
    mixture = np.linalg.svd(fine, full_matrices=False)[2][0]
    pattern, signs = vectors @ mixture, np.sign(fine @ mixture)
    # In noise, no pattern of signs reaches 0.77 of the edge of Wigner's semicircle (Parisi 1980).
    noise = 0.8 * 2 * np.sqrt(2 * len(bins)) * np.linalg.norm(excess)
    if signs @ centred(signs) <= max(noise, FAINTEST * 2 * weights.sum()):
        return Eigenvector(value, variance, NOISE)
    totals, product = times(weights, pattern**2), times(excess, pattern)
    scale = np.sqrt(totals @ pattern**2 / (pattern @ product)) / totals
    value[bins] = product * scale
    weights *= (1 - weights) / HALF_WEIGHT
    variance[bins] = times(weights, pattern**2) * scale**2
    return Eigenvector(value, variance)


def _distant_background(whole: Band, unit: float) -> Background:
    """In reads, without the near diagonals and the poorly covered bins."""
    fitted = fit_background(replace(whole, counts=without_inflated_bins(whole).counts / np.float32(unit)))
    nearest = min(NEAREST / whole.resolution, NEAREST_SHARE * fitted.measurable.sum())
    sound = fitted.bias >= POOR * np.median(fitted.bias[fitted.measurable])
    return Background(fitted.band, fitted.bias * sound, fitted.decay * (np.arange(whole.width) >= nearest))


def _weighted_excess(background: Background) -> tuple[np.ndarray, np.ndarray]:
    """Upper triangles of squares: observed over expected less 1, times the cell's weight; and that weight.

    The band has a diagonal more than it has bins. Cut into shorter rows, each row moves on by its number.
    """
    observed, expected = background.cells(0, n := background.band.n_bins)
    for seen, usual in zip(*(np.array_split(each, n // 32) for each in (observed, expected)), strict=True):
        np.minimum((seen - usual) / (total := usual + HALF_WEIGHT), 2, out=seen)
        usual /= total
    return observed.ravel()[: n * n].reshape(n, n), expected.ravel()[: n * n].reshape(n, n)


def coarse_edges(region: Region, size: int, count: int) -> np.ndarray:
    """The positions of the edges of a region's first coarse bins. They lie on the genome's grid."""
    return (region.start // size * size + size * np.arange(count + 1)).clip(region.start, region.end)


def eigenvector_columns(region: Region, size: int, values: np.ndarray) -> Columns:
    edges, known = coarse_edges(region, size, len(values)), np.flatnonzero(~np.isnan(values))
    chrom = np.full(len(known), region.chrom, dtype=object)
    return {"chrom": chrom, "start": edges[known], "end": edges[known + 1], "eigenvector": values[known]}


def coarse_bins(region: Region, resolution: int, size: int) -> np.ndarray:
    """The coarse bin that holds each of a region's own."""
    return np.arange(region.start, region.end, resolution) // size - region.start // size


def on_own_bins(values: np.ndarray, band: Band, whole: Band | None) -> np.ndarray:
    """From a value for each bin of the coarse whole to one for each bin of the band."""
    return (
        values[coarse_bins(band.region, band.resolution, whole.resolution)] if whole else np.full(band.n_bins, np.nan)
    )


class Checkerboard(NamedTuple):
    """What one eigenvector says of a map's boundaries and domains."""

    values: np.ndarray
    """For each of the map's own bins."""
    resolution: int
    edges: np.ndarray
    """The sorted boundaries."""
    strengths: np.ndarray
    """For each of those, the strength in log2 that it predicts if it changes its sign there; else 0, or NaN."""

    @classmethod
    def of(
        cls, values: np.ndarray, resolution: int, edges: np.ndarray, limits: np.ndarray, window: int
    ) -> "Checkerboard":
        """The flanks are those of a boundary's strength, and end at the sorted `limits`."""
        limits = np.r_[0, limits, len(values)]
        before = limits[(np.searchsorted(limits, edges - MIN_FLANK, side="right") - 1).clip(0)]
        after = limits[np.searchsorted(limits, edges + MIN_FLANK).clip(max=len(limits) - 1)]
        left, right = _means(
            values, np.array([np.maximum(before, edges - window), edges, np.minimum(after, edges + window)])
        )
        return cls(values, resolution, edges, (left - right) ** 2 / 2 / np.log(2) * (left * right < 0))

    def kinds(self, spans: np.ndarray, strengths: np.ndarray, looped: np.ndarray) -> np.ndarray:
        """Those of domains, given the measured strengths of the edges and the rows that have a dot, or -1.

        An end without a strength, as at a gap, has no say.
        """
        explained = np.where(
            np.isnan(strengths), np.nan, (self.strengths > 0) & (self.strengths >= EXPLAINED * strengths)
        )
        ends = np.append(explained, np.nan)[pd.Index(self.edges).get_indexer(spans.ravel())].reshape(-1, 2)
        too_long = (np.diff(spans)[:, 0] * self.resolution > LONGEST_TAD) & ~np.isnan(_means(self.values, spans.T)[0])
        kinds = np.where((ends == 1).any(axis=1) & (ends != 0).all(axis=1) | too_long, COMPARTMENT, PLAIN).astype(
            object
        )
        kinds[looped[looped >= 0]] = LOOP
        return kinds


def _means(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Of the known values between each row of cuts and the next."""
    running = np.cumsum(np.pad([np.nan_to_num(values), ~np.isnan(values)], [(0, 0), (1, 0)]), axis=1)
    sums, counts = np.diff(running[:, cuts], axis=1)
    return sums / np.where(counts > 0, counts, np.nan)


def compartments_at(edges: pd.DataFrame, eigenvector: pd.DataFrame, resolution: int) -> pd.DataFrame:
    """`compartment` and `compartment_switch`: the signs half a bin to either side, by the coarser of the two grids."""
    names, bins_on = pd.Series(index=edges.index, dtype="str"), by_chrom(eigenvector)
    starts, lengths = eigenvector["start"].to_numpy(), eigenvector["end"] - eigenvector["start"]
    # A file may join the bins of one compartment, and a region may begin within a bin.
    usual = starts[np.r_[False, lengths.to_numpy()[:-1] == np.diff(starts)][: len(starts)]]
    step = min(np.gcd.reduce(usual) or np.inf, lengths.median()) if len(starts) else 0
    reach = int(max(resolution, step)) // 2
    for chrom, rows in by_chrom(edges).items():
        if (bins := bins_on.get(chrom)) is not None:
            sides = rows["position"].to_numpy()[:, None] + [-reach, reach]
            at = np.searchsorted(bins["start"], sides, "right") - 1
            signs = np.sign(bins["eigenvector"].to_numpy()[at]) * ((at >= 0) & (sides < bins["end"].to_numpy()[at]))
            names[rows.index] = [_SIDES.get((left, right)) for left, right in signs.tolist()]
    switches = names.isin(["A to B", "B to A"]).astype("boolean").mask(names.isna())
    return pd.DataFrame({"compartment": names, "compartment_switch": switches})


def note_lacking(lacking: Mapping[str, str], record: Record) -> None:
    """Record, and say, why the named regions have no compartments."""
    record.facts["without_compartments"] = dict(lacking)
    if lacking:
        log.info("No compartments on %s.", summary_of(list(lacking.items())))


class Activity(NamedTuple):
    """What is higher in A than in B: `chrom`, `start`, `end` and `value`."""

    table: pd.DataFrame
    name: str

    @classmethod
    def of_genes(cls, genes: pd.DataFrame, name: str) -> "Activity":
        return cls(genes[SPAN].assign(value=1 / (genes["end"] - genes["start"]).clip(1)), name)

    @classmethod
    def read(cls, genes: TableSource | None, track: TableSource | None, record: Record) -> "Activity | None":
        """A track of values, or of peaks, goes before the genes."""
        for role, source in {"genes": genes, "phasing_track": track}.items():
            if source is not None:
                record.uses(source, label(source, role), role)
        if track is None:
            return None if genes is None else cls.of_genes(read_genes(genes), label(genes, "the genes"))
        name = label(track, "the track")
        if isinstance(track, str | Path) and is_bigwig(track):
            return cls(BigWig(track).intervals(), name)
        rows = read_intervals(track)
        has_values = rows.shape[1] == 4 and pd.to_numeric(rows.iloc[:, 3], errors="coerce").notna().any()
        return cls(read_bedgraph(track) if has_values else rows[SPAN].assign(value=1.0), name)

    def signs(self, eigenvector: pd.DataFrame, parts: list[np.ndarray]) -> np.ndarray:
        """For each part of the rows: 1 if positive is A there, -1 if negative is, and 0 if that is not clear."""
        rows_on, signs = by_chrom(self.table), np.zeros(len(parts))
        for place, bins in enumerate(eigenvector.iloc[each] for each in parts):
            if len(bins) and (rows := rows_on.get(bins["chrom"].iloc[0])) is not None:
                amounts = np.subtract(*(sums_up_to(rows, bins[side].to_numpy()) for side in ("end", "start")))
                ranks = pd.DataFrame({"amount": amounts.round(6), "value": bins["eigenvector"].to_numpy()}).rank()
                correlation = ranks.corr().iloc[0, 1]
                signs[place] = np.sign(correlation) if abs(correlation) >= CLEARLY_ACTIVE else 0
        return signs


def name_compartments(tables: Tables, calls: CallSet, activity: Activity | None, record: Record) -> Tables:
    """Turn each region's eigenvector so that A is positive, and add the letters. Without a track there are none."""
    eigenvector, signs = tables["compartments"], np.zeros(len(calls.regions))
    if len(eigenvector) and activity:
        parts = by_region(eigenvector, calls.regions)
        signs = activity._replace(table=match_intervals(activity.table, calls, activity.name, record)).signs(
            eigenvector, parts
        )
        if unclear := [
            each.chrom for each, rows, sign in zip(calls.regions, parts, signs, strict=True) if len(rows) and not sign
        ]:
            record.warn(
                f"{activity.name} does not tell A from B on {listing(unclear, 25)}, so they are not named there."
            )
    elif len(eigenvector):
        log.info("The compartments are not named, and their sign is arbitrary; --genes tells A from B.")
    named = {}
    for name in tables.keys() & {"compartments", "compartment_changes"}:
        table, own = tables[name], np.zeros(len(tables[name]))
        for rows, sign in zip(by_region(table, calls.regions), signs, strict=True):
            own[rows] = sign
        table = table.assign(**{each: table[each] * np.where(own < 0, -1, 1) for each in table.filter(_SIGNED)})
        for column in table.filter(like="eigenvector"):
            letters = np.sign(table[column] * np.abs(own)).map({1: "A", -1: "B"}).astype("str")
            table.insert(table.columns.get_loc(column) + 1, column.replace("eigenvector", "compartment"), letters)
        named[name] = table
    return tables | named
