"""A small simulated study, analysed once. Its names are full of markup, which must stay text everywhere."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import tadloom
from tadloom.cli import tadloom as command
from tadloom.reporting import figures
from tadloom.simulation.changes import plant_changes
from tadloom.simulation.chromosome import draw_chromosome
from tadloom.simulation.simulate import write_cool

RESOLUTION = 25_000
CONDITIONS = ['<img src=x onerror="document.title=1">', "_ko $a^$ </script>&amp;"]


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(3)
    pairs = [plant_changes(draw_chromosome(name, 500, RESOLUTION, rng), rng)[:2] for name in ("chr1", "chr10")]
    maps = [folder / f"{name}.cool" for name in ("a", "b", "b2")]
    for path, side, contacts in zip(maps, (0, 1, 1), (8e6, 1.5e6, 1.5e6), strict=True):
        write_cool(path, [pair[side] for pair in pairs], contacts, rng)
    sheet = pd.DataFrame(
        {"sample": ["s1", "s2", "s3"], "condition": [*CONDITIONS, CONDITIONS[1]], "path": map(str, maps)}
    )
    results = {
        "call": tadloom.call(maps[0], nproc=1),
        "compare": tadloom.compare(samples=sheet, nproc=1),
        "tadcompare": tadloom.compare(*maps[:2], method="tadcompare", nproc=1),
        "consensus": tadloom.consensus(maps, nproc=1),
        "timecourse": tadloom.timecourse(maps, nproc=1),
    }
    folders = {name: result.write(folder / name) for name, result in results.items()}
    truth = pd.concat([pair[0].truth() for pair in pairs])[["chrom", "start", "end"]]
    return SimpleNamespace(maps=maps, results=results, folders=folders, truth=truth, conditions=CONDITIONS)


@pytest.fixture
def run():
    """Run a command, and check its exit status."""

    def invoke(*arguments, status=0):
        outcome = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return invoke


@pytest.fixture
def no_summaries(monkeypatch):
    """Drawing the summary figures takes most of a small report's time."""
    monkeypatch.setattr(figures, "KINDS", ())
