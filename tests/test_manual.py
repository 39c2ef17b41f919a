import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import click
import pytest

import tadloom
from tadloom.cli import tadloom as root

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
GENERATOR = runpy.run_path(str(ROOT / "docs/make_reference.py"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def run(arguments, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_runs(tmp_path):
    page = ROOT / "docs/tutorial.md"
    run(["bash", "-ec", "".join(blocks(page, "bash"))], tmp_path)
    run([sys.executable, "-c", "".join(blocks(page, "python"))], tmp_path)
    enrichment = tadloom.load(tmp_path / "enriched").enrichment
    assert enrichment.qvalue.iloc[0] < 0.05
    assert (tmp_path / "changes/report.html").stat().st_size > 100_000
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_the_readme_runs(tmp_path):
    lines = "".join(blocks(ROOT / "README.md", "bash")).splitlines()
    commands = [line.removeprefix("uv run ") for line in lines if line.startswith(("uv run tadloom", "tadloom"))]
    printed = run(["bash", "-ec", "\n".join(commands)], tmp_path)
    run([sys.executable, "-c", "".join(blocks(ROOT / "README.md", "python"))], tmp_path)
    for page in ("tadloom-demo/call/report.html", "tadloom-demo/compare/report.html"):
        assert page in printed
        assert (tmp_path / page).is_file()


def test_the_reference_is_current():
    assert GENERATOR["PAGE"].read_text(encoding="utf-8") == GENERATOR["reference"](), "run docs/make_reference.py"


def test_every_command_has_an_example():
    for context in GENERATOR["commands"](root, click.Context(root, info_name="tadloom")):
        assert context.command_path in context.command.help.partition("Example")[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path
