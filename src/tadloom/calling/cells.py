"""Calls in single cells: how often each edge is a boundary, and whether a cell's calls beat chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tadloom.domains import Caller, DomainChoice, call_tables
from tadloom.errors import InputError
from tadloom.fdr import qvalues
from tadloom.genome import Region
from tadloom.io.maps.agreement import pool
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import cells_in, open_cell_sheet
from tadloom.parallel import Outcome, Tables
from tadloom.runs.study import MapOptions, Study, read_options

_KEPT_COLUMNS = {
    "domains": ["chrom", "start", "end", "level", "score"],
    "boundaries": ["chrom", "start", "end", "position", "score"],
}


def call_cell(cell: ContactMap, regions: Sequence[Region], caller: Caller, choice: DomainChoice) -> Outcome:
    """One cell's domains and boundaries, with `edges`: a row for each edge of each region in turn.

    The end of a stretch without contacts is not a scored edge: it says where reads were, not where domains end.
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


FDR = 0.05
"""A cell's calls are better than chance if their q-value is at most this."""


def map_or_cells(source: Any, sheet: Any, options: MapOptions) -> Any:
    """The map to call: the one given, or the sum of the cells in a sample sheet."""
    if (source is None) == (sheet is None):
        raise InputError("give either a map or, for single cells, a sample sheet with --samples.")
    return source if sheet is None else open_cell_sheet(sheet, read_options(options))


def with_cells(study: Study, caller: Caller, choice: DomainChoice, tables: Tables) -> Tables:
    """The pseudo-bulk's tables with those of its cells. Any other map's tables come back as they are."""
    cells = [_on_all_chromosomes(cell, study) for cell in cells_in(study.maps[0])]
    if not cells:
        return tables
    references = _other_halves(study, cells, caller)
    tally, parts = Tally.over(study.regions, study.resolution), []
    tasks = {f"cell {cell.name}": (cell, study.regions, caller, choice) for cell in cells}
    for number, called in enumerate(study.runner.map(call_cell, tasks, "Calling cells")):
        tally.add(edges := called.tables["edges"])
        reference = references[number % 2] if references else edges.assign(scored=False)
        summary = called.tables["depth"].assign(boundaries=edges["called"].sum(), **agreement_with(edges, reference))
        summary.insert(0, "cell", name := cells[number].name)
        own = {f"cell_{kind}": called.tables[kind].assign(cell=name) for kind in ("domains", "boundaries")}
        parts.append(Outcome({"cells": summary} | own))
        study.record.add("masked", *called.masked)
    added = Outcome.joined(parts).tables
    added["cells"]["qvalue"] = qvalues(added["cells"]["pvalue"])
    _warn_of_chance(study, added["cells"])
    return tables | {name: tally.annotate(tables[name]) for name in ("boundaries", "scores")} | added


def _on_all_chromosomes(cell: ContactMap, study: Study) -> ContactMap:
    """A cell may have no read on a chromosome that others have. As a pool of one it is empty there, not absent."""
    return replace(pool([cell], cell.name, cell.path, cell.format), chromsizes=study.chromsizes)


def _other_halves(study: Study, cells: list[ContactMap], caller: Caller) -> list[pd.DataFrame]:
    """The edges of the summed odd cells, then of the even. A cell would agree with a sum that held its own reads."""
    if len(cells) < 2:
        return []
    halves = {name: pool(cells[first::2], name, None, "cells") for name, first in (("odd cells", 1), ("even cells", 0))}
    tasks = {name: (half, study.regions, caller, DomainChoice()) for name, half in halves.items()}
    return [called.tables["edges"] for called in study.runner.map(call_cell, tasks, "Calling halves")]


def _warn_of_chance(study: Study, cells: pd.DataFrame) -> None:
    doubtful = int((~(cells["qvalue"] <= FDR)).sum())
    if len(cells) == 1:
        study.record.warn("There is only one cell, so its calls cannot be checked against chance.")
    elif doubtful:
        study.record.warn(
            f"In {doubtful:,} of {len(cells):,} cells the calls are no better than chance: they agree with the other "
            "cells' sum no more than shifted boundaries do, or there are none (see the table `cells`). Rely on the "
            "pseudo-bulk rather than on those cells, or choose a coarser -r."
        )
