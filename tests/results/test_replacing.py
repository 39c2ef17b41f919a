"""No output takes the place of an input or of a user's file, and no result is shown on another map."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from map_files import BIN, CHROM, UNLABELLED, cells, counts, save, tadloom_command, text, write_cool, write_hic
from matplotlib.figure import Figure

import tadloom
from tadloom import InputError
from tadloom.results.call_set import load_calls
from tadloom.results.folder import is_ours
from tadloom.runs.record import Record
from tadloom.runs.revisit import result_maps


@pytest.fixture
def called(tmp_path):
    return tadloom.call(write_cool(tmp_path / "m.cool", {CHROM: counts()}), nproc=1).write(tmp_path / "calls")


def test_force_replaces_our_report_and_no_other_file(called, tmp_path):
    before = (tmp_path / "m.cool").read_bytes()
    mine = save(called / "report.html", "<!doctype html><title>What tadloom found</title>")
    for output in ([], *(["-o", path, "--force"] for path in (mine, tmp_path / "m.cool", called / "domains.tsv"))):
        outcome = tadloom_command("report", called, *output)
        assert outcome.exit_code == 2 and "is not a report that tadloom wrote" in outcome.stderr
    assert (tmp_path / "m.cool").read_bytes() == before and "found" in mine.read_text()
    mine.unlink()
    assert tadloom.report(called, nproc=1) == tadloom.report(called, nproc=1) == mine
    tadloom.load(called).write(called, force=True)
    assert not mine.exists()  # It described the earlier result.


def test_the_report_of_the_first_release_is_known(tmp_path):
    head = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>wt · tadloom</title>"""
    assert is_ours(save(tmp_path / "report.html", head), "report")


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_force_replaces_our_figure_and_no_other(called, tmp_path, suffix):
    figure = tadloom.plot(called, output=tmp_path / f"ours.{suffix}", dpi=30)
    assert is_ours(tmp_path / f"ours.{suffix}", "figure")
    figure.set_figwidth(6.4)
    figure.savefig(tmp_path / f"mine.{suffix}", dpi=30)
    with pytest.raises(InputError, match="not a figure that tadloom wrote"):
        tadloom.plot(called, output=tmp_path / f"mine.{suffix}", force=True)


@pytest.mark.parametrize(("suffix", "date"), [("png", {}), ("svg", {"Date": None}), ("pdf", {"CreationDate": None})])
def test_a_figure_of_the_first_release_makes_way_and_is_kept(called, tmp_path, caplog, suffix, date):
    path, taken = tmp_path / f"locus.{suffix}", save(tmp_path / f"locus.old.{suffix}", "mine")
    Figure((7.2, 3)).savefig(path, dpi=300, metadata=date, facecolor="white")
    before = path.read_bytes()
    for _ in range(2):
        tadloom.plot(called, output=path, dpi=30, force=True)
    assert is_ours(path, "figure") and taken.read_text() == "mine"
    assert [each.read_bytes() for each in tmp_path.glob("locus.old?.*")] == [before]
    assert caplog.text.count("it is kept as") == 1


def test_the_figures_of_a_result_are_replaced_without_a_mark(tmp_path):
    for drawn in ("first", "second"):
        attachments = {"figure.png": lambda path, drawn=drawn: path.write_text(drawn)}
        folder = tadloom.Result("evaluate", {}, {}, attachments).write(tmp_path / "out", force=True)
        assert (folder / "figure.png").read_text() == drawn


def test_a_result_spares_a_file_that_was_one_of_its_options(called, tmp_path):
    other = write_cool(tmp_path / "other.cool", {CHROM: counts(1)})
    compared = tadloom.compare(tmp_path / "m.cool", other, domains=called / "domains.bed", nproc=1)
    with pytest.raises(InputError, match="is an input"):
        compared.write(called, force=True)


WRITERS = {
    "cool": (lambda path, matrix: write_cool(path, {CHROM: matrix}), {}),
    "hic": (lambda path, matrix: write_hic(path, {CHROM: matrix}), {}),
    "text": (lambda path, matrix: save(path, text(cells(matrix))), UNLABELLED),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_map_replaced_after_the_run_is_noticed_but_a_copy_is_not(tmp_path, caplog, kind):
    (write, options), path = WRITERS[kind], tmp_path / "map"
    calls = load_calls(tadloom.call(write(path, counts()), nproc=1, **options))
    shutil.copyfile(path, tmp_path / "copy").replace(path)
    if kind == "cool":
        with h5py.File(path, "a") as file:
            file["bins/weight"] = np.ones(60)
    for reading in ({}, {"resolution": 2 * BIN}):
        assert result_maps(calls, [0], None, reading, Record())
    write(tmp_path / "other", counts()[::-1, ::-1]).replace(path)  # The same size and the same sum.
    for reading in ({}, {"resolution": 2 * BIN}):
        with pytest.raises(InputError, match="has changed since the result was made"):
            result_maps(calls, [0], None, reading, Record())
    assert "other counts" not in caplog.text
    assert result_maps(calls, [0], path, {}, Record()) and "other counts" in caplog.text


def test_thousands_of_scaffolds_get_bedgraph(tmp_path):
    sizes = {f"s{number}": 2 * BIN for number in range(50_001)}
    scores = pd.DataFrame({"chrom": list(sizes), "position": BIN, "score": 0.5})
    folder = tadloom.Result("call", {"scores": scores}, {"chromsizes": sizes, "resolution": BIN}).write(tmp_path)
    assert len((folder / "scores.bedGraph").read_text().splitlines()) == 50_001
    assert "scaffolds" in tadloom.load(folder).run["warnings"][0]


def test_a_chromosome_too_long_for_bigwig_gets_bedgraph(tmp_path):
    start = 4_300_000_000
    scores = pd.DataFrame({"chrom": "1", "position": [start, start + BIN], "score": [0.25, 1]})
    run = {"chromsizes": {"1": start + 2 * BIN}, "resolution": BIN}
    folder = tadloom.Result("call", {"scores": scores}, run).write(tmp_path / "out")
    assert (folder / "scores.bedGraph").read_text() == "1\t4299975000\t4300025000\t0.25\n1\t4300025000\t4300075000\t1\n"
    assert not list(folder.glob("*.bw")) and "scores.bedGraph" in tadloom.load(folder).run["warnings"][0]
