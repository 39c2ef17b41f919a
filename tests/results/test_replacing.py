"""No output takes the place of an input or of a user's file, and no result is shown on another map."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from map_files import BIN, CHROM, UNLABELLED, cells, counts, save, tadloom_command, text, write_cool, write_hic

import tadloom
from tadloom import InputError
from tadloom.results.call_set import load_calls
from tadloom.runs.record import Record
from tadloom.runs.revisit import result_maps


@pytest.fixture
def called(tmp_path):
    return tadloom.call(write_cool(tmp_path / "m.cool", {CHROM: counts()}), nproc=1).write(tmp_path / "calls")


def test_force_replaces_the_file_that_is_named_but_no_input(called, tmp_path):
    peaks = save(tmp_path / "peaks.png", f"{CHROM}\t100\t200\n")
    (link := tmp_path / "link.png").symlink_to(tmp_path / "m.cool")
    kept = {path: path.read_bytes() for path in (peaks, link, tmp_path / "m.cool", called / "domains.tsv")}
    for command, path in (*(("report", path) for path in kept), ("plot", peaks), ("plot", link)):
        outcome = tadloom_command(command, called, "--peaks", peaks, "-o", path, "--force")
        assert outcome.exit_code == 2 and "is an input" in outcome.stderr
    with pytest.raises(InputError, match="is an input"):
        tadloom.plot(tadloom.load(called), output=link, force=True)
    assert {path: path.read_bytes() for path in kept} == kept

    mine = save(tmp_path / "mine.png", "any file")
    with pytest.raises(InputError, match="--force"):
        tadloom.plot(called, output=mine)
    tadloom.plot(called, output=mine, dpi=30, force=True)
    assert mine.read_bytes().startswith(b"\x89PNG") and not list(tmp_path.glob("*.old*"))


def test_only_our_own_report_is_replaced_without_being_named(called):
    mine = save(called / "report.html", "<!doctype html><title>What tadloom found</title>")
    with pytest.raises(InputError, match="already exists"):
        tadloom.report(called, nproc=1)
    mine.unlink()
    assert tadloom.report(called, nproc=1) == tadloom.report(called, nproc=1) == mine
    tadloom.load(called).write(called, force=True)
    assert not mine.exists()  # It described the earlier result.


def test_the_figures_of_a_result_are_replaced(tmp_path):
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
