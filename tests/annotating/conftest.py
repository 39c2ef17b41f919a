"""Two small chromosomes of nested domains, whose boundaries have known strengths."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tadloom import Result
from tadloom.cli import tadloom
from tadloom.domains import hierarchy

BIN = 10_000
SPANS = {"chr1": [(10, 40), (10, 25), (25, 40), (40, 70), (60, 80), (85, 100)], "chr2": [(0, 30), (30, 60)]}
"""In bins. On chr1, one more boundary, at 50, ends no domain, and 100 to 110 is unmeasurable."""


@pytest.fixture(scope="session")
def calls():
    domains = []
    for chrom, spans in SPANS.items():
        starts, ends = BIN * np.array(spans).T
        domains.append(
            pd.DataFrame({"chrom": chrom, "start": starts, "end": ends, "level": hierarchy(starts, ends)[0]})
        )
    edges = [(chrom, BIN * edge) for chrom, spans in SPANS.items() for edge in np.unique(spans)] + [("chr1", 50 * BIN)]
    boundaries = pd.DataFrame(sorted(edges), columns=["chrom", "position"])
    boundaries = boundaries.assign(start=(boundaries.position - BIN // 2).clip(0), end=boundaries.position + BIN // 2)
    boundaries["strength"] = boundaries.position / 1e6
    gaps = pd.DataFrame({"chrom": ["chr1"], "start": 100 * BIN, "end": 110 * BIN, "reason": "unmeasurable"})
    run = {"resolution": BIN, "assembly": "hg19", "chromsizes": {"chr1": 150 * BIN, "chr2": 60 * BIN, "chr3": 90 * BIN}}
    run["regions"] = [["chr1", 0, 120 * BIN], ["chr2", 0, 60 * BIN]]
    return Result(
        "call", {"domains": pd.concat(domains, ignore_index=True), "boundaries": boundaries, "gaps": gaps}, run
    )


@pytest.fixture
def save(tmp_path):
    """Writes lines, with tabs for their spaces, and returns the path."""

    def write(name, *lines):
        (tmp_path / name).write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
        return tmp_path / name

    return write


@pytest.fixture
def command():
    return lambda *arguments: CliRunner().invoke(tadloom, list(map(str, arguments)), catch_exceptions=False)
