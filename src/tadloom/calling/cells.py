"""Calls in single cells: how often each edge is a boundary, and whether a cell's calls beat chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadloom.calling.calls import Caller
from tadloom.calling.selection import DomainChoice
from tadloom.calling.tables import call_tables
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome

_KEPT_COLUMNS = {
    "domains": ["chrom", "start", "end", "level", "score"],
    "boundaries": ["chrom", "start", "end", "position", "score"],
}


def call_cell(cell: ContactMap, regions: Sequence[Region], caller: Caller, choice: DomainChoice) -> Outcome:
    """One cell's domains and boundaries, with `edges`: a row for each edge of each region in turn.

    The rim of a stretch without contacts is not a scored edge: it says where reads were, not where domains end.
    """
    pieces: dict[str, list[pd.DataFrame]] = {"domains": [], "boundaries": [], "edges": []}
    contacts, masked = 0.0, []
    for region in regions:
        band = cell.band(region, caller.band_width(cell.resolution))
        calls = choice(band, caller(band))
        tables = call_tables(band, calls)
        for name, columns in _KEPT_COLUMNS.items():
            pieces[name].append(tables[name][columns])
        measurable = np.pad(calls.measurable, 1)
        scored = ~np.isnan(calls.edge_scores) & measurable[:-1] & measurable[1:]
        called = scored & np.isin(np.arange(len(scored)), calls.boundaries)
        pieces["edges"].append(pd.DataFrame({"scored": scored, "called": called}))
        contacts += float(band.counts[:, 1:].sum(dtype=np.float64))
        masked += band.masked(cell.name)
    joined = {name: pd.concat(tables, ignore_index=True) for name, tables in pieces.items()}
    return Outcome(joined | {"depth": pd.DataFrame({"contacts": [contacts]})}, masked=masked)


def within_a_bin(called: np.ndarray) -> np.ndarray:
    """The edges at or next to a called one. A region's end edges are never called, so none reaches into another."""
    padded = np.pad(called, 1)
    return padded[:-2] | called | padded[2:]


def agreement_with(edges: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    """The share of a cell's boundaries within a bin of a reference's, its mean by chance, and a p-value.

    Chance is every circular shift of the cell's boundaries along the edges that both can score, which keeps their
    number and spacing.
    """
    both = (edges["scored"] & reference["scored"]).to_numpy()
    called, near = edges["called"].to_numpy()[both], within_a_bin(reference["called"].to_numpy())[both]
    if not called.any() or not near.any():
        return {"agreement": np.nan, "chance": np.nan, "pvalue": np.nan}
    hits = np.rint(np.fft.irfft(np.fft.rfft(near) * np.fft.rfft(called).conj(), len(near)))
    return {"agreement": hits[0] / called.sum(), "chance": near.mean(), "pvalue": np.mean(hits >= hits[0])}


@dataclass
class Tally:
    """Per edge, the cells that can score it, and those of them with a boundary within a bin."""

    edges: pd.DataFrame

    @classmethod
    def over(cls, regions: Sequence[Region], resolution: int) -> "Tally":
        parts = [
            pd.DataFrame({"chrom": chrom, "position": np.append(np.arange(start, end, resolution), end)})
            for chrom, start, end in regions
        ]
        return cls(pd.concat(parts, ignore_index=True).assign(cells=0, hits=0))

    def add(self, edges: pd.DataFrame) -> None:
        scored = edges["scored"].to_numpy()
        self.edges["cells"] += scored
        self.edges["hits"] += scored & within_a_bin(edges["called"].to_numpy())

    def annotate(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table of edges or boundaries with `frequency`, its mean over the chromosome's edges, and `cells`."""
        edges = self.edges.drop_duplicates(["chrom", "position"])
        totals = edges.groupby("chrom")[["hits", "cells"]].transform("sum")
        edges = edges.assign(frequency=edges.hits / edges.cells, chance_frequency=totals.hits / totals.cells)
        return table.merge(edges[["chrom", "position", "frequency", "chance_frequency", "cells"]], how="left")
