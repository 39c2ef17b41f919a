"""The orientation of CTCF motifs at the two ends of each domain."""

import numpy as np
import pandas as pd

from tadloom.biology.groups import level_classes
from tadloom.biology.statistics import Shifts, upper_tail, with_floor, with_qvalues
from tadloom.errors import InputError
from tadloom.intervals import SPAN
from tadloom.io.intervals import read_intervals
from tadloom.io.tables import TableSource
from tadloom.results.call_set import CallSet
from tadloom.runs.matching import match_intervals
from tadloom.runs.record import Record

ORIENTATIONS = {"+-": "convergent", "++": "forward", "--": "reverse", "-+": "divergent"}
_STRANDS = np.array([None, "+", "-"])
_CHROMOSOME = 2**40


def default_reach(resolution: int) -> int:
    """How far inside a domain's end its motif may lie: one bin, and at least 20 kb."""
    return max(resolution, 20_000)


def read_sites(source: TableSource, calls: CallSet, name: str, record: Record) -> pd.DataFrame:
    """The sites that have a strand, on the calls' chromosomes."""
    sites = read_intervals(source)
    if "strand" not in sites or not (known := sites["strand"].isin(["+", "-"])).any():
        raise InputError(f"{name} gives no strands; motif sites need + or - in the sixth column of a BED file.")
    return match_intervals(sites[known], calls, name, record)


class _Sites:
    """Sites on one line, on which the chromosomes lie far apart."""

    def __init__(self, sites: pd.DataFrame, chroms: pd.Series, reach: int) -> None:
        self.chroms, self.reach = pd.Index(chroms.unique()), reach
        middles = self.on_line(sites["chrom"], (sites["start"] + sites["end"]) // 2)
        centres, places = np.unique(middles, return_inverse=True)
        # A palindrome is listed on both strands, and has no direction.
        strands = np.sign(np.bincount(places, np.where(sites["strand"] == "+", 1, -1))).astype(np.int64)
        # A last site without a strand stands for "none", whether a search runs off the left or the right.
        self.centres, self.strands = np.append(centres, 2**62), np.append(strands, 0)

    def on_line(self, chroms: pd.Series, positions: pd.Series) -> np.ndarray:
        return self.chroms.get_indexer(chroms) * _CHROMOSOME + positions.to_numpy()

    def at_ends(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The strand, 1 or -1, of the site at each domain's start and end; 0 for none."""
        middles = (starts + ends) // 2
        left = np.searchsorted(self.centres, np.minimum(starts + self.reach, middles)) - 1
        right = np.searchsorted(self.centres, np.maximum(ends - self.reach, middles))
        return (
            self.strands[left] * (self.centres[left] >= starts - self.reach // 2),
            self.strands[right] * (self.centres[right] <= ends + self.reach // 2),
        )


def orient_domains(domains: pd.DataFrame, sites: pd.DataFrame, reach: int) -> pd.DataFrame:
    """The domains with `left_strand`, `right_strand` and `orientation`, which is NA without a site at each end.

    An end's site is the innermost from half of `reach` outside it to `reach` inside: a boundary often holds a pair of
    sites, one for the domain on each side. The choice never looks at strands.
    """
    table = domains.drop_duplicates(SPAN)[[*SPAN, "level"]].reset_index(drop=True)
    line = _Sites(sites, table["chrom"], reach)
    left, right = line.at_ends(*(line.on_line(table["chrom"], table[side]) for side in ("start", "end")))
    table = table.assign(left_strand=_STRANDS[left], right_strand=_STRANDS[right])
    pairs = table["left_strand"].fillna(".") + table["right_strand"].fillna(".")
    return table.assign(orientation=pairs.map(ORIENTATIONS))


def convergence(oriented: pd.DataFrame) -> dict[str, float]:
    """The number of domains of each orientation, and the convergent share of those with a motif at both ends."""
    counts = {name: int((oriented["orientation"] == name).sum()) for name in ORIENTATIONS.values()}
    total = sum(counts.values())
    share = counts["convergent"] / total if total else np.nan
    return {"domains": len(oriented), "with_motifs": total, **counts, "convergent_share": share}


def convergence_tests(
    calls: CallSet, sites: pd.DataFrame, reach: int, *, permutations: int = 2000, seed: int = 0
) -> pd.DataFrame:
    """The convergence of all domains, then of each level, against the same domains shifted along the genome.

    Random strands would give a quarter, but real strands are not random, and nested domains share their ends.
    Chromosomes rotate whole, so the real domains are one of the rotations, and the test is exact on one chromosome too.
    """
    oriented = orient_domains(calls.need_domains(), sites, reach)
    levels = level_classes(oriented["level"]).cat.remove_unused_categories()
    names = ["all", *(levels.cat.categories if levels.nunique() > 1 else ())]
    members = np.array([(levels == name) | (name == "all") for name in names], dtype=float)
    table = pd.DataFrame(
        [{"group": name, **convergence(oriented[rows > 0])} for name, rows in zip(names, members, strict=True)]
    )
    convergent, with_motifs = _shifted_counts(
        calls, oriented, members, _Sites(sites, calls.edges["chrom"], reach), permutations, seed
    )
    expected = pd.Series(convergent.sum(axis=0)) / with_motifs.sum(axis=0)

    def excess(count: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Scaled for the number of domains, as far fewer have two motifs once they are shifted."""
        return (count - expected.fillna(0.25).to_numpy() * total) / np.sqrt(np.maximum(total, 1))

    observed = excess(table["convergent"].to_numpy(), table["with_motifs"].to_numpy())
    pvalues = np.where(table["with_motifs"] > 0, upper_tail(observed, excess(convergent, with_motifs)), np.nan)
    return with_floor(with_qvalues(table.assign(expected_share=expected, pvalue=pvalues)), permutations, sides=1)


def check_strands(tests: pd.DataFrame) -> None:
    """Sites state no sequence, so only an excess of three standard deviations shows that their strands are reversed."""
    convergent, divergent = tests[["convergent", "divergent"]].iloc[0]
    if divergent - convergent >= 3 * np.sqrt(max(divergent + convergent, 1)):
        raise InputError(
            f"the sites' strands look reversed: {divergent:,} domains are divergent and only {convergent:,} "
            "convergent. HOMER's matrix, for one, is CTCF's reverse complement; swap + and -, or scan with "
            "`enrich motifs --fasta`."
        )


def _shifted_counts(
    calls: CallSet, domains: pd.DataFrame, members: np.ndarray, line: _Sites, permutations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Permutations x groups: the convergent domains, and those with a motif at both ends."""
    edges = line.on_line(calls.edges["chrom"], calls.edges["position"])
    first = np.searchsorted(edges, line.on_line(domains["chrom"], domains["start"])).clip(max=len(edges) - 1)
    lengths, convergent, with_motifs = (domains["end"] - domains["start"]).to_numpy(), [], []
    for rows in Shifts.draw(calls.edges["chrom"], permutations, seed, whole=True).moved(first):
        left, right = line.at_ends(edges[rows], edges[rows] + lengths)
        convergent.append(members @ (left - right == 2))
        with_motifs.append(members @ (left * right != 0))
    return np.array(convergent), np.array(with_motifs)
