"""Every library's eigenvector, turned the same way, and the tables of compartments that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tadloom.calling.compartments import LACKING, coarse_bins, coarse_edges, compartments_at, note_lacking
from tadloom.comparing.tadloom.axis import Arrays, Axis
from tadloom.comparing.tadloom.model import CHANGED, Model, scales_of
from tadloom.io.maps.agreement import name_of
from tadloom.io.text import listing
from tadloom.parallel import Tables, as_table
from tadloom.runs.study import Study
from tadloom.signal.strength import Measured


@dataclass(frozen=True, eq=False)
class Eigenvectors:
    bins: pd.DataFrame
    """`chrom`, `start` and `end` of the coarse bins that any library has a value for."""
    measured: Measured
    """Those bins x libraries."""
    rows: np.ndarray
    """For each bin of the axis: the row that holds it, or -1."""

    @classmethod
    def of(cls, axis: Axis, regions: Sequence[Arrays], size: int) -> "Eigenvectors":
        rows, spans, values = np.full(axis.firsts[-1], -1), [], list[np.ndarray]()
        for region, first, arrays in zip(axis.regions, axis.firsts, regions, strict=False):
            own = arrays["eigenvectors"]
            known, edges = np.flatnonzero(np.isfinite(own[:, 0]).any(axis=1)), coarse_edges(region, size, len(own))
            if len(known):
                places = pd.Index(known).get_indexer(coarse_bins(region, axis.resolution, size))
                rows[first : first + len(places)] = np.where(places < 0, -1, places + sum(map(len, values)))
            spans.append([np.full(len(known), region.chrom, dtype=object), edges[known], edges[known + 1]])
            values.append(_aligned(own[known]))
        bins = as_table(
            dict(zip(("chrom", "start", "end"), map(np.concatenate, zip(*spans, strict=True)), strict=True))
        )
        return cls(bins, Measured(*np.concatenate(values).swapaxes(0, 1)), rows)

    def along_axis(self, values: np.ndarray) -> np.ndarray:
        """From a value for each coarse bin to one for each bin of the axis."""
        return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])[self.rows]

    def compared(self, model: Model) -> tuple[Tables, np.ndarray]:
        """`compartment_changes` and each condition's `compartments`; and bins x conditions, the eigenvector.

        A library's scale is the contrast of its checkerboard, which need not follow that of its boundaries.
        """
        design, (value, variance) = model.design, self.measured
        scales = scales_of(Measured(value * np.sign(np.nansum(value, axis=1, keepdims=True)), variance))
        fitted, changes = replace(model, scales=scales).fit(self.measured), []
        for contrast, names in zip(design.contrasts, design.pairs.to_dict("records"), strict=True):
            tested = fitted.test(*contrast.pair)
            before, after = tested.means.T
            cases = [np.isnan(tested.pvalue), tested.verdict != CHANGED, before * after < 0]
            change = np.select(cases, ["untested", "unchanged", "flipped"], "strength")
            sides = {"eigenvector_reference": before, "eigenvector_condition": after}
            changes.append(self.bins.assign(**names, change=change, **tested.columns("difference"), **sides))
        means, conditions = fitted.levels[0], pd.DataFrame({"condition": design.conditions})
        own = self.bins.merge(conditions, "cross").assign(eigenvector=means.ravel()).dropna()
        return {
            "compartment_changes": pd.concat(changes).sort_index(kind="stable").reset_index(drop=True),
            "compartments": own[[*self.bins, "eigenvector", "condition"]].reset_index(drop=True),
        }, means


def _aligned(own: np.ndarray) -> np.ndarray:
    """Bins x (value, variance) x libraries, with each library turned to agree with the first that has values."""
    values = np.nan_to_num(own[:, 0])
    agreement = values[:, values.any(axis=0).argmax()] @ values
    return np.stack([own[:, 0] * np.where(agreement < 0, -1, 1), own[:, 1]], axis=1)


def note_libraries_without(study: Study, regions: Sequence[Arrays]) -> None:
    """Say for each region why some of the libraries, or all, have no eigenvector."""
    lacking, names = {}, [each.name for each in study.maps]
    for region, codes in zip(study.regions, (each["without_compartments"].ravel() for each in regions), strict=True):
        if codes.any():
            where = "" if codes.all() else f" in {listing(np.compress(codes, names))}"
            lacking[name_of(region, study.chromsizes)] = f"{LACKING[codes.max()]}{where}"
    note_lacking(lacking, study.record)


def with_switches(tables: Tables, resolution: int) -> Tables:
    """`boundaries` and `changes` with `compartment_switch`: whether it is one in any of the conditions of the row."""
    if (eigenvectors := tables.get("compartments")) is None:
        return {}

    def switches(rows: pd.DataFrame, *roles: str) -> pd.Series:
        found = pd.Series(np.nan, rows.index)
        for name, own in eigenvectors.groupby("condition") if "condition" in eigenvectors else [("", eigenvectors)]:
            chosen = rows[(rows[list(roles)] == name).any(axis=1)] if roles else rows
            at = compartments_at(chosen, own, resolution)["compartment_switch"].astype(float)
            found = np.fmax(found, at.reindex(rows.index))
        return found.astype("boolean")

    roles = {"boundaries": (), "changes": ("reference", "condition")}
    return {
        name: tables[name].assign(compartment_switch=switches(tables[name], *roles[name]))
        for name in tables.keys() & roles.keys()
    }
