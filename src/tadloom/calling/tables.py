"""From a method's calls to the tables of domains, boundaries, gaps and scores."""

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.calling.calls import Calls
from tadloom.calling.hierarchy import boundary_levels, hierarchy, uncovered
from tadloom.fdr import qvalues
from tadloom.genome import Region
from tadloom.parallel import Tables
from tadloom.signal.background import runs, segments


def domain_table(chrom: str, starts: np.ndarray, ends: np.ndarray, **columns: np.ndarray | float) -> pd.DataFrame:
    """Distinct domains of one chromosome, in base pairs, sorted and with their place in the hierarchy."""
    level, parent, overlaps = hierarchy(starts, ends)
    names = pd.array([f"{chrom}:{start}-{end}" for start, end in zip(starts, ends, strict=True)], dtype="str")
    table = pd.DataFrame(
        {"chrom": chrom, "start": starts, "end": ends, "id": names, "level": level}
        | {"parent": names.take(parent, allow_fill=True), "score": np.nan, "qvalue": np.nan, "overlaps": overlaps}
        | columns
    )
    order = np.lexsort([ends, starts])
    return table if (np.diff(order) > 0).all() else table.take(order).reset_index(drop=True)


def boundary_table(region: Region, resolution: int, positions: np.ndarray, **columns: object) -> pd.DataFrame:
    """Boundaries as intervals of half a bin either side, clipped to the region."""
    start, end = (np.clip(positions + side * (resolution // 2), region.start, region.end) for side in (-1, 1))
    return pd.DataFrame({"chrom": region.chrom, "start": start, "end": end, "position": positions, **columns})


def call_tables(band: Band, calls: Calls) -> Tables:
    """The tables of one region. Their q-values wait for `with_qvalues`, which needs the whole genome."""
    chrom = band.region.chrom
    pvalues = np.full(band.n_bins + 1, np.nan) if calls.edge_pvalues is None else calls.edge_pvalues
    edges, levels = calls.boundaries, np.zeros(band.n_bins + 1, dtype=np.int64)
    np.put(levels, *boundary_levels(calls.starts, calls.ends))
    scored = np.flatnonzero(~np.isnan(calls.edge_scores))
    per_edge = {"pvalue": pvalues, **calls.edge_columns}
    return {
        "domains": domain_table(
            chrom,
            band.positions(calls.starts),
            band.positions(calls.ends),
            score=calls.domain_scores,
            pvalue=np.nan if calls.domain_pvalues is None else calls.domain_pvalues,
        ),
        "boundaries": boundary_table(
            band.region,
            band.resolution,
            band.positions(edges),
            score=np.nan_to_num(calls.edge_scores[edges]),
            qvalue=np.nan,
            boundary_level=levels[edges],
            **{name: values[edges] for name, values in per_edge.items()},
        ),
        "gaps": _gap_table(band, calls),
        "scores": pd.DataFrame(
            {"chrom": chrom, "position": band.positions(scored), "score": calls.edge_scores[scored]}
            | {name: values[scored] for name, values in per_edge.items()}
        ),
    }


def _gap_table(band: Band, calls: Calls) -> pd.DataFrame:
    mapped = np.zeros(band.n_bins, dtype=bool)
    for start, end in segments(calls.measurable, band.resolution):
        mapped[start:end] = True
    outside = uncovered(calls.starts, calls.ends, band.n_bins)
    spans = np.concatenate([runs(outside & ~mapped), runs(outside & mapped)])
    spans = spans[np.argsort(spans[:, 0])]
    (starts, ends), reasons = band.positions(spans).T, np.where(mapped[spans[:, 0]], "no domain", "unmeasurable")
    return pd.DataFrame({"chrom": band.region.chrom, "start": starts, "end": ends, "reason": reasons})


def without_tests(tables: Tables) -> Tables:
    return {name: table.assign(pvalue=np.nan) if "pvalue" in table else table for name, table in tables.items()}


def with_qvalues(tables: Tables, spans_per_edge: int) -> Tables:
    """The q-values correct for every edge and span that could have been called, not only those that were."""
    domains, boundaries, scores = tables["domains"], tables["boundaries"], tables["scores"]
    edges = scores[["chrom", "position"]].assign(qvalue=qvalues(scores.pvalue))
    found = boundaries[["chrom", "position"]].merge(edges, how="left").qvalue
    return tables | {
        "domains": domains.assign(qvalue=qvalues(domains.pvalue, tests=len(scores) * spans_per_edge)),
        "boundaries": boundaries.assign(qvalue=found.fillna(boundaries.pvalue)),  # A gap's rim has a p-value of 1.
    }
