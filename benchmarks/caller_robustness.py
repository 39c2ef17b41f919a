"""The default caller as depth falls, without domains, at fine resolutions, and on cropped, reversed or broken maps."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import cooler
import numpy as np
from common import parser, print_table, scorer

import tadloom
from tadloom.band import Band
from tadloom.calling.tadloom import TadloomCaller
from tadloom.genome import parse_region
from tadloom.io.maps.opener import open_map
from tadloom.signal.noise import depth_of
from tadloom.simulation.chromosome import Style, draw_chromosome, sample_band

CALLER = TadloomCaller()
REAL = {"GM12878.chr20.25kb": "chr20", "GM12878-replicate.chr22.50kb": "chr22", "IMR90.100kb": "chr1"}
TRAINING = {"IMR90.chr16-19.25kb": "chr17", "K562.chr16-19.25kb": "chr17", "fly-Kc167.chr3.20kb": "chr3R"}


def read(shared: Path, name: str) -> Band:
    contact_map = open_map(shared / f"data/maps/{name}.cool")
    return contact_map.band(parse_region(REAL[name], contact_map.chromsizes), CALLER.band_width(contact_map.resolution))


def spans_of(band: Band) -> np.ndarray:
    calls = CALLER(band)
    return np.column_stack([calls.starts, calls.ends])


def boundary_f1(f1, spans: np.ndarray, others: np.ndarray, tolerance: int) -> float:
    return f1({"": np.unique(spans)[:, None]}, {"": np.unique(others)[:, None]}, tolerance)


def by_depth(shared: Path, f1, rng: np.random.Generator) -> None:
    bands = {name: read(shared, name) for name in REAL}
    full, rows = {name: spans_of(band) for name, band in bands.items()}, []
    for depth in (3000, 1000, 300, 100, 30, 10):
        row: dict = {"depth": depth}
        for name, band in bands.items():
            copies = (band.thinned(depth / depth_of(band).per_bin, rng) for _ in range(3))
            row[name] = float(np.mean([boundary_f1(f1, spans_of(copy), full[name], 1) for copy in copies]))
        rows.append(row)
    print_table("Boundary F1 within one bin against full depth, by contacts per bin (mean of 3 thinnings)", rows)


def without_domains(rng: np.random.Generator) -> None:
    rows = []
    for scale in (3, 30, 300, 3000, 30_000):
        chromosome = draw_chromosome("null", 10_000, 25_000, rng, Style(coverage=0, compartments=0))
        band = sample_band(chromosome, scale, CALLER.band_width(25_000), rng)
        calls = CALLER(band)
        rows.append(
            {"depth": round(depth_of(band).per_bin), "domains in 10,000 bins": len(calls.starts)}
            | {"boundaries": len(calls.boundaries)}
            | {"edges with p < 0.05": float(np.mean(calls.edge_pvalues[~np.isnan(calls.edge_scores)] < 0.05))}
        )
    print_table("Maps without domains", rows)


def by_resolution(f1, rng: np.random.Generator) -> None:
    """`tadloom simulate`'s domains, at the depth of a human map of a billion contacts and at a tenth of that."""
    rows = []
    for resolution in (1000, 5000, 10_000, 25_000, 50_000):
        style = Style(max_size=1_200_000 if resolution == 1000 else Style.max_size)
        chromosome = draw_chromosome("", min(10_000, 80_000_000 // resolution), resolution, rng, style)
        truth = chromosome.domains[["start", "end"]].to_numpy()
        for share in (1, 0.1):
            spans = spans_of(sample_band(chromosome, share * resolution / 60, CALLER.band_width(resolution), rng))
            rows.append(
                {"resolution": resolution, "share of reads": str(share), "planted": len(truth)}
                | {f"boundary F1 within {bins}": boundary_f1(f1, spans, truth, bins) for bins in (0, 1)}
                | {"domain F1 within 1": f1({"": spans}, {"": truth}, 1)}
            )
    print_table("Our own simulations", rows)


def small_domains(f1, rng: np.random.Generator) -> None:
    """Domains of 6 to 30 kb in a deep map at 1 kb, as from Micro-C."""
    rows = []
    sizes = {"domain_size": 15_000, "min_size": 6000, "max_size": 30_000}
    for name, style in {"plain blocks": {"peak": 0, "stripe": 0}, "with corner peaks": {"peak_size": 1000}}.items():
        chromosome = draw_chromosome("", 5000, 1000, rng, Style(**sizes, **style))
        truth = chromosome.domains[["start", "end"]].to_numpy()
        spans = spans_of(sample_band(chromosome, 200, CALLER.band_width(1000), rng))
        rows.append(
            {"kind": name, "planted": len(truth), "boundary F1": boundary_f1(f1, spans, truth, 1)}
            | {"domain F1": f1({"": spans}, {"": truth}, 1)}
        )
    print_table("Domains of 6 to 30 kb at 1 kb, within one bin", rows)


def invariance(shared: Path, f1) -> None:
    rows = []
    for name in REAL:
        band = read(shared, name)
        spans, cut = spans_of(band), band.n_bins // 3 + 7
        cropped = spans_of(replace(band, counts=band.counts[cut:])) + cut
        inner, inner_cropped = (each[each[:, 0] > cut + 50] for each in (spans, cropped))
        reversed_spans = band.n_bins - spans_of(band.mirrored())[:, ::-1]
        rows.append(
            {"map": name, "cropped: boundaries": boundary_f1(f1, inner, inner_cropped, 0)}
            | {"cropped: domains": f1({"": inner}, {"": inner_cropped}, 0)}
            | {"reversed: boundaries": boundary_f1(f1, spans, reversed_spans, 0)}
            | {"reversed: domains": f1({"": spans}, {"": reversed_spans}, 0)}
        )
    print_table("Exact F1 after cropping the first third (beyond 50 bins from the cut), and after reversing", rows)


def regions(shared: Path) -> None:
    """The simulated chromosome is too long to be read whole for a region."""
    rows, size = [], 3_000_000
    with tempfile.TemporaryDirectory() as scratch:
        long = tadloom.simulate(length="240Mb", resolution="5kb", contacts=3e7).write(scratch) / "map.cool"
        for path, chrom, step in ((shared / "data/maps/GM12878.chr20.25kb.cool", "chr20", 6), (long, "chr1", 30)):
            whole, equal, either = tadloom.call(path).domains, 0, 0
            for start in range(size, whole.end.max() - size, step * 1_000_000):
                inside = set(whole.id[(whole.start >= start) & (whole.end <= start + size)])
                found = set(tadloom.call(path, region=f"{chrom}:{start}-{start + size}").domains.id)
                equal, either = equal + len(inside & found), either + len(inside | found)
            rows.append({"map": path.stem, "domains of either": either, "share in both": equal / either})
    print_table("Regions of 3 Mb against the whole chromosome", rows)


def broken_diagonals(shared: Path) -> None:
    """Sequence that the assembly lacks leaves a junction between two bins; here 25 bins are cut out of a real map."""
    rows, missing = [], 25
    for name, chrom in TRAINING.items():
        source = cooler.Cooler(str(shared / f"data/panel/training/{name}.cool"))
        whole, step = np.triu(source.matrix(balance=False).fetch(chrom)), source.binsize
        junctions = np.arange(100, len(whole) - 200, 150)
        junctions = junctions[[whole.diagonal(1)[at - 5 : at + missing + 5].all() for at in junctions]]
        kept = np.delete(np.arange(len(whole)), (junctions[:, None] + np.arange(missing)).ravel())
        intact, cut = (
            tadloom.call(each, resolution=step, chrom=chrom, nproc=1).boundaries
            for each in (whole, whole[np.ix_(kept, kept)])
        )
        marked = cut.position[cut.caution.notna()].to_numpy() // step
        found = (np.abs(np.searchsorted(kept, junctions)[:, None] - marked) <= 1).any(axis=1)
        real = {"real boundaries": len(intact), "of them marked": intact.caution.count()}
        rows.append({"map": name} | real | {"junctions": len(junctions), "marked": found.sum()})
    print_table("Cautions of a broken diagonal", rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    shared = parser(__doc__).parse_args().shared
    f1, rng = scorer(shared).f1, np.random.default_rng(0)
    by_depth(shared, f1, rng)
    without_domains(rng)
    by_resolution(f1, rng)
    small_domains(f1, rng)
    invariance(shared, f1)
    regions(shared)
    broken_diagonals(shared)
