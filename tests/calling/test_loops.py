"""Loops: what is a dot, and what is not."""

import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import tadloom
from tadloom.band import to_square
from tadloom.calling.loops import _mark_bright, enrichments, same_dots
from tadloom.signal.background import fit_background
from tadloom.simulation.chromosome import Style, draw_chromosome, rates, sample_band

BINS = 1200


def planted(resolution=25_000, depth=1000, dots=(), **style):
    """The call of a simulated chromosome with further dots, and the corners of its domains."""
    rng = np.random.default_rng(0)
    chromosome = draw_chromosome("chr1", BINS, resolution, rng, Style(compartments=0, gaps=False, **style))
    means, places = depth * to_square(rates(chromosome, 400), 0, BINS), np.arange(BINS)
    for row, column in dots:
        means *= 1 + 4 * np.outer(*(np.exp(-((places - at) ** 2) / 2) for at in (row, column)))
    called = tadloom.call(np.triu(rng.poisson(means)), resolution=resolution, nproc=1)
    return called, chromosome.domains


def middles(loops):
    return np.column_stack([loops.start1 + loops.end1, loops.start2 + loops.end2]) / 2


def apart(points, others):
    return np.abs(points[:, None] - others).max(axis=2).min(axis=1, initial=np.inf)


@pytest.mark.parametrize("resolution", [10_000, 25_000])
def test_dots_at_corners_are_found_and_name_their_domains(resolution):
    called, truth = planted(resolution, peak=2)
    corners = truth[["start", "end"]].to_numpy() * resolution
    clear = ((truth.peak > 1.5) & (truth.end - truth.start).between(8, 2_000_000 // resolution)).to_numpy()
    assert (apart(corners[clear], middles(called.loops)) <= resolution).mean() > 0.85
    assert (apart(middles(called.loops), corners) <= 2 * resolution).mean() > 0.95
    assert set(called.loops.domain.dropna()) == set(called.domains.id[called.domains.kind == "loop"])
    assert called.loops.domain.notna().mean() > 0.8 and (called.loops.enrichment > 1).all()


@pytest.mark.parametrize("depth", [60, 3000])
@pytest.mark.parametrize(
    "style", [{"stripe": 0}, {"stripe": 0.3}, {"coverage": 0}], ids=["blocks", "stripes", "nothing"]
)
def test_corners_without_dots_are_no_loops(depth, style):
    assert len(planted(depth=depth, peak=0, **style)[0].loops) == 0


def test_a_strong_dot_needs_no_boundary():
    dots = np.array([(100, 140), (400, 470), (800, 815)])
    loops = planted(dots=dots, coverage=0)[0].loops
    np.testing.assert_allclose(middles(loops), (dots + 0.5) * 25_000, atol=25_000)
    assert loops.domain.isna().all() and (loops.qvalue < 0.01).all()


def test_a_fine_map_shows_dots_of_every_length():
    """Each length is read in another step, and the longest two on a thinned grid."""
    rng, places = np.random.default_rng(0), np.arange(1500)
    dots = np.array([(101, 131), (203, 273), (405, 555), (611, 901), (707, 1306)])
    means = 3000 / (np.abs(places[:, None] - places) + 1)
    for (row, column), spread in zip(dots, (1, 1.5, 3, 6, 12), strict=True):
        means *= 1 + 4 * np.outer(*(np.exp(-(((places - at) / spread) ** 2) / 2) for at in (row, column)))
    loops = tadloom.call(np.triu(rng.poisson(means)), resolution=1000, nproc=1).loops
    np.testing.assert_allclose(middles(loops), (dots + 0.5) * 1000, atol=4000)


@pytest.mark.parametrize(("options", "cause"), [({"resolution": 100_000}, "too coarse"), ({"depth": 4}, "too shallow")])
def test_a_map_that_cannot_show_loops_says_so(options, cause, caplog):
    with caplog.at_level("INFO"):
        called = planted(peak=2, **options)[0]
    assert called.loops.empty and "loop" not in set(called.domains.kind)
    assert cause in called.run["without_loops"] and sum(cause in line for line in caplog.messages) == 1


def test_bright_cells_exceed_their_ring_by_a_half_and_by_four_standard_errors():
    rng = np.random.default_rng(0)
    expected = rng.integers(1, 200, 2000) * np.array([[1], [8]])
    observed = rng.poisson(expected * rng.uniform(0.5, 2, expected.shape))
    cells, ring = np.stack([observed, expected], axis=1).astype(np.float32)
    _mark_bright(cells, cells + ring, bright := np.empty(2000, dtype=bool))
    usual = expected[0] * (observed[1] + 0.5) / (expected[1] + 0.5)
    assert 0.1 < bright.mean() < 0.5
    np.testing.assert_array_equal(bright, observed[0] - usual > np.maximum(usual / 2 + 4, 4 * np.sqrt(usual)))


def test_enrichment_is_that_of_smoothed_squares():
    rng = np.random.default_rng(1)
    background = fit_background(sample_band(draw_chromosome("c", 900, 25_000, rng, Style(gaps=False)), 1e5, 160, rng))
    kernel, cells = np.outer([1, 2, 1], [1, 2, 1]), np.array([(5, 30), (440, 500), (850, 870)])
    observed, expected = (ndimage.correlate(to_square(each, 0, 900), kernel) for each in background.cells(0, 900))

    def rate(rows, columns):
        return observed[rows, columns].sum() / expected[rows, columns].sum()

    twin = [rate(i, j) / np.sqrt(rate(i, slice(j - 4, j - 1)) * rate(slice(i + 2, i + 5), j)) for i, j in cells]
    np.testing.assert_allclose(2 ** enrichments(background, 1, cells).value, twin, rtol=1e-3)


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(20, 28)), max_size=12))
def test_each_cell_joins_a_better_one_beside_it_or_stands_alone(cells):
    cells = np.array(cells, dtype=int).reshape(-1, 2)
    firsts = same_dots(cells, 25_000)
    assert (firsts <= np.arange(len(cells))).all() and (np.abs(cells - cells[firsts]) <= 1).all()
    leaders = cells[np.unique(firsts)]
    assert ((np.abs(leaders[:, None] - leaders).max(axis=2, initial=0) <= 1).sum(axis=1) == 1).all()


def test_the_files_and_the_option_that_leaves_them_out(tmp_path):
    maps = tadloom.simulate(length="15Mb", loops=2, contacts=2e7).write(tmp_path / "maps")
    folder = tadloom.call(maps / "map.cool", nproc=1).write(tmp_path / "calls")
    table, pairs = (pd.read_table(folder / f"loops.{ending}") for ending in ("tsv", "bedpe"))
    assert " ".join(table) == "chrom1 start1 end1 chrom2 start2 end2 score enrichment pvalue qvalue domain"
    assert pairs.iloc[:, :6].to_numpy().tolist() == table.iloc[:, :6].to_numpy().tolist()
    assert (apart(middles(table), middles(tadloom.load(maps).loops)) <= 25_000).mean() > 0.9 and len(table) > 15
    bare = tadloom.call(maps / "map.cool", loops=False, compartments=False, nproc=1)
    assert list(bare.tables) == ["domains", "boundaries", "gaps", "scores"] and "kind" not in bare.domains
    with pytest.raises(tadloom.InputError, match="--loops has no effect with --method binder"):
        tadloom.call(maps / "map.cool", method="binder", loops=True)


def test_real_loops_are_confirmed_by_chia_pet(shared):
    scorer, folder = runpy.run_path(str(shared / "tools/score_loops.py")), shared / "data/loops"
    row = next(pd.read_table(folder / "panel.tsv").itertuples())
    found = scorer["score"]({"chr20": middles(tadloom.call(folder / row.map, nproc=1).loops)}, row, folder)
    assert found["lift"] > 0.66 and found["excess"] > 100
