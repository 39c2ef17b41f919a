import json

import cooler
import pandas as pd
import pytest
from click.testing import CliRunner

import tadloom
from tadloom.cli import tadloom as command


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return tadloom.simulate(length=["20Mb", "12Mb", "12Mb"]).write(tmp_path_factory.mktemp("simulated") / "maps")


@pytest.fixture(scope="module")
def shallow_mcool(tmp_path_factory):
    folder = tadloom.simulate(length="20Mb", resolution="5kb", contacts=400_000).write(
        tmp_path_factory.mktemp("x") / "m"
    )
    cooler.zoomify_cooler(str(folder / "map.cool"), str(folder / "map.mcool"), [5000, 10_000, 50_000, 100_000], 10**7)
    return folder / "map.mcool"


def test_call_writes_the_tables_of_the_contract(simulated, tmp_path):
    assert run("call", simulated / "map.cool", "-o", tmp_path / "out", "-p", 1).exit_code == 0
    result = tadloom.load(tmp_path / "out")
    domains, boundaries = result.domains, result.boundaries
    assert " ".join(domains.columns[:9]) == "chrom start end id level parent score qvalue overlaps"
    assert " ".join(boundaries.columns[:7]) == "chrom start end position score qvalue boundary_level"
    assert len(domains.merge(tadloom.load(simulated).truth)) > 0.9 * len(domains)
    assert set(domains.parent.dropna()) < set(domains.id)
    assert (domains.parent.isna() == (domains.level == 1)).all()
    assert (boundaries.end - boundaries.position).max() == 12_500
    assert (domains.qvalue < 0.05).mean() > 0.9
    assert (boundaries.qvalue >= boundaries.pvalue).all()
    assert (result.gaps.reason == "unmeasurable").sum() == 3
    assert json.loads((tmp_path / "out/run.json").read_text())["model"]["name"] == "tadloom"


def test_results_do_not_depend_on_the_number_of_processes(simulated):
    one, two = (tadloom.call(simulated / "map.cool", nproc=nproc) for nproc in (1, 2))
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, two.tables[name])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--normalization", "ice"], "--normalization does not apply to --method tadloom"),
        (["--method", "binder", "--min-score", "0.7"], "--min-score does not apply"),
        (["--min-size", "1Mb", "--max-size", "200kb"], "swap them"),
        (["--window", "30kb"], "give 50 kb to"),
        (["--min-score", "1"], "between 0 and 1"),
        (["--model", "absent.npz"], "absent.npz does not exist"),
        (["--region", "chr9"], "no chromosome 'chr9'"),
        (["-r", "10kb"], "25 kb"),
    ],
)
def test_bad_options_exit_2_and_write_nothing(simulated, tmp_path, options, cause):
    outcome = run("call", simulated / "map.cool", "-o", tmp_path / "out", *options)
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in outcome.output


def test_a_trained_model_is_used(simulated, tmp_path):
    truth = tadloom.load(simulated).truth
    peaks = [truth.assign(end=truth.start + 1), truth.assign(start=truth.end - 1)]
    report = tadloom.train(simulated / "map.cool", peaks=peaks, output=tmp_path / "mine.npz", nproc=1)
    assert report.auc[report.split == "held out"].iloc[0] > 0.85
    mine, shipped = (
        tadloom.call(simulated / "map.cool", model=each, nproc=1) for each in (tmp_path / "mine.npz", None)
    )
    assert mine.run["model"]["name"] == "mine"
    assert (mine.scores.score - shipped.scores.score).abs().max() > 0.2
    assert len(mine.domains.merge(truth)) > 0.8 * len(truth)
    with pytest.raises(tadloom.InputError, match="trained for --method tadloom"):
        tadloom.call(simulated / "map.cool", model=tmp_path / "mine.npz", method="binder")


def test_resolution_is_chosen_by_depth_as_info_says(shallow_mcool, tmp_path):
    described = tadloom.info(shallow_mcool)
    assert described.resolutions.supported.tolist() == [False, False, True, True]
    assert "Without -r, `tadloom call` uses: 50 kb" in run("info", shallow_mcool).output
    assert "Using 50 kb" in run("call", shallow_mcool, "-o", tmp_path / "out").output
    assert tadloom.load(tmp_path / "out").run["resolution"] == 50_000


def test_a_shallow_map_names_a_resolution_that_works(shallow_mcool):
    (warning,) = tadloom.call(shallow_mcool, resolution="10kb").run["warnings"]
    advised = warning.rstrip(".").split("-r ")[1]
    assert tadloom.call(shallow_mcool, resolution=advised).run["warnings"] == []


def test_a_map_without_domains_gives_valid_empty_tables(tmp_path):
    maps = tadloom.simulate(length="10Mb", strength=0).write(tmp_path / "maps")
    result = tadloom.load(tadloom.call(maps / "map.cool").write(tmp_path / "out"))
    assert result.domains.empty
    assert result.boundaries.empty
    assert (result.gaps.end - result.gaps.start).sum() == 10_000_000
    assert "No domain was found" in result.run["warnings"][0]
