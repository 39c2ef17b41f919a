import contextlib
import inspect
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from release import FROZEN, write_annotations

import tadloom
from tadloom.cli import tadloom as root

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
GENERATOR = runpy.run_path(str(ROOT / "docs/make_reference.py"))
PUBLIC = {name: getattr(tadloom, name) for name in tadloom.__all__} | {"write": tadloom.Result.write}
FUNCTIONS = {name: member for name, member in PUBLIC.items() if inspect.isfunction(member)}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def in_shell(line):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", line], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(lines, page):
    """Run a page's commands and then its Python. Ours run in this process, as starting one takes most of their time."""
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        if program == "tadloom":
            outcome = CliRunner().invoke(root, arguments, catch_exceptions=False)
            assert outcome.exit_code == 0, outcome.output
        else:
            in_shell(line)
    exec("".join(blocks(page, "python")), {})


def test_the_tutorial_runs(tmp_path, monkeypatch):
    page = ROOT / "docs/tutorial.md"
    monkeypatch.chdir(tmp_path)
    follow("".join(blocks(page, "bash")).splitlines(), page)
    enrichment = tadloom.load(tmp_path / "enriched").enrichment
    assert enrichment.qvalue.iloc[0] < 0.05
    assert (tmp_path / "changes/report.html").stat().st_size > 100_000
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_the_readme_runs(tmp_path, monkeypatch):
    lines = "".join(blocks(ROOT / "README.md", "bash")).splitlines()
    demo, *others = [line.removeprefix("uv run ") for line in lines if line.startswith(("uv run tadloom", "tadloom"))]
    monkeypatch.chdir(tmp_path)
    printed = in_shell(demo)
    follow(others, ROOT / "README.md")
    for page in ("tadloom-demo/call/report.html", "tadloom-demo/compare/report.html"):
        assert page in printed
        assert (tmp_path / page).is_file()


def test_the_reference_is_current():
    assert GENERATOR["PAGE"].read_text(encoding="utf-8") == GENERATOR["reference"](), "run docs/make_reference.py"


def test_every_command_has_an_example():
    for context in GENERATOR["commands"](root, click.Context(root, info_name="tadloom")):
        assert context.command_path in context.get_help().partition("Example")[2]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Small files under the names that the examples use."""
    folder = shutil.copytree(FROZEN / "0.1.0/results/maps", tmp_path_factory.mktemp("desk") / "maps").parent
    with contextlib.chdir(folder):
        write_annotations()
        copies = {
            "maps/control-1.cool": "sample.mcool control.mcool day0.mcool",
            "maps/treated-1.cool": "knockout.mcool day2.mcool",
            "maps/treated-2.cool": "day5.mcool",
            "peaks.bed": "CTCF.narrowPeak CTCF-sites.bed",
            "sets.gmt": "GO.gmt",
        }
        for source, names in copies.items():
            for name in names.split():
                shutil.copy(source, name)
        Path("samples.tsv").write_text(re.sub(r"\S+\.cool", r"maps/\g<0>", Path("maps/samples.tsv").read_text()))
        Path("patient.vcf").write_text("#CHROM POS ID REF ALT INFO\nchr1 900000 . N <DEL> END=1600000\n")
        tadloom.call("sample.mcool", nproc=1).write("calls")
        tadloom.compare(samples="samples.tsv", nproc=1).write("changes")
    return folder


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_documents_its_arguments_and_has_an_example_that_runs(name, desk, monkeypatch):
    function = FUNCTIONS[name]
    arguments, example = inspect.getdoc(function).split("Args:\n")[1].split("Example:\n")
    documented = ", ".join(re.findall(r"^    ([\w, ]+):", arguments.partition("Returns:")[0], re.MULTILINE)).split(", ")
    assert set(documented) == set(inspect.signature(function).parameters) - {"self"}
    assert f".{name}(" in example
    monkeypatch.chdir(desk)
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    if name == "train":  # The desk's maps are too small to learn from.
        monkeypatch.chdir(tadloom.simulate(length=["20Mb"] * 2, contacts=1e6).write("training"))
        Path("map.cool").rename("sample.mcool")
        ends = tadloom.load(".").truth
        ends.assign(start=ends.end - 100).to_csv("CTCF.narrowPeak", sep="\t", header=False, index=False)
    exec(textwrap.dedent(example), {"tadloom": tadloom})
    assert name != "train" or tadloom.call("sample.mcool", model="sample.npz").run["model"]["name"] == "sample"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path
