"""The orientation of CTCF motifs at the two ends of each domain."""

import numpy as np
import pandas as pd

from tadloom.biology.features import SPAN, by_chrom
from tadloom.errors import InputError

ORIENTATIONS = {"+-": "convergent", "++": "forward", "--": "reverse", "-+": "divergent"}


def default_reach(resolution: int) -> int:
    """How far inside a domain's end its motif may lie: one bin, and at least 20 kb."""
    return max(resolution, 20_000)


def stranded(sites: pd.DataFrame, name: str) -> pd.DataFrame:
    """The sites that have a strand."""
    if "strand" not in sites or not (known := sites["strand"].isin(["+", "-"])).any():
        raise InputError(f"{name} gives no strands; motif sites need + or - in the sixth column of a BED file.")
    return sites[known]


def orient_domains(domains: pd.DataFrame, sites: pd.DataFrame, reach: int) -> pd.DataFrame:
    """The domains with `left_strand`, `right_strand` and `orientation`, which is NA without a site at each end.

    An end's site is the innermost from half of `reach` outside it to `reach` inside: a boundary often holds a pair of
    sites, one for the domain on each side. The choice never looks at strands, so by chance a quarter are convergent.
    """
    parts, sites_on = [], by_chrom(sites)
    for chrom, rows in by_chrom(domains.drop_duplicates(SPAN)).items():
        here = sites_on.get(chrom, sites.iloc[:0])
        centres = ((here["start"] + here["end"]) // 2).to_numpy()
        order = np.argsort(centres, kind="stable")
        # A last site without a strand stands for "none", whether the search runs off the left or the right.
        centres, strands = np.append(centres[order], 2**62), np.array([*here["strand"].to_numpy(object)[order], None])
        starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
        middles = (starts + ends) // 2
        left = np.searchsorted(centres, np.minimum(starts + reach, middles)) - 1
        right = np.searchsorted(centres, np.maximum(ends - reach, middles))
        parts.append(
            rows[[*SPAN, "level"]].assign(
                left_strand=np.where(centres[left] >= starts - reach // 2, strands[left], None),
                right_strand=np.where(centres[right] <= ends + reach // 2, strands[right], None),
            )
        )
    table = pd.concat(parts, ignore_index=True)
    pairs = table["left_strand"].fillna(".") + table["right_strand"].fillna(".")
    return table.assign(orientation=pairs.map(ORIENTATIONS))


def convergence(oriented: pd.DataFrame, *, permutations: int = 10_000, seed: int = 0) -> dict[str, float]:
    """Counts of each orientation, the convergent share, and its p-value against strands drawn at random.

    Nested domains share ends, so they are not independent trials; the null draws one strand for each end.
    """
    both = oriented.dropna(subset="orientation")
    counts = {name: int((both["orientation"] == name).sum()) for name in ORIENTATIONS.values()}
    summary = {"domains": len(oriented), "with_motifs": len(both), **counts}
    if both.empty:
        return summary | {"convergent_share": np.nan, "pvalue": np.nan}
    left, right = (both.groupby(["chrom", side]).ngroup().to_numpy() for side in ("start", "end"))
    rng, as_many = np.random.default_rng(seed), 0
    for _ in range(permutations):
        inward = rng.integers(2, size=(2, len(both)), dtype=bool)
        as_many += int(np.count_nonzero(inward[0, left] & inward[1, right]) >= counts["convergent"])
    return summary | {
        "convergent_share": counts["convergent"] / len(both),
        "pvalue": (as_many + 1) / (permutations + 1),
    }
