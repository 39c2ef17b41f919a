"""Whether a boundary lies within an A or a B compartment, or is a switch between the two."""

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.intervals import arrays_by_chrom, by_chrom, count_points, in_genome_order
from tadloom.io.annotations.eigenvectors import read_eigenvector
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import Inputs
from tadloom.runs.matching import match_intervals
from tadloom.runs.record import Record

COLUMNS = ["compartment", "compartment_switch"]
_NAMES = {(1, 1): "A", (-1, -1): "B", (1, -1): "A to B", (-1, 1): "B to A"}
_CLEARLY_DENSER = 1.5
_FEWEST_GENES = 50


def open_compartments(sources: Inputs, calls: CallSet, record: Record) -> pd.DataFrame:
    """One eigenvector, from one file or from one for each chromosome."""
    sizes = {chrom: calls.chromsizes.get(chrom) for chrom in calls.chroms}
    parts = {name: read_eigenvector(source, sizes) for name, source in record.named(sources, "compartments").items()}
    if not parts:
        raise InputError("--compartments names no file.")
    name = next(iter(parts)) if len(parts) == 1 else "the eigenvector"
    table = in_genome_order(match_intervals(pd.concat(parts.values()).dropna(), calls, name, record), "start")
    if (twice := table["start"] < table.groupby("chrom")["end"].shift()).any():
        chrom, start = table.loc[twice.idxmax(), ["chrom", "start"]]
        raise InputError(f"{name} has two values at {chrom}:{start:,}; give one eigenvector for each chromosome.")
    return table


def compartments_at(edges: pd.DataFrame, eigenvector: pd.DataFrame, resolution: int) -> pd.DataFrame:
    """Compare the signs half a bin to either side, by the coarser bins of the calls' and the eigenvector's."""
    step = np.gcd.reduce(eigenvector["start"].to_numpy())  # A file may join the bins of one compartment.
    reach = max(resolution, min(step, int((eigenvector["end"] - eigenvector["start"]).median()))) // 2
    names, bins_on = pd.Series(index=edges.index, dtype="str"), by_chrom(eigenvector)
    for chrom, rows in by_chrom(edges).items():
        if (bins := bins_on.get(chrom)) is None:
            continue
        sides = rows["position"].to_numpy()[:, None] + [-reach, reach]
        at = np.searchsorted(bins["start"], sides, "right") - 1
        signs = np.sign(bins["value"].to_numpy()[at]) * ((at >= 0) & (sides < bins["end"].to_numpy()[at]))
        names[rows.index] = [_NAMES.get((left, right)) for left, right in signs.tolist()]
    switches = names.isin(["A to B", "B to A"]).astype("boolean").mask(names.isna())
    return pd.DataFrame(dict(zip(COLUMNS, (names, switches), strict=True)))


def doubt_signs(eigenvector: pd.DataFrame, genes: pd.DataFrame, record: Record) -> None:
    """An eigenvector's sign is arbitrary until it is phased, and genes are denser in A."""
    flipped, sites_on = [], arrays_by_chrom(genes.sort_values("tss"), "tss")
    for chrom, bins in by_chrom(eigenvector).items():
        if chrom in sites_on:
            counts = pd.DataFrame({"genes": count_points(sites_on[chrom][0], bins["start"], bins["end"])}, bins.index)
            sums = counts.assign(bases=bins["end"] - bins["start"]).groupby(bins["value"] > 0).sum()
            density = (sums["genes"] / sums["bases"]).reindex([False, True])
            if sums["genes"].sum() >= _FEWEST_GENES and density[False] > _CLEARLY_DENSER * density[True]:
                flipped.append(chrom)
    if flipped:
        record.warn(
            f"genes are denser where the eigenvector is negative on {', '.join(flipped)}, so A and B may be swapped "
            "there; phase it by genes or GC content. The switches are the same either way."
        )
