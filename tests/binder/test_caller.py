import pickle
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import tadloom
from tadloom.band import to_square
from tadloom.calling.binder import BinderCaller
from tadloom.calling.network import SHIPPED
from tadloom.cli import tadloom as command
from tadloom.errors import InputError
from tadloom.signal.normalization import NORMALIZATIONS
from tadloom.simulation.chromosome import Style, draw_chromosome, sample_band
from tadloom.simulation.simulate import write_cool


@pytest.fixture(scope="module")
def chromosome():
    return draw_chromosome("chr1", 500, 40_000, np.random.default_rng(0), Style(nesting=0, min_size=300_000))


@pytest.fixture(scope="module")
def band(chromosome):
    return sample_band(chromosome, 1000, 200, np.random.default_rng(1))


@pytest.fixture(scope="module")
def calls(band):
    return BinderCaller()(band)


def boundaries(calls):
    return np.union1d(calls.starts, calls.ends)


def assert_planted_edges_are_hit(chromosome, calls):
    planted = np.intersect1d(chromosome.domains.start, chromosome.domains.end)
    assert len(planted) >= 15
    assert np.isin(planted, boundaries(calls)).mean() >= 0.85
    assert np.isin([planted - 1, planted + 1], boundaries(calls)).sum() <= 1


@pytest.mark.parametrize("normalization", NORMALIZATIONS)
def test_planted_edges_are_hit_exactly_by_every_shipped_model(chromosome, band, normalization):
    caller = BinderCaller(normalization)
    assert [len(layer) for layer in caller.network.weights] == [220, 512, 128, 32, 4]
    assert not {"chr20", "chr22"} & {*caller.network.card["training_chromosomes"]}
    assert_planted_edges_are_hit(chromosome, caller(band))


def test_an_empty_main_diagonal_does_no_harm(chromosome, band):
    counts = band.counts * (np.arange(band.width) > 0)
    assert_planted_edges_are_hit(chromosome, BinderCaller()(replace(band, counts=counts)))


def test_no_domain_spans_the_centromere(chromosome, calls):
    gap = np.flatnonzero(np.convolve(chromosome.bias, np.ones(3), "same") == 0)
    assert len(gap) > 10
    assert ((calls.ends < gap[0]) | (calls.starts > gap[-1])).all()
    assert np.isnan(calls.edge_scores[gap]).all()


def test_balanced_values_give_the_same_calls(band, calls):
    scaled = BinderCaller()(replace(band, counts=band.counts / 4096))
    np.testing.assert_array_equal([scaled.starts, scaled.ends], [calls.starts, calls.ends])


def test_a_pickled_caller_gives_the_same_calls(band, calls):
    again = pickle.loads(pickle.dumps(BinderCaller()))(band)
    np.testing.assert_array_equal(again.edge_scores, calls.edge_scores)
    np.testing.assert_array_equal([again.starts, again.ends], [calls.starts, calls.ends])


def test_ablations_use_one_kind_of_evidence(band, calls):
    by_votes, by_network = (boundaries(BinderCaller(evidence=kind)(band)) for kind in ("votes", "network"))
    assert calls.edge_columns["votes"][by_votes].min() > 0
    assert calls.edge_scores[by_network].min() > 0.77
    assert calls.edge_columns["votes"][by_network].min() == 0


@pytest.mark.parametrize("n_bins", [1, 7, 9])
@pytest.mark.parametrize("scale", [0, 1])
def test_a_tiny_or_empty_band_has_no_domains(band, n_bins, scale):
    counts = scale * band.counts[:n_bins] * (np.add.outer(np.arange(n_bins), np.arange(band.width)) < n_bins)
    calls = BinderCaller()(replace(band, counts=counts))
    assert (len(calls.starts), len(calls.edge_scores)) == (0, n_bins + 1)


def test_a_model_brings_its_normalization_and_refuses_another():
    model = SHIPPED / "binder-ice.npz"
    assert BinderCaller(model=model).describe()["normalization"] == "ice"
    with pytest.raises(InputError, match=r"binder-ice\.npz was trained with --normalization ice, not kr"):
        BinderCaller("KR", model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalization": "vc"}, "choose one of scn, ice, kr, sqrtvc"),
        ({"thresholds": (0.77, 85, 80, 30)}, "five numbers"),
        ({"thresholds": (77, 85, 80, 30, 0)}, "five numbers"),
        ({"thresholds": (float("nan"), 85, 80, 30, 0)}, "five numbers"),
        ({"thresholds": 0.5}, "five numbers"),
        ({"window": "wide"}, "not a size"),
        ({"window": "200kb"}, "holds 5 bins of 40 kb; give a --window from 320 kb to 80 Mb"),
        ({"window": "100Mb"}, "holds 2,500 bins"),
        ({"model": "absent.npz"}, "does not exist"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        BinderCaller(**options).band_width(40_000)


def test_window_and_thresholds_change_the_calls(band):
    def call(**options):
        return tadloom.call(to_square(band.counts, 0, 500), resolution=40_000, method="binder", nproc=1, **options)

    default = call()
    assert len(call(thresholds=(0.99, 100, 100, 100, 0)).boundaries) < len(default.boundaries)
    assert not call(window="4Mb").scores.votes.equals(default.scores.votes)


def test_the_command_writes_nested_domains(chromosome, tmp_path):
    write_cool(tmp_path / "map.cool", [chromosome], 3e6, np.random.default_rng(0))
    arguments = ["call", tmp_path / "map.cool", "--method", "binder", "--normalization", "kr", "-o", tmp_path / "out"]
    assert CliRunner().invoke(command, [*map(str, arguments), "-p", "1"]).exit_code == 0
    result = tadloom.load(tmp_path / "out")
    assert result.domains.level.max() > 1
    assert result.boundaries.votes.max() > 8
    assert result.run["model"]["name"] == "binder-kr"
