import re
import subprocess
import sys
from collections import Counter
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


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tadloom", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "timecourse" in done.stdout
    assert not re.findall(r"\| +(numpy|pandas|numba|matplotlib)$", done.stderr, re.MULTILINE)


def test_no_two_classes_share_a_name():
    sources = [path.read_text(encoding="utf-8") for path in Path(tadloom.__file__).parent.rglob("*.py")]
    names = Counter(re.findall(r"^class _?([A-Z]\w*)", "\n".join(sources), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
