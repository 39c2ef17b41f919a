"""A small genome with known calls, peaks, genes and sequence."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tadloom import Result
from tadloom.cli import tadloom

RESOLUTION = 10_000
SIZES = {"chr1": 30_000_000, "chr2": 24_000_000, "chr3": 20_000_000}
GAP = (12_000_000, 16_000_000)
"""Not measurable, on chr1."""


@pytest.fixture(scope="session")
def calls():
    """Outer domains that tile the measurable genome; every other one holds a child at its left."""
    rng, domains, scores = np.random.default_rng(0), [], []
    for chrom, size in SIZES.items():
        for first, last in [(0, GAP[0]), (GAP[1], size)] if chrom == "chr1" else [(0, size)]:
            edges = np.arange(first + RESOLUTION, last, RESOLUTION)
            scores.append(pd.DataFrame({"chrom": chrom, "position": edges, "score": 0.0}))
            cuts = np.cumsum(rng.integers(40, 90, 100))
            cuts = edges[cuts[cuts < len(edges)]]
            for at in range(len(cuts) - 1):
                domains.append((chrom, cuts[at], cuts[at + 1], 1))
                if at % 2:
                    domains.append((chrom, cuts[at], cuts[at] + 25 * RESOLUTION, 2))
    domains = pd.DataFrame(domains, columns=["chrom", "start", "end", "level"])
    sides = [domains.groupby(["chrom", side]).size().rename_axis(["chrom", "position"]) for side in ("start", "end")]
    boundaries = pd.concat(sides).groupby(["chrom", "position"]).max().reset_index(name="boundary_level")
    boundaries.insert(1, "start", boundaries.position - RESOLUTION // 2)
    boundaries.insert(2, "end", boundaries.position + RESOLUTION // 2)
    run = {"resolution": RESOLUTION, "assembly": "hg19", "chromsizes": SIZES, "parameters": {"method": "tadloom"}}
    run["regions"] = [[chrom, 0, size] for chrom, size in SIZES.items()]
    tables = {"domains": domains, "boundaries": boundaries, "scores": pd.concat(scores, ignore_index=True)}
    return Result("call", tables, run)


@pytest.fixture(scope="session")
def scattered(calls):
    """Draws intervals uniformly over the measurable genome."""

    def draw(count, seed=1, width=300):
        rng = np.random.default_rng(seed)
        edges = calls.scores.sample(count, replace=True, random_state=rng)
        starts = edges.position.to_numpy() + rng.integers(-RESOLUTION // 2, RESOLUTION // 2, count)
        table = pd.DataFrame({"chrom": edges.chrom.to_numpy(), "start": starts, "end": starts + width})
        return table.sort_values(["chrom", "start"], ignore_index=True)

    return draw


@pytest.fixture(scope="session")
def genes(scattered):
    table = scattered(1500, seed=2, width=4000)
    return table.assign(
        symbol=[f"G{number}" for number in table.index],
        strand=np.random.default_rng(3).choice(["+", "-"], len(table)),
        gene_id=[f"ENSG{number:011d}" for number in table.index],
    )


@pytest.fixture
def save(tmp_path):
    """Writes text, or a table as tab-separated text, and returns the path."""

    def write(name, content, header=False):
        text = content if isinstance(content, str) else content.to_csv(sep="\t", index=False, header=header)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def command(monkeypatch):
    """Runs the command in this process. Figures are drawn small, and only as PNG, which keeps the tests quick."""
    from tadloom import drawing

    render = drawing.render
    monkeypatch.setattr(drawing, "render", lambda figure, form, _: render(figure, form, 30) if form == "png" else b"")
    return lambda *arguments: CliRunner().invoke(tadloom, list(map(str, arguments)), catch_exceptions=False)
