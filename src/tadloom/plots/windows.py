"""Which stretch of the genome a picture shows: one that the user states or names, or one worth a first look."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from tadloom.biology.genes import gene_key
from tadloom.errors import InputError
from tadloom.genome import Region, find_chrom, parse_region
from tadloom.intervals import intersection
from tadloom.io.tables import describe
from tadloom.io.text import listing
from tadloom.plots.region import Extras
from tadloom.plots.scene import Scene, showcase, usual_span

log = logging.getLogger(__name__)


def choose_window(scene: Scene, region: str | tuple[Any, ...] | None, extras: Extras) -> tuple[Region, list[str]]:
    """The window, and the genes that it is about."""
    variants = pd.DataFrame(columns=["variant"]) if extras.variants is None else extras.variants[0]
    rewired = pd.DataFrame(columns=["variant", "gene"]) if extras.rewired is None else extras.rewired
    if not region and "outcome" in variants and len(judged := variants[variants["outcome"].notna()]):
        region = judged["variant"].iloc[0]
        log.info("Showing %s, the first of the variants; choose another with --region.", region)
    if not region:
        log.info("Showing %s; choose another window with --region.", window := showcase(scene))
        return window, []
    if isinstance(region, str) and not find_chrom(region.strip(), scene.calls.chromsizes):
        if len(rows := variants[variants["variant"] == region]):
            genes = rewired[rewired["variant"] == region]
            return _around_variant(scene, rows.iloc[0], genes), genes["gene"].tolist()
        if len(region.split()) == 1 and ":" not in region:
            return _around_gene(scene, region, extras)
    window, sizes = stated_window(scene, region), scene.calls.chromsizes
    is_exact = window == parse_region(_written(region), sizes, around=2) != (window.chrom, 0, sizes[window.chrom])
    return window if is_exact else _measured_part(scene, window), rewired["gene"].tolist()


def stated_window(scene: Scene, region: str | tuple[Any, ...]) -> Region:
    """A chromosome, a stretch, or the surroundings of a position."""
    window = parse_region(_written(region), scene.calls.chromsizes, scene.calls.name, around=usual_span(scene))
    if not intersection(scene.calls.regions, [window]):
        raise InputError(f"{window} was not analysed; the result covers {listing(map(str, scene.calls.regions))}.")
    return window


def _written(region: str | tuple[Any, ...]) -> str:
    match region:
        case str():
            return region
        case (chrom, None, None):
            return str(chrom)
        case (chrom, start, end):
            return f"{chrom}:{start}-{end}"
    raise InputError(f"{region!r} is not a region; write it like ('chr2', 8_000_000, 12_000_000).")


def _around_gene(scene: Scene, name: str, extras: Extras) -> tuple[Region, list[str]]:
    unknown = f"{scene.calls.name} has no chromosome {name!r} (it has {listing(scene.calls.chromsizes)})"
    if extras.genes is None:
        raise InputError(f"{unknown}. If that is a gene, give the genes with --genes.")
    genes, source = extras.genes
    named = genes[(genes.filter(["symbol", "gene_id"]).map(gene_key) == gene_key(name)).any(axis=1)]
    if named.empty:
        raise InputError(f"{unknown}, and {describe(source)} has no such gene.")
    here = named[[find_chrom(chrom, scene.calls.chromsizes) is not None for chrom in named["chrom"]]]
    if len(here) > 1:
        places = listing(str(Region(*row)) for row in here[["chrom", "start", "end"]].to_numpy())
        raise InputError(f"{describe(source)} has {name} at several places: {places}. Give one of them as --region.")
    gene = (here if len(here) else named).iloc[0]
    return _around(scene, gene["chrom"], [gene["start"], gene["end"]], 3.5), [gene["symbol"]]


def _around_variant(scene: Scene, variant: pd.Series, genes: pd.DataFrame) -> Region:
    """Wide enough for its best rewired gene, and for that gene's new sequence."""
    at_mate = variant.get("unmapped_end") == "start" if pd.notna(variant.get("unmapped_end")) else False
    chrom, *places = variant[["mate_chrom", "mate_position"] if at_mate else ["chrom", "start", "end"]]
    if "new_start" in genes and variant["start"] < variant["end"]:
        places += genes[["gene_start", "gene_end", "new_start", "new_end"]].dropna()[:1].to_numpy().ravel().tolist()
    return _around(scene, chrom, places, 1.5)


def _around(scene: Scene, chrom: str, places: list[int], widening: float) -> Region:
    middle, half = (min(places) + max(places)) // 2, int(max(widening * np.ptp(places), usual_span(scene))) // 2
    return _measured_part(scene, stated_window(scene, (chrom, max(middle - half, 0), middle + half)))


def _measured_part(scene: Scene, window: Region) -> Region:
    parts = intersection(scene.measured, [window]) or intersection(scene.calls.regions, [window])
    return Region(window.chrom, min(part.start for part in parts), max(part.end for part in parts))
