"""What cannot be compared is refused with its cause, and nothing is written."""

import shutil

import cooler
import h5py
import pytest


def assert_refused(run, arguments, *words):
    outcome = run(*arguments)
    assert outcome.exit_code == 2, outcome.output
    for word in words:
        assert word in outcome.stderr
    assert not run.output.exists()


@pytest.mark.parametrize(
    ("command", "columns", "words"),
    [
        ("compare", {"condition": "wt"}, ["line 5", "'wt'", "nothing to compare"]),
        ("compare", {"batch": list("1122")}, ["line 4", "confounded"]),
        ("timecourse", {"time": [0, 0, 1, 1], "batch": list("1233")}, ["line 4", "confounded"]),
        ("timecourse", {"time": [0, 1, 0, 1]}, ["line 4", "one series"]),
        ("timecourse", {"time": 3}, ["same time"]),
        ("timecourse", {"time": ["30min", "30min", "2h", "2h"]}, ["line 4", "'2h'", "one unit"]),
        ("timecourse", {"time": ["0", "0", "late", "late"]}, ["line 4", "'late'"]),
    ],
)
def test_designs_that_cannot_be_tested(experiment, run, tmp_path, command, columns, words):
    experiment.samples.assign(**columns).to_csv(tmp_path / "sheet.tsv", sep="\t", index=False)
    assert_refused(run, [command, "--samples", tmp_path / "sheet.tsv"], "sheet.tsv", *words)


def test_a_missing_file_names_its_row(experiment, run, tmp_path):
    experiment.samples.replace(experiment.ko1, "absent.cool").to_csv(tmp_path / "sheet.tsv", sep="\t", index=False)
    assert_refused(run, ["compare", "--samples", tmp_path / "sheet.tsv"], "line 4", "absent.cool")


def test_different_resolutions(experiment, run, tmp_path):
    cooler.coarsen_cooler(experiment.ko1, str(tmp_path / "coarse.cool"), 2, 10**6)
    assert_refused(run, ["compare", experiment.wt1, tmp_path / "coarse.cool"], "50 kb", "100 kb")


def test_different_assemblies(experiment, run, tmp_path):
    for assembly in ("hg19", "hg38"):
        with h5py.File(shutil.copy(experiment.wt1, tmp_path / f"{assembly[2:]}.cool"), "r+") as file:
            file.attrs["genome-assembly"] = assembly
    assert_refused(run, ["consensus", tmp_path / "19.cool", tmp_path / "38.cool"], "hg19", "hg38")


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("compare", ["--method", "tadcompare", "--fdr", "0.1"], ["--fdr does not apply"]),
        ("compare", ["--differential-cutoff", "3"], ["--differential-cutoff does not apply"]),
        ("consensus", ["--log-gaps"], ["--log-gaps does not apply"]),
        ("timecourse", ["--boundary-cutoff", "2"], ["--boundary-cutoff does not apply"]),
        ("compare", ["--fdr", "5"], ["--fdr", "between 0 and 1"]),
        ("compare", ["--min-change", "nan"], ["--min-change"]),
        ("timecourse", ["--window", "250000"], ["--window", "bins"]),
        ("compare", ["--samples", "sheet.tsv"], ["both given"]),
        ("compare", ["third.cool"], ["3 maps", "--samples"]),
        ("compare", ["--domains", "a.bed", "b.bed", "c.bed"], ["3 lists for 2 conditions"]),
    ],
)
def test_options_that_do_not_fit(experiment, run, command, options, words):
    assert_refused(run, [command, experiment.wt1, experiment.ko1, *options], *words)


@pytest.mark.parametrize("command", ["compare", "consensus", "timecourse"])
def test_one_map_is_not_enough(experiment, run, command):
    assert_refused(run, [command, experiment.wt1], "two maps")


@pytest.mark.parametrize(
    ("line", "words"), [("2L\t0\t500000\n", ["2L", "chr2"]), ("chr2\t975000\t1025000\n", ["not boundaries"])]
)
def test_domains_that_do_not_fit(experiment, run, tmp_path, line, words):
    (tmp_path / "own.bed").write_text(line)
    assert_refused(
        run, ["compare", experiment.wt1, experiment.ko1, "--domains", tmp_path / "own.bed"], "own.bed", *words
    )
