import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tadloom
from tadloom import InputError, Result, TadloomError


def result_of(**changes):
    table = pd.DataFrame({"chrom": ["1", "1"], "start": [0, 50], "end": [50, 90], "score": [0.1, np.nan]})
    return Result(**{"kind": "call", "tables": {"domains": table}, "run": {"resolution": 10}} | changes)


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_types_survive(tmp_path):
    table = pd.DataFrame(
        {
            "chrom": ["1", "02", "3e4"],
            "sample": ["NA", None, ""],
            "=odd\tname": ['a "b"', "c\td", "e\nf"],
            "level": pd.array([1, None, 3], dtype="Int64"),
            "small": np.array([1, 2, 3], dtype=np.int32),
            "score": [1 / 3, np.nan, -np.inf],
            "single": np.array([0.1, 1e-20, np.nan], dtype=np.float32),
            "whole": [1.0, 2.0, 3.0],
            "flag": [True, False, True],
            "maybe": pd.array([True, None, False], dtype="boolean"),
            "nothing": [None, None, None],
        }
    )
    result = result_of(tables={"things": table, "none": table.iloc[:0]})
    loaded = tadloom.load(result.write(tmp_path / "out"))
    for name in result.tables:
        pd.testing.assert_frame_equal(loaded.tables[name], result.tables[name], rtol=5e-6, atol=0)


@settings(max_examples=20)
@given(st.lists(st.none() | st.text("=+-@'\"\t\r\n NA1é,#", max_size=4), min_size=1, max_size=6))
def test_any_text_survives_and_none_becomes_a_formula(tmp_path_factory, texts):
    folder = tmp_path_factory.getbasetemp() / "texts"
    result_of(tables={"t": pd.DataFrame({"text": texts})}).write(folder, force=True)
    assert [None if pd.isna(text) else text for text in tadloom.load(folder).t["text"]] == texts
    as_a_spreadsheet_reads = pd.read_table(folder / "t.tsv", dtype=str, keep_default_na=False, lineterminator="\n")
    assert not any(text[0] in "=+-@" for text in as_a_spreadsheet_reads["text"] if len(text) > 1)


def test_the_record_is_strict_json(tmp_path):
    run = {"a": np.float32("nan"), "b": [np.int64(3), float("inf")], "c": Path("x"), "d": np.arange(2), "e": pd.NA}
    text = (result_of(run=run).write(tmp_path / "out") / "run.json").read_text()
    record = json.loads(text, parse_constant=pytest.fail)
    assert [record[key] for key in "abcde"] == [None, [3, None], "x", [0, 1], None]
    assert (record["format_version"], record["tadloom_version"]) == (1, tadloom.__version__)


def test_a_folder_of_format_1_loads():
    result = tadloom.load(Path(__file__).with_name("format_1"))
    assert result.kind == "call"
    assert result.domains[["chrom", "start", "level", "overlaps"]].to_numpy().tolist() == [
        ["1", 0, 1, False],
        ["1", 0, 2, False],
    ]
    assert result.domains["parent"].isna().tolist() == [True, False]
    assert result.cells["cell"].tolist() == ["NA", "=A1"]


def test_a_locus_that_the_first_release_took_for_a_name_stays_one(tmp_path):
    inputs = [{"path": "m.txt", "options": {"chrom": "chr1:0-9"}}]
    run = tadloom.load(result_of(run={"inputs": inputs}).write(tmp_path)).run
    assert run["inputs"][0]["options"] == {"chrom": "locus", "rename_chroms": {"locus": "chr1:0-9"}}
    assert run["warnings"] == []


def test_a_folder_named_in_latin_1_is_written_and_read(tmp_path):
    scores = pd.DataFrame({"chrom": "1", "position": [10, 20], "score": [0.25, 1]})
    result = Result("call", {"scores": scores}, {"chromsizes": {"1": 30}, "resolution": 10})
    folder = result.write(tmp_path / os.fsdecode(b"lat\xe9"))
    assert (folder / "scores.bw").stat().st_size
    pd.testing.assert_frame_equal(tadloom.load(folder).scores, scores)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="upgrade"):
        tadloom.load(tmp_path)


def test_attachments_survive_load_then_write(tmp_path):
    result_of(attachments={"a.png": lambda path: path.write_bytes(b"picture")}).write(tmp_path / "one")
    loaded = tadloom.load(tmp_path / "one")
    loaded.write(tmp_path / "two")
    loaded.write(tmp_path / "one", force=True)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert (tmp_path / "two/a.png").read_bytes() == b"picture"


def test_force_replaces_only_our_own_files(tmp_path):
    result_of(attachments={"old.png": Path.touch}).write(tmp_path)
    (tmp_path / "notes.tsv").write_text("mine")
    (tmp_path / "report.html").write_text("<title>My notes on tadloom</title>")
    with pytest.raises(InputError, match="--force"):
        result_of().write(tmp_path)
    result_of().write(tmp_path, force=True)
    assert sorted(contents(tmp_path)) == [
        "domains.bed",
        "domains.bedpe",
        "domains.tsv",
        "notes.tsv",
        "report.html",
        "run.json",
    ]
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"notes\.tsv was not written by tadloom"):
        result_of(tables={"notes": pd.DataFrame({"a": [1]})}).write(tmp_path, force=True)
    assert contents(tmp_path) == before


def test_force_spares_an_input_and_a_strangers_record(tmp_path):
    result_of(attachments={"map.cool": Path.touch}).write(tmp_path)
    with pytest.raises(InputError, match="is an input"):
        result_of(run={"inputs": [{"path": str(tmp_path / "map.cool")}]}).write(tmp_path, force=True)
    (tmp_path / "run.json").write_text('{"pipeline": "theirs"}')
    with pytest.raises(InputError, match="not written by tadloom"):
        result_of().write(tmp_path, force=True)


@pytest.mark.parametrize(
    ("failure", "seen_as"), [(OSError(28, "full"), TadloomError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_changes_nothing(tmp_path, failure, seen_as):
    def fail(path):
        raise failure

    result_of().write(tmp_path / "earlier")
    before = contents(tmp_path)
    for name in ("earlier", "new"):
        with pytest.raises(seen_as):
            result_of(kind="other", attachments={"a.png": fail}).write(tmp_path / name, force=True)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("step", range(8))
def test_an_interrupted_swap_is_undone(tmp_path, monkeypatch, step):
    result_of().write(tmp_path)
    before, steps, rename = contents(tmp_path), iter(range(99)), Path.rename

    def interrupted(source, destination):
        rename(source, destination)
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        result_of(kind="other").write(tmp_path, force=True)
    assert contents(tmp_path) == before


def test_names_cannot_leave_the_folder(tmp_path):
    domains = result_of().domains.assign(condition=["../../up", "/etc/x"])
    result_of(tables={"domains": domains}).write(tmp_path / "a/out")
    assert {path.parent for path in tmp_path.rglob("*.bed")} == {tmp_path / "a/out"}
    with pytest.raises(InputError, match="cannot be the name"):
        result_of(attachments={"../x": Path.touch}).write(tmp_path / "b")
    record = json.loads((tmp_path / "a/out/run.json").read_text())
    (tmp_path / "a/out/run.json").write_text(json.dumps(record | {"files": ["../precious"]}))
    (tmp_path / "a/precious").touch()
    with pytest.raises(InputError, match="damaged"):
        result_of().write(tmp_path / "a/out", force=True)
    assert (tmp_path / "a/precious").exists()


def test_a_damaged_result_is_refused(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "copy")
    (folder / "domains.tsv").write_text((folder / "domains.tsv").read_text()[:-15])
    with pytest.raises(InputError, match=r"domains\.tsv is missing or damaged"):
        tadloom.load(folder)
    with pytest.raises(InputError, match="not a result folder"):
        tadloom.load(tmp_path)


def test_notebook_display_keeps_markup_as_text():
    result = result_of(run={"inputs": [{"name": "<b>x"}], "warnings": ["<script>"], "resolution": 25_000})
    result.domains["chrom"] = "<img>"
    page = result._repr_html_()
    assert "&lt;b&gt;x at 25 kb" in page
    assert "<script>" not in page and "<img>" not in page
    assert "domains (2 rows)" in repr(result)
