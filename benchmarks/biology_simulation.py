"""Hierarchy change and coregulation from simulated maps to the last table, with and without planted effects.

The papers' hematopoiesis data was not available, so the check is on simulation. Between an
early and a late map, some flat domains gain two nested levels and some nested ones lose all theirs. Planted: genes
that end two levels deeper double, genes that rise two levels halve, and all genes of some other domains rise fourfold.
"""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table

import tadloom
from tadloom.biology.statistics import compare_genes
from tadloom.simulation.chromosome import Chromosome, Style, draw_chromosome
from tadloom.simulation.simulate import write_cool

RESOLUTION, BINS, CHROMOSOMES, GENES, CONTACTS = 25_000, 2400, 3, 2400, 40e6
NULL_DRAWS = 150


def early_and_late(name: str, rng: np.random.Generator) -> tuple[Chromosome, Chromosome]:
    """Flat domains, of which a large one has a child and a grandchild in the early map, the late one, or both."""
    flat = draw_chromosome(name, BINS, RESOLUTION, rng, Style(nesting=0))
    large = flat.domains[flat.domains["end"] - flat.domains["start"] >= 32]
    kinds = rng.choice(["early", "late", "both", "neither"], len(large))
    chromosomes = []
    for stage in ("early", "late"):
        nested = large[np.isin(kinds, [stage, "both"])]
        inner = [nested.assign(end=nested["start"] + (nested["end"] - nested["start"]) * part // 3) for part in (1, 2)]
        chromosomes.append(replace(flat, domains=pd.concat([flat.domains, *inner], ignore_index=True)))
    return chromosomes[0], chromosomes[1]


def draw_genes(rng: np.random.Generator) -> pd.DataFrame:
    starts = np.sort(rng.integers(BINS * RESOLUTION - 20_000, size=(CHROMOSOMES, GENES // CHROMOSOMES))).ravel()
    chroms = np.repeat([f"chr{n + 1}" for n in range(CHROMOSOMES)], GENES // CHROMOSOMES)
    return pd.DataFrame(
        {"chrom": chroms, "start": starts, "end": starts + 10_000, "name": [f"G{n}" for n in range(GENES)]}
    )


def draw_expression(genes: pd.DataFrame, effect: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Neighbouring genes share part of their change, whatever the domains."""
    early = rng.lognormal(2.5, 1.2, GENES)
    drift = np.convolve(rng.normal(0, 0.15, GENES), np.ones(5), "same") + rng.normal(0, 0.3, GENES)
    return pd.DataFrame({"gene": genes["name"], "early": early, "late": early * np.exp(drift) * effect})


def false_positives(changes: pd.DataFrame, genes: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """The share of p <= 0.05 in many more tests without an effect than the whole command has time for."""
    tests = []
    for seed in range(NULL_DRAWS):
        values = draw_expression(genes, 1, rng).set_index("gene")
        table = changes.assign(change=np.log2((1 + values["late"]) / (1 + values["early"])))
        tests += compare_genes(table, "change", "thc_class", [("up", "normal"), ("down", "normal")], 399, seed)
    return (pd.DataFrame(tests)[["pvalue", "ranksum_pvalue"]] <= 0.05).mean()


def one_genome(rng: np.random.Generator, folder: Path, draws: int) -> list[dict[str, object]]:
    pairs = [early_and_late(f"chr{n + 1}", rng) for n in range(CHROMOSOMES)]
    genes, truth, calls = draw_genes(rng), {}, {}
    for stage, chromosomes in zip(("early", "late"), zip(*pairs, strict=True), strict=True):
        write_cool(folder / "map.cool", chromosomes, CONTACTS, rng)
        calls[stage] = tadloom.call(folder / "map.cool", nproc=1)
        truth[stage] = pd.concat([each.truth() for each in chromosomes])
    planted = tadloom.genes_hierarchy(truth, genes=genes).genes.set_index("symbol")["thc"][genes["name"]].to_numpy()
    changes = tadloom.genes_hierarchy(calls, genes=genes, min_thc=2).genes.set_index("symbol")
    found = changes["thc"].reindex(genes["name"]).to_numpy()
    recovery = {"same THC": np.mean(found == planted), "recall": np.mean((found * planted > 0)[abs(planted) == 2])}
    domain = (
        tadloom.genes_depth(truth["late"], genes=genes).genes.groupby(["chrom", "domain_start", "domain_end"]).ngroup()
    )
    rows = []
    for _ in range(draws):
        rising = domain.isin(rng.choice(domain.dropna().unique(), 15, replace=False)).to_numpy()
        effects = {"none": 1, "hierarchy": 2.0 ** np.trunc(planted / 2), "coregulation": 1 + 3 * rising}
        for name, effect in effects.items():
            options = {"genes": genes, "expression": draw_expression(genes, effect, rng)}
            tests = tadloom.genes_hierarchy(calls, min_thc=2, **options).tests.query("reference == 'normal'")
            together = tadloom.genes_coregulation(calls, **options).coregulation.set_index("kind").loc["up"]
            pvalues = dict(zip(tests["group"], tests["pvalue"], strict=True)) | {"together": together["pvalue"]}
            rows.append({"effect": name, **pvalues, "z": together["z"], **recovery})
    null = false_positives(changes, genes, rng).to_dict()
    return [row | null for row in rows]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--genomes", type=int, default=3)
    arguments.add_argument("--draws", type=int, default=7, help="expression tables for each genome and effect")
    options = arguments.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = map(np.random.default_rng, range(options.genomes))
        runs = pd.DataFrame([row for rng in seeds for row in one_genome(rng, Path(scratch), options.draws)])
    recovery = {
        "Genes with the planted THC": runs["same THC"].mean(),
        "THC of 2 found in the right direction": runs["recall"].mean(),
    }
    print_table("Depth from called domains", [recovery])
    null = runs[["pvalue", "ranksum_pvalue"]].mean().to_dict()
    print_table(f"Share of {2 * NULL_DRAWS * options.genomes} hierarchy tests without an effect with p <= 0.05", [null])
    tests = {"Up against normal": "up", "Down against normal": "down", "Up-coregulated": "together"}
    rows = [
        {
            "Planted": effect,
            **{name: (part[column] <= 0.05).mean() for name, column in tests.items()},
            "Median Z": part["z"].median(),
        }
        for effect, part in runs.groupby("effect", sort=False)
    ]
    print_table(f"Share of {options.genomes * options.draws} runs with p <= 0.05", rows)


if __name__ == "__main__":
    main()
