import re
import subprocess
import sys
from pathlib import Path

import tadloom

LAYERS = [
    "errors", "genome", "intervals", "band", "fdr", "compiled", "parallel", "io", "signal", "domains", "results",
    "runs", "drawing", "calling", "comparing", "simulation", "training", "biology", "annotating", "evaluation", "plots",
    "reporting", "cli", "__main__", "__init__",
]  # fmt: skip


def test_imports_go_one_way():
    package = Path(tadloom.__file__).parent
    for path in package.rglob("*.py"):
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for other in re.findall(r"^\s*(?:from|import) tadloom\.(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            assert LAYERS.index(other) <= LAYERS.index(own), f"{path} imports {other}"


def test_no_help_loads_a_heavy_library():
    code = """
import sys, click
from tadloom.cli import tadloom

def helps(command):
    yield command.get_help(click.Context(command))
    for each in getattr(command, "commands", {}).values():
        yield from helps(each)

print(*helps(tadloom), *sys.modules)"""
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"--min-score", "--gmt", "click"} <= set(words)
    assert not {"numpy", "pandas", "numba", "matplotlib.figure", "rich.console"} & set(words)
