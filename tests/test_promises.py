"""The two promises, held against each release in tests/released.

1. A program that follows a release's user docs keeps working, unless CHANGELOG.md gives the upgrade step.
2. Stored result folders and models open whole. This one has no exceptions.
"""

import base64
import contextlib
import json
import re
import shutil
import zlib
from pathlib import Path

import numpy as np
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


def each_of(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda path: f"{path.parts[-3]}-{path.name}")


def read_json(path):
    return json.loads(path.read_text())


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    """Figures are built but not rendered, which would take most of the time."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


def without_upgrade_step(names, place):
    """Those of the names that no item under a heading "Upgrading" gives in backquotes, together with their place."""
    changelog = Path(__file__).parents[1] / "CHANGELOG.md"
    sections = re.findall(r"^#+ Upgrad.*\n((?:(?!#).*\n)*)", changelog.read_text(), re.MULTILINE) if names else []
    steps = [step for step in re.split(r"\n(?! )", "\n".join(sections)) if place in step]
    return [name for name in names if not any(f"`{name}`" in step for step in steps)]


@each_release
def test_every_function_takes_what_it_took(release):
    current = python_interface()
    for name, promised in read_json(release / "interface.json")["python"].items():
        now, broken = current[name], []
        for place, (parameter, form) in enumerate(promised.items()):
            kind, _, default = form.partition(" = ")
            same_place = "POSITIONAL" not in kind or list(now)[place : place + 1] == [parameter]
            form_now = now.get(parameter, "")
            if not (same_place and form_now.startswith((kind, "POSITIONAL_OR_KEYWORD")) and form_now.endswith(default)):
                broken.append(parameter)
        broken += [new for new in now.keys() - promised.keys() if "=" not in now[new] and now[new] != "VAR_POSITIONAL"]
        assert not without_upgrade_step(broken, name), name
    assert issubclass(tadloom.InputError, tadloom.TadloomError) and issubclass(tadloom.InputError, ValueError)


def accepts_as_much(now, before):
    takes_any_value = not any(word.startswith("choice") for word in now)
    needed = [word for word in before if word != "required" and not (takes_any_value and word.startswith("choice"))]
    return set(needed) <= set(now)


@each_release
def test_every_command_takes_what_it_took(release):
    current = command_interface()
    for name, promised in read_json(release / "interface.json")["commands"].items():
        now = current[name]
        broken = [flag for flag, words in promised.items() if not accepts_as_much(now.get(flag, []), words)]
        broken += [flag for flag in now if "required" in now[flag] and "required" not in promised.get(flag, [])]
        assert not without_upgrade_step(broken, name.removeprefix("tadloom ")), name


def line_of(folder):
    return read_json(folder.parents[1] / "interface.json")["runs"].get(folder.name, f"info {MAP}")


def runs_to_repeat():
    """A command on maps alone is repeated for the release that wrote most. One on results, for every release."""
    runs = {}
    for folder in sorted(FOLDERS, key=lambda folder: (folder / "run.json").stat().st_size):
        reads_results = re.search(r" (call|compare)\b", line := line_of(folder))
        runs[line, reads_results and folder] = folder
    return sorted(runs.values())


@pytest.fixture(scope="module")
def workplaces(tmp_path_factory):
    """For each release, a copy of its results with the annotations that its commands read."""
    copies = {each: shutil.copytree(each / "results", tmp_path_factory.mktemp("release") / "work") for each in RELEASES}
    for copy in copies.values():
        with contextlib.chdir(copy):
            write_annotations()
    return copies


@each_of(runs_to_repeat())
def test_a_command_writes_what_it_wrote(folder, workplaces, monkeypatch):
    monkeypatch.chdir(workplaces[folder.parents[1]])
    command(f"{line_of(folder)} -o {(new := Path(f'new-{folder.name}'))}")
    record, written = read_json(folder / "run.json"), read_json(new / "run.json")
    assert not without_upgrade_step(set(record["files"]) - set(written["files"]), "")
    lost = record.keys() - written.keys() | record.get("parameters", {}).keys() - written["parameters"].keys()
    for before, after in zip(record.get("inputs", []), written["inputs"], strict=False):
        lost |= before.keys() - after.keys()
    assert not without_upgrade_step(lost, "run.json")
    for path in (path for path in folder.glob("*.tsv") if path.name in written["files"]):
        before, after = (pd.read_table(each, keep_default_na=False, na_values="NA") for each in (path, new / path.name))
        assert not after.isin(["nan", "None", "<NA>"]).any(axis=None), path.name
        assert not without_upgrade_step([column for column in before if column not in after], path.stem), path.name
        kept = [column for column in before if column in after]
        assert [column for column in after if column in before] == kept or folder.name == "annotate", path.name
        if folder.name.endswith(PUBLISHED):
            pd.testing.assert_frame_equal(after[list(before)], before, atol=1e-4)


@each_of(FOLDERS)
def test_a_stored_result_opens_whole(folder, tmp_path):
    copy, record = shutil.copytree(folder, tmp_path / "copy"), read_json(folder / "run.json")
    for name in record["attachments"]:
        if not (copy / name).exists():  # Figures are too large to be frozen.
            (copy / name).write_text(f"the figure {name}")
    result = tadloom.load(copy)
    assert result.kind == record["kind"]
    assert all(result.run[key] == value for key, value in record.items() if key != "format_version")
    again = result.write(tmp_path / "again")
    for name, types in record["tables"].items():
        stored, written = (pd.read_table(each / f"{name}.tsv", dtype=str) for each in (folder, again))
        pd.testing.assert_frame_equal(written[list(types)], stored)
    for name in record["attachments"]:
        assert (again / name).read_bytes() == (copy / name).read_bytes()


def maps_of(folder):
    run = read_json(folder / "run.json")
    if run["kind"] in ("call", "compare", "consensus", "timecourse") and folder.name != "call-cells":
        return [folder.parent / "maps" / Path(entry["path"]).name for entry in run["inputs"]]
    return None


def vertices(figure):
    """The points of all lines and outlines in a figure."""
    lines = [line.get_xydata() for ax in figure.axes for line in ax.lines]
    paths = [path for ax in figure.axes for each in ax.collections for path in each.get_paths()]
    return np.vstack(lines + [path.vertices for path in paths])


@each_of([folder for folder in FOLDERS if maps_of(folder)])
def test_a_stored_result_is_drawn_with_its_calls(folder):
    result = tadloom.load(folder)
    figure = tadloom.plot(folder, map=maps_of(folder), region="chr1")
    boundaries = result.tables.get("boundaries", result.tables.get("changes")).query("chrom == 'chr1'")
    assert boundaries.position.isin(vertices(figure)[:, 0]).mean() > 0.5


@each_of(FOLDERS)
def test_a_stored_result_is_reported_with_its_tables(folder, tmp_path):
    page = tadloom.report(folder, tmp_path / "report.html", map=maps_of(folder), nproc=1).read_text()
    packed = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page, re.DOTALL)[1])["tables"]
    held = {table["name"]: table["total"] for table in json.loads(zlib.decompress(base64.b64decode(packed)))}
    stored = {name: len(table) for name, table in tadloom.load(folder).tables.items() if "scores" not in name}
    assert held == stored


@each_release
@pytest.mark.parametrize("method", ["tadloom", "binder"])
def test_a_stored_model_gives_its_scores(release, method):
    def stored(path):
        return pd.read_table(path, index_col=["chrom", "position"]).score

    def scores(model):
        called = tadloom.call(release / "results" / MAP, method=method, model=model, nproc=1)
        return called.scores.set_index(["chrom", "position"]).score

    frozen, own = stored(release / f"{method}-scores.tsv"), scores(model := release / f"{method}.npz")
    if method == "tadloom" and np.load(model)["format_version"] == 1:
        # Such a model scores only edges. Domains then move its scores, to those of release b0c18ff.
        assert frozen.corr(own) > max(0.9, frozen.corr(scores(None)))
        frozen = stored(FROZEN.with_name("format-1-scores.tsv"))
    pd.testing.assert_series_equal(own, frozen, atol=1e-4)
