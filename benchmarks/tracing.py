"""The default caller against chromatin tracing: distances by microscopy, which owe nothing to Hi-C."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table

import tadloom

LOCI = {
    "HCT116.chr21-28-30Mb": ("formats/labelled.HCT116-control.chr21.50kb.matrix.gz", {"chrom": "chr21"}),
    "mESC-129.Sox2": ("studies/sox2-PSC.cool", {}),
}


def against_chance(values: np.ndarray, marked: np.ndarray) -> str:
    """The mean at the marks and elsewhere, and the share of the marks' rotations that do as well."""
    rotated = np.array([values[np.roll(marked, turn)].mean() for turn in range(len(marked))])
    return f"{rotated[0]:.3f} v {values[~marked].mean():.3f} (p = {np.mean(rotated >= rotated[0]):.2f})"


def distance_within(distances: np.ndarray, middles: np.ndarray, domains: pd.DataFrame) -> float:
    """The distance between segments that have one innermost domain, over that of others as far apart in sequence."""
    held = (middles[:, None] >= domains.start.to_numpy()) & (middles[:, None] < domains.end.to_numpy())
    innermost = np.where(held, domains.end - domains.start, np.inf).argmin(axis=1)
    together, ratios, weights = (innermost[:, None] == innermost) & held.any(axis=1), [], []
    for apart in range(2, len(middles)):
        values, shared = np.diagonal(distances, apart), np.diagonal(together, apart)
        if shared.any() and not shared.all():
            ratios.append(values[shared].mean() / values[~shared].mean())
            weights.append(min(shared.sum(), (~shared).sum()))
    return float(np.average(ratios, weights=weights)) if ratios else np.nan


def judge(data: Path, locus: str, name: str, options: dict) -> dict:
    segments = pd.read_table(data / f"tracing/{locus}.segments.tsv")
    distances = pd.read_table(data / f"tracing/{locus}.median-nm.tsv", index_col=0).to_numpy()
    called, edges = tadloom.call(data / name, nproc=1, **options), segments.dropna()
    half = (segments.end - segments.start).median() / 2
    positions = called.boundaries.position[lambda at: at.between(edges.start.min() - half, edges.start.max() + half)]
    marked = np.isin(np.arange(len(edges)), [np.abs(edges.start - position).argmin() for position in positions])
    return (
        {"locus": locus, "boundaries": len(positions)}
        | {
            column: against_chance(edges[column].to_numpy(), marked)
            for column in ("separation", "boundary_probability")
        }
        | {"distance within a domain": distance_within(distances, (segments.start + half).to_numpy(), called.domains)}
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    data = parser(__doc__).parse_args().shared / "data"
    print_table("At called boundaries and elsewhere", [judge(data, locus, *source) for locus, source in LOCI.items()])
