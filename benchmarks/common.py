"""What the benchmark scripts share: the data folder, its scoring script, and tables in Markdown."""

import argparse
import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace


def parser(description: str) -> argparse.ArgumentParser:
    """A command line that has `--shared`."""
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(__file__).resolve().parents[2] / "shared"
    arguments.add_argument("--shared", type=Path, default=default, help="the folder of public data (default ../shared)")
    return arguments


def scorer(shared: Path) -> SimpleNamespace:
    """The functions of `tools/score_calls.py`."""
    return SimpleNamespace(**runpy.run_path(str(shared / "tools/score_calls.py")))


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3f}" if abs(value) < 2 else f"{value:.1f}"
        return str(value)

    lines = [list(rows[0]), ["---"] * len(rows[0]), *([cell(value) for value in row.values()] for row in rows)]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
