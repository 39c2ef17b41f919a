"""The depth and expression of single genes, and of groups of them, along a path of samples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tadloom.biology.genes import find_genes
from tadloom.biology.samples import GENE, Sample
from tadloom.errors import InputError
from tadloom.io.annotations.gene_sets import read_gene_list
from tadloom.io.text import listing
from tadloom.runs.arguments import GeneLists
from tadloom.runs.record import Record

MOST_NAMED = 24
EXAMPLES = 3
"""Unless genes are named, so many that rise, and so many that fall, are shown."""
_QUARTILES = {"median_expression": 0.5, "expression_lower_quartile": 0.25, "expression_upper_quartile": 0.75}


def gene_series(samples: Sequence[Sample]) -> pd.DataFrame:
    """Each gene in each sample in which the map has data there."""
    table = pd.concat([sample.placed[sample.placed["measurable"]] for sample in samples]).sort_index(kind="stable")
    return table.filter([*GENE, "sample", "depth", "expression"]).reset_index(drop=True)


def groups_of(
    samples: Sequence[Sample], change: pd.DataFrame, lists: GeneLists | None, record: Record
) -> dict[str, pd.Index]:
    """The labels of all genes, and of those on each list or, without lists, of the up and the down genes."""
    genes = samples[0].genes
    groups = {"all genes": genes.index}
    for name, source in record.named(lists, "gene_list").items():
        labels = find_genes(names := read_gene_list(source), genes)
        if not (labels >= 0).any():
            raise InputError(
                f"no gene of {name}, such as {listing(names, 3)}, is among those on the calls' chromosomes."
            )
        groups[name] = genes.index.intersection(labels)
    if lists is None:
        groups |= {f"THC {name}": change.index[change["thc_class"] == name] for name in ("up", "down")}
    return groups


def group_series(samples: Sequence[Sample], groups: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Only genes that are measurable in every sample count, so that each group is the same throughout."""
    everywhere = pd.concat([sample.genes["measurable"] for sample in samples], axis=1).all(axis=1)
    rows = []
    for name, labels in groups.items():
        for sample in samples:
            genes = sample.placed[everywhere & everywhere.index.isin(labels)]
            row = {"group": name, "sample": sample.name, "genes": len(genes), "mean_depth": genes["depth"].mean()}
            if "expression" in genes:
                row |= {column: genes["expression"].quantile(share) for column, share in _QUARTILES.items()}
            rows.append(row)
    return pd.DataFrame(rows)


def named_genes(samples: Sequence[Sample], names: Sequence[str]) -> pd.Index:
    if len(names) > MOST_NAMED:
        raise InputError(f"--gene takes up to {MOST_NAMED} names; give more as a --gene-list, or see gene_series.tsv.")
    labels = find_genes(names, samples[0].genes)
    if unknown := [name for name, label in zip(names, labels, strict=True) if label < 0]:
        raise InputError(f"--genes has no {listing(unknown)} on the calls' chromosomes; check the name and --biotype.")
    return pd.Index(labels).unique()


def most_changed(change: pd.DataFrame) -> pd.Index:
    """The genes whose depth rises and falls most; among equals, those whose expression changes most."""
    if "log2_change" in change:
        change = change.dropna(subset="log2_change").sort_values("log2_change", key=np.abs, ascending=False)
    rising, falling = (change["thc"][sign * change["thc"] > 0].abs().nlargest(EXAMPLES) for sign in (1, -1))
    return rising.index.append(falling.index)
