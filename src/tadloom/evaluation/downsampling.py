"""BINDER's robustness study: thin the map at random, call again, and see what remains."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tadloom.biology.annotations import Intervals
from tadloom.calling.calls import Caller
from tadloom.errors import InputError
from tadloom.evaluation.agreement import agreement
from tadloom.evaluation.call_set import CallSet, count
from tadloom.evaluation.peaks import peak_support
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Runner, Tables

FRACTIONS = (0.5, 0.2, 0.1, 0.01)
REPEATS = 10


def plan(fractions: Sequence[float] | None, repeats: int | None) -> dict[float, int]:
    """The number of copies for each fraction. The whole map comes first, as the point of departure."""
    fractions, repeats = FRACTIONS if fractions is None else fractions, REPEATS if repeats is None else repeats
    if not len(fractions) or not all(0 < fraction < 1 for fraction in fractions):
        raise InputError("--fractions are shares of the reads, above 0 and below 1, such as 0.5 0.1.")
    if repeats < 1:
        raise InputError(f"--repeats must be at least 1, not {repeats}.")
    return {1.0: 1} | dict.fromkeys(sorted(map(float, fractions), reverse=True), repeats)


def call_copies(
    contact_map: ContactMap,
    regions: Sequence[Region],
    caller: Caller,
    copies: Mapping[float, int],
    seed: int,
    runner: Runner,
) -> pd.DataFrame:
    """The domains of all thinned copies, with their `fraction` and `repeat`."""
    tasks = {
        f"{region} at {fraction:g} of the reads": (
            region,
            contact_map.on(region.chrom),
            caller,
            fraction,
            repeats,
            seed,
        )
        for region in regions
        for fraction, repeats in copies.items()
    }
    return runner.join(_call_thinned, tasks, "Calling thinned maps").tables["domains"]


def _call_thinned(
    region: Region, contact_map: ContactMap, caller: Caller, fraction: float, repeats: int, seed: int
) -> Tables:
    """The domains of each thinned copy. A copy depends only on its seed, region, fraction and number."""
    band = contact_map.band(region, caller.band_width(contact_map.resolution))
    if not band.is_raw:
        raise InputError(f"{contact_map} holds balanced values, and --downsample thins reads; give raw counts.")
    copies = []
    for repeat in range(1, repeats + 1):
        rng = np.random.default_rng([seed, zlib.crc32(f"{region} {fraction}".encode()), repeat])
        calls = caller(band.thinned(fraction, rng))
        spans = {"chrom": region.chrom, "start": band.positions(calls.starts), "end": band.positions(calls.ends)}
        copies.append(pd.DataFrame(spans).assign(fraction=fraction, repeat=repeat))
    return {"domains": pd.concat(copies)}


def score_copies(
    domains: pd.DataFrame, repeats: Mapping[float, int], full: CallSet, peaks: Sequence[Intervals], resolution: int
) -> pd.DataFrame:
    """A row for each thinned copy and file of peaks: its counts, its agreement within one bin, and its support."""
    rows: list[dict[str, object]] = []
    for fraction, number in repeats.items():
        for repeat in range(1, number + 1):
            calls = CallSet.of(domains[(domains.fraction == fraction) & (domains["repeat"] == repeat)])
            row = {"fraction": fraction, "repeat": repeat, "domains": count(calls.domains)}
            row |= {"boundaries": count(calls.boundaries), **agreement(calls, full, [resolution])[0]}
            support = [{"peaks": each.name, **peak_support(calls.boundaries, each, resolution)} for each in peaks]
            rows += [{**row, **each} for each in support or [{}]]
    return pd.DataFrame(rows)
