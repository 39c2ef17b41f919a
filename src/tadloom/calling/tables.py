"""From a method's calls to the tables of domains, boundaries, gaps and scores."""

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.calling.calls import Calls
from tadloom.calling.hierarchy import boundary_levels, hierarchy, uncovered
from tadloom.fdr import qvalues
from tadloom.genome import Region
from tadloom.parallel import Columns, Tables, as_table
from tadloom.signal.background import runs, segments


def domain_table(chrom: str, starts: np.ndarray, ends: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """Distinct domains of one chromosome, in base pairs, sorted and with their place in the hierarchy."""
    return as_table(_domain_columns(chrom, starts, ends, **columns))


def _domain_columns(chrom: str, starts: np.ndarray, ends: np.ndarray, **columns: np.ndarray) -> Columns:
    level, parent, overlaps = hierarchy(starts, ends)
    names = np.array([f"{chrom}:{start}-{end}" for start, end in zip(starts, ends, strict=True)], dtype=object)
    unknown = np.full(len(starts), np.nan)
    table = _on(chrom, start=starts, end=ends, id=names, level=level, parent=np.array([*names, None])[parent])
    table |= {"score": unknown, "qvalue": unknown, "overlaps": overlaps} | columns
    order = np.lexsort([ends, starts])
    return {name: values[order] for name, values in table.items()}


def boundary_table(region: Region, resolution: int, positions: np.ndarray, **columns: object) -> pd.DataFrame:
    """Boundaries as intervals of half a bin either side, clipped to the region."""
    return pd.DataFrame({**_boundary_columns(region, resolution, positions), "chrom": region.chrom, **columns})


def _boundary_columns(region: Region, resolution: int, positions: np.ndarray) -> Columns:
    start, end = (np.clip(positions + side * (resolution // 2), region.start, region.end) for side in (-1, 1))
    return _on(region.chrom, start=start, end=end, position=positions)


def _on(chrom: str, **columns: np.ndarray) -> Columns:
    return {"chrom": np.array([chrom], dtype=object).repeat(len(next(iter(columns.values()))))} | columns


def call_tables(band: Band, calls: Calls) -> Tables:
    """The tables of one region. Their q-values wait for `with_qvalues`, which needs the whole genome."""
    return {name: as_table(columns) for name, columns in call_columns(band, calls).items()}


def call_columns(band: Band, calls: Calls) -> dict[str, Columns]:
    """`call_tables` as arrays."""
    chrom = band.region.chrom
    pvalues = np.full(band.n_bins + 1, np.nan) if calls.edge_pvalues is None else calls.edge_pvalues
    edges, levels = calls.boundaries, np.zeros(band.n_bins + 1, dtype=np.int64)
    np.put(levels, *boundary_levels(calls.starts, calls.ends))
    scored = np.flatnonzero(~np.isnan(calls.edge_scores))
    per_edge = {"pvalue": pvalues, **calls.edge_columns}
    boundaries = _boundary_columns(band.region, band.resolution, band.positions(edges)) | {
        "score": np.nan_to_num(calls.edge_scores[edges]),
        "qvalue": np.full(len(edges), np.nan),
        "boundary_level": levels[edges],
    }
    scores = _on(chrom, position=band.positions(scored), score=calls.edge_scores[scored])
    return {
        "domains": _domain_columns(
            chrom,
            band.positions(calls.starts),
            band.positions(calls.ends),
            score=calls.domain_scores,
            pvalue=np.full(len(calls.starts), np.nan) if calls.domain_pvalues is None else calls.domain_pvalues,
        ),
        "boundaries": boundaries | {name: values[edges] for name, values in per_edge.items()},
        "gaps": _gap_columns(band, calls),
        "scores": scores | {name: values[scored] for name, values in per_edge.items()},
    }


def _gap_columns(band: Band, calls: Calls) -> Columns:
    mapped = np.zeros(band.n_bins, dtype=bool)
    for start, end in segments(calls.measurable, band.resolution):
        mapped[start:end] = True
    outside = uncovered(calls.starts, calls.ends, band.n_bins)
    spans = np.concatenate([runs(outside & ~mapped), runs(outside & mapped)])
    spans = spans[np.argsort(spans[:, 0])]
    (starts, ends), reasons = band.positions(spans).T, np.where(mapped[spans[:, 0]], "no domain", "unmeasurable")
    return _on(band.region.chrom, start=starts, end=ends, reason=reasons.astype(object))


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
