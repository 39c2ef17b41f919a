"""Accuracy of the default caller: beside its peers, on planted truth, and at each `--min-score`."""

import logging
from pathlib import Path

import pandas as pd
from common import parser, print_table, scorer

import tadloom

TARGETED = {
    "GM12878.chr20.25kb": 25_000,
    "GM12878-thinned10pct.chr20.25kb": 25_000,
    "GM12878-thinned01pct.chr20.25kb": 25_000,
    "GM12878-replicate.chr22.50kb": 50_000,
    "GM12878.100kb": 100_000,
}
OTHERS = {"GM12878-primary.chr22.50kb": 50_000, "GM12878.chr2-8-48Mb.40kb": 40_000}
FIGURES = ("boundaries", "ctcf", "ctcf_matched", "ctcf_lift", "domains", "looped", "looped_domains")
UNSEEN = ("chr20", "chr22")


def domains_of(path: Path, **options: object) -> pd.DataFrame:
    domains = tadloom.call(path, nproc=1, **options).domains
    return domains.assign(chrom="chr" + domains.chrom.str.removeprefix("chr"))


def all_tools(shared: Path, name: str, folder: str = "maps") -> dict[str, pd.DataFrame]:
    score = scorer(shared)
    peers = sorted((shared / "reference/calls").glob(f"{name}.*.bed"))
    ours = domains_of(shared / f"data/{folder}/{name}.cool")
    return {"tadloom": ours} | {path.suffixes[-2][1:]: score.read_intervals(path) for path in peers}


def real_maps(shared: Path) -> None:
    """Each figure, with the best that any peer reaches in brackets."""
    score, rows, full_depth, stability = scorer(shared), [], {}, {}
    for name, resolution in (TARGETED | OTHERS).items():
        tools = all_tools(shared, name)
        for chrom in (None, *UNSEEN) if tools["tadloom"].chrom.nunique() > 1 else (None,):
            kept = {tool: each if chrom is None else each[each.chrom == chrom] for tool, each in tools.items()}
            table = pd.DataFrame([score.score_real(each, "GM12878", resolution) for each in kept.values()], list(kept))
            ours, peers = table.loc["tadloom"], table.drop("tadloom")
            row = {"map": name + (f", {chrom}" if chrom else ""), "boundaries": int(ours.boundaries)}
            for key in ("ctcf", "ctcf_matched", "ctcf_lift", "looped", "looped_domains"):
                form = ".0f" if key in ("ctcf_matched", "looped_domains") else ".3f"
                row[key] = f"{ours[key]:{form}} ({peers[key].max():{form}} {peers[key].idxmax()})"
            rows.append(row)
        for tool, domains in tools.items() if "chr20" in name else ():
            positions = {chrom: each[:, None] for chrom, each in score.boundaries(domains).items()}
            if full_depth.setdefault(tool, positions) is not positions:
                stability.setdefault(name, {})[tool] = score.f1(positions, full_depth[tool], resolution)
    print_table("Real maps (best peer in brackets)", rows)
    tools = list(full_depth)
    rows = [{"map": name} | {tool: f1.get(tool, "not run") for tool in tools} for name, f1 in stability.items()]
    print_table("Boundary F1 within one bin against the tool's own calls at full depth", rows)


def planted(shared: Path) -> None:
    score, rows = scorer(shared), []
    for name in ("flat", "nested"):
        truth = score.read_intervals(shared / f"data/simulated/{name}.truth.bed")
        for tool, domains in all_tools(shared, name, "simulated").items():
            rows.append({"map": name, "tool": tool} | score.score_truth(domains, truth, 40_000))
    print_table("Planted truth", rows)


def trade_off(shared: Path) -> None:
    score, rows = scorer(shared), []
    for min_score in (0.3, 0.5, 0.6, 0.7, 0.8):
        domains = domains_of(shared / "data/maps/GM12878.chr20.25kb.cool", min_score=min_score)
        figures = score.score_real(domains, "GM12878", 25_000)
        rows.append({"--min-score": str(min_score)} | {key: figures[key] for key in FIGURES})
    print_table("Count against precision on chr20 at 25 kb", rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    shared = parser(__doc__).parse_args().shared
    for study in (real_maps, planted, trade_off):
        study(shared)
