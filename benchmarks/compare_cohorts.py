"""False discoveries and recall in simulated cohorts, and the test of sets of sites on the worm mutant."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table
from compare_common import arguments, rates, score
from scipy import sparse, stats

import tadloom
from tadloom.band import to_square
from tadloom.comparing.sets import NEAR_BINS, set_test
from tadloom.simulation.changes import between, plant_changes, replicate
from tadloom.simulation.chromosome import Chromosome, draw_chromosome
from tadloom.simulation.chromosome import rates as contact_rates

RESOLUTION, BINS, WIDTH, DEPTH = 50_000, 1000, 160, 200
PERSON, LIBRARY = 0.15, 0.05
"""The standard deviation of a domain's log contact between individuals, and between one individual's libraries."""
SHEETS = {
    "nested: 4 against 4 individuals, 3 libraries each": (
        pd.DataFrame({"individual": np.repeat(range(8), 3), "condition": np.repeat(["a", "b"], 12)}),
        None,
    ),
    "paired: 4 individuals in both conditions": (
        pd.DataFrame({"individual": np.repeat(range(4), 2), "condition": ["a", "b"] * 4}),
        None,
    ),
    "continuous: age in 12 individuals, beside sex": (
        pd.DataFrame({"individual": range(12), "age": np.linspace(20, 80, 12), "sex": list("FFFMFFMMFMMM")}),
        "~ sex + age",
    ),
}


def cohort(sheet: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sheet with maps, and the truth. Sex changes domains as much as an individual does."""
    rng = np.random.default_rng(seed)
    *ends, truth = plant_changes(draw_chromosome("chr1", BINS, RESOLUTION, rng), rng)

    def own(chromosome: Chromosome, key: list[int]) -> Chromosome:
        """The same key gives the same departure, whatever the condition."""
        domains = replicate(chromosome, np.random.default_rng([seed, *key]), PERSON).domains
        return replace(chromosome, domains=domains)

    def library(row: pd.Series) -> sparse.coo_array:
        share = (row.age - 20) / 60 if "age" in row else float(row.condition == "b")
        person = own(between(*ends, share), [0, row.individual])
        means = contact_rates(replicate(own(person, [1]) if row.get("sex") == "M" else person, rng, LIBRARY), WIDTH)
        band = rng.poisson(means * DEPTH * rng.uniform(0.7, 1.3) / means[:, 2].mean())
        return sparse.coo_array(np.triu(to_square(band, 0, BINS)))

    return sheet.assign(sample=sheet.index, path=[library(row) for _, row in sheet.iterrows()]), truth


def evaluate(name: str, sheet: pd.DataFrame, design: str | None, seeds: int) -> dict:
    tallies = []
    for samples, truth in (cohort(sheet, seed) for seed in range(seeds)):
        result = tadloom.compare(samples=samples, design=design, resolution=RESOLUTION, chrom="chr1", nproc=1)
        tallies.append(score(result.changes, truth, RESOLUTION))
    return {"design": name} | {key: rates(tallies)[key] for key in ("FDR", "recall")}


def worm(data: Path) -> None:
    path = data / "panel" / "sites" / "worm.rex.ce10.bed.gz"
    maps = data / "panel" / "maps" / "worm.chrX.10kb.cool", data / "studies" / "worm-sdc2.chrX.10kb.cool"
    result = tadloom.compare(*maps, sets=path, nproc=1)
    print_table("Rex sites", result.sets.iloc[:, :5].assign(pvalue=f"{result.sets.pvalue[0]:.2g}").to_dict("records"))
    tested, rng = result.changes.query("change != 'untested'"), np.random.default_rng(0)
    ((chrom, length),) = result.run["chromsizes"].items()
    starts = pd.read_table(path, header=None)[1].to_numpy()
    moves = {
        "together": lambda: (starts + rng.integers(length)) % length,
        "each on its own": lambda: rng.integers(length, size=len(starts)),
        "onto random boundaries": lambda: rng.choice(tested.position, len(starts), replace=False),
    }
    rows = []
    for name, move in moves.items():
        sites = ({chrom: np.sort(move()) + np.array([[0], [400]])} for _ in range(1000))
        found = pd.Series([set_test(tested, each, int(NEAR_BINS * 10_000))["pvalue"] for each in sites])
        shares = {f"below {level}": (found.dropna() < level).mean() for level in (0.01, 0.05, 0.5)}
        rows.append({"sites moved": name, **shares, "KS p": stats.kstest(found.dropna(), "uniform").pvalue})
    print_table("P-values of 1,000 moved sets", rows)


def main() -> None:
    options = arguments(__doc__, seeds=10)
    worm(options.shared / "data")
    print_table("Cohorts", [evaluate(name, *design, options.seeds) for name, design in SHEETS.items()])


if __name__ == "__main__":
    main()
