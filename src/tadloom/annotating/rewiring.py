"""What a structural variant does to genes: it takes them, copies them, breaks them, or gives them new neighbours."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tadloom.annotating.axis import positions_at
from tadloom.annotating.conditions import Layouts, stacked
from tadloom.annotating.layout import Layout
from tadloom.annotating.lists import Features
from tadloom.annotating.variants import Breaks
from tadloom.io.annotations.variant_types import DELETION, DUPLICATION, INVERSION, LEFT, RIGHT, TRANSLOCATION

EFFECTS = DELETED, DUPLICATED, DISRUPTED, REWIRED = ("deleted", "duplicated", "disrupted", "rewired")
JUNCTIONS = {DELETION: [(LEFT, RIGHT)], DUPLICATION: [(RIGHT, LEFT)], INVERSION: [(LEFT, LEFT), (RIGHT, RIGHT)]}
"""The sides of its start and of its end that each type joins. A duplication is taken to be in tandem."""


def gene_table(
    names: pd.Series, ranked: pd.Series, breaks: Breaks, layouts: Layouts, genes: Features, regions: Features | None
) -> pd.DataFrame:
    """A row for each variant, gene and effect, in the order that the variants' `names` have in `ranked`."""
    hit = pd.concat(_hit(breaks, genes))
    found = stacked({name: pd.concat([hit, *_rewired(layout, breaks, genes)]) for name, layout in layouts.items()})
    ranks = pd.Index(ranked.unique()).get_indexer(names)[found["variant"]]
    found = found.iloc[np.lexsort([found["effect"], found["gene"], ranks])].reset_index(drop=True)
    starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
    about = genes.table.astype(dict.fromkeys(["symbol", "gene_id", "chrom"], "category")).iloc[found["gene"]]
    table = {
        "variant": pd.Categorical.from_codes(found["variant"], names),
        "gene": about["symbol"].array,
        "effect": pd.Categorical.from_codes(found["effect"], EFFECTS),
        **found.filter(["condition"]),
        "new_chrom": next(iter(layouts.values())).axis.chroms_at(starts),
        "new_start": positions_at(starts),
        "new_end": positions_at(ends),
    }
    if regions is not None:
        table["regions"] = regions.listed(starts, ends)
    table |= {"gene_id": about["gene_id"].array} | {
        f"gene_{name}": about[name].array for name in ("chrom", "start", "end")
    }
    if None not in layouts:
        keys = ["variant", "gene", "effect"]
        lacking = [
            found.groupby(by)["condition"].transform("nunique") < len(layouts) for by in (keys, [*keys, "start", "end"])
        ]
        table["differs"] = pd.Categorical.from_codes(np.select(lacking, [0, 1], -1), ["effect", "sequence"])
    return pd.DataFrame(table, copy=False)


def _rows(variants: np.ndarray, genes: np.ndarray, effect: str, start: object = -1, end: object = -1) -> pd.DataFrame:
    """`start` and `end` are those of a rewired gene's new sequence, on the axis."""
    return pd.DataFrame(
        {"variant": variants, "gene": genes, "effect": EFFECTS.index(effect), "start": start, "end": end}
    )


def _hit(breaks: Breaks, genes: Features) -> Iterator[pd.DataFrame]:
    """The genes in a variant or across its breakpoints. They do not depend on the calls."""
    for kind, effect in ((DELETION, DELETED), (DUPLICATION, DUPLICATED)):
        rows = np.flatnonzero(breaks.types == kind)
        variant, gene = genes.overlapping(breaks.first[rows], breaks.second[rows])
        whole = ~_broken(breaks, rows[variant], genes, gene)
        yield _rows(rows[variant[whole]], gene[whole], effect)
    rows = np.tile(np.flatnonzero(np.isin(breaks.types, [*JUNCTIONS, TRANSLOCATION])), 2)
    places = np.concatenate([each[rows[: len(rows) // 2]] for each in (breaks.first, breaks.second)])
    variant, gene = genes.overlapping(places, places)
    yield _rows(rows[variant], gene, DISRUPTED).drop_duplicates()


def _broken(breaks: Breaks, variant: np.ndarray, genes: Features, gene: np.ndarray) -> np.ndarray:
    places = np.array([breaks.first[variant], breaks.second[variant]])
    return ((genes.starts[gene] < places) & (places < genes.ends[gene])).any(axis=0)


def _rewired(layout: Layout, breaks: Breaks, genes: Features) -> Iterator[pd.DataFrame]:
    """A junction has two arms, each up to its first boundary. A whole gene that reaches into one gains the other."""
    for rows, sides in _junctions(breaks, breaks.rearranging(layout)):
        first, second = breaks.first[rows], breaks.second[rows]
        on_edge = breaks.types[rows] != TRANSLOCATION  # A boundary right on a breakpoint stays outside the variant.
        arms = (
            _arm(first, sides[0], layout.stop_before(first + on_edge), layout.stop_after(first)),
            _arm(second, sides[1], layout.stop_before(second), layout.stop_after(second - on_edge)),
        )
        for own, (starts, ends) in (arms, arms[::-1]):
            at, gene = genes.overlapping(*own)
            # A gene that spans boundaries may have reached the other arm's stretch all along.
            new = (layout.stop_after(genes.ends[gene] - 1) <= starts[at]) | (
                ends[at] <= layout.stop_before(genes.starts[gene] + 1)
            )
            kept = new & (ends[at] > starts[at]) & ~_broken(breaks, rows[at], genes, gene)
            yield _rows(rows[at[kept]], gene[kept], REWIRED, starts[at[kept]], ends[at[kept]])


def _junctions(breaks: Breaks, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[int, int] | np.ndarray]]:
    for kind, junctions in JUNCTIONS.items():
        yield from ((np.flatnonzero(chosen & (breaks.types == kind)), sides) for sides in junctions)
    rows = np.flatnonzero(chosen & (breaks.types == TRANSLOCATION))
    yield rows, breaks.sides[:, rows]


def _arm(places: np.ndarray, side: int | np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The sequence from each breakpoint to the first boundary on the joined side: on both, if that is not known."""
    return np.array([np.where(side == RIGHT, places, before), np.where(side == LEFT, places, after)])
