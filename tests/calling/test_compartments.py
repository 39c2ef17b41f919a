"""Compartments, and the domains that they explain."""

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.band import from_square, to_square
from tadloom.calling.compartments import read_bands
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.results.call_set import load_calls
from tadloom.simulation.chromosome import Style, draw_chromosome, rates

BINS, RESOLUTION = 800, 50_000
OPTIONS = {"resolution": RESOLUTION, "chrom": "chr1", "nproc": 1}


def drawn(factor=1, **style):
    rng = np.random.default_rng(0)
    chromosome = draw_chromosome("chr1", BINS, RESOLUTION, rng, Style(peak=0, **style))
    return np.triu(rng.poisson(2000 * factor * to_square(rates(chromosome, BINS), 0, BINS))), chromosome.compartment


def agreement(called, truth):
    return np.corrcoef(called.compartments.eigenvector, truth[called.compartments.start // RESOLUTION])[0, 1]


@pytest.fixture(scope="module")
def board():
    counts, truth = drawn(coverage=0, compartments=0.5)
    return tadloom.call(counts, **OPTIONS), counts, truth


def test_what_is_called_on_a_checkerboard_is_compartments(board):
    called, counts, truth = board
    assert abs(agreement(called, truth)) > 0.98
    assert called.compartments.eigenvector.abs().median() == pytest.approx(0.8 * 0.5**0.5, rel=0.25)
    assert (called.domains.kind == "compartment").mean() >= 0.85 and len(called.domains) > 10
    assert called.boundaries.compartment_switch.mean() > 0.9
    assert len(tadloom.call(counts, flat=True, **OPTIONS).domains) <= 0.15 * len(called.domains)


@pytest.mark.parametrize("compartments", [0, 0.2])
def test_planted_tads_are_not(compartments):
    called = tadloom.call(drawn(compartments=compartments)[0], **OPTIONS)
    assert (called.domains.kind == "compartment").mean() <= 0.05
    assert called.compartments.empty == (compartments == 0)


def test_the_checkerboard_is_taken_and_not_the_arms():
    arms = np.cos(np.linspace(-np.pi, np.pi, BINS))
    counts, truth = drawn(np.exp(1.5 * np.outer(arms, arms)), coverage=0, compartments=0.25, gaps=False)
    called = tadloom.call(counts, **OPTIONS)
    assert abs(agreement(called, truth)) > 0.8 > 0.3 > abs(agreement(called, arms))


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda counts: counts[:80, :80], {}, "too short"),
        (lambda counts: np.tril(counts, 80), {}, "cut at a distance"),
        (lambda counts: drawn(coverage=0, compartments=0)[0], {}, "no checkerboard"),
    ],
)
def test_noise_gets_no_labels_but_a_reason(board, spoil, options, cause):
    called = tadloom.call(spoil(board[1]), **OPTIONS | options)
    assert called.compartments.empty and called.boundaries.compartment_switch.isna().all()
    assert cause in " ".join(called.run["without_compartments"].values())


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("option", ["genes", "phasing_track"])
def test_a_is_where_the_genes_or_the_track_are(board, side, option, tmp_path):
    unnamed, counts, truth = board
    starts = np.flatnonzero(side * truth > 0) * RESOLUTION
    table = pd.DataFrame(
        {
            "chrom": "1",
            "start": starts,
            "end": starts + 9000,
            "name": 2.5 if option != "genes" else [f"G{n}" for n in starts],
        }
    )
    table.to_csv(tmp_path / "track.bed", sep="\t", header=False, index=False)
    called = tadloom.call(counts, **{option: tmp_path / "track.bed"}, **OPTIONS)
    assert side * agreement(called, truth) > 0.98
    assert (called.compartments.compartment == np.where(called.compartments.eigenvector > 0, "A", "B")).all()
    assert unnamed.compartments.compartment.isna().all()
    assert (called.write(tmp_path / "out") / "compartments.bw").exists()
    assert "Eigenvector" in [ax.get_ylabel() for ax in tadloom.plot(called, map=counts).axes]


def test_biology_counts_levels_without_compartments():
    domains = pd.DataFrame({"chrom": "1", "start": [0, 0, 10], "end": [900, 50, 40], "level": [1, 2, 3]})
    domains = domains.assign(id=list("abc"), parent=[None, "a", "b"], kind=["compartment", "plain", "loop"])
    boundaries = pd.DataFrame({"chrom": "1", "position": [0, 10, 40, 50, 900], "boundary_level": [2, 1, 1, 1, 1]})
    tables = {"domains": domains, "boundaries": boundaries}
    tads = load_calls(tadloom.Result("call", tables, {"resolution": 10})).without_compartments()
    assert tads.domains[["id", "level", "parent"]].fillna("").to_numpy().tolist() == [["b", 1, ""], ["c", 2, "b"]]
    assert tads.boundaries.boundary_level.tolist() == [1, 1, 1, 1, 0]


def test_one_reading_gives_the_band_and_the_coarse_whole(board):
    counts, region = board[1], Region("chr1", 3 * RESOLUTION, 403 * RESOLUTION)
    contact_map = open_map(counts, resolution=RESOLUTION, chrom="chr1")
    band, whole = read_bands(contact_map, region, 30, 2 * RESOLUTION)
    np.testing.assert_array_equal(band.counts, contact_map.band(region, 30).counts)
    inside = np.pad(counts[3:403, 3:403], 1).reshape(201, 2, 201, 2).sum(axis=(1, 3))
    np.testing.assert_array_equal(whole.counts, from_square(inside, 202))


def test_gm12878_agrees_with_rao_and_its_giant_domains_are_compartments(shared):
    data = shared / "data"
    genes = data / "annotations/genes/genes.bed.gz"
    called = tadloom.call(data / "maps/GM12878.100kb.cool", region=["chr11", "chr17", "chr20"], genes=genes, nproc=1)
    rao = pd.read_table(data / "compartments/GM12878.subcompartments.hg19.bed.gz", header=None).dropna(subset=3)
    pairs = called.compartments.query("chrom != 'chr11'").merge(rao, left_on="chrom", right_on=0)
    pairs = pairs[(pairs.start >= pairs[1]) & (pairs.end <= pairs[2])]
    assert (pairs.compartment == pairs[3].str[0]).mean() >= 0.93
    assert set(called.domains.query("end - start > 4e6").kind) == {"compartment"}
