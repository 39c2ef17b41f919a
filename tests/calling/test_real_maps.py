"""The default method on public maps. The full figures are in `benchmarks/caller_panel.py`."""

import runpy

import pytest

import tadloom


@pytest.fixture(scope="module")
def score(shared):
    return runpy.run_path(str(shared / "tools/score_calls.py"))


def test_boundaries_and_loops_beat_the_best_peers(shared, score):
    domains = tadloom.call(shared / "data/maps/GM12878.chr20.25kb.cool", nproc=1).domains
    figures = score["score_real"](domains, "GM12878", 25_000)
    assert figures["ctcf"] > 0.848
    assert figures["ctcf_matched"] > 179
    assert figures["looped"] > 0.293


@pytest.mark.parametrize("name", ["flat", "nested"])
def test_published_simulations(shared, score, name):
    domains = tadloom.call(shared / f"data/simulated/{name}.cool", nproc=1).domains
    truth = score["read_intervals"](shared / f"data/simulated/{name}.truth.bed")
    figures = score["score_truth"](domains.assign(chrom="chr" + domains.chrom), truth, 40_000)
    assert figures["boundary_f1"] > 0.93
    assert figures["domain_f1"] > 0.8


@pytest.mark.parametrize(
    ("name", "start", "end", "within"),
    [
        ("studies/foxp1-GM12878", 70_540_000, 71_700_000, 40_000),
        ("maps/IMR90.chr2-8-48Mb.40kb", 16_950_000, 17_900_000, 120_000),
    ],
)
def test_plain_megabase_domains_are_called(shared, name, start, end, within):
    domains = tadloom.call(shared / f"data/{name}.cool", nproc=1).domains
    assert (((domains.start - start).abs() <= within) & ((domains.end - end).abs() <= within)).any()


def test_a_boundary_that_ends_no_domain_insulates(shared):
    lone = tadloom.call(shared / "data/maps/GM12878.100kb.cool", nproc=1).boundaries.query("boundary_level == 0")
    assert len(lone)
    assert lone.strength.min() >= 0.25


def test_no_domain_fills_a_locus_across_its_strongest_boundary(shared):
    domains = tadloom.call(shared / "data/studies/sox2-PSC.cool", nproc=1).domains
    assert (domains.start == 34_650_000).any()
    assert not ((domains.start < 34_650_000) & (domains.end > 34_650_000)).any()


def test_the_worms_broken_diagonal_is_cautioned_and_no_sound_map_is(shared):
    worm = tadloom.call(shared / "data/panel/maps/worm.chrX.10kb.cool", nproc=1)
    assert {11_790_000, 11_890_000} <= set(worm.boundaries.position[worm.boundaries.caution == "breakpoint"])
    assert tadloom.call(shared / "data/maps/GM12878.chr20.25kb.cool", nproc=1).boundaries.caution.isna().all()


@pytest.mark.parametrize("name", ["fly-Kc167.chrX.5kb", "yeast.2kb"])
def test_no_domain_is_a_shell_of_another(shared, name):
    called = tadloom.call(shared / f"data/panel/maps/{name}.cool", nproc=1)
    pairs, near = called.domains.merge(called.domains, on="chrom").query("id_x != id_y"), 2 * called.run["resolution"]
    assert not (((pairs.start_x - pairs.start_y).abs() <= near) & ((pairs.end_x - pairs.end_y).abs() <= near)).any()
