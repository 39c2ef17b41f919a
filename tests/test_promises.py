"""Programs written against any release keep working, and what was stored with it opens whole."""

import contextlib
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from release import FROZEN, MAP, command, command_interface, python_interface, write_annotations

import tadloom

RELEASES = sorted(FROZEN.iterdir())
FOLDERS = sorted(FROZEN.glob("*/results/*"))
PUBLISHED = ("binder", "tadcompare")
"""The numbers of the published methods are fixed. Those of the default methods may improve."""

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parts[-3]}-{path.name}")


def read_json(path):
    return json.loads(path.read_text())


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    """Figures are built but not rendered, which would take most of the time."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.fixture(scope="module")
def workplaces(tmp_path_factory):
    """For each release, a copy of its results with the annotations that its commands read."""
    copies = {each: shutil.copytree(each / "results", tmp_path_factory.mktemp("release") / "work") for each in RELEASES}
    for copy in copies.values():
        with contextlib.chdir(copy):
            write_annotations()
    return copies


@each_release
def test_every_function_takes_what_it_took(release):
    current = python_interface()
    for name, promised in read_json(release / "interface.json")["python"].items():
        now = current[name]
        for parameter, form in promised.items():
            kind, _, default = form.partition(" = ")
            assert now[parameter].startswith((kind, "POSITIONAL_OR_KEYWORD")), (name, parameter)
            assert now[parameter].endswith(default), (name, parameter)
        by_position = [parameter for parameter, form in promised.items() if "POSITIONAL" in form]
        assert list(now)[: len(by_position)] == by_position, name
        assert all("=" in now[new] or now[new] == "VAR_POSITIONAL" for new in now.keys() - promised.keys()), name
    assert issubclass(tadloom.InputError, tadloom.TadloomError) and issubclass(tadloom.InputError, ValueError)


@each_release
def test_every_command_takes_what_it_took(release):
    current = command_interface()
    for name, promised in read_json(release / "interface.json")["commands"].items():
        for flag, words in promised.items():
            now = current[name][flag]
            takes_any = not any(word.startswith("choice") for word in now)
            kept = [word for word in words if word != "required" and not (takes_any and word.startswith("choice"))]
            assert set(kept) <= set(now), (name, flag)
        for flag, words in current[name].items():
            assert "required" not in words or "required" in promised.get(flag, []), (name, flag)


@each_folder
def test_a_stored_result_opens_whole(folder, tmp_path):
    result, record = tadloom.load(folder), read_json(folder / "run.json")
    assert result.kind == record["kind"]
    assert all(result.run[key] == value for key, value in record.items() if key != "format_version")
    again = result.write(tmp_path / "again")
    for name, types in record["tables"].items():
        stored, written = (pd.read_table(each / f"{name}.tsv", dtype=str) for each in (folder, again))
        pd.testing.assert_frame_equal(written[list(types)], stored)
    for name in record["attachments"]:
        assert not (folder / name).exists() or (again / name).read_bytes() == (folder / name).read_bytes()


@each_folder
def test_a_stored_result_can_be_drawn_and_reported(folder, tmp_path):
    result = tadloom.load(folder)
    maps = None
    if result.kind in ("call", "compare", "consensus", "timecourse") and folder.name != "call-cells":
        maps = [folder.parent / "maps" / Path(entry["path"]).name for entry in result.run["inputs"]]
        assert tadloom.plot(folder, map=maps).axes
    assert result.kind in tadloom.report(folder, tmp_path / "report.html", map=maps, nproc=1).read_text()


@each_folder
def test_a_command_writes_what_it_wrote(folder, workplaces, monkeypatch):
    release, record = folder.parents[1], read_json(folder / "run.json")
    monkeypatch.chdir(workplaces[release])
    new = Path(f"new-{folder.name}")
    if folder.name == "info":
        tadloom.info(MAP).write(new)
    else:
        command(f"{read_json(release / 'interface.json')['runs'][folder.name]} -o {new}")
    written = read_json(new / "run.json")
    assert set(record["files"]) <= set(written["files"])
    assert record.keys() <= written.keys()
    assert record.get("parameters", {}).keys() <= written.get("parameters", {}).keys()
    for before, after in zip(record.get("inputs", []), written.get("inputs", []), strict=True):
        assert before.keys() <= after.keys()
    for path in folder.glob("*.tsv"):
        before, after = (pd.read_table(each, keep_default_na=False, na_values="NA") for each in (path, new / path.name))
        assert not after.isin(["nan", "None", "<NA>"]).any(axis=None), path.name
        assert [column for column in after if column in before] == list(before), path.name
        if folder.name.endswith(PUBLISHED):
            pd.testing.assert_frame_equal(after[list(before)], before, atol=1e-4)


@each_release
@pytest.mark.parametrize("method", ["tadloom", "binder"])
def test_a_stored_model_loads_and_decides_the_scores(release, method):
    """The frozen scores are the model's own, before any other evidence joins them."""
    frozen = pd.read_table(release / f"{method}-scores.tsv", index_col=["chrom", "position"]).score
    own, shipped = (
        tadloom.call(release / "results" / MAP, method=method, model=each, nproc=1)
        for each in (release / f"{method}.npz", None)
    )
    assert own.run["model"]["name"] == method
    likeness = [frozen.corr(each.scores.set_index(["chrom", "position"]).score) for each in (own, shipped)]
    assert likeness[0] > max(0.9, likeness[1])
