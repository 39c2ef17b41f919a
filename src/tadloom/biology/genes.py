"""Genes: finding them by symbol or id, and placing them in domains."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from tadloom.biology.features import Features, by_chrom, in_genome_order
from tadloom.errors import InputError

_VERSIONED = re.compile(r"^(ENS[A-Z]*\d{6,}|[NX][MR]_\d+)\.\d+(_\d+)?$")
LOW_MATCH, NO_MATCH = 0.7, 0.05


def gene_key(name: str) -> str:
    """A spelling that ignores letter case and the version of an Ensembl or RefSeq id."""
    return _VERSIONED.sub(r"\1", name.strip().upper())


def distinct_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """One row for each gene, its longest, with `tss`, in the order of their start sites."""
    longest = genes.iloc[np.argsort((genes["start"] - genes["end"]).to_numpy(), kind="stable")]
    genes = longest.drop_duplicates(["symbol", "gene_id"]).sort_index()
    return in_genome_order(genes.assign(tss=genes["start"].where(genes["strand"] != "-", genes["end"] - 1)), "tss")


def find_genes(names: Iterable[str], genes: pd.DataFrame) -> np.ndarray:
    """The label of the gene that has each name as its id, or else as its symbol; -1 for none."""
    labels: dict[str, int] = {}
    for column in ("gene_id", "symbol"):
        for label, name in zip(genes.index.tolist(), genes[column].tolist(), strict=True):
            labels.setdefault(gene_key(name), label)
    return np.array([labels.get(gene_key(name), -1) for name in names], dtype=np.int64)


def match_genes(names: Sequence[str], genes: pd.DataFrame, what: str, warn: Callable[[str], None]) -> np.ndarray:
    """As `find_genes`, with an error or a warning if few match. Either side may be just a part of the other."""
    labels = find_genes(names, genes)
    matched, possible = len(np.unique(labels[labels >= 0])), min(len(set(names)), len(genes))
    if matched < LOW_MATCH * possible:
        unmatched = next((name for name, label in zip(names, labels, strict=True) if label < 0), names[0])
        known = " or ".join(dict.fromkeys(genes.iloc[0][["symbol", "gene_id"]]))
        message = (
            f"only {matched:,} of a possible {possible:,} genes of {what} are known (match rate "
            f"{matched / possible:.0%}): it has names like {unmatched}, against {known}. Use the same species and "
            "kind of name throughout; a GTF as --genes links symbols to Ensembl ids."
        )
        if matched < NO_MATCH * possible:
            raise InputError(message)
        warn(message)
    return labels


def start_sites(genes: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"chrom": genes["chrom"], "start": genes["tss"], "end": genes["tss"] + 1})


def memberships(genes: pd.DataFrame, domains: pd.DataFrame, anchor: str) -> pd.DataFrame:
    """The labels, `gene` and `domain`, of each gene with each domain that holds it, or its start site."""
    spans = start_sites(genes) if anchor == "tss" else genes
    found, genes_on = [np.empty((0, 2), dtype=np.int64)], by_chrom(spans.sort_values("start", kind="stable"))
    for chrom, rows in by_chrom(domains).items():
        if (here := genes_on.get(chrom)) is None:
            continue
        labels, ends = here.index.to_numpy(), here["end"].to_numpy()
        firsts, lasts = (np.searchsorted(here["start"], rows[side]) for side in ("start", "end"))
        for domain, end, first, last in zip(rows.index, rows["end"], firsts, lasts, strict=True):
            inside = labels[first:last][ends[first:last] <= end]
            found.append(np.column_stack([inside, np.full(len(inside), domain)]))
    return pd.DataFrame(np.concatenate(found), columns=["gene", "domain"])


def innermost(members: pd.DataFrame, domains: pd.DataFrame) -> pd.Series:
    """For each gene in any domain, the label of its deepest, then smallest, domain."""
    held = domains.loc[members["domain"]]
    order = np.lexsort((held["end"] - held["start"], -held["level"]))
    return members.iloc[order].drop_duplicates("gene").set_index("gene")["domain"]


def measurable_genes(genes: pd.DataFrame, features: Features) -> pd.Series:
    """Whether the map has data at each gene, so that a depth of 0 means no domain. For a BED file, all do."""
    measurable = genes["chrom"].isin(features.chroms)
    if features.result is not None:
        for chrom, rows in by_chrom(genes[measurable]).items():
            positions = features.edges_on[chrom]
            before = np.searchsorted(positions, rows["start"] - features.resolution)
            measurable[rows.index] = before < np.searchsorted(positions, rows["end"] + features.resolution)
    return measurable
