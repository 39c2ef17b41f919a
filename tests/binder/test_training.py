import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.neural_network import MLPClassifier

import tadloom
from tadloom.calling.network import ModelFile, Network
from tadloom.cli import tadloom as command
from tadloom.errors import InputError
from tadloom.runs.study import Study
from tadloom.simulation.chromosome import Style, draw_chromosome
from tadloom.simulation.simulate import write_cool
from tadloom.training import fitting
from tadloom.training.train import BinderRecipe, peak_near, region_examples

RESOLUTION = 50_000


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A map of three chromosomes, a coarser one of the first alone, and a peak at every planted edge."""
    folder, rng = tmp_path_factory.mktemp("training"), np.random.default_rng(0)
    style = Style(domain_size=400_000, nesting=0, gaps=False)
    chromosomes = [draw_chromosome(f"chr{number}", 300, RESOLUTION, rng, style) for number in (1, 2, 3)]
    write_cool(folder / "map.cool", chromosomes, 3e6, rng)
    write_cool(folder / "coarse.cool", [replace(chromosomes[0], resolution=2 * RESOLUTION)], 1e5, rng)
    truth = pd.concat([chromosome.truth() for chromosome in chromosomes])
    peaks = truth.assign(chrom=truth.chrom.str.removeprefix("chr"), start=truth.end - 100)
    peaks.to_csv(folder / "peaks.bed", sep="\t", header=False, index=False)
    return folder


def train(data, output, maps=("map.cool",), **options):
    options = {"peaks": data / "peaks.bed", "method": "binder", "nproc": 1} | options
    return tadloom.train([data / name for name in maps], output=output, **options)


def toy_examples(n_chroms=10, size=200):
    rng = np.random.default_rng(0)
    labels = np.arange(n_chroms * size) % 2 == 0
    chroms = np.repeat([f"chr{number}" for number in range(n_chroms)], size)
    inputs = 50 + 10 * rng.normal(size=(len(labels), 6)) + 20 * np.outer(labels, [1, 0, 0, 0, 0, 0])
    return pd.DataFrame({"chrom": chroms, "resolution": 1000, "label": labels, "original": True}), inputs.astype("f4")


def test_the_command_trains_a_model_that_call_accepts(data, tmp_path):
    model = tmp_path / "mine.npz"
    arguments = ["train", data / "map.cool", "--peaks", data / "peaks.bed", "-o", model, "-p", 1]
    outcome = CliRunner().invoke(command, [*map(str, arguments), "--method", "binder", "--normalization", "ice"])
    assert outcome.exit_code == 0, outcome.output
    held_out = pd.read_table(io.StringIO(outcome.stdout)).iloc[-1]
    assert held_out["split"] == "held out"
    assert held_out["auc"] > 0.95

    result = tadloom.call(data / "map.cool", method="binder", model=model, region=held_out["chrom"], nproc=1)
    assert (result.run["model"]["name"], result.run["parameters"]["normalization"]) == ("mine", "ice")
    peaks = pd.read_table(data / "peaks.bed", names=["chrom", "start", "end"])
    planted = peaks.end[peaks.chrom == int(held_out["chrom"][3:])]
    assert planted.isin(result.boundaries.position).mean() > 0.8


def test_a_region_applies_to_the_maps_that_have_its_chromosome(data, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_EPOCHS", 1)
    train(data, tmp_path / "model.npz", ["map.cool", "coarse.cool"], region=["chr1", "chr3"])
    card = ModelFile.read(tmp_path / "model.npz", "binder").card
    assert sorted(card["training_chromosomes"] + card["held_out_chromosomes"]) == ["chr1", "chr3"]
    assert [each["resolution"] for each in card["maps"]] == [RESOLUTION, 2 * RESOLUTION]


def test_examples_are_balanced_and_mirrored_with_their_labels(data):
    class RowSums(BinderRecipe):
        def inputs(self, band):
            contacts = np.append(band.counts[:, 0], 0) + np.insert(band.counts[:, 0], 0, 0)
            return np.arange(band.n_bins + 1), contacts[:, None]

    study = Study.open([data / "map.cool"], {})
    peaks = {"1": np.array([[10 * RESOLUTION, 10 * RESOLUTION + 5], [70 * RESOLUTION - 5, 70 * RESOLUTION]])}
    tables = region_examples(study.regions[0], study.maps[0], [peaks], RowSums("scn", thinning=(0.5,)), seed=0)
    assert tables["examples"].original.tolist() == [True] * 4 + [False] * 12
    whole, thinned, mirrored, _ = tables["inputs"][0][tables["examples"].label.to_numpy()].to_numpy().reshape(4, 2)
    np.testing.assert_array_equal(mirrored, whole[::-1])
    np.testing.assert_allclose(thinned, whole / 2, rtol=0.2)


def test_a_peak_labels_the_edge_within_half_a_bin():
    edges = np.arange(0, 600, 100)
    assert peak_near(edges, np.array([[140, 150], [250, 251], [445, 455]]), 50).tolist() == [0, 1, 0, 1, 1, 1]


def test_a_fifth_of_the_chromosomes_are_held_out_under_any_spelling():
    examples, _ = toy_examples()
    examples = pd.concat([examples, examples.assign(chrom=examples.chrom.str[3:])], ignore_index=True)
    held_out = fitting.held_out_rows(examples, np.random.default_rng(0))
    assert held_out.mean() == 0.2
    assert set(pd.Series(held_out).groupby(examples.chrom.str.removeprefix("chr")).nunique()) == {1}


def test_fitting_stops_early_keeps_the_best_epoch_and_repeats(caplog):
    examples, inputs = toy_examples()
    with caplog.at_level("INFO", "tadloom"):
        network, report = fitting.fit(examples, inputs, fitting.Plan((64, 4)), seed=3)
    losses = [record.args[1] for record in caplog.records if record.msg.startswith("Epoch")]
    assert network.card["epochs"] == np.argmin(losses) + 1 == len(losses) - fitting.PATIENCE
    assert report.log_loss[1] == pytest.approx(min(losses), abs=1e-4)
    assert report.accuracy[1] == pytest.approx(0.84, abs=0.05)  # The best possible for classes 2 deviations apart.
    assert fitting.fit(examples, inputs, fitting.Plan((64, 4)), seed=3)[0].identity() == network.identity()


def test_the_folded_network_gives_scikit_learns_scores():
    examples, inputs = toy_examples(2)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    scaled = (inputs - mean) / spread
    classifier = MLPClassifier((8, 4), random_state=0).partial_fit(scaled, examples.label, classes=[False, True])
    log_odds = fitting.fold_scaling(Network(classifier.coefs_, classifier.intercepts_, {}), mean, spread).log_odds(
        inputs
    )
    np.testing.assert_allclose(1 / (1 + np.exp(-log_odds)), classifier.predict_proba(scaled)[:, 1], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "chr2"}, "only chr2 has both contacts and peaks.*at least two"),
        ({"region": ["chr1:0-2Mb", "chr2:0-2Mb"]}, "give only .* edges"),
        ({"region": ["chr1", "chr9"], "maps": ["map.cool", "coarse.cool"]}, "no chromosome 'chr9'"),
        ({"peaks": pd.DataFrame({"chrom": ["2L"], "start": [1], "end": [9]})}, "no peak on the chromosomes"),
        ({"peaks": pd.DataFrame({"chrom": ["1"], "start": [0], "end": [10**8]})}, "if every bin has one"),
        ({"normalization": "vc"}, "no normalization 'vc'"),
        ({"maps": []}, "at least one map"),
    ],
)
def test_unusable_input_is_refused_and_nothing_is_written(data, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(data, tmp_path / "model.npz", **options)
    assert not list(tmp_path.iterdir())


def test_neither_an_earlier_model_nor_an_input_is_overwritten(data, tmp_path):
    (tmp_path / "model.npz").write_text("earlier")
    with pytest.raises(InputError, match="--force"):
        train(data, tmp_path / "model.npz")
    with pytest.raises(InputError, match="is an input"):
        train(data, data / "peaks.bed", force=True)
    assert (tmp_path / "model.npz").read_text() == "earlier"
