"""What is drawn beside a map, read for one window: genes, peaks, signal, loops, insulation and directionality."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom
from tadloom.intervals import EDGE, intersection, touching
from tadloom.io.intervals import read_genes, read_intervals, read_pairs
from tadloom.io.tables import TableSource, describe
from tadloom.io.text import listing
from tadloom.io.tracks import BigWig, is_bigwig, read_bedgraph, sums_up_to
from tadloom.plots.scene import Scene
from tadloom.signal.background import FIRST_DIAGONAL, MIN_WIDTH, Background
from tadloom.signal.contacts import Replicates, summed_background
from tadloom.signal.insulation import DEFAULT_WINDOW, directionality, insulation

log = logging.getLogger(__name__)


STEPS = 1200
"""Across a window. Nothing finer can be seen."""


@dataclass(frozen=True)
class Tracks:
    genes: pd.DataFrame | None = None
    peaks: list[tuple[str, pd.DataFrame]] = field(default_factory=list)
    signals: list[tuple[str, np.ndarray]] = field(default_factory=list)
    loops: list[np.ndarray] = field(default_factory=list)
    """One set for all maps, or one for each."""
    insulation: list[tuple[pd.DataFrame, str]] = field(default_factory=list)
    directionality: list[tuple[pd.DataFrame, str]] = field(default_factory=list)
    variants: pd.DataFrame | None = None


def read_tracks(
    window: Region,
    genes: TableSource | None,
    peaks: Mapping[str, TableSource],
    signals: Mapping[str, TableSource],
    loops: Sequence[TableSource],
) -> Tracks:
    return Tracks(
        None if genes is None else _in_window(whole_genes(read_genes(genes)), window, genes),
        [(name, _in_window(read_intervals(source), window, source)) for name, source in peaks.items()],
        [(name, _signal(path, window)) for name, path in signals.items()],
        loops=[_loops(source, window) for source in loops],
    )


def whole_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """One row for the transcripts of a gene: those of one name and strand that overlap, from first to last base."""
    key = ["chrom", "symbol", "strand"]
    genes = genes.sort_values([*key, "start"], ignore_index=True)
    reached = genes.groupby(key).end.cummax().shift()
    first = ~genes.duplicated(key) | (genes.start > reached)
    return genes[first].assign(end=genes.end.groupby(first.cumsum()).transform("max"))


def _spelling(window: Region, chroms: Iterable[str], source: TableSource) -> str:
    chroms = list(chroms)
    if (chrom := find_chrom(window.chrom, chroms)) is None:
        has = listing(chroms) or "nothing"
        raise InputError(f"{describe(source)} has no {window.chrom} (it has {has}); use a file of the same genome.")
    return chrom


def _in_window(table: pd.DataFrame, window: Region, source: TableSource) -> pd.DataFrame:
    chrom = _spelling(window, table.chrom.unique(), source)
    rows = touching(table.drop(columns="position", errors="ignore"), window._replace(chrom=chrom))
    if rows.empty:
        log.warning("%s has nothing in %s.", describe(source), window)
    return rows


def _signal(source: TableSource, window: Region) -> np.ndarray:
    """The mean of each of the window's equal steps."""
    cuts = np.unique(np.linspace(window.start, window.end, STEPS + 1).astype(np.int64))
    if isinstance(source, pd.DataFrame) or not is_bigwig(source):
        return np.diff(sums_up_to(_in_window(read_bedgraph(source), window, source), cuts)) / np.diff(cuts)
    file = BigWig(source)
    means = np.diff(file.sums_up_to(_spelling(window, file.chromsizes, source), cuts)) / np.diff(cuts)
    if not means.any():
        log.warning("%s has nothing in %s.", source, window)
    return means


def _loops(source: TableSource, window: Region) -> np.ndarray:
    """Rows of the two anchors' middles, in order, for the loops within the window's chromosome that lie over it."""
    table = read_pairs(source)
    chrom = _spelling(window, table.chrom1.unique(), source)
    table = table[(table.chrom1 == chrom) & (table.chrom2 == chrom)]
    loops = np.sort(np.column_stack([table.start1 + table.end1, table.start2 + table.end2]) / 2, axis=1)
    loops = loops[(loops.mean(axis=1) >= window.start) & (loops.mean(axis=1) <= window.end)]
    if not len(loops):
        log.warning("%s has nothing in %s.", describe(source), window)
    return loops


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


Curves = list[tuple[pd.DataFrame, str]]
"""Tables of `position` and `score`, each with its layer's colour."""


def insulation_track(scene: Scene, window: Region, wanted: bool | None) -> Curves:
    """A call holds its own, which is drawn unless it is not `wanted`. Otherwise it is measured if it is wanted."""
    tables = [] if wanted is False else _stored(scene, "insulation")
    if wanted and not tables:
        regions = [region for region in scene.calls.regions if intersection([region], [window])]
        tables = [insulation_curve(layer.maps, regions) for layer in scene.layers]
    return _curves_in_window(tables, scene, window)


def directionality_track(scene: Scene, window: Region) -> Curves:
    """A call's own, or else each map's."""
    groups, size = [layer.maps for layer in scene.layers], scene.calls.chromsizes[window.chrom]
    return _curves_in_window(
        _stored(scene, "directionality") or directionality_curves(groups, window, size), scene, window
    )


def _stored(scene: Scene, column: str) -> list[pd.DataFrame]:
    scores = scene.calls.tables.get("scores", pd.DataFrame())
    return [scores[EDGE].assign(score=scores[column])] if scene.calls.kind == "call" and column in scores else []


def _curves_in_window(tables: list[pd.DataFrame], scene: Scene, window: Region) -> Curves:
    pairs = zip(tables, scene.layers, strict=False)
    return [(touching(table, window, scene.calls.resolution), layer.colour) for table, layer in pairs]
