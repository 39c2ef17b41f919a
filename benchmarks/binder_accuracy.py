"""Accuracy of `--method binder`: against the released program, on planted edges, and without each of its parts."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table, scorer

from tadloom.calling.binder import BinderCaller
from tadloom.domains import call_tables
from tadloom.runs.study import Study
from tadloom.signal.normalization import NORMALIZATIONS

MAPS = {"GM12878.chr20.25kb": 25_000, "GM12878-replicate.chr22.50kb": 50_000, "GM12878.100kb": 100_000}
THINNED = {"GM12878-thinned10pct.chr20.25kb": 25_000, "GM12878-thinned01pct.chr20.25kb": 25_000}
UNSEEN = ["chr20", "chr22"]
PLANTED_RESOLUTION = 40_000
FIGURES = ("boundaries", "ctcf", "ctcf_matched", "ctcf_lift", "domains", "looped_domains")


def domains_of(path: Path, **options: str) -> pd.DataFrame:
    study, caller = Study.open([path], {}), BinderCaller(**options)
    bands = (study.maps[0].band(region, caller.band_width(study.resolution)) for region in study.regions)
    return pd.concat([call_tables(band, caller(band))["domains"] for band in bands], ignore_index=True)


def against_the_original(shared: Path) -> list[dict]:
    score, rows = scorer(shared), []
    for name, resolution in (MAPS | THINNED).items():
        calls = {
            "ours": domains_of(shared / f"data/maps/{name}.cool"),
            "original": score.read_intervals(shared / f"reference/calls/{name}.binder.bed"),
        }
        sets = [(name, calls)]
        if calls["ours"].chrom.nunique() > 1:
            unseen = {program: domains[domains.chrom.isin(UNSEEN)] for program, domains in calls.items()}
            sets.append((f"{name}, chr20 and chr22", unseen))
        for label, by_program in sets:
            for program, domains in by_program.items():
                figures = score.score_real(domains, "GM12878", resolution)
                rows.append({"map": label, "program": program} | {key: figures[key] for key in FIGURES})
    return rows


def planted_edges(shared: Path) -> list[dict]:
    """How many planted edges have a boundary exactly on them, and how many only one bin to a side."""
    score, rows = scorer(shared), []
    for name in ("flat", "nested"):
        truth = score.read_intervals(shared / f"data/simulated/{name}.truth.bed")
        domains = domains_of(shared / f"data/simulated/{name}.cool")
        domains = domains.assign(chrom="chr" + domains.chrom.str.removeprefix("chr"))
        called, planted = score.boundaries(domains), score.boundaries(truth)
        left, exact, right = (
            np.concatenate([np.isin(edges + shift, called.get(chrom, [])) for chrom, edges in planted.items()])
            for shift in (-PLANTED_RESOLUTION, 0, PLANTED_RESOLUTION)
        )
        figures = score.score_truth(domains, truth, PLANTED_RESOLUTION)
        rows.append(
            {"map": name, "planted edges": len(exact), "hit exactly": exact.sum()}
            | {"one bin left": (left & ~exact).sum(), "one bin right": (right & ~exact).sum()}
            | {key: figures[key] for key in ("boundary_f1", "domain_f1")}
        )
    return rows


def ablation(shared: Path) -> list[dict]:
    """CTCF precision, with the matched boundaries in brackets."""
    score, rows = scorer(shared), []
    variants = [(name, "both") for name in NORMALIZATIONS] + [("scn", "votes"), ("scn", "network")]
    for normalization, evidence in variants:
        row = {"normalisation": normalization, "evidence": evidence}
        for name, resolution in MAPS.items():
            domains = domains_of(shared / f"data/maps/{name}.cool", normalization=normalization, evidence=evidence)
            figures = score.score_real(domains, "GM12878", resolution) if len(domains) else None
            row[name] = f"{figures['ctcf']:.3f} ({figures['ctcf_matched']})" if figures else "no domains"
        rows.append(row)
    return rows


if __name__ == "__main__":
    shared = parser(__doc__).parse_args().shared
    print_table("Against the released program, with its coordinates corrected", against_the_original(shared))
    print_table("Planted edges", planted_edges(shared))
    print_table("Ablation: CTCF precision (matched boundaries)", ablation(shared))
