from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import tadloom
from tadloom.band import to_square
from tadloom.cli import tadloom as command
from tadloom.simulation.changes import plant_changes, replicate
from tadloom.simulation.chromosome import draw_chromosome, sample_band
from tadloom.simulation.simulate import write_cool

RESOLUTION = 50_000


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    """Two conditions with two replicates each, on two chromosomes, as files and a sample sheet."""
    folder, rng = tmp_path_factory.mktemp("experiment"), np.random.default_rng(1)
    planted = [plant_changes(draw_chromosome(name, 500, RESOLUTION, rng), rng, 0.7) for name in ("chr2", "chr10")]
    references, conditions, truths = zip(*planted, strict=True)
    rows = []
    for condition, chromosomes in (("wt", references), ("ko", conditions)):
        for number in (1, 2):
            sample = f"{condition}{number}"
            write_cool(folder / f"{sample}.cool", [replicate(each, rng) for each in chromosomes], 3e7, rng)
            rows.append({"sample": sample, "condition": condition, "path": f"{sample}.cool"})
    samples = pd.DataFrame(rows)
    samples.to_csv(folder / "samples.tsv", sep="\t", index=False)
    samples["path"] = [str(folder / name) for name in samples.path]
    paths = dict(zip(samples["sample"], samples.path, strict=True))
    return SimpleNamespace(sheet=folder / "samples.tsv", samples=samples, truth=pd.concat(truths), **paths)


@pytest.fixture(scope="session")
def compared(experiment):
    return tadloom.compare(samples=experiment.sheet, nproc=1)


@pytest.fixture(scope="session")
def chromosome():
    return draw_chromosome("chr1", 500, RESOLUTION, np.random.default_rng(2))


@pytest.fixture
def draw():
    """Counts of a chromosome as a matrix. `scale` is about the count on the main diagonal."""
    rng = np.random.default_rng(3)
    return lambda chromosome, scale=2000: to_square(
        sample_band(chromosome, scale, 150, rng).counts, 0, chromosome.n_bins
    )


@pytest.fixture(scope="session")
def arrays():
    """The options for maps given as matrices."""
    return {"resolution": RESOLUTION, "chrom": "chr1", "nproc": 1}


@pytest.fixture
def run(tmp_path):
    """Run a command that writes to `run.output`."""

    def invoke(*arguments):
        return CliRunner().invoke(command, [*map(str, arguments), "-o", str(invoke.output), "-p", "1"])

    invoke.output = tmp_path / "out"
    return invoke


@pytest.fixture(scope="session")
def real(shared):
    return lambda name: str(shared / "data" / "maps" / f"{name}.cool")
